"""The special-function unit."""

from collections.abc import Callable, Iterable

from warpglass.isa.sass.float_rules import HALVES, SINGLE_NAN, read_float, with_nan_of
from warpglass.isa.sass.operation import Operation, opcode
from warpglass.lanes import approximations
from warpglass.lanes.floats import bits_of, flush, is_nan
from warpglass.lanes.minifloats import F16, narrow
from warpglass.lanes.rounding import Rounding
from warpglass.lanes.values import F32, F64, Value, join, select, split

_FUNCTIONS: dict[str, Callable[[Value], Value]] = {
    "RCP": lambda x: 1 / x,
    "RSQ": approximations.reciprocal_root,
    "SQRT": approximations.square_root,
    "EX2": approximations.exp2,
    "LG2": approximations.log2,
    "SIN": approximations.sine,
    "COS": approximations.cosine,
    "TANH": approximations.tanh,
}
_UPPER_WORD_FUNCTIONS = {"RCP64H": _FUNCTIONS["RCP"], "RSQ64H": _FUNCTIONS["RSQ"]}


def _evaluate(op: Operation, names: Iterable[str], source: Value) -> Value:
    """Only TANH knows F32's subnormals; for the others the compiler scales."""
    function = op.choose({name: _FUNCTIONS[name] for name in names})
    return function(source) if op.has("TANH") else flush(function(flush(source)))


@opcode("MUFU")
def special_function(op: Operation) -> None:
    """SIN and COS take turns, not radians. The 64H forms map a double's upper word to another's."""
    if op.has(*_UPPER_WORD_FUNCTIONS):
        source = join(op.constant(0), op.read(1, F32)).view(F64)
        result = flush(op.choose(_UPPER_WORD_FUNCTIONS)(flush(source)))
        op.write(0, select(is_nan(result), SINGLE_NAN, split(bits_of(result) + (1 << 31))[1]))
    elif op.has(*HALVES):
        format = op.choose(HALVES)
        result = _evaluate(op, ("EX2", "TANH"), read_float(op, 1, format))
        code = narrow(result, format)
        if format == F16 and op.has("EX2"):  # It truncates, and still overflows to infinity.
            code = select(result < 1 << 16, narrow(result, format, Rounding.ZERO), code)
        op.write(0, code)
    else:
        op.write(0, with_nan_of(_evaluate(op, _FUNCTIONS, op.read(1, F32))))
