"""`predict`: a launch's time from a few SMs in detail. Memory is left as it was."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from math import ceil, hypot

import numpy as np

from warpglass.engine.journal import Journal
from warpglass.engine.launch import Execution
from warpglass.engine.runner import LIBRARY as RUN_LIBRARY
from warpglass.errors import Error, KernelFault
from warpglass.records.counters import Measurement, Sample
from warpglass.records.launch import Watch
from warpglass.sampling.extrapolate import scale_counters, steady_pace, tail_blocks
from warpglass.sampling.plan import Budget, Census, make_plan, spread_out, take_census
from warpglass.sampling.sharing import measure_sharing
from warpglass.sampling.survey import LIBRARY as SURVEY_LIBRARY
from warpglass.sampling.survey import Survey
from warpglass.timing.assembly import Portion, WarmCaches
from warpglass.timing.schedule import Timetable
from warpglass.timing.simulator import LIBRARY as MODEL_LIBRARY
from warpglass.timing.simulator import Simulator

_ANCHORS, _IRREGULAR_ANCHORS = 4, 32  # Blocks whose footprints are compared with their neighbours'.
_BASE_UNCERTAINTY = 0.03  # Of any sample, against the full model.
_BLIND_UNCERTAINTY = 0.25  # Of what is extrapolated with no knowledge of the blocks to come.
_UNSEEN_END_UNCERTAINTY = 0.15  # Of the last wave.
_QUIET_SECONDS = 2
_SURVEY_SECONDS = 1.5
_OPENING_WAVES = 4
BUDGET = Budget()
LIBRARIES = (MODEL_LIBRARY, RUN_LIBRARY, SURVEY_LIBRARY)


class Predictor:
    def __init__(
        self, execution: Execution, timetable: Timetable, watch: Watch, budget: Budget | None = None
    ) -> None:
        self._budget = budget or BUDGET
        self._execution = execution
        self._timetable = timetable
        self._watch = watch
        self._journal = Journal(execution.memory)
        for library in LIBRARIES:  # Compiling them is no part of the timeout.
            library.prepare()
        for library in LIBRARIES:
            library.load()
        self._started = time.monotonic()
        self._has_announced = False
        self.census: Census | None = None  # Another prediction of the same launch can lend its own.

    def predict(self) -> Measurement:
        try:
            try:
                if sampled := self._from_sample():
                    return sampled
            except KernelFault as fault:
                # Alone, blocks that need earlier ones hang or go astray. A real fault will come again.
                if fault.kind == "timeout":
                    raise
            self._journal.undo()
            return self._from_opening()
        finally:
            self._journal.undo()

    def _quiet(self) -> Watch:
        """The caller's timeout runs over all stages, and the sample's printf is not the program's."""
        return replace(self._watch, output=lambda text: None, progress=self._announce, started=self._started)

    def _announce(self, share: float) -> None:
        """How far one stage has come says nothing of the whole."""
        if not self._has_announced and time.monotonic() - self._started > _QUIET_SECONDS:
            self._has_announced = True
            name = self._execution.executable.info.readable_name
            logging.getLogger("warpglass").info("Predicting %s from a sample of its blocks", name)

    def _from_sample(self) -> Measurement | None:
        execution, budget = self._execution.by_cluster(), self._budget
        blocks = execution.shape.blocks
        if self._execution.shape.cooperative:  # No block can run alone.
            return None
        survey = Survey(
            self._execution, self._journal, self._quiet(), budget.traced_lines, self._timetable.timed
        )
        census = self.census = self.census or take_census(execution, survey, budget)
        is_affordable = census.work * execution.launch.slot_count * _OPENING_WAVES < budget.opening
        if census.is_queue or census.work * blocks <= budget.whole or (census.converses and is_affordable):
            return None
        if census.converses:
            census = replace(census, uncertainty=max(census.uncertainty, _BLIND_UNCERTAINTY))
        affordable = max(int(budget.first_survey / census.work / 4), 1)  # Each has up to three neighbours.
        anchors = spread_out(blocks, min(_IRREGULAR_ANCHORS if census.is_irregular else _ANCHORS, affordable))
        self._journal.undo()
        plan = make_plan(execution, census, budget)
        sharing, own_rows = measure_sharing(
            execution, survey, anchors, plan.run, int(budget.trace / census.work)
        )
        self._journal.undo()

        portion = Portion(plan.share, sharing, plan.run * self._execution.shape.blocks // blocks, own_rows)
        simulator = self._simulator(plan.order, plan.sms, portion)
        limit = budget.longest * census.instructions / census.work
        is_whole = simulator.run_until(lambda: simulator.checkpointed > limit)
        return self._extrapolate(simulator, census, plan.share, is_whole)

    def _extrapolate(self, simulator: Simulator, census: Census, share: float, is_whole: bool) -> Measurement:
        execution, sample = self._execution, simulator.measurement()
        blocks, launch = execution.shape.blocks, simulator.execution.launch
        issued = simulator.issued
        surveyed = census.instructions / launch.cluster_blocks
        mean = issued / launch.blocks if is_whole and not census.is_irregular else surveyed
        missing = mean * blocks * share - issued
        pace = steady_pace(*simulator.block_starts(), launch.slot_count)
        if not is_whole:
            on_one_sm, tail = ceil(blocks / execution.launch.sm_count), 0.0
            if execution.device.favours_old_blocks and simulator.finished_blocks() < launch.sm_count:
                tail = tail_blocks(simulator.recent_shares(), on_one_sm)
            missing = mean * (on_one_sm + tail) * launch.sm_count - issued
            if simulator.finished_blocks() < 2 * launch.slot_count:
                pace = steady_pace(*simulator.checkpoints(), 1)
        # With a single wave the busiest SM decides, and the sample holds it.
        extra = missing * pace.clocks if pace else 0
        cycles = max(round(sample.cycles + extra), 1)
        doubt = hypot(pace.uncertainty * extra / cycles if pace else 0, 2 * census.uncertainty)
        doubt += _BASE_UNCERTAINTY * (1 + 2 * census.is_irregular)
        if not is_whole:  # Schedulers favour some warps, and how the others fare once those end was not seen.
            doubt += _UNSEEN_END_UNCERTAINTY * execution.launch.slot_count / blocks
        whole = scale_counters(sample, execution.device, blocks, mean * blocks / issued, share, cycles)
        return replace(whole, sample=Sample(launch.blocks, launch.sm_count, issued, doubt))

    def _from_opening(self) -> Measurement:
        """The whole GPU from the first block on: exact if it ends within the budget."""
        execution = self._execution
        blocks, resident = execution.shape.blocks, execution.launch.slot_count
        simulator = self._simulator(None, execution.device.sm_count, None)

        def is_enough() -> bool:
            finished = simulator.finished_blocks()
            return (
                simulator.issued == simulator.checkpointed > self._budget.opening
                and _OPENING_WAVES * resident <= finished < blocks / 2
            )

        if simulator.run_until(is_enough):
            return simulator.measurement()
        sample = simulator.measurement()
        factor = blocks / (simulator.finished_blocks() + resident / 2)
        pace = steady_pace(*simulator.block_starts(), resident)
        extra = (factor - 1) * simulator.issued * (pace.clocks if pace else 0)
        cycles = round(sample.cycles + extra)
        whole = scale_counters(sample, execution.device, blocks, factor, 1, cycles)
        seen = Sample(
            simulator.finished_blocks(),
            execution.device.sm_count,
            simulator.issued,
            _BLIND_UNCERTAINTY * extra / cycles,
        )
        return replace(whole, sample=seen)

    def _simulator(self, order: np.ndarray | None, sms: int, portion: Portion | None) -> Simulator:
        execution = self._execution.subset(order, sms, self._journal)
        return Simulator(execution, self._quiet(), self._timetable, WarmCaches(), portion)


def size_estimator(execution: Execution) -> Callable[[], int | None]:
    """For showing progress: a launch's instructions, from a block surveyed once it proves long."""
    started = time.monotonic()

    @cache
    def survey_one() -> int | None:
        journal = Journal(execution.memory)
        try:
            survey = Survey(execution, journal, Watch(timeout=_SURVEY_SECONDS, output=lambda text: None))
            clusters = execution.by_cluster().shape.blocks
            survey.count([clusters // 2])
            return survey.instructions[clusters // 2] * clusters
        except Error:  # It takes too long, or needs other blocks.
            return None
        finally:
            journal.undo()

    return lambda: survey_one() if time.monotonic() - started > _SURVEY_SECONDS else None
