"""Sets a window up for one launch, and gathers what was recorded in it."""

import logging
from collections.abc import Iterator

import numpy as np

from warpglass.engine.launch import Execution
from warpglass.native.primitives import NEVER
from warpglass.native.structs import bytes_at, size_of, table_of, zeroed
from warpglass.records.capture import Capture, Trace
from warpglass.records.counters import Access, Space, Stall
from warpglass.records.table import Table
from warpglass.records.window import MOST_BLOCKS, MOST_ISSUES, Window
from warpglass.timing.trace_state import Accessed, Issued, Placement, Plan, Recorder, Stretch, Wait
from warpglass.timing.tracing import SPARE_WAITS

_ALL_PLACED = 8192  # Of a larger launch, only the blocks near the followed ones and near its ends.
_LEAST_NEAR, _NEAR_WAVES = 256, 1.5  # On either side.
_WAITS_PER_ISSUE = 4
_ISSUES_PER_ACCESS = 16
_EXAMPLES = 256


class Capturer:
    """Owns the memory behind `plan`."""

    def __init__(self, execution: Execution, window: Window) -> None:
        self._execution = execution
        self._window = window
        positions = self._positions()
        recorders = zeroed(len(positions) * size_of(Recorder))
        self._followed = [
            _Followed(
                Recorder(recorders.ctypes.data + index * size_of(Recorder)), execution, window, position
            )
            for index, position in enumerate(positions)
        ]
        spans = list(self._stretches(positions))
        self._placements = table_of(Placement, sum(map(len, spans)))
        stretches = table_of(Stretch, len(spans))
        stretches["first"], stretches["count"] = [span.start for span in spans], list(map(len, spans))
        rows = np.cumsum(stretches["count"]) - stretches["count"]
        stretches["rows"] = self._placements.ctypes.data + rows * size_of(Placement)
        self.plan = Plan.new(
            stretches=stretches, stretch_count=len(spans), recorders=recorders, recorder_count=len(positions)
        )

    def gather(self, now: int) -> Capture:
        """Blocks that are still running, as they may be in a sample, end `now`."""
        device = self._execution.device
        placed = self._placements[self._placements["has_started"] != 0]
        placed["end"] = np.where(placed["end"], placed["end"], np.maximum(placed["start"], now))
        allocations: dict[str, int] = {"": 0}
        traces = tuple(each.gather(allocations) for each in self._followed if each.recorder.has_started)
        followed = {trace.block for trace in traces}
        if missing := tuple(block for block in self._window.blocks if block not in followed):
            logging.getLogger("warpglass").warning(
                "No detail for block %s of %s: the launch, or its sample, has no such block.",
                ", ".join(map(str, missing)),
                self._execution.executable.info.readable_name,
            )
        return Capture(
            blocks=_table(placed, "has_started"),
            traces=traces,
            reasons=tuple(stall.name.lower() for stall in Stall),
            spaces=tuple(space.name.lower() for space in Space),
            operations=tuple(access.name.lower() for access in Access),
            allocations=tuple(allocations),
            pipes=tuple(device.pipes),
            missing_blocks=missing,
        )

    def _positions(self) -> list[int]:
        """Where the blocks to follow come in the order of starting."""
        launch, asked = self._execution.launch, self._window.blocks
        count = launch.blocks
        if launch.order.address:
            order = bytes_at(launch.order.address, 8 * count).view(np.int64).tolist()
            found = [order.index(block) for block in asked if block in order]
        else:
            found = [block for block in asked if block < count]
        default = list(range(count)) if count <= MOST_BLOCKS else [0, count // 2, count - 1]
        return sorted(found) or default[: MOST_ISSUES // self._window.issues]

    def _stretches(self, positions: list[int]) -> Iterator[range]:
        launch = self._execution.launch
        count = launch.blocks
        near = count if count <= _ALL_PLACED else max(int(_NEAR_WAVES * launch.slot_count), _LEAST_NEAR)
        first, end = 0, 2 * near
        for position in sorted({*positions, max(count - near, 0)}):
            if position - near > end:
                yield range(first, end)
                first = position - near
            end = max(end, position + near)
        yield range(first, min(end, count))


class _Followed:
    def __init__(self, recorder: Recorder, execution: Execution, window: Window, position: int) -> None:
        self.recorder = recorder
        self._execution = execution
        launch = execution.launch
        warps = launch.block_warps
        warp_issues = -(-window.issues // warps)
        warp_accesses = -(-warp_issues // _ISSUES_PER_ACCESS)
        accesses = warps * warp_accesses + _EXAMPLES
        self._issues = table_of(Issued, window.issues + warps * warp_issues)
        self._waits = table_of(Wait, _WAITS_PER_ISSUE * window.issues + 2 * SPARE_WAITS)
        self._accesses = table_of(Accessed, accesses)
        self._offsets = np.zeros((accesses, launch.width), np.int64)
        recorder.fill(
            position=position,
            start=min(window.start, NEVER),
            sm_issues_left=window.issues + 1,
            issues=self._issues,
            waits=self._waits,
            wait_limit=len(self._waits) - SPARE_WAITS,
            accesses=self._accesses,
            offsets=self._offsets,
            examples_left=_EXAMPLES,
            costliest=np.zeros(2 * (launch.instruction_count + 1), np.uint16),
            issues_left=[warp_issues] * warps,
            accesses_left=[warp_accesses] * warps,
        )

    def gather(self, allocations: dict[str, int]) -> Trace:
        recorder = self.recorder
        accesses = self._accesses[: recorder.access_count].copy()
        names = self._name_allocations(accesses, allocations)
        waits, end = self._waits[: recorder.wait_count], recorder.end
        if recorder.sm_issues_left and len(waits):  # The SM fell idle before the window was full.
            end = max(end, int((waits["start"] + waits["length"]).max()))
        waits = waits[waits["start"] < end]
        waits["length"] = np.minimum(waits["length"], end - waits["start"])
        return Trace(
            block=recorder.block,
            sm=recorder.sm,
            start=recorder.start,
            end=end,
            issues=_table(self._issues[: recorder.issue_count].copy()),
            waits=_table(waits),
            accesses=_table(accesses, allocation=names),
            addresses=Table({"offset": self._offsets[: recorder.access_count].flatten()}),
        )

    def _name_allocations(self, accesses: np.ndarray, allocations: dict[str, int]) -> np.ndarray:
        """Makes each global base count from the line in which its allocation starts."""
        memory, names = self._execution.memory, np.zeros(len(accesses), np.int64)
        bases = np.where(accesses["space"] == Space.GLOBAL, accesses["base"], 0)
        regions = memory.regions[: len(memory)]
        starts = regions[:, 0] + regions[:, -1]  # As the caches see them.
        order = np.argsort(starts)
        owners = order[np.searchsorted(starts[order], bases, "right") - 1]
        for owner in sorted(set(owners.tolist()) - {0}, key=starts.__getitem__):
            allocation = memory.find(int(regions[owner, 0]))
            label = allocation and allocation.label
            name = label or f"the allocation at {int(starts[owner]):#x}"
            names[owners == owner] = allocations.setdefault(name, len(allocations))
            accesses["base"][owners == owner] -= starts[owner] & ~0xFF
        return names


def _table(rows: np.ndarray, *left_out: str, **added: np.ndarray) -> Table:
    return Table({name: rows[name] for name in rows.dtype.names or () if name not in left_out} | added)
