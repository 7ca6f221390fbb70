"""Integer arithmetic. Numbers of 64 bits are mostly worked on as two words."""

from collections.abc import Callable, Sequence
from functools import partial

from warpglass.isa.ptx.operation import Operation, opcode
from warpglass.lanes import integers
from warpglass.lanes.integers import add_with_carries, each_element, elements, multiply_wide, shift_wide
from warpglass.lanes.values import (
    BOOL,
    F64,
    S8,
    S16,
    S32,
    U8,
    U16,
    U32,
    Type,
    Value,
    maximum,
    minimum,
    select,
)

_PACKED = {"u16x2": U16, "s16x2": S16, "u8x4": U8, "s8x4": S8}


def _element_type(op: Operation) -> Type | None:
    return _PACKED.get(op.types()[-1])


def _sum(op: Operation, a: Sequence[Value], b: Sequence[Value], subtracts: bool = False) -> None:
    """A subtraction adds the complement, and its flag is the carry of that sum."""
    has_carry = op.opcode.endswith("c")
    carries = [op.predicate(op.count - 1)] if has_carry else [op.constant(1, BOOL)] * subtracts
    total, (carry, _) = add_with_carries([a, [~word for word in b] if subtracts else b], carries)
    op.put(total)
    if op.has("cc"):
        op.put(carry, -1)


@opcode("addc", "subc")
def add(op: Operation) -> None:
    subtracts = op.opcode.startswith("sub")
    if op.has("sat"):
        saturating = partial(integers.add_saturating, subtract=subtracts)
        op.put(each_element(saturating, _element_type(op) or op.type(), *op.sources(U32, 2)))
    elif element := _element_type(op):
        op.put(each_element(Value.__sub__ if subtracts else Value.__add__, element, *op.sources(U32, 2)))
    else:
        count = -(-op.type().bits // 32)
        _sum(op, op.words(1, count), op.words(2, count), subtracts)


def _long_product(op: Operation, is_high: bool) -> list[Value]:
    (a, a_top), (b, b_top) = op.words(1, 2), op.words(2, 2)
    low, middle = multiply_wide(a, b)
    if not is_high:
        return [low, middle + a * b_top + a_top * b]
    zero = op.constant(0)
    crossed = [[zero, *multiply_wide(x, y), zero] for x, y in ((a, b_top), (a_top, b))]
    words, _ = add_with_carries([[low, middle, *multiply_wide(a_top, b_top)], *crossed])
    upper = words[2:]
    for sign, other in ((a_top, (b, b_top)), (b_top, (a, a_top))) if op.type().is_signed else ():
        taken = [~(word & (sign.view(S32) >> 31).view(U32)) for word in other]
        upper, _ = add_with_carries([upper, taken], [op.constant(1, BOOL)])
    return upper


def _product(op: Operation) -> list[Value]:
    type, part = op.type(), op.choose({name: name for name in ("lo", "hi", "wide")})
    if type.bits == 64:
        if part == "wide":
            raise op.refuse("a product of 128 bits")
        return _long_product(op, part == "hi")
    a, b = (op.get(index, type).to(Type(type.kind, 32)) for index in (1, 2))
    if type.bits < 32 or part == "lo":
        return [(a * b >> type.bits * (part == "hi")).view(U32)]
    scale = op.static(2)
    words = shift_wide(a, scale.bit_length() - 1) if scale else multiply_wide(a, b)
    return list(words[1:] if part == "hi" else words)


def _deliver_product(op: Operation, product: list[Value]) -> None:
    if op.opcode.startswith("mul"):
        op.put(product)
    elif op.has("sat"):
        op.put(integers.add_saturating(product[0].view(S32), op.get(3, S32)))
    else:
        _sum(op, product, op.words(3, len(product)))


@opcode("madc")
def multiply(op: Operation) -> None:
    _deliver_product(op, _product(op))


@opcode("mul24", "mad24")
def multiply_24(op: Operation) -> None:
    """.hi is bits 16 to 47 of the product."""
    low, high = multiply_wide(*(op.get(index, op.type()) << 8 >> 8 for index in (1, 2)))
    _deliver_product(op, [op.choose({"lo": low, "hi": high << 16 | low >> 16})])


@opcode("rem")
def divide(op: Operation) -> None:
    """PTX leaves a division by zero open. An H100 gives all ones, for the remainder too."""
    type = op.type()
    a, b = op.sources(type, 2)
    size, divisor = ((abs(each) if type.is_signed else each).view(type.unsigned) for each in (a, b))
    divisor = maximum(divisor, 1)
    # Doubles are exact enough for words, and hosts have no vector division of integers.
    quotient = (size / divisor if type.bits == 64 else (size.to(F64) / divisor.to(F64)).to(U32)).to(type)
    quotient = select((a ^ b) < 0, -quotient, quotient) if type.is_signed else quotient
    op.put(select(b == 0, -1, quotient if op.opcode == "div" else a - quotient * b))


def negate(op: Operation) -> None:
    function = Value.__abs__ if op.opcode == "abs" else Value.__neg__
    if element := _element_type(op):
        op.put(each_element(function, element, *op.sources(U32, 1)))
    else:
        op.put(function(*op.sources(op.type(), 1)))


def extreme(op: Operation) -> None:
    def chosen(a: Value, b: Value) -> Value:
        result = minimum(a, b) if op.opcode == "min" else maximum(a, b)
        return maximum(result, 0) if op.has("relu") else result

    element = _element_type(op)
    op.put(
        each_element(chosen, element, *op.sources(U32, 2)) if element else chosen(*op.sources(op.type(), 2))
    )


@opcode("sad")
def add_distance(op: Operation) -> None:
    a, b, c = op.sources(op.type(), 3)
    op.put(integers.distance(a, b).view(c.type) + c)


@opcode("dp4a", "dp2a")
def dot_product(op: Operation) -> None:
    a, b, c = op.sources(U32, 3)
    left = elements(a, Type(op.type(0).kind, 8 if op.opcode == "dp4a" else 16))
    right = elements(b, Type(op.type(1).kind, 8))
    right = right if op.opcode == "dp4a" else op.choose({"lo": right[:2], "hi": right[2:]})
    op.put(integers.dot_product(left, right, c.view(S32)))


@opcode("clmad")
def carryless_multiply_add(op: Operation) -> None:
    a, b, c = op.sources(op.type(), 3)
    op.put(integers.multiply_carryless(a, b, op.choose({"lo": False, "hi": True})) ^ c)


OPERATIONS: dict[str, Callable[[Operation], None]] = {
    "add": add,
    "sub": add,
    "mul": multiply,
    "mad": multiply,
    "div": divide,
    "abs": negate,
    "neg": negate,
    "min": extreme,
    "max": extreme,
}
