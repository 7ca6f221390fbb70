"""The driver behind `profile`: runs the cycle model and gathers its counters."""

from collections.abc import Callable
from functools import partial

import numpy as np

from warpglass.engine import faults
from warpglass.engine.launch import Execution
from warpglass.engine.state import Block
from warpglass.engine.supervisor import Driver, side_by_side
from warpglass.native.library import Library
from warpglass.native.primitives import NEVER
from warpglass.native.structs import aligned_copy, offset_of, size_of
from warpglass.records.counters import Access, Count, Measurement, Space, Total, Traffic
from warpglass.records.execution import Event
from warpglass.records.launch import Watch
from warpglass.timing import chip
from warpglass.timing.assembly import Assembly, Portion, WarmCaches
from warpglass.timing.capture import Capturer
from warpglass.timing.schedule import Timetable
from warpglass.timing.state import Slot, Sm, Thread

LIBRARY = Library(chip.__name__, "the cycle model", ("records", "engine", "timing"))
CHECKPOINT_INSTRUCTIONS = 1 << 18
_SMS_PER_THREAD = 4
_HOST_CALL_COST = 1000  # In fuel, which counts instructions.
_FAIR_SAMPLE_CLOCKS = 10_000  # Longer than the scheduler neglects a warp.


class Simulator(Driver):
    def __init__(
        self,
        execution: Execution,
        watch: Watch,
        timetable: Timetable,
        warm: WarmCaches,
        portion: Portion | None = None,
    ) -> None:
        super().__init__(execution, watch)
        execution.use_table(execution.executable.stepping_table)
        execution.refusals = {**timetable.untimed, **execution.refusals}
        self._timetable = timetable
        self._warm = warm
        self._assembly = Assembly(execution, warm, portion or Portion(), timetable.scoreboard_size)
        self._chip = self._assembly.chip
        self._capturer = Capturer(execution, watch.window) if watch.window else None
        self._chip.fill(plan=self._capturer.plan if self._capturer else 0)
        self._threads: list[Thread] = []
        self._tables: list[np.ndarray] = []
        self._add_thread()
        self._sampled_at = 0
        self._share = portion.share if portion else 1
        self._checkpoints = [(0, 0)]
        self._by_slot = [self._issued_by_slot()] * 2  # At the last two checkpoints.
        self.expected_instructions: Callable[[], int | None] = lambda: None
        LIBRARY.function(chip.begin)(self._threads[0].address)

    def advance(self, fuel: int, alone: bool) -> bool:
        wanted = 1 if alone else min(self.execution.threads, self._assembly.sm_count // _SMS_PER_THREAD)
        while len(self._threads) < wanted:
            self._add_thread()
        self._chip.threads = len(self._threads)
        if len(self._threads) == 1:
            return self._lead(fuel)
        self._chip.phase[0] = 0
        helpers = [partial(self._assist, thread) for thread in self._threads[1:]]
        return side_by_side([partial(self._lead, fuel), *helpers], self._dismiss_helpers)[0]

    def finished_blocks(self) -> int:
        return self._chip.finished

    def progress(self) -> float:
        """Until the second wave has ended, ended blocks say little."""
        launch = self.execution.launch
        expected = self.expected_instructions() if self._chip.finished < 2 * launch.slot_count else None
        return min(self.issued / expected, 0.99) if expected else super().progress()

    @property
    def issued(self) -> int:
        return self._chip.issued

    @property
    def checkpointed(self) -> int:
        """The instructions at the last checkpoint, which unlike `issued` does not depend on the host."""
        return self._checkpoints[-1][1]

    def block_starts(self) -> tuple[np.ndarray, np.ndarray]:
        """The time, and the instructions issued by then."""
        marks = self._assembly.marks[: self._chip.next_block]
        return marks["time"], marks["issued"]

    def checkpoints(self) -> tuple[np.ndarray, np.ndarray]:
        """The same, at even steps of instructions."""
        times, issued = np.array(self._checkpoints).T
        return times, issued

    def recent_shares(self) -> np.ndarray:
        """What each of the first SM's blocks had of its issue between the last checkpoints, largest first."""
        issued = np.sort(self._by_slot[1] - self._by_slot[0])[::-1]
        return np.asarray(issued / max(issued.sum(), 1))

    def _issued_by_slot(self) -> np.ndarray:
        slots = -(-self.execution.launch.slot_count // self._assembly.sm_count)
        first = offset_of(Sm, "slots") + offset_of(Slot, "issued")
        return np.array([self._assembly.first_sm[(first + at * size_of(Slot)) // 8] for at in range(slots)])

    def blocks_if_all_ran(self) -> list[Block]:
        now = self._chip.now
        if now < self._sampled_at + _FAIR_SAMPLE_CLOCKS:
            return []
        self._sampled_at = max(now, *(thread.asleep_until for thread in self._threads))
        return self._resident_blocks()

    def measurement(self) -> Measurement:
        execution, assembly = self.execution, self._assembly
        device, figures = execution.device, self._chip.figures
        self._warm.uses = max(int(assembly.partitions["uses"].max()), self._chip.last_level.uses)
        self._warm.clock += self._chip.end
        totals = self._summed("totals")
        # A slice's data banks, its atomic unit and its link work side by side, so the busiest counts.
        in_l2 = assembly.slices, assembly.atomic_units, assembly.link
        slice_cycles = max(each["busy"].mean() for each in in_l2)
        totals[Total.L2_BUSY_CYCLES] = slice_cycles * device.l2_slices * self._share
        totals[Total.L2_BUSIEST_SLICE_CYCLES] = max(each["busy"].max() for each in in_l2)
        totals[Total.DRAM_BUSY_CYCLES] = max(
            each["busy"].mean() for each in (assembly.channels, assembly.openers)
        )
        reading = assembly.per_sm("read_sectors") * figures.port_read_cost
        writing = assembly.per_sm("write_sectors") * figures.port_write_cost
        totals[Total.CROSSBAR_BUSY_CYCLES] = np.maximum(reading, writing).sum()
        counts = np.sum([table["counts"][:-1] for table in self._tables], axis=0)
        counts[self._timetable.continuations, : Count.DIVERGENT] = 0
        first = min(tuple(thread.array("first_divergence").tolist()) for thread in self._threads)
        end = self._chip.end if self._chip.finished == execution.launch.blocks else self._chip.now
        unused_sms = (0, device.sm_count - assembly.sm_count)
        return Measurement(
            cycles=end + device.launch_overhead_clocks,
            listing=tuple(each.listed for each in execution.executable.program.instructions),
            counts=np.asarray(counts).reshape(-1, len(Count)),
            stalls=np.asarray(sum(table["stalls"][:-1] for table in self._tables)),
            traffic=self._summed("traffic").reshape(len(Space), len(Access), len(Traffic)),
            totals=totals,
            pipe_instructions=dict(
                zip(device.pipes, self._summed("pipe_instructions").tolist(), strict=False)
            ),
            pipe_busy_cycles=dict(zip(device.pipes, self._summed("pipe_busy").tolist(), strict=False)),
            sm_active_cycles=np.pad(assembly.per_sm("active_cycles"), unused_sms),
            sm_blocks=np.pad(assembly.per_sm("blocks"), unused_sms),
            warp_cycles=sum(thread.warp_cycles for thread in self._threads),
            first_divergence=None if first[0] == NEVER else first,
            capture=self._capturer.gather(end) if self._capturer else None,
        )

    def _summed(self, name: str) -> np.ndarray:
        return np.asarray(sum(thread.array(name) for thread in self._threads))

    def _add_thread(self) -> None:
        self._tables.append(aligned_copy(self._timetable.timed))
        thread = Thread.new(
            chip=self._chip,
            figures=self._chip.figures,
            index=len(self._threads),
            timed=self._tables[-1],
            usual=self._timetable.timed,
            first_divergence=[NEVER],
            is_supposing=self._timetable.stand_ins is not None,
        )
        thread.context.fill(launch=self.execution.launch, is_observed=1)
        self._threads.append(thread)

    def _resident_blocks(self) -> list[Block]:
        return self.execution.resident_blocks(self.execution.launch.slot_count)

    def _assist(self, thread: Thread) -> bool:
        return bool(LIBRARY.function(chip.assist)(thread.address))

    def _dismiss_helpers(self) -> None:
        self._chip.phase[0] = -1

    def _lead(self, fuel: int) -> bool:
        thread = self._threads[0]
        # Rounds vary with the host's speed; ending them on fixed steps keeps a sample's cut-off repeatable.
        step_end = len(self._checkpoints) * CHECKPOINT_INSTRUCTIONS
        thread.fill(fuel=fuel, issue_limit=step_end)
        try:
            while (event := LIBRARY.function(chip.advance)(thread.address)) == Event.HOST_CALL:
                self.host_calls.serve(thread.context.stopped_warp)
                thread.fuel -= _HOST_CALL_COST
        finally:
            self._dismiss_helpers()
        if event == Event.DEADLOCK:
            raise faults.deadlock(self.execution, self._resident_blocks()[:1])
        if event not in (Event.NONE, Event.BUDGET):
            raise self.error(event, thread.context)
        if self.issued >= step_end:
            self._checkpoints.append((self._chip.now, self.issued))
            self._by_slot = [self._by_slot[1], self._issued_by_slot()]
        return event == Event.NONE
