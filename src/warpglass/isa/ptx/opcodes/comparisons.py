"""Comparisons and selections."""

import operator

from warpglass.isa.ptx.opcodes import halves
from warpglass.isa.ptx.opcodes.floating import read_float
from warpglass.isa.ptx.operation import Operation, opcode
from warpglass.lanes.floats import RELATIONS, is_finite, is_nan, smallest_normal
from warpglass.lanes.minifloats import narrow, pack
from warpglass.lanes.values import F32, S32, U32, Value, select
from warpglass.lanes.warp import ballot

_COMBINATIONS = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_UNSIGNED = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}


def _compared(op: Operation) -> list[Value]:
    """One result, or one for each of a pair of halves."""
    if op.types()[-1] in halves.FORMATS:
        return list(map(op.choose(RELATIONS), halves.numbers(op, 1), halves.numbers(op, 2)))
    type = op.type()
    if type.is_float:
        return [op.choose(RELATIONS)(read_float(op, 1, type), read_float(op, 2, type))]
    name = op.choose({name: name for name in ("eq", "ne", *_UNSIGNED.values())} | _UNSIGNED)
    type, relation = type.unsigned if op.has(*_UNSIGNED) else type, getattr(operator, name)
    if type.bits < 64:
        return [relation(op.get(1, type), op.get(2, type))]
    (a, a_top), (b, b_top) = op.words(1, 2), op.words(2, 2)
    top = S32 if type.is_signed else U32
    is_tied = a_top == b_top
    return [is_tied & relation(a, b) | ~is_tied & relation(a_top.view(top), b_top.view(top))]


@opcode("setp")
def set_predicate(op: Operation) -> None:
    """A second result is the opposite, or that of the upper half."""
    first, *rest = _compared(op)
    results = [first, *(rest or [~first])][: 1 + op.has_second_result]
    for index, result in zip((0, -1), results, strict=False):
        mask = ballot(result, op.width)
        op.write_mask(index, op.choose(_COMBINATIONS)(mask, op.mask(3)) if op.count > 3 else mask)


@opcode("set")
def set_number(op: Operation) -> None:
    """True is 1.0 in a float, and all ones in an integer."""
    results = _compared(op)
    if op.count > 3:
        results = [op.choose(_COMBINATIONS)(each, op.predicate(3)) for each in results]
    wanted, one = op.types()[0], op.constant(1, F32)
    if wanted in halves.FORMATS:
        true = narrow(one, halves.FORMATS[wanted])
    else:
        true = one.view(U32) if wanted == "f32" else op.constant(0xFFFF if len(results) == 2 else -1)
    op.put(pack([select(result, true, 0) for result in results]))


@opcode("selp", "slct")
def choose(op: Operation) -> None:
    if op.opcode == "selp":
        op.types()
        condition = op.predicate(3)
    else:
        condition = (read_float(op, 3, F32) if op.type().is_float else op.read(3, S32)) >= 0
    count = op.length(0)
    op.put([select(condition, a, b) for a, b in zip(op.words(1, count), op.words(2, count), strict=True)])


@opcode("testp")
def classify(op: Operation) -> None:
    """PTX counts zeros as normal."""
    (value,) = op.sources(op.type(), 1)
    is_subnormal = (abs(value) < smallest_normal(value.type)) & (value != 0)
    classes = {
        "finite": is_finite(value),
        "infinite": abs(value) == float("inf"),
        "number": ~is_nan(value),
        "notanumber": is_nan(value),
        "normal": is_finite(value) & ~is_subnormal,
        "subnormal": is_subnormal,
    }
    op.put(op.choose(classes))
