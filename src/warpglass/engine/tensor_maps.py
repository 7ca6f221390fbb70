"""Makes tensor maps as the driver does. records.tensor_maps has their layout."""

import struct
from collections.abc import Sequence

from warpglass.errors import Error, Unsupported
from warpglass.records.asynchronous import ELEMENT_BYTES, Element
from warpglass.records.tensor_maps import (
    BOX_AT,
    ELEMENT_SHIFT,
    MAP_BYTES,
    MOST_DIMENSIONS,
    NAN_FILL,
    RANK_BITS_SHIFT,
    SIZES_AT,
    STEPS_AT,
    STRIDE_TOPS_AT,
    STRIDES_AT,
    SWIZZLE_SHIFT,
    TF32,
)

# By CUtensorMapDataType. The packed types follow.
_DATA_TYPES = (
    *((Element(number), 0) for number in range(Element.F32 + 1)),
    (Element.F64, 0),
    (Element.BF16, 0),
    (Element.F32_FTZ, 0),
    (Element.F32, TF32),
    (Element.F32_FTZ, TF32),
)
_DATA_TYPE_COUNT, _INTERLEAVE_COUNT, _SWIZZLE_COUNT, _PROMOTION_COUNT = 16, 3, 7, 4
_SWIZZLE_128B = 3


class InvalidTensorMap(Error):
    """CUDA_ERROR_INVALID_VALUE."""


def encode_tiled(
    data_type: int,
    address: int,
    sizes: Sequence[int],
    strides: Sequence[int],
    box: Sequence[int],
    element_strides: Sequence[int],
    interleave: int = 0,
    swizzle: int = 0,
    l2_promotion: int = 0,
    oob_fill: int = 0,
) -> bytes:
    """As cuTensorMapEncodeTiled, with its enums' values. Dimensions go from the innermost outwards.

    `strides` is in bytes, and has none for the innermost dimension.
    """
    _require(0 <= data_type < _DATA_TYPE_COUNT, f"there is no data type {data_type}")
    _require(0 <= interleave < _INTERLEAVE_COUNT, f"there is no interleaved layout {interleave}")
    _require(0 <= swizzle < _SWIZZLE_COUNT, f"there is no swizzle {swizzle}")
    _require(0 <= l2_promotion < _PROMOTION_COUNT, f"there is no L2 promotion {l2_promotion}")
    _require(oob_fill in (0, 1), f"there is no out-of-bounds fill {oob_fill}")
    rank = len(sizes)
    _require(1 <= rank <= MOST_DIMENSIONS, f"it has 1 to {MOST_DIMENSIONS} dimensions, not {rank}")
    _require(rank >= 3 or not interleave, "an interleaved layout needs 3 dimensions or more")
    if data_type >= len(_DATA_TYPES) or interleave or swizzle > _SWIZZLE_128B:
        raise Unsupported(
            "warpglass has no tensor maps with packed types, interleaving or wide swizzle atoms"
        )
    element, rounding = _DATA_TYPES[data_type]
    _require(
        len(box) == len(element_strides) == len(strides) + 1 == rank,
        f"its box, strides and element strides do not fit {rank} dimensions",
    )
    _require(address % 16 == 0, f"the address {address:#x} is not a multiple of 16")
    _require(all(1 <= size <= 1 << 31 for size in sizes), "each dimension must be from 1 to 2**31")
    _require(
        all(0 <= stride < 1 << 40 and stride % 16 == 0 for stride in strides),
        f"each stride must be a multiple of 16 bytes below 2**40, unlike {tuple(strides)}",
    )
    _require(all(1 <= size <= 256 for size in box), "each dimension of the box must be from 1 to 256")
    _require(all(1 <= step <= 8 for step in element_strides), "each element stride must be from 1 to 8")
    row = box[0] * ELEMENT_BYTES[element]
    _require(row % 16 == 0, f"a row of the box has {row} bytes, not a multiple of 16")
    _require(not swizzle or row <= 16 << swizzle, f"a row of {row} bytes is longer than the swizzle's span")
    _require(not oob_fill or element >= Element.F16, "only floating-point types can be filled with NaN")

    form = rank - 1 << RANK_BITS_SHIFT | element << ELEMENT_SHIFT | swizzle << SWIZZLE_SHIFT
    data = bytearray(MAP_BYTES)
    struct.pack_into("<QI", data, 0, address, form | NAN_FILL * oob_fill | rounding)
    struct.pack_into(f"<{rank - 1}I", data, STRIDES_AT, *(stride >> 4 & 0xFFFFFFFF for stride in strides))
    struct.pack_into("<I", data, STRIDE_TOPS_AT, sum(each >> 36 << 4 * at for at, each in enumerate(strides)))
    struct.pack_into(f"<{rank}I", data, SIZES_AT, *(size - 1 for size in sizes))
    struct.pack_into("<H", data, STEPS_AT, sum(step - 1 << 3 * at for at, step in enumerate(element_strides)))
    data[BOX_AT : BOX_AT + rank] = (size - 1 for size in box)
    return bytes(data)


def replace_address(tensor_map: bytes, address: int) -> bytes:
    """As cuTensorMapReplaceAddress."""
    _require(address % 16 == 0, f"the address {address:#x} is not a multiple of 16")
    return struct.pack("<Q", address) + tensor_map[8:]


def _require(holds: bool, why: str) -> None:
    if not holds:
        raise InvalidTensorMap(f"invalid tensor map: {why}")
