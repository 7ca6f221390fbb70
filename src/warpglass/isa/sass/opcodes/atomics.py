"""Atomics and reductions."""

import operator
from collections.abc import Callable
from functools import partial

from warpglass.isa.sass.float_rules import flushed, with_nan_of
from warpglass.isa.sass.opcodes.mbarriers import arrive_without_bytes
from warpglass.isa.sass.opcodes.memory import memory_policy
from warpglass.isa.sass.operation import Operation, opcode
from warpglass.lanes.atomics import INTEGER_OPERATIONS
from warpglass.lanes.floats import bits_of, extreme
from warpglass.lanes.minifloats import BF16, F16, Format, narrow, pack, unpack
from warpglass.lanes.values import (
    F32,
    F64,
    S32,
    S64,
    U32,
    U64,
    Type,
    Value,
    join,
    split,
)
from warpglass.records.counters import Space
from warpglass.records.execution import Outcome, Role

_SPACES = {
    "ATOM": Space.GENERIC,
    "ATOMG": Space.GLOBAL,
    "ATOMS": Space.SHARED,
    "RED": Space.GENERIC,
    "REDG": Space.GLOBAL,
}
_INTEGERS = {"32": U32, "U32": U32, "S32": S32, "64": U64, "U64": U64, "S64": S64}
# An element's type and the location's.
_FLOATS: dict[str, tuple[Type | Format, Type]] = {
    "F32": (F32, U32),
    "F32x2": (F32, U64),
    "F64": (F64, U64),
    "F16x2": (F16, U32),
    "F16x4": (F16, U64),
    "BF16x2": (BF16, U32),
    "BF16x4": (BF16, U64),
}
# These are two locations of 64 bits.
_WIDE_FLOATS: dict[str, tuple[Type | Format, Type]] = {
    "F32x4": (F32, U64),
    "F16x8": (F16, U64),
    "BF16x8": (BF16, U64),
}
_FLOAT_OPERATIONS: dict[str, Callable[[Value, Value], Value]] = {
    "ADD": operator.add,
    "MIN": partial(extreme, larger=False),
    "MAX": partial(extreme, larger=True),
}
_INTEGER_OPERATIONS = INTEGER_OPERATIONS | {"CAST": INTEGER_OPERATIONS["CAS"]}


def _float_combiner(op: Operation, element: Type | Format) -> Callable[[Value, Value], Value]:
    """Combines the bits of one F32 or F64, or of a pair of halves."""
    op.has("RN")
    operation = op.choose(_FLOAT_OPERATIONS if isinstance(element, Format) else {"ADD": operator.add})

    def combine(old: Value, new: Value) -> Value:
        if isinstance(element, Format):
            results = map(operation, unpack(old, element), unpack(new, element))
            return pack([narrow(result, element) for result in results])
        a, b = flushed(op, old.view(element)), flushed(op, new.view(element))
        # Unlike an SM's adder, L2's leaves a signalling NaN as it is.
        return bits_of(with_nan_of(flushed(op, operation(a, b)), a, b, quiets=False))

    return combine


def combiner(op: Operation) -> tuple[int, Callable[..., Value] | None]:
    """The bytes of a location, and how its bits change, as `Machine.atomic` takes them."""
    op.has("SPIN")
    if op.has("128"):
        op.choose({"EXCH": True, "CAS": True})
        return 16, None
    if not op.has(*_FLOATS, *_WIDE_FLOATS):
        type, operation = op.choose(_INTEGERS, U32), op.choose(_INTEGER_OPERATIONS)
        return type.bits // 8, lambda *bits: bits_of(operation(*(each.view(type) for each in bits)))
    element, location = op.choose(_FLOATS | _WIDE_FLOATS)
    combine = _float_combiner(op, element)
    if location == U32 or element == F64:
        return location.bits // 8, combine
    return 16 if op.has(*_WIDE_FLOATS) else 8, lambda old, new: join(*map(combine, split(old), split(new)))


def _operand(op: Operation, index: int, size: int) -> list[Value]:
    if size <= 8:
        return [op.read(index, Type("unsigned", 8 * size))]
    words = op.read_words(index, 4)
    return [join(*words[:2]), join(*words[2:])]


@opcode(*_SPACES, role=Role.MEMORY)
def atomic(op: Operation) -> None:
    space = _SPACES[op.opcode]
    memory_policy(op, space)
    if op.has("ARRIVE"):
        arrive_without_bytes(op)
        return
    size, combine = combiner(op)
    at = next(index for index in range(len(op) + 1) if op.shapes[index].kind == "memory")
    operands = [part for index in range(at + 1, len(op)) for part in _operand(op, index, size)]
    if op.has("POPC"):  # Counts the lanes at each address, with no limit.
        combine, operands = INTEGER_OPERATIONS["ADD"], [op.constant(1)]
    if len(operands) != (2 if op.has("CAS", "CAST") else 1) * max(size // 8, 1):
        raise op.refuse("these operands")

    outcome = Outcome.OLD_VALUE
    if at == 0 or op.is_null(at - 1):
        outcome = Outcome.NOTHING
    elif op.has("CAST"):
        outcome = Outcome.SWAPPED_PREDICATE if op.is_predicate(at - 1) else Outcome.SWAPPED
    if at == 2:  # False would send a generic address to the compiler's loop for shared memory.
        op.write_mask(0, op.constant(-1))
    place = op.place(at - 1) if at else op.machine.sink()
    op.machine.atomic(op.address(at, space), size, operands, combine, outcome, place)
