"""A kernel's edits of a tensor map, as the loads and stores that they come to."""

from dataclasses import replace

from warpglass.errors import Unsupported
from warpglass.isa.ptx.code import Address, Literal, Scalar, word_of
from warpglass.isa.ptx.reading.builder import Builder
from warpglass.isa.ptx.reading.statements import Parsed, rewrite
from warpglass.records import tensor_maps as layout
from warpglass.records.asynchronous import Element

_FORMAT_BIT = 8 * layout.FORMAT_AT
# The first bit of each field, its length, and what is taken from the value.
_FIELDS = {
    "rank": (_FORMAT_BIT + layout.RANK_BITS_SHIFT, 3, 0),
    "interleave_layout": (_FORMAT_BIT + layout.INTERLEAVE_SHIFT, 2, 0),
    "swizzle_mode": (_FORMAT_BIT + layout.SWIZZLE_SHIFT, 2, 0),
    "fill_mode": (_FORMAT_BIT + layout.NAN_FILL.bit_length() - 1, 1, 0),
    "global_dim": (8 * layout.SIZES_AT, 32, 1),
    "element_stride": (8 * layout.STEPS_AT, 3, 1),
    "box_dim": (8 * layout.BOX_AT, 8, 1),
}
# As PTX numbers them: the element, and whether it is rounded to tf32.
_ELEMENTS = [*((each, 0) for each in Element), (Element.F32, 1), (Element.F32_FTZ, 1)]


@rewrite("tensormap")
def edit(builder: Builder, parsed: Parsed) -> None:
    place, _ = builder.address(parsed.terms[0], None)
    if parsed.has("cp_fenceproxy"):
        _copy_out(builder, place, builder.address(parsed.terms[1], "shared")[0])
        return
    space = f".{parsed.space}" if parsed.space else ""

    def set_bits(first: int, length: int, value: Scalar) -> None:
        address = replace(place, offset=place.offset + first // 32 * 4)
        if length < 32:
            old = builder.compute(f"ld{space}.b32", address)
            value = builder.compute("bfi.b32", value, old, Literal(first % 32), Literal(length))
        builder.emit(f"st{space}.b32", [], address, builder.gathered([value]))

    value, given = builder.source(parsed.terms[-1], 64), parsed.terms[-1]
    axis = parsed.terms[1] if len(parsed.terms) > 2 else 0
    field = next((_FIELDS[name] for name in parsed.modifiers if name in _FIELDS), None)
    if not isinstance(axis, int) or not 0 <= axis < layout.MOST_DIMENSIONS:
        raise ValueError("a tensor map has no such axis")
    if field:
        first, length, less = field
        set_bits(first + axis * length, length, builder.compute("sub.s32", word_of(value, 0), Literal(less)))
    elif parsed.has("global_address"):
        builder.emit(f"st{space}.b64", [], place, builder.gathered([value], 2))
    elif parsed.has("global_stride"):
        chunks = builder.compute("shr.u64", value, Literal(4), count=2)
        set_bits(8 * layout.STRIDES_AT + 32 * axis, 32, chunks.part(0))
        set_bits(8 * layout.STRIDE_TOPS_AT + 4 * axis, 4, chunks.part(1))
    elif parsed.has("elemtype") and isinstance(given, int) and 0 <= given < len(_ELEMENTS):
        element, is_rounded = _ELEMENTS[given]
        set_bits(_FORMAT_BIT + layout.ELEMENT_SHIFT, 4, Literal(int(element)))
        set_bits(_FORMAT_BIT + layout.TF32.bit_length() - 1, 1, Literal(is_rounded))
    else:
        raise Unsupported("tensor maps with packed types or wide swizzle atoms")


def _copy_out(builder: Builder, target: Address, source: Address) -> None:
    """Each lane takes a word."""
    lane = builder.compute("special.laneid")
    near = builder.compute("mad.lo.s32", lane, Literal(4), source.base)
    far = builder.compute("mad.wide.u32", lane, Literal(4), target.base, count=2)
    word = builder.compute("ld.shared.b32", Address(near, source.offset))
    builder.emit("st.global.b32", [], Address(far, target.offset), word)
    builder.emit("bar.warp.sync", [], Literal(0xFFFFFFFF))
