"""Gives each word a register. Both ends of a move share one where their lives allow."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from warpglass.isa.ptx.code import (
    CONVERGENCE,
    DATA,
    FIRST_VIRTUAL,
    PREDICATE,
    Address,
    Op,
    Operand,
    Register,
    Routine,
)
from warpglass.isa.ptx.passes.flow import Liveness, find_loops

# An operation reads at the point 2 * index, and writes at the next.
Spans = list[tuple[int, int]]


@dataclass(eq=False)
class _Bundle:
    """Words that must lie at fixed distances from each other."""

    file: str
    words: dict[int, int] = field(default_factory=dict)  # Each one's offset.
    spans: dict[int, Spans] = field(default_factory=dict)  # By offset.


@dataclass
class Allocation:
    """Registers are numbered from FIRST_VIRTUAL in each file."""

    counts: dict[str, int]
    saved: dict[Op, list[Register]]  # What is live across each call.


def _points(spans: Spans) -> int:
    points = 0
    for start, end in spans:
        points |= (2 << end - start) - 1 << start
    return points


def _lives(routine: Routine) -> tuple[dict[int, Spans], dict[Op, list[int]]]:
    liveness = Liveness(routine)
    spans: dict[int, Spans] = defaultdict(list)
    across = {}
    index = 0
    for block in routine.blocks:
        first, index = index, index + len(block.ops)
        ends = dict.fromkeys(liveness.after[block], 2 * index - 1)
        for at in range(index - 1, first - 1, -1):
            op = block.ops[at - first]
            if op.opcode == "call" and not op.has("external"):
                across[op] = [word for word in ends if word >= FIRST_VIRTUAL]
            written = 2 * at + 1
            for word in op.writes():
                ends.setdefault(word, written)
            for word in op.kills():
                spans[word].append((written, ends.pop(word, written)))
            for word in op.reads():
                ends.setdefault(word, 2 * at)
        for word, end in ends.items():
            spans[word] += [(2 * first, end)] if block.ops else []
    return spans, across


def is_move(op: Op) -> bool:
    source = op.sources[0] if op.opcode == "mov" else None
    return isinstance(source, Register) and not source.is_negated and source.file == op.results[0].file


class _Bundles:
    def __init__(self, routine: Routine, spans: dict[int, Spans]) -> None:
        self.of: dict[int, _Bundle] = {}
        files: dict[int, str] = {}
        linked: set[int] = set()
        for op in routine.ops():
            for register in (*op.results, *op.read_registers()):
                files.update(dict.fromkeys(register.words, register.file))
                linked.update(register.words[1:])
        for word in sorted(word for word in files if word >= FIRST_VIRTUAL):
            bundle = self.of[word] = self.of[word - 1] if word in linked else _Bundle(files[word])
            bundle.spans[len(bundle.words)] = spans[word]
            bundle.words[word] = len(bundle.words)

    def try_to_merge(self, a: int, b: int) -> None:
        if len(self.of[a].words) < len(self.of[b].words):
            a, b = b, a
        kept, other = self.of[a], self.of[b]
        shift = kept.words[a] - other.words[b]
        offsets = {*kept.spans, *(offset + shift for offset in other.spans)}
        if kept is other or len(offsets) > max(len(kept.spans), len(other.spans)):
            return
        if any(_points(spans) & _points(kept.spans.get(at + shift, [])) for at, spans in other.spans.items()):
            return
        for offset, spans in other.spans.items():
            kept.spans.setdefault(offset + shift, []).extend(spans)
        for word, offset in other.words.items():
            kept.words[word] = offset + shift
            self.of[word] = kept


def _first_fit(bundles: list[_Bundle]) -> tuple[dict[int, int], dict[str, int]]:
    numbers = {}
    taken: dict[str, list[int]] = {DATA: [], PREDICATE: [], CONVERGENCE: []}
    bundles.sort(
        key=lambda each: (
            -len(each.spans),
            min((at for spans in each.spans.values() for at, _ in spans), default=0),
        )
    )
    for bundle in bundles:
        file, least = taken[bundle.file], min(bundle.spans)
        wanted = [(offset - least, _points(spans)) for offset, spans in bundle.spans.items()]
        start = 0
        while any(start + at < len(file) and file[start + at] & points for at, points in wanted):
            start += 1
        file += [0] * (start + len(wanted) - len(file))
        for at, points in wanted:
            file[start + at] |= points
        numbers.update(
            {word: FIRST_VIRTUAL + start + offset - least for word, offset in bundle.words.items()}
        )
    return numbers, {name: len(file) for name, file in taken.items()}


def allocate(routine: Routine) -> Allocation:
    spans, across = _lives(routine)
    bundles = _Bundles(routine, spans)
    depths: defaultdict[object, int] = defaultdict(int)
    for loop in find_loops(routine):
        for block in loop.body:
            depths[block] += 1
    for block in sorted(routine.blocks, key=lambda each: -depths[each]):
        for op in filter(is_move, block.ops):
            a, b = op.results[0].first, op.reads()[0]
            if min(a, b) >= FIRST_VIRTUAL:
                bundles.try_to_merge(a, b)
    numbers, counts = _first_fit(list(dict.fromkeys(bundles.of.values())))

    def placed(register: Register) -> Register:
        first = numbers.get(register.first, register.first)
        return Register(first, register.count, register.file, register.is_negated, register.is_absolute)

    def moved(operand: Operand) -> Operand:
        if isinstance(operand, Address) and isinstance(operand.base, Register):
            return replace(operand, base=placed(operand.base))
        return placed(operand) if isinstance(operand, Register) else operand

    for block in routine.blocks:
        for op in block.ops:
            op.results, op.sources = list(map(placed, op.results)), list(map(moved, op.sources))
            op.guard, op.awaited = op.guard and placed(op.guard), list(map(placed, op.awaited))
        block.ops = [op for op in block.ops if not (is_move(op) and op.sources == op.results)]
    saved = {
        op: [Register(numbers[word], 1, bundles.of[word].file) for word in sorted(words)]
        for op, words in across.items()
    }
    return Allocation(counts, saved)
