"""Single- and double-precision arithmetic and comparisons."""

from collections.abc import Sequence

from warpglass.isa.sass.float_rules import (
    COMBINATIONS,
    HALVES,
    ROUNDINGS,
    compared,
    extreme_of,
    flushed,
    read_float,
    require_operands,
    signed,
    with_nan_of,
    write_comparison,
)
from warpglass.isa.sass.operation import Operation, opcode
from warpglass.lanes import rounding
from warpglass.lanes.floats import (
    exponent,
    flush,
    is_nan,
    prefers_first,
    saturate,
    smallest_normal,
    with_sign,
)
from warpglass.lanes.minifloats import F16
from warpglass.lanes.rounding import Rounding
from warpglass.lanes.values import F32, F64, U32, Value, select

_SCALES = {"D8": 1 / 8, "D4": 1 / 4, "D2": 1 / 2, "M2": 2.0, "M4": 4.0, "M8": 8.0}
# Which register feeds the lower and the upper result, and whether the upper one is negated.
_PAIR_ORDERS = {
    "F32": (0, 0, False),
    "F32.NP": (0, 0, True),
    "F32x2.HI_LO": (0, 1, False),
    "F32x2.LO_HI": (1, 0, False),
    "F32x2.HI_LO.NP": (0, 1, True),
    "F32x2.LO_HI.NP": (1, 0, True),
}


def _product(op: Operation, mode: Rounding, a: Value, b: Value, *addend: Value) -> Value:
    if addend:
        return rounding.fused(a, b, addend[0], mode)
    if a.type == F32 and op.has(*_SCALES):  # Nothing rounds or overflows on the way.
        return rounding.convert(a.to(F64) * op.choose(_SCALES) * b.to(F64), F32, mode)
    return rounding.multiply(a, b, mode)


def _flushed_product(op: Operation, mode: Rounding, *sources: Value) -> Value:
    """A result is flushed if it would be below the normal range with all 24 bits, which its double shows."""
    a, b, *addend = map(flush, sources)
    if op.has("FMZ"):  # Zero times anything is +0.
        a, b = (select((a == 0) | (b == 0), 0, factor) for factor in (a, b))
    result = _product(op, mode, a, b, *addend)
    doubled = _product(op, mode, a + a, b, *(c + c for c in addend))
    return select(abs(doubled) < 2 * smallest_normal(F32), with_sign(0.0, result), result)


def _compute(op: Operation, *sources: Value, bare: Sequence[Value] = ()) -> Value:
    """`bare` has the sources without their |x| and -x, which leave the sign of a NaN alone."""
    require_operands(op, 4 if "FMA" in op.opcode else 3)
    mode, is_single = op.choose(ROUNDINGS, Rounding.NEAREST), sources[0].type == F32
    if "ADD" in op.opcode:
        result = flushed(op, rounding.add(flushed(op, sources[0]), flushed(op, sources[1]), mode))
    elif is_single and op.has("FTZ", "FMZ"):
        result = _flushed_product(op, mode, *sources)
    else:
        result = _product(op, mode, *sources)
    return saturate(result) if is_single and op.has("SAT") else with_nan_of(result, *(bare or sources))


@opcode("FADD", "FMUL", "FFMA", "UFADD", "UFMUL", "UFFMA", "DADD", "DMUL", "DFMA")
def arithmetic(op: Operation) -> None:
    type = F64 if op.opcode.startswith("D") else F32
    bare = [op.read(index, type, raw=True) for index in range(1, len(op))]
    op.write(0, _compute(op, *(signed(op, 1 + at, each) for at, each in enumerate(bare)), bare=bare))


def _read_pair(op: Operation, index: int) -> tuple[Value, Value]:
    lower, upper, negate_upper = op.suffix(index, _PAIR_ORDERS, _PAIR_ORDERS["F32"])
    values = [signed(op, index, word.view(F32)) for word in op.read_words(index, 1 + max(lower, upper))]
    return values[lower], -values[upper] if negate_upper else values[upper]


@opcode("FADD2", "FMUL2", "FFMA2")
def paired_arithmetic(op: Operation) -> None:
    pairs = [_read_pair(op, index) for index in range(1, len(op))]
    op.write_words(0, [_compute(op, *sources).view(U32) for sources in zip(*pairs, strict=True)])


@opcode("FHADD", "FHFMA", "UFHADD", "UFHFMA")
def mixed_arithmetic(op: Operation) -> None:
    """Only the addend and the result have 32 bits."""
    halves = [read_float(op, index, op.choose(HALVES, F16)) for index in range(1, len(op) - 1)]
    op.write(0, _compute(op, *halves, op.read(-1, F32)))


@opcode("FMNMX", "UFMNMX", "FMNMX3")
def minimum_or_maximum(op: Operation) -> None:
    require_operands(op, 5 if op.opcode.endswith("3") else 4)
    sources = [flushed(op, op.read(index, F32, raw=True)) for index in range(1, len(op) - 1)]
    op.write(0, with_nan_of(extreme_of(op, sources)))


@opcode("FSEL", "UFSEL")
def choose(op: Operation) -> None:
    """Only moves bits: the compiler also passes the halves of doubles through it."""
    op.write(0, select(op.predicate(3), op.read(1, F32), op.read(2, F32)))


@opcode("FSETP", "UFSETP", "DSETP")
def compare(op: Operation) -> None:
    """The result and its opposite. DSETP.MIN and .MAX say whether to take a, and whether both are NaNs."""
    type = F64 if op.opcode == "DSETP" else F32
    a, b = read_float(op, 2, type), read_float(op, 3, type)
    if type == F64 and op.has("MIN", "MAX"):
        write_comparison(op, prefers_first(a, b, op.has("MAX")), is_nan(a) & is_nan(b))
    else:
        result = compared(op, a, b)
        write_comparison(op, result, ~result)


@opcode("FSET", "UFSET")
def compare_to_number(op: Operation) -> None:
    """True is 1.0 with .BF, and else all ones."""
    result = op.choose(COMBINATIONS)(compared(op, read_float(op, 1), read_float(op, 2)), op.predicate(3))
    op.write(0, select(result, op.constant(1, F32) if op.has("BF") else op.constant(-1), 0))


@opcode("FCHK")
def check_division(op: Operation) -> None:
    """Whether a / b needs the compiler's slow path: a reciprocal, quotient or remainder may not be normal."""
    a, b = exponent(op.read(1, F32)), exponent(op.read(2, F32))
    op.write(0, (a <= -103) | (a > 127) | (b < -126) | (b >= 125) | (a - b <= -125) | (a - b >= 127))
