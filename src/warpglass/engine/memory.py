"""Device memory: virtual addresses that map to host memory with no copy."""

import bisect
import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from warpglass.engine.state import Region
from warpglass.engine.texture_table import TextureTable
from warpglass.errors import OutOfMemory
from warpglass.native.structs import bytes_at, offset_of, size_of, zeroed

# Allocations start on such a boundary with at least this much between them, so that an overrun finds nothing.
_GAP = 1 << 21
_ARENA_BYTES = 1 << 43
# With 32-bit pointers there are two arenas, and the gap shrinks when they run short.
_NARROW_VARIABLES, _NARROW_REST = range(1 << 24, 1 << 28), range(1 << 28, (1 << 32) - (1 << 24))
_LEAST_GAP = 1 << 12


class Arena(IntEnum):
    """Each hands out addresses of its own, so that a launch's do not depend on what else was loaded."""

    HEAP = 1 * _ARENA_BYTES
    ARGUMENTS = 2 * _ARENA_BYTES
    VARIABLES = 3 * _ARENA_BYTES
    HOST_VISIBLE = 4 * _ARENA_BYTES  # Only modelled caches see these addresses.
    LOCAL = 5 * _ARENA_BYTES  # And these.
    GRID_WORKSPACE = 6 * _ARENA_BYTES
    DEVICE_HEAP = 7 * _ARENA_BYTES
    ARRAYS = 8 * _ARENA_BYTES


@dataclass(eq=False)
class Allocation:
    address: int
    size: int
    data: np.ndarray  # Of uint8.
    label: str | None = None  # How messages name it.
    is_counted: bool = False  # Against the board's memory.


class DeviceMemory:
    def __init__(self, capacity: int, pointer_bytes: int = 8) -> None:
        self.pointer_bytes = pointer_bytes
        self.capacity = capacity
        self.used_bytes = 0
        self.textures = TextureTable()
        self.heap_floor = 0  # No lower address of Arena.HEAP is handed out again.
        self._starts = [0]
        self._allocations = [Allocation(0, 0, np.empty(0, np.uint8))]
        self._abandoned: list[Allocation] = []
        self._next_host_visible = int(Arena.HOST_VISIBLE)
        # Rows of engine.state.Region. It never shrinks, because instructions remember indexes into it.
        self.regions = np.zeros((64, size_of(Region) // 8), np.int64)

    def __len__(self) -> int:
        return len(self._starts)

    def __iter__(self) -> Iterator[Allocation]:
        return iter(self._allocations[1:])

    def allocate(self, size: int, host_visible: bool = False, arena: Arena = Arena.HEAP) -> Allocation:
        """Zeroed memory. With `host_visible` the host can use the device address too."""
        while self._abandoned:
            self.release(self._abandoned.pop())
        if size > self.capacity - self.used_bytes:
            free = self.capacity - self.used_bytes
            raise OutOfMemory(
                f"cannot allocate {size:,} bytes: the GPU has {free:,} of {self.capacity:,} free"
            )
        try:
            storage = zeroed(size + 256)
        except (OSError, MemoryError):
            raise OutOfMemory(f"this computer cannot map {size:,} bytes of device memory") from None
        skip = -storage.ctypes.data % 256
        allocation = self.attach(storage[skip : skip + size], host_visible, arena)
        allocation.is_counted = True
        self.used_bytes += size
        return allocation

    def attach(self, array: np.ndarray, host_visible: bool = False, arena: Arena = Arena.HEAP) -> Allocation:
        """Maps a contiguous array."""
        data = array.reshape(-1, order="A").view(np.uint8)
        host, size = data.ctypes.data, data.size
        if host_visible:
            address, cache_address = host, self._next_host_visible + host % 256
            self._next_host_visible = _after(cache_address + size)
        elif self.pointer_bytes == 4:
            address = cache_address = self._narrow_place(size, arena)
        else:
            last = self._allocations[bisect.bisect_left(self._starts, arena + _ARENA_BYTES) - 1]
            end = max(last.address + last.size, self.heap_floor)
            address = cache_address = _after(end) if end >= arena else int(arena)
        allocation = Allocation(address, size, data)
        index, count = bisect.bisect_right(self._starts, address), len(self)
        if count + 1 == len(self.regions):
            self.regions = np.concatenate([self.regions, np.zeros_like(self.regions)])
        self.regions[index + 1 : count + 1] = self.regions[index:count]
        self.regions[index] = (
            address,
            size,
            size * data.flags.writeable,
            host - address,
            cache_address - address,
        )
        self._starts.insert(index, address)
        self._allocations.insert(index, allocation)
        return allocation

    def _narrow_place(self, size: int, arena: Arena) -> int:
        span = _NARROW_VARIABLES if arena == Arena.VARIABLES else _NARROW_REST
        first, end = (bisect.bisect_left(self._starts, each) for each in (span.start, span.stop))
        last = self._allocations[end - 1]
        if (usual := max(_after(last.address + last.size), span.start)) + size <= span.stop:
            return usual
        ends = [
            span.start,
            *(_after(each.address + each.size, _LEAST_GAP) for each in self._allocations[first:end]),
        ]
        for start, limit in zip(ends, [*self._starts[first:end], span.stop], strict=True):
            if start + size + _LEAST_GAP <= limit:
                return start
        raise OutOfMemory(f"there is no run of {size:,} free bytes among the GPU's 32-bit addresses")

    def release(self, allocation: Allocation) -> None:
        index = self._allocations.index(allocation, bisect.bisect_left(self._starts, allocation.address))
        self.regions[index : len(self)] = self.regions[index + 1 : len(self) + 1]
        del self._starts[index], self._allocations[index]
        self.used_bytes -= allocation.size * allocation.is_counted
        self.textures.forget(allocation)

    def with_contents(self, contents: Sequence[np.ndarray]) -> "DeviceMemory":
        """A view for one launch, with the same addresses and other data behind each allocation."""
        view = copy.copy(self)
        view._allocations = [self._allocations[0]]
        view.regions = self.regions.copy()
        for index, (allocation, data) in enumerate(zip(self, contents, strict=True), 1):
            view._allocations.append(replace(allocation, data=data))
            view.regions[index, offset_of(Region, "to_host") // 8] = data.ctypes.data - allocation.address
        return view

    def abandon(self, allocations: Sequence[Allocation]) -> None:
        """Releases them at the next safe moment: the garbage collector may call this during a launch."""
        self._abandoned.extend(allocations)

    def find(self, address: int) -> Allocation | None:
        """The allocation that holds an address, or the empty one that starts there."""
        found = self._allocations[max(bisect.bisect_right(self._starts, address) - 1, 0)]
        return found if found.address and 0 <= address - found.address < max(found.size, 1) else None

    def cache_address(self, allocation: Allocation) -> int:
        """Where modelled caches see it."""
        return allocation.address + int(
            self.regions[bisect.bisect_left(self._starts, allocation.address), -1]
        )

    def nearest(self, address: int) -> Allocation | None:
        """The allocation that a stray address most likely came from."""
        index = bisect.bisect_right(self._starts, address)

        def distance(each: Allocation) -> int:
            return max(each.address - address, address - each.address - each.size)

        near = [each for each in self._allocations[max(index - 1, 1) : index + 1] if distance(each) < 1 << 34]
        return min(near, key=distance, default=None)

    @contextmanager
    def lent(self, arrays: Sequence[np.ndarray], labels: Sequence[str]) -> Iterator[dict[int, int]]:
        """Maps arrays for one launch, and gives their addresses by id(). Overlapping ones share a mapping."""
        spans = [(array.ctypes.data, array.nbytes) for array in arrays]
        groups: list[list[int]] = []
        end = 0
        for index in sorted(range(len(arrays)), key=spans.__getitem__):
            start, size = spans[index]
            if start >= end:
                groups.append([])
            groups[-1].append(index)
            end = max(end, start + size)
        addresses = {}
        mapped = []
        try:
            for group in sorted(groups, key=min):  # In the arguments' order, not in the host allocator's.
                start = spans[group[0]][0]
                size = max(sum(spans[index]) for index in group) - start
                writable = any(arrays[index].flags.writeable for index in group)
                whole = arrays[group[0]] if len(group) == 1 else bytes_at(start, size, writable)
                mapped.append(self.attach(whole, arena=Arena.ARGUMENTS))
                mapped[-1].label = " and ".join(dict.fromkeys(labels[index] for index in sorted(group)))
                addresses.update(
                    {id(arrays[index]): mapped[-1].address + spans[index][0] - start for index in group}
                )
            yield addresses
        finally:
            for allocation in reversed(mapped):
                self.release(allocation)


def _after(end: int, gap: int = _GAP) -> int:
    return (end // gap + 2) * gap
