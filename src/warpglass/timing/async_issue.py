"""Starts asynchronous operations, and suspends the warps that wait for them."""

from warpglass.engine.asynchronous import perform
from warpglass.engine.clusters import least_arrivals
from warpglass.engine.mbarriers import check_barriers, owner_of, test_phase, update, update_lane
from warpglass.engine.state import INSTRUCTION_SIZE, NARROW, Block, Request
from warpglass.native.primitives import NEVER, compiled, lowest_bit, view
from warpglass.records.asynchronous import Update
from warpglass.records.counters import Stall
from warpglass.records.execution import Event
from warpglass.timing.async_state import GROUPS, MOST_DUE, Awaited, Due
from warpglass.timing.events import keep_request, post
from warpglass.timing.state import NO_COUNTER, Flight, Kind, Pending, Slot, Sm, Thread, Timed

_LONGEST_TRY = 4000  # Clocks for which a try_wait sleeps. NVIDIA says only that there is a limit.


@compiled
def look_at(sm: Sm, time: int) -> None:
    sm.due_time = min(sm.due_time, time)
    sm.next_time = min(sm.next_time, time)


@compiled
def apply(due: Due) -> None:
    if due.block.number != due.number:
        return
    if due.released:
        due.block.cluster_released = max(due.block.cluster_released, due.released)
    else:
        update(due.block, due.barrier, due.flags, due.arrivals, due.size)


@compiled
def expect(block: Block, time: int) -> Due:
    """A change for the caller to fill in. Only between quanta may the block be another SM's."""
    sm = view(Slot, block.owner).sm
    unit = sm.unit
    if unit.due_count == MOST_DUE:  # The last one comes early.
        unit.due_count -= 1
        apply(unit.due[unit.due_count])
    due = unit.due[unit.due_count]
    unit.due_count += 1
    due.time = time
    due.block = block
    due.number = block.number
    due.released = due.flags = due.arrivals = 0
    look_at(sm, time)
    return due


@compiled
def expect_lane(block: Block, request: Request, lane: int, time: int) -> None:
    """A lane of Event.MBARRIER."""
    due = expect(block, time)
    due.barrier = request.values[lane]
    due.flags = request.arguments[0]
    due.arrivals = request.data[lane]
    due.size = request.data[NARROW + lane]


@compiled
def _post(sm: Sm, flight: Flight, timed: Timed, event: int, time: int) -> Pending:
    pending = post(sm, Kind.ASYNCHRONOUS, flight, time)
    pending.event = event
    pending.timed = timed
    pending.left = flight.warp.pc  # For a fault, until the commit puts the time of completion here.
    return pending


@compiled
def _suspend(sm: Sm, flight: Flight, awaited: int, until: int) -> None:
    waiter = sm.unit.waiters[flight.warp.slot]
    waiter.awaited = awaited
    waiter.until = until
    flight.warp.at_barrier = 1
    if awaited != Awaited.GROUP:
        sm.unit.watching |= 1 << flight.warp.slot
        look_at(sm, until)


@compiled
def _update_barriers(thread: Thread, sm: Sm, flight: Flight, timed: Timed, time: int) -> None:
    context, warp = thread.context, flight.warp
    request = context.request
    later = 0
    lanes = request.lanes
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        if not request.arguments[0] & Update.AFTER_COPIES:
            if owner_of(context, warp, lane).address == warp.block.address:
                update_lane(context, warp, lane)
            else:
                later |= 1 << lane
        elif flight.pending_loads:
            later |= 1 << lane
        else:
            expect_lane(warp.block, request, lane, max(flight.loads_done, time))
    if later:
        request.lanes = later
        keep_request(sm, _post(sm, flight, timed, Event.MBARRIER, time), request)
    if sm.unit.watching:
        look_at(sm, time)


@compiled
def _test(thread: Thread, sm: Sm, flight: Flight, time: int) -> None:
    request = thread.context.request
    if test_phase(thread.context, flight.warp) != request.lanes or not request.arguments[1]:
        return
    first = lowest_bit(request.lanes)
    for lane in range(NARROW):
        differs = request.values[lane] != request.values[first] or request.data[lane] != request.data[first]
        if differs and request.lanes >> lane & 1:
            return
    waiter = sm.unit.waiters[flight.warp.slot]
    waiter.barrier = request.values[first]
    waiter.token = request.data[first]
    waiter.predicate = flight.warp.address + request.arguments[0]
    waiter.lanes = request.lanes
    _suspend(sm, flight, Awaited.PHASE, time + _LONGEST_TRY)


@compiled
def counter_of(timed: Timed) -> int:
    return timed.read_counter if timed.write_counter == NO_COUNTER else timed.write_counter


@compiled
def close_group(sm: Sm, flight: Flight, counter: int, place: int, is_bulk: int) -> int:
    """Notes when a group completes, once that is known of all the copies before it."""
    waiter = sm.unit.waiters[flight.warp.slot]
    done = waiter.bulk_done if is_bulk else flight.loads_done
    waiter.groups[place] = done
    flight.counter_free[counter] = max(flight.counter_free[counter], done)
    return done


@compiled
def _commit_group(sm: Sm, flight: Flight, timed: Timed, is_bulk: int, time: int) -> None:
    waiter, counter = sm.unit.waiters[flight.warp.slot], counter_of(timed)
    place = counter * GROUPS + waiter.committed[counter] % GROUPS
    waiter.committed[counter] += 1
    if waiter.pending_bulk if is_bulk else flight.pending_loads:
        waiter.groups[place] = NEVER
        flight.counter_pending[counter] += 1
        pending = _post(sm, flight, timed, Event.COMMIT_GROUP, time)
        pending.left = place
        pending.lane = is_bulk
    else:
        close_group(sm, flight, counter, place, is_bulk)


@compiled
def _wait_for_groups(sm: Sm, flight: Flight, counter: int, allowed: int) -> None:
    waiter = sm.unit.waiters[flight.warp.slot]
    waiter.token = counter * GROUPS + (waiter.committed[counter] - 1 - allowed) % GROUPS
    if waiter.groups[waiter.token] == NEVER:
        _suspend(sm, flight, Awaited.GROUP, NEVER)
    else:
        flight.held_until = waiter.groups[waiter.token]
        flight.held_reason = Stall.LONG_SCOREBOARD


@compiled
def tell_cluster(thread: Thread, sm: Sm, flight: Flight, timed: Timed, time: int) -> None:
    """Call when a warp has reached the cluster's barrier, or has ended."""
    block = flight.warp.block
    arrivals = least_arrivals(thread.context.launch, block)
    if arrivals > block.cluster_sent:
        block.cluster_sent = arrivals
        _post(sm, flight, timed, Event.CLUSTER_ARRIVE, time).left = arrivals


@compiled
def issue_async(thread: Thread, sm: Sm, flight: Flight, timed: Timed, event: int, time: int) -> int:
    """Moves the warp past the instruction. Returns a fault, or Event.NONE."""
    context, warp = thread.context, flight.warp
    request = context.request
    if event == Event.MBARRIER or event == Event.TEST_PHASE:
        fault = check_barriers(context)
        if fault:
            return fault
        if event == Event.MBARRIER:
            _update_barriers(thread, sm, flight, timed, time)
        else:
            _test(thread, sm, flight, time)
    elif event == Event.BULK or event == Event.SEND:
        flight.has_accessed = 1
        sm.unit.waiters[warp.slot].pending_bulk += int(event == Event.BULK)
        keep_request(sm, _post(sm, flight, timed, event, time), request)
    elif event == Event.COMMIT_GROUP:
        _commit_group(sm, flight, timed, request.arguments[0], time)
    elif event == Event.WAIT_GROUPS:
        _wait_for_groups(sm, flight, request.arguments[0], request.arguments[1])
    elif event == Event.CLUSTER_ARRIVE:
        warp.cluster_arrivals += 1
        tell_cluster(thread, sm, flight, timed, time)
    elif event == Event.CLUSTER_WAIT:
        if warp.block.cluster_released < warp.cluster_arrivals:
            _suspend(sm, flight, Awaited.CLUSTER, NEVER)
    else:
        return perform(context, warp, event, False)
    warp.pc += INSTRUCTION_SIZE
    return Event.NONE
