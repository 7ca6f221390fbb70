"""Loads, stores and atomics, as handlers describe them."""

from warpglass.checks.shadow.cells import touch
from warpglass.checks.shadow.signals import find_signal, observe, release
from warpglass.checks.shadow.stamps import narrowed, new_stamp, report
from warpglass.checks.shadow.state import (
    AGENT_BITS,
    DEMOTED,
    ONE_LANE,
    SCOPE_SHIFT,
    SPREAD_SHIFT,
    WRITES,
    Agent,
    Area,
    Checker,
    Problem,
    Scope,
    Site,
)
from warpglass.checks.shadow.teams import slot_of
from warpglass.engine.access import locate, transfer
from warpglass.engine.clusters import peer
from warpglass.engine.state import NARROW, WIDEST, Block, Context, Request
from warpglass.native.primitives import NEVER, compiled, copy_bytes, lowest_bit, uint8s, uint32s
from warpglass.native.structs import Ptr
from warpglass.records.asynchronous import OFFSET_MASK, RANK_SHIFT
from warpglass.records.counters import Access, Space
from warpglass.records.execution import CONSTANT_WINDOW, LOCAL_WINDOW, SHARED_WINDOW, Event, Policy

_LOW_HALF = 0xFFFFFFFF
_MOST_BAD_ACCESSES = 1 << 20  # A loop that has left its array may never end.


@compiled
def _generic(space: int, address: int) -> int:
    if space == Space.SHARED or space == Space.LOCAL:
        return (SHARED_WINDOW if space == Space.SHARED else LOCAL_WINDOW) + (address & _LOW_HALF)
    return address


@compiled
def _is_shared(address: int) -> bool:
    return address & ~_LOW_HALF == SHARED_WINDOW


@compiled
def _owner(checker: Checker, space: int, address: int) -> Block:
    """Of a shared address, by the engine's rule."""
    launch, rank = checker.worker.context.launch, (address & _LOW_HALF) >> RANK_SHIFT
    is_ranked = space == Space.GENERIC and address & _LOW_HALF >= launch.shared_base
    return peer(launch, checker.warp.block, rank) if is_ranked else checker.warp.block


@compiled
def _area(checker: Checker, address: int) -> Area:
    area = checker.areas[checker.last_area]
    if 0 <= address - area.start < area.size:
        return area
    low, high = 0, checker.area_count
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if checker.areas[middle].start <= address else (low, middle)
    checker.last_area = low
    return checker.areas[low]


@compiled
def touch_global(checker: Checker, address: int, length: int, stamp: int) -> None:
    area = _area(checker, address)
    checker.is_shared = 0
    if length and (area.forbids_writes if stamp & WRITES else area.forbids_reads):
        report(checker, Problem.FORBIDDEN, stamp, 0, address)
    touch(checker, area, checker.pool, max(address - area.start, 0), length, stamp)


@compiled
def touch_shared(checker: Checker, block: Block, offset: int, length: int, stamp: int) -> None:
    slot = checker.slot if block.address == checker.warp.block.address else slot_of(checker, block)
    checker.is_shared = 1
    if stamp & WRITES:
        team = checker.teams[slot]
        team.written_until = NEVER if stamp & AGENT_BITS else max(team.written_until, team.now + 1)
    if not block.live_warps:
        report(checker, Problem.BLOCK_ENDED, stamp, 0, checker.shared_areas[slot].start + offset)
    touch(checker, checker.shared_areas[slot], checker.shared_pools[slot], offset, length, stamp)


@compiled
def _touch_run(checker: Checker, space: int, address: int, length: int, stamp: int) -> None:
    """The engine keeps an access inside its space. This holds it to its variable."""
    mark, is_shared = checker.marks[checker.instruction], _is_shared(address)
    start, end, plain = mark.start, mark.end, address
    if is_shared:
        plain = SHARED_WINDOW + (address & OFFSET_MASK)
        if not _is_shared(start):
            start = SHARED_WINDOW + checker.first_shared
            end = SHARED_WINDOW + checker.worker.context.launch.shared_bytes + 16 * checker.pads_loads
    elif _is_shared(start):
        end = 0
    if end and not start <= plain <= end - length:
        byte = max(end - plain, 0) // checker.size * checker.size if plain >= start else 0
        report(checker, Problem.OUT_OF_BOUNDS, narrowed(stamp, byte, 1), 0, plain + byte)
        length = byte
    if is_shared:
        touch_shared(checker, _owner(checker, space, address), address & OFFSET_MASK, length, stamp)
    elif not LOCAL_WINDOW <= address & ~_LOW_HALF <= CONSTANT_WINDOW:
        touch_global(checker, address, length, stamp & ~DEMOTED)


@compiled
def touch_lanes(checker: Checker, space: int, addresses: Ptr[int], lanes: int, stamp: int) -> None:
    """Lanes side by side are one run. Of lanes at one address, the first and the last stand for all."""
    size = checker.size
    spread = lowest_bit(size) << SPREAD_SHIFT
    alike = beside = 0  # Lanes, by where the next one is.
    for lane in range(WIDEST - 1 if lanes >> NARROW else NARROW):
        stride = addresses[lane + 1] - addresses[lane]
        alike |= int(stride == 0) << lane
        beside |= int(stride == size) << lane
    while lanes:
        first = lowest_bit(lanes)
        is_run = beside >> first & 1 != 0 and not (addresses[first] | size) & size - 1
        last = first + lowest_bit(~((beside if is_run else alike) & lanes >> 1) >> first)
        lanes &= -2 << last
        address = _generic(space, addresses[first])
        if is_run and last > first:
            _touch_run(checker, space, address, (last - first + 1) * size, stamp - ONE_LANE + spread + first)
            continue
        for lane in range(first, last + 1, max(last - first, 1)):
            _touch_run(checker, space, address, size, stamp + lane)


@compiled
def _synchronise(
    checker: Checker, request: Request, site: Site, scope: int, lanes: int, writes: bool
) -> None:
    strand = checker.strand
    writes = writes and (site.releases != 0 or strand.is_informed != 0 or request.access == Access.STORE)
    while lanes and (checker.signal_count or writes):
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        key, owner = _generic(request.space, request.values[lane]), 0
        if _is_shared(key):
            block = _owner(checker, request.space, key)
            key, owner = block.shared + (key & OFFSET_MASK), block.number
        at = Scope.BLOCK * checker.scope_stride + (lane & checker.lane_mask)
        has_news = writes and site.releases | strand.fenced[at] | strand.released[at] != 0
        signal = find_signal(checker, key, owner, has_news)
        if signal.key and request.access != Access.STORE and request.access != Access.REDUCTION:
            observe(checker, signal, site, scope, lane)
        if signal.key and writes and (has_news or request.access == Access.STORE):
            release(checker, signal, site, scope, lane, request.access != Access.STORE)


@compiled
def note_access(checker: Checker, request: Request, lanes: int, writes: bool) -> None:
    site = checker.sites[checker.marks[checker.instruction].site]
    is_update = request.access >= Access.ATOMIC
    scope = site.scope if site.scope or request.policy != Policy.COHERENT else Scope.DEVICE
    stamp = new_stamp(checker, Agent.THREAD) | scope << SCOPE_SHIFT | site.is_demoted * DEMOTED
    synchronises = scope != Scope.WEAK and not site.is_glance
    checker.size = request.size
    # A scalar load may fetch more words than the code wants.
    checker.reads = int(
        (request.access == Access.LOAD and not request.is_scalar) or (is_update and not site.exchanges)
    )
    is_answered = request.access == Access.LOAD or request.access == Access.ATOMIC
    checker.observes = int(synchronises and is_answered and not site.is_demoted)
    touch_lanes(checker, request.space, request.values, lanes, stamp | WRITES * writes)
    checker.strand.observers |= lanes * checker.observes
    checker.observes = 0
    if synchronises and checker.finds_races:
        _synchronise(checker, request, site, scope, lanes, writes)


@compiled
def _drop_bad_lanes(checker: Checker, context: Context) -> int:
    """Reports lanes that would fault, and lets the rest go on. Those that load get zeros."""
    request, warp = context.request, checker.warp
    space = request.space
    while True:
        fault = locate(context, warp)
        if not fault:
            return Event.NONE
        lane = context.stopped_lane
        checker.bad_accesses += 1
        if request.space != space or checker.bad_accesses > _MOST_BAD_ACCESSES:
            return fault
        checker.size = request.size
        stamp = new_stamp(checker, Agent.THREAD) + lane | WRITES * int(request.access != Access.LOAD)
        is_misaligned = fault == Event.MISALIGNED or request.values[lane] & request.alignment - 1 != 0
        problem = Problem.MISALIGNED if is_misaligned else Problem.OUT_OF_BOUNDS
        report(checker, problem, stamp, 0, _generic(space, request.values[lane]))
        request.lanes &= ~(1 << lane)
        if request.access == Access.LOAD and request.policy < Policy.COPY and not request.is_uniform:
            for word in range(min(request.size + 3 >> 2, 4)):
                uint32s(warp.address + request.place)[word * request.width + lane] = 0


@compiled
def _copy(checker: Checker, request: Request, lanes: int) -> None:
    """A cp.async. Even `lanes` that read nothing fill their place with zeros."""
    checker.size, checker.reads, rest = request.size, 1, request.lanes
    stamp, whole = new_stamp(checker, Agent.THREAD), rest
    while rest:
        lane = lowest_bit(rest)
        rest &= rest - 1
        if request.data[request.width + lane] < request.size:
            whole &= ~(1 << lane)
            touch_global(checker, request.values[lane], request.data[request.width + lane], stamp + lane)
    touch_lanes(checker, Space.GLOBAL, request.values, whole, stamp)
    for lane in range(request.width):
        checker.places[lane] = request.data[lane]
    checker.reads = 0
    touch_lanes(checker, Space.SHARED, checker.places, lanes, new_stamp(checker, Agent.COPIES) | WRITES)


@compiled
def _swaps(request: Request, lane: int) -> bool:
    """Whether a compare-and-swap will find what it expects."""
    differences = 0
    for byte in range(min(request.size, 8)):
        expected = request.data[(byte >> 2) * request.width + lane] >> 8 * (byte & 3) & 0xFF
        differences |= uint8s(request.hosts[lane])[byte] ^ expected
    return differences == 0


@compiled
def _is_unchanged(checker: Checker, host: int, size: int) -> bool:
    differences = 0
    for byte in range(size):
        differences |= uint8s(host)[byte] ^ uint8s(checker.places.address)[byte]
    return differences == 0


@compiled
def perform_access(checker: Checker, context: Context) -> int:
    """Event.ACCESS, in the driver's place. Returns a fault that the launch cannot go on from, if any."""
    request, warp = context.request, checker.warp
    asked, site = request.lanes, checker.sites[checker.marks[checker.instruction].site]
    fault = _drop_bad_lanes(checker, context)
    if fault:
        return fault
    if request.policy >= Policy.COPY:
        _copy(checker, request, asked)
    compares_values = checker.allows_same_value and request.access == Access.STORE
    lanes = request.lanes
    while lanes:
        lane = lowest_bit(lanes)
        is_alone = site.compares or (compares_values and not request.local_lanes)
        part = 1 << lane if is_alone else lanes
        lanes &= ~part
        writes = _swaps(request, lane) if site.compares else request.access != Access.LOAD
        if is_alone and compares_values:
            copy_bytes(checker.places.address, request.hosts[lane], request.size)
        transfer(warp, request, part, False)
        if is_alone and compares_values:
            checker.is_silent = int(_is_unchanged(checker, request.hosts[lane], request.size))
        if request.policy < Policy.COPY:
            note_access(checker, request, part, writes)
        checker.is_silent = 0
    return Event.NONE
