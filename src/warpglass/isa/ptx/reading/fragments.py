"""wmma, as the loads, stores and mma instructions that it comes to.

A fragment is a list of tiles of 8 rows, as in lanes.fragments. They are in the order of mma's operands for
each product of up to 16 rows and 8 columns. PTX gives fragments of halves 8 registers, so some repeat.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from warpglass.errors import Unsupported
from warpglass.isa.ptx.code import Address, Literal, Register, Scalar
from warpglass.isa.ptx.matrices import shape_in
from warpglass.isa.ptx.reading.builder import Builder
from warpglass.isa.ptx.reading.data import joined, unpack
from warpglass.isa.ptx.reading.statements import Parsed, rewrite
from warpglass.isa.ptx.types import bits_of_type, last_bits, types_in

_ROWS = 8
_LANES_PER_ROW = 4


class _Tiling(NamedTuple):
    rows: int  # Of the whole matrix. For B they run along N.
    columns: int
    run: int  # The elements of a tile's row that one lane holds.
    corners: list[tuple[int, int]]


def _shape(parsed: Parsed) -> tuple[int, int, int]:
    shape = shape_in(parsed.modifiers)
    if shape is None or any(not size or size % _ROWS for size in shape[:2]) or max(shape) > 128:
        raise Unsupported("wmma with this shape")
    return shape


def _tiling(parsed: Parsed) -> _Tiling:
    m, n, k = _shape(parsed)
    rows, columns = (m, k) if parsed.has("a") else (n, k) if parsed.has("b") else (m, n)
    run = max(32 // last_bits(parsed.modifiers), 1) if parsed.has("a", "b") else 2
    height = _ROWS if parsed.has("b") else min(rows, 2 * _ROWS)
    corners = [
        (top + row, column)
        for top in range(0, rows, height)
        for column in range(0, columns, run * _LANES_PER_ROW)
        for row in range(0, height, _ROWS)
    ]
    return _Tiling(rows, columns, run, corners)


def _places(builder: Builder, parsed: Parsed, at: int) -> Iterator[tuple[str, list[Address]]]:
    """For each tile, the type of this lane's accesses and their addresses."""
    tiling, bits = _tiling(parsed), last_bits(parsed.modifiers)
    is_by_rows = parsed.has("row") != parsed.has("b")
    length = Literal(tiling.columns if is_by_rows else tiling.rows)
    stride = builder.source(parsed.terms[2], 32) if len(parsed.terms) > 2 else length
    pitch = builder.compute("mul.lo.s32", stride, Literal(max(bits // 8, 1)))
    pitch = builder.compute("shr.u32", pitch, Literal((8 // bits).bit_length() - 1)) if bits < 8 else pitch
    start, space = builder.address(parsed.terms[at], parsed.space)
    lane = builder.compute("special.laneid")
    row, quarter = builder.compute("shr.u32", lane, Literal(2)), builder.compute("and.b32", lane, Literal(3))
    if is_by_rows:
        own = builder.compute(
            "mad.lo.s32", row, pitch, builder.compute("mul.lo.s32", quarter, Literal(tiling.run * bits // 8))
        )
    else:
        lines = builder.compute("mul.lo.s32", quarter, Literal(tiling.run))
        own = builder.compute(
            "mad.lo.s32", lines, pitch, builder.compute("mul.lo.s32", row, Literal(bits // 8))
        )
    bases: dict[int, Register] = {}

    def address(line: int, element: int) -> Address:
        if line not in bases:
            distance = builder.compute("mad.lo.s32", pitch, Literal(line), own) if line else own
            if space == "shared":
                bases[line] = builder.compute("add.s32", distance, start.base)
            else:
                bases[line] = builder.compute("mad.wide.u32", distance, Literal(1), start.base, count=2)
        return Address(bases[line], start.offset + element * bits // 8)

    prefix = f"{space}." if space else ""
    for top, left in tiling.corners:
        if is_by_rows:
            yield f"{prefix}b{tiling.run * bits}", [address(top, left)]
        else:
            yield f"{prefix}b{bits}", [address(left + step, top) for step in range(tiling.run)]


def _load(builder: Builder, parsed: Parsed) -> None:
    tiles: list[Scalar] = []
    for type, addresses in _places(builder, parsed, 1):
        bits = last_bits(type.split("."))
        tiles.append(
            joined(
                builder,
                [builder.compute(f"ld.{type}", each, count=-(-bits // 32)) for each in addresses],
                bits,
            )
        )
    whole, results = builder.gathered(tiles), builder.elements(parsed.terms[0])
    bits = max(last_bits(parsed.modifiers), 32)
    count = 32 * whole.count // bits
    for first in range(0, len(results), count):
        unpack(builder, results[first : first + count], whole, f"b{bits}")


def _store(builder: Builder, parsed: Parsed) -> None:
    whole, at = builder.source(parsed.terms[1], max(last_bits(parsed.modifiers), 32)), 0
    if not isinstance(whole, Register):
        raise ValueError("the fragment is missing")
    for type, addresses in _places(builder, parsed, 0):
        bits = last_bits(type.split("."))
        for address in addresses:
            data = _words(whole, at // 32, -(-bits // 32))
            builder.emit(
                f"st.{type}", [], address, builder.compute("shr.u32", data, Literal(16)) if at % 32 else data
            )
            at += bits


def _words(fragment: Scalar, first: int, count: int) -> Register:
    if not isinstance(fragment, Register) or first + count > fragment.count:
        raise ValueError("the fragment has too few registers")
    return fragment.part(first, count)


def _as_singles(builder: Builder, halves: Scalar, count: int) -> Register:
    pairs = [_words(halves, at, 1) for at in range(count // 2)]
    codes = [code for pair in pairs for code in (pair, builder.compute("shr.u32", pair, Literal(16)))]
    return builder.gathered([builder.compute("cvt.f32.f16", code) for code in codes])


def _as_halves(builder: Builder, singles: Register) -> Register:
    return joined(
        builder, [builder.compute("cvt.rn.f16.f32", singles.part(at)) for at in range(singles.count)], 16
    )


def _multiply(builder: Builder, parsed: Parsed) -> None:
    m, n, k = _shape(parsed)
    types: Sequence[str] = types_in(parsed.modifiers)
    wanted, left, right, given = (types[0], "f16", "f16", types[1]) if len(types) == 2 else types
    total = wanted if wanted == given else "f32"
    a, b, c = (builder.source(term, 64 if total == "f64" else 32) for term in parsed.terms[1:4])
    c = c if given == total else _as_singles(builder, c, m * n // 32)
    height = min(m, 2 * _ROWS)
    a_words, b_words = (size * k * (bits_of_type(left) or 0) // 1024 for size in (height, _ROWS))
    c_words = height * _ROWS * (bits_of_type(total) or 0) // 1024
    others = parsed.without("mma", "row", "col", f"m{m}n{n}k{k}", *types).modifiers
    if left == "f16" and parsed.has("satfinite"):
        raise Unsupported("wmma on halves with .satfinite")
    mnemonic = ".".join(("mma", *others, f"m{height}n8k{k}", "row", "col", total, left, right, total))
    sums: list[Register] = []
    for down in range(m // height):
        for across in range(n // _ROWS):
            factors = _words(a, down * a_words, a_words), _words(b, across * b_words, b_words)
            sums.append(
                builder.compute(mnemonic, *factors, _words(c, len(sums) * c_words, c_words), count=c_words)
            )
    whole = builder.gathered(sums)
    whole = whole if wanted == total else _as_halves(builder, whole)
    unpack(builder, builder.elements(parsed.terms[0]), whole, "b64" if total == "f64" else "b32")


@rewrite("wmma")
def use_fragments(builder: Builder, parsed: Parsed) -> None:
    (_load if parsed.has("load") else _store if parsed.has("store") else _multiply)(builder, parsed)
