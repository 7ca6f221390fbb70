"""The texture unit: the lines that a fetch's texels lie in, and its time in the filter."""

from warpglass.engine.state import NARROW
from warpglass.engine.texture_state import Footprint
from warpglass.native.primitives import compiled, count_bits, lowest_bit, skip
from warpglass.native.structs import Ptr
from warpglass.records.counters import Space
from warpglass.timing.patterns import coalesce
from warpglass.timing.state import SECTOR_BYTES, Line, Sm, Thread, Timed


@compiled
def texel_lines(footprint: Footprint, lines: Ptr[Line]) -> int:
    """Fills `lines`, which has room for every tap's, and returns their number. Each line comes once."""
    count = 0
    taps = footprint.taps
    while taps:
        tap = lowest_bit(taps)
        taps &= taps - 1
        found = skip(lines, count)
        for index in range(coalesce(skip(footprint.addresses, tap * NARROW), footprint.lanes[tap], 1, found)):
            line, sectors = found[index].line, found[index].sectors
            at = 0
            while at < count and lines[at].line != line:
                at += 1
            part = lines[at]
            part.sectors = sectors | part.sectors if at < count else sectors
            part.line = line
            # A fetch has no better order to compare with.
            part.used = count_bits(part.sectors) * SECTOR_BYTES
            count = max(count, at + 1)
    return count


@compiled
def pass_filter(thread: Thread, sm: Sm, timed: Timed, left: int) -> int:
    """Holds the pipe for a fetch's further rounds. Returns `left` plus what the unit adds to L1's time."""
    is_fetch = thread.context.request.space == Space.TEXTURE
    further = (thread.context.footprint.rounds - 1) * timed.hold if is_fetch else 0
    sm.pipe_free[timed.pipe] += further
    thread.pipe_busy[timed.pipe] += further
    return left + further + max(timed.latency - thread.figures.l1_latency, 0)
