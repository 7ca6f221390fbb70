"""The shadow of global memory during one launch."""

import numpy as np

from warpglass.checks.ledger import Ledger
from warpglass.checks.shadow.cells import CELL_BYTES, LIST_BYTES, WORDS
from warpglass.checks.shadow.state import (
    CODE_BYTES,
    MOST_STAMPS,
    OCCASION_BUCKETS,
    PACKED,
    SECTOR,
    WARP_SHIFT,
    Area,
    Cell,
    Checker,
    Occasion,
)
from warpglass.engine.launch import Execution
from warpglass.native.structs import bytes_at, dtype_of, table_of, zeroed

_DENSE_BYTES = 1 << 22
_LEAST_LIST_BYTES = 1 << 20
_MOST_OCCASION_BITS = 25
_LEAST_PLANE_BYTES = 1 << 12


class Areas:
    """Only allocations that hold one of the addresses `written_from`, if given, can have a race."""

    def __init__(
        self, checker: Checker, execution: Execution, ledger: Ledger, written_from: np.ndarray | None
    ) -> None:
        allocations, launch = list(execution.memory), execution.launch
        self._areas = areas = table_of(Area, len(allocations) + 1)
        areas["start"][1:], areas["size"][1:] = execution.memory.regions[1 : len(areas), :2].T
        sectors = -(-areas["size"] // SECTOR)
        if written_from is not None:
            sectors *= np.isin(areas["start"], written_from)
        total = int(sectors.sum())
        is_dense = total * CELL_BYTES >= _DENSE_BYTES and launch.blocks * launch.block_threads * 8 >= total
        self._cells = zeroed(total * CELL_BYTES, is_dense).view(dtype_of(Cell))
        areas["cells"] = (self._cells.ctypes.data + (np.cumsum(sectors) - sectors) * CELL_BYTES) * (
            sectors > 0
        )
        for name, table in (("written", ledger.written), ("valid", ledger.valid)):
            areas[name][1:] = [table[each].data.ctypes.data if each in table else 0 for each in allocations]
        for name, forbidden in (("forbids_reads", ledger.write_only), ("forbids_writes", ledger.read_only)):
            areas[name][1:] = [each in forbidden for each in allocations]
        self._bits = [*ledger.written.values()]  # The program may free one while this kernel spins.
        list_bytes = max(int(areas["size"].sum()), _LEAST_LIST_BYTES)
        self._pool = zeroed(total * WORDS * CELL_BYTES + list_bytes)
        checker.fill(areas=areas, area_count=len(areas))
        checker.pool.fill(next=self._pool.ctypes.data, list_bytes=list_bytes)
        self._map_planes(checker, execution, total)

    def wipe(self, address: int, size: int) -> None:
        """A freed block's next owner starts afresh. Sectors stay split: there is room to do that once."""
        area = self._areas[np.searchsorted(self._areas["start"], address, "right") - 1]
        if not area["cells"]:
            return
        first = (area["cells"] - self._cells.ctypes.data) // CELL_BYTES
        start, stop = address - area["start"], address + size - area["start"]
        cells = self._cells[first + start // SECTOR : first - (-stop // SECTOR)]
        writes = cells["write"]
        cells["others"][:, 0] = 0
        cells[writes >= 0] = 0
        for words in writes[writes < PACKED].tolist():
            bytes_at(-words, WORDS * CELL_BYTES)[:] = 0

    def _map_planes(self, checker: Checker, execution: Execution, sectors: int) -> None:
        launch = execution.launch
        lanes, warps, blocks = (
            (each - 1).bit_length() for each in (launch.width, launch.block_warps, launch.blocks)
        )
        plane_bytes = max(sectors * SECTOR, _LEAST_PLANE_BYTES) | 2 * SECTOR  # Odd in cache lines.
        capacity = (1 << min(8 * CODE_BYTES - lanes - warps - blocks, _MOST_OCCASION_BITS)) - 1
        self._planes = zeroed((1 + MOST_STAMPS) * CODE_BYTES * plane_bytes)
        self._list = zeroed(LIST_BYTES)
        self._packer = checker.packer  # A view keeps what it was filled with.
        self._packer.fill(
            cell=Cell.new(others=[-self._list.ctypes.data]),
            next=self._planes.ctypes.data,
            plane_bytes=plane_bytes,
            thread_mask=(1 << blocks) - 1 << checker.block_shift
            | (1 << warps) - 1 << WARP_SHIFT
            | launch.width - 1,
            thread_bits=lanes + warps + blocks,
            warp_bits=warps,
            lane_bits=lanes,
            buckets=zeroed(4 * OCCASION_BUCKETS),
            occasions=table_of(Occasion, capacity + 1),
            occasion_capacity=capacity,
        )
