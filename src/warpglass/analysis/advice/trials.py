"""Simulating a launch again under a supposition, from its original inputs and a small sample."""

import copy
import time
from dataclasses import replace

from warpglass.analysis.advice.suppositions import Supposition
from warpglass.devices.schema import Device
from warpglass.engine.journal import Journal
from warpglass.engine.launch import Execution
from warpglass.errors import Error
from warpglass.records.counters import Count, Measurement
from warpglass.records.launch import Watch
from warpglass.sampling.plan import Budget, Census
from warpglass.sampling.predictor import Predictor
from warpglass.timing.assembly import WarmCaches
from warpglass.timing.schedule import Timetable
from warpglass.timing.simulator import Simulator

# About a tenth of what `predict` spends.
BUDGET = Budget(
    whole=300_000,
    sample=300_000,
    irregular_sample=600_000,
    longest=2_000_000,
    opening=1_000_000,
    first_survey=300_000,
    wide_survey=2_000_000,
    traced_lines=1 << 16,
    trace=0,
)
_MOST_COPIED_BYTES = 1 << 30
_CLEAR = 1.3  # A gain this large is not the sample's error.
_LEAST_PATIENCE_SECONDS, _PATIENCE = 60, 10  # Times what the launch itself took.
_RAMP_ROUND_TRIPS = 2  # To DRAM: a first load and a last store, which more SMs do not shorten.


class Trials:
    """Made before the launch runs, since it has to keep what the launch overwrites."""

    def __init__(
        self, execution: Execution, timetable: Timetable, watch: Watch, is_cold: bool = True
    ) -> None:
        self._execution = copy.copy(execution)
        self._execution.heap = execution.heap and execution.heap.fork()
        self.program = execution.executable.program
        self._is_cold = is_cold  # As every trial is.
        self._timetable = timetable
        self._timeout = watch.timeout
        self._started = time.monotonic()
        self._journal: Journal | None = None
        self._is_repeatable = True
        self._unchanged: float | None = None
        self._census: Census | None = None

    def follow(self, watch: Watch) -> Watch:
        """Journals the launch's stores. Returns the watch that it must run under."""
        launch, meanwhile = self._execution.launch, watch.meanwhile
        self._journal = Journal(self._execution.memory)
        launch.fill(shadows=self._journal.shadows)
        if meanwhile is None:
            return watch

        def give_up(is_stuck: bool) -> bool:
            """What the host does now cannot be done again, and may move the regions under the journal."""
            launch.fill(shadows=0)
            self._is_repeatable = False
            return meanwhile(is_stuck)

        return replace(watch, meanwhile=give_up)

    def speedup(self, supposition: Supposition, measured: Measurement) -> float | None:
        """None if the launch cannot be simulated again."""
        if not self._restore():
            return None
        is_small = not measured.sample and measured.counts[:, Count.EXECUTED].sum() <= BUDGET.whole / 4
        try:
            cycles = self._cycles(supposition, is_small)
            if self._is_cold and (is_small or measured.cycles >= _CLEAR * cycles):
                return measured.cycles / cycles
            self._unchanged = self._unchanged or self._cycles(Supposition(), is_small)
        except Error:  # A kernel whose path depends on its timing may go astray.
            return None
        return self._unchanged / cycles

    def _restore(self) -> bool:
        """Trials get copies of what the launch wrote to, so that its results are never at risk."""
        if self._journal and self._is_repeatable:
            journal, self._journal = self._journal, None
            self._is_repeatable = journal.written_bytes <= _MOST_COPIED_BYTES
            if self._is_repeatable:
                execution = self._execution
                execution.memory = execution.memory.with_contents(journal.originals())
                execution.launch = execution.launch.but(regions=execution.memory.regions)
        return self._is_repeatable

    def _cycles(self, supposition: Supposition, is_small: bool) -> float:
        real = self._execution.device
        execution = _changed(self._execution, supposition)
        timetable = supposition.timetable(self._timetable, real)
        spent = time.monotonic() - self._started
        patience = max(_LEAST_PATIENCE_SECONDS, _PATIENCE * spent)
        watch = Watch(self._timeout - spent if self._timeout else patience, output=lambda text: None)
        if is_small:  # Which spares a first profile from compiling the sampler.
            journal = Journal(execution.memory)
            whole = execution.subset(None, execution.device.sm_count, journal)
            simulator = Simulator(whole, watch, timetable, WarmCaches())
            try:
                simulator.run()
            finally:
                journal.undo()
            cycles = simulator.measurement().cycles
        else:
            predictor = Predictor(execution, timetable, watch, BUDGET)
            predictor.census = self._census
            cycles, self._census = predictor.predict().cycles, predictor.census
        share = execution.device.sm_count / real.sm_count
        fixed = min(real.launch_overhead_clocks + _RAMP_ROUND_TRIPS * real.dram_latency, cycles)
        return max(fixed + (cycles - fixed) * share, real.launch_overhead_clocks + supposition.least_cycles)


def _changed(usual: Execution, supposition: Supposition) -> Execution:
    execution = copy.copy(usual)
    device = _resized(usual.device, supposition.sm_count) if supposition.sm_count else usual.device
    execution.device = replace(
        device, block_dispatch_clocks=device.block_dispatch_clocks / supposition.blocks_merged
    )
    execution.occupancy = supposition.occupancy or usual.occupancy
    sms = supposition.sm_count or usual.launch.sm_count
    slots = min(usual.shape.blocks, execution.occupancy.blocks_per_sm * sms)
    execution.launch = usual.launch.but(sm_count=sms, slot_count=slots)
    return execution


def _resized(device: Device, sm_count: int) -> Device:
    """Each SM has as much bandwidth as before. L2 keeps its size, as the data does."""
    share = sm_count / device.sm_count
    slices = max(round(device.l2_slices * share / device.l2_partitions), 1) * device.l2_partitions
    return replace(
        device,
        sm_count=sm_count,
        memory_bandwidth_gbs=device.memory_bandwidth_gbs * share,
        dram_channels=max(round(device.dram_channels * share), 1),
        l2_slices=slices,
        l2_slice_bytes_per_clock=device.l2_slice_bytes_per_clock * device.l2_slices * share / slices,
        block_dispatch_clocks=device.block_dispatch_clocks / share,
    )
