"""Generates the code of texture and surface instructions. An object's settings are read at run time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from operator import add, mul, or_

from warpglass.engine.emitter import Cell, Fields, each_lane, when
from warpglass.engine.state import NARROW
from warpglass.engine.texels import Texels
from warpglass.engine.texture_state import CORNERS, SLOT_BITS, TAPS, Use
from warpglass.lanes import filtering, warp
from warpglass.lanes.filtering import CUBE_FACES, WHOLE_WEIGHT
from warpglass.lanes.machine import Address, Machine
from warpglass.lanes.textures import Boundary, Lookup, TextureUnit
from warpglass.lanes.values import (
    BOOL,
    F32,
    F64,
    S32,
    U32,
    U64,
    Value,
    intrinsic,
    maximum,
    minimum,
    select,
    split,
)
from warpglass.lanes.warp import ballot, first_lane, lanes_of
from warpglass.records.counters import Access, Space
from warpglass.records.execution import Event, Policy

Describe = Callable[[Address, int, dict[str, Value | int], Sequence[Value]], None]

_GATHERED = (2, 3, 1, 0)  # Corners, with x in bit 0: anticlockwise from the lower left.
_FILTERED_SHIFT = 3  # Texels of more than 8 bytes go through the filter in parts.


class _Corners:
    """The texels around each lane's place in one level."""

    def __init__(self, descriptor: Fields, texels: Texels, at: Lookup, is_linear: Value) -> None:
        coordinates = [word.spread(NARROW).view(F32) for word in at.coordinates]
        is_normalized, layer, depth = descriptor["is_normalized"] != 0, at.layer, texels.sizes[2]
        if at.is_cube:
            face, *coordinates = filtering.cube_face(*coordinates)
            is_normalized = depth.constant(1, BOOL)
            layer = face if layer is None else minimum(layer, depth / CUBE_FACES - 1) * CUBE_FACES + face
        self._start = depth.constant(0) if layer is None else texels.along(2, minimum(layer, depth - 1))
        self.dimensions = len(coordinates)
        self._axes = []
        for axis, (coordinate, size) in enumerate(zip(coordinates, texels.sizes, strict=False)):
            mode = (descriptor.place("modes") + 4 * axis).load(U32)
            first, weight = filtering.split_coordinate(coordinate, size, mode, is_normalized, is_linear)
            sides = [filtering.resolve(index, size, mode) for index in (first, first + 1)]
            self._axes.append(
                [
                    (texels.along(axis, index), is_border, share)
                    for (index, is_border), share in zip(sides, (WHOLE_WEIGHT - weight, weight), strict=True)
                ]
            )

    def __getitem__(self, corner: Value) -> tuple[Value, Value, Value]:
        """Its offset, whether it is border, and its weight out of WHOLE_WEIGHT for each dimension."""
        chosen = (
            [select(corner >> axis & 1 != 0, *pair) for pair in zip(far, near, strict=True)]
            for axis, (near, far) in enumerate(self._axes)
        )
        offsets, borders, weights = zip(*chosen, strict=True)
        return reduce(add, offsets, self._start), reduce(or_, borders), reduce(mul, weights)


class Unit(TextureUnit):
    def __init__(self, machine: Machine, context: Fields, describe: Describe) -> None:
        self._machine = machine
        self._context = context
        self._footprint = context.follow("footprint")
        self._describe = describe
        self._zero = machine.enabled.constant(0)

    def sample(
        self, at: Lookup, channels: Sequence[int], level: Value | None, gradients: Sequence[Value] = ()
    ) -> list[Value]:
        results = self._cells(len(channels))
        uses = Use.SAMPLE | Use.CUBE * at.is_cube | Use.GRADIENTS * (level is None)
        with self._observed(), self._objects(at.handle, uses) as (descriptor, lanes):
            is_linear, blends_levels = descriptor["is_linear"] != 0, descriptor["blends_levels"] != 0
            blends = is_linear | blends_levels
            # In double precision the products are exact, so that equal texels blend into themselves.
            sums = [Cell(self._zero.constant(0, F64).spread(NARROW)) for _ in channels]
            with self._levels(descriptor, lanes, level, gradients) as (number, users, share):
                texels = Texels(descriptor, number)
                corners = _Corners(descriptor, texels, at, is_linear)
                count = 1 << corners.dimensions
                with each_lane(select(is_linear, number.constant((1 << count) - 1), 1)) as corner:
                    offsets, is_border, weight = corners[corner]
                    words = texels.read(offsets, channels, is_border)
                    tap = (number & 1) * CORNERS + corner
                    self._note(descriptor, tap, offsets, users & ~ballot(is_border, NARROW), is_linear)
                    with when(blends):
                        counts = lanes_of(users) & (weight != 0)
                        factor = (
                            weight.to(F64) * share.to(F64) * (1 / WHOLE_WEIGHT ** (corners.dimensions + 1))
                        )
                        for total, word in zip(sums, words, strict=True):
                            total.value += select(counts, word.view(F32), 0.0).to(F64) * factor
                    with when(~blends):
                        _merge(results, words, users)
            with when(blends):
                _merge(results, [total.value.to(F32).view(U32) for total in sums], lanes)
        return [each.value for each in results]

    def fetch(self, at: Lookup, channels: Sequence[int]) -> list[Value]:
        results = self._cells(len(channels))
        with self._observed(), self._objects(at.handle, Use.FETCH) as (descriptor, lanes):
            texels = Texels(descriptor, self._zero)
            parts = []
            for axis, index in _by_axis(at):
                lanes &= ballot(index < texels.sizes[axis], NARROW)
                parts.append(texels.along(axis, minimum(index, texels.sizes[axis] - 1)))
            offsets = reduce(add, parts)
            _merge(results, texels.read(offsets, channels), lanes)
            self._note(descriptor, self._zero, offsets, lanes, self._zero != 0)
        return [each.value for each in results]

    def gather(self, at: Lookup, channel: int) -> list[Value]:
        results = self._cells(len(_GATHERED))
        uses = Use.SAMPLE | Use.CUBE * at.is_cube
        with self._observed(), self._objects(at.handle, uses) as (descriptor, lanes):
            texels = Texels(descriptor, self._zero)
            corners = _Corners(descriptor, texels, at, self._zero == 0)
            with each_lane(self._zero.constant((1 << len(_GATHERED)) - 1)) as corner:
                offsets, is_border, _ = corners[corner]
                words = texels.read(offsets, [channel], is_border)
                self._note(descriptor, corner, offsets, lanes & ~ballot(is_border, NARROW), self._zero != 0)
                for result, its_corner in zip(results, _GATHERED, strict=True):
                    with when(corner == its_corner):
                        _merge([result], words, lanes)
        return [each.value for each in results]

    def measure(self, handle: Value, level: Value) -> list[Value]:
        results = self._cells(4)
        with self._objects(handle, Use.QUERY) as (descriptor, lanes):
            count = descriptor["level_count"]
            with each_lane((1 << count) - 1) as number:
                _merge(results[:3], Texels(descriptor, number).sizes, lanes & ballot(level == number, NARROW))
            _merge(results[3:], [count], lanes)
        return [each.value for each in results]

    def load(self, at: Lookup, boundary: Boundary, size: int, place: Value) -> None:
        address, lanes = self._on_surface(at, boundary, size)
        if boundary is Boundary.IGNORE:
            for index in range(max(size // 4, 1)):
                kept = self._machine.read_register(place, index)
                self._machine.write_register(place, index, select(lanes_of(lanes), kept, 0))
        fields: dict[str, Value | int] = {"access": Access.LOAD, "place": place}
        self._access(address, lanes, size, fields | {"is_signed": 0, "is_uniform": 0}, ())

    def store(self, at: Lookup, boundary: Boundary, size: int, data: Sequence[Value]) -> None:
        self._access(*self._on_surface(at, boundary, size), size, {"access": Access.STORE}, data)

    def _access(
        self, address: Address, lanes: Value, size: int, fields: dict[str, Value | int], data: Sequence[Value]
    ) -> None:
        """From here on a surface is global memory."""
        with when(lanes != 0):
            self._describe(address, size, fields | {"policy": Policy.CACHED}, data)
        self._machine.leave(Event.ACCESS, lanes=lanes, when=lanes != 0)

    def _on_surface(self, at: Lookup, boundary: Boundary, size: int) -> tuple[Address, Value]:
        """Where the access goes, and the lanes that make it."""
        halves, reaching = self._cells(2), Cell(self._zero)
        with self._objects(at.handle, Use.SURFACE) as (descriptor, lanes):
            texels = Texels(descriptor, self._zero)
            ends = [(texels.sizes[0] << texels.shift) & -size, *texels.sizes[1:]]
            outside, parts = self._zero, []
            for axis, index in _by_axis(at):
                outside |= ballot(index >= ends[axis], NARROW)
                last = ends[axis].view(S32) - (1 if axis else size)
                index = maximum(minimum(index.view(S32), last), 0).view(U32)
                parts.append(texels.along(axis, index) if axis else texels.along_bytes(index))
            wrong = ballot(at.coordinates[0] & size - 1 != 0, NARROW) & ~outside
            wrong = (wrong | outside if boundary is Boundary.TRAP else wrong) & lanes
            with when(wrong != 0, likely=False):
                place = {axis: index.lane(first_lane(wrong)) for axis, index in _by_axis(at)}
                where = (place.get(axis, 0) for axis in range(3))
                self._fault(Event.BAD_SURFACE_ACCESS, wrong, at.handle, size, *where)
            _merge(halves, split(reduce(add, parts).spread(NARROW).to(U64) + descriptor["device"]), lanes)
            reaching.value |= lanes & ~outside if boundary is Boundary.IGNORE else lanes
        return Address(Space.SURFACE, self._zero.to(U64), halves[0].value, halves[1].value), reaching.value

    def _cells(self, count: int) -> list[Cell]:
        return [Cell(self._zero.spread(NARROW)) for _ in range(count)]

    def _fault(self, event: Event, lanes: Value, handle: Value, *arguments: Value | int) -> None:
        self._context["stopped_lane"] = first_lane(lanes)
        self._machine.leave(event, *arguments, lanes=lanes, values=handle)

    @contextmanager
    def _objects(self, handles: Value, uses: int) -> Iterator[tuple[Fields, Value]]:
        """Loops over the objects that enabled lanes name, each with its lanes."""
        builder, launch = self._machine.builder, self._context.follow("launch")
        rest = Cell(self._machine.enabled)
        body, after = builder.append_basic_block(), builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        handle = handles.lane(first_lane(rest.value))
        lanes = rest.value & ballot(handles == handle, NARROW)
        slot = minimum(handle & (1 << SLOT_BITS) - 1, launch["texture_slots"].to(U32) - 1)
        descriptor = launch.follow("textures", slot)
        with when((descriptor["handle"] != handle) | (descriptor["uses"] & uses != uses), likely=False):
            self._fault(Event.BAD_TEXTURE, lanes, handles, uses)
        yield descriptor, lanes
        rest.value &= ~lanes
        builder.cbranch((rest.value != 0).ir, body, after)
        builder.position_at_end(after)

    @contextmanager
    def _levels(
        self, descriptor: Fields, lanes: Value, level: Value | None, gradients: Sequence[Value]
    ) -> Iterator[tuple[Value, Value, Value]]:
        """Loops over the mipmap levels that the lanes need: its number, those lanes, and its weight."""
        firsts, weights = self._cells(2)
        needed = Cell(self._zero + 1)
        with when(descriptor["level_count"] > 1):
            if level is None:
                width, height, _ = (size.to(F32) for size in Texels(descriptor, self._zero).sizes)
                along_u, along_v = (
                    [each.spread(NARROW) * size for each in pair]
                    for pair, size in ((gradients[:2], width), (gradients[2:], height))
                )
                level = filtering.level_of_gradients(along_u, along_v)
            bias, *limits = (
                descriptor[name].to(F32) for name in ("level_bias", "lowest_level", "highest_level")
            )
            parts = filtering.split_level(
                level + bias, limits[0], limits[1], descriptor["blends_levels"] != 0
            )
            firsts.value, weights.value = (part.view(U32).spread(NARROW) for part in parts)
            masks = select(weights.value != 0, self._zero + 3, 1) << firsts.value
            needed.value = warp.reduce("or", masks, lanes)
        with each_lane(needed.value) as number:
            second = select(firsts.value + 1 == number, weights.value, 0)
            share = select(firsts.value == number, WHOLE_WEIGHT - weights.value, second).view(S32)
            yield number, lanes & ballot(share != 0, NARROW), share

    @contextmanager
    def _observed(self) -> Iterator[None]:
        """Describes the fetch to a driver that observes. Its texels are in the footprint."""
        is_observed = self._context["is_observed"] != 0
        with when(is_observed, likely=False):
            self._footprint["taps"], self._footprint["rounds"] = 0, 1
            self._footprint.place("lanes").store(self._zero.spread(TAPS))
        yield
        with when(is_observed, likely=False):
            nowhere = Address(Space.TEXTURE, self._zero.to(U64), self._zero)
            self._describe(nowhere, 1, {"access": Access.LOAD, "policy": Policy.CACHED}, ())

    def _note(self, descriptor: Fields, tap: Value, offsets: Value, lanes: Value, is_filtered: Value) -> None:
        footprint = self._footprint
        with when(self._context["is_observed"] != 0, likely=False):
            mask, addresses = (
                footprint.place("lanes") + tap * 4,
                footprint.place("addresses") + tap * (8 * NARROW),
            )
            mask.store(mask.load(U32) | lanes)
            addresses.store_masked(offsets.spread(NARROW).to(U64) + descriptor["cached"], lanes_of(lanes))
            taps = footprint["taps"] = footprint["taps"] | 1 << tap.to(U64)
            parts = 1 + (is_filtered & (descriptor["texel_shift"] > _FILTERED_SHIFT)).to(U64)
            footprint["rounds"] = maximum(footprint["rounds"], intrinsic("ctpop", taps & 0x1111) * parts)


def _by_axis(at: Lookup) -> list[tuple[int, Value]]:
    """Whole coordinates. Layers lie along the third axis."""
    return [*enumerate(at.coordinates), *([] if at.layer is None else [(2, at.layer)])]


def _merge(cells: Sequence[Cell], words: Sequence[Value], lanes: Value) -> None:
    for cell, word in zip(cells, words, strict=True):
        cell.value = select(lanes_of(lanes), word, cell.value)
