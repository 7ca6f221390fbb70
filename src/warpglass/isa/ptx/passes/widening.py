"""Joins loads of neighbouring words of shared memory, where their address is known to be aligned."""

from collections import defaultdict
from collections.abc import Iterator

from warpglass.isa.ptx.code import (
    FIRST_VIRTUAL,
    Address,
    Literal,
    Op,
    Operand,
    Register,
    Routine,
    Scalar,
    make,
)
from warpglass.isa.ptx.passes.effects import is_removable
from warpglass.isa.ptx.passes.folding import plain_width

_WIDEST = 16
_MOST_ZEROS = 4
_LOADS: dict[tuple[str, ...], int] = {("shared", "b32"): 4, ("shared", "b64"): 8}


class _Alignments:
    """How many low bits of each word are always zero. It starts from the best case, for the sake of loops."""

    def __init__(self, routine: Routine) -> None:
        self._zeros: dict[int, int] = {}
        has_changed = True
        while has_changed:
            has_changed = False
            for op in routine.ops():
                for at, word in enumerate(op.writes()):
                    zeros = 0 if at else min(self._of_result(op), _MOST_ZEROS)
                    if zeros < self._zeros.get(word, _MOST_ZEROS):
                        self._zeros[word], has_changed = zeros, True

    def of(self, operand: Operand) -> int:
        if isinstance(operand, Register):
            return self._zeros.get(operand.first, _MOST_ZEROS) if operand.first >= FIRST_VIRTUAL else 0
        if isinstance(operand, Literal) and not operand.symbol:
            return ((operand.value | 1 << _MOST_ZEROS) & -(operand.value | 1 << _MOST_ZEROS)).bit_length() - 1
        return 0

    def _of_result(self, op: Op) -> int:
        if op.opcode == "special":
            return _MOST_ZEROS * op.has("rank_bits")
        if not plain_width(op) and not op.has("wide"):
            return 0
        zeros = [self.of(source) for source in op.sources]
        if op.opcode in ("mov", "add", "sub", "or", "xor", "neg", "selp"):
            return min(zeros[:2])
        if op.opcode in ("mul", "mad"):
            return min([zeros[0] + zeros[1], *zeros[2:]])
        if op.opcode == "shl":
            return zeros[0] + (op.sources[1].value if isinstance(op.sources[1], Literal) else 0)
        return max(zeros) if op.opcode == "and" else 0


def _runs(ops: list[Op]) -> Iterator[tuple[Scalar, dict[int, Op]]]:
    """Loads from one base with nothing between them that could change what they find, by their offsets."""
    open_: defaultdict[Scalar, dict[int, Op]] = defaultdict(dict)
    for op in ops:
        address = op.sources[0] if op.opcode == "ld" and op.modifiers in _LOADS and not op.guard else None
        if isinstance(address, Address):
            open_[address.base].setdefault(address.offset, op)
        spares_all = is_removable(op) or (op.opcode == "st" and op.has("global", "local"))
        for base in list(open_):
            if not spares_all or (isinstance(base, Register) and base.first in op.writes()):
                yield base, open_.pop(base)
    yield from open_.items()


def widen_loads(routine: Routine) -> None:
    if not any(op.opcode == "ld" and op.modifiers in _LOADS for op in routine.ops()):
        return
    alignments = _Alignments(routine)
    for block in routine.blocks:
        position = {op: at for at, op in enumerate(block.ops)}
        added = {}
        for base, loads in list(_runs(block.ops)):
            for size in (each for each in (_WIDEST, _WIDEST // 2) if each <= 1 << alignments.of(base)):
                for start in [offset for offset in loads if not offset % size]:
                    parts, end = {}, start
                    while end < start + size and end in loads:
                        parts[end] = loads[end]
                        end += _LOADS[loads[end].modifiers]
                    if end != start + size or len(parts) == 1:
                        continue
                    first, whole = min(parts.values(), key=position.__getitem__), routine.register(size // 4)
                    added[first] = make(
                        f"ld.shared.b{8 * size}", [whole], [Address(base, start)], first.origin
                    )
                    for offset, op in parts.items():
                        op.become("mov.b32", whole.part((offset - start) // 4, op.results[0].count))
                        del loads[offset]
        block.ops = [
            each for op in block.ops for each in ([added[op]] if op in added else []) + _by_words(op)
        ]


def _by_words(op: Op) -> list[Op]:
    source = op.sources[0] if op.opcode == "mov" else None
    if not isinstance(source, Register) or source.count == 1:
        return [op]
    return [
        make("mov.b32", [op.results[0].part(at)], [source.part(at)], op.origin) for at in range(source.count)
    ]
