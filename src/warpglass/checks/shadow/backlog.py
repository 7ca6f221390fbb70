"""Reads of shared memory that need not reach the cells yet.

Between two barriers most kernels either fill shared memory or read it. Reads that follow no write since the
last barrier race with nothing so far, and if the next barrier comes before any write they never will.
"""

from warpglass.checks.shadow.accesses import touch_lanes
from warpglass.checks.shadow.stamps import new_stamp
from warpglass.checks.shadow.state import BACKLOG, DEMOTED, SCOPE_SHIFT, Agent, Checker
from warpglass.checks.shadow.teams import strand_of
from warpglass.engine.state import NARROW, Request
from warpglass.native.primitives import compiled
from warpglass.records.asynchronous import OFFSET_MASK
from warpglass.records.counters import Space
from warpglass.records.execution import SHARED_WINDOW


@compiled
def postpone(checker: Checker, request: Request) -> bool:
    """A load from shared memory, unless it has something to report."""
    mark, launch = checker.marks[checker.instruction], checker.worker.context.launch
    site, written = checker.sites[mark.site], checker.shared_areas[checker.slot].written
    is_quiet = checker.team.written_until <= checker.team.settled[1] and (site.is_demoted or not site.scope)
    if not is_quiet or not checker.postpones or checker.backlog_count == BACKLOG or request.lanes >> NARROW:
        return False
    entry, lanes, bytes_read = checker.backlog[checker.backlog_count], request.lanes, (1 << request.size) - 1
    low, high = OFFSET_MASK, 0
    for lane in range(NARROW):
        offset = request.values[lane] & OFFSET_MASK
        entry.offsets[lane] = offset
        low = min(low, offset if lanes >> lane & 1 else OFFSET_MASK)
        high = max(high, offset if lanes >> lane & 1 else 0)
    start, end = mark.start - SHARED_WINDOW, mark.end - SHARED_WINDOW
    if not mark.end:
        start, end = checker.first_shared, launch.shared_bytes
    if low < start or high + request.size > end:
        return False
    is_whole = high - low < 8 * NARROW  # Then it is quicker to look at all that lies between.
    for sector in range(low >> 5, (high >> 5) + 1 if is_whole else 0):
        is_whole &= written[sector] == 0xFFFFFFFF
    missing = 0
    for lane in range(0 if is_whole else NARROW):
        offset = entry.offsets[lane] if lanes >> lane & 1 else low
        missing |= ~written[offset >> 5] >> (offset & 31) & bytes_read
    if missing:
        return False
    entry.stamp = new_stamp(checker, Agent.THREAD) | site.scope << SCOPE_SHIFT | site.is_demoted * DEMOTED
    entry.lanes, entry.size, entry.instruction, entry.warp = (
        lanes,
        request.size,
        checker.instruction,
        checker.warp.index,
    )
    checker.backlog_count += 1
    return True


@compiled
def catch_up(checker: Checker) -> None:
    instruction, strand = checker.instruction, checker.strand
    checker.reads = 0
    for index in range(checker.backlog_count):
        entry = checker.backlog[index]
        checker.instruction, checker.size, checker.strand = (
            entry.instruction,
            entry.size,
            strand_of(checker, entry.warp),
        )
        for lane in range(NARROW):
            checker.places[lane] = entry.offsets[lane]
        touch_lanes(checker, Space.SHARED, checker.places, entry.lanes, entry.stamp)
    checker.instruction, checker.strand, checker.backlog_count = instruction, strand, 0
