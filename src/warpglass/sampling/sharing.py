"""How much of a block's data other blocks bring into L2 for it.

A few SMs cannot show that, so it is worked out for each allocation from the overlap between a block's
footprint and its neighbours' along each axis of the grid. Where blocks are short, a stretch of them that
fills L2 is traced instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import prod

import numpy as np

from warpglass.engine.launch import Execution
from warpglass.engine.memory import Allocation
from warpglass.native.structs import table_of
from warpglass.sampling.survey import Footprint, Survey
from warpglass.timing.state import CERTAIN, CHANNEL_SHIFT, LINE_SHIFT, SECTOR_BYTES, Sharing

_WORTH_MODELLING = 0.97
_STRETCHES, _LAST_STRETCHES = 16, 3  # Of a trace, and those that give its final rate.
_WELL_AHEAD = 100  # Instructions of one warp, which take about as long as DRAM does.


@dataclass
class _Use:
    """One allocation, as the surveyed blocks use it."""

    allocation: Allocation
    index: int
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
    execution: Execution, survey: Survey, anchors: Sequence[int], run: int, traceable: int
) -> tuple[np.ndarray, float]:
    """For a sample that takes `run` neighbouring blocks at a time. So many blocks are `traceable`.

    Gives a table of timing.state.Sharing, and the share of the sample's DRAM rows that no other block opens.
    """
    device, grid, blocks = execution.device, execution.shape.grid, execution.shape.blocks
    strides = (1, grid[0], grid[0] * grid[1])
    uses = _uses(execution, survey, anchors, strides)
    # What SMs of both partitions read is held in both.
    capacity = max(device.l2_bytes / (device.l2_partitions * device.l2_dies), device.last_level_bytes)
    resident = execution.launch.slot_count
    together, abreast, in_run = (
        [min(max(span / stride, 1), count) for stride, count in zip(strides, grid, strict=True)]
        for span in (resident, min(resident, device.sm_count), run)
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
    is_shared = revisited or any(use.fresh(in_reach) < _WORTH_MODELLING * use.fresh(in_run) for use in uses)
    traced = _trace(execution, survey, capacity, streamed, traceable) if is_shared else None
    alone = None if traced is None else _in_runs(execution, survey, anchors, run)
    rows = []
    for use in uses:
        at_random = 1 - held + held * use.allocation.size / (use.size * blocks)
        fetched = min(use.fresh(in_reach), at_random) if traced is None else traced[use.index] / use.size
        # What the blocks of a run share, the sample shows by itself.
        shown = use.fresh(in_run) if alone is None else alone[use.index] / use.size
        if fetched < _WORTH_MODELLING * shown:
            # Blocks that start abreast share one fetch, but all wait for it. Later ones on each SM lag.
            waited = min(fetched / use.fresh(abreast), 1)
            rows.append((use.allocation, fetched / shown, waited, use.unannounced(together)))
    table = table_of(Sharing, len(rows))
    for row, (allocation, fetched, waited, unannounced) in zip(table, rows, strict=True):
        start = execution.memory.cache_address(allocation)
        row["first_line"], row["last_line"] = start >> LINE_SHIFT, (start + allocation.size - 1) >> LINE_SHIFT
        row["fetched"], row["waited"] = fetched * CERTAIN, waited * unannounced * CERTAIN
        row["leaders_waited"] = unannounced * CERTAIN
        # Each partition needs a copy, unless all the blocks that share a line are in the other.
        row["crossed"] = 2 * fetched * (1 - 0.5 ** (1 / max(fetched, 1 / CERTAIN))) * CERTAIN
    opened, by_sample = (
        sum(use.rows * _fresh(use.row_overlaps, each) for use in uses) for each in (together, in_run)
    )
    return table, opened / by_sample if by_sample else 1


def _by_allocation(
    execution: Execution, shift: int, numbers: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Counts `numbers`, which are addresses without their lowest `shift` bits."""
    starts = np.array([each.address >> shift for each in execution.memory])
    return np.bincount(np.searchsorted(starts, numbers, side="right") - 1, weights, len(starts))


def _bytes_by_allocation(execution: Execution, lines: np.ndarray, sectors: np.ndarray) -> np.ndarray:
    if execution.device.dram_fetch_bytes > SECTOR_BYTES:
        sectors = _paired(sectors)
    return _by_allocation(execution, LINE_SHIFT, lines, np.bitwise_count(sectors) * SECTOR_BYTES)


def _in_runs(execution: Execution, survey: Survey, anchors: Sequence[int], run: int) -> np.ndarray:
    """The bytes of each allocation that a block fetches if only `run` neighbours share them."""
    starts = (min(anchor, execution.shape.blocks - run) for anchor in anchors)
    seen = (next(survey.footprints([range(start, start + run)])) for start in starts)
    return np.asarray(
        np.mean([_bytes_by_allocation(execution, it.lines, it.sectors) for it in seen], 0) / run
    )


def _trace(
    execution: Execution, survey: Survey, capacity: float, streamed: float, traceable: int
) -> np.ndarray | None:
    """The bytes of each allocation that a block fetches, which in all are expected to be `streamed`.

    Once a stretch has filled L2, a block fetches what none of it touched. None if that would take too long.
    """
    blocks, filling = execution.shape.blocks, max(round(capacity / max(streamed, 1)), 1)
    if min(filling, blocks) > traceable:
        return None
    step, end = -(-min(filling, blocks) // _STRETCHES), min(blocks, traceable)
    stretches = [range(start, min(start + step, end)) for start in range(0, end, step)]
    counts, sizes = [0], [np.zeros(1)]
    for stretch, seen in zip(stretches, survey.footprints(stretches), strict=True):
        if len(seen.lines) == survey.most_lines:
            break
        counts.append(stretch.stop)
        sizes.append(_bytes_by_allocation(execution, seen.lines, seen.sectors))
        if sizes[-1].sum() >= capacity:
            break
    if len(counts) <= _LAST_STRETCHES:
        return None
    rate = (sizes[-1] - sizes[-1 - _LAST_STRETCHES]) / (counts[-1] - counts[-1 - _LAST_STRETCHES])
    return np.asarray((sizes[-1] + rate * (blocks - counts[-1])) / blocks)


def _uses(execution: Execution, survey: Survey, anchors: Sequence[int], strides: Sequence[int]) -> list[_Use]:
    allocations = list(execution.memory)
    by_allocation = partial(_bytes_by_allocation, execution)
    rows_by_allocation = partial(_by_allocation, execution, LINE_SHIFT + CHANNEL_SHIFT)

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
            index,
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
