"""The vector unit's moves, integer arithmetic and bit operations."""

import operator
from collections.abc import Callable
from functools import partial, reduce

from warpglass.isa.amd.gcn import bits
from warpglass.isa.amd.gcn.operation import Operation, lanewise, opcode
from warpglass.lanes.integers import (
    add_saturating,
    add_with_carries,
    count_ones,
    distance,
    dot_product,
    each_element,
    elements,
    extend_field,
    multiply_wide,
    reverse_bits,
    saturate,
    with_half,
)
from warpglass.lanes.values import (
    S16,
    S32,
    S64,
    U8,
    U16,
    U32,
    U64,
    Type,
    Value,
    intrinsic,
    maximum,
    minimum,
    select,
)

INTEGERS = {"i16": S16, "u16": U16, "i32": S32, "u32": U32}
_THREE = (U32, U32, U32)


def _low_24(value: Value) -> Value:
    return value << 8 >> 8


def _median(a: Value, b: Value, c: Value) -> Value:
    return maximum(minimum(a, b), minimum(maximum(a, b), c))


# By stem, for each of INTEGERS: the number of sources, and the function.
_EXTREMES: dict[str, tuple[int, Callable[..., Value]]] = {
    "min": (2, minimum),
    "max": (2, maximum),
    "min3": (3, lambda *values: reduce(minimum, values)),
    "max3": (3, lambda *values: reduce(maximum, values)),
    "med3": (3, _median),
    "minmax": (3, lambda a, b, c: maximum(minimum(a, b), c)),
    "maxmin": (3, lambda a, b, c: minimum(maximum(a, b), c)),
}


def _select_bytes(high: Value, low: Value, selectors: Value) -> Value:
    """A selector picks one of eight bytes, the sign of an odd one, zeros or ones."""
    result = low.constant(0)
    for place in range(4):
        selector = selectors >> 8 * place & 0xFF
        index = select(selector < 8, selector, 2 * selector + 1) & 7
        byte = select(index < 4, low, high) >> 8 * (index & 3) & 0xFF
        byte = select(selector < 8, byte, (byte >> 7) * 0xFF)
        result |= select(selector < 12, byte, (selector > 12).to(U32) * 0xFF) << 8 * place
    return result


def _distances(type: Type, a: Value, b: Value, total: Value) -> Value:
    return reduce(operator.add, map(distance, elements(a, type), elements(b, type)), total)


def _masked_distances(a: Value, reference: Value, total: Value) -> Value:
    """Zero bytes of the reference do not count."""
    return _distances(U8, each_element(lambda x, y: select(y == 0, y, x), U8, a, reference), reference, total)


def _average_bytes(a: Value, b: Value, rounding: Value) -> Value:
    return (a & b) + ((a ^ b) >> 1 & 0x7F7F7F7F) + ((a ^ b) & rounding & 0x01010101)


for _name, _type in INTEGERS.items():
    for _stem, (_count, _function) in _EXTREMES.items():
        lanewise(f"v_{_stem}_{_name}", _type, (_type,) * _count, _function)
for _type in (U16, U32, U64):
    _n, _route = _type.bits, "VALU.SHIFT64" if _type == U64 else "VALU"
    lanewise(f"v_mov_b{_n}", _type, (_type,), lambda a: a)
    lanewise(f"v_not_b{_n}", _type, (_type,), operator.invert)
    for _stem in ("and", "or", "xor", "xnor"):
        lanewise(f"v_{_stem}_b{_n}", _type, (_type, _type), bits.LOGIC[_stem])
    for _stem, _kind, _shift in (
        ("lshl", _type, bits.left),
        ("lshr", _type, bits.right),
        ("ashr", _type.signed, bits.right),
    ):
        _suffix = f"{'i' if _kind.is_signed else 'b'}{_n}"
        _counts = U16 if _n == 16 else U32
        lanewise(f"v_{_stem}_{_suffix}", _kind, (_kind, _counts), _shift, _route)
        lanewise(
            f"v_{_stem}rev_{_suffix}",
            _kind,
            (_counts, _kind),
            partial(lambda f, n, a: f(a, n), _shift),
            _route,
        )
for _letter, _type in (("i", S32), ("u", U32)):
    _pair, _name = (_type, _type), f"{_letter}32"
    lanewise(f"v_mul_lo_{_name}", _type, _pair, operator.mul, "VALU.MUL")
    lanewise(f"v_mul_hi_{_name}", U32, _pair, lambda a, b: multiply_wide(a, b)[1], "VALU.MUL")
    lanewise(f"v_mul_{_name}_{_letter}24", _type, _pair, lambda a, b: _low_24(a) * _low_24(b))
    lanewise(
        f"v_mul_hi_{_name}_{_letter}24", U32, _pair, lambda a, b: multiply_wide(_low_24(a), _low_24(b))[1]
    )
    lanewise(
        f"v_bfe_{_name}", _type, (_type, U32, U32), lambda a, at, n: extend_field(bits.right(a, at), n & 31)
    )
lanewise("v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32", U32, (U32,), lambda a: a)
lanewise("v_mul_lo_u16", U16, (U16, U16), operator.mul)
lanewise("v_bfrev_b32", U32, (U32,), reverse_bits)
lanewise("v_ffbh_u32 v_clz_i32_u32", U32, (U32,), bits.first_one_from_top)
lanewise("v_ffbl_b32 v_ctz_i32_b32", U32, (U32,), bits.first_one_from_bottom)
lanewise("v_ffbh_i32 v_cls_i32", U32, (S32,), bits.first_unlike_sign)
lanewise("v_bcnt_u32_b32", U32, (U32, U32), lambda a, b: count_ones(a) + b)
lanewise("v_bfm_b32", U32, (U32, U32), bits.field_mask)
lanewise("v_bfi_b32", U32, _THREE, lambda mask, a, b: mask & a | ~mask & b)
lanewise("v_alignbit_b32", U32, _THREE, lambda high, low, n: intrinsic("fshr", high, low, n))
lanewise("v_alignbyte_b32", U32, _THREE, lambda high, low, n: intrinsic("fshr", high, low, n << 3))
lanewise("v_perm_b32", U32, _THREE, _select_bytes)
lanewise("v_add3_u32", U32, _THREE, lambda a, b, c: a + b + c)
lanewise("v_or3_b32", U32, _THREE, lambda a, b, c: a | b | c)
lanewise("v_xor3_b32", U32, _THREE, lambda a, b, c: a ^ b ^ c)
lanewise("v_and_or_b32", U32, _THREE, lambda a, b, c: a & b | c)
lanewise("v_xad_u32", U32, _THREE, lambda a, b, c: (a ^ b) + c)
lanewise("v_lshl_or_b32", U32, _THREE, lambda a, n, c: bits.left(a, n) | c)
lanewise("v_lshl_add_u32", U32, _THREE, lambda a, n, c: bits.left(a, n) + c)
lanewise("v_add_lshl_u32", U32, _THREE, lambda a, b, n: bits.left(a + b, n))
lanewise("v_lshl_add_u64", U64, (U64, U32, U64), lambda a, n, c: bits.left(a, n & 7) + c)
lanewise("v_sad_u8", U32, _THREE, partial(_distances, U8))
lanewise("v_msad_u8", U32, _THREE, _masked_distances)
lanewise("v_sad_u16", U32, _THREE, partial(_distances, U16))
lanewise("v_sad_hi_u8", U32, _THREE, lambda a, b, c: (_distances(U8, a, b, c.constant(0)) << 16) + c)
lanewise("v_sad_u32", U32, _THREE, lambda a, b, c: distance(a, b) + c)
lanewise("v_lerp_u8", U32, _THREE, _average_bytes)


def add_or_subtract(op: Operation, a: Value, b: Value) -> Value:
    """As the opcode's name says."""
    a, b = (b, a) if "rev" in op.opcode else (a, b)
    if op.has("clamp"):
        return add_saturating(a, b, subtract="sub" in op.opcode)
    return a - b if "sub" in op.opcode else a + b


def multiply_add(op: Operation, a: Value, b: Value, c: Value) -> Value:
    if not op.has("clamp"):
        return a.to(c.type) * b.to(c.type) + c
    return saturate(a.to(S64) * b.to(S64) + c.to(S64), c.type).to(c.type)


@opcode(
    " ".join(
        f"v_{stem}{nc}_{name}" for stem in ("add", "sub", "subrev") for nc in ("", "_nc") for name in INTEGERS
    )
)
def add(op: Operation) -> None:
    if len(op) == 4:  # Before gfx9 these names have a carry.
        add_with_carry(op)
    else:
        type = INTEGERS[op.opcode[-3:]]
        op.write(add_or_subtract(op, *op.sources(type, type)))


@opcode(
    "v_add_co_u32 v_sub_co_u32 v_subrev_co_u32 v_addc_u32 v_subb_u32 v_subbrev_u32 v_addc_co_u32 "
    "v_subb_co_u32 v_subbrev_co_u32 v_add_co_ci_u32 v_sub_co_ci_u32 v_subrev_co_ci_u32"
)
def add_with_carry(op: Operation) -> None:
    op.results = 2
    a, b = op.read(2), op.read(3)
    a, b = (b, a) if "rev" in op.opcode else (a, b)
    carries = [op.flags(4)] if len(op) == 5 else []
    is_difference = "sub" in op.opcode  # a - b is ~(~a + b), with the same carry.
    (total,), (carry, _) = add_with_carries([[~a if is_difference else a], [b]], carries)
    total = select(carry, -1, total) if op.has("clamp") else total
    op.write(~total if is_difference else total)
    op.write_mask(1, op.mask_of(carry))


@opcode("v_mad_u16 v_mad_i16 v_mad_legacy_u16 v_mad_legacy_i16 v_mad_u32_u16 v_mad_i32_i16")
def multiply_add_halves(op: Operation) -> None:
    factor = INTEGERS[op.opcode[-3:]]
    op.write(
        multiply_add(op, *op.sources(factor, factor, Type(factor.kind, 32) if "32" in op.opcode else factor))
    )


@opcode("v_mad_u32_u24 v_mad_i32_i24")
def multiply_add_24(op: Operation) -> None:
    a, b, c = op.sources(*[INTEGERS[op.opcode[6:9]]] * 3)
    op.write(multiply_add(op, _low_24(a), _low_24(b), c))


@opcode("v_mad_u64_u32 v_mad_i64_i32", "VALU.MUL")
def multiply_add_wide(op: Operation) -> None:
    op.results = 2
    type = INTEGERS[op.opcode[-3:]]
    low, high = multiply_wide(op.read(2, type), op.read(3, type))
    addend = op.words(4, 2)
    words, (carry, _) = add_with_carries([[low, high], addend])
    op.write_words(words)
    # The signed carry is bit 64 of the sum of the extended terms.
    op.write_mask(1, op.mask_of(carry ^ ((high ^ addend[1]).view(S32) < 0) if type.is_signed else carry))


@opcode("v_cndmask_b32 v_cndmask_b16")
def choose(op: Operation) -> None:
    type = U16 if op.opcode.endswith("16") else U32
    op.write(select(op.flags(3), op.read(2, type), op.read(1, type)))


@opcode("v_swap_b32")
def swap(op: Operation) -> None:
    op.write_words([op.word(1)], 0)
    op.write_words([op.word(0)], 1)


@opcode("v_swap_b16")
def swap_halves(op: Operation) -> None:
    """The two may be the halves of one register, whose second write must keep the first."""
    halves = [op.shapes[index].half or 0 for index in (0, 1)]
    first = with_half(op.word(0), halves[0], op.word(1) >> 16 * halves[1])
    before = select(op.place(0) == op.place(1), first, op.word(1))
    op.write_words([first], 0)
    op.write_words([with_half(before, halves[1], op.word(0) >> 16 * halves[0])], 1)


@opcode("v_movrels_b32 v_movreld_b32", implicit=("m0",))
def move_indexed(op: Operation) -> None:
    index = minimum(op.uniform(2), op.uniform(-1))
    if op.opcode == "v_movrels_b32":
        op.write(op.machine.read_register(op.place(1), index))
    else:
        op.machine.write_register(op.place(0), index, op.read(1))


@opcode(
    "v_dot2_i32_i16 v_dot2_u32_u16 v_dot4_i32_i8 v_dot4_u32_u8 v_dot8_i32_i4 v_dot8_u32_u4 v_dot4_i32_iu8 "
    "v_dot8_i32_iu4 v_dot2c_i32_i16 v_dot4c_i32_i8 v_dot8c_i32_i4"
)
def dot(op: Operation) -> None:
    """Where the name says "iu", neg_lo says which factors are signed."""
    _, stem, result, factors = op.opcode.split("_")
    signs = [op.flag("neg_lo", index) if "iu" in factors else factors[0] == "i" for index in (0, 1)]
    types = [Type("signed" if sign else "unsigned", 32 // int(stem[3])) for sign in signs]
    wide = S64 if op.has("clamp") else S32
    left, right = ([each.to(wide) for each in elements(op.read(1 + at), types[at])] for at in (0, 1))
    total = dot_product(left, right, op.read(0 if stem.endswith("c") else 3, INTEGERS[result]).to(wide))
    op.write((saturate(total, INTEGERS[result]) if op.has("clamp") else total).to(S32))
