"""Runs single blocks of a launch at about half of `run`'s speed, to learn their work and their footprint."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from warpglass.engine.journal import Journal
from warpglass.engine.launch import Execution
from warpglass.engine.runner import Runner
from warpglass.native.library import Library
from warpglass.native.structs import table_of, zeroed
from warpglass.records.execution import Role
from warpglass.records.launch import Watch
from warpglass.sampling import survey_driver
from warpglass.sampling.survey_driver import Observer, Tally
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
    """Blocks run on memory as earlier ones left it. The caller undoes the journal.

    A footprint holds `most_lines`, which is a power of two, and follows the reliefs in `timed`.
    """

    def __init__(
        self,
        execution: Execution,
        journal: Journal,
        watch: Watch,
        most_lines: int = 1,
        timed: np.ndarray | None = None,
    ) -> None:
        self._execution = execution
        self._journal = journal
        self._watch = watch
        self._keys, self._masks, self._touched = (zeroed(16 * most_lines).view(np.int64) for _ in range(3))
        self._taken = zeroed(8 * most_lines).view(np.int64)
        self._observer = Observer.new(
            handlers=execution.executable.table, keys=self._keys, masks=self._masks, taken=self._taken
        )
        self._observer.fill(touched=self._touched, most_lines=most_lines)
        self.most_lines = most_lines
        self._timed = 0 if timed is None else timed
        self.instructions: dict[int, int] = {}  # By block, in the order of the survey.
        self.work: dict[int, int] = {}
        self.spent = 0  # On counting.

    @property
    def exchanges(self) -> int:
        """Global atomics and volatile loads whose result a block went on to use."""
        return self._observer.exchanges

    def count(self, blocks: Iterable[int]) -> None:
        """Adds their instructions and their work."""
        if fresh := [block for block in dict.fromkeys(blocks) if block not in self.instructions]:
            for block, (instructions, lines) in zip(fresh, self._run(fresh).tolist(), strict=True):
                self.instructions[block] = instructions
                self.work[block] = instructions + _LINE_WEIGHT * lines
                self.spent += self.work[block]

    def footprint(self, block: int) -> Footprint:
        return next(self.footprints([range(block, block + 1)]))

    def footprints(self, stretches: Iterable[range]) -> Iterator[Footprint]:
        """What all the blocks so far have touched, after each stretch."""
        places = self._taken[: self._observer.taken_count]
        self._keys[places] = self._masks[places] = 0
        self._observer.fill(taken_count=0, ages=[0] * SM_WARPS)
        for blocks in stretches:
            self._observer.fill(is_tracing=1, timed=self._timed)
            self._run(blocks)
            self._observer.fill(is_tracing=0, timed=0)
            places = self._taken[: self._observer.taken_count]
            yield Footprint(self._keys[places], self._masks[places], self._touched[places])

    def _run(self, blocks: Sequence[int]) -> np.ndarray:
        """One after another. Gives each one's instructions and requested lines."""
        execution = self._execution.subset(np.array(blocks), sms=1, journal=self._journal)
        execution.launch.slot_count = execution.launch.cluster_blocks
        execution.use_table(execution.executable.stepping_table)
        runner = Runner(execution, self._watch)
        tallies = table_of(Tally, 1 + len(blocks))
        worker = runner.step_with(LIBRARY.address(survey_driver.step), self._observer)
        self._observer.fill(worker=worker, tally=tallies, cluster=-1)
        runner.run()
        program, launch = execution.executable.program, execution.launch
        if program.instructions[program.entry].role == Role.SETUP:  # The cycle model does not issue it.
            tallies["instructions"] -= launch.block_warps * launch.cluster_blocks
        return np.column_stack((tallies["instructions"], tallies["lines"]))[1:]
