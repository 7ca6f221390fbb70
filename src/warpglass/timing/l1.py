"""An SM's side of a memory instruction: shared banks, the constant cache and the sectored L1."""

from warpglass.engine.access import find_region, locate, transfer
from warpglass.engine.masks import lanes_with
from warpglass.engine.state import NARROW, Request
from warpglass.native.primitives import NEVER, compiled, count_bits, lowest_bit, skip
from warpglass.native.structs import Ptr
from warpglass.records.counters import Access, Count, Space, Total, Traffic
from warpglass.records.execution import SHARED_WINDOW, Policy
from warpglass.timing.banks import older_passes, shared_result
from warpglass.timing.events import (
    awaits_commit,
    forward_stores,
    keep_request,
    may_be_written,
    note_written,
    post,
)
from warpglass.timing.figures import Coalescing, SharedRule
from warpglass.timing.levels import further_constant_latency
from warpglass.timing.patterns import (
    bank_passes,
    coalesce,
    cover,
    lanes_per_pass,
    least_passes,
    tag_passes,
    weigh_copy,
)
from warpglass.timing.pipes import enter_pipe, enter_queue, is_queued
from warpglass.timing.quads import quad_lines
from warpglass.timing.relief import Relief, combine, rearrange
from warpglass.timing.state import (
    ACCESS_KINDS,
    LINE_BYTES,
    SECTOR_BYTES,
    SECTORS,
    TRAFFIC_KINDS,
    Cache,
    Flight,
    Kind,
    Line,
    Sm,
    Thread,
    Timed,
)
from warpglass.timing.tags import (
    VALID,
    arrival_of,
    claim,
    fetch_whole,
    masks_of,
    prefetch_set,
    set_arrival,
    set_masks,
    spread,
)
from warpglass.timing.textures import pass_filter, texel_lines
from warpglass.timing.transactions import sector_number, split_sectors, transactions
from warpglass.timing.writes import send, split_rounds

_LOW_HALF = 0xFFFFFFFF
_SWAP_PASSES = 2  # A read and a write.


@compiled
def _traffic(thread: Thread, space: int, access: int) -> Ptr[int]:
    return skip(thread.traffic, (space * ACCESS_KINDS + access) * TRAFFIC_KINDS)


@compiled
def constant_arrival(thread: Thread, sm: Sm, line: int, time: int) -> int:
    if line != sm.constant_line:
        figures = thread.figures
        sm.constant_line = line
        if sm.constant_l2.sets or sm.constant_l3.sets:
            time += further_constant_latency(thread, sm, line)
        sm.constant_arrival = fetch_whole(
            sm.constants, line, time + figures.constant_miss_latency - figures.constant_latency
        )
    return sm.constant_arrival


@compiled
def _read_constants(thread: Thread, sm: Sm, flight: Flight, timed: Timed, lanes: int, time: int) -> int:
    """The constant cache serves one address a pass."""
    request = thread.context.request
    passes = arrival = 0
    while lanes:
        address = request.values[lowest_bit(lanes)]
        lanes &= ~lanes_with(request.values, lanes)
        passes += 1
        line = (address & _LOW_HALF) // thread.figures.constant_line_bytes + 1
        arrival = max(arrival, constant_arrival(thread, sm, line, time))
    left = time + passes - 1
    if is_queued(timed):
        left = enter_queue(thread, sm, flight.scheduler, timed, passes * timed.hold, time)
        left -= (timed.hold - 1) * (thread.figures.issue_interval > 1)  # The latency includes it.
    else:
        enter_pipe(thread, flight.scheduler, timed, time)
    thread.left = left
    return (
        max(left + (passes - 1) * thread.figures.address_replay_latency, arrival)
        + thread.figures.constant_latency
    )


@compiled
def _shared_passes(thread: Thread, timed: Timed, request: Request, lanes: int) -> int:
    is_atomic = request.access >= Access.ATOMIC
    if thread.figures.shared_rule == SharedRule.PAIRED:
        may_pair = request.access == Access.LOAD and not timed.is_wide and not timed.is_masked
        size = 16 if request.size == 12 else request.size
        group = lanes_per_pass(request.values, lanes, size, may_pair)
        group = group * thread.figures.shared_banks // NARROW
        passes = bank_passes(thread, request.values, lanes, size, group, not is_atomic or timed.is_wide != 0)
        thread.conflicts = passes - least_passes(lanes, group)
    else:
        passes = older_passes(thread, request, lanes)
    if timed.relief == Relief.CONFLICT_FREE:
        passes, thread.conflicts = passes - thread.conflicts, 0
    conflicts = thread.conflicts
    timed.counts[Count.SHARED_REQUESTS] += 1
    timed.counts[Count.SHARED_WAVEFRONTS] += passes
    timed.counts[Count.SHARED_CONFLICTS] += conflicts
    traffic = _traffic(thread, Space.SHARED, request.access)
    traffic[Traffic.REQUESTS] += 1
    traffic[Traffic.WAVEFRONTS] += passes
    traffic[Traffic.CONFLICTS] += conflicts
    if timed.fails_conflicts:
        return _SWAP_PASSES
    return passes * (
        _SWAP_PASSES if timed.is_swap else thread.figures.shared_atomic_passes if is_atomic else 1
    )


@compiled
def _copy_passes(thread: Thread, timed: Timed, request: Request, lanes: int) -> int:
    """What a cp.async's writing costs in the banks."""
    for lane in range(request.width):
        thread.addresses[lane] = request.data[lane]
    group = lanes_per_pass(thread.addresses, lanes, request.size, False)
    passes = bank_passes(thread, thread.addresses, lanes, request.size, group, True)
    timed.counts[Count.SHARED_REQUESTS] += 1
    timed.counts[Count.SHARED_WAVEFRONTS] += passes
    timed.counts[Count.SHARED_CONFLICTS] += passes - least_passes(lanes, group)
    return passes


@compiled
def _reach_other_blocks(thread: Thread, sm: Sm, flight: Flight, timed: Timed, time: int) -> None:
    """Distributed shared memory: the data moves at the commit, like a global access's that needs no line."""
    request = thread.context.request
    event = post(sm, Kind.ACCESS, flight, time)
    event.timed = timed
    event.access = request.access
    event.lanes = request.remote_lanes
    event.left = thread.left + thread.figures.cluster_latency - thread.figures.l1_latency
    keep_request(sm, event, request)
    flight.pending += 1
    flight.pending_loads += int(request.access == Access.LOAD)
    flight.counter_pending[timed.write_counter] += 1


@compiled
def _find_global_lines(thread: Thread, timed: Timed, request: Request, lanes: int, lines: Ptr[Line]) -> int:
    addresses = request.values
    if timed.relief == Relief.COALESCED:
        addresses = thread.addresses
        rearrange(thread.context.launch, request, lanes, addresses, True)
    elif thread.chip.has_host_visible:  # Their real addresses differ from run to run.
        launch = thread.context.launch
        shift = launch.regions[find_region(launch, addresses[lowest_bit(lanes)])].to_cache
        addresses = thread.addresses
        for lane in range(request.width):
            addresses[lane] = request.values[lane] + shift
    if thread.figures.coalescing == Coalescing.QUADS:
        return quad_lines(thread, request, addresses, lanes, lines)
    if thread.figures.coalescing != Coalescing.SECTORS:
        return transactions(thread, request, addresses, lanes, lines)
    count = coalesce(addresses, lanes, request.size, lines)
    for index in range(count if request.access >= Access.ATOMIC else 0):
        if lines[index].weight > count_bits(lines[index].sectors):
            split_rounds(thread, addresses, lanes, lines[index])
    for index in range(count if request.policy == Policy.COPY_PAST_L1 else 0):
        weigh_copy(addresses, request.data, lanes, lines[index])
    may_pair = request.access == Access.LOAD and thread.figures.pairs_global_loads != 0
    group = lanes_per_pass(addresses, lanes, request.size, may_pair)
    if count == 1:
        thread.passes = least_passes(lanes, group)
    else:  # L1's data lies in the same banks as shared memory.
        thread.passes = bank_passes(thread, addresses, lanes, request.size, group, True)
    return count


@compiled
def _find_local_lines(
    thread: Thread, sm: Sm, flight: Flight, request: Request, lanes: int, lines: Ptr[Line]
) -> int:
    launch = thread.context.launch
    start = (
        thread.chip.local_base
        + (sm.index * launch.warp_slots + flight.warp.slot) * request.width * launch.local_bytes
    )
    count = 0
    thread.passes = max(request.size >> 2, 1)  # Each lane has a bank of its own.
    for word in range(thread.passes):
        for lane in range(request.width):
            offset = request.values[lane] & _LOW_HALF
            thread.addresses[lane] = (
                start + ((offset & ~3) + word * 4) * request.width + lane * 4 + (offset & 3)
            )
        count += coalesce(thread.addresses, lanes, min(request.size, 4), skip(lines, count))
    return count


@compiled
def _look_up(cache: Cache, line: int, part: Line, time: int) -> int:
    """Leaves in `part` what L2 must supply. Returns when the rest is there, or NEVER if not yet known."""
    way = claim(cache, spread(line, cache.sets), line)
    masks, arrival = masks_of(cache, way), arrival_of(cache, way)
    masks = masks & VALID if arrival <= time else masks
    wanted = part.sectors
    part.sectors = wanted & ~masks
    part.way = way.address
    part.tag = way[0]
    if part.sectors:
        set_masks(cache, way, masks | part.sectors | part.sectors << SECTORS)
        set_arrival(cache, way, NEVER)
    return arrival if wanted & masks >> SECTORS else 0


@compiled
def _write_through(sm: Sm, part: Line, is_local: bool) -> int:
    """A store goes on to L2. Returns the sectors that hit.

    It stays in L1 too if it fills its sectors, or if they are local, so that only its own lanes read them.
    """
    cache = sm.l1
    way = claim(cache, spread(part.line, cache.sets), part.line)
    masks = masks_of(cache, way)
    if is_local or part.used == count_bits(part.sectors) * SECTOR_BYTES:
        set_masks(cache, way, masks | part.sectors)
    return count_bits(masks & part.sectors)


@compiled
def _access_cached(
    thread: Thread, sm: Sm, flight: Flight, timed: Timed, space: int, lanes: int, time: int
) -> int:
    """A global or local access. Returns when it is done; an event, if it needs one, may make that later."""
    request, figures = thread.context.request, thread.figures
    lines = skip(sm.lines, sm.line_count)
    if space == Space.GLOBAL:
        count = _find_global_lines(thread, timed, request, lanes, lines)
        count = combine(sm, flight, lines, count) if timed.relief == Relief.COMBINED else count
        if request.policy >= Policy.COPY:
            thread.passes = max(thread.passes, _copy_passes(thread, timed, request, lanes))
    elif space == Space.TEXTURE:
        count, thread.passes = texel_lines(thread.context.footprint, lines), 1
    else:
        count = _find_local_lines(thread, sm, flight, request, lanes, lines)
    for index in range(count if sm.l1.sets and request.access <= Access.STORE else 0):
        prefetch_set(sm.l1, spread(lines[index].line, sm.l1.sets))
    passes = max(thread.passes, tag_passes(thread, lines, count))
    left = enter_queue(thread, sm, flight.scheduler, timed, passes, time)
    thread.left = left
    if request.space >= Space.TEXTURE or timed.has_texture_cache:
        left = pass_filter(thread, sm, timed, left)

    is_load = request.access == Access.LOAD
    is_deferred = space == Space.GLOBAL and (not is_load or request.policy == Policy.COHERENT)
    if is_deferred and not is_load:
        note_written(sm, lines, count)
    elif space == Space.GLOBAL and not is_deferred and may_be_written(sm, lines, count):
        is_deferred = awaits_commit(sm, request, lines, count)
        if is_deferred and not thread.is_located:
            locate(thread.context, flight.warp)
            thread.is_located = 1
    if thread.is_located and not is_deferred:
        transfer(flight.warp, request, lanes, False)
    if is_load and space == Space.GLOBAL and not is_deferred and may_be_written(sm, lines, count):
        forward_stores(sm, flight.warp, request, lanes, lines, count)

    sectors = used = hits = 0
    arrival = 0
    # A warp's loads return in order, so one behind a miss waits for it.
    is_uncached = timed.uncached_spaces >> space & 1 != 0
    is_weighed = request.policy == Policy.COPY_PAST_L1
    skips_l1 = is_deferred or is_uncached or is_weighed
    cache = sm.texture if timed.has_texture_cache else sm.l1
    if timed.has_texture_cache and not skips_l1:
        count = split_sectors(lines, count)
    needs_event = not is_load or skips_l1 or flight.pending_loads > 0
    for index in range(count):
        part = lines[index]
        wanted = count_bits(part.sectors)
        sectors += part.weight if request.access >= Access.ATOMIC or is_weighed else wanted
        used += part.used
        if request.access == Access.STORE and not is_uncached:
            hits += _write_through(sm, part, space == Space.LOCAL)
        elif is_load and not skips_l1:
            there = _look_up(cache, sector_number(part) if timed.has_texture_cache else part.line, part, time)
            hits += wanted - count_bits(part.sectors)
            if part.sectors or there == NEVER:
                needs_event = True
            else:
                part.way = 0
            arrival = max(arrival, 0 if there == NEVER else there)

    requests = max(request.size >> 2, 1) if space == Space.LOCAL else 1  # Its words lie in different lines.
    timed.counts[Count.REQUESTS] += requests
    timed.counts[Count.SECTORS] += sectors
    timed.counts[Count.IDEAL_SECTORS] += (used + SECTOR_BYTES - 1) // SECTOR_BYTES
    timed.counts[Count.L1_HIT_SECTORS] += hits
    traffic = _traffic(thread, request.space if request.space == Space.SURFACE else space, request.access)
    traffic[Traffic.REQUESTS] += requests
    traffic[Traffic.SECTORS] += sectors
    traffic[Traffic.L1_HIT_SECTORS] += hits
    traffic[Traffic.WAVEFRONTS] += passes
    thread.totals[Total.L1_BUSY_CYCLES] += passes

    done = max(left + figures.l1_latency, arrival)
    if is_load:
        done = flight.loads_done = max(done, flight.loads_done)
    else:
        left = send(thread, sm, lines, count, left)
        flight.accesses_left = max(flight.accesses_left, int(sm.write_free) + figures.l1_latency)
    if needs_event:
        event = post(sm, Kind.ACCESS, flight, time)
        event.timed = timed
        event.access = request.access
        event.is_weighed = int(is_weighed)
        event.lines = lines
        event.line_count = count
        event.left = left
        sm.line_count += count
        flight.pending += 1
        flight.pending_loads += int(is_load)
        flight.counter_pending[timed.write_counter] += 1
        if is_deferred:
            event.lanes = lanes
            keep_request(sm, event, request)
    return done


@compiled
def _read_scalars(thread: Thread, sm: Sm, flight: Flight, timed: Timed, time: int) -> int:
    """Through the constant cache, whose misses go to L2. They return in any order."""
    request, figures = thread.context.request, thread.figures
    if thread.is_located:
        transfer(flight.warp, request, 1, False)
    thread.left = left = enter_queue(thread, sm, flight.scheduler, timed, -(-request.size // 16), time)
    start, line_bytes = request.values[0], min(figures.constant_line_bytes, LINE_BYTES)
    if request.space == Space.CONSTANT:
        line = (start & _LOW_HALF) // line_bytes + 1
        return max(left, constant_arrival(thread, sm, line, time)) + figures.constant_latency
    launch, lines = thread.context.launch, skip(sm.lines, sm.line_count)
    start += launch.regions[find_region(launch, start)].to_cache
    done, count = left + figures.constant_latency, 0
    for line in range(start // line_bytes, (start + request.size - 1) // line_bytes + 1):
        cover(lines[count], line * line_bytes // LINE_BYTES, line * line_bytes, line_bytes)
        there = _look_up(sm.constants, line, lines[count], time)
        count += int(lines[count].sectors != 0 or there == NEVER)
        done = max(done, 0 if there == NEVER else there)
    if count:
        event = post(sm, Kind.ACCESS, flight, time)
        event.timed = timed
        event.access = Access.LOAD
        event.is_scalar = 1
        event.lines = lines
        event.line_count = count
        event.left = left
        sm.line_count += count
        flight.pending += 1
        flight.counter_pending[timed.write_counter] += 1
    return done


@compiled
def access_memory(thread: Thread, sm: Sm, flight: Flight, timed: Timed, time: int) -> int:
    """Times the access that a handler described, and carries out what it left. Returns its end."""
    request = thread.context.request
    lanes = request.lanes
    if request.is_scalar:
        return _read_scalars(thread, sm, flight, timed, time)
    if request.space == Space.TEXTURE:
        return _access_cached(thread, sm, flight, timed, Space.TEXTURE, lanes, time)
    shared = lanes if request.space == Space.SHARED else 0
    local = lanes if request.space == Space.LOCAL else 0
    constant = lanes if request.space == Space.CONSTANT else 0
    if thread.is_located:
        shared, local, constant = request.shared_lanes, request.local_lanes, request.constant_lanes
        if shared | constant:
            transfer(flight.warp, request, shared & ~request.remote_lanes | constant, False)
    elif request.space == Space.GENERIC and request.values[lowest_bit(lanes)] & ~_LOW_HALF == SHARED_WINDOW:
        shared = lanes
    timed.counts[Count.LOCAL_REQUESTS] += int(local != 0)
    timed.counts[Count.ATOMIC_REQUESTS] += int(request.access >= Access.ATOMIC)
    is_remote = thread.is_located != 0 and request.remote_lanes != 0
    if timed.relief == Relief.FREE and lanes == shared | local | constant and not is_remote:
        if thread.is_located:
            transfer(flight.warp, request, local, False)
        return time
    done = 0
    if constant:
        done = _read_constants(thread, sm, flight, timed, constant, time)
    if shared:
        passes = _shared_passes(thread, timed, request, shared)
        clocks = passes * thread.figures.shared_pass_clocks
        thread.totals[Total.L1_BUSY_CYCLES] += clocks
        thread.left = enter_queue(thread, sm, flight.scheduler, timed, clocks, time)
        done = max(done, shared_result(thread, passes))
        if thread.is_located and request.remote_lanes:
            _reach_other_blocks(thread, sm, flight, timed, time)
    if local:
        done = max(done, _access_cached(thread, sm, flight, timed, Space.LOCAL, local, time))
    lanes &= ~(shared | local | constant)
    if lanes:
        done = max(done, _access_cached(thread, sm, flight, timed, Space.GLOBAL, lanes, time))
    return done
