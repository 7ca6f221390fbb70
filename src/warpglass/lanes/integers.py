"""Integer operations that instruction sets share. Every one is defined for all operands."""

from collections.abc import Callable, Sequence

from warpglass.lanes.values import (
    BOOL,
    S32,
    U32,
    Type,
    Value,
    intrinsic,
    join,
    maximum,
    minimum,
    select,
    split,
    unify,
)


def add_with_carries(
    terms: Sequence[Sequence[Value]], carries: Sequence[Value] = ()
) -> tuple[list[Value], list[Value]]:
    """Adds up to three numbers and some BOOL carries. Numbers are U32 words, lowest first.

    The two carries out say whether the sum wrapped at least once, and at least twice. Staying in words
    is faster than 64-bit lanes, which would have to be interleaved from two registers and back.
    """
    may_wrap_twice = len(terms) + len(carries) > 3 or len(terms) > 2
    words = []
    for total, *rest in zip(*terms, strict=True):
        once = twice = total.constant(0, BOOL)
        for term in (*rest, *(carry.to(U32) for carry in carries)):
            total += term
            wrapped = total < term
            once, twice = once | wrapped, twice | once & wrapped if may_wrap_twice else twice
        words.append(total)
        carries = [once, twice]
    return words, list(carries)


def multiply_wide(a: Value, b: Value) -> tuple[Value, Value]:
    """The low and the high U32 of the product of two signed or two unsigned words."""
    a, b = unify(a, b)
    wide, lanes = Type(a.type.kind, 64), a.lanes
    if lanes is None:
        return split(a.to(wide) * b.to(wide))
    # Hosts multiply the even words of two vectors into pairs, so take the even and the odd lanes in turn.
    x, y = (_regroup(factor, wide) for factor in (a, b))
    even, odd = _regroup((x << 32 >> 32) * (y << 32 >> 32), U32), _regroup((x >> 32) * (y >> 32), U32)
    lows = [first + lane for lane in range(0, lanes, 2) for first in (0, lanes)]
    return even.rearrange(lows, odd), even.rearrange([lane + 1 for lane in lows], odd)


def shift_wide(value: Value, power: int) -> tuple[Value, Value]:
    """As `multiply_wide`, by a power of two."""
    return (value << power).view(U32), shift_right(value, value.constant(32 - power, U32)).view(U32)


def multiply_carryless(a: Value, b: Value, upper: bool) -> Value:
    """The lower or the upper half of the product of two polynomials over GF(2)."""
    bits = a.type.bits
    product = a.constant(0)
    for bit in range(upper, bits):
        product ^= select(a & 1 << bit != 0, b >> bits - bit if upper else b << bit, 0)
    return product


def _regroup(value: Value, type: Type) -> Value:
    """The same bits as a vector of wider or narrower elements."""
    count = (value.lanes or 1) * value.type.bits // type.bits
    return Value(
        value.builder, value.builder.bitcast(value.ir, type.llvm(count if count > 1 else None)), type
    )


def shift_left(value: Value, count: Value) -> Value:
    """By any unsigned count."""
    return select(count < value.type.bits, value << count.to(value.type), 0)


def shift_right(value: Value, count: Value) -> Value:
    """By any unsigned count. A signed value fills with its sign."""
    if value.type.is_signed:
        return value >> minimum(count, value.type.bits - 1).to(value.type)
    return select(count < value.type.bits, value >> count.to(value.type), 0)


def funnel_left(low: Value, high: Value, count: Value, limit: int = 32) -> Value:
    """The upper word of high:low << count, for counts up to `limit`."""
    within = shift_left(high, count) | shift_right(low, 32 - count)
    return within if limit <= 32 else within | shift_left(low, count - 32)


def funnel_right(low: Value, high: Value, count: Value, limit: int = 32) -> Value:
    """The lower word of high:low >> count, for counts up to `limit`. `high` may be signed."""
    within = shift_right(low, count) | shift_left(high.view(U32), 32 - count)
    return within if limit <= 32 else select(count > 32, shift_right(high, count - 32).view(U32), within)


def shift_pair(value: Value, count: Value, is_left: bool) -> Value:
    """64 bits in each lane, by a U32 count modulo 64. As in `add_with_carries`, it stays in words."""
    low, high = split(value)
    is_far, zero = count & 32 != 0, low.constant(0)
    if is_left:
        low, high = select(is_far, zero, low), select(is_far, low, high)
        return join(low << (count & 31), intrinsic("fshl", high, low, count)).view(value.type)
    word = Type(value.type.kind, 32)
    filling = (high.view(S32) >> 31).view(U32) if word.is_signed else zero
    low, high = select(is_far, high, low), select(is_far, filling, high)
    return join(intrinsic("fshr", high, low, count), high.view(word) >> (count & 31).view(word)).view(
        value.type
    )


def logic(table: int, *inputs: Value) -> Value:
    """Each bit of the result is the table's bit whose index the inputs spell, the first one highest."""
    first, *rest = inputs
    half = 1 << len(rest)
    full = (1 << half) - 1
    if_clear, if_set = table & full, table >> half & full

    def part(bits: int) -> Value:
        return logic(bits, *rest) if rest else first.constant(-bits)

    if if_clear == if_set:
        return part(if_clear)
    if if_set == full:
        return first | part(if_clear)
    if if_set == 0:
        return ~first & part(if_clear)
    if if_clear == full:
        return ~first | part(if_set)
    return part(if_clear) ^ first & part(if_clear ^ if_set)


def permute_bytes(low: Value, high: Value, selector: Value) -> Value:
    """Each of four nibbles picks one of eight bytes; its top bit asks for that byte's sign instead."""
    result = low.constant(0)
    for place in range(4):
        nibble = selector >> 4 * place
        on_top = select(nibble & 4 != 0, high, low) << 8 * (~nibble & 3)
        byte = select(nibble & 8 != 0, (on_top.view(S32) >> 31).view(U32), on_top) >> 24
        result |= byte << 8 * place
    return result


def count_ones(value: Value) -> Value:
    return intrinsic("ctpop", value)


def reverse_bits(value: Value) -> Value:
    return intrinsic("bitreverse", value)


def leading_zeros(value: Value) -> Value:
    """The width, for zero."""
    return intrinsic("ctlz", value, flag=False)


def low_bits(count: Value) -> Value:
    """A mask of any unsigned number of bits."""
    return ~shift_left(count.constant(-1), count)


def extend_field(value: Value, length: Value) -> Value:
    """The lowest bits of a value, extended as its type says. No bits give zero."""
    spare = value.type.bits - minimum(length, value.type.bits)
    return shift_right(shift_left(value, spare), spare)


def saturate(value: Value, type: Type) -> Value:
    """Clamps a signed value to the range of a narrower type, and keeps its own."""
    largest = (1 << type.bits - type.is_signed) - 1
    return minimum(maximum(value, ~largest if type.is_signed else 0), largest)


def add_saturating(a: Value, b: Value, subtract: bool = False) -> Value:
    return intrinsic(f"{'s' if a.type.is_signed else 'u'}{'sub' if subtract else 'add'}.sat", a, b)


def distance(a: Value, b: Value) -> Value:
    """|a - b|, which always fits the unsigned type."""
    return (maximum(a, b) - minimum(a, b)).view(a.type.unsigned)


def elements(word: Value, type: Type) -> list[Value]:
    """The narrow integers in a U32, lowest first, each extended to an S32."""
    starts = range(0, 32, type.bits)
    if type.is_signed:
        return [(word << 32 - type.bits - start).view(S32) >> 32 - type.bits for start in starts]
    return [(word >> start & (1 << type.bits) - 1).view(S32) for start in starts]


def with_half(word: Value, half: int, bits: Value) -> Value:
    """A U32 whose lower (0) or upper (1) half is replaced by the lower half of `bits`."""
    return word & ~(0xFFFF << 16 * half) | (bits & 0xFFFF) << 16 * half


def each_element(function: Callable[..., Value], type: Type, *words: Value) -> Value:
    """Applies a function to all the narrow integers in U32 words at once, and packs its results likewise."""
    if type.bits == 32:
        return function(*(word.view(type) for word in words)).view(U32)
    return _regroup(function(*(_regroup(word, type) for word in unify(*words))), U32)


def dot_product(left: Sequence[Value], right: Sequence[Value], total: Value) -> Value:
    for a, b in zip(left, right, strict=True):
        total += a * b
    return total
