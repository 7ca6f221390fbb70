"""Turns the bundles of an ALU clause into steps that run one after the other.

All operations of a bundle read before any writes, and the next bundle can take their results as PV and PS.
Both are settled here, once: a result goes straight to its register unless the old value is still needed.
"""

import re
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from warpglass.errors import Unsupported
from warpglass.isa.amd.terascale import alu, memory
from warpglass.isa.amd.terascale.arithmetic import MEANINGS
from warpglass.isa.amd.terascale.listing import Bundle, Operation
from warpglass.isa.amd.terascale.steps import (
    ADDRESS,
    CHANNELS,
    PENDING_MASK,
    PREDICATE,
    QUEUE_HEAD,
    RESULTS,
    RETURNED,
    SCRATCH,
    SIGN_BIT,
    Call,
    Source,
    Step,
    gpr,
    literal,
    register,
)
from warpglass.records.execution import CONSTANT_BANK_BYTES

_SLOTS = "xyzwt"
_GPR = re.compile(r"T(\d+)\.([XYZW])")
_INDEXED = re.compile(r"T\((\d+) \+ AR\.x\)\.([XYZW])\+?")
_CONSTANT = re.compile(r"KC([01])\[(\d+)\]\.([XYZW])")
_TARGET = re.compile(r"(.*?)( \(MASKED\))?(?: ([*/]) ([24])\.0)?")
_SOURCE = re.compile(r"(-*)(\|?)(.*?)\|?")
_INLINE = {"0.0": 0, "1": 1, "1.0": 0x3F80_0000, "0.5": 0x3F00_0000}
_QUEUE = "OQAP"
_VECTOR_LENGTH = 4
_FIRST_ARRAY_GPR = 2  # After the ids.
_PREDICATES = {None: "", True: " Pred_sel_one", False: " Pred_sel_zero"}


@dataclass(frozen=True)
class Clause:
    bundles: Sequence[Bundle]
    constant_lines: tuple[int, int]  # Where KC0 and KC1 start, in lines of four words.
    address_of: Callable[[str], int]
    indexed_gprs: int  # Up to the end of the private arrays.
    has_trans: bool


def _target(operation: Operation) -> re.Match[str]:
    match = _TARGET.fullmatch(operation.operands[0] if operation.operands else "")
    assert match
    return match


def sources_of(operation: Operation) -> tuple[str, ...]:
    has_target = operation.opcode in MEANINGS or operation.operands[:1] == (_QUEUE,)
    return operation.operands[has_target:]


def slots(bundle: Bundle, has_trans: bool) -> list[str]:
    """An operation takes its destination's channel. The last goes to the trans slot if that is gone."""
    taken: list[str] = []
    for each in bundle.operations:
        match = _GPR.match(_target(each)[1]) or _INDEXED.match(_target(each)[1])
        slot = match[2].lower() if match and each.opcode in MEANINGS else "x"
        is_gone = bool(taken) and _SLOTS.index(slot) <= _SLOTS.index(taken[-1])
        needs_trans = each.opcode in MEANINGS and MEANINGS[each.opcode].needs_trans
        taken.append("t" if has_trans and (is_gone or needs_trans) else slot)
    return taken


def describe(bundle: Bundle, has_trans: bool) -> str:
    """Each operation after its slot, with its literals in place."""

    def shown(operand: str, opcode: str) -> str:
        def value(match: re.Match[str]) -> str:
            number = bundle.literals[CHANNELS.index(match[1].upper())]
            if isinstance(number, str) or abs(number) < 1 << 23:
                return str(number)
            (real,) = struct.unpack("f", struct.pack("I", number & 0xFFFF_FFFF))
            is_real = opcode in MEANINGS and MEANINGS[opcode].type.is_float
            return f"{real:.7g}f" if is_real else f"{number & 0xFFFF_FFFF:#x}"

        return re.sub(r"literal\.([xyzw])", value, operand)

    return " | ".join(
        f"{slot}: {each.opcode}{'_SAT' * each.clamps} {'ExecMask,' * each.sets_mask}"
        f"{', '.join(shown(operand, each.opcode) for operand in each.operands)}"
        f"{_PREDICATES[each.predicate]}".rstrip()
        for slot, each in zip(slots(bundle, has_trans), bundle.operations, strict=True)
    )


class Translator:
    """Takes one clause's bundles in order."""

    def __init__(self, clause: Clause) -> None:
        self._clause = clause
        self._previous: dict[str, int] = {}  # The register that holds each of PV.X to PS.
        self._queued = RETURNED  # That of the LDS queue. LLVM lists LDS_CMPST_RET without its result.

    def steps(self, index: int) -> list[Step]:
        bundle = self._clause.bundles[index]
        first = bundle.operations[0]
        if first.opcode == "GROUP_BARRIER":
            return [Step(Call(alu.barrier), is_masked=False)]
        if first.opcode.startswith("LDS_") and len(bundle.operations) == 1:
            return [self._local(bundle, first, self._clause.bundles[index + 1 : index + 2])]
        following = self._clause.bundles[index + 1 : index + 2]
        wanted = {text for later in following for each in later.operations for text in _bare_sources(each)}
        names = [f"PV.{slot.upper()}" for slot in slots(bundle, self._clause.has_trans)]
        names = [name.replace("PV.T", "PS") for name in names]
        # Cayman repeats a transcendental in several slots, and masks all but one.
        work = [
            (name, each, [self._source(bundle, text) for text in sources_of(each)])
            for name, each in zip(names, bundle.operations, strict=True)
            if not (_target(each)[2] and _GPR.fullmatch(_target(each)[1])) or name in wanted
        ]
        steps: list[Step] = []
        late, results = [], {}
        for place, (name, operation, sources) in enumerate(work):
            spare = RESULTS + len(_SLOTS) * (index % 2) + place
            final = self._destination(operation, spare)
            is_needed = any(
                each.word == register(final) for _, _, later in work[place + 1 :] for each in later
            )
            steps += self._operation(operation, sources, spare if is_needed else final, final)
            late += [_move(final, Source.of(spare))] if is_needed and final != spare else []
            results[name] = final
        self._previous = results
        return steps + late

    def _destination(self, operation: Operation, spare: int) -> int:
        name, is_masked = _target(operation).group(1, 2)
        if (match := _GPR.fullmatch(name)) and not is_masked:
            return gpr(int(match[1]), match[2])
        if name == "AR.x":
            return ADDRESS
        if match or _INDEXED.fullmatch(name) or name == "PredicateBit":
            return PREDICATE if operation.sets_predicate else spare
        raise Unsupported(f"{operation.opcode} into {name}")

    def _operation(
        self, operation: Operation, sources: list[Source], target: int, final: int
    ) -> Iterator[Step]:
        opcode, predicate = operation.opcode, operation.predicate
        is_known = opcode in MEANINGS and MEANINGS[opcode].sources == len(sources)
        if not is_known or (operation.sets_mask and predicate is not None):
            raise Unsupported(opcode)
        # The compiler packs bundles as if indexed accesses ran in order: it cannot see what they reach.
        for source in filter(None, map(_INDEXED.fullmatch, _bare_sources(operation))):
            yield self._indexed(alu.read_indexed, source, SCRATCH, predicate)
        name, _, scaling, factor = _target(operation).groups()
        scale = {None: 1, "*": int(factor or 1), "/": 1 / int(factor or 1)}[scaling]
        kinds, words = tuple(each.kind for each in sources), tuple(each.word for each in sources)
        if operation.sets_mask:
            yield Step(Call(alu.narrow_mask, (opcode, kinds)), (PENDING_MASK, *words))
            if not operation.sets_predicate:
                return
        is_idle = opcode == "MOV" and sources == [Source.of(target)] and scale == 1 and not operation.clamps
        if not is_idle:
            guard = () if predicate is None else (register(PREDICATE), register(final))
            form = Call(alu.compute, (opcode, kinds, scale, operation.clamps, predicate))
            yield Step(form, (register(target), *words, *guard))
        if match := _INDEXED.fullmatch(name):
            yield self._indexed(alu.write_indexed, match, target, predicate)

    def _indexed(
        self, access: Callable[..., None], match: re.Match[str], other: int, predicate: bool | None
    ) -> Step:
        """Private arrays lie in channel X, counted from T0. Any other base is a vector's."""
        is_array = match.groups() == ("0", "X") and self._clause.indexed_gprs
        least, count = (_FIRST_ARRAY_GPR, self._clause.indexed_gprs) if is_array else (0, _VECTOR_LENGTH)
        places = register(other), register(gpr(int(match[1]), match[2])), register(ADDRESS)
        form = Call(access, (reach(count), predicate))
        return Step(form, (*places, literal(least), literal(count), register(PREDICATE)))

    def _local(self, bundle: Bundle, operation: Operation, following: Sequence[Bundle]) -> Step:
        sources = [self._source(bundle, text) for text in sources_of(operation)]
        self._queued = RETURNED if "CMPST" in operation.opcode else QUEUE_HEAD
        # The next bundle usually just moves the result to a register, so it can go there at once.
        for later in following if operation.predicate is None and self._queued == QUEUE_HEAD else ():
            used = {text for each in later.operations for text in _bare_sources(each)}
            for each in later.operations:
                match = _GPR.fullmatch(each.operands[0]) if each.operands[1:] == (_QUEUE,) else None
                is_plain = each.opcode == "MOV" and each.predicate is None and not each.clamps
                if match and is_plain and match[0] not in used and not any(map(_INDEXED.match, used)):
                    self._queued = gpr(int(match[1]), match[2])
        self._previous = {}
        return memory.local(operation.opcode, self._queued, sources, operation.predicate)

    def _source(self, bundle: Bundle, text: str) -> Source:
        match = _SOURCE.fullmatch(text)
        assert match
        is_negated, is_absolute, name = len(match[1]) % 2, bool(match[2]), match[3]
        modifiers = "|" * is_absolute + "-" * is_negated
        if found := _GPR.fullmatch(name):
            number = gpr(int(found[1]), found[2])
        elif name in self._previous:
            number = self._previous[name]
        elif name == _QUEUE:
            number = self._queued
        elif _INDEXED.fullmatch(name):
            number = SCRATCH
        elif found := _CONSTANT.fullmatch(name):
            line = self._clause.constant_lines[int(found[1])] + int(found[2])
            offset = 16 * line + 4 * CHANNELS.index(found[3])
            if offset >= CONSTANT_BANK_BYTES:
                raise Unsupported(f"the constant {name}")
            return Source("constant" + modifiers, literal(offset))
        else:
            value = self._literal(bundle, name) & ~(SIGN_BIT * is_absolute) ^ SIGN_BIT * is_negated
            return Source("literal", literal(value))
        return Source("register" + modifiers, register(number))

    def _literal(self, bundle: Bundle, name: str) -> int:
        known = _INLINE | {
            f"literal.{slot}": each for slot, each in zip(_SLOTS, bundle.literals, strict=False)
        }
        if name not in known:
            raise Unsupported(f"the operand {name}")
        value = known[name]
        if isinstance(value, int):
            return value
        match = re.fullmatch(r"(.+?)([+-]\d+)?", value)
        assert match
        return self._clause.address_of(match[1].strip('"')) + int(match[2] or 0)


def reach(gprs: int) -> int:
    """How many an indexed access looks through. Rounding up lets kernels share its handlers."""
    return gprs if gprs == _VECTOR_LENGTH else -(-gprs // 16) * 16


def _bare_sources(operation: Operation) -> list[str]:
    return [text.strip("-|") for text in sources_of(operation)]


def _move(target: int, source: Source) -> Step:
    return Step(Call(alu.compute, ("MOV", (source.kind,), 1, False, None)), (register(target), source.word))
