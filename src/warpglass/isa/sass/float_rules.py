"""What NVIDIA's floating-point opcodes have in common: modifiers, NaNs and the way results are delivered."""

import operator
from collections.abc import Sequence

from warpglass.isa.sass.operation import Operation
from warpglass.lanes.floats import RELATIONS, extreme, flush, is_nan, quiet, replace_nan, with_sign
from warpglass.lanes.minifloats import BF16, F16, Format, widen
from warpglass.lanes.rounding import Rounding
from warpglass.lanes.values import F32, F64, U32, U64, Type, Value, patch, select
from warpglass.lanes.warp import ballot

ROUNDINGS = {"RN": Rounding.NEAREST, "RM": Rounding.DOWN, "RP": Rounding.UP, "RZ": Rounding.ZERO}
COMBINATIONS = {"AND": operator.and_, "OR": operator.or_, "XOR": operator.xor}
HALVES = {"F16": F16, "BF16": BF16}
SINGLE_NAN = 0x7FFFFFFF
_DOUBLE_NAN = 0xFFF8 << 48
_PAYLOAD_SHIFT = 52 - 10


def with_nan_of(result: Value, *sources: Value, quiets: bool = True) -> Value:
    """Single precision has one NaN. Double precision passes on a source's (here the last), made quiet."""
    if result.type == F32:
        return patch(result, is_nan(result), lambda: replace_nan(result, SINGLE_NAN))

    def propagated() -> Value:
        chosen = replace_nan(result, _DOUBLE_NAN)
        for source in sources:
            chosen = select(is_nan(source), quiet(source) if quiets else source, chosen)
        return chosen

    return patch(result, is_nan(result), propagated)


def between_half_and_double(source: Value, result: Value) -> Value:
    """Mends a conversion of an F16's code or an F64: a NaN keeps its sign and the top of its payload."""
    if source.type == F64:
        bits = source.view(U64)
        code = (bits >> 48 & 0x8000 | bits >> _PAYLOAD_SHIFT & 0x3FF | 0x7E00).to(U32)
        return select(is_nan(source), code, result)
    code = source.to(U64)
    bits = (code & 0x8000) << 48 | (code & 0x3FF) << _PAYLOAD_SHIFT | 0x7FF8 << 48
    return select(is_nan(result), bits.view(F64), result)


def require_operands(op: Operation, *counts: int) -> None:
    if len(op) not in counts:
        raise op.refuse("these operands")


def signed(op: Operation, index: int, value: Value) -> Value:
    """A part of an operand, with the operand's |x| and -x applied."""
    shape = op.shapes[index]
    value = abs(value) if shape.absolute else value
    return -value if shape.negated else value


def flushed(op: Operation, value: Value) -> Value:
    return flush(value) if value.type == F32 and op.has("FTZ") else value


def read_float(op: Operation, index: int, kind: Type | Format = F32) -> Value:
    """A source. One of 16 bits comes from either half of its register, as an F32."""
    if isinstance(kind, Type):
        return flushed(op, op.read(index, kind))
    code = op.read(index, raw=True) >> op.suffix(index, {"H0": 0, "H1": 16}, 0)
    return flushed(op, signed(op, index, widen(code, kind)))


def compared(op: Operation, a: Value, b: Value) -> Value:
    return op.choose({name.upper(): relation for name, relation in RELATIONS.items()})(a, b)


def write_comparison(op: Operation, *results: Value) -> None:
    """Into the leading predicates, each combined with the last operand."""
    require_operands(op, 5)
    for index, result in enumerate(results):
        op.write_mask(index, op.choose(COMBINATIONS)(ballot(result, op.width), op.mask(-1)))


def extreme_of(op: Operation, sources: Sequence[Value]) -> Value:
    """The minimum if the last operand is true, and else the maximum. The sources lack their |x| and -x.

    .XORSIGN takes the sign from those bare sources.
    """
    result, *others = (signed(op, 1 + place, source) for place, source in enumerate(sources))
    for other in others:
        least, greatest = (extreme(result, other, larger, op.has("NAN")) for larger in (False, True))
        result = select(op.predicate(-1), least, greatest)
    if len(sources) == 2 and op.has("XORSIGN"):
        return with_sign(result, (sources[0].view(U32) ^ sources[1].view(U32)).view(F32))
    return result
