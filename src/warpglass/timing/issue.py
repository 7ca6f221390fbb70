"""One warp's way from instruction to instruction. Every cycle of it is charged to one reason."""

from warpglass.engine.access import locate
from warpglass.engine.blocks import run_alone
from warpglass.engine.control import resolve
from warpglass.engine.state import INSTRUCTION_SIZE, Instruction, Warp
from warpglass.native.primitives import NEVER, compiled, count_bits, lowest_bit, prefetch, uint32s, view
from warpglass.native.structs import CACHE_LINE
from warpglass.records.counters import Count, Space, Stall, Total
from warpglass.records.execution import Event, Role
from warpglass.timing.async_issue import issue_async, tell_cluster
from warpglass.timing.events import keep_request, post
from warpglass.timing.group_products import groups_done, start_product
from warpglass.timing.l1 import access_memory, constant_arrival
from warpglass.timing.pipes import choose_warp, enter_pipe, enter_queue, is_queued, read_operands
from warpglass.timing.scoreboard import TIME_SHIFT, UNANSWERED, latest_operand, note_results, stall_of
from warpglass.timing.state import NO_COUNTER, SCHEDULERS, Flight, Kind, Scheduler, Slot, Sm, Thread, Timed
from warpglass.timing.tags import fetch_whole
from warpglass.timing.tracing import note_issue, note_last_waits, note_outcome, note_wait, note_warp_end
from warpglass.timing.wait_counters import latest_counted, raise_counters

_PREFETCHED_WORDS = 4
_PLACE_MASK = 0xFFFF  # A word may be a literal, which is harmless to prefetch if it stays near the warp.
_LONGEST_SLEEP_NS = 1_000_000  # As PTX's nanosleep.


@compiled
def _index_at(thread: Thread, pc: int) -> int:
    return (pc - thread.context.launch.program) // INSTRUCTION_SIZE


@compiled
def place_of_warp(slot: Slot, warps: int, index: int) -> int:
    """On its SM. Within each four, the block's warps are rotated."""
    return slot.index * warps + (index & -SCHEDULERS) + ((index + slot.rotation) & (SCHEDULERS - 1))


@compiled
def _charge(flight: Flight, timed: Timed, reason: int, until: int) -> None:
    if flight.recorder.address:
        note_wait(flight, reason, flight.charged_until, until)
    timed.stalls[reason] += max(until - flight.charged_until, 0)
    flight.charged_until = max(until, flight.charged_until)


@compiled
def _code_arrival(sm: Sm, line: int, on_miss: int) -> int:
    if not sm.code_arrivals.address:
        return fetch_whole(sm.instructions, line, on_miss)
    if not sm.code_arrivals[line]:
        sm.code_arrivals[line] = on_miss + 1
    return sm.code_arrivals[line] - 1


@compiled
def fetch(thread: Thread, sm: Sm, flight: Flight, time: int) -> None:
    """Entering a line also asks for those ahead, so that straight code waits only for its first."""
    line = thread.timed[_index_at(thread, flight.warp.pc)].fetch_line
    if line != flight.fetch_line:
        ahead = thread.figures.instruction_prefetch_lines
        arrival = time + thread.figures.instruction_miss_latency
        flight.fetched_at = _code_arrival(sm, line, arrival)
        first = line + ahead if line == flight.fetch_line + 1 or flight.fetched_at <= time else line + 1
        for prefetched in range(first, line + ahead + 1):
            _code_arrival(sm, prefetched, arrival)
        flight.fetch_line = line


@compiled
def prefetch_operands(warp: Warp) -> None:
    """All SMs' registers together outgrow the host's caches, so each quantum finds them cold."""
    words = view(Instruction, warp.pc).words
    for index in range(_PREFETCHED_WORDS):
        prefetch(warp.address + (words[index] & _PLACE_MASK))
        prefetch(warp.address + (words[index] & _PLACE_MASK) + CACHE_LINE)


@compiled
def prepare(thread: Thread, sm: Sm, flight: Flight) -> None:
    """Works out when the warp's next instruction can issue, unless that depends on what is yet to come."""
    warp, scheduler, position = flight.warp, flight.scheduler, flight.position
    timed = thread.timed[_index_at(thread, warp.pc)]
    flight.is_blocked = 1
    scheduler.ready[position] = NEVER
    if warp.at_barrier or not warp.active or (flight.is_fencing and flight.pending):
        return
    short = long = 0
    waits = timed.wait_mask
    while waits:
        counter = lowest_bit(waits)
        waits &= waits - 1
        if flight.counter_pending[counter]:
            return
        if flight.long_counters >> counter & 1:
            long = max(long, flight.counter_free[counter])
        else:
            short = max(short, flight.counter_free[counter])
    operand = latest_operand(flight, timed) if timed.register_count else 0
    if timed.has_limits:
        operand = max(operand, latest_counted(flight, timed))
    if operand >= UNANSWERED:
        return
    flight.is_blocked = 0
    _charge(flight, timed, Stall.WAIT, flight.stalled_until)
    if (
        max(max(flight.held_until, flight.fetched_at), max(short, long)) > flight.charged_until
        or flight.is_fencing
    ):
        if flight.is_fencing:
            flight.is_fencing = 0
            _charge(flight, timed, Stall.MEMBAR, flight.accesses_done)
        _charge(flight, timed, flight.held_reason, flight.held_until)
        _charge(flight, timed, Stall.NO_INSTRUCTION, flight.fetched_at)
        _charge(flight, timed, Stall.LONG_SCOREBOARD, long)
        _charge(flight, timed, Stall.SHORT_SCOREBOARD, short)
    if operand:
        _charge(flight, timed, stall_of(operand), operand >> TIME_SHIFT)
    if timed.constant_line and timed.write_counter == NO_COUNTER:
        _charge(
            flight,
            timed,
            Stall.IMC_MISS,
            constant_arrival(thread, sm, timed.constant_line, flight.charged_until),
        )
    if flight.charged_until < thread.chip.horizon:
        prefetch_operands(warp)
    first, second = scheduler.free[timed.first], scheduler.free[timed.second]
    scheduler.ready[position] = flight.charged_until
    scheduler.first[position] = timed.first
    scheduler.second[position] = timed.second
    scheduler.first_free[position] = first
    scheduler.second_free[position] = second
    scheduler.throttled[position] = max(min(first, second) - flight.charged_until, 0)


@compiled
def set_up(thread: Thread, warp: Warp) -> None:
    """Fills a new warp's registers, which takes no time and counts as no instruction."""
    timed = thread.timed[_index_at(thread, warp.pc)]
    if timed.role == Role.SETUP:
        run_alone(timed.handler, warp, thread.context)


@compiled
def _charge_issue(scheduler: Scheduler, flight: Flight, timed: Timed, time: int) -> None:
    waited = time - flight.charged_until
    if waited:
        throttled = min(scheduler.throttled[flight.position], waited)
        reason = Stall.LG_THROTTLE if timed.is_global else Stall.MIO_THROTTLE
        reason = Stall.TEX_THROTTLE if timed.role == Role.TEXTURE else reason
        reason = reason if is_queued(timed) else Stall.MATH_PIPE_THROTTLE
        timed.stalls[reason] += throttled
        banks = min(
            max(scheduler.banks_free - max(scheduler.floor, flight.charged_until), 0), waited - throttled
        )
        timed.stalls[Stall.DISPATCH_STALL] += banks
        timed.stalls[Stall.NOT_SELECTED] += waited - throttled - banks
        if flight.recorder.address:
            note_last_waits(flight, reason, throttled, banks, time)
    interval = scheduler.clock_mask + 1
    timed.stalls[Stall.SELECTED] += interval
    flight.charged_until = time + interval
    # A yield costs the warp the next cycle even if no other wants it.
    flight.stalled_until = time + max(timed.stall, 1 + timed.yields)


@compiled
def _note_divergence(thread: Thread, flight: Flight, timed: Timed, index: int, lanes: int) -> None:
    timed.counts[Count.DIVERGENT] += 1
    if flight.has_diverged:
        return
    flight.has_diverged = 1
    thread.totals[Total.DIVERGENT_WARPS] += 1
    first, warp = thread.first_divergence, flight.warp
    if warp.block.number < first[0] or (warp.block.number == first[0] and warp.index < first[1]):
        first[0] = warp.block.number
        first[1] = warp.index
        first[2] = index
        first[3] = count_bits(lanes)


@compiled
def _end_warp(thread: Thread, sm: Sm, flight: Flight, timed: Timed, time: int) -> None:
    """A warp's slot is free once its stores have left the SM."""
    _charge(flight, timed, Stall.DRAIN, flight.accesses_left + 1)
    slot = flight.slot
    flight.scheduler.ready[flight.position] = NEVER
    flight.is_blocked = 0
    thread.warp_cycles += flight.charged_until - flight.started
    thread.totals[Total.IDLE_WARPS] += 1 - flight.has_accessed
    slot.end = max(slot.end, flight.charged_until)
    slot.running_warps -= 1
    if slot.placement.address:
        note_warp_end(flight)
    if thread.context.launch.cluster_blocks > 1:
        tell_cluster(thread, sm, flight, timed, time)
    if not slot.running_warps:
        post(sm, Kind.BLOCK_END, flight, time)
        sm.running_blocks -= 1
        sm.active_cycles += max(slot.end - sm.idle_since, 0)
        sm.idle_since = max(slot.end, sm.idle_since)


@compiled
def _wake_released(thread: Thread, sm: Sm, flight: Flight, reason: int, time: int) -> None:
    block = flight.warp.block
    released = block.released
    block.released = 0
    schedulers = 0
    while released:
        other = sm.flights[
            place_of_warp(flight.slot, thread.context.launch.block_warps, lowest_bit(released))
        ]
        released &= released - 1
        other.held_until = max(time, thread.left) + thread.figures.barrier_latency
        other.held_reason = reason
        if other.address != flight.address:
            prepare(thread, sm, other)
            schedulers |= 1 << other.scheduler.index
    while schedulers:
        choose_warp(sm.schedulers[lowest_bit(schedulers)])
        schedulers &= schedulers - 1


@compiled
def _stop_for_python(thread: Thread, sm: Sm, flight: Flight, event: int, time: int) -> None:
    """Faults and host calls are events too, so that Python meets them in the order of their time."""
    stop = post(sm, Kind.FOR_PYTHON, flight, time)
    stop.event = event
    stop.lane = thread.context.stopped_lane
    keep_request(sm, stop, thread.context.request)
    flight.scheduler.ready[flight.position] = NEVER


@compiled
def _distinct_values(warp: Warp, timed: Timed) -> int:
    """A match takes a pass for each. Its result has the lanes that share each lane's value."""
    peers, lanes = uint32s(warp.address + timed.matched), enabled_lanes(warp, timed)
    count = 0
    while lanes:
        lanes &= ~peers[lowest_bit(lanes)] & lanes - 1
        count += 1
    return max(count, 1)


@compiled
def _use_pipes(thread: Thread, sm: Sm, flight: Flight, timed: Timed, time: int) -> None:
    """Occupies what the instruction needs, and sets its dependence counters."""
    request, figures = thread.context.request, thread.figures
    thread.left = time
    unanswered = flight.pending
    replays = _distinct_values(flight.warp, timed) - 1 if timed.matched else 0
    if request.is_described:
        request.is_described = 0
        flight.has_accessed |= int(request.space != Space.CONSTANT and not request.is_scalar)
        done = access_memory(thread, sm, flight, timed, time)
    else:
        if is_queued(timed):
            passes = replays * timed.hold + 1
            thread.left = enter_queue(thread, sm, flight.scheduler, timed, passes, time)
            sm.pipe_free[timed.pipe] += timed.hold - 1 if replays else 0
        else:
            enter_pipe(thread, flight.scheduler, timed, time)
        done = thread.left + timed.latency + replays * figures.address_replay_latency
        if timed.constant_line and timed.write_counter != NO_COUNTER:
            done = max(thread.left, constant_arrival(thread, sm, timed.constant_line, time)) + timed.latency
    if timed.raises:
        raise_counters(flight, timed, done, flight.pending - unanswered)
    if timed.write_count:
        note_results(flight, timed, done, flight.pending - unanswered)
    if timed.read_counter != NO_COUNTER:
        read = min(thread.left + figures.operand_read_latency, done)
        flight.counter_free[timed.read_counter] = max(flight.counter_free[timed.read_counter], read)
        flight.long_counters = (
            flight.long_counters & ~(1 << timed.read_counter) | timed.is_global << timed.read_counter
        )
    counter = timed.write_counter
    if counter != NO_COUNTER and done >= flight.counter_free[counter]:
        flight.counter_free[counter] = done
        if not flight.counter_pending[counter] or timed.is_global:
            flight.long_counters = flight.long_counters & ~(1 << counter) | timed.is_global << counter


@compiled
def _hold(flight: Flight, reason: int, until: int) -> None:
    flight.held_reason = reason
    flight.held_until = until


@compiled
def _after_control(thread: Thread, sm: Sm, flight: Flight, timed: Timed, event: int, time: int) -> None:
    """Sleeps, warpgroup products, fences and invalidations."""
    figures = thread.figures
    if event == Event.SLEEP:
        nanoseconds = min(thread.context.request.arguments[0] & 0xFFFFFFFF, _LONGEST_SLEEP_NS)
        clocks = int(nanoseconds / thread.context.launch.nanoseconds_per_clock)
        _hold(flight, Stall.SLEEPING, time + max(clocks, figures.least_sleep_clocks))
        thread.asleep_until = max(thread.asleep_until, flight.held_until)
    elif timed.role == Role.GROUP_PRODUCT:
        start_product(thread, sm, flight, timed, time)
    elif timed.role == Role.GROUP_WAIT:
        _hold(flight, Stall.GMMA, groups_done(flight, timed.groups_left))
    elif timed.role == Role.FENCE:
        flight.is_fencing = timed.is_wide
        _hold(
            flight,
            Stall.MEMBAR,
            time + (figures.fence_latency if timed.is_wide else figures.block_fence_latency),
        )
    elif timed.role == Role.CACHE_CONTROL and timed.is_wide:
        sm.l1.epoch = (sm.l1.epoch + 1) & 0xFFFF


@compiled
def _meet(flight: Flight, timed: Timed, event: int) -> int:
    """Lanes have met. Returns the clocks that it takes if they execute the instruction again, together.

    An H100's counts show that they do at a WARPSYNC, and at a BSYNC whose barrier has been restored.
    """
    is_repeated = event == Event.SYNC_LANES or (event == Event.CONVERGE and flight.has_restored != 0)
    flight.has_restored = 0
    if not is_repeated:
        return 0
    _charge(flight, timed, Stall.SELECTED, flight.charged_until + flight.scheduler.clock_mask + 1)
    timed.counts[Count.EXECUTED] += 1
    timed.counts[Count.ACTIVE_LANES] += count_bits(flight.warp.active)
    timed.counts[Count.ENABLED_LANES] += count_bits(flight.warp.active)
    return timed.latency


@compiled
def enabled_lanes(warp: Warp, timed: Timed) -> int:
    if timed.is_masked:
        return warp.lane_mask
    guard = uint32s(warp.address + timed.guard)[0] if timed.guard else -1
    return warp.active & (guard ^ timed.guard_flip)


@compiled
def issue(thread: Thread, sm: Sm, scheduler: Scheduler) -> None:
    """Executes the scheduler's chosen instruction at its time."""
    context, time, position = thread.context, scheduler.next_time, scheduler.next_position
    flight = sm.flights[position * thread.figures.schedulers_per_sm + scheduler.index]
    warp, slot = flight.warp, flight.slot
    pc, active, mask = warp.pc, warp.active, warp.lane_mask
    index = _index_at(thread, pc)
    timed = thread.timed[index]
    slot.issued += 1
    if not slot.has_issued:
        slot.has_issued = 1
        sm.idle_since = sm.idle_since if sm.running_blocks else max(sm.idle_since, slot.start)
        sm.running_blocks += 1

    _charge_issue(scheduler, flight, timed, time)
    is_reusing = scheduler.favourite == position and scheduler.last_pc + INSTRUCTION_SIZE == pc
    read_operands(thread, scheduler, timed, is_reusing, time)
    scheduler.floor = time if timed.is_beside else flight.charged_until
    scheduler.favourite = -1 if timed.yields else position
    scheduler.last_pc = pc
    scheduler.last_position = position
    scheduler.ready[position] = NEVER
    enabled = enabled_lanes(warp, timed)
    is_recorded = flight.recorder.address | slot.recorder.address
    if is_recorded:
        note_issue(thread, sm, flight, timed, index, enabled)
    timed.counts[Count.EXECUTED] += 1
    timed.counts[Count.ACTIVE_LANES] += count_bits(enabled if timed.is_masked else active)
    timed.counts[Count.ENABLED_LANES] += count_bits(enabled)

    warp.clock = time
    context.budget = NEVER
    event = run_alone(timed.handler, warp, context)
    fault = int(Event.NONE)
    thread.is_located = int(event == Event.ACCESS)
    split = enabled if enabled != active and not timed.is_masked else 0
    if mask & ~warp.lane_mask and mask & warp.lane_mask and timed.role == Role.BRANCH:
        _note_divergence(thread, flight, timed, index, mask & warp.lane_mask)
    if event == Event.ACCESS:
        fault = locate(context, warp)
    elif Event.MBARRIER <= event < Event.HOST_CALL:
        fault = issue_async(thread, sm, flight, timed, event, time)
    elif event != Event.NONE:
        if event == Event.DIVERGE or event == Event.EXIT:
            split = context.request.lanes if context.request.lanes != active else 0
        paths = warp.path_count
        fault = resolve(context, warp, event)
        split = warp.active if event == Event.INDIRECT and warp.path_count > paths else split
    if fault != Event.NONE:
        context.request.is_described = 0
        _stop_for_python(thread, sm, flight, fault, time)
        return
    if split:
        is_access = context.request.is_described != 0 and context.request.space != Space.CONSTANT
        if is_access or (timed.role == Role.BRANCH and event != Event.NONE):
            _note_divergence(thread, flight, timed, index, split)
        else:
            timed.counts[Count.PREDICATED] += 1
    _use_pipes(thread, sm, flight, timed, time)

    if event == Event.ACCESS:
        warp.pc = pc + INSTRUCTION_SIZE
    if timed.restores_join:
        flight.has_restored = int(active != warp.live)
    held = thread.left + timed.latency if timed.holds_warp and enabled else 0
    if warp.pc != pc + INSTRUCTION_SIZE or warp.active != active or timed.ends_clause:
        switched = warp.active & ~active != 0
        jumped = warp.pc != pc + INSTRUCTION_SIZE or switched or timed.ends_clause != 0
        figures = thread.figures
        resolved = (
            held if held and event == Event.CONVERGE else max(time + jumped * figures.branch_latency, held)
        )
        if switched and warp.active & active:
            resolved += _meet(flight, timed, event)
        _hold(flight, Stall.BRANCH_RESOLVING, resolved + switched * figures.divergence_latency)
    elif held:
        _hold(flight, Stall.BRANCH_RESOLVING, held)
    if enabled and (event != Event.NONE or timed.role > Role.BRANCH):
        _after_control(thread, sm, flight, timed, event, time)
        if warp.block.released:
            _wake_released(thread, sm, flight, int(Stall.GMMA if timed.ends_group else Stall.BARRIER), time)
    if is_recorded:
        note_outcome(thread, flight, timed, index, time)
    if warp.live:
        fetch(thread, sm, flight, time)
        prepare(thread, sm, flight)
    else:
        _end_warp(thread, sm, flight, timed, time)
