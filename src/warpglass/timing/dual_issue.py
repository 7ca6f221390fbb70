"""What follows an issue where a scheduler dispatches two instructions, shares pipes, or rotates its warps."""

from warpglass.engine.state import INSTRUCTION_SIZE
from warpglass.native.primitives import compiled
from warpglass.records.counters import Stall
from warpglass.records.execution import Role
from warpglass.timing.pipes import choose_warp, is_queued
from warpglass.timing.scoreboard import TIME_SHIFT, latest_operand
from warpglass.timing.state import SCHEDULER_WARPS, Flight, Scheduler, Sm, Thread, Timed


@compiled
def _can_follow(thread: Thread, flight: Flight, first: Timed, second: Timed, time: int) -> bool:
    """Whether a warp's next instruction can go in the same clock as the one that has just issued."""
    scheduler = flight.scheduler
    return (
        flight.warp.pc == scheduler.last_pc + INSTRUCTION_SIZE
        and scheduler.ready[flight.position] == time + thread.figures.issue_interval
        and first.role != Role.BRANCH
        and not (first.is_alone or second.is_alone or second.wait_mask)
        and not (is_queued(first) and is_queued(second))
        and max(flight.held_until, flight.fetched_at) <= time
        and min(scheduler.free[second.first], scheduler.free[second.second]) <= time
        and latest_operand(flight, second) >> TIME_SHIFT <= time
    )


@compiled
def _send_to_back(scheduler: Scheduler, position: int) -> None:
    age = scheduler.age[position]
    for other in range(SCHEDULER_WARPS):
        scheduler.age[other] -= int(scheduler.age[other] > age)
    scheduler.age[position] = SCHEDULER_WARPS - 1
    scheduler.favourite = -1


@compiled
def follow_issue(thread: Thread, sm: Sm, scheduler: Scheduler, position: int, time: int) -> None:
    """Chooses what the scheduler issues next: the second of a pair, or else as `choose_warp` does."""
    figures = thread.figures
    flight = sm.flights[position * figures.schedulers_per_sm + scheduler.index]
    index = (scheduler.last_pc - thread.context.launch.program) // INSTRUCTION_SIZE
    issued, following = thread.timed[index], thread.timed[index + 1]
    for other in range(figures.schedulers_per_sm if issued.is_alone else 0):
        if other != scheduler.index:  # If it has issued in this clock already, it loses the next.
            sm.schedulers[other].floor = max(sm.schedulers[other].floor, time) + figures.issue_interval
            choose_warp(sm.schedulers[other])
    may_pair = figures.issue_width > 1 and not scheduler.is_in_pair
    scheduler.is_in_pair = int(may_pair and _can_follow(thread, flight, issued, following, time))
    if scheduler.is_in_pair:
        # The pair's clocks are charged once, to its first instruction.
        flight.charged_until = time
        following.stalls[Stall.SELECTED] -= figures.issue_interval
        sm.turn = scheduler.index
    else:
        sm.turn = sm.last_sharer if sm.last_sharer else sm.turn
        if figures.rotates_warps:
            _send_to_back(scheduler, position)
        choose_warp(scheduler)
