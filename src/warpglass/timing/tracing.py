"""Records what happens inside the window. It only observes, and is called only for the SMs in it."""

from warpglass.engine.access import find_region
from warpglass.native.primitives import NEVER, compiled, lowest_bit, skip, view
from warpglass.native.structs import Ptr
from warpglass.records.counters import Access, Count, Space, Stall
from warpglass.records.execution import SHARED_WINDOW, Policy
from warpglass.timing.state import Flight, Slot, Sm, Thread, Timed
from warpglass.timing.trace_state import NO_ROW, Accessed, Issued, Placement, Recorder

_LOW_HALF = 0xFFFFFFFF
_COUNTS = len(Count)
SPARE_WAITS = 2048  # For the warps that are waiting when the window ends.


@compiled
def _open_window(thread: Thread, sm: Sm, slot: Slot, recorder: Recorder) -> None:
    slot.recorder = recorder
    recorder.has_started = 1
    recorder.block = slot.block.number
    recorder.sm = sm.index
    recorder.start = recorder.end = recorder.start + slot.start
    if sm.recorder.address:
        recorder.sm_issues_left = 0
        return
    sm.recorder = recorder
    for place in range(thread.context.launch.warp_slots):
        sm.flights[place].recorder = recorder


@compiled
def note_block_start(thread: Thread, sm: Sm, slot: Slot) -> None:
    plan, block = thread.chip.plan, slot.block
    slot.placement = view(Placement, 0)
    slot.recorder = view(Recorder, 0)
    for index in range(plan.stretch_count):
        stretch = plan.stretches[index]
        if 0 <= slot.number - stretch.first < stretch.count:
            slot.placement = row = stretch.rows[slot.number - stretch.first]
            row.has_started = 1
            row.position = slot.number
            row.block = block.number
            row.x = block.x
            row.y = block.y
            row.z = block.z
            row.sm = sm.index
            row.slot = slot.index
            row.start = slot.start
    for index in range(plan.recorder_count):
        if plan.recorders[index].position == slot.number:
            _open_window(thread, sm, slot, plan.recorders[index])


@compiled
def note_warp_end(flight: Flight) -> None:
    slot, row = flight.slot, flight.slot.placement
    row.divergent |= flight.has_diverged << flight.warp.index
    row.idle |= (1 - flight.has_accessed) << flight.warp.index
    row.end = 0 if slot.running_warps else slot.end


@compiled
def note_wait(flight: Flight, reason: int, start: int, end: int) -> None:
    recorder = flight.recorder
    start = max(start, recorder.start)
    end = end if recorder.sm_issues_left else min(end, recorder.end)
    if start < end and recorder.wait_count < recorder.wait_limit + SPARE_WAITS:
        row = recorder.waits[recorder.wait_count]
        recorder.wait_count += 1
        row.start = start
        row.length = end - start
        row.place = flight.warp.slot
        row.reason = reason


@compiled
def note_last_waits(flight: Flight, reason: int, throttled: int, banks: int, time: int) -> None:
    """The model counts these three, but does not keep their order."""
    start = flight.charged_until
    note_wait(flight, reason, start, start + throttled)
    note_wait(flight, Stall.NOT_SELECTED, start + throttled, time - banks)
    note_wait(flight, Stall.DISPATCH_STALL, time - banks, time)


@compiled
def _recorder_for(sm: Sm, flight: Flight, time: int) -> Recorder:
    """The one that takes this issue, if any does."""
    whole, own, warp = sm.recorder, flight.slot.recorder, flight.warp.index
    if whole.address and time >= whole.start:
        whole.end = time + 1
        whole.sm_issues_left -= 1
        if whole.sm_issues_left and whole.wait_count < whole.wait_limit:
            return whole
        # Other schedulers may yet issue in this cycle, so it is left out.
        whole.end = time
        whole.sm_issues_left = 0
        sm.recorder = view(Recorder, 0)
    flight.recorder = sm.recorder
    if own.address and time >= own.start and own.issues_left[warp]:
        own.issues_left[warp] -= 1
        return own
    return view(Recorder, 0)


@compiled
def note_issue(thread: Thread, sm: Sm, flight: Flight, timed: Timed, index: int, enabled: int) -> None:
    time, warp = flight.scheduler.next_time, flight.warp
    for count in range(_COUNTS):
        thread.counts_before[count] = timed.counts[count]
    thread.taken_pipe = NO_ROW
    thread.issued_row = view(Issued, 0)
    recorder = _recorder_for(sm, flight, time)
    if recorder.address:
        thread.issued_row = row = recorder.issues[recorder.issue_count]
        recorder.issue_count += 1
        row.time = time
        row.block = warp.block.number
        row.live = warp.live
        row.active = enabled if timed.is_masked else warp.active
        row.enabled = enabled
        row.instruction = index
        row.warp = warp.index
        row.place = warp.slot
        row.scheduler = flight.scheduler.index
        row.pipe = NO_ROW


@compiled
def _added(thread: Thread, timed: Timed, count: int) -> int:
    return timed.counts[count] - thread.counts_before[count]


@compiled
def _is_wanted(recorder: Recorder, warp: int, key: int, cost: int, time: int) -> bool:
    """Beyond a warp's share, an access is kept if it is the costliest yet of its instruction."""
    is_costliest = cost > recorder.costliest[key]
    recorder.costliest[key] = max(cost, recorder.costliest[key])
    if time >= recorder.start and recorder.accesses_left[warp]:
        recorder.accesses_left[warp] -= 1
        return True
    if is_costliest and recorder.examples_left:
        recorder.examples_left -= 1
        return True
    return False


@compiled
def _address(thread: Thread, space: int, lane: int) -> int:
    """As the caches or the banks see it."""
    launch, request = thread.context.launch, thread.context.request
    value = request.values[lane]
    if space == Space.GLOBAL:
        return value + launch.regions[find_region(launch, value)].to_cache
    if space == Space.LOCAL:
        return (value & _LOW_HALF & ~3) * launch.width + lane * 4 + (value & 3)
    return (request.data[lane] if request.policy >= Policy.COPY else value) & 0xFFFFFF


@compiled
def _keep_addresses(thread: Thread, row: Accessed, offsets: Ptr[int]) -> None:
    row.base = NEVER
    lanes = row.lanes
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        offsets[lane] = _address(thread, row.space, lane)
        row.base = min(row.base, offsets[lane])
    for lane in range(thread.context.launch.width):
        offsets[lane] = max(offsets[lane] - row.base, 0)


@compiled
def _note_access(
    thread: Thread, flight: Flight, timed: Timed, index: int, space: int, lanes: int, time: int
) -> None:
    recorder, request = flight.slot.recorder, thread.context.request
    is_shared = int(space == Space.SHARED)
    cost = _added(thread, timed, Count.SHARED_WAVEFRONTS if is_shared else Count.SECTORS)
    if not lanes or not _is_wanted(recorder, flight.warp.index, 2 * index + is_shared, cost, time):
        return
    row = recorder.accesses[recorder.access_count]
    row.time = time
    row.lanes = lanes
    row.instruction = index
    row.cost = cost
    row.ideal = _added(thread, timed, Count.IDEAL_SECTORS)
    row.hits = _added(thread, timed, Count.L1_HIT_SECTORS)
    row.warp = flight.warp.index
    row.space = space
    row.operation = request.access
    row.size = request.size
    if is_shared:
        row.ideal = cost - _added(thread, timed, Count.SHARED_CONFLICTS)
        row.hits = 0
        row.operation = int(Access.STORE) if request.policy >= Policy.COPY else request.access
    _keep_addresses(thread, row, skip(recorder.offsets, recorder.access_count * thread.context.launch.width))
    recorder.access_count += 1


@compiled
def note_outcome(thread: Thread, flight: Flight, timed: Timed, index: int, time: int) -> None:
    row, request = thread.issued_row, thread.context.request
    if row.address and thread.taken_pipe != NO_ROW and thread.taken_until > thread.taken_from:
        row.pipe = thread.taken_pipe
        row.pipe_delay = thread.taken_from - time
        row.pipe_hold = thread.taken_until - thread.taken_from
    is_cached, is_banked = _added(thread, timed, Count.REQUESTS), _added(thread, timed, Count.SHARED_REQUESTS)
    if not flight.slot.recorder.address or not is_cached + is_banked or request.space >= Space.TEXTURE:
        return
    lanes = request.lanes
    is_in_window = request.values[lowest_bit(lanes)] & ~_LOW_HALF == SHARED_WINDOW
    shared = lanes if request.space == Space.SHARED or is_in_window else 0
    local = lanes if request.space == Space.LOCAL else 0
    if thread.is_located:
        shared, local = request.shared_lanes, request.local_lanes
        lanes &= ~request.constant_lanes
    if is_banked:
        banked = lanes if request.policy >= Policy.COPY else shared
        _note_access(thread, flight, timed, index, Space.SHARED, banked, time)
    lanes &= ~(shared | local)
    if is_cached and not (lanes and local):  # The counters do not tell the two apart.
        _note_access(
            thread, flight, timed, index, Space.LOCAL if local else Space.GLOBAL, lanes | local, time
        )
