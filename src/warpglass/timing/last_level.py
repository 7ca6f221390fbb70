"""AMD's Infinity Cache. It stands in front of DRAM, and keeps what L2 reads from there and writes back."""

from warpglass.native.primitives import compiled
from warpglass.records.counters import Total
from warpglass.timing.state import SECTOR_BYTES, Thread
from warpglass.timing.tags import VALID, claim, masks_of, set_masks, spread

WAYS = 16


@compiled
def keep(thread: Thread, line: int) -> bool:
    """Whether the line was there already."""
    cache = thread.chip.last_level
    way = claim(cache, spread(line, cache.sets), line)
    was_there = masks_of(cache, way) != 0
    set_masks(cache, way, VALID)
    return was_there


@compiled
def answers(thread: Thread, line: int, sectors: int) -> bool:
    if not keep(thread, line):
        return False
    thread.totals[Total.LAST_LEVEL_HIT_BYTES] += sectors * SECTOR_BYTES
    return True
