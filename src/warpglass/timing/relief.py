"""What-if runs: chosen instructions do what they always do, but are timed as if one cost were not there."""

from enum import auto

from warpglass.engine.access import find_region
from warpglass.engine.state import Launch, Request
from warpglass.native.primitives import compiled, count_bits, lowest_bit
from warpglass.native.structs import Ptr
from warpglass.records.counters import Index
from warpglass.timing.state import Flight, Line, Sm
from warpglass.timing.tags import claim, masks_of, set_masks, spread

_BLOCK_SHIFT = 40  # Above every line number.


class Relief(Index):
    NONE = auto()
    COALESCED = auto()  # Caches see its array laid out so that its lanes are side by side.
    CONFLICT_FREE = auto()  # In shared memory.
    COMBINED = auto()  # A global atomic that goes to L2 once for each block and sector.
    FREE = auto()  # It takes no issue slot and, unless it goes to global memory, no time there.


@compiled
def rearrange(launch: Launch, request: Request, lanes: int, addresses: Ptr[int], for_caches: bool) -> None:
    """Gives the addresses that the access would have if it were coalesced.

    Lanes that step evenly get the array transposed, which keeps every reuse that other accesses with that
    step have. Scattered lanes are gathered at the first one's place.
    """
    size, values = request.size, request.values
    start = previous = values[lowest_bit(lanes)]
    piece = size  # Bytes that lie side by side before the first jump.
    first_jump = stride = jumps = even_jumps = rank = 0
    rest = lanes
    while rest:
        lane = lowest_bit(rest)
        rest &= rest - 1
        step = values[lane] - previous
        previous = values[lane]
        if step == size:
            piece += 0 if jumps else size
        elif step:
            if not jumps:
                first_jump, stride = step, abs(values[lane] - start)
            jumps += 1
            even_jumps += int(step == first_jump)
        rank += int(step != 0)
        addresses[lane] = rank
    region = launch.regions[find_region(launch, start)]
    base, row = region.start + region.to_cache * for_caches, request.width * size
    is_even = 2 * even_jumps > jumps
    rows = (region.size // max(stride, 1) // request.width + 1) * request.width
    for lane in range(request.width):
        offset = values[lane] - region.start
        if jumps and not is_even:
            offset = (start - region.start) // row * row + addresses[lane] * size
        elif stride > piece:
            column = offset % stride
            offset = (column // piece * rows + offset // stride) * piece + column % piece
        addresses[lane] = base + offset


@compiled
def combine(sm: Sm, flight: Flight, lines: Ptr[Line], count: int) -> int:
    """Keeps the sectors that the block has not yet updated, and returns the number of lines with any.

    L1's tags remember which those are, as shared memory would hold the block's copy of them.
    """
    kept = 0
    for index in range(count):
        line, sectors, used = lines[index].line, lines[index].sectors, lines[index].used
        key = line + ((flight.warp.block.number & 0xFFFF) + 1 << _BLOCK_SHIFT)
        way = claim(sm.l1, spread(key, sm.l1.sets), key)
        fresh = sectors & ~masks_of(sm.l1, way)
        set_masks(sm.l1, way, masks_of(sm.l1, way) | sectors)
        if fresh:
            part = lines[kept]
            part.line = line
            part.sectors = fresh
            part.weight = count_bits(fresh)
            part.rounds = 1
            part.used = used
            kept += 1
    return kept
