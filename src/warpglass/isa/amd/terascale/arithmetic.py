"""What each ALU opcode computes. Floating-point results are flushed to zero below the normal range."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from warpglass.lanes import approximations, floats, integers, minifloats, rounding
from warpglass.lanes.rounding import Rounding
from warpglass.lanes.values import F32, F64, S32, U32, Type, Value, intrinsic, maximum, minimum, select

_LARGEST = (2 - 2.0**-23) * 2.0**127


@dataclass(frozen=True)
class Meaning:
    type: Type  # Of its sources.
    sources: int
    compute: Callable[..., Value]
    needs_trans: bool = False  # On VLIW5, only the fifth ALU can do it.


def _rounded(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *sources: floats.flush(function(*sources))


def _legacy_product(a: Value, b: Value) -> Value:
    """As in Direct3D 9, zero times anything is zero."""
    return select((a == 0) | (b == 0), 0, a * b)


def _clamped(function: Callable[[Value], Value]) -> Callable[[Value], Value]:
    def compute(x: Value) -> Value:
        result = function(x)
        return select(abs(result) > _LARGEST, floats.with_sign(_LARGEST, result), result)

    return compute


def _low24(value: Value) -> Value:
    return value << 8 >> 8


def _high(a: Value, b: Value) -> Value:
    return integers.multiply_wide(a, b)[1]


def _field(value: Value, offset: Value, width: Value) -> Value:
    return integers.extend_field(value >> (offset & 31), width.view(U32) & 31)


def _reciprocal(x: Value) -> Value:
    return floats.flush(1 / floats.flush(x))


def _reciprocal_root(x: Value) -> Value:
    return approximations.reciprocal_root(floats.flush(x))


def _logarithm(x: Value) -> Value:
    return approximations.log2(floats.flush(x))


_FLOAT: dict[str, tuple[int, Callable[..., Value]]] = {
    "ADD": (2, _rounded(operator.add)),
    "MUL_IEEE": (2, _rounded(operator.mul)),
    "MUL": (2, _rounded(_legacy_product)),
    "MULADD_IEEE": (3, _rounded(lambda a, b, c: a * b + c)),  # The product is rounded too.
    "MULADD": (3, _rounded(lambda a, b, c: _legacy_product(a, b) + c)),
    "FMA": (3, _rounded(rounding.fused)),
    "MAX": (2, lambda a, b: select(a >= b, a, b)),
    "MIN": (2, lambda a, b: select(a < b, a, b)),
    "MAX_DX10": (2, partial(floats.extreme, larger=True)),
    "MIN_DX10": (2, partial(floats.extreme, larger=False)),
    "FRACT": (1, lambda x: x - rounding.to_integral(x, Rounding.DOWN)),
    "TRUNC": (1, partial(rounding.to_integral, mode=Rounding.ZERO)),
    "CEIL": (1, partial(rounding.to_integral, mode=Rounding.UP)),
    "FLOOR": (1, partial(rounding.to_integral, mode=Rounding.DOWN)),
    "RNDNE": (1, partial(rounding.to_integral, mode=Rounding.NEAREST)),
    "FLT_TO_INT": (1, partial(rounding.to_integer, type=S32, mode=Rounding.ZERO)),
    "FLT32_TO_FLT16": (1, partial(minifloats.narrow, format=minifloats.F16)),
}
_UNSIGNED: dict[str, tuple[int, Callable[..., Value]]] = {
    "MOV": (1, lambda x: x),
    "MOVA_INT": (1, lambda x: x),
    "AND_INT": (2, operator.and_),
    "OR_INT": (2, operator.or_),
    "XOR_INT": (2, operator.xor),
    "NOT_INT": (1, operator.invert),
    "ADD_INT": (2, operator.add),
    "SUB_INT": (2, operator.sub),
    "ADDC_UINT": (2, lambda a, b: (a + b < a).to(U32)),
    "SUBB_UINT": (2, lambda a, b: (a < b).to(U32)),
    "MAX_UINT": (2, maximum),
    "MIN_UINT": (2, minimum),
    "LSHL": (2, lambda a, b: a << (b & 31)),
    "LSHR": (2, lambda a, b: a >> (b & 31)),
    "BFE_UINT": (3, _field),
    "BFI_INT": (3, lambda mask, a, b: a & mask | b & ~mask),
    "BFM_INT": (2, lambda width, offset: integers.low_bits(width & 31) << (offset & 31)),
    "BIT_ALIGN_INT": (3, lambda high, low, count: integers.funnel_right(low, high, count & 31)),
    "BCNT_INT": (1, integers.count_ones),
    "FFBH_UINT": (1, lambda x: select(x == 0, -1, integers.leading_zeros(x))),
    "FFBL_INT": (1, lambda x: select(x == 0, -1, intrinsic("cttz", x, flag=False))),
    "MUL_UINT24": (2, lambda a, b: _low24(a) * _low24(b)),
    "MULADD_UINT24": (3, lambda a, b, c: _low24(a) * _low24(b) + c),
    "MULHI_UINT24": (2, lambda a, b: _high(_low24(a), _low24(b))),
    "FLT16_TO_FLT32": (1, partial(minifloats.widen, format=minifloats.F16)),
}
_SIGNED: dict[str, tuple[int, Callable[..., Value]]] = {
    "MAX_INT": (2, maximum),
    "MIN_INT": (2, minimum),
    "ASHR": (2, lambda a, b: a >> (b & 31)),
    "BFE_INT": _UNSIGNED["BFE_UINT"],
    "MUL_INT24": _UNSIGNED["MUL_UINT24"],
    "MULADD_INT24": _UNSIGNED["MULADD_UINT24"],
    "MULHI_INT24": _UNSIGNED["MULHI_UINT24"],
}
_TRANS: dict[str, tuple[Type, int, Callable[..., Value]]] = {
    "RECIP_IEEE": (F32, 1, _reciprocal),
    "RECIP_CLAMPED": (F32, 1, _clamped(_reciprocal)),
    "RECIPSQRT_IEEE": (F32, 1, _reciprocal_root),
    "RECIPSQRT_CLAMPED": (F32, 1, _clamped(_reciprocal_root)),
    "EXP_IEEE": (F32, 1, _rounded(approximations.exp2)),
    "LOG_IEEE": (F32, 1, _logarithm),
    "LOG_CLAMPED": (F32, 1, _clamped(_logarithm)),
    "SIN": (F32, 1, approximations.sine),  # Of turns, not radians.
    "COS": (F32, 1, approximations.cosine),
    "FLT_TO_UINT": (F32, 1, partial(rounding.to_integer, type=U32, mode=Rounding.ZERO)),
    "INT_TO_FLT": (S32, 1, lambda x: x.to(F32)),
    "UINT_TO_FLT": (U32, 1, lambda x: x.to(F32)),
    "MULLO_INT": (U32, 2, operator.mul),
    "MULLO_UINT": (U32, 2, operator.mul),
    "MULHI_INT": (S32, 2, _high),
    "MULHI": (U32, 2, _high),
    "RECIP_UINT": (U32, 1, lambda x: rounding.to_integer(2.0**32 / x.to(F64), U32, Rounding.ZERO)),
}
_RELATIONS = {"E": operator.eq, "NE": operator.ne, "GT": operator.gt, "GE": operator.ge}


def _comparisons(name: str, holds: Callable[[Value, Value | int], Value]) -> dict[str, Meaning]:
    def all_bits(a: Value, b: Value) -> Value:
        return select(holds(a, b), a.constant(-1, U32), 0)

    def choose(test: Value, a: Value, b: Value) -> Value:
        return select(holds(test, 0), a, b)

    return {
        f"SET{name}": Meaning(F32, 2, lambda a, b: select(holds(a, b), a.constant(1), 0)),
        f"SET{name}_DX10": Meaning(F32, 2, all_bits),
        f"SET{name}_INT": Meaning(S32, 2, all_bits),
        f"SET{name}_UINT": Meaning(U32, 2, all_bits),
        f"PRED_SET{name}": Meaning(F32, 2, all_bits),
        f"PRED_SET{name}_INT": Meaning(S32, 2, all_bits),
        f"CND{name}": Meaning(F32, 3, choose),
        f"CND{name}_INT": Meaning(S32, 3, choose),
    }


MEANINGS = {
    **{name: Meaning(F32, *each) for name, each in _FLOAT.items()},
    **{name: Meaning(U32, *each) for name, each in _UNSIGNED.items()},
    **{name: Meaning(S32, *each) for name, each in _SIGNED.items()},
    **{name: Meaning(*each, needs_trans=True) for name, each in _TRANS.items()},
    **{name: each for pair in _RELATIONS.items() for name, each in _comparisons(*pair).items()},
}
