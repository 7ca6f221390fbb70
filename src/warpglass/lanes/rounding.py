"""IEEE 754 arithmetic and conversions in every rounding mode.

The host always rounds to nearest. Another mode takes that result, finds the sign of its error exactly,
and steps to the neighbouring float if the error points the wrong way.
"""

from enum import Enum, auto

from warpglass.lanes.floats import (
    bias,
    bits_of,
    exponent,
    fraction_bits,
    is_finite,
    is_nan,
    is_negative,
    power_of_two,
)
from warpglass.lanes.values import F32, F64, S32, U32, Type, Value, intrinsic, maximum, minimum, select, split

_FAR = 200  # In binades: a term this far from a product of doubles overlaps none of its bits.


class Rounding(Enum):
    NEAREST = auto()  # Ties to even.
    DOWN = auto()
    UP = auto()
    ZERO = auto()
    ODD = auto()  # Inexact results get an odd last bit, so that rounding again to fewer bits is still right.


def add(a: Value, b: Value, mode: Rounding = Rounding.NEAREST) -> Value:
    if mode == Rounding.DOWN:  # The mirror image also gives x - x its sign.
        return -add(-a, -b, Rounding.UP)
    total = a + b
    if mode == Rounding.NEAREST:
        return total
    # With the larger term first the error is exact, and has the right sign after an overflow too.
    ordered = abs(a) >= abs(b)
    return _correct(total, select(ordered, b, a) - (total - select(ordered, a, b)), mode)


def multiply(a: Value, b: Value, mode: Rounding = Rounding.NEAREST) -> Value:
    if mode == Rounding.NEAREST:
        return a * b
    if a.type == F32:
        return convert(a.to(F64) * b.to(F64), F32, mode)
    return _correct(a * b, _fused_error(a, b, a.constant(0), a * b), mode)


def fused(a: Value, b: Value, c: Value, mode: Rounding = Rounding.NEAREST) -> Value:
    """a * b + c, rounded once."""
    if mode == Rounding.DOWN:
        return -fused(-a, b, -c, Rounding.UP)
    nearest = intrinsic("fma", a, b, c)
    if mode == Rounding.NEAREST:
        return nearest
    if a.type == F32:
        total, rest = two_sum(a.to(F64) * b.to(F64), c.to(F64))
        return _correct(nearest, total - nearest.to(F64) + rest, mode)
    return _correct(nearest, _fused_error(a, b, c, nearest), mode)


def divide(a: Value, b: Value, mode: Rounding = Rounding.NEAREST) -> Value:
    nearest = a / b
    if mode == Rounding.NEAREST:
        return nearest
    rest = _remainder(a, nearest, b)
    error = select(is_finite(nearest), select(is_negative(b), -rest, rest), -nearest.to(F64))
    return _correct(nearest, select(is_finite(a) & is_finite(b) & (b != 0), error, 0), mode)


def square_root(value: Value, mode: Rounding = Rounding.NEAREST) -> Value:
    nearest = intrinsic("sqrt", value)
    if mode == Rounding.NEAREST:
        return nearest
    return _correct(nearest, select(is_finite(nearest), _remainder(value, nearest, nearest), 0), mode)


def _remainder(whole: Value, a: Value, b: Value) -> Value:
    """A double with the sign of whole - a * b."""
    if whole.type == F32:
        return whole.to(F64) - a.to(F64) * b.to(F64)
    return _fused_error(-a, b, whole, whole.constant(0))


def convert(value: Value, type: Type, mode: Rounding = Rounding.NEAREST) -> Value:
    """An integer or a float as a float."""
    nearest = value.to(type)
    if mode == Rounding.NEAREST or value.type.bits <= fraction_bits(type) or value.type == type:
        return nearest
    if value.type.is_float or value.type.bits <= 32:
        return _correct(nearest, value.to(F64) - nearest.to(F64), mode)
    low, high = split(value)
    upper = high.view(S32 if value.type.is_signed else U32).to(F64) * 2.0**32
    return _correct(nearest, upper - nearest.to(F64) + low.to(F64), mode)


def to_integral(value: Value, mode: Rounding) -> Value:
    """A whole number, still as a float."""
    names = {Rounding.NEAREST: "rint", Rounding.DOWN: "floor", Rounding.UP: "ceil", Rounding.ZERO: "trunc"}
    return intrinsic(names[mode], value)


def to_integer(value: Value, type: Type, mode: Rounding, nan: int = 0) -> Value:
    """Clamps to the type's range."""
    whole = value if mode == Rounding.ZERO else to_integral(value, mode)
    end = 1 << type.bits - type.is_signed
    least = -end if type.is_signed else 0
    inside = select(whole < end, select(whole > least, whole, least), 0).to(type)
    return select(is_nan(value), nan, select(whole >= end, end - 1, inside))


def _correct(nearest: Value, error: Value, mode: Rounding) -> Value:
    """`error` has the sign of the true result minus `nearest`. It is zero or a NaN if they are equal."""
    bits, negative = bits_of(nearest), is_negative(nearest)
    above, below = error > 0, error < 0
    too_large, too_small = negative & above | ~negative & below, negative & below | ~negative & above
    if mode == Rounding.ODD:
        return (bits - too_large.to(bits.type) | (above | below).to(bits.type)).view(nearest.type)
    wrong = {Rounding.UP: above, Rounding.DOWN: below, Rounding.ZERO: too_large}[mode]
    return (bits + (wrong & too_small).to(bits.type) - (wrong & too_large).to(bits.type)).view(nearest.type)


def two_sum(a: Value, b: Value) -> tuple[Value, Value]:
    """Knuth's: the rounded sum and its exact error."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def _normalised(value: Value) -> tuple[Value, Value]:
    """A finite double as a factor in [1, 2), or a zero, and its power of two."""
    small = abs(value) < 1
    inside = value * select(small, value.constant(2.0**64), 0.25)
    power = maximum(exponent(inside), 1 - bias(F64))
    return inside * power_of_two(-power), power + select(small, power.constant(-64), 2)


def _fused_error(a: Value, b: Value, c: Value, nearest: Value) -> Value:
    """A double with the sign of a * b + c - nearest. All terms are scaled so that none leaves the range."""
    (x, x_power), (y, y_power) = _normalised(a), _normalised(b)
    product = x * y
    parts = [intrinsic("fma", x, y, -product), product]  # They do not overlap, and grow in size (Shewchuk).
    for term in (c, -nearest):
        factor, power = _normalised(term)
        carried = factor * power_of_two(minimum(maximum(power - x_power - y_power, -_FAR), _FAR))
        for index, part in enumerate(parts):
            carried, parts[index] = two_sum(carried, part)
        parts.append(carried)
    error = parts[0]
    for part in parts[1:]:
        error = select(part != 0, part, error)
    overflow = select(is_finite(a) & is_finite(b) & is_finite(c), -nearest, 0)
    return select(is_finite(nearest), error, overflow)
