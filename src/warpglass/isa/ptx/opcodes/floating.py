"""Single and double precision."""

import math
from collections.abc import Callable

from warpglass.isa.ptx.operation import FALSE, RESULT, TRUE, Operation, modifiers_if, opcode
from warpglass.isa.sass.float_rules import with_nan_of
from warpglass.lanes import rounding
from warpglass.lanes.approximations import square_root
from warpglass.lanes.floats import extreme, flush, is_nan, quiet, smallest_normal, with_sign
from warpglass.lanes.minifloats import BF16, F16, widen
from warpglass.lanes.rounding import Rounding
from warpglass.lanes.values import F32, F64, Type, Value, select, split

ROUNDINGS = {"rn": Rounding.NEAREST, "rm": Rounding.DOWN, "rp": Rounding.UP, "rz": Rounding.ZERO}
_MACHINE_NAMES = {"add": "ADD", "sub": "ADD", "mul": "MUL", "fma": "FMA", "mad": "FMA"}
_SUBNORMAL_SCALE = 2.0**24


def flushed(op: Operation, value: Value) -> Value:
    return flush(value) if op.has("ftz") and value.type == F32 else value


def read_float(op: Operation, index: int, type: Type) -> Value:
    return flushed(op, op.get(index, type))


def _rounded(op: Operation, sources: list[Value]) -> list[Value]:
    is_single = sources[0].type == F32
    if op.opcode == "sub":  # A NaN keeps its sign.
        sources[1] = -sources[1] if is_single else select(is_nan(sources[1]), sources[1], -sources[1])
    modifiers = modifiers_if(op, *ROUNDINGS, *(("ftz", "sat") if is_single else ()))
    return op.borrow(f"{'F' if is_single else 'D'}{_MACHINE_NAMES[op.opcode]}{modifiers}", RESULT, *sources)


def arithmetic(op: Operation) -> None:
    types = op.types()
    count = 3 if op.opcode in ("fma", "mad") else 2
    if types == ["f32x2"] and op.opcode in _MACHINE_NAMES:
        halves = zip(*(op.words(1 + at, 2) for at in range(count)), strict=True)
        op.put([_rounded(op, [word.view(F32) for word in half])[0] for half in halves])
    elif len(types) == 2 and op.opcode in _MACHINE_NAMES:  # Only the addend has 32 bits.
        format = op.choose({"f16": F16, "bf16": BF16})
        op.put(_rounded(op, [*(widen(op.read(at), format) for at in range(1, count)), op.read(count, F32)]))
    elif op.opcode in _MACHINE_NAMES:
        op.put(_rounded(op, op.sources(op.type(), count)))
    elif op.opcode in ("abs", "neg"):
        value = read_float(op, 1, op.type())
        op.put(with_nan_of(abs(value) if op.opcode == "abs" else -value, value))
    elif op.opcode == "div":
        op.put(_quotient(op, *(flushed(op, each) for each in op.sources(op.type(), 2))))
    else:
        _extreme(op)


def _extreme(op: Operation) -> None:
    sources = op.sources(op.type(), max(op.count - 1, 2))
    if op.type() == F64:
        chosen = extreme(sources[0], sources[1], op.opcode == "max")
        op.put(select(is_nan(chosen), quiet(chosen), chosen))
        return
    shapes = [shape._replace(absolute=op.has("abs")) for shape in op.shapes[1:]]
    mnemonic = f"FMNMX{'3' * (len(sources) == 3)}{modifiers_if(op, 'ftz', 'NaN', 'xorsign')}"
    op.put(op.borrow(mnemonic, RESULT, *shapes, TRUE if op.opcode == "min" else FALSE))


def _special(op: Operation, name: str, value: Value) -> Value:
    return op.borrow(f"MUFU.{name}", RESULT, value)[0].view(F32)


def _reciprocal_scale(value: Value, is_full: bool = True) -> Value:
    """The unit's reciprocal is infinite for subnormals, and zero above 2^126."""
    scale = select(abs(value) < smallest_normal(F32), value.constant(_SUBNORMAL_SCALE), 1)
    return select(abs(value) > 2.0**126, 0.25, scale) if is_full else scale


def _quotient(op: Operation, a: Value, b: Value) -> Value:
    if op.has("approx", "full"):
        scale = _reciprocal_scale(b, op.has("full"))
        return with_nan_of(flushed(op, flushed(op, a * scale) * _special(op, "RCP", b * scale)))
    quotient = rounding.divide(a, b, op.choose(ROUNDINGS))
    if a.type == F32 and op.has("ftz"):  # If it would be below the normal range with all 24 bits.
        is_tiny = abs(rounding.divide(a + a, b, op.choose(ROUNDINGS))) < 2 * smallest_normal(F32)
        quotient = select(is_tiny, with_sign(0.0, quotient), quotient)
    return with_nan_of(quotient, b, a)


def _scaled(op: Operation, name: str, value: Value, undo: Callable[[Value], Value]) -> Value:
    """The unit takes a subnormal as zero, so without .ftz it gets one that is scaled up."""
    if op.has("ftz"):
        return _special(op, name, value)
    is_small = abs(value) < smallest_normal(F32)
    result = _special(op, name, select(is_small, value * _SUBNORMAL_SCALE, value))
    return with_nan_of(select(is_small, undo(result), result))


@opcode("rcp", "sqrt", "rsqrt")
def reciprocal_or_root(op: Operation) -> None:
    (value,) = op.sources(op.type(), 1)
    if not op.has("approx"):
        value = flushed(op, value)
        if op.opcode == "rcp":
            op.put(_quotient(op, value.constant(1), value))
        else:
            op.put(with_nan_of(rounding.square_root(value, op.choose(ROUNDINGS)), value))
    elif value.type == F64 and op.has("ftz"):
        name = {"rcp": "RCP64H", "rsqrt": "RSQ64H"}.get(op.opcode)
        op.put([op.constant(0), *op.borrow(f"MUFU.{name}", RESULT, split(value)[1])])
    elif value.type == F64:
        op.put(with_nan_of(1 / (square_root(value) if op.opcode == "rsqrt" else value), value))
    elif op.opcode == "rcp":
        scale = value.constant(1) if op.has("ftz") else _reciprocal_scale(value)
        op.put(with_nan_of(_special(op, "RCP", value * scale) * scale))
    else:
        name, power = ("SQRT", -12) if op.opcode == "sqrt" else ("RSQ", 12)
        op.put(_scaled(op, name, value, lambda result: result * 2.0**power))


@opcode("sin", "cos", "lg2", "ex2", "tanh")
def transcendental(op: Operation) -> None:
    op.choose({"approx": True})
    name = op.opcode.upper()
    if op.types() != ["f32"]:
        op.has("ftz")
        format = op.choose({"f16": "F16", "f16x2": "F16", "bf16": "BF16", "bf16x2": "BF16"})
        low, high = (op.borrow(f"MUFU.{name}.{format}", RESULT, op.read(1) >> shift)[0] for shift in (0, 16))
        op.put(low | high << 16 if op.has("f16x2", "bf16x2") else low)
        return
    (value,) = op.sources(F32, 1)
    if op.opcode in ("sin", "cos"):
        op.has("ftz")
        op.put(_special(op, name, rounding.multiply(value, value.constant(1 / math.tau), Rounding.ZERO)))
    elif op.opcode == "lg2":
        op.put(_scaled(op, name, value, lambda result: result - math.log2(_SUBNORMAL_SCALE)))
    elif op.opcode == "tanh" or op.has("ftz"):
        op.put(_special(op, name, value))
    else:  # A subnormal result is the square of a normal one.
        result = _special(op, name, select(value < -126, value * 0.5, value))
        op.put(select(value < -126, result * result, result))


@opcode("copysign")
def copy_sign(op: Operation) -> None:
    sign, magnitude = op.sources(op.type(), 2)
    op.put(with_sign(magnitude, sign))
