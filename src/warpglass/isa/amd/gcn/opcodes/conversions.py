"""Conversions between floats and integers."""

from collections.abc import Callable
from functools import partial

from warpglass.isa.amd.gcn import eight_bits
from warpglass.isa.amd.gcn.opcodes.floating import FLOATS
from warpglass.isa.amd.gcn.opcodes.integer import INTEGERS
from warpglass.isa.amd.gcn.operation import Kind, Operation, lanewise, opcode
from warpglass.lanes.integers import saturate, with_half
from warpglass.lanes.minifloats import F16, Format, narrow, pack
from warpglass.lanes.rounding import Rounding, to_integer
from warpglass.lanes.values import F32, F64, S16, S32, U8, U16, U32, Type, Value, minimum, select


def _convert(kind: Kind, value: Value) -> Value:
    """An integer is cut towards zero and clamped, and a NaN gives 0."""
    if isinstance(kind, Format):
        return value.to(F32)
    return value.to(kind) if kind.is_float else to_integer(value, kind, Rounding.ZERO)


def _packed(convert: Callable[[Value], Value]) -> Callable[[Value, Value], Value]:
    return lambda low, high: pack([convert(each).to(U32) & 0xFFFF for each in (low, high)])


def _normalised(type: Type, value: Value) -> Value:
    largest = (1 << type.bits - type.is_signed) - 1
    return to_integer(select(value < -1, -1, value) * largest, type, Rounding.NEAREST)


def _byte(place: int, word: Value) -> Value:
    return (word >> 8 * place & 0xFF).view(S32).to(F32)


def _into_byte(value: Value, place: Value, word: Value) -> Value:
    shift = (place & 3) * 8
    return word & ~(0xFF << shift) | to_integer(value, U8, Rounding.NEAREST).to(U32) << shift


for _pair in ["f32_i32", "f32_u32", "f64_i32", "f64_u32", "f16_i16", "f16_u16", "f32_f16", "f64_f32"]:
    for _to, _from in (_pair.split("_"), _pair.split("_")[::-1]):
        _result, _source = ({**FLOATS, **INTEGERS}[name] for name in (_to, _from))
        _route = "VALU.ADD64" if F64 in (_result, _source) else "VALU"
        lanewise(f"v_cvt_{_to}_{_from}", _result, (_source,), partial(_convert, _result), _route)
for _place in range(4):
    lanewise(f"v_cvt_f32_ubyte{_place}", F32, (U32,), partial(_byte, _place))
for _name, _type in (("i16", S16), ("u16", U16)):
    for _from in ("f32", "f16"):
        _names = f"v_cvt_pknorm_{_name}_{_from} v_cvt_pk_norm_{_name}_{_from}"
        lanewise(_names, U32, (FLOATS[_from],) * 2, _packed(partial(_normalised, _type)))
    lanewise(f"v_cvt_pk_{_name}_f32", U32, (F32, F32), _packed(partial(_convert, _type)))
lanewise("v_cvt_i32_i16", S32, (S16,), lambda a: a.to(S32))
lanewise("v_cvt_u32_u16", U32, (U16,), lambda a: a.to(U32))
lanewise("v_cvt_flr_i32_f32 v_cvt_floor_i32_f32", S32, (F32,), lambda a: to_integer(a, S32, Rounding.DOWN))
lanewise(
    "v_cvt_rpi_i32_f32 v_cvt_nearest_i32_f32", S32, (F32,), lambda a: to_integer(a + 0.5, S32, Rounding.DOWN)
)
lanewise("v_cvt_off_f32_i4", F32, (S32,), lambda a: (a << 28 >> 28).to(F32) / 16)
lanewise("v_cvt_pk_u8_f32", U32, (F32, U32, U32), _into_byte)
lanewise("v_cvt_pk_u16_u32", U32, (U32, U32), _packed(lambda a: minimum(a, 0xFFFF)))
lanewise("v_cvt_pk_i16_i32", U32, (S32, S32), _packed(lambda a: saturate(a, S16)))
lanewise(
    "v_cvt_pkrtz_f16_f32 v_cvt_pk_rtz_f16_f32",
    U32,
    (F32, F32),
    _packed(lambda a: narrow(a, F16, Rounding.ZERO)),
)
lanewise("v_pack_b32_f16", U32, (U16, U16), _packed(lambda a: a))
lanewise(
    "v_sat_pk_u8_i16",
    U16,
    (S32,),
    lambda a: (saturate(a << 16 >> 16, U8) | saturate(a >> 16, U8) << 8).to(U16),
)


@opcode("v_cvt_f32_fp8 v_cvt_f32_bf8 v_cvt_pk_f32_fp8 v_cvt_pk_f32_bf8")
def from_eight_bits(op: Operation) -> None:
    codes, format = op.read(1), eight_bits.FORMATS[op.opcode[-3:]]
    shifts = (0, 8) if "pk" in op.opcode else (0,)
    op.write_words([eight_bits.widened(codes >> shift, format).view(U32) for shift in shifts])


@opcode("v_cvt_pk_fp8_f32 v_cvt_pk_bf8_f32")
def to_eight_bits(op: Operation) -> None:
    format = eight_bits.FORMATS[op.opcode[9:12]]
    codes = pack([eight_bits.narrowed(each, format) for each in op.sources(F32, F32)], stride=8)
    op.write_words([with_half(op.word(0), op.flag("op_sel", 2), codes)])
