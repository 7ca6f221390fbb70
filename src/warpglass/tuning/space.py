"""The variants of a kernel: every choice of parameters that the restrictions allow, and its launch."""

import itertools
import keyword
import math
import numbers
import random
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import msgspec
from simpleeval import EvalWithCompoundTypes, InvalidExpression, NameNotDefined

from warpglass.errors import Error

Value = int | float | str
Values = Mapping[str, Value]
# A constant, text such as "ceil(4096 / TILE)", a function of the parameters, or a tuple of those.
Expression = Any

MOST_COMBINATIONS = 1_000_000
_FUNCTIONS = {each.__name__: each for each in (math.ceil, math.floor, math.log2, min, max, abs, int)}
_WORD = re.compile(r"\b[A-Za-z_]\w*", re.ASCII)
_MISTAKES = (InvalidExpression, TypeError, KeyError, AttributeError)


class Variant(msgspec.Struct, frozen=True):
    parameters: dict[str, Value]
    kernel: str
    grid: tuple[int, ...] = ()
    block: tuple[int, ...] = ()
    shared_bytes: int = 0
    flaw: str | None = None  # Why its launch could not be worked out.
    local_bytes: tuple[int, ...] = ()  # Of each __local argument.


class Space:
    def __init__(self, parameters: Mapping[str, Iterable[Value]], restrict: Sequence[Expression]) -> None:
        self.choices = {name: _choices(name, values) for name, values in parameters.items()}
        self.combinations = math.prod(map(len, self.choices.values()))
        if self.combinations > MOST_COMBINATIONS:
            raise Error(f"the parameters have {self.combinations:,} combinations; the limit is 1,000,000")
        rules = [_formula(each) for each in restrict]
        everything = (dict(zip(self.choices, each, strict=True)) for each in self._product())
        self.allowed = [values for values in everything if all(_holds(rule, values) for rule in rules)]
        if not self.allowed:
            raise Error(f"the restrictions rule out all {self.combinations:,} combinations")

    def _product(self) -> Iterable[tuple[Value, ...]]:
        return itertools.product(*self.choices.values())

    def drawn(self, budget: int | None) -> list[dict[str, Value]]:
        """A larger budget keeps the variants of a smaller one, so that it resumes their sweep."""
        if budget is not None and budget < 1:
            raise Error(f"the budget is a number of variants, 1 or more, not {budget}")
        if budget is None or budget >= len(self.allowed):
            return self.allowed
        order = list(range(len(self.allowed)))
        random.Random(0).shuffle(order)
        return [self.allowed[at] for at in sorted(order[:budget])]


class Launches:
    """Works out each variant's launch."""

    def __init__(
        self,
        kernel: str,
        grid: Expression,
        block: Expression,
        shared_bytes: Expression,
        local_bytes: Sequence[Expression] = (),
    ) -> None:
        self._kernel = kernel
        self._formulas = {"grid": _formula(grid), "block": _formula(block)}
        self._formulas["shared_bytes"] = _formula(shared_bytes)
        self._formulas["a __local argument"] = _formula(tuple(local_bytes))

    def variant(self, values: dict[str, Value]) -> Variant:
        # C++ does the arithmetic in template arguments.
        kernel = _WORD.sub(lambda word: str(values.get(word[0], word[0])), self._kernel)
        try:
            grid, block, shared, local = (_whole(what, each(values)) for what, each in self._formulas.items())
        except (ArithmeticError, ValueError) as error:
            return Variant(values, kernel, flaw=str(error))
        if len(shared) != 1:
            raise Error(f"shared_bytes is one number, not {shared}")
        return Variant(values, kernel, grid, block, shared[0], local_bytes=local)

    def template_parameters(self, source: str) -> set[str]:
        """Those that the kernel's name passes on, and that a macro of the same name would break."""
        heads = " ".join(re.findall(r"\btemplate\s*<([^{;]*>)", source))
        return set(_WORD.findall(self._kernel)) & set(re.findall(r"\w\s+(\w+)\s*[,=>]", heads))


def _choices(name: str, values: Iterable[Value]) -> list[Value]:
    if not _WORD.fullmatch(name) or keyword.iskeyword(name):
        raise Error(f"{name!r} cannot name a parameter, because it must serve as a macro and in expressions")
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise Error(f"the parameter {name} takes a list of values, not {values!r}")
    found = list(dict.fromkeys(map(_plain, itertools.islice(values, MOST_COMBINATIONS + 1))))
    if not found:
        raise Error(f"the parameter {name} has no values")
    return found


def _plain(value: object) -> Value:
    """As JSON and the preprocessor can take it: True is 1, and NumPy's numbers are Python's."""
    if isinstance(value, numbers.Integral):
        return int(value)
    return float(value) if isinstance(value, numbers.Real) and math.isfinite(value) else str(value)


def _formula(expression: Expression) -> Callable[[Values], Any]:
    if isinstance(expression, tuple | list):
        parts = [_formula(each) for each in expression]
        return lambda values: tuple(part(values) for part in parts)
    if not isinstance(expression, str):
        return expression if callable(expression) else lambda values: expression
    evaluator = EvalWithCompoundTypes(functions=_FUNCTIONS)
    text = re.sub(r"^\s*(\d+)\s*x\s*(\d+)\s*$", r"\1, \2", expression)  # 32x8, as other commands take it.
    text = text.replace("&&", " and ").replace("||", " or ").strip()
    try:
        tree = evaluator.parse(text)
    except (SyntaxError, ValueError, RecursionError, InvalidExpression):
        raise Error(f"{expression!r} is not an expression") from None

    def evaluate(values: Values) -> Any:
        evaluator.names = values
        try:
            return evaluator.eval(text, tree)
        except NameNotDefined as error:
            raise Error(f"{expression!r} uses {error.name}; the parameters are {', '.join(values)}") from None
        except _MISTAKES as error:
            raise Error(f"cannot work out {expression!r}: {error}") from None

    return evaluate


def _holds(rule: Callable[[Values], Any], values: Values) -> bool:
    try:
        return bool(rule(values))
    except (ArithmeticError, ValueError):  # As in N % UNROLL == 0, where UNROLL is 0.
        return False


def _whole(what: str, found: Any) -> tuple[int, ...]:
    sizes = found if isinstance(found, tuple | list) else (found,)
    for size in sizes:
        if not isinstance(size, numbers.Real) or size != math.floor(size) or abs(float(size)) >= 2**63:
            raise ValueError(f"{what} comes to {size!r}, which is not a whole size; round it with ceil()")
    return tuple(map(math.floor, sizes))
