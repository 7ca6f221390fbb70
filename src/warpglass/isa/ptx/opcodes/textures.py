"""Texture and surface objects. The operands are the result, the handle, the coordinates and any others."""

from warpglass.isa.ptx.operation import Operation, opcode
from warpglass.isa.ptx.types import last_bits
from warpglass.lanes.minifloats import F16, narrow, pack
from warpglass.lanes.textures import Boundary, Lookup
from warpglass.lanes.values import F32, U32, Value
from warpglass.records.counters import Space
from warpglass.records.execution import Role

# The number of coordinates, and whether a layer comes before them.
_GEOMETRIES = {
    "1d": (1, 0),
    "2d": (2, 0),
    "3d": (3, 0),
    "a1d": (1, 1),
    "a2d": (2, 1),
    "cube": (3, 0),
    "acube": (3, 1),
}
_BOUNDARIES = {"trap": Boundary.TRAP, "clamp": Boundary.CLAMP, "zero": Boundary.IGNORE}
_QUERIES = {"width": 0, "height": 1, "depth": 2, "num_mipmap_levels": 3}
_FINEST_LEVEL = -32.0  # As ptxas has it for a fetch that names no level.


def _lookup(op: Operation, index: int) -> Lookup:
    if op.has_second_result:
        raise op.refuse("a result that tells whether a sparse texture is resident")
    dimensions, layers = op.choose(_GEOMETRIES)
    words = op.words(index + 1, layers + dimensions)
    handle = op.address(index, Space.GENERIC).full().to(U32)
    return Lookup(handle, words[layers:], words[0] if layers else None, op.has("cube", "acube"))


def _deliver(op: Operation, channels: list[int], texels: list[Value]) -> None:
    if op.has("f16", "f16x2"):
        codes = [narrow(texel.view(F32), F16) for texel in texels]
        op.put([pack(codes[:2]), pack(codes[2:])] if op.has("f16x2") else codes)
        return
    for channel, texel in zip(channels, texels, strict=True):
        op.machine.write_register(op.place(0), channel, texel)


def _channels(op: Operation) -> list[int]:
    """Lowering marks those that nothing needs."""
    op.has("v4", "v2", "base")
    return [channel for channel in range(4) if not op.has(f"without{channel}")]


@opcode("tex", role=Role.TEXTURE)
def sample(op: Operation) -> None:
    at, channels, unit = _lookup(op, 1), _channels(op), op.machine.textures()
    if op.count != 3 + op.has("level") + 2 * op.has("grad"):
        raise op.refuse("an offset or a depth comparison")
    if op.types()[-1] == "s32":
        if op.has("level", "grad") or at.is_cube:
            raise op.refuse("whole coordinates and a level or a cubemap")
        _deliver(op, channels, unit.fetch(at, channels))
        return
    if op.has("grad"):
        if len(at.coordinates) > 2:
            raise op.refuse("gradients in three dimensions")
        across, down = (op.words(index, len(at.coordinates)) for index in (3, 4))
        gradients = [word.view(F32) for pair in zip(across, down, strict=True) for word in pair]
        gradients += [op.constant(0.0, F32)] * (4 - len(gradients))
        _deliver(op, channels, unit.sample(at, channels, None, gradients))
    else:
        level = op.read(3, F32) if op.has("level") else op.constant(_FINEST_LEVEL, F32)
        _deliver(op, channels, unit.sample(at, channels, level))


@opcode("tld4", role=Role.TEXTURE)
def gather(op: Operation) -> None:
    op.types()
    if op.count != 3:
        raise op.refuse("an offset or a depth comparison")
    at, channels = _lookup(op, 1), _channels(op)
    texels = op.machine.textures().gather(at, op.choose({"r": 0, "g": 1, "b": 2, "a": 3}))
    _deliver(op, channels, [texels[channel] for channel in channels])


@opcode("txq", role=Role.TEXTURE)
def query(op: Operation) -> None:
    op.types()
    handle, level = (
        op.address(1, Space.GENERIC).full().to(U32),
        op.read(2) if op.has("level") else op.constant(0),
    )
    op.put(op.machine.textures().measure(handle, level)[op.choose(_QUERIES)])


def _surface(op: Operation, index: int) -> tuple[Lookup, Boundary, int]:
    if not op.has("b"):
        raise op.refuse("a formatted access")
    op.has("ca", "cg", "cs", "cv", "wb", "wt", *op.types())
    return _lookup(op, index), op.choose(_BOUNDARIES, Boundary.TRAP), last_bits(op.modifiers) // 8


@opcode("suld", role=Role.TEXTURE)
def load_from_surface(op: Operation) -> None:
    op.machine.textures().load(*_surface(op, 1), op.place(0))


@opcode("sust", role=Role.TEXTURE)
def store_to_surface(op: Operation) -> None:
    at, boundary, size = _surface(op, 0)
    op.machine.textures().store(at, boundary, size, op.words(2, -(-size // 4)))
