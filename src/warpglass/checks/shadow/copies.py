"""Bulk copies, sends between blocks and mbarriers, seen just before the engine carries them out.

The engine moves the data at once. Here each access belongs to an agent of its own, which no thread follows
until it has waited.
"""

from warpglass.checks.shadow.accesses import touch_global, touch_lanes, touch_shared
from warpglass.checks.shadow.order import published, tick, with_fact
from warpglass.checks.shadow.signals import leave_at_mbarrier, pass_mbarrier
from warpglass.checks.shadow.stamps import new_stamp
from warpglass.checks.shadow.state import LANE_MASK, SCOPE_SHIFT, WRITES, Agent, Checker, Scope
from warpglass.engine.access import locate
from warpglass.engine.bulk import open_box, place_row
from warpglass.engine.clusters import peer
from warpglass.engine.masks import lanes_with
from warpglass.engine.mbarriers import BARRIER_BYTES, check_barrier, check_barriers, has_passed, owner_of
from warpglass.engine.state import NARROW, Context, Request
from warpglass.native.primitives import compiled, lowest_bit
from warpglass.records.asynchronous import OFFSET_MASK, RANK_SHIFT, Route, Update
from warpglass.records.counters import Access, Space
from warpglass.records.execution import SIGNAL_WORD, Event

_STRONG = Scope.DEVICE << SCOPE_SHIFT


@compiled
def _signalled(checker: Checker, barrier: int, lane: int) -> int:
    """A stamp whose lane tells one warp's mbarriers apart."""
    checker.sites[checker.marks[checker.instruction].site].lane = lane
    return new_stamp(checker, Agent.SIGNALLED) + (barrier // BARRIER_BYTES & LANE_MASK)


@compiled
def _signal(checker: Checker, rank: int, barrier: int, stamp: int) -> None:
    warp = checker.warp
    fact = with_fact(checker, 0, Agent.SIGNALLED, warp.index, stamp & LANE_MASK, tick(checker))
    leave_at_mbarrier(
        checker, peer(checker.worker.context.launch, warp.block, rank), barrier & OFFSET_MASK, fact
    )


@compiled
def note_bulk(checker: Checker, context: Context) -> None:
    box, request, block = context.box, context.request, checker.warp.block
    if open_box(context) or box.route == Route.TO_L2:
        return
    lane, length = lowest_bit(request.lanes), box.rows * box.counts[0]
    is_outward = box.route == Route.TO_GLOBAL
    writing = WRITES | _STRONG * int(request.access == Access.REDUCTION)
    checker.size, checker.reads = 1, int(not is_outward or request.access == Access.REDUCTION)
    stamp = new_stamp(checker, Agent.THREAD) + lane | writing * is_outward
    for row in range(0 if box.route == Route.BETWEEN_BLOCKS else box.rows):
        place_row(box, row)
        touch_global(checker, box.far, box.length, stamp)
    checker.reads = int(not box.dimensions)  # A tensor's box may hang over its edge.
    if is_outward:
        checker.strand.is_informed = 1
        stamp = checker.strand.issued[Agent.BULK] = new_stamp(checker, Agent.BULK) + lane
        touch_shared(checker, block, box.shared, length, stamp)
        return
    stamp, ranks = _signalled(checker, box.barrier, lane), box.ranks
    if box.route == Route.BETWEEN_BLOCKS:
        touch_shared(checker, block, box.base & OFFSET_MASK, length, stamp)
    checker.reads = 0
    while ranks:
        touch_shared(
            checker, peer(context.launch, block, lowest_bit(ranks)), box.shared, length, stamp | writing
        )
        _signal(checker, lowest_bit(ranks), box.barrier, stamp)
        ranks &= ranks - 1


@compiled
def note_send(checker: Checker, context: Context) -> None:
    request = context.request
    lanes = 0 if locate(context, checker.warp) else request.lanes
    checker.size, checker.reads = request.size, 0
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        barrier, address = request.data[SIGNAL_WORD * NARROW + lane], request.values[lane] & 0xFFFFFFFF
        if check_barrier(context, barrier) or address >> RANK_SHIFT >= context.launch.cluster_blocks:
            return
        stamp = _signalled(checker, barrier, lane) | WRITES | _STRONG * int(request.access != Access.STORE)
        block = peer(context.launch, checker.warp.block, address >> RANK_SHIFT)
        touch_shared(checker, block, address & OFFSET_MASK, request.size, stamp)
        _signal(checker, barrier >> RANK_SHIFT, barrier, stamp)


@compiled
def note_mbarrier(checker: Checker, context: Context, event: int) -> None:
    """An arrival or a test. Both count as atomic reads, which race only with setting the mbarrier up."""
    request, warp, strand = context.request, checker.warp, checker.strand
    lanes = 0 if check_barriers(context) else request.lanes
    checker.size, checker.reads = BARRIER_BYTES, 1
    while lanes:
        group = lanes_with(request.values, lanes)
        lane = lowest_bit(group)
        lanes &= ~group
        offset = request.values[lane] & OFFSET_MASK
        block = warp.block if event == Event.TEST_PHASE else owner_of(context, warp, lane)
        if block.live_warps:
            touch_shared(
                checker, block, offset, BARRIER_BYTES, new_stamp(checker, Agent.THREAD) + lane | _STRONG
            )
        if event == Event.TEST_PHASE:
            passed = 0
            for each in range(NARROW):
                passed |= int(has_passed(block, offset, request.data[each])) << each
            pass_mbarrier(checker, offset, group & passed)
        elif request.arguments[0] & Update.AFTER_COPIES:
            strand.is_informed = 1
            strand.clocks[Agent.COPIES] += 1
            copies = with_fact(checker, 0, Agent.COPIES, warp.index, 0, strand.clocks[Agent.COPIES])
            leave_at_mbarrier(checker, block, offset, copies)
        else:
            leave_at_mbarrier(checker, block, offset, published(checker, group))


@compiled
def note_product(checker: Checker, request: Request) -> None:
    """Rows of shared memory that a wgmma reads."""
    checker.size, checker.reads, checker.strand.is_informed = request.size, 1, 1
    stamp = checker.strand.issued[Agent.PRODUCTS] = new_stamp(checker, Agent.PRODUCTS)
    touch_lanes(checker, Space.SHARED, request.values, request.lanes, stamp)


@compiled
def note_clear(checker: Checker, request: Request) -> None:
    checker.size, checker.reads = 8, 0
    stamp = new_stamp(checker, Agent.THREAD) + lowest_bit(request.lanes) | WRITES
    touch_shared(
        checker, checker.warp.block, request.arguments[0] & OFFSET_MASK, 8 * request.arguments[1], stamp
    )
