"""The part of asynchronous operations that reaches beyond an SM, and so happens between quanta."""

from warpglass.engine.access import copy_request
from warpglass.engine.asynchronous import send
from warpglass.engine.bulk import move_row, open_box
from warpglass.engine.clusters import peer
from warpglass.engine.mbarriers import owner_of
from warpglass.engine.state import NARROW, Block
from warpglass.native.primitives import NEVER, compiled, count_bits, lowest_bit
from warpglass.records.asynchronous import RANK_SHIFT, Route, Update
from warpglass.records.counters import Access
from warpglass.records.execution import SIGNAL_WORD, Event
from warpglass.timing.async_issue import expect, expect_lane
from warpglass.timing.l2 import request_line
from warpglass.timing.patterns import cover
from warpglass.timing.state import LINE_SHIFT, SECTOR_BYTES, Pending, Thread
from warpglass.timing.writes import transmit


@compiled
def _complete_bytes(block: Block, barrier: int, size: int, time: int) -> None:
    due = expect(block, time)
    due.barrier = barrier
    due.size = -size


@compiled
def _request_row(thread: Thread, event: Pending, start: int, length: int) -> int:
    """The copy engine asks L2 for one line a clock. Returns when the last answer is back."""
    unit, part = event.sm.unit, thread.bulk_line
    done = 0
    for line in range(start >> LINE_SHIFT, ((start + length - 1) >> LINE_SHIFT) + 1):
        cover(part, line, start, length)
        unit.free += 1
        done = max(done, request_line(thread, event, part))
        if event.access != Access.LOAD:
            leaves = transmit(thread, event.sm, count_bits(part.sectors), event.time)
            done = max(done, leaves + thread.figures.l2_latency)
    return done


@compiled
def _bulk(thread: Thread, event: Pending) -> int:
    context, figures, warp, unit = thread.context, thread.figures, event.flight.warp, event.sm.unit
    launch, box = context.launch, context.box
    fault = open_box(context)
    if fault:
        return fault
    event.access = context.request.access if box.route == Route.TO_GLOBAL else Access.LOAD
    unit.free = max(unit.free, event.time)
    size = box.rows * box.counts[0]
    done = 0
    for row in range(box.rows):
        fault = move_row(context, warp, row, False)
        if fault:
            return fault
        if box.route == Route.BETWEEN_BLOCKS:
            unit.free += int(size / SECTOR_BYTES * figures.port_write_cost)
        elif box.length:
            start = box.far + launch.regions[box.region].to_cache
            done = max(done, _request_row(thread, event, start, box.length))
        else:
            unit.free += 1
    flight_time = figures.cluster_latency if box.route == Route.BETWEEN_BLOCKS else figures.l2_latency
    event.left = done = max(max(done, unit.free + flight_time) + event.timed.latency, thread.chip.horizon)
    if box.route != Route.TO_L2:
        thread.chip.end = max(thread.chip.end, done)
        thread.asleep_until = max(thread.asleep_until, done)
    ranks = box.ranks
    while ranks:
        _complete_bytes(peer(launch, warp.block, lowest_bit(ranks)), box.barrier, size, done)
        ranks &= ranks - 1
    return Event.NONE


@compiled
def _reach_cluster_barrier(thread: Thread, block: Block, arrivals: int, time: int) -> None:
    launch = thread.context.launch
    before, block.cluster_heard = block.cluster_heard, arrivals
    least = NEVER
    for rank in range(launch.cluster_blocks):
        least = min(least, peer(launch, block, rank).cluster_heard)
    if before < least < NEVER:
        for rank in range(launch.cluster_blocks):
            expect(peer(launch, block, rank), time).released = least


@compiled
def commit_async(thread: Thread, event: Pending) -> int:
    """Returns a fault, or Event.NONE."""
    context, warp = thread.context, event.flight.warp
    request = context.request
    there = max(event.time + thread.figures.cluster_latency, thread.chip.horizon)
    if event.event == Event.CLUSTER_ARRIVE:
        _reach_cluster_barrier(thread, warp.block, event.left, there)
    if event.event == Event.CLUSTER_ARRIVE or event.event == Event.COMMIT_GROUP:
        return Event.NONE
    copy_request(request, event.request)
    following, warp.pc = warp.pc, event.left
    context.stopped_warp = warp
    fault = int(Event.NONE)
    if event.event == Event.BULK:
        fault = _bulk(thread, event)
    elif event.event == Event.SEND:
        fault = send(context, warp)
        for lane in range(NARROW):
            if not fault and request.lanes >> lane & 1:
                barrier = request.data[SIGNAL_WORD * NARROW + lane]
                _complete_bytes(
                    peer(context.launch, warp.block, barrier >> RANK_SHIFT), barrier, request.size, there
                )
    elif not request.arguments[0] & Update.AFTER_COPIES:
        for lane in range(NARROW):
            if request.lanes >> lane & 1:
                expect_lane(owner_of(context, warp, lane), request, lane, there)
    if not fault:
        warp.pc = following
    return fault
