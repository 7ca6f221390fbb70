"""Set-associative, sectored tag arrays with least-recently-used replacement."""

from warpglass.native.primitives import NEVER, compiled, int64s, lowest_bit, prefetch, skip
from warpglass.native.structs import CACHE_LINE, Ptr
from warpglass.timing.state import CERTAIN, SECTORS, Cache

# A way is the address of its tag; these are its other rows, in units of `ways`.
_LAST_USE, _ARRIVAL, _MASKS = 1, 2, 3
ROWS = 4
VALID = (1 << SECTORS) - 1  # The masks' low bits. Above them: dirty sectors in L2, arriving ones in L1.
DIRTY = VALID << SECTORS
_EPOCH_SHIFT = 44


@compiled
def spread(number: int, count: int) -> int:
    """One of `count` places. A contiguous range fills them evenly, and no stride piles up on a few."""
    row = number // count
    place = number - row * count + (((row * 0x9E3779B1) & 0xFFFFFFFF) * count >> 32)
    return place - count if place >= count else place


@compiled
def draw(one: int, other: int) -> int:
    """A number below CERTAIN that looks random, and is the same in every run."""
    mixed = ((one & 0xFFFFFFFF) * 0x2545F491 + (other & 0xFFFFFFFF) * 0x1E3779B1) & 0xFFFFFFFF
    return (mixed ^ mixed >> 15) * 0x2C1B3C6D >> 16 & (CERTAIN - 1)


@compiled
def set_of(cache: Cache, line: int) -> int:
    """Where sets are hashed, some overflow well before the cache is full."""
    if cache.is_hashed:
        return (draw(line, 1) * CERTAIN + draw(1, line)) % cache.sets
    return spread(line, cache.sets)


@compiled
def tag_of(cache: Cache, line: int) -> int:
    return (line + 1) ^ cache.epoch << _EPOCH_SHIFT


@compiled
def prefetch_set(cache: Cache, set_index: int) -> None:
    start = skip(cache.rows, ROWS * cache.ways * set_index).address
    for offset in range(0, 8 * ROWS * cache.ways, CACHE_LINE):
        prefetch(start + offset)


@compiled
def prefetch_way(cache: Cache, address: int) -> None:
    """Its tag and its arrival."""
    prefetch(address)
    prefetch(address + 8 * _ARRIVAL * cache.ways)


@compiled
def find(cache: Cache, set_index: int, line: int) -> Ptr[int]:
    """A line's way, now the most recently used; its address is 0 on a miss."""
    tags = skip(cache.rows, ROWS * cache.ways * set_index)
    tag = tag_of(cache, line)
    for start in range(0, cache.ways, ROWS):  # The host mispredicts a branch for each way.
        hits = 0
        for offset in range(ROWS):  # The other rows leave room for this many.
            hits |= int(tags[start + offset] == tag) << offset
        way = start + lowest_bit(hits)
        if hits and way < cache.ways:
            cache.uses += 1
            tags[_LAST_USE * cache.ways + way] = cache.uses
            return skip(tags, way)
    return int64s(0)


@compiled
def _oldest(cache: Cache, tags: Ptr[int], after: int) -> int:
    """The least of a set's (last use << 8 | way) that is above `after`."""
    oldest = NEVER << 8
    for way in range(cache.ways):
        age = tags[_LAST_USE * cache.ways + way] << 8 | way
        oldest = min(oldest, age if age > after else NEVER << 8)
    return oldest


@compiled
def claim(cache: Cache, set_index: int, line: int) -> Ptr[int]:
    """A line's way, made with no valid sector if it has none. `cache.evicted_masks` tells what that cost."""
    cache.evicted_masks = 0
    found = find(cache, set_index, line)
    if found.address:
        return found
    ways = cache.ways
    tags = skip(cache.rows, ROWS * ways * set_index)
    victim = _oldest(cache, tags, -1)
    if cache.is_rough and ways > 2 and victim >> 8 and draw(cache.uses, line) & 1:
        spared, victim = victim, _oldest(cache, tags, victim)
        tags[_LAST_USE * ways + (spared & 0xFF)] = 0  # Only once: a chase over 1.5 L1s always misses.
    found = skip(tags, victim & 0xFF)
    cache.evicted = found[0] - 1
    cache.evicted_masks = found[_MASKS * ways]
    cache.uses += 1
    found[0] = tag_of(cache, line)
    found[_LAST_USE * ways] = cache.uses
    found[_ARRIVAL * ways] = 0
    found[_MASKS * ways] = 0
    return found


@compiled
def oldest_dirty(cache: Cache, set_index: int, least: int) -> Ptr[int]:
    """The dirty way that was used longest ago. Its address is 0 unless the set has `least` such ways."""
    ways = cache.ways
    tags = skip(cache.rows, ROWS * ways * set_index)
    count, oldest = 0, NEVER << 8
    for way in range(ways):
        is_dirty = tags[_MASKS * ways + way] & DIRTY != 0
        count += int(is_dirty)
        oldest = min(oldest, tags[_LAST_USE * ways + way] << 8 | way if is_dirty else NEVER << 8)
    return skip(tags, oldest & 0xFF) if count >= least else int64s(0)


@compiled
def masks_of(cache: Cache, way: Ptr[int]) -> int:
    return way[_MASKS * cache.ways]


@compiled
def set_masks(cache: Cache, way: Ptr[int], masks: int) -> None:
    way[_MASKS * cache.ways] = masks


@compiled
def arrival_of(cache: Cache, way: Ptr[int]) -> int:
    """When the line's latest fill is there. Times run on from launch to launch where caches are kept."""
    return way[_ARRIVAL * cache.ways] - cache.origin


@compiled
def set_arrival(cache: Cache, way: Ptr[int], time: int) -> None:
    way[_ARRIVAL * cache.ways] = time + cache.origin


@compiled
def fetch_whole(cache: Cache, line: int, arrival_on_miss: int) -> int:
    """For caches without sectors: when a line is there, fetching it if need be."""
    way = claim(cache, line % cache.sets, line)
    if not masks_of(cache, way):
        set_masks(cache, way, VALID)
        set_arrival(cache, way, arrival_on_miss)
    return arrival_of(cache, way)
