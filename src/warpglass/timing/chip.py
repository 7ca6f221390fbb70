"""The whole GPU: quanta on any number of host threads, and between them the commit in (cycle, SM) order."""

from warpglass.engine.access import copy_request, transfer
from warpglass.engine.clusters import peer
from warpglass.engine.journal import save_pages
from warpglass.engine.state import Block
from warpglass.native.primitives import (
    NEVER,
    call,
    compare_exchange,
    compiled,
    entry_point,
    fetch_add,
    load_acquire,
    prefetch,
    store_release,
    view,
)
from warpglass.native.structs import CACHE_LINE
from warpglass.records.counters import Access
from warpglass.records.execution import Event
from warpglass.timing.async_commit import commit_async
from warpglass.timing.events import prefetch_request
from warpglass.timing.l2 import prefetch_tags, request_line
from warpglass.timing.levels import request_through_levels
from warpglass.timing.sm import advance_sm, reset
from warpglass.timing.state import Chip, Kind, Pending, Slot, Thread

_WORTH_SHARING = 256  # Instructions in a quantum.
_SPINS = 2000  # Before a waiting host thread offers its core to others.


@compiled
def _dispatch(chip: Chip, slot: Slot, earliest: int) -> None:
    """Gives the next block to a free slot. An SM starts one warp after another."""
    if chip.next_block < chip.launch.blocks:
        slot.number = chip.next_block
        slot.start = max(earliest, slot.sm.starts_free)
        slot.sm.starts_free = slot.start + chip.launch.block_warps * chip.figures.warp_start_clocks
        slot.sm.starting |= 1 << slot.index
        if chip.next_block < chip.mark_count:
            chip.marks[chip.next_block].time = slot.start
            chip.marks[chip.next_block].issued = chip.issued
        chip.next_block += 1


@compiled
def _refill(chip: Chip, ended: Block) -> None:
    """A cluster's slots are given out again together, when all its blocks have ended."""
    launch = chip.launch
    earliest = max(chip.horizon, int(chip.dispatcher_free))
    for rank in range(launch.cluster_blocks):
        block = peer(launch, ended, rank)
        earliest = max(earliest, view(Slot, block.owner).end + chip.figures.block_start_latency)
    leader = peer(launch, ended, 0)
    leader.running -= 1
    for rank in range(0 if leader.running else launch.cluster_blocks):
        _dispatch(chip, view(Slot, peer(launch, ended, rank).owner), earliest)


@entry_point
def begin(thread: Thread) -> int:
    """Deals the first wave of blocks, one to each SM in turn."""
    chip = thread.chip
    for index in range(chip.sm_count):
        sm = chip.sms[index]
        sm.index = index
        sm.partition = index % chip.figures.l2_partitions
        sm.group = index % max(chip.figures.read_groups, 1)
        reset(sm, chip.figures)
    for index in range(chip.launch.slot_count):
        sm = chip.sms[index % chip.sm_count]
        slot = sm.slots[index // chip.sm_count]
        slot.sm = sm
        slot.index = index // chip.sm_count
        slot.engine_slot = index
        _dispatch(chip, slot, 0)
    chip.horizon = chip.figures.quantum
    return 0


@compiled
def _advance_claimed(thread: Thread, phase: int) -> None:
    """Each thread starts at SMs of its own, which keeps their registers in its core's cache."""
    chip = thread.chip
    index = thread.index * chip.sm_count // chip.threads
    advanced = 0
    for _ in range(chip.sm_count):
        sm = chip.sms[index]
        index = index + 1 if index + 1 < chip.sm_count else 0
        stamp = load_acquire(sm.stamp.address)
        if stamp < phase and compare_exchange(sm.stamp.address, 8, stamp, phase):
            advance_sm(thread, sm)
            advanced += 1
    if advanced:
        fetch_add(chip.advanced.address, advanced)


@compiled
def _wait(chip: Chip, spins: int) -> int:
    if spins > _SPINS:
        call(chip.relax, 0, 0, 0, 0)
    return spins + 1


@entry_point
def assist(thread: Thread) -> int:
    """A helping thread's loop. Nobody waits for it unless it has claimed an SM."""
    seen = spins = 0
    while True:
        phase = load_acquire(thread.chip.phase.address)
        if phase < 0:
            return 0
        if phase > seen:
            _advance_claimed(thread, phase)
            seen, spins = phase, 0
        spins = _wait(thread.chip, spins)


@compiled
def _run_quantum(thread: Thread) -> None:
    chip = thread.chip
    if chip.threads == 1 or chip.last_work < _WORTH_SHARING:
        for index in range(chip.sm_count):
            advance_sm(thread, chip.sms[index])
        return
    chip.phases += 1
    store_release(chip.advanced.address, 0)
    store_release(chip.phase.address, chip.phases)
    _advance_claimed(thread, chip.phases)
    spins = 0
    while load_acquire(chip.advanced.address) < chip.sm_count:
        spins = _wait(chip, spins)


@compiled
def _order_events(chip: Chip) -> None:
    """Chains the SMs' events by time, then by SM. Also finds when anything next happens."""
    chip.last_work = count = 0
    chip.next_time = NEVER
    for index in range(chip.sm_count - 1, -1, -1):
        sm = chip.sms[index]
        chip.last_work += sm.issued
        chip.next_time = min(chip.next_time, sm.next_time)
        count += sm.event_count
        for number in range(sm.event_count - 1, -1, -1):
            event = sm.events[number]
            bucket = 2 * (event.time - chip.now)
            event.next = view(Pending, chip.buckets[bucket])
            chip.buckets[bucket] = event.address
            if not event.next.address:
                chip.buckets[bucket + 1] = event.address
    chip.issued += chip.last_work
    chip.cursor = view(Pending, 0)
    if count:
        chip.next_time = 0
        for time in range(chip.figures.quantum - 1, -1, -1):
            if chip.buckets[2 * time]:
                view(Pending, chip.buckets[2 * time + 1]).next = chip.cursor
                chip.cursor = view(Pending, chip.buckets[2 * time])
                chip.buckets[2 * time] = 0


@compiled
def _commit(thread: Thread) -> int:
    """Stops after an event that Python must handle, and goes on from there at the next call."""
    chip, context = thread.chip, thread.context
    while chip.cursor.address:
        event = chip.cursor
        chip.cursor = following = event.next
        if following.address:
            prefetch_tags(chip, following)
            if following.lanes:
                prefetch_request(following.request)
            if following.next.address:
                prefetch(following.next.lines.address)
                prefetch(following.next.next.address)
                prefetch(following.next.next.address + CACHE_LINE)
        if event.kind == Kind.ACCESS:
            for index in range(event.line_count):
                part = event.lines[index]
                if part.sectors:
                    if chip.figures.has_levels:
                        part.done = request_through_levels(thread, event, part)
                    else:
                        part.done = request_line(thread, event, part)
                    # The launch overhead covers the last write's way to L2 and back, but not its queues.
                    chip.end = max(
                        chip.end, part.done - chip.figures.l2_latency - chip.figures.l2_far_latency
                    )
            if event.lanes:
                if event.access != Access.LOAD:
                    save_pages(chip.launch, event.request, event.lanes)
                transfer(event.flight.warp, event.request, event.lanes, False)
        elif event.kind == Kind.BLOCK_END:
            slot = event.flight.slot
            chip.finished += 1
            # The first wave starts at once. What takes the dispatcher's time is each block's end.
            noticed = max(chip.dispatcher_free, float(event.time))
            chip.dispatcher_free = noticed + chip.figures.block_dispatch_clocks
            chip.end = max(chip.end, max(slot.end, int(noticed)))
            _refill(chip, slot.block)
        elif event.kind == Kind.ASYNCHRONOUS:
            fault = commit_async(thread, event)
            if fault:
                return fault
        else:
            context.stopped_warp = event.flight.warp
            context.stopped_lane = event.lane
            copy_request(context.request, event.request)
            context.request.is_described = 0
            return event.event
    return Event.NONE


@entry_point
def advance(thread: Thread) -> int:
    """Returns Event.NONE at the launch's end, Event.BUDGET when out of fuel, or what Python must handle."""
    chip = thread.chip
    while thread.fuel > 0:
        if not chip.is_committing:
            _run_quantum(thread)
            _order_events(chip)
            chip.is_committing = 1
        event = _commit(thread)
        if event != Event.NONE:
            return event
        chip.is_committing = 0
        if chip.finished == chip.launch.blocks:
            return Event.NONE
        if chip.next_time >= NEVER:
            return Event.DEADLOCK
        chip.now = max(chip.horizon, chip.next_time)
        chip.horizon = chip.now + chip.figures.quantum
        thread.fuel = 0 if chip.issued >= thread.issue_limit else thread.fuel - chip.last_work - 1
    return Event.BUDGET
