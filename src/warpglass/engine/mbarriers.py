"""Barriers in shared memory.

The layouts are those that ptxas assumes where it initialises one or reads a token. Counts are stored negated
and count up to zero, and bit 63 is the phase.

    from sm_90    bits 1-20 expected arrivals, 21-41 pending bytes, 43-62 pending arrivals
    sm_80         bits 0-29 expected arrivals, 32-62 pending arrivals
"""

from warpglass.engine.clusters import peer
from warpglass.engine.state import NARROW, Block, Context, Warp
from warpglass.native.primitives import compiled, int64s, lowest_bit, uint32s
from warpglass.records.asynchronous import OFFSET_MASK, RANK_SHIFT, Update
from warpglass.records.counters import Access, Space
from warpglass.records.execution import Event

BARRIER_BYTES = 8
_COUNT_MASK = (1 << 20) - 1
_BYTES_MASK = (1 << 21) - 1
_PHASE_SHIFT = 31  # In the upper word.


@compiled
def refuse(context: Context, event: int, space: int, access: int, address: int, size: int) -> int:
    """Describes a fault of the request's first lane."""
    request = context.request
    context.stopped_lane = lowest_bit(request.lanes)
    request.values[context.stopped_lane] = address
    request.space = space
    request.access = access
    request.size = request.alignment = size
    return event


@compiled
def check_barrier(context: Context, address: int) -> int:
    """Returns a fault, or Event.NONE."""
    launch, offset = context.launch, address & OFFSET_MASK
    if offset + BARRIER_BYTES > launch.shared_bytes or address >> RANK_SHIFT >= launch.cluster_blocks:
        return refuse(context, Event.OUT_OF_BOUNDS, Space.SHARED, Access.ATOMIC, address, BARRIER_BYTES)
    if offset % BARRIER_BYTES:
        return refuse(context, Event.MISALIGNED, Space.SHARED, Access.ATOMIC, address, BARRIER_BYTES)
    return Event.NONE


@compiled
def check_barriers(context: Context) -> int:
    """The same for each lane of the request."""
    request = context.request
    lanes = request.lanes
    while lanes:
        fault = check_barrier(context, request.values[lowest_bit(lanes)])
        if fault:
            context.stopped_lane = lowest_bit(lanes)
            return fault
        lanes &= lanes - 1
    return Event.NONE


@compiled
def update(block: Block, address: int, flags: int, arrivals: int, size: int) -> int:
    """Counts arrivals, and bytes that are expected or (if negative) complete. Returns the state before."""
    host = block.shared + (address & OFFSET_MASK)
    state = int64s(host)[0]
    if flags & Update.WITHOUT_BYTES:
        words = uint32s(host)
        words[1] += arrivals
        if (words[1] ^ state >> 32) >> _PHASE_SHIFT & 1:
            words[1] += words[0] | 1 << 30
        return state
    expected = (state >> 1) + (arrivals if flags & Update.DROPS else 0) & _COUNT_MASK
    outstanding = (state >> 21) - size & _BYTES_MASK
    pending = (state >> 43) + arrivals & _COUNT_MASK
    phase = state >> 63 & 1
    if not pending and not outstanding:
        phase, pending = phase ^ 1, expected
    int64s(host)[0] = phase << 63 | pending << 43 | outstanding << 21 | expected << 1
    return state


@compiled
def owner_of(context: Context, warp: Warp, lane: int) -> Block:
    """The block whose barrier a lane of Event.MBARRIER means."""
    request = context.request
    if request.arguments[0] & Update.IN_ANY_BLOCK:
        return peer(context.launch, warp.block, request.values[lane] >> RANK_SHIFT)
    return warp.block


@compiled
def update_lane(context: Context, warp: Warp, lane: int) -> None:
    request = context.request
    flags, block = request.arguments[0], owner_of(context, warp, lane)
    state = update(block, request.values[lane], flags, request.data[lane], request.data[NARROW + lane])
    if flags & Update.RETURNS_STATE:
        result = uint32s(warp.address + request.arguments[1])
        # Code that asks which lanes arrived together finds none, since each lane gets a state of its own.
        result[lane] = state if flags & Update.WITHOUT_BYTES else 0
        result[NARROW + lane] = state >> 32


@compiled
def has_passed(block: Block, address: int, token: int) -> bool:
    """Whether the phase of a token's upper word is over."""
    return (uint32s(block.shared + (address & OFFSET_MASK))[1] ^ token) >> _PHASE_SHIFT != 0


@compiled
def test_phase(context: Context, warp: Warp) -> int:
    """Sets the predicate of Event.TEST_PHASE, and returns the lanes that must go on waiting."""
    request = context.request
    lanes = waiting = request.lanes
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        waiting ^= int(has_passed(warp.block, request.values[lane], request.data[lane])) << lane
    predicate = uint32s(warp.address + request.arguments[0])
    predicate[0] = (predicate[0] | request.lanes) & ~waiting
    return waiting
