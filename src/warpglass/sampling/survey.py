"""Runs single blocks of a launch at about half of `run`'s speed, to learn their work and their footprint."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from warpglass.engine.journal import Journal
from warpglass.engine.launch import Execution
from warpglass.engine.runner import Runner
from warpglass.native.library import Library
from warpglass.native.structs import zeroed
from warpglass.records.execution import Role
from warpglass.records.launch import Watch
from warpglass.sampling import survey_driver
from warpglass.sampling.survey_driver import MOST_LINES, TABLE_BITS, Observer
from warpglass.timing.state import SM_WARPS

LIBRARY = Library(survey_driver.__name__, "the sampler", ("records", "engine", "timing", "sampling"))
_LINE_WEIGHT = 2  # A line that goes through L1 costs an SM about as much as this many instructions.


@dataclass(frozen=True)
class Footprint:
    """The cache lines that blocks touch, and a mask of the sectors in each."""

    lines: np.ndarray
    sectors: np.ndarray
    touched: np.ndarray  # When first, in instructions of the warp that does it.


class Survey:
    """Blocks run on memory as earlier ones left it. The caller undoes the journal."""

    def __init__(
        self, execution: Execution, journal: Journal, watch: Watch, timed: np.ndarray | None = None
    ) -> None:
        self._execution = execution
        self._journal = journal
        self._watch = watch
        self._keys, self._masks, self._touched = (zeroed(8 << TABLE_BITS).view(np.int64) for _ in range(3))
        self._taken = zeroed(8 * MOST_LINES).view(np.int64)
        self._observer = Observer.new(
            handlers=execution.executable.table, keys=self._keys, masks=self._masks, taken=self._taken
        )
        self._observer.fill(touched=self._touched, timed=0 if timed is None else timed)
        self.instructions: dict[int, int] = {}  # By block, in the order of the survey.
        self.work: dict[int, int] = {}

    @property
    def exchanges(self) -> int:
        """Global atomics and volatile loads whose result a block went on to use."""
        return self._observer.exchanges

    @property
    def spent(self) -> int:
        return self._observer.instructions + _LINE_WEIGHT * self._observer.lines_requested

    def count(self, block: int) -> int:
        """A block's instructions."""
        if block not in self.instructions:
            instructions, spent = self._observer.instructions, self.spent
            self._run(range(block, block + 1))
            self.instructions[block] = self._observer.instructions - instructions
            self.work[block] = self.spent - spent
        return self.instructions[block]

    def footprint(self, block: int) -> Footprint:
        return next(self.footprints([range(block, block + 1)]))

    def footprints(self, stretches: Iterable[range]) -> Iterator[Footprint]:
        """What all the blocks so far have touched, after each stretch."""
        places = self._taken[: self._observer.taken_count]
        self._keys[places] = self._masks[places] = 0
        self._observer.fill(taken_count=0, ages=[0] * SM_WARPS)
        for blocks in stretches:
            self._observer.is_tracing = 1
            self._run(blocks)
            self._observer.is_tracing = 0
            places = self._taken[: self._observer.taken_count]
            yield Footprint(self._keys[places], self._masks[places], self._touched[places])

    def _run(self, blocks: range) -> None:
        execution = self._execution.subset(np.array(blocks), sms=1, journal=self._journal)
        execution.use_table(execution.executable.stepping_table)
        runner = Runner(execution, self._watch)
        self._observer.worker = runner.step_with(LIBRARY.address(survey_driver.step), self._observer)
        runner.run()
        program = execution.executable.program
        if program.instructions[program.entry].role == Role.SETUP:  # The cycle model does not issue it.
            self._observer.instructions -= execution.launch.block_warps * len(blocks)
