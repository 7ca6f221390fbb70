"""A scheduler's pipes, memory-instruction queue and register banks, and its choice of the next warp."""

from warpglass.native.primitives import NEVER, compiled, skip
from warpglass.records.execution import Role
from warpglass.timing.state import (
    BANKS,
    MOST_QUEUED,
    NO_PIPE,
    QUEUE,
    SCHEDULER_WARPS,
    WARP_ROW,
    Scheduler,
    Sm,
    Thread,
    Timed,
)

# Strict ranks would let spinning warps starve the one that they wait for, which no real GPU does.
_LONGEST_NEGLECT = 4096
_RANK_SHIFT, _TIME_SHIFT = 5, 17
_DISTANT = 1 << 45  # Stands for NEVER, which has no room for the shift.


@compiled
def _best_of_row(scheduler: Scheduler, start: int) -> int:
    floor = max(scheduler.floor, scheduler.banks_free)
    best = _DISTANT << _TIME_SHIFT
    # Read inside the loop, these would be gathered for each warp.
    last, turn_mask, favourite = scheduler.last_position, scheduler.turn_mask, scheduler.favourite
    for offset in range(WARP_ROW):
        position = start + offset
        ready = scheduler.ready[position]
        time = max(max(ready, floor), min(scheduler.first_free[position], scheduler.second_free[position]))
        turn = (position - last - 1) & turn_mask
        rank = scheduler.age[position] * SCHEDULER_WARPS + turn + 2
        rank = 1 if position == favourite else rank
        rank = 0 if ready < floor - _LONGEST_NEGLECT else rank
        best = min(best, min(time, _DISTANT) << _TIME_SHIFT | rank << _RANK_SHIFT | position)
    return best


@compiled
def choose_warp(scheduler: Scheduler) -> None:
    """Stays with the last warp while it is ready, and otherwise takes the first in rank that is."""
    best = _best_of_row(scheduler, 0)
    if scheduler.has_two_rows:
        best = min(best, _best_of_row(scheduler, WARP_ROW))
    time = best >> _TIME_SHIFT
    scheduler.next_time = (time + scheduler.clock_mask) & ~scheduler.clock_mask if time < _DISTANT else NEVER
    scheduler.next_position = best & (SCHEDULER_WARPS - 1)


@compiled
def _throttle_row(scheduler: Scheduler, start: int, resource: int, time: int, until: int) -> None:
    for offset in range(WARP_ROW):
        position = start + offset
        first, second = scheduler.first_free[position], scheduler.second_free[position]
        before = max(max(scheduler.ready[position], time + 1), min(first, second))
        first = until if scheduler.first[position] == resource else first
        second = until if scheduler.second[position] == resource else second
        scheduler.first_free[position] = first
        scheduler.second_free[position] = second
        scheduler.throttled[position] += max(min(first, second) - before, 0)


@compiled
def occupy(scheduler: Scheduler, resource: int, time: int, until: int) -> None:
    """Marks a pipe or the queue busy, and adds that to the throttling of the warps that need it."""
    scheduler.free[resource] = until
    if until > time + 1:
        _throttle_row(scheduler, 0, resource, time, until)
        if scheduler.has_two_rows:
            _throttle_row(scheduler, WARP_ROW, resource, time, until)


@compiled
def _deny_sharers(scheduler: Scheduler, pipe: int, sharers: int, time: int, until: int) -> None:
    """The others lose the pipe in this very clock, and come first when it is next free."""
    for flipped in range(1, sharers):
        other = scheduler.sm.schedulers[scheduler.index ^ flipped]
        occupy(other, pipe, time - 1, until)
        choose_warp(other)
        scheduler.sm.last_sharer = scheduler.index + 1


@compiled
def note_pipe(thread: Thread, pipe: int, start: int, end: int) -> None:
    """For the detail window, if the instruction is in it."""
    thread.taken_pipe = pipe
    thread.taken_from = start
    thread.taken_until = end


@compiled
def enter_pipe(thread: Thread, scheduler: Scheduler, timed: Timed, time: int) -> None:
    takes_first = scheduler.free[timed.first] <= time
    pipe = timed.first if takes_first else timed.second
    hold = timed.hold if takes_first else timed.second_hold
    thread.pipe_instructions[pipe] += 1
    thread.pipe_busy[pipe] += hold
    if pipe != NO_PIPE:
        occupy(scheduler, pipe, time - timed.is_beside, time + hold)
        note_pipe(thread, pipe, time, time + hold)
        if timed.shares_pipe:
            _deny_sharers(scheduler, pipe, thread.figures.pipe_schedulers[pipe], time, time + hold)


@compiled
def is_queued(timed: Timed) -> bool:
    return QUEUE <= timed.first < NO_PIPE


@compiled
def enter_queue(thread: Thread, sm: Sm, scheduler: Scheduler, timed: Timed, passes: int, time: int) -> int:
    """Queues an instruction for a pipe that the whole SM shares. Returns when its last pass starts."""
    figures = thread.figures
    turn = max(time, sm.pipe_free[timed.pipe])  # Other schedulers can use the pipe until this one is ready.
    start = max(turn, scheduler.queue_free)
    hold = max(timed.hold, passes)
    sm.pipe_free[timed.pipe] = turn + hold
    pass_clocks = figures.scheduler_pass_clocks if timed.role == Role.MEMORY and not timed.is_constant else 1
    interval = max(figures.memory_queue_interval, passes * pass_clocks if pass_clocks > 1 else 0)
    note_pipe(thread, timed.pipe, turn, turn + hold)
    thread.pipe_instructions[timed.pipe] += 1
    thread.pipe_busy[timed.pipe] += timed.hold
    scheduler.queue_free = max(time, scheduler.queue_free) + interval
    which = timed.first - QUEUE
    queue, head = skip(scheduler.queues, which * MOST_QUEUED), scheduler.queue_heads[which]
    queue[head] = start
    head = scheduler.queue_heads[which] = head + 1 if head + 1 < figures.memory_queue_depth else 0
    occupy(scheduler, timed.first, time, max(queue[head] + 1, scheduler.free[timed.first]))
    return start + (max(passes, 1) - 1) * pass_clocks


@compiled
def read_operands(thread: Thread, scheduler: Scheduler, timed: Timed, is_reusing: bool, time: int) -> None:
    """Each bank reads one operand a clock. Issue waits while one is further behind than the window allows."""
    latest = 0
    for bank in range(BANKS):
        scheduler.bank_free[bank] = (
            max(scheduler.bank_free[bank], time) + timed.bank_reads[is_reusing * BANKS + bank]
        )
        latest = max(latest, scheduler.bank_free[bank])
    latest -= thread.figures.register_read_window - 1
    scheduler.banks_free = max(latest, time + timed.dispatch_clocks) if timed.dispatch_clocks > 1 else latest
