"""Undoing a launch's stores: each page is copied before its first write."""

import numpy as np

from warpglass.engine.access import find_region
from warpglass.engine.memory import DeviceMemory
from warpglass.engine.state import Launch, Request, Shadow
from warpglass.native.primitives import compiled, copy_bytes, lowest_bit
from warpglass.native.structs import table_of, zeroed

_PAGE_SHIFT = 12
_PAGE_BYTES = 1 << _PAGE_SHIFT


@compiled
def save_range(launch: Launch, index: int, address: int, size: int) -> None:
    """Call before writing bytes of the `index`th region."""
    if not launch.shadows.address:
        return
    region, shadow = launch.regions[index], launch.shadows[index]
    offset = address - region.start
    for page in range(offset >> _PAGE_SHIFT, ((offset + size - 1) >> _PAGE_SHIFT) + 1):
        if not shadow.is_saved[page]:
            shadow.is_saved[page] = 1
            start = page << _PAGE_SHIFT
            length = min(_PAGE_BYTES, region.size - start)
            copy_bytes(shadow.copy + start, region.start + region.to_host + start, length)


@compiled
def save_pages(launch: Launch, request: Request, lanes: int) -> None:
    """Call before a located access writes in these lanes."""
    index = start = end = 0  # The last two bound a page that is known to be saved.
    lanes &= ~(request.shared_lanes | request.local_lanes)
    while lanes and launch.shadows.address:
        address = request.values[lowest_bit(lanes)]
        lanes &= lanes - 1
        if start <= address and address + request.size <= end:
            continue
        if not 0 <= address - launch.regions[index].start < launch.regions[index].size:
            index = find_region(launch, address)
        save_range(launch, index, address, request.size)
        region = launch.regions[index]
        start = address - (address - region.start) % _PAGE_BYTES
        end = min(start + _PAGE_BYTES, region.start + region.size)


class Journal:
    """Costs memory only for the pages that are written."""

    def __init__(self, memory: DeviceMemory) -> None:
        self._entries = [
            (each.data, zeroed(each.size), zeroed(each.size // _PAGE_BYTES + 1)) for each in memory
        ]
        self.shadows = table_of(Shadow, len(memory))
        self.shadows["copy"][1:] = [copy.ctypes.data for _, copy, _ in self._entries]
        self.shadows["is_saved"][1:] = [flags.ctypes.data for _, _, flags in self._entries]

    def undo(self) -> None:
        for data, copy, flags in self._entries:
            _copy_pages(data, copy, flags)
            flags[:] = 0

    @property
    def written_bytes(self) -> int:
        """The size of the allocations that have been written to."""
        return sum(data.size for data, _, flags in self._entries if flags.any())

    def originals(self) -> list[np.ndarray]:
        """What each allocation held at first: its own data if that is unchanged, and otherwise a copy."""
        written = [(data, copy, flags) for data, copy, flags in self._entries if flags.any()]
        for data, copy, flags in written:
            _copy_pages(copy, data, 1 - flags)
        return [copy if flags.any() else data for data, copy, flags in self._entries]


def _copy_pages(target: np.ndarray, source: np.ndarray, flags: np.ndarray) -> None:
    edges = np.flatnonzero(np.diff(flags.view(bool), prepend=False, append=False)) * _PAGE_BYTES
    for start, end in edges.reshape(-1, 2).tolist():
        target[start:end] = source[start:end]
