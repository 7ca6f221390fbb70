"""cvt."""

from warpglass.isa.ptx.opcodes.floating import ROUNDINGS, flushed
from warpglass.isa.ptx.operation import NOTHING, RESULT, Operation, modifiers_if, opcode
from warpglass.isa.ptx.types import is_integer
from warpglass.isa.sass.float_rules import between_half_and_double, with_nan_of
from warpglass.lanes.floats import flush, is_finite, rectify, saturate
from warpglass.lanes.minifloats import BF16, F16, Format, narrow, widen
from warpglass.lanes.rounding import Rounding, convert, to_integer, to_integral
from warpglass.lanes.values import F32, F64, S32, U32, Type, Value, maximum, minimum, select

_TO_WHOLE = {f"{name}i": mode for name, mode in ROUNDINGS.items()}
_FLOATS: dict[str, Type | Format] = {"f16": F16, "bf16": BF16, "f32": F32, "f64": F64}
_TF32_KEPT = -1 << 13


@opcode("cvt")
def convert_number(op: Operation) -> None:
    wanted, given, *_ = op.types()
    if op.has("pack"):
        _pack_integers(op, wanted)
    elif wanted == "tf32" and op.has("rna"):
        _round_away(op)
    elif not all(name in _FLOATS or is_integer(name) for name in (wanted, given)):
        _packed_floats(op, wanted, given)
    elif is_integer(wanted) and is_integer(given):
        op.put(_resized(op, *op.sources(op.type(1), 1)))
    elif is_integer(wanted):
        type = op.type(0)
        # As PTX has it, a NaN becomes zero unless either type has 64 bits.
        nan = 1 << type.bits - 1 if type.bits == 64 or given == "f64" else 0
        op.has("sat")
        op.put(to_integer(_float_source(op, given), type, op.choose(_TO_WHOLE), nan))
    else:
        source = op.get(1, op.type(1)) if is_integer(given) else _float_source(op, given)
        result = _to_float(op, source, _FLOATS[wanted], wanted == given)
        if {wanted, given} == {"f16", "f64"} and not op.has("sat"):
            result = between_half_and_double(source if given == "f64" else op.read(1), result)
        op.put(result)


def _resized(op: Operation, value: Value) -> Value:
    type, given = op.type(0), value.type
    if op.has("sat"):
        largest = (1 << type.bits - type.is_signed) - 1
        if given.is_signed and (not type.is_signed or type.bits < given.bits):
            value = maximum(value, ~largest if type.is_signed else 0)
        if largest < (1 << given.bits - given.is_signed) - 1:
            value = minimum(value, largest)
    return value.to(type)


def _float_source(op: Operation, name: str) -> Value:
    kind = _FLOATS[name]
    if isinstance(kind, Type):
        value = op.get(1, kind)
        return with_nan_of(flush(value)) if kind == F32 and op.has("ftz") else value
    value, wanted = widen(op.read(1), kind), op.types()[0]
    keeps_nans = wanted == "f64" or (kind, wanted) == (BF16, "f32")
    return flushed(op, value if keeps_nans else with_nan_of(value))


def _to_float(op: Operation, source: Value, kind: Type | Format, is_same: bool) -> Value:
    value, mode = source, op.choose(ROUNDINGS, Rounding.NEAREST)
    if op.has(*_TO_WHOLE):
        value = to_integral(value, op.choose(_TO_WHOLE))
    if is_same and op.has("ftz", *_TO_WHOLE):
        value = with_nan_of(value, source)
    value = convert(value, kind, mode) if isinstance(kind, Type) else convert(value, F32, Rounding.ODD)
    value = saturate(value) if op.has("sat") else rectify(value) if op.has("relu") else value
    if isinstance(kind, Type):
        return flushed(op, value)
    code = narrow(value, kind, mode, op.has("satfinite"))
    return between_half_and_double(source, code) if (source.type, kind) == (F64, F16) else code


def _round_away(op: Operation) -> None:
    (value,) = op.sources(F32, 1)
    bits = value.view(U32)
    rounded = select(is_finite(value), bits + (1 << 12), bits) & _TF32_KEPT
    if op.has("satfinite"):
        rounded = select(abs(rounded.view(F32)) == float("inf"), rounded - 1 & _TF32_KEPT, rounded)
    op.put(rounded)


def _packed_floats(op: Operation, wanted: str, given: str) -> None:
    target, source = (name.removesuffix("x2").upper().replace("UE8M0", "E8") for name in (wanted, given))
    packing = f"{source}.UNPACK_B" if given != "f32" else "PACK_B" if wanted == "tf32" else "PACK_AB"
    modifiers = modifiers_if(op, *ROUNDINGS, "relu", "satfinite")
    op.has("scaled::n2::ue8m0")
    op.put(op.borrow(f"F2FP.{target}.{packing}{modifiers}", RESULT, *op.sources(U32, op.count - 1)))


def _pack_integers(op: Operation, wanted: str) -> None:
    """From the top: what fits of c, then a, then b."""
    op.choose({"sat": True})
    if wanted in ("u16", "s16"):
        a, b = (op.borrow(f"I2I.{wanted.upper()}.S32.SAT", RESULT, op.read(index))[0] for index in (1, 2))
        op.put(a << 16 | b & 0xFFFF)
    else:
        rest = op.read(3) if op.count > 3 else NOTHING
        op.put(op.borrow(f"I2IP.{wanted.upper()}.S32.SAT", RESULT, op.read(1, S32), op.read(2, S32), rest))
