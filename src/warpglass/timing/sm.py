"""One SM through one quantum. It touches nothing that another SM does, so any host thread can take it."""

from warpglass.engine.blocks import open_slot, start_block, warp_of
from warpglass.engine.state import INSTRUCTION_SIZE
from warpglass.native.primitives import NEVER, clear_bytes, compiled, int64s, lowest_bit, prefetch, skip
from warpglass.native.structs import CACHE_LINE, offset_of
from warpglass.records.counters import Access
from warpglass.timing.async_wake import absorb_async, wake_due
from warpglass.timing.dual_issue import follow_issue
from warpglass.timing.figures import Figures
from warpglass.timing.issue import fetch, issue, place_of_warp, prepare, set_up
from warpglass.timing.pipes import choose_warp
from warpglass.timing.scoreboard import note_results
from warpglass.timing.stand_ins import after_issue, before_issue
from warpglass.timing.state import (
    BLOCK_SLOTS,
    FILTER_WORDS,
    FLIGHT_SIZE,
    SCHEDULER_WARPS,
    SCHEDULERS,
    WARP_ROW,
    Flight,
    Kind,
    Pending,
    Scheduler,
    Slot,
    Sm,
    Thread,
)
from warpglass.timing.tags import arrival_of, prefetch_way, set_arrival
from warpglass.timing.tracing import note_block_start
from warpglass.timing.wait_counters import lower_counters

_HOT_FLIGHT_BYTES = offset_of(Flight, "products_done")  # What follows serves few instructions.


@compiled
def reset(sm: Sm, figures: Figures) -> None:
    sm.next_time = sm.due_time = NEVER
    for index in range(SCHEDULERS):
        scheduler = sm.schedulers[index]
        scheduler.index = index
        scheduler.sm = sm
        scheduler.has_two_rows = int(figures.scheduler_warps > WARP_ROW)
        scheduler.clock_mask = figures.issue_interval - 1
        scheduler.favourite = -1
        scheduler.turn_mask = figures.favours_old_blocks * (SCHEDULER_WARPS - 1)
        for position in range(SCHEDULER_WARPS):
            scheduler.ready[position] = NEVER
            scheduler.age[position] = 0 if figures.favours_old_blocks else position


@compiled
def _make_youngest(scheduler: Scheduler, position: int) -> None:
    age = scheduler.age[position]
    for other in range(SCHEDULER_WARPS):
        scheduler.age[other] += int(scheduler.age[other] < age)
    scheduler.age[position] = 0


@compiled
def _rank_last(sm: Sm, figures: Figures, slot: Slot, warps: int) -> None:
    """A new block's warps come after those of every other."""
    count, first = figures.schedulers_per_sm, slot.index * warps
    rank = sm.schedulers[first % count].age[first // count]
    for index in range(count):
        ages = sm.schedulers[index].age
        for position in range(SCHEDULER_WARPS):
            ages[position] -= int(ages[position] > rank)
    for place in range(first, first + warps):
        sm.schedulers[place % count].age[place // count] = BLOCK_SLOTS - 1


@compiled
def _start(thread: Thread, sm: Sm, slot: Slot) -> None:
    launch, figures = thread.context.launch, thread.figures
    if not slot.block.address:
        slot.block = open_slot(launch, slot.engine_slot)
    start_block(launch, slot.block, slot.number, sm.index)
    slot.block.owner = slot.address
    slot.running_warps = launch.block_warps
    slot.has_issued = 0
    slot.end = slot.start
    # Each block starts at the next scheduler, so that their first warps do not all meet on one.
    slot.rotation = sm.blocks if figures.favours_old_blocks and launch.block_warps % SCHEDULERS == 0 else 0
    sm.blocks += 1
    if figures.favours_old_blocks:
        _rank_last(sm, figures, slot, launch.block_warps)
    if thread.chip.plan.address:
        note_block_start(thread, sm, slot)
    for index in range(launch.block_warps):
        place = place_of_warp(slot, launch.block_warps, index)
        flight = sm.flights[place]
        clear_bytes(flight.address, FLIGHT_SIZE)
        flight.warp = warp_of(launch, slot.block, index)
        flight.warp.slot = place
        flight.slot = slot
        flight.recorder = sm.recorder
        flight.scheduler = scheduler = sm.schedulers[place % figures.schedulers_per_sm]
        flight.position = place // figures.schedulers_per_sm
        flight.results = skip(sm.results, place * figures.scoreboard_size)
        clear_bytes(flight.results.address, 8 * figures.scoreboard_size)
        flight.started = flight.charged_until = slot.start + index * figures.warp_start_clocks
        flight.fetch_line = -2
        if not figures.favours_old_blocks:
            _make_youngest(scheduler, flight.position)
        set_up(thread, flight.warp)
        fetch(thread, sm, flight, slot.start)
        prepare(thread, sm, flight)


@compiled
def _absorb_access(thread: Thread, sm: Sm, event: Pending) -> None:
    """Takes in L2's answers."""
    flight, figures = event.flight, thread.figures
    cache = sm.texture if event.timed.has_texture_cache else sm.l1
    cache = sm.constants if event.is_scalar else cache
    done = event.left + figures.l1_latency
    for index in range(event.line_count):
        part = event.lines[index]
        if part.sectors:
            done = max(done, max(part.done, event.left + figures.l2_latency))
        way = int64s(part.way)
        if part.way and way[0] == part.tag:
            arrival = arrival_of(cache, way)
            if part.sectors:
                set_arrival(cache, way, done if arrival == NEVER else max(arrival, done))
            elif arrival != NEVER:
                done = max(done, arrival)
    done = max(done, thread.chip.now)
    if event.access == Access.LOAD and not event.is_scalar:
        done = flight.loads_done = max(done, flight.loads_done)
        flight.pending_loads -= 1
    elif event.access != Access.LOAD:
        # Nothing waits for a store, so its queues push back: the pipe stops while too many are unanswered.
        pipe = event.timed.pipe
        sm.pipe_free[pipe] = max(sm.pipe_free[pipe], done - figures.store_window)
        done += figures.store_latency if event.access == Access.STORE else 0
    counter = event.timed.write_counter
    flight.counter_free[counter] = max(flight.counter_free[counter], done)
    flight.counter_pending[counter] -= 1
    note_results(flight, event.timed, done, -1)
    lower_counters(event, done)
    flight.accesses_done = max(flight.accesses_done, done)
    flight.pending -= 1


@compiled
def _absorb(thread: Thread, sm: Sm) -> None:
    # All this has gone cold since the SM's last quantum. Asked for together, the host's misses overlap.
    for index in range(sm.event_count):
        prefetch(sm.events[index].address + CACHE_LINE)
        for offset in range(0, _HOT_FLIGHT_BYTES, CACHE_LINE):
            prefetch(sm.events[index].flight.address + offset)
    for index in range(sm.line_count):
        if sm.lines[index].way:
            prefetch_way(sm.l1, sm.lines[index].way)
    for index in range(sm.event_count):
        event = sm.events[index]
        flight = event.flight
        if event.kind == Kind.ACCESS:
            _absorb_access(thread, sm, event)
        elif event.kind == Kind.ASYNCHRONOUS:
            absorb_async(thread, sm, event)
        elif event.kind == Kind.FOR_PYTHON:  # A host call that has been served.
            flight.warp.pc += INSTRUCTION_SIZE
            flight.is_blocked = 1
        if flight.is_blocked:
            prepare(thread, sm, flight)
    if sm.request_count:
        clear_bytes(sm.written.address, 8 * FILTER_WORDS)
    sm.event_count = sm.line_count = sm.request_count = 0


@compiled
def _prefetch_warps(sm: Sm, figures: Figures, horizon: int) -> None:
    count = figures.schedulers_per_sm
    shift = lowest_bit(count)
    for place in range(figures.scheduler_warps << shift):
        if sm.schedulers[place & (count - 1)].ready[place >> shift] < horizon:
            flight = sm.flights[place]
            for offset in range(0, _HOT_FLIGHT_BYTES, CACHE_LINE):
                prefetch(flight.address + offset)
            prefetch(flight.warp.address)
            prefetch(flight.warp.predicates.address)


@compiled
def _prefetch_chosen(sm: Sm, figures: Figures, scheduler: Scheduler) -> None:
    """The other schedulers' turns give these time to reach the host's first cache."""
    flight = sm.flights[scheduler.next_position * figures.schedulers_per_sm + scheduler.index]
    prefetch(flight.address + CACHE_LINE)
    prefetch(flight.address + 2 * CACHE_LINE)
    prefetch(flight.warp.address)
    prefetch(flight.warp.predicates.address)


@compiled
def advance_sm(thread: Thread, sm: Sm) -> None:
    now, horizon = thread.chip.now, thread.chip.horizon
    if sm.event_count or sm.starting:
        _absorb(thread, sm)
        while sm.starting:
            _start(thread, sm, sm.slots[lowest_bit(sm.starting)])
            sm.starting &= sm.starting - 1
        for index in range(SCHEDULERS):
            sm.schedulers[index].floor = max(sm.schedulers[index].floor, now)
            choose_warp(sm.schedulers[index])
    elif sm.next_time >= horizon:
        sm.issued = 0
        return
    _prefetch_warps(sm, thread.figures, horizon)
    issued = 0
    while True:
        # Ties go to each scheduler in turn, or the first would always win the pipes that they share.
        best = NEVER * SCHEDULERS
        for turn in range(SCHEDULERS):
            best = min(best, sm.schedulers[(sm.turn + turn) & (SCHEDULERS - 1)].next_time * SCHEDULERS + turn)
        if sm.due_time < horizon and sm.due_time * SCHEDULERS <= best:
            wake_due(thread, sm)
            continue
        if best >= horizon * SCHEDULERS:
            break
        scheduler = sm.schedulers[(sm.turn + best) & (SCHEDULERS - 1)]
        sm.turn = scheduler.index + 1
        position = scheduler.next_position
        timed = before_issue(thread, sm, scheduler) if thread.is_supposing else thread.own_row
        issue(thread, sm, scheduler)
        if thread.is_supposing:
            after_issue(thread, sm, scheduler, timed, position, best // SCHEDULERS)
        if thread.figures.issues_jointly:
            follow_issue(thread, sm, scheduler, position, best // SCHEDULERS)
        else:
            choose_warp(scheduler)
        if scheduler.next_time < horizon:
            _prefetch_chosen(sm, thread.figures, scheduler)
        issued += 1
    sm.next_time = min(best // SCHEDULERS, sm.due_time)
    sm.issued = issued
