"""Spreads a launch's blocks over host threads, for results only."""

from functools import partial

from warpglass.engine import run_driver
from warpglass.engine.launch import Execution
from warpglass.engine.run_driver import Queue, Worker
from warpglass.engine.state import INSTRUCTION_SIZE, Block
from warpglass.engine.supervisor import Driver, side_by_side
from warpglass.errors import Error
from warpglass.native.library import Library
from warpglass.native.structs import Struct, bytes_at, size_of
from warpglass.records.execution import Event
from warpglass.records.launch import Watch

LIBRARY = Library(run_driver.__name__, "the engine", ("records", "engine"))
# Long runs of blocks keep the host's prefetcher ahead, and threads out of each other's cache lines.
_LARGEST_BATCH = 256
_BATCHES = 32  # For each thread at least, so that all end together.
_HOST_CALL_COST = 200  # In fuel.


class Runner(Driver):
    _FUEL_GROWTH = 1024  # Each round costs threads a meeting, which a launch of a few milliseconds notices.

    def __init__(self, execution: Execution, watch: Watch) -> None:
        super().__init__(execution, watch)
        self._run_blocks = LIBRARY.function(run_driver.run_blocks)
        launch = execution.launch
        # Blocks that are all resident at once may wait for each other, so none may sit claimed but unstarted.
        shares = launch.blocks // (launch.cluster_blocks * execution.threads * _BATCHES)
        batch = max(1, min(shares, _LARGEST_BATCH)) if launch.blocks > launch.slot_count else 1
        self._queue = Queue.new(batch=batch * launch.cluster_blocks)
        self._at_start = [_snapshot(self._queue)]
        self._idle: list[Worker] = []
        self._workers = [self._new_worker()]

    def repeat(self, parameters: bytes, watch: Watch) -> bool:
        """Makes it ready for the same launch with other parameters, if that can be done."""
        if not self.execution.repeat(parameters):
            return False
        super().__init__(self.execution, watch)
        self._idle += self._workers[1:]
        del self._workers[1:]
        for view, contents in self._at_start:
            view[:] = contents
        return True

    def first_fuel(self) -> int:
        """A warp takes a unit or more. Where that rules out ending, the round need only show the pace."""
        launch, fuel = self.execution.launch, super().first_fuel()
        is_large = self.execution.threads > 1 and self.execution.shape.blocks * launch.block_warps > fuel
        return -(-fuel // 4) if is_large else fuel

    def advance(self, fuel: int, alone: bool) -> bool:
        while not alone and len(self._workers) < min(self.execution.threads, self.execution.launch.blocks):
            self._workers.append(self._idle.pop() if self._idle else self._new_worker())
        self._queue.fill(is_pausing=0)
        tasks = [partial(self._work, worker, fuel) for worker in self._workers]
        outcomes = side_by_side(tasks, partial(self._queue.fill, is_pausing=1)) if tasks[1:] else [tasks[0]()]
        errors = [
            (worker.current.number, outcome)
            for worker, outcome in zip(self._workers, outcomes, strict=True)
            if isinstance(outcome, Exception)
        ]
        if errors:
            raise min(errors, key=lambda each: each[0])[1]
        return all(outcomes)

    def step_with(self, step: int, observer: Struct) -> Worker:
        """Has one host thread call step(observer) in place of the chain of handlers."""
        (worker,) = self._workers
        self.execution.threads = 1
        worker.fill(step=step, observer=observer.address)
        worker.context.is_observed = 1
        return worker

    def opened_slots(self) -> int:
        return min(self._queue.next_slot[0], self.execution.launch.slot_count)

    def suspect_waiting(self) -> None:
        self._queue.is_eager = 1

    def finished_blocks(self) -> int:
        return sum(worker.finished for worker in self._workers)

    def blocks_if_all_ran(self) -> list[Block]:
        if any(worker.visits < worker.resident for worker in self._workers):
            return []
        for worker in self._workers:
            worker.visits = 0
        return self.execution.resident_blocks(self.opened_slots())

    def _new_worker(self) -> Worker:
        worker = Worker.new(queue=self._queue)
        worker.context.launch = self.execution.launch
        self._at_start.append(_snapshot(worker))
        return worker

    def _work(self, worker: Worker, fuel: int) -> bool | Exception:
        """Whether the worker has nothing left to do."""
        worker.fuel = fuel
        worker.context.is_contended = len(self._workers) > 1
        while (event := self._run_blocks(worker.address)) == Event.HOST_CALL:
            warp = worker.context.stopped_warp
            try:
                self.host_calls.serve(warp)
            except Error as error:
                return error
            warp.pc += INSTRUCTION_SIZE
            worker.fuel -= _HOST_CALL_COST
        return (
            event == Event.NONE if event in (Event.NONE, Event.BUDGET) else self.error(event, worker.context)
        )


def _snapshot(struct: Struct) -> tuple[memoryview, bytes]:
    view = bytes_at(struct.address, size_of(type(struct))).data
    return view, view.tobytes()
