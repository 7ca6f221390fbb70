"""Asynchronous operations with no model of time: each is complete as soon as it starts."""

from warpglass.engine.access import locate, transfer
from warpglass.engine.blocks import warp_of
from warpglass.engine.bulk import move_row, open_box
from warpglass.engine.clusters import least_arrivals, peer
from warpglass.engine.mbarriers import (
    check_barrier,
    check_barriers,
    refuse,
    test_phase,
    update,
    update_lane,
)
from warpglass.engine.state import INSTRUCTION_SIZE, NARROW, NARROW_LANES, POLL_COST, Context, Warp
from warpglass.native.primitives import clear_bytes, compiled, lowest_bit, uint32s
from warpglass.records.asynchronous import OFFSET_MASK, RANK_SHIFT
from warpglass.records.counters import Access, Space
from warpglass.records.execution import SIGNAL_WORD, Event


@compiled
def _bulk(context: Context, warp: Warp, is_contended: bool) -> int:
    box = context.box
    fault = open_box(context)
    row = 0
    while not fault and row < box.rows:
        fault = move_row(context, warp, row, is_contended)
        row += 1
    ranks = 0 if fault else box.ranks
    while ranks:
        update(
            peer(context.launch, warp.block, lowest_bit(ranks)), box.barrier, 0, 0, -box.rows * box.counts[0]
        )
        ranks &= ranks - 1
    return fault


@compiled
def send(context: Context, warp: Warp) -> int:
    """Moves the data of Event.SEND. Returns a fault, or Event.NONE."""
    request = context.request
    fault = locate(context, warp)
    for lane in range(NARROW):
        if not fault and request.lanes >> lane & 1:
            fault = check_barrier(context, request.data[SIGNAL_WORD * NARROW + lane])
    if not fault:
        transfer(warp, request, request.lanes, False)
    return fault


@compiled
def _signal(context: Context, warp: Warp, lane: int) -> None:
    barrier = context.request.data[SIGNAL_WORD * NARROW + lane]
    update(peer(context.launch, warp.block, barrier >> RANK_SHIFT), barrier, 0, 0, -context.request.size)


@compiled
def _resize(context: Context, warp: Warp) -> None:
    """A warp gets more registers only out of those that the block's other warps gave up."""
    launch, request = context.launch, context.request
    wanted = request.arguments[0] - launch.registers
    taken = wanted
    others = warp.block.live_warps & ~(1 << warp.index)
    while others:
        taken += warp_of(launch, warp.block, lowest_bit(others)).extra_registers
        others &= others - 1
    is_granted = taken <= 0 or wanted <= warp.extra_registers
    if is_granted:
        warp.extra_registers = wanted
    else:
        context.budget -= POLL_COST
    uint32s(warp.address + request.arguments[1])[0] = NARROW_LANES if is_granted else 0


@compiled
def _clear_shared(context: Context, warp: Warp) -> int:
    offset, size = context.request.arguments[0] & OFFSET_MASK, context.request.arguments[1] * 8
    if size < 0 or offset + size > context.launch.shared_bytes:
        return refuse(context, Event.OUT_OF_BOUNDS, Space.SHARED, Access.STORE, offset + size - 8, 8)
    clear_bytes(warp.block.shared + offset, size)
    return Event.NONE


@compiled
def perform(context: Context, warp: Warp, event: int, is_contended: bool) -> int:
    """Returns a fault, Event.BUDGET if the warp waits for another, or Event.NONE."""
    launch = context.launch
    outcome = int(Event.NONE)
    if event == Event.MBARRIER or event == Event.SEND:
        outcome = send(context, warp) if event == Event.SEND else check_barriers(context)
        lanes = 0 if outcome else context.request.lanes
        while lanes:
            if event == Event.SEND:
                _signal(context, warp, lowest_bit(lanes))
            else:
                update_lane(context, warp, lowest_bit(lanes))
            lanes &= lanes - 1
    elif event == Event.TEST_PHASE:
        outcome = check_barriers(context)
        if not outcome and test_phase(context, warp):
            warp.pc += INSTRUCTION_SIZE
            return Event.BUDGET
    elif event == Event.BULK:
        outcome = _bulk(context, warp, is_contended)
    elif event == Event.CLUSTER_ARRIVE:
        warp.cluster_arrivals += 1
    elif event == Event.CLUSTER_WAIT:
        for rank in range(launch.cluster_blocks):
            if least_arrivals(launch, peer(launch, warp.block, rank)) < warp.cluster_arrivals:
                return Event.BUDGET
    elif event == Event.RESIZE:
        _resize(context, warp)
    elif event == Event.CLEAR_SHARED:
        outcome = _clear_shared(context, warp)
    if not outcome:
        warp.pc += INSTRUCTION_SIZE
    return outcome
