"""Matrix products, and the loads, stores and moves of their tiles."""

from warpglass.isa.ptx.matrices import machine_name, shape_in
from warpglass.isa.ptx.operation import RESULT, Held, Operation, opcode
from warpglass.isa.sass.matrix_shapes import GROUP_WARPS
from warpglass.lanes.fragments import WIDTH, transpose
from warpglass.lanes.values import U32, Value
from warpglass.records.counters import Space
from warpglass.records.execution import NAMED_BARRIERS, BarrierMode, Event, Role

_FLAGS = ("negA", "negB", "tnspA", "tnspB")
_HOPPER = 90


def _product_name(op: Operation) -> str:
    name, shape = machine_name(op.opcode, op.modifiers), shape_in(op.modifiers)
    if name is None or shape is None or any(each.startswith("sp") for each in op.modifiers):
        raise op.refuse("a sparse matrix, or this shape")
    op.has(
        "sync",
        "aligned",
        "m{}n{}k{}".format(*shape),
        "satfinite",
        "xor",
        "and",
        "popc",
        "rn",
        "rz",
        "rm",
        "rp",
    )
    return name


@opcode("mma", by_generation=True)
def multiply(op: Operation) -> None:
    name, types = _product_name(op), op.types()
    op.has("kind::f8f6f4")
    layouts = op.choices({"row": "ROW", "col": "COL"})
    if types[0] != types[3]:
        raise op.refuse("sums of two types")
    if op.has("m8n8k4") and types[1] == "f16":
        a, b = (op.shapes[1 + at]._replace(suffixes=(layouts[at],)) for at in (0, 1))
        sums = op.words(3)
        steps = [
            op.borrow(f"{name}.STEP{at // 2}", RESULT, a, b, sums[at : at + 2])
            for at in range(0, len(sums), 2)
        ]
        op.put([word for step in steps for word in step])
        return
    if layouts != ["ROW", "COL"]:
        raise op.refuse("this layout")
    if name.startswith("Q") and op.numerics.version == _HOPPER:
        op.put(_as_halves(op, *types[:3]))
    else:
        op.put(op.borrow(name, RESULT, *map(op.words, (1, 2, 3))))


def _as_halves(op: Operation, total: str, *factors: str) -> list[Value]:
    """Hopper widens bytes to halves, multiplies the lower and then the upper pairs, and adds C last."""
    sums = [op.constant(0)] * op.length(3)
    for shift in (0, 16):
        a, b = (
            [
                op.borrow(f"F2FP.F16.{type.upper()}.UNPACK_B", RESULT, word >> shift)[0]
                for word in op.words(index)
            ]
            for index, type in enumerate(factors, 1)
        )
        sums = op.borrow(f"HMMA.16x8x{8 * len(b)}.{total.upper()}", RESULT, a, b, sums)
    add = "FADD" if total == "f32" else "HADD2"
    return [op.borrow(add, RESULT, *pair)[0] for pair in zip(op.words(3), sums, strict=True)]


@opcode("wgmma", by_generation=True)
def multiply_as_group(op: Operation) -> None:
    """D, A, B, D again, and whether to add D. The cycle model reads the waits from the schedule."""
    op.has("sync", "aligned")
    if op.has("commit_group"):
        # Kernels let one thread hand a buffer back once its own wait is over, so no warp may be left behind.
        group = op.machine.read_state("index").to(U32) / GROUP_WARPS
        op.machine.leave(Event.BARRIER, NAMED_BARRIERS + group, GROUP_WARPS * WIDTH, BarrierMode.WAIT, 0)
    elif not op.has("fence", "wait_group") and op.has("mma_async"):
        name, _ = _product_name(op), op.types()
        in_registers = [op.shapes[1]] * (op.length(1) == 4)
        words = [op.in_first_lane(word) for index in (1, 2) for word in op.words(index, 2)]
        descriptors = Held(words, "UR", tuple(flag for flag in _FLAGS if op.has(flag)))
        op.borrow(
            name, op.shapes[0], *in_registers, descriptors, op.shapes[0], op.in_first_lane(op.predicate(4))
        )


def _tiles(op: Operation) -> int:
    op.has("sync", "aligned", "shared")
    op.choose({"m8n8": True})
    op.choose({"b16": True})
    return op.choose({"x1": 1, "x2": 2, "x4": 4}, 1)


@opcode("ldmatrix", role=Role.MEMORY)
def load_tiles(op: Operation) -> None:
    tiles = op.machine.load_tiles(op.address(1, Space.SHARED).low, _tiles(op), is_request=True)
    op.put([transpose(tile) if op.has("trans") else tile for tile in tiles])


@opcode("stmatrix", role=Role.MEMORY)
def store_tiles(op: Operation) -> None:
    tiles = [transpose(tile) if op.has("trans") else tile for tile in op.words(1, _tiles(op))]
    op.machine.store_tiles(op.address(0, Space.SHARED).low, tiles)


@opcode("movmatrix")
def move_tile(op: Operation) -> None:
    _tiles(op)
    op.choose({"trans": True})
    op.put(transpose(op.read(1)))
