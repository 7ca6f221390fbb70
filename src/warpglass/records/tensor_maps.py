"""Tensor maps: the 128 bytes that tell the copy engine about an array and the boxes to cut from it.

NVIDIA keeps them opaque, but kernels edit them with PTX's tensormap.replace, so each field lies where the
machine code for that instruction puts it. All other bits are zero.
"""

MAP_BYTES = 128
MAP_ALIGNMENT = 64
MOST_DIMENSIONS = 5
# The address comes first. Sizes, steps and box sizes are stored less one, and strides in units of 16 bytes.
FORMAT_AT = 8
STRIDES_AT = 12
STRIDE_TOPS_AT = 28  # Four more bits of each.
SIZES_AT = 32
STEPS_AT = 52  # Three bits each.
BOX_AT = 55
# In the format word.
RANK_BITS_SHIFT, ELEMENT_SHIFT, INTERLEAVE_SHIFT, SWIZZLE_SHIFT = 4, 7, 11, 13
NAN_FILL = 1 << 15
TF32 = 1 << 16
WIDE_ATOMS = 3 << 19
