"""How AMD's address unit turns a wavefront's access into lines. An access need not be aligned."""

from warpglass.engine.masks import reach
from warpglass.engine.state import Request
from warpglass.native.primitives import compiled, count_bits, lowest_bit
from warpglass.native.structs import Ptr
from warpglass.records.counters import Access
from warpglass.timing.patterns import coalesce, cover
from warpglass.timing.state import LINE_SHIFT, SECTOR_BYTES, SECTORS, Line, Thread

_QUAD = 4
_QUAD_STARTS = 0x1111111111111111


@compiled
def coalesce_loosely(addresses: Ptr[int], lanes: int, size: int, lines: Ptr[Line]) -> int:
    """As `coalesce`, for any size and alignment. `lines` has room for one more than it needs."""
    low_bits = 0
    for lane in range(reach(lanes)):
        low_bits |= addresses[lane] if lanes >> lane & 1 else 0
    if size <= SECTOR_BYTES and not (size | low_bits) & (size - 1):
        return coalesce(addresses, lanes, size, lines)
    count = 0
    while lanes:
        start = addresses[lowest_bit(lanes)]
        lanes &= lanes - 1
        for line in range(start >> LINE_SHIFT, ((start + size - 1) >> LINE_SHIFT) + 1):
            added = lines[count]
            cover(added, line, start, size)
            added.way = 0
            at = count - 1
            while at >= 0 and lines[at].line != line:
                at -= 1
            if at < 0:
                count += 1
            else:
                part = lines[at]
                part.sectors |= added.sectors
                part.used = min(part.used + added.used, count_bits(part.sectors) * SECTOR_BYTES)
    return count


@compiled
def whole_fills(sectors: int, fill_bytes: int) -> int:
    """The sectors of every piece of that size that has one of them."""
    step = max(fill_bytes // SECTOR_BYTES, 1)
    filled = 0
    for first in range(0, SECTORS, step):
        piece = (1 << step) - 1 << first
        filled |= piece if sectors & piece else 0
    return filled


@compiled
def quad_lines(thread: Thread, request: Request, addresses: Ptr[int], lanes: int, lines: Ptr[Line]) -> int:
    """L1 moves a row of bytes a clock, and looks at the lanes four at a time."""
    figures = thread.figures
    count = coalesce_loosely(addresses, lanes, request.size, lines)
    pieces = 0
    for index in range(count):
        part = lines[index]
        filled = whole_fills(part.sectors, figures.l1_fill_bytes)
        pieces += count_bits(filled) * SECTOR_BYTES
        part.sectors = filled if request.access == Access.LOAD else part.sectors
    quads = count_bits((lanes | lanes >> 1 | lanes >> 2 | lanes >> 3) & _QUAD_STARTS)
    moved = max(pieces, quads * _QUAD * request.size)
    thread.passes = -(-moved // figures.l1_bytes_per_clock)
    return count
