"""Runs a driver in short rounds, between which Python sees Ctrl-C, the timeout, progress and livelock."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

from warpglass.engine import faults
from warpglass.engine.host_calls import HostCalls
from warpglass.engine.launch import Execution
from warpglass.engine.livelock import LivelockDetector
from warpglass.engine.state import Block, Context
from warpglass.errors import KernelFault
from warpglass.records.launch import Watch

T = TypeVar("T")

_ROUND_SECONDS = 0.05
_PATIENCE_SECONDS = 5
_FIRST_FUEL = 1000  # Small launches end within this, before any other thread is woken.
_MOST_FUEL = 1 << 18  # So that a round stays short when cheap work turns into costly work.


class Driver(ABC):
    _FUEL_GROWTH = 32  # From one round to the next, at most.

    def __init__(self, execution: Execution, watch: Watch) -> None:
        self.execution = execution
        self.host_calls = HostCalls(execution, watch.output)
        self._watch = watch
        self._has_waited = False

    @abstractmethod
    def advance(self, fuel: int, alone: bool) -> bool:
        """Does about `fuel` units of work, on one host thread if `alone`. True once the launch has ended."""

    @abstractmethod
    def finished_blocks(self) -> int: ...

    @abstractmethod
    def blocks_if_all_ran(self) -> list[Block]:
        """The resident blocks, if each has had a turn since this last gave any."""

    def first_fuel(self) -> int:
        return _FIRST_FUEL

    def progress(self) -> float:
        return self.finished_blocks() / self.execution.shape.blocks

    def error(self, event: int, context: Context) -> Exception:
        return faults.error_for(
            self.execution, event, context.stopped_warp, context.stopped_lane, context.request
        )

    def suspect_waiting(self) -> None:  # noqa: B027
        """No block has ended for a while: they may be waiting for some that have not started."""

    def run(self) -> None:
        self.run_until(lambda: False)

    def run_until(self, is_enough: Callable[[], bool]) -> bool:
        """Whether the launch ended first."""
        try:
            started = time.monotonic()
            self._check_timeout(started, started)
            return self.advance(self.first_fuel(), alone=True) or self._supervise(started, is_enough)
        finally:
            self.host_calls.flush()

    def _supervise(self, started: float, is_enough: Callable[[], bool]) -> bool:
        detector = LivelockDetector(self.execution)
        fuel, finished = self.first_fuel(), 0
        last = sampled = progressed = started
        while not is_enough():
            now = time.monotonic()
            growth = min(_ROUND_SECONDS / max(now - last, 1e-6), self._FUEL_GROWTH)
            fuel = max(1, min(int(fuel * growth), _MOST_FUEL))
            self.host_calls.flush(only_if_full=True)
            if self._watch.progress:
                self._watch.progress(self.progress())
            self._check_timeout(started, now)
            if self.finished_blocks() > finished:
                finished, sampled, progressed = self.finished_blocks(), now, now
                detector.reset()
            elif now - sampled > _ROUND_SECONDS and (blocks := self.blocks_if_all_ran()):
                if detector.is_stuck(blocks) and not self._let_others_run(is_stuck=True):
                    raise faults.deadlock(self.execution, blocks, self._livelock_cause(len(blocks)))
                if detector.still_samples or now - progressed > _PATIENCE_SECONDS:
                    self.suspect_waiting()
                sampled = time.monotonic()
            if self._has_waited:
                self._let_others_run(is_stuck=False)
            last = time.monotonic()
            if self.advance(fuel, alone=False):
                return True
        return False

    def _let_others_run(self, is_stuck: bool) -> bool:
        """Whether they may yet release the kernel. They can allocate, and launch even this kernel again."""
        if self._watch.meanwhile is None:
            return False
        self._has_waited = True
        execution = self.execution
        execution.workspace.give_up_slots()
        constants = execution.executable.banks[0]
        saved = constants.copy()
        is_hopeful = self._watch.meanwhile(is_stuck)
        constants[:] = saved
        execution.follow_memory()
        return is_hopeful

    def _check_timeout(self, started: float, now: float) -> None:
        timeout = self._watch.timeout
        if timeout is not None and now - (self._watch.started or started) > timeout:
            name = self.execution.executable.info.readable_name
            done = f"{self.finished_blocks():,} of {self.execution.shape.blocks:,} blocks had ended"
            raise KernelFault(f"{name} ran past its timeout of {timeout:g} s; {done}", "timeout")

    def _livelock_cause(self, resident: int) -> str:
        cause = "threads spin, and nothing that they wait for changes"
        unstarted = self.execution.shape.blocks - self.finished_blocks() - resident
        return (
            cause
            + f"; {unstarted:,} more blocks cannot start until one of the {resident:,} resident ends"
            * (unstarted > 0)
        )


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1024, "warpglass")  # It starts threads only as they are needed.


def side_by_side(tasks: Sequence[Callable[[], T]], stop: Callable[[], None]) -> list[T]:
    """Runs the first task on this thread. Native code is never left running on memory that may be freed."""
    others = []
    try:
        others = [_pool().submit(task) for task in tasks[1:]]
        first = tasks[0]()
        return [first, *(other.result() for other in others)]
    finally:
        stop()
        while others:
            try:
                others = list(wait(others).not_done)
            except KeyboardInterrupt:  # A second one; the first is on its way up.
                continue
