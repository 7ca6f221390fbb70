"""A warp's matrix products, and the loads, stores and moves of their tiles."""

from warpglass.isa.sass.float_rules import ROUNDINGS, signed, with_nan_of
from warpglass.isa.sass.matrix_rules import Product, matrix_shape
from warpglass.isa.sass.operation import Operation, opcode
from warpglass.lanes.fragments import (
    TILE_ROWS,
    WIDTH,
    Factor,
    left_factor,
    parts_of,
    rearrange,
    right_factor,
    transpose,
)
from warpglass.lanes.integers import elements
from warpglass.lanes.matrices import double_product
from warpglass.lanes.minifloats import pack
from warpglass.lanes.rounding import Rounding
from warpglass.lanes.values import F64, U16, U32, Type, Value, join, split
from warpglass.lanes.warp import concatenate
from warpglass.records.counters import Space
from warpglass.records.execution import Role

_TILE_BITS = 128  # Along K, in one register.


@opcode("HMMA", "QMMA", "IMMA", "BMMA")
def multiply(op: Operation) -> None:
    _, m, n, k_bits = matrix_shape(op)
    if len(op) != 4 or op.shapes[3].negated or any(shape.absolute for shape in op.shapes):
        raise op.refuse("these operands")
    product = Product(op)
    if (op.opcode, m, n, k_bits) == ("HMMA", 8, 8, 64):
        _multiply_in_quads(op, product)
        return
    if m > 16 or n != 8 or k_bits not in (128, 256):
        raise op.refuse("this shape")
    op.suffix(1, {"ROW": True}, True)
    op.suffix(2, {"COL": True}, True)
    down, along = m // TILE_ROWS, k_bits // _TILE_BITS
    a = left_factor(product.negated(0, op.read_words(1, down * along), op.shapes[1].negated), down)
    b = right_factor(product.negated(1, op.read_words(2, along), op.shapes[2].negated), down)
    op.write_words(0, product(a, b, op.read_words(3, product.sum_registers(2 * down))))


def _multiply_in_quads(op: Operation, product: Product) -> None:
    """Volta's form, which Turing keeps: lanes 4q to 4q + 3 and those 16 above do product q. A step gives two
    registers of each lane's eight sums."""
    step = op.choose({f"STEP{number}": number for number in range(product.sum_registers(4))})
    is_half = product.sum_registers(2) == 1
    count = 4 if is_half else 2
    rows, columns = [], []
    for i in range(step * count, (step + 1) * count):
        for lane in range(WIDTH):
            column = i if is_half else i & 5 | lane & 2
            rows.append(lane if is_half else lane & ~2 | i & 2)
            columns.append(lane & 12 | column & 3 | (column & 4) << 2)
    factors = []
    for index, along_k, across_k, needed in ((1, "ROW", "COL", rows), (2, "COL", "ROW", columns)):
        words = product.negated(index - 1, op.read_words(index, 2), op.shapes[index].negated)
        both = concatenate([word.spread(WIDTH) for word in words])
        if op.suffix(index, {along_k: False, across_k: True}, False):  # Each quad holds its 4 x 4 transposed.
            places = [(lane, 2 * word + half) for word in (0, 1) for lane in range(WIDTH) for half in (0, 1)]
            both = rearrange(both, U16, [(at & 2) * WIDTH + 2 * (at & ~3 | k) + (at & 1) for at, k in places])
        factors.append(Factor(parts_of(both), [[(k, lane) for lane in range(WIDTH)] for k in (0, 1)], needed))
    op.write_words(0, product(factors[0], factors[1], op.read_words(3, 2)))


@opcode("DMMA")
def multiply_doubles(op: Operation) -> None:
    _, m, n, k_bits = matrix_shape(op)
    if len(op) != 4 or m > 16 or n != 8 or k_bits < 256:
        raise op.refuse("this shape")
    down, along = m // TILE_ROWS, k_bits // (2 * _TILE_BITS)

    def doubles(index: int, count: int) -> list[Value]:
        words = op.read_words(index, 2 * count)
        values = [join(*words[at : at + 2]).view(F64).spread(WIDTH) for at in range(0, len(words), 2)]
        return [signed(op, index, value) for value in values]

    a, b = left_factor(doubles(1, down * along), down), right_factor(doubles(2, along), down)
    mode = op.choose(ROUNDINGS, Rounding.NEAREST)
    sums = double_product(a, b, concatenate(doubles(3, 2 * down)), mode, with_nan_of)
    op.write_words(0, [word for part in parts_of(sums) for word in split(part)])


def _tiles(op: Operation) -> tuple[int, bool]:
    """How many, and whether they are transposed."""
    op.choose({"16": True})
    return op.choose({"2": 2, "4": 4}, 1), op.choose({"M88": False, "MT88": True})


@opcode("LDSM", role=Role.MEMORY)
def load_tiles(op: Operation) -> None:
    count, is_transposed = _tiles(op)
    tiles = op.machine.load_tiles(op.address(1, Space.SHARED).low, count, is_request=True)
    op.write_words(0, [transpose(tile) if is_transposed else tile for tile in tiles])


@opcode("STSM", role=Role.MEMORY)
def store_tiles(op: Operation) -> None:
    count, is_transposed = _tiles(op)
    tiles = [transpose(tile) if is_transposed else tile for tile in op.read_words(1, count)]
    op.machine.store_tiles(op.address(0, Space.SHARED).low, tiles)


@opcode("MOVM")
def move_tile(op: Operation) -> None:
    if op.choose({"MT88": True, "M832": False}):
        op.choose({"16": True})
        op.write(0, transpose(op.read(1)))
        return
    # Rows of 32 nibbles become two tiles of bytes. Blackwell multiplies single bits this way.
    op.choose({"U4TO8": True})
    nibbles = [each.view(U32) for each in elements(op.read(1).spread(WIDTH), Type("unsigned", 4))]
    low, high = pack(nibbles[:4], stride=8), pack(nibbles[4:], stride=8)
    sources = [(lane & ~3 | lane >> 1 & 1) + (lane & 1) * WIDTH for lane in range(WIDTH)]
    op.write_words(0, [low.pick([source + 2 * tile for source in sources], high) for tile in (0, 1)])
