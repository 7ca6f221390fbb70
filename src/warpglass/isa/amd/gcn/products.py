"""The shapes of the matrix instructions, and how their operands lie in a wavefront."""

import re
from dataclasses import dataclass

from warpglass.records.execution import MatrixWork

_NAME = re.compile(r"v_(mfma|wmma)_([a-z]+\d+)_(\d+)x(\d+)x(\d+)(?:_(\d+)b)?_?([a-z]+\d+)(?:_([a-z]+8)|_1k)?")
_WORK_UNIT = 1024  # The multiply-adds that a matrix route's passes stand for.
_LANES = 64  # Of MFMA.

Place = tuple[int, int]  # Which of a lane's elements, and the lane.


@dataclass(frozen=True)
class Product:
    """`blocks` products of size x depth by depth x size."""

    is_wmma: bool
    sums: str
    a: str
    b: str
    size: int
    depth: int
    blocks: int

    def factor_place(self, block: int, row: int, k: int) -> Place:
        """Of A; and of B, whose columns take the place of rows."""
        if self.is_wmma:  # Every row of 16 lanes holds the whole of it.
            return k, row
        each = self.depth * self.size * self.blocks // _LANES
        return k % each, row + self.size * (block + self.blocks * (k // each))

    def sum_place(self, width: int, block: int, row: int, column: int) -> Place:
        size = self.size
        if self.is_wmma:
            return divmod(row * size + column, width)
        height = 1 if self.sums == "f64" else 4  # Rows that one lane holds together.
        blocks_across = -(-_LANES * height // size**2)
        groups_across = _LANES // blocks_across // size
        groups = size // (height * groups_across)
        element = row % height + height * (
            row // (height * groups_across) + groups * (block // blocks_across)
        )
        return element, column + size * (
            row // height % groups_across + groups_across * (block % blocks_across)
        )


def product_of(opcode: str) -> Product | None:
    found = _NAME.fullmatch(opcode)
    if not found:
        return None
    family, sums, size, _, depth, blocks, a, b = found.groups()
    if blocks is None:  # Before CDNA 3 the name leaves them out, and they follow from what a lane holds.
        per_lane = {"f32": 1, "f64": 1, "bf16": 4 if opcode.endswith("_1k") else 2}.get(a, 4)
        blocks = 1 if family == "wmma" else max(per_lane * _LANES // (int(size) * int(depth)), 1)
    return Product(family == "wmma", sums, a, b or a, int(size), int(depth), int(blocks))


def work_of(opcode: str, width: int) -> MatrixWork | None:
    """A route holds its pipe twice as long for twice the lanes, which do no more of a WMMA."""
    product = product_of(opcode)
    if product is None:
        return None
    work = product.size**2 * product.depth * product.blocks / _WORK_UNIT
    return MatrixWork(tiles=work * 32 / width if product.is_wmma else work)
