"""How Tesla and Fermi turn a warp's global access into transactions. Each becomes one `Line`."""

from warpglass.engine.masks import first_lanes, reach
from warpglass.engine.state import NARROW, Request
from warpglass.native.primitives import compiled, lowest_bit, skip
from warpglass.native.structs import Ptr
from warpglass.records.counters import Access
from warpglass.records.execution import Policy
from warpglass.timing.figures import Coalescing
from warpglass.timing.patterns import coalesce, cover
from warpglass.timing.state import LINE_BYTES, LINE_SHIFT, SECTOR_BYTES, SECTORS, Line, Thread
from warpglass.timing.tags import VALID

_HALF_WARP = NARROW // 2
_WORD_BYTES = 4
_LOW_PAIR, _HIGH_PAIR = 0b0011, 0b1100


@compiled
def _shrunk(sectors: int) -> int:
    """A transaction is halved for as long as only one of its halves is used."""
    if sectors & (sectors - 1) == 0:
        return sectors
    if sectors & _LOW_PAIR and sectors & _HIGH_PAIR:
        return VALID
    return _LOW_PAIR if sectors & _LOW_PAIR else _HIGH_PAIR


@compiled
def _by_segment(addresses: Ptr[int], lanes: int, size: int, lines: Ptr[Line]) -> int:
    """One transaction for each segment: 32 bytes for bytes, 64 for pairs, and otherwise 128."""
    shift = lowest_bit(min(size * SECTOR_BYTES, LINE_BYTES))
    count = 0
    while lanes:
        segment = addresses[lowest_bit(lanes)] >> shift
        members = 0
        for lane in range(reach(lanes)):
            members |= int(addresses[lane] >> shift == segment) << lane
        coalesce(addresses, members & lanes, size, skip(lines, count))
        lines[count].sectors = _shrunk(lines[count].sectors)
        lanes &= ~members
        count += 1
    return count


@compiled
def _in_order(addresses: Ptr[int], lanes: int, size: int, lines: Ptr[Line]) -> int:
    """Lane k must use word k of an aligned segment. Otherwise each lane has a transaction of its own."""
    start = addresses[lowest_bit(lanes)] - lowest_bit(lanes) % _HALF_WARP * size
    is_ordered = size >= _WORD_BYTES and start % (_HALF_WARP * size) == 0
    for lane in range(reach(lanes)):
        if lanes >> lane & 1 and addresses[lane] != start + lane % _HALF_WARP * size:
            is_ordered = False
    if is_ordered:
        count = coalesce(addresses, lanes, size, lines)
        for index in range(count):
            part, used = lines[index], lines[index].used
            cover(part, part.line, start, _HALF_WARP * size)
            part.used = used
        return count
    count = 0
    while lanes:
        count += coalesce(addresses, lanes & -lanes, size, skip(lines, count))
        lanes &= lanes - 1
    return count


@compiled
def transactions(thread: Thread, request: Request, addresses: Ptr[int], lanes: int, lines: Ptr[Line]) -> int:
    """Fills `lines` and returns their number."""
    figures, size = thread.figures, request.size
    rule = figures.coalescing
    group = min(LINE_BYTES // size, NARROW) if rule == Coalescing.LINES else _HALF_WARP
    count = 0
    for start in range(0, reach(lanes), group):
        members, found = lanes & first_lanes(group) << start, skip(lines, count)
        if rule == Coalescing.LINES:
            count += coalesce(addresses, members, size, found)
        elif rule == Coalescing.SEGMENTS:
            count += _by_segment(addresses, members, size, found)
        elif members:
            count += _in_order(addresses, members, size, found)
    fills_l1 = figures.caches_global and request.access == Access.LOAD and request.policy == Policy.CACHED
    for index in range(count if rule == Coalescing.LINES and fills_l1 else 0):
        lines[index].sectors = VALID
    # A line lies once in every bank, so L1 has no conflicts: only a pass for each line.
    thread.passes = count * figures.shared_pass_clocks
    return count


@compiled
def split_sectors(lines: Ptr[Line], count: int) -> int:
    """Gives each sector a `Line` of its own, for a cache whose lines are sectors. Returns their number."""
    total = count
    for index in range(count):
        part = lines[index]
        rest = part.sectors & (part.sectors - 1)
        part.sectors -= rest
        while rest:
            added = lines[total]
            cover(added, part.line, (part.line << LINE_SHIFT) + lowest_bit(rest) * SECTOR_BYTES, SECTOR_BYTES)
            added.used = added.way = 0
            rest &= rest - 1
            total += 1
    return total


@compiled
def sector_number(part: Line) -> int:
    return part.line * SECTORS + lowest_bit(part.sectors)
