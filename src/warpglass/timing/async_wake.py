"""Completes asynchronous operations on their SM, and wakes the warps that wait for them."""

from warpglass.engine.mbarriers import has_passed
from warpglass.engine.state import NARROW
from warpglass.native.primitives import NEVER, compiled, copy_bytes, lowest_bit, uint32s
from warpglass.native.structs import size_of
from warpglass.records.asynchronous import Route, Update
from warpglass.records.counters import Stall
from warpglass.records.execution import Event
from warpglass.timing.async_issue import apply, close_group, counter_of, expect_lane
from warpglass.timing.async_state import Awaited, Due
from warpglass.timing.issue import prepare
from warpglass.timing.pipes import choose_warp
from warpglass.timing.state import Flight, Pending, Sm, Thread

_DUE_SIZE = size_of(Due)


@compiled
def _resume(sm: Sm, flight: Flight, reason: int, time: int) -> None:
    sm.unit.waiters[flight.warp.slot].awaited = Awaited.NOTHING
    flight.warp.at_barrier = 0
    flight.held_until = time
    flight.held_reason = reason


@compiled
def absorb_async(thread: Thread, sm: Sm, event: Pending) -> None:
    """Events are absorbed in order, so the times of the warp's earlier copies are known."""
    flight = event.flight
    waiter = sm.unit.waiters[flight.warp.slot]
    if event.event == Event.BULK:
        waiter.pending_bulk -= 1
        if event.request.arguments[0] == Route.TO_GLOBAL:
            waiter.bulk_done = max(waiter.bulk_done, event.left)
    elif event.event == Event.COMMIT_GROUP:
        counter = counter_of(event.timed)
        flight.counter_pending[counter] -= 1
        done = close_group(sm, flight, counter, event.left, event.lane)
        if waiter.awaited == Awaited.GROUP and waiter.token == event.left:
            _resume(sm, flight, Stall.LONG_SCOREBOARD, done)
    elif event.event == Event.MBARRIER and event.request.arguments[0] & Update.AFTER_COPIES:
        for lane in range(NARROW):
            if event.request.lanes >> lane & 1:
                expect_lane(flight.warp.block, event.request, lane, max(flight.loads_done, thread.chip.now))


@compiled
def wake_due(thread: Thread, sm: Sm) -> None:
    """Carries out what is due at `sm.due_time`."""
    unit, time = sm.unit, sm.due_time
    sm.due_time = NEVER
    kept = 0
    for index in range(unit.due_count):
        due = unit.due[index]
        if due.time <= time:
            apply(due)
            continue
        sm.due_time = min(sm.due_time, due.time)
        if kept < index:
            copy_bytes(unit.due[kept].address, due.address, _DUE_SIZE)
        kept += 1
    unit.due_count = kept
    watching = unit.watching
    while watching:
        place = lowest_bit(watching)
        watching &= watching - 1
        flight, waiter = sm.flights[place], unit.waiters[place]
        block = flight.warp.block
        if waiter.awaited == Awaited.CLUSTER and block.cluster_released >= flight.warp.cluster_arrivals:
            _resume(sm, flight, Stall.BARRIER, time + thread.figures.barrier_latency)
        elif waiter.awaited == Awaited.PHASE and has_passed(block, waiter.barrier, waiter.token):
            uint32s(waiter.predicate)[0] |= waiter.lanes
            _resume(sm, flight, Stall.LONG_SCOREBOARD, time + thread.figures.shared_latency)
        elif waiter.until <= time:
            _resume(sm, flight, Stall.LONG_SCOREBOARD, time)
        else:
            sm.due_time = min(sm.due_time, waiter.until)
            continue
        unit.watching &= ~(1 << place)
        prepare(thread, sm, flight)
        choose_warp(flight.scheduler)
