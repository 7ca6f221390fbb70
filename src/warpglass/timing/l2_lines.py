"""What L2 holds: each line's home partition and its copy, fills from DRAM, and writing back."""

from warpglass.native.primitives import compiled, count_bits
from warpglass.native.structs import Ptr
from warpglass.timing.dram import read_dram, write_dram
from warpglass.timing.state import LINE_BYTES, SECTOR_BYTES, SECTORS, Cache, Chip, Line, Sm, Thread
from warpglass.timing.tags import (
    DIRTY,
    VALID,
    arrival_of,
    claim,
    find,
    masks_of,
    oldest_dirty,
    set_arrival,
    set_masks,
    set_of,
)

_HOME_SHIFT = 5  # Lines keep one home partition for 4 KiB.
# Above a line's masks: the sectors of which only a part was written, and the bytes that they still lack.
_PARTIAL_SHIFT, _LACKING_SHIFT = 2 * SECTORS, 3 * SECTORS


@compiled
def home_of(chip: Chip, line: int) -> int:
    return count_bits(line >> _HOME_SHIFT) & (chip.figures.l2_partitions - 1)


@compiled
def _write_back(thread: Thread, line: int, masks: int, time: int) -> int:
    """Returns the wait. DRAM takes whole sectors, so those that were partly written are read first."""
    dirty, lacking = count_bits(masks & DIRTY), masks >> _LACKING_SHIFT
    wait = 0
    if lacking and thread.figures.fills_partial_writes:
        wait = read_dram(thread, line, count_bits(masks >> _PARTIAL_SHIFT & VALID), time)
    return max(wait, write_dram(thread, line, dirty, time))


@compiled
def _claim(thread: Thread, cache: Cache, line: int, time: int) -> Ptr[int]:
    """A way for a line. Dirty sectors that make room go to DRAM, and the request waits for them."""
    way = claim(cache, set_of(cache, line), line)
    if cache.evicted_masks & DIRTY:
        wait = _write_back(thread, cache.evicted, cache.evicted_masks, time)
        set_arrival(cache, way, time + wait + thread.figures.l2_latency)
    return way


@compiled
def _make_dirty(thread: Thread, cache: Cache, line: int, time: int) -> int:
    """Only so many of a set's lines can be dirty. Returns when the oldest has been cleaned, if it must be."""
    most = thread.figures.l2_dirty_ways
    if most < cache.ways:
        way = oldest_dirty(cache, set_of(cache, line), most)
        if way.address:
            masks = masks_of(cache, way)
            set_masks(cache, way, masks & VALID)
            return time + _write_back(thread, way[0] - 1, masks, time) + thread.figures.l2_latency
    return 0


@compiled
def fill_at_home(thread: Thread, home: int, line: int, sectors: int, dirty: int, time: int) -> int:
    """When sectors are at hand for an SM of the home partition."""
    figures, cache = thread.figures, thread.chip.partitions[home]
    way = _claim(thread, cache, line, time)
    masks = masks_of(cache, way)
    missing = sectors & ~masks & VALID
    thread.missed = missing
    if missing:
        least = SECTOR_BYTES if dirty else figures.dram_fetch_bytes
        if least > SECTOR_BYTES:
            missing |= (missing & 0b0101) << 1 | (missing & 0b1010) >> 1
        missing = (VALID if least > 2 * SECTOR_BYTES else missing) & ~masks
        wait = read_dram(thread, line, count_bits(missing), time)
        set_arrival(cache, way, max(arrival_of(cache, way), time + wait + figures.dram_latency))
    cleaned = _make_dirty(thread, cache, line, time) if dirty and not masks & DIRTY else 0
    set_masks(cache, way, masks | missing | dirty << SECTORS)
    return max(max(arrival_of(cache, way), cleaned), time + figures.l2_latency)


@compiled
def read(thread: Thread, sm: Sm, line: int, sectors: int, time: int) -> int:
    """An SM reads through its own partition, which keeps a copy of what lives in the other."""
    chip, figures = thread.chip, thread.figures
    home = home_of(chip, line)
    thread.missed = thread.crossed = 0
    if home == sm.partition:
        return fill_at_home(thread, home, line, sectors, 0, time)
    cache = chip.partitions[sm.partition]
    way = _claim(thread, cache, line, time)
    thread.crossed = missing = sectors & ~masks_of(cache, way)
    if missing:
        arrival = fill_at_home(thread, home, line, missing, 0, time) + figures.l2_far_latency
        set_arrival(cache, way, max(arrival_of(cache, way), arrival))
        set_masks(cache, way, masks_of(cache, way) | missing)
    return max(arrival_of(cache, way), time + figures.l2_latency)


@compiled
def write(thread: Thread, sm: Sm, part: Line, time: int) -> int:
    """Stores allocate at home without reading DRAM. Returns when room has been made, or 0."""
    chip, line, sectors = thread.chip, part.line, part.sectors
    home = home_of(chip, line)
    cache = chip.partitions[home]
    way = _claim(thread, cache, line, time)
    done = arrival_of(cache, way) if cache.evicted_masks else 0
    masks = masks_of(cache, way)
    if not masks & DIRTY:
        done = max(done, _make_dirty(thread, cache, line, time))
    fresh = sectors & ~masks
    lacking = (masks >> _LACKING_SHIFT) + count_bits(fresh) * SECTOR_BYTES - part.used
    partial = fresh if part.used < count_bits(sectors) * SECTOR_BYTES else 0
    masks = masks & ((1 << _LACKING_SHIFT) - 1) | sectors | sectors << SECTORS | partial << _PARTIAL_SHIFT
    set_masks(cache, way, masks | min(max(lacking, 0), LINE_BYTES) << _LACKING_SHIFT)
    drop_copy(chip, sm, home, line, sectors)
    return done


@compiled
def drop_copy(chip: Chip, sm: Sm, home: int, line: int, sectors: int) -> None:
    """A write passes through the writer's own partition, but leaves a copy in any other stale."""
    if home == sm.partition and chip.figures.l2_partitions > 1:
        cache = chip.partitions[1 - home]
        way = find(cache, set_of(cache, line), line)
        if way.address:
            set_masks(cache, way, masks_of(cache, way) & ~sectors)
