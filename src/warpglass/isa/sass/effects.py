"""Which registers an instruction reads and writes, going by its text, and the control bits that follow."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from warpglass.errors import Error, Unsupported
from warpglass.isa.sass.listing import Line
from warpglass.isa.sass.operands import Operand, parse_operands
from warpglass.records.execution import Decoded, Role, Schedule

_FILES = {"R": 0, "UR": 1000, "P": 2000, "UP": 3000}
_CARRY = 4000  # Before Volta: R2.CC sets it, and .X reads it.
_PREDICATES = ("P", "UP")
_NO_RESULT = frozenset({"BAR", "NANOSLEEP", "WARPSYNC", "R2B", "SSY", "PBK"})
_ONE_PREDICATE = frozenset({"FCHK", "VOTE", "VOTEU"})
_DOUBLES = frozenset({"DADD", "DMUL", "DFMA", "DSETP", "DMNMX"})
_LONG_TYPES = frozenset({"F64", "S64", "U64"})
# Opcodes whose operands are all registers and numbers, so that any other word is a slip.
_ARITHMETIC = tuple("FIDHLMPSUVX")
_NAMING = ("S2", "CS2", "LD", "ST", "SU", "P2", "UP2", "UR2", "DEPBAR", "HG", "IG", "UT", "UB", "SY", "FENCE")


def with_best_control(lines: Sequence[Line], instructions: Sequence[Decoded]) -> list[Decoded]:
    """Each waits exactly as long as its operands take, and keeps any that the next can reuse."""
    schedules = [_with_effects(line, each) for line, each in zip(lines, instructions, strict=True)]
    return [
        replace(each, schedule=_keeping(schedule, following))
        for each, schedule, following in zip(
            instructions, schedules, [*schedules[1:], schedules[0]], strict=True
        )
    ]


def _keeping(schedule: Schedule, following: Schedule) -> Schedule:
    wanted = {(at, source[0]) for at, source in enumerate(following.sources) if source}
    sources = tuple(
        source and (*source[:2], (at, source[0]) in wanted and source[0] not in schedule.writes)
        for at, source in enumerate(schedule.sources)
    )
    return replace(schedule, sources=sources)


def _with_effects(line: Line, decoded: Decoded) -> Schedule:
    guard, opcode, modifiers, text = line.parts()
    try:
        operands, guards = parse_operands(text), parse_operands(guard or "")
        if decoded.refusal and decoded.refusal.startswith(("the register", "the guard")):
            raise Unsupported(decoded.refusal)
    except Unsupported as error:
        raise Error(f"Line {line.line}: cannot read {error}.") from None
    if opcode.startswith(_ARITHMETIC) and not opcode.startswith(_NAMING):
        for operand in operands:
            if operand.kind == "name":
                raise Error(f"Line {line.line}: {operand.name} is neither a register nor a number.")
    count = 0 if decoded.role == Role.BRANCH or opcode in _NO_RESULT else _result_count(opcode, operands)
    words = 4 if "128" in modifiers else 2 if "64" in modifiers or opcode in _DOUBLES else 1
    is_long = "WIDE" in modifiers or (opcode[1:2] == "2" and not _LONG_TYPES.isdisjoint(modifiers[:1]))
    writes = [number for each in operands[:count] for number in _numbers(each, 2 if is_long else words)]
    reads = [number for each in (*guards, *operands[count:]) for number in _numbers(each, words)]
    writes += [_CARRY] * any("CC" in each.suffixes for each in operands)
    reads += [_CARRY] * ("X" in modifiers)
    return replace(decoded.schedule, reads=tuple(reads), writes=tuple(writes))


def _result_count(opcode: str, operands: Sequence[Operand]) -> int:
    """Results come first: a register and its carries, predicates alone, or predicates and then a register."""
    if not operands or operands[0].kind not in _FILES:
        return 0
    further = len(list(takewhile(lambda each: each.kind in _PREDICATES, operands[1:-1])))
    if operands[0].kind not in _PREDICATES:
        return 1 + further
    if opcode in _ONE_PREDICATE:
        return 1
    return 1 + min(further, 1) if opcode.endswith(("SETP", "SETP2", "PLOP3")) else 2 + further


def _numbers(operand: Operand, words: int) -> list[int]:
    if operand.kind in _FILES and operand.number is not None:
        count = 1 if operand.kind in _PREDICATES else 2 if "64" in operand.suffixes else words
        return [_FILES[operand.kind] + operand.number + part for part in range(count)]
    return [number for part in operand.parts for number in _numbers(part, 1)]
