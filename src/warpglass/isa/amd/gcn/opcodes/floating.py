"""Floating-point arithmetic on F16, F32 and F64."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce

from warpglass.isa.amd.gcn.operation import Kind, Operation, lanewise, opcode
from warpglass.lanes import approximations
from warpglass.lanes.floats import (
    bias,
    exponent,
    extreme,
    flush,
    fraction_bits,
    is_finite,
    is_nan,
    power_of_two,
    smallest_normal,
)
from warpglass.lanes.minifloats import F16, Format
from warpglass.lanes.rounding import Rounding, add, fused, to_integral
from warpglass.lanes.values import F32, F64, S16, S32, Value, maximum, minimum, patch, select

FLOATS: dict[str, Kind] = {"f16": F16, "f32": F32, "f64": F64}
least, greatest = partial(extreme, larger=False), partial(extreme, larger=True)
_INTEGRAL = {"trunc": Rounding.ZERO, "ceil": Rounding.UP, "floor": Rounding.DOWN, "rndne": Rounding.NEAREST}


def fused_as(kind: Kind, a: Value, b: Value, c: Value) -> Value:
    """The product of two F16 is exact, and a sum rounded to odd can be rounded again."""
    return add(a * b, c, Rounding.ODD) if isinstance(kind, Format) else fused(a, b, c)


def _legacy_product(a: Value, b: Value) -> Value:
    """As in Direct3D 9, zero times anything is zero."""
    return select((a == 0) | (b == 0), 0, a * b)


def _median(a: Value, b: Value, c: Value) -> Value:
    usual = greatest(least(a, b), least(greatest(a, b), c))
    return select(is_nan(a) | is_nan(b) | is_nan(c), least(least(a, b), c), usual)


def scaled(value: Value, power: Value) -> Value:
    """value * 2^power, rounded once."""
    type = value.type
    limit, step = bias(type), bias(type) - fraction_bits(type) - 2  # The first steps down stay exact.
    power = power.to(type.signed)
    for _ in range(2):
        part = select(power > limit, limit, select(power < 1 - limit, power.constant(-step), 0))
        value, power = value * power_of_two(part), power - part
    return value * power_of_two(minimum(maximum(power, 1 - limit), limit))


def _frexp(value: Value) -> tuple[Value, Value]:
    """A fraction from 0.5 up to 1, and an S32 power. Zeros, infinities and NaNs stay, with power 0."""
    type = value.type
    is_tiny, is_plain = abs(value) < smallest_normal(type), is_finite(value) & (value != 0)
    normal = select(is_tiny, value * 2.0**64, value)
    power = exponent(normal) + 1
    fraction = (normal.view(type.signed) - (power << fraction_bits(type))).view(type)
    return select(is_plain, fraction, value), select(is_plain, select(is_tiny, power - 64, power), 0).to(S32)


def _fraction(largest: float, value: Value) -> Value:
    rest = value - to_integral(value, Rounding.DOWN)
    return select(rest > largest, largest, rest)


def _transcendental(function: Callable[[Value], Value], kind: Kind, value: Value) -> Value:
    """In single precision they take and give no subnormals, whatever the mode."""
    return flush(function(flush(value))) if kind == F32 else function(value)


_TRANSCENDENTALS: dict[str, Callable[[Value], Value]] = {
    "rcp": lambda a: 1 / a,
    "rcp_iflag": lambda a: 1 / a,
    "sqrt": approximations.square_root,
    "rsq": approximations.reciprocal_root,
    "exp": approximations.exp2,
    "log": approximations.log2,
    "sin": approximations.sine,
    "cos": approximations.cosine,
}
_ARITHMETIC: dict[str, tuple[int, Callable[..., Value]]] = {
    "add": (2, operator.add),
    "sub": (2, operator.sub),
    "subrev": (2, lambda a, b: b - a),
    "min": (2, least),
    "max": (2, greatest),
    "min3": (3, lambda *values: reduce(least, values)),
    "max3": (3, lambda *values: reduce(greatest, values)),
    "med3": (3, _median),
    "minmax": (3, lambda a, b, c: greatest(least(a, b), c)),
    "maxmin": (3, lambda a, b, c: least(greatest(a, b), c)),
    "frexp_mant": (1, lambda a: _frexp(a)[0]),
    **{stem: (1, partial(to_integral, mode=mode)) for stem, mode in _INTEGRAL.items()},
}

for _name, _kind in FLOATS.items():
    _adds, _multiplies = ("VALU.ADD64", "VALU.FMA64") if _kind == F64 else ("VALU", "VALU")
    for _stem, (_count, _function) in _ARITHMETIC.items():
        lanewise(f"v_{_stem}_{_name}", _kind, (_kind,) * _count, _function, _adds)
    for _stem, _function in _TRANSCENDENTALS.items():
        if _kind != F64 or _stem in ("rcp", "sqrt", "rsq"):
            _route = "VALU.TRANS64" if _kind == F64 else "VALU.TRANS"
            lanewise(
                f"v_{_stem}_{_name}", _kind, (_kind,), partial(_transcendental, _function, _kind), _route
            )
    _digits = 1 + (_kind.fraction_bits if isinstance(_kind, Format) else fraction_bits(_kind))
    lanewise(f"v_fract_{_name}", _kind, (_kind,), partial(_fraction, 1 - math.ldexp(1, -_digits)), _adds)
    lanewise(f"v_mul_{_name}", _kind, (_kind, _kind), operator.mul, _multiplies)
    lanewise(f"v_ldexp_{_name}", _kind, (_kind, S16 if _kind == F16 else S32), scaled, _adds)
    lanewise(f"v_frexp_exp_i32_{_name}", S32, (_kind,), lambda a: _frexp(a)[1], _adds)
lanewise("v_frexp_exp_i16_f16", S16, (F16,), lambda a: _frexp(a)[1].to(S16))
lanewise("v_mul_legacy_f32 v_mul_dx9_zero_f32", F32, (F32, F32), _legacy_product)
lanewise("v_min_legacy_f32", F32, (F32, F32), lambda a, b: select(a < b, a, b))
lanewise("v_max_legacy_f32", F32, (F32, F32), lambda a, b: select(a >= b, a, b))


def _terms(op: Operation) -> tuple[Kind, list[Value]]:
    """Those with "mac" in their name add to their result."""
    kind = FLOATS[op.opcode[-3:]]
    return kind, [*op.sources(kind, kind), op.read(0, kind)] if "mac" in op.opcode else op.sources(
        *[kind] * 3
    )


@opcode("v_fma_f32 v_fmac_f32 v_fmaak_f32 v_fmamk_f32")
@opcode("v_fma_f16 v_fmac_f16 v_fmaak_f16 v_fmamk_f16 v_fma_legacy_f16")
@opcode("v_fma_f64 v_fmac_f64", "VALU.FMA64")
def fused_multiply_add(op: Operation) -> None:
    kind, terms = _terms(op)
    op.write(fused_as(kind, *terms), kind)


@opcode("v_mad_f32 v_mac_f32 v_madak_f32 v_madmk_f32")
def multiply_add(op: Operation) -> None:
    """It rounds twice, and never keeps a subnormal."""
    a, b, c = _terms(op)[1]
    if not op.has("flush"):
        a, b, c = map(flush, (a, b, c))
    total = flush(a * b) + c
    op.write(total if op.has("flush") else flush(total))


def _rarely(value: Value, is_needed: Value, other: Callable[[], Value]) -> Value:
    value = value.spread(is_needed.lanes)
    return patch(value, is_needed, lambda: select(is_needed, other(), value))


def _scale_of(kind: Kind) -> float:
    return 2.0 ** (2 * kind.bits)


@opcode("v_div_scale_f32")
@opcode("v_div_scale_f64", "VALU.ADD64")
def scale_for_division(op: Operation) -> None:
    """Keeps the steps of a division in the normal range. The mask says where the quotient is scaled too."""
    op.results = 2
    kind = FLOATS[op.opcode[-3:]]
    value, divisor, dividend = (each.spread(op.width) for each in op.sources(kind, kind, kind))
    type, up = value.type, _scale_of(kind)
    tiny = smallest_normal(type)
    top, bottom = exponent(dividend), exponent(divisor)
    overflows = top - bottom >= (96 if type == F32 else 768)
    is_subnormal = (abs(divisor) < tiny) & ~overflows
    is_huge = abs(divisor) > 1 / tiny
    underflows = (abs(dividend / divisor) < tiny) & ~overflows & ~is_subnormal
    is_divisor, one = value == divisor, value.constant(1)
    factor = select(top + bias(type) <= fraction_bits(type) + (type == F64), up, one)
    for applies, chosen in (  # From the last case to the first.
        (underflows, select(value == dividend, up, one)),
        (is_huge, select(underflows & ~is_divisor, one, 1 / up)),
        (is_subnormal, one * up),
        (overflows, select(is_divisor, up, one)),
        ((divisor == 0) | (dividend == 0), one * math.nan),
    ):
        factor = select(applies, chosen, factor)
    op.write(value * factor)
    op.write_mask(1, op.mask_of((overflows | underflows) & (divisor != 0) & (dividend != 0)))


@opcode("v_div_fmas_f32", implicit=("vcc",))
@opcode("v_div_fmas_f64", "VALU.FMA64", implicit=("vcc",))
def last_step_of_division(op: Operation) -> None:
    kind = FLOATS[op.opcode[-3:]]
    a, b, c = (op.read(index, kind).spread(op.width) for index in (1, 2, 3))
    total, up = fused(a, b, c), _scale_of(kind)

    def rescaled() -> Value:
        # A subnormal is rounded once: first the estimate is put on its grid, and then what is left.
        coarse = c * (1 / up)
        fine = coarse + fused(a, b, c - coarse * up) * (1 / up)
        smaller = select(abs(total) < up * smallest_normal(total.type), fine, total * (1 / up))
        return select(abs(c) >= 2, total * up, smaller)

    op.write(_rarely(total, op.flags(4), rescaled))


@opcode("v_div_fixup_f32 v_div_fixup_f16 v_div_fixup_legacy_f16")
@opcode("v_div_fixup_f64", "VALU.ADD64")
def fix_up_division(op: Operation) -> None:
    """Gives the quotient its sign, and settles zeros, infinities, NaNs and what is out of range."""
    kind = FLOATS[op.opcode[-3:]]
    quotient, divisor, dividend = (each.spread(op.width) for each in op.sources(kind, kind, kind))
    type = quotient.type
    sign = (divisor.view(type.unsigned) ^ dividend.view(type.unsigned)) & 1 << type.bits - 1
    signed = (abs(quotient).view(type.unsigned) | sign).view(type)
    is_plain = (
        is_finite(divisor) & is_finite(dividend) & (divisor != 0) & (dividend != 0) & is_finite(quotient)
    )
    vanishes = exponent(dividend) - exponent(divisor) < -bias(type) - fraction_bits(type)
    op.write(_rarely(signed, ~is_plain | vanishes, lambda: dividend / divisor), kind)
