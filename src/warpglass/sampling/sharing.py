"""How much of a block's data other blocks bring into L2 for it.

A few SMs cannot show that, so it is worked out for each allocation from the overlap between a block's
footprint and its neighbours' along each axis of the grid.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from warpglass.engine.launch import Execution
from warpglass.engine.memory import Allocation
from warpglass.native.structs import table_of
from warpglass.sampling.survey import Footprint, Survey
from warpglass.timing.state import CERTAIN, CHANNEL_SHIFT, LINE_SHIFT, SECTOR_BYTES, Sharing

_WORTH_MODELLING = 0.97
_WELL_AHEAD = 100  # Instructions of one warp, which take about as long as DRAM does.


@dataclass
class _Use:
    """One allocation, as the surveyed blocks use it."""

    allocation: Allocation
    size: float  # Bytes that one block touches.
    overlaps: list[float]  # The share of those that the next block along each axis touches too.
    leads: list[float]  # And the share that it touches so much earlier that they have arrived.
    rows: float  # Of DRAM.
    row_overlaps: list[float]

    def fresh(self, sharers: Sequence[float]) -> float:
        """The share that a block must fetch itself, if so many blocks along each axis can share."""
        return _fresh(self.overlaps, sharers)

    def unannounced(self, sharers: Sequence[float]) -> float:
        """The share that none of so many blocks along each axis has fetched well ahead."""
        return prod(max(1 - lead * (count - 1), 0) for lead, count in zip(self.leads, sharers, strict=True))


def _fresh(overlaps: Sequence[float], sharers: Sequence[float]) -> float:
    return prod(1 - overlap * (1 - 1 / count) for overlap, count in zip(overlaps, sharers, strict=True))


def measure_sharing(
    execution: Execution, survey: Survey, anchors: Sequence[int], run: int
) -> tuple[np.ndarray, float]:
    """For a sample that takes `run` neighbouring blocks at a time.

    Gives a table of timing.state.Sharing, and the share of the sample's DRAM rows that no other block opens.
    """
    device, grid, blocks = execution.device, execution.shape.grid, execution.shape.blocks
    strides = (1, grid[0], grid[0] * grid[1])
    uses = _uses(execution, survey, anchors, strides)
    # What SMs of both partitions read is held in both.
    capacity = max(device.l2_bytes / (device.l2_partitions * device.l2_dies), device.last_level_bytes)
    resident = execution.launch.slot_count
    together, in_run = (
        [min(max(span / stride, 1), count) for stride, count in zip(strides, grid, strict=True)]
        for span in (resident, run)
    )
    # Reuse reaches beyond one wave only if what streams through L2 in between fits.
    streamed = sum(use.size * use.fresh(together) for use in uses)
    in_reach = [
        count if max(stride, resident) * streamed <= capacity else near
        for stride, count, near in zip(strides, grid, together, strict=True)
    ]
    # Scattered accesses overlap little between any two blocks, yet keep returning to the same arrays,
    # which hold on to as much of L2 as their share of the traffic.
    revisited = [use for use in uses if use.size * blocks > 2 * use.allocation.size]
    held = 1.0
    if revisited:
        room = capacity * sum(use.size for use in revisited) / sum(use.size for use in uses)
        held = min(room / sum(use.allocation.size for use in revisited), 1)
    rows = []
    for use in uses:
        at_random = 1 - held + held * use.allocation.size / (use.size * blocks)
        fetched = min(use.fresh(in_reach), at_random)
        # What the blocks of a run share, the sample shows by itself.
        if fetched / use.fresh(in_run) < _WORTH_MODELLING:
            # Blocks that run together share one fetch, but all of them wait for it.
            waited = min(fetched / use.fresh(together), 1) * use.unannounced(together)
            rows.append((use.allocation, fetched / use.fresh(in_run), waited))
    table = table_of(Sharing, len(rows))
    for row, (allocation, fetched, waited) in zip(table, rows, strict=True):
        start = execution.memory.cache_address(allocation)
        row["first_line"], row["last_line"] = start >> LINE_SHIFT, (start + allocation.size - 1) >> LINE_SHIFT
        row["fetched"], row["waited"] = fetched * CERTAIN, waited * CERTAIN
    opened, alone = (
        sum(use.rows * _fresh(use.row_overlaps, each) for use in uses) for each in (together, in_run)
    )
    return table, opened / alone if alone else 1


def _uses(execution: Execution, survey: Survey, anchors: Sequence[int], strides: Sequence[int]) -> list[_Use]:
    allocations = list(execution.memory)
    starts = np.array([each.address >> LINE_SHIFT for each in allocations])

    def by_allocation(lines: np.ndarray, sectors: np.ndarray) -> np.ndarray:
        if execution.device.dram_fetch_bytes > SECTOR_BYTES:
            sectors = _paired(sectors)
        owners = np.searchsorted(starts, lines, side="right") - 1
        return np.bincount(owners, np.bitwise_count(sectors) * SECTOR_BYTES, len(allocations))

    def rows_by_allocation(numbers: np.ndarray) -> np.ndarray:
        owners = np.searchsorted(starts >> CHANNEL_SHIFT, numbers, side="right") - 1
        return np.bincount(owners, minlength=len(allocations))

    sizes, common = np.zeros(len(allocations)), np.zeros((len(strides), len(allocations)))
    apart, rows, common_rows = np.zeros_like(common), np.zeros_like(sizes), np.zeros_like(common)
    for anchor in anchors:
        own = survey.footprint(anchor)
        sizes += by_allocation(own.lines, own.sectors)
        own_rows = np.unique(own.lines >> CHANNEL_SHIFT)
        rows += rows_by_allocation(own_rows)
        for axis, (stride, count) in enumerate(zip(strides, execution.shape.grid, strict=True)):
            if count > 1:
                neighbour = anchor + stride if anchor // stride % count + 1 < count else anchor - stride
                theirs = survey.footprint(neighbour)
                both = _intersect(own, theirs)
                common_rows[axis] += rows_by_allocation(
                    np.intersect1d(own_rows, theirs.lines >> CHANNEL_SHIFT)
                )
                common[axis] += by_allocation(both.lines, both.sectors)
                apart[axis] += by_allocation(both.lines, both.sectors * (both.touched > _WELL_AHEAD))
    return [
        _Use(
            allocation,
            size / len(anchors),
            np.minimum(common[:, index] / size, 1).tolist(),
            (apart[:, index] / size / 2).tolist(),
            rows[index],
            (common_rows[:, index] / max(rows[index], 1)).tolist(),
        )
        for index, (allocation, size) in enumerate(zip(allocations, sizes.tolist(), strict=True))
        if size
    ]


def _paired(sectors: np.ndarray) -> np.ndarray:
    return np.asarray(sectors | (sectors & 0b0101) << 1 | (sectors & 0b1010) >> 1)


def _intersect(one: Footprint, other: Footprint) -> Footprint:
    """`touched` has how far apart the two touch each line."""
    lines, ours, theirs = np.intersect1d(one.lines, other.lines, assume_unique=True, return_indices=True)
    sectors = _paired(one.sectors[ours]) & _paired(other.sectors[theirs])
    return Footprint(lines, sectors, np.abs(one.touched[ours] - other.touched[theirs]))
