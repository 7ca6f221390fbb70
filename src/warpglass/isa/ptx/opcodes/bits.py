"""Moves, logic, shifts and bit fields."""

import operator
from collections.abc import Callable

from warpglass.isa.ptx.operation import RESULT, Operation, modifiers_if, opcode
from warpglass.lanes import integers
from warpglass.lanes.integers import funnel_left, funnel_right, low_bits, shift_left, shift_right
from warpglass.lanes.values import S32, U32, Type, Value, maximum, minimum, select

_LOGIC: dict[str, Callable[..., Value]] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
}


@opcode("mov")
def move(op: Operation) -> None:
    op.types()
    _copy(op, 0, 1)


@opcode("stage")
def move_all(op: Operation) -> None:
    """Not PTX's: each result takes the source in its place."""
    for index in range(len(op) // 2):
        _copy(op, index, len(op) // 2 + index)


def _copy(op: Operation, result: int, source: int) -> None:
    if op.is_predicate(result):
        op.write_mask(result, op.mask(source))
    else:
        op.put(op.words(source, op.length(result)), result)


@opcode("filler")
def nothing(op: Operation) -> None:
    """Not PTX's: an early part of an instruction that takes several."""


@opcode(*_LOGIC)
def logic(op: Operation) -> None:
    count = 1 if op.opcode == "not" else 2
    if op.has("pred"):
        op.write_mask(0, _LOGIC[op.opcode](*(op.mask(1 + at) for at in range(count))))
    else:
        op.types()
        op.put(_LOGIC[op.opcode](*op.sources(U32, count)))


@opcode("cnot")
def logical_not(op: Operation) -> None:
    op.put((op.get(1, op.type()) == 0).to(U32))


@opcode("lop3", static=(4,))
def logic_by_table(op: Operation) -> None:
    table = op.static(4)
    if table is None:
        raise op.refuse("no truth table")
    result = integers.logic(table, *(op.get(index, op.type()) for index in (1, 2, 3)))
    op.put(result)
    if op.has_second_result:
        op.put(op.choose({"and": operator.and_, "or": operator.or_})(result != 0, op.predicate(5)), -1)


@opcode("shl", "shr")
def shift(op: Operation) -> None:
    type, count = op.type(), op.read(2)
    if type.bits < 64:
        op.put((shift_left if op.opcode == "shl" else shift_right)(op.get(1, type), count))
        return
    (low, high), count = op.words(1, 2), minimum(count, 64)
    if op.opcode == "shl":
        op.put([shift_left(low, count), funnel_left(low, high, count, 64)])
    else:
        high = high.view(S32) if type.is_signed else high
        op.put([funnel_right(low, high, count, 64), shift_right(high, count)])


def _count(op: Operation, index: int) -> Value:
    return op.read(index) & 31 if op.choose({"wrap": True, "clamp": False}) else minimum(op.read(index), 32)


@opcode("shf")
def funnel_shift(op: Operation) -> None:
    funnel = op.choose({"l": funnel_left, "r": funnel_right})
    op.put(funnel(op.get(1, op.type()), op.read(2), _count(op, 3)))


@opcode("prmt", static=(3,))
def permute(op: Operation) -> None:
    a, b, selector = op.sources(op.type(), 3)
    op.put(
        op.borrow(
            "PRMT" + modifiers_if(op, "f4e", "b4e", "rc8", "ecl", "ecr", "rc16"), RESULT, a, selector, b
        )
    )


@opcode("popc", "clz", "brev")
def count_or_reverse(op: Operation) -> None:
    function = {"popc": integers.count_ones, "clz": integers.leading_zeros, "brev": integers.reverse_bits}
    result = function[op.opcode](*op.sources(op.type(), 1))
    op.put(result if op.opcode == "brev" else result.to(U32))


@opcode("bfind")
def find_leading_bit(op: Operation) -> None:
    (value,) = op.sources(op.type(), 1)
    last = value.type.bits - 1
    value = value ^ value >> last if value.type.is_signed else value
    zeros = integers.leading_zeros(value).to(U32)
    op.put(select(value == 0, -1, zeros if op.has("shiftamt") else last - zeros))


@opcode("fns")
def find_nth_bit(op: Operation) -> None:
    """From the base upwards, or for a negative count downwards. A count of zero asks about the base."""
    mask, base, count = op.sources(op.type(), 3)
    is_down = count.view(S32) < 0
    rest = select(is_down, shift_right(integers.reverse_bits(mask), 31 - base), shift_right(mask, base))
    rest = select(count == 0, rest & 1, rest)
    wanted, distance = maximum(abs(count.view(S32)).view(U32), 1), op.constant(0)
    for step in (16, 8, 4, 2, 1):
        is_beyond = integers.count_ones(rest & low_bits(distance + step)) < wanted
        distance = select(is_beyond, distance + step, distance)
    op.put(select(integers.count_ones(rest) < wanted, -1, select(is_down, base - distance, base + distance)))


def _field(op: Operation, index: int, type: Type) -> tuple[Value, Value]:
    """Its start and length. For 64 bits the assembler does not cut them to a byte, as PTX says it would."""
    start, length = op.read(index), op.read(index + 1)
    return (start & 0xFF, length & 0xFF) if type.bits == 32 else (start, length)


@opcode("bfe")
def extract(op: Operation) -> None:
    start, length = _field(op, 2, op.type())
    op.put(integers.extend_field(shift_right(op.get(1, op.type()), start), length))


@opcode("bfi")
def insert(op: Operation) -> None:
    type = op.type()
    start, length = _field(op, 3, type)
    mask = shift_left(~shift_left(op.constant(-1, type), length), start)
    op.put(shift_left(op.get(1, type), start) & mask | op.get(2, type) & ~mask)


@opcode("bmsk")
def bit_mask(op: Operation) -> None:
    op.types()
    op.put(shift_left(low_bits(_count(op, 2)), _count(op, 1)))


@opcode("szext")
def extend(op: Operation) -> None:
    op.put(integers.extend_field(op.get(1, op.type()), _count(op, 2)))
