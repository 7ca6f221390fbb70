"""Bit operations that the scalar and the vector unit share."""

from collections.abc import Callable

from warpglass.lanes.integers import leading_zeros, shift_pair
from warpglass.lanes.values import U32, Value, intrinsic, select

LOGIC: dict[str, Callable[[Value, Value], Value]] = {
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
    **dict.fromkeys(("andn2", "and_not1"), lambda a, b: a & ~b),
    **dict.fromkeys(("orn2", "or_not1"), lambda a, b: a | ~b),
    **dict.fromkeys(("andn1", "and_not0"), lambda a, b: ~a & b),
    **dict.fromkeys(("orn1", "or_not0"), lambda a, b: ~a | b),
}


def _count(value: Value, count: Value) -> Value:
    """Shifts take their count modulo the width."""
    return (count & value.type.bits - 1).to(value.type.unsigned).view(value.type)


def left(value: Value, count: Value) -> Value:
    if value.type.bits == 64 and value.lanes:
        return shift_pair(value, count, is_left=True)
    return value << _count(value, count)


def right(value: Value, count: Value) -> Value:
    if value.type.bits == 64 and value.lanes:
        return shift_pair(value, count, is_left=False)
    return value >> _count(value, count)


def field_mask(length: Value, start: Value) -> Value:
    """Of the type of `length`."""
    return left(left(length.constant(1), length) - 1, start)


def first_one_from_top(value: Value) -> Value:
    """All three give -1 where there is none."""
    return select(value == 0, -1, leading_zeros(value).to(U32))


def first_one_from_bottom(value: Value) -> Value:
    return select(value == 0, -1, intrinsic("cttz", value, flag=False).to(U32))


def first_unlike_sign(value: Value) -> Value:
    return first_one_from_top((value ^ value >> value.type.bits - 1).view(value.type.unsigned))
