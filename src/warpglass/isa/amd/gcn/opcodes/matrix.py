"""Matrix products: CDNA's MFMA and RDNA's WMMA. Each sum is a chain of fused multiply-adds along K."""

from collections.abc import Sequence
from itertools import product as combinations

from warpglass.isa.amd.gcn.eight_bits import FORMATS, widened
from warpglass.isa.amd.gcn.operation import Operation, opcode, words_of
from warpglass.isa.amd.gcn.products import Product, product_of
from warpglass.lanes.integers import elements, with_half
from warpglass.lanes.loops import Table, fold
from warpglass.lanes.matrices import widen_half
from warpglass.lanes.minifloats import BF16, F16, narrow, widen
from warpglass.lanes.rounding import fused
from warpglass.lanes.values import F32, F64, S32, U32, Type, Value, join
from warpglass.lanes.warp import concatenate

_HALVES = {"f16": F16, "bf16": BF16}
# By the route that times them. CDNA 2's names come first, and then CDNA 3's.
_MFMA = {
    "F32": "f32_32x32x1f32 f32_16x16x1f32 f32_4x4x1f32 f32_32x32x2f32 f32_16x16x4f32 "
    "f32_32x32x1_2b_f32 f32_16x16x1_4b_f32 f32_4x4x1_16b_f32 f32_32x32x2_f32 f32_16x16x4_f32",
    "F64": "f64_16x16x4f64 f64_16x16x4_f64",
    "F16": "f32_32x32x4f16 f32_16x16x4f16 f32_4x4x4f16 f32_32x32x8f16 f32_16x16x16f16 "
    "f32_32x32x4bf16_1k f32_16x16x4bf16_1k f32_4x4x4bf16_1k f32_32x32x8bf16_1k f32_16x16x16bf16_1k "
    "f32_32x32x4_2b_f16 f32_16x16x4_4b_f16 f32_4x4x4_16b_f16 f32_32x32x8_f16 f32_16x16x16_f16 "
    "f32_32x32x4_2b_bf16 f32_16x16x4_4b_bf16 f32_4x4x4_16b_bf16 f32_32x32x8_bf16 f32_16x16x16_bf16",
    "I8": "i32_32x32x4i8 i32_16x16x4i8 i32_4x4x4i8 i32_32x32x8i8 i32_16x16x16i8 "
    "i32_32x32x4_2b_i8 i32_16x16x4_4b_i8 i32_4x4x4_16b_i8 i32_32x32x16_i8 i32_16x16x32_i8",
    "F8": " ".join(
        map("f32_{0[0]}_{0[1]}_{0[2]}".format, combinations(("16x16x32", "32x32x16"), FORMATS, FORMATS))
    ),
}
_WMMA = {
    "F16": "f32_16x16x16_f16 f32_16x16x16_bf16 f16_16x16x16_f16 bf16_16x16x16_bf16",
    "I8": "i32_16x16x16_iu8",
    "I4": "i32_16x16x16_iu4",
}


def _held(op: Operation, index: int, name: str, count: int) -> list[Value]:
    """The first elements of each lane. A constant stands for all of them."""
    bits = int(name.lstrip("bfipu"))
    if op.shapes[index].kind != "v":
        return [op.read(index, F64 if bits == 64 else S32 if name == "i32" else F32).spread(op.width)] * count
    words = op.words(index, count * bits // 32)
    if name == "f64":
        return [join(*words[at : at + 2]).view(F64) for at in range(0, len(words), 2)]
    if name in _HALVES:
        codes = [word >> shift for word in words for shift in (0, 16)]
        return [widen_half(code) if name == "f16" else widen(code, BF16) for code in codes]
    if name in FORMATS:
        return [widened(word >> shift, FORMATS[name]) for word in words for shift in range(0, 32, 8)]
    if bits == 32:
        return [word.view(F32 if name == "f32" else S32) for word in words]
    is_signed = op.flag("neg_lo", index - 1) if name.startswith("iu") else True
    return [
        each for word in words for each in elements(word, Type("signed" if is_signed else "unsigned", bits))
    ]


def _columns(op: Operation, index: int, name: str, product: Product) -> Table:
    """For each k, the elements of every block and row."""
    every = combinations(range(product.depth), range(product.blocks), range(product.size))
    places = [product.factor_place(block, row, k) for k, block, row in every]
    held = concatenate(_held(op, index, name, max(places)[0] + 1))
    return Table(held.pick([element * op.width + lane for element, lane in places]), product.depth)


def _narrow_sums(op: Operation, name: str, count: int) -> list[Value]:
    """Sums of 16 bits take one half of a register each."""
    return _held(op, 3, name, 2 * count)[op.flag("op_sel", 2) :: 2]


def _write(op: Operation, name: str, sums: Sequence[Value]) -> None:
    if name in _HALVES:
        half = op.flag("op_sel", 2)
        op.write_words(
            [with_half(op.word(0, at), half, narrow(each, _HALVES[name])) for at, each in enumerate(sums)]
        )
    else:
        op.write_words([word.view(U32) for each in sums for word in words_of(each)])


def multiply(op: Operation) -> None:
    product, width = product_of(op.opcode), op.width
    if product is None or not (product.is_wmma or width == 64):
        raise op.refuse(f"{width} lanes")
    if any(shape.kind != "v" for shape in op.shapes[:3]):
        raise op.refuse("these operands")
    every = combinations(range(product.blocks), range(product.size), range(product.size))
    order = sorted(every, key=lambda each: product.sum_place(width, *each))
    rows = [block * product.size + row for block, row, _ in order]
    columns = [block * product.size + column for block, _, column in order]
    left, right = _columns(op, 1, product.a, product), _columns(op, 2, product.b, product)
    count = len(order) // width
    start = (
        _narrow_sums(op, product.sums, count)
        if product.sums in _HALVES
        else _held(op, 3, product.sums, count)
    )

    def step(k: Value, sums: Value) -> Value:
        a, b = left[k].pick(rows), right[k].pick(columns)
        return fused(a, b, sums) if sums.type.is_float else a * b + sums

    sums = fold(range(product.depth), concatenate(start), step)
    _write(op, product.sums, [sums.pick(range(at, at + width)) for at in range(0, len(order), width)])


for _family, _shapes in (("mfma", _MFMA), ("wmma", _WMMA)):
    for _route, _names in _shapes.items():
        opcode(" ".join(f"v_{_family}_{name}" for name in _names.split()), f"MATRIX.{_route}")(multiply)
