"""Typed values in a handler under construction.

A Value is one number per lane, or one for the whole warp. Operators emit LLVM IR, and a warp-wide operand
is broadcast only when it meets a per-lane one, so one declaration serves the vector and the uniform datapath.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from llvmlite import ir


@dataclass(frozen=True)
class Type:
    kind: Literal["unsigned", "signed", "float"]
    bits: int

    @property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def is_signed(self) -> bool:
        return self.kind == "signed"

    @property
    def unsigned(self) -> Type:
        """The unsigned integer of the same width."""
        return Type("unsigned", self.bits)

    @property
    def signed(self) -> Type:
        return Type("signed", self.bits)

    def llvm(self, lanes: int | None = None) -> Any:
        scalar = (
            {32: ir.FloatType(), 64: ir.DoubleType()}[self.bits] if self.is_float else ir.IntType(self.bits)
        )
        return scalar if lanes is None else ir.VectorType(scalar, lanes)


BOOL = Type("unsigned", 1)
U8, U16, U32, U64 = (Type("unsigned", bits) for bits in (8, 16, 32, 64))
S8, S16, S32, S64 = (Type("signed", bits) for bits in (8, 16, 32, 64))
F32, F64 = Type("float", 32), Type("float", 64)

Operand: TypeAlias = "Value | int | float"
_REARRANGED = "rearranged"


def _binary(integer: str, signed: str | None = None, real: str | None = None) -> tuple[Any, Any]:
    """An operator and its reflection, from the IRBuilder's method names."""

    def apply(a: Operand, b: Operand) -> Value:
        x, y = unify(a, b)
        name = real if x.type.is_float else (signed if x.type.is_signed else None) or integer
        if name is None:
            raise TypeError(f"{integer} of {x.type}")
        return x.like(getattr(x.builder, name)(x.ir, y.ir))

    return apply, lambda a, b: apply(b, a)


def _comparison(symbol: str) -> Callable[[Value, Operand], Value]:
    def apply(a: Value, b: Operand) -> Value:
        x, y = unify(a, b)
        if x.type.is_float:  # As in C: only != holds for a NaN.
            compare = x.builder.fcmp_unordered if symbol == "!=" else x.builder.fcmp_ordered
        else:
            compare = x.builder.icmp_signed if x.type.is_signed else x.builder.icmp_unsigned
        return Value(x.builder, compare(symbol, x.ir, y.ir), BOOL)

    return apply


_Operator: TypeAlias = "Callable[[Value, Operand], Value]"


class Value:
    """Operands of an operator have one Type; Python numbers take it on. Integers wrap.

    A shift by the width or more, and an integer division by zero, are undefined: clamp first.
    """

    def __init__(self, builder: Any, value: Any, type: Type) -> None:
        self.builder = builder
        self.ir = value
        self.type = type

    @property
    def lanes(self) -> int | None:
        """None for a warp-wide value."""
        return self.ir.type.count if isinstance(self.ir.type, ir.VectorType) else None

    def like(self, value: Any) -> Value:
        return Value(self.builder, value, self.type)

    def constant(self, number: float, type: Type | None = None) -> Value:
        return constant(self.builder, number, type or self.type)

    def spread(self, lanes: int | None) -> Value:
        """The same value in each of `lanes` lanes."""
        if lanes is None or self.lanes is not None:
            return self
        kind = self.type.llvm(lanes)
        if isinstance(self.ir, ir.Constant):
            return self.like(ir.Constant(kind, [self.ir] * lanes))
        first = self.builder.insert_element(ir.Constant(kind, ir.Undefined), self.ir, U32.llvm()(0))
        return self.like(first).rearrange([0] * lanes)

    def pick(self, lanes: Sequence[int], other: Value | None = None) -> Value:
        """A vector of the given lanes. Those of `other` number on from ours."""
        indexes = ir.Constant(U32.llvm(len(lanes)), list(lanes))
        return self.like(self.builder.shuffle_vector(self.ir, (self if other is None else other).ir, indexes))

    def rearrange(self, elements: Sequence[int], other: Value | None = None) -> Value:
        """As `pick`, where only the layout changes, and no lane gets what was another's."""
        result = self.pick(elements, other)
        result.ir.name = _REARRANGED
        return result

    def lane(self, index: Value | int) -> Value:
        """One lane's value, warp-wide. The index must be in range."""
        if self.lanes is None:
            return self
        place = index if isinstance(index, Value) else self.constant(index, U32)
        return self.like(self.builder.extract_element(self.ir, place.ir))

    def view(self, type: Type) -> Value:
        """The same bits as another type of the same width."""
        return Value(self.builder, self.builder.bitcast(self.ir, type.llvm(self.lanes)), type)

    def to(self, type: Type) -> Value:
        """C's conversion: to nearest even into a float; a float must fit the integer that it becomes."""
        source = self.type
        if source.is_float and type.is_float:
            name = "fpext" if type.bits > source.bits else "fptrunc"
        elif source.is_float:
            name = "fptosi" if type.is_signed else "fptoui"
        elif type.is_float:
            name = "sitofp" if source.is_signed else "uitofp"
        else:
            name = "trunc" if type.bits < source.bits else "sext" if source.is_signed else "zext"
        return Value(self.builder, getattr(self.builder, name)(self.ir, type.llvm(self.lanes)), type)

    __add__: _Operator
    __sub__: _Operator
    __mul__: _Operator
    __truediv__: _Operator
    __and__: _Operator
    __or__: _Operator
    __xor__: _Operator
    __lshift__: _Operator
    __rshift__: _Operator
    __radd__: _Operator
    __rsub__: _Operator
    __rmul__: _Operator
    __rtruediv__: _Operator
    __rand__: _Operator
    __ror__: _Operator
    __rxor__: _Operator
    __rlshift__: _Operator
    __rrshift__: _Operator
    __add__, __radd__ = _binary("add", real="fadd")
    __sub__, __rsub__ = _binary("sub", real="fsub")
    __mul__, __rmul__ = _binary("mul", real="fmul")
    __truediv__, __rtruediv__ = _binary("udiv", "sdiv", "fdiv")
    __and__, __rand__ = _binary("and_")
    __or__, __ror__ = _binary("or_")
    __xor__, __rxor__ = _binary("xor")
    __lshift__, __rlshift__ = _binary("shl")
    __rshift__, __rrshift__ = _binary("lshr", "ashr")
    __lt__ = _comparison("<")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __ge__ = _comparison(">=")

    def __eq__(self, other: Operand) -> Value:  # type: ignore[override]
        return _comparison("==")(self, other)

    def __ne__(self, other: Operand) -> Value:  # type: ignore[override]
        return _comparison("!=")(self, other)

    def __invert__(self) -> Value:
        return self ^ -1

    def __neg__(self) -> Value:
        return self.like(self.builder.fneg(self.ir)) if self.type.is_float else 0 - self

    def __abs__(self) -> Value:
        return intrinsic("fabs", self) if self.type.is_float else select(self < 0, -self, self)

    def __bool__(self) -> bool:
        raise TypeError("a lane value is not known until the kernel runs: use select()")


def constant(builder: Any, number: float, type: Type) -> Value:
    value = float(number) if type.is_float else int(number) & ((1 << type.bits) - 1)
    return Value(builder, ir.Constant(type.llvm(), value), type)


def per_lane(builder: Any, numbers: Sequence[int], type: Type = U32) -> Value:
    return Value(builder, ir.Constant(type.llvm(len(numbers)), list(numbers)), type)


def unify(*operands: Operand) -> list[Value]:
    """The operands as values of one type and one shape."""
    values = [operand for operand in operands if isinstance(operand, Value)]
    if any(value.type != values[0].type for value in values):
        raise TypeError(f"mixed types: {[value.type for value in values]}")
    lanes = next((value.lanes for value in values if value.lanes), None)
    return [(x if isinstance(x, Value) else values[0].constant(x)).spread(lanes) for x in operands]


def select(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    """At least one of the choices must be a Value, to give the type."""
    x, y = (value.spread(condition.lanes) for value in unify(if_true, if_false))
    return x.like(x.builder.select(condition.ir, x.ir, y.ir))


def patch(value: Value, needed: Value, patched: Callable[[], Value]) -> Value:
    """`patched()` if any lane needs it, and else `value`: keeps rare cases off the usual path."""
    builder, usual = value.builder, value.builder.block
    mask = builder.bitcast(needed.ir, ir.IntType(needed.lanes or 1))
    with builder.if_then(builder.icmp_unsigned("!=", mask, mask.type(0)), likely=False):
        other, unusual = patched(), builder.block
    merged = builder.phi(value.ir.type)
    merged.add_incoming(value.ir, usual)
    merged.add_incoming(other.ir, unusual)
    return value.like(merged)


def mixes_lanes(step: Any) -> bool:
    """Whether an instruction of IR may give a lane what was another's."""
    if step.opname == "shufflevector":
        return not step.name.startswith(_REARRANGED)
    return step.opname in ("extractelement", "load") or (
        step.opname == "call" and "reduce" in step.callee.name
    )


def declare(builder: Any, name: str, result: Any, arguments: Sequence[Any]) -> Any:
    """Calls an LLVM intrinsic by its full name, on raw IR values."""
    function = builder.module.globals.get(name)
    if function is None:
        function = ir.Function(builder.module, ir.FunctionType(result, [a.type for a in arguments]), name)
    return builder.call(function, arguments)


def suffix(type: Type, lanes: int | None) -> str:
    """How LLVM spells a type in an intrinsic's name."""
    return f"{f'v{lanes}' if lanes else ''}{'f' if type.is_float else 'i'}{type.bits}"


def intrinsic(name: str, *operands: Operand, flag: bool | None = None) -> Value:
    """A lane-wise LLVM intrinsic whose result has its operands' type. `flag` is the trailing i1 of some."""
    values = unify(*operands)
    first = values[0]
    arguments = [value.ir for value in values] + ([] if flag is None else [BOOL.llvm()(flag)])
    return first.like(
        declare(first.builder, f"llvm.{name}.{suffix(first.type, first.lanes)}", first.ir.type, arguments)
    )


def minimum(a: Operand, b: Operand) -> Value:
    """Of integers."""
    x, y = unify(a, b)
    return select(x < y, x, y)


def maximum(a: Operand, b: Operand) -> Value:
    """Of integers."""
    x, y = unify(a, b)
    return select(x > y, x, y)


def join(low: Value, high: Value) -> Value:
    """Two 32-bit halves as one U64."""
    low, high = unify(low.view(U32), high.view(U32))
    if low.lanes is None:
        return low.to(U64) | high.to(U64) << 32
    pairs = low.rearrange([lane + half for lane in range(low.lanes) for half in (0, low.lanes)], high)
    return Value(low.builder, low.builder.bitcast(pairs.ir, U64.llvm(low.lanes)), U64)


def split(value: Value) -> tuple[Value, Value]:
    """The low and the high U32 of a 64-bit value."""
    if value.lanes is None:
        return value.view(U64).to(U32), (value.view(U64) >> 32).to(U32)
    count = 2 * value.lanes
    words = Value(value.builder, value.builder.bitcast(value.ir, U32.llvm(count)), U32)
    return words.rearrange(range(0, count, 2)), words.rearrange(range(1, count, 2))
