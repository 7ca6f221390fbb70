"""Hands trials to an executor, and outlives its workers."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait

import msgspec

from warpglass import cores
from warpglass.errors import Error
from warpglass.tuning import trial
from warpglass.tuning.results import Outcome, Row

LOST = "WorkerLost"
_AHEAD = 256  # Tasks in flight on an executor whose size is not known.


def on_executor(
    executor: Executor, problem: trial.Problem, gpus: dict[str, str], waiting: Sequence[Row]
) -> Iterator[Row]:
    """`gpus` has what each row's GPU is opened by."""
    try:
        yield from _outcomes(executor, problem, gpus, deque(waiting), _AHEAD, [])
    except BrokenExecutor as error:
        raise Error(f"the executor broke, and the sweep can be resumed on another: {error}") from None


def on_processes(
    jobs: int | None, problem: trial.Problem, gpus: dict[str, str], waiting: Sequence[Row]
) -> Iterator[Row]:
    """A process that dies takes its pool along, so what was in flight is tried again, one at a time."""
    from loky import (
        ProcessPoolExecutor,
    )  # Unlike the standard one, it does not run the caller's script again.

    jobs = min(jobs or cores.count(), len(waiting))
    batches = deque([(deque(waiting), False)])
    while batches:
        queue, is_alone = batches.popleft()
        suspects: list[Row] = []
        pool = ProcessPoolExecutor(1 if is_alone else jobs)
        try:
            yield from _outcomes(pool, problem, gpus, queue, 2 * jobs, suspects)
        except BrokenExecutor:
            if is_alone:
                yield from (_lost(row, "its process died, perhaps for lack of memory") for row in suspects)
            else:
                batches += [(deque([row]), True) for row in suspects] + [(queue, False)] * bool(queue)
        finally:
            pool.shutdown(kill_workers=True)


def _outcomes(
    executor: Executor,
    problem: trial.Problem,
    gpus: dict[str, str],
    queue: deque[Row],
    ahead: int,
    suspects: list[Row],
) -> Iterator[Row]:
    """`suspects` holds the rows that have left the queue and have no outcome yet."""
    flying: dict[Future[Outcome | None], Row] = {}

    def submit(row: Row, sent: trial.Problem | None) -> None:
        flying[executor.submit(trial.attempt, row.problem, sent, gpus[row.gpu], row.variant)] = row

    try:
        # Until a worker has answered, more tasks would only be more requests for the problem.
        room = min(ahead, os.cpu_count() or 1)
        while queue or flying:
            while queue and len(flying) < room:
                suspects.append(queue.popleft())
                submit(suspects[-1], None)
            for future in wait(flying, return_when=FIRST_COMPLETED).done:
                row, error = flying.pop(future), future.exception()
                if isinstance(error, BrokenExecutor):
                    raise error
                if error is None and future.result() is None:
                    submit(row, problem)
                    continue
                room = min(room + 1, ahead)
                suspects.remove(row)
                yield (
                    _lost(row, repr(error))
                    if error
                    else msgspec.structs.replace(row, outcome=future.result())
                )
    finally:
        for future in flying:
            future.cancel()


def _lost(row: Row, message: str) -> Row:
    return msgspec.structs.replace(row, outcome=Outcome(failure=LOST, message=message))
