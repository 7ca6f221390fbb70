"""Conversions between floats and integers, and between floats."""

from warpglass.isa.sass.float_rules import (
    HALVES,
    ROUNDINGS,
    between_half_and_double,
    read_float,
    require_operands,
    with_nan_of,
)
from warpglass.isa.sass.operation import Operation, opcode
from warpglass.lanes.floats import rectify
from warpglass.lanes.minifloats import (
    BF16,
    E2M1,
    E2M3,
    E3M2,
    E4M3,
    E5M2,
    F16,
    TF32,
    Format,
    narrow,
    narrow_scale,
    pack,
    unpack,
    widen_scale,
)
from warpglass.lanes.rounding import Rounding, convert, to_integer, to_integral
from warpglass.lanes.values import F32, F64, S8, S16, S32, S64, U8, U16, U32, U64, Type, Value

_BYTES = {"U8": U8, "S8": S8}
_INTEGERS = _BYTES | {"U16": U16, "S16": S16, "U32": U32, "S32": S32, "U64": U64, "S64": S64}
_FLOATS: dict[str, Type | Format] = {"F32": F32, "F64": F64, **HALVES}
_TO_WHOLE = {"FLOOR": Rounding.DOWN, "CEIL": Rounding.UP, "TRUNC": Rounding.ZERO}
_PARTS = {"H0": 0, "H1": 16, "B0": 0, "B1": 8, "B2": 16, "B3": 24}

_SCALE = Format(8, 0)  # Stands for E8M0, which has rules of its own.
_PACKED = HALVES | {
    "TF32": TF32,
    "E4M3": E4M3,
    "E5M2": E5M2,
    "E2M3": E2M3,
    "E3M2": E3M2,
    "E2M1": E2M1,
    "E8": _SCALE,
}


def _rounded(value: Value, target: Type | Format, mode: Rounding) -> Value:
    if isinstance(target, Type):
        return convert(value, target, mode)
    return narrow(convert(value, F32, Rounding.ODD), target, mode)


@opcode("I2F", "I2FP", "UI2F", "UI2FP")
def integer_to_float(op: Operation) -> None:
    type = op.choose(_INTEGERS, S32)
    value = op.read(1, type) if type.bits >= 32 else (op.read(1) >> op.suffix(1, _PARTS, 0)).to(type)
    op.write(0, _rounded(value, op.choose(_FLOATS, F32), op.choose(ROUNDINGS, Rounding.NEAREST)))


def _integer(op: Operation, value: Value, type: Type) -> Value:
    """A NaN becomes the top bit alone, or zero with .NTZ."""
    nan = 0 if op.has("NTZ") else 1 << type.bits - 1
    return to_integer(value, type, op.choose(_TO_WHOLE, Rounding.NEAREST), nan)


@opcode("F2I", "UF2I")
def float_to_integer(op: Operation) -> None:
    result = _integer(op, read_float(op, 1, op.choose(_FLOATS, F32)), op.choose(_INTEGERS, S32))
    op.write(0, result if result.type.bits >= 32 else result.to(U32))


@opcode("F2IP", "UF2IP")
def floats_to_bytes(op: Operation) -> None:
    """From the top: the lower half of c, then a, then b."""
    op.has("F32")
    values = [op.read(index, F32) for index in (2, 1)]
    codes = [_integer(op, rectify(each) if op.has("RELU") else each, op.choose(_BYTES)) for each in values]
    op.write(0, pack([*(each.view(U8).to(U32) for each in codes), op.read(3) >> op.suffix(3, _PARTS, 0)], 8))


@opcode("FRND", "UFRND")
def round_to_whole(op: Operation) -> None:
    kind = op.choose(_FLOATS, F32)
    value = read_float(op, 1, kind)
    whole = to_integral(value, op.choose(_TO_WHOLE, Rounding.NEAREST))
    op.write(0, with_nan_of(whole, value) if isinstance(kind, Type) else narrow(whole, kind))


@opcode("F2F", "UF2F")
def float_to_float(op: Operation) -> None:
    """A NaN keeps its sign and payload between F32 and F64, as it does on the host."""
    kinds = op.choices(_FLOATS)
    if len(kinds) != 2 or kinds[0] == kinds[1] or (op.has("FTZ") and {*kinds} != {F32, BF16}):
        raise op.refuse("these formats")
    target, source = kinds
    value = read_float(op, 1, source)
    value = value if isinstance(source, Type) else with_nan_of(value)
    result = _rounded(value, target, op.choose(ROUNDINGS, Rounding.NEAREST))
    if source == F16 and target == F64:
        code = (op.read(1, raw=True) >> op.suffix(1, {"H0": 0, "H1": 16}, 0)) & 0xFFFF
        result = between_half_and_double(code, result)
    elif source == F64 and target == F16:
        result = between_half_and_double(value, result)
    op.write(0, result)


def _stride(format: Format) -> int:
    """How many bits each number of a pair takes up."""
    return {E2M1: 4, F16: 16, BF16: 16}.get(format, 8)


def _code(op: Operation, value: Value, target: Format) -> Value:
    finite = op.has("SATFINITE")
    if target.specials != "ieee" and not finite:
        raise op.refuse("no .SATFINITE")
    if target == _SCALE:
        return narrow_scale(value, op.choose({"RZ": False, "RP": True}), finite)
    value = rectify(value) if op.has("RELU") else value
    return narrow(value, target, op.choose(ROUNDINGS, Rounding.NEAREST), finite)


def _unpacked(op: Operation, source: Format) -> list[Value]:
    word = op.read(1) >> op.suffix(1, _PARTS, 0)
    return (
        [widen_scale(word), widen_scale(word >> 8)]
        if source == _SCALE
        else unpack(word, source, _stride(source))
    )


@opcode("F2FP", "UF2FP")
def convert_packed(op: Operation) -> None:
    """Converts a pair, with b's result lowest. MERGE_C shifts c in above it."""
    op.has("F32")
    target, *source = op.choices(_PACKED) or [F16]  # Before sm_89, F16 and F32 go without saying.
    merged = op.has("PACK_AB_MERGE_C", "UNPACK_B_MERGE_C")
    if (target == TF32) != op.has("PACK_B"):
        raise op.refuse("this packing")
    if source and op.has("UNPACK_B", "UNPACK_B_MERGE_C"):
        values = _unpacked(op, source[0])
        if len(op) == 3 and not merged:  # Each number has a scale.
            scales = op.read(2) >> op.suffix(2, _PARTS, 0)
            values = [value * widen_scale(scales >> 8 * place) for place, value in enumerate(values)]
    elif not source and op.has("PACK_AB", "PACK_AB_MERGE_C"):
        require_operands(op, 3 + merged)
        values = [op.read(2, F32), op.read(1, F32)]
    elif target == TF32 or (op.has("MERGE_C") and op.is_null(2)):
        values = [op.read(1, F32)]
    else:
        raise op.refuse("this packing")
    codes = [_code(op, value, target) for value in values]
    above = [op.read(-1) >> op.suffix(-1, _PARTS, 0)] if merged else []
    op.write(0, codes[0] << 32 - TF32.bits if target == TF32 else pack(codes + above, _stride(target)))
