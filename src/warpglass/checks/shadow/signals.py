"""Synchronisation through memory: atomics, flags and mbarriers."""

from warpglass.checks.shadow.knowledge import join
from warpglass.checks.shadow.order import acquire, is_level, published, with_fact
from warpglass.checks.shadow.state import COMPLETED, PENDING, SCOPES, Agent, Checker, Scope, Signal, Site
from warpglass.engine.state import Block
from warpglass.native.primitives import clear_bytes, compiled, uint32s


@compiled
def find_signal(checker: Checker, key: int, block: int, creates: bool) -> Signal:
    """Signal 0 stands for none. Python stops the launch when they run out."""
    bucket = (key >> 2) * 0x9E3779B1 >> 8 & checker.bucket_mask
    index = checker.buckets[bucket]
    while index and checker.signals[index].key != key:
        index = checker.signals[index].next
    if not index and creates:
        checker.is_overrun |= int(checker.signal_count == checker.signal_capacity)
        if not checker.is_overrun:
            index = checker.signal_count = checker.signal_count + 1
            checker.signals[index].key, checker.signals[index].next = key, checker.buckets[bucket]
            checker.buckets[bucket] = index
    signal = checker.signals[index]
    if signal.block != block:
        signal.block, signal.phase = block, 0
        clear_bytes(signal.knowledge.address, 4 * SCOPES)
    return signal


@compiled
def _domain(checker: Checker, scope: int) -> int:
    """Which block or cluster is running, as far as a scope tells them apart."""
    block = checker.warp.block
    return 0 if scope == Scope.DEVICE else block.number - block.rank * int(scope == Scope.CLUSTER)


@compiled
def observe(checker: Checker, signal: Signal, site: Site, reach: int, lane: int) -> None:
    """A strong read, of scope `reach`. Unless it acquires, what it learns waits for a fence."""
    strand = checker.strand
    for scope in range(Scope.BLOCK, reach + 1):
        if signal.knowledge[scope] and signal.owners[scope] == _domain(checker, scope):
            strand.is_informed = 1
            each = strand.known if site.acquires else strand.observed
            at = (lane & checker.lane_mask) + (0 if site.acquires else scope * checker.scope_stride)
            each[at] = join(checker.forest, each[at], signal.knowledge[scope])


@compiled
def release(checker: Checker, signal: Signal, site: Site, reach: int, lane: int, continues: bool) -> None:
    """A strong write. An atomic update `continues` what earlier ones released, and a store replaces it."""
    strand = checker.strand
    own = published(checker, 1 << lane) if site.releases else 0
    lane &= checker.lane_mask
    for scope in range(Scope.BLOCK, SCOPES):
        if not continues or (scope <= reach and signal.owners[scope] != _domain(checker, scope)):
            signal.knowledge[scope], signal.owners[scope] = 0, _domain(checker, scope)
        if scope <= reach and is_level(checker, scope):
            at = scope * checker.scope_stride + lane
            if strand.fenced[at] and not own:
                warp, time = checker.warp.index, strand.fenced[at]
                strand.released[at] = with_fact(checker, strand.released[at], Agent.THREAD, warp, lane, time)
            knowledge = own if own else strand.released[at]
            signal.knowledge[scope] = join(checker.forest, signal.knowledge[scope], knowledge)


@compiled
def _mbarrier(checker: Checker, block: Block, offset: int) -> Signal:
    """Catches up with its phase. The engine changes it only right after a call to this."""
    signal = find_signal(checker, block.shared + offset, block.number, True)
    phase = uint32s(block.shared + offset)[1] >> 31
    if signal.phase != phase:
        signal.phase, signal.knowledge[COMPLETED] = phase, signal.knowledge[PENDING]
    return signal


@compiled
def leave_at_mbarrier(checker: Checker, block: Block, offset: int, knowledge: int) -> None:
    signal = _mbarrier(checker, block, offset)
    signal.knowledge[PENDING] = join(checker.forest, signal.knowledge[PENDING], knowledge)


@compiled
def pass_mbarrier(checker: Checker, offset: int, lanes: int) -> None:
    acquire(checker, lanes, _mbarrier(checker, checker.warp.block, offset).knowledge[COMPLETED])
