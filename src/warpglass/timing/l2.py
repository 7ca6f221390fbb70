"""The memory system beyond the SMs: the crossbar, a sliced and partitioned L2, and DRAM.

Each resource serves requests in the order of their issue. A request is delayed by the longest of the queues
on its way, not by their sum, because it waits in all of them at once as far as throughput goes.
"""

from warpglass.native.primitives import compiled, count_bits, lowest_bit
from warpglass.native.structs import Ptr
from warpglass.records.counters import Access, Total
from warpglass.timing.dram import read_dram, serve, write_dram
from warpglass.timing.state import (
    CHANNEL_SHIFT,
    SECTOR_BYTES,
    SECTORS,
    Chip,
    Line,
    Pending,
    Server,
    Sm,
    Thread,
)
from warpglass.timing.tags import (
    VALID,
    arrival_of,
    claim,
    draw,
    fetch_whole,
    find,
    masks_of,
    prefetch_set,
    set_arrival,
    set_masks,
    spread,
)

_PREFETCHED_LINES = 8
_HOME_SHIFT = 5  # Lines keep one home partition for 4 KiB.


@compiled
def _home(chip: Chip, line: int) -> int:
    return count_bits(line >> _HOME_SHIFT) % chip.figures.l2_partitions


@compiled
def _among(chip: Chip, line: int, count: int) -> int:
    """A line's place among `count` slices. Neighbouring lines take turns on those of one channel."""
    width = chip.figures.slices_per_channel
    return (spread(line >> CHANNEL_SHIFT, count) * width + line % width) % count


@compiled
def _slice(chip: Chip, partition: int, line: int) -> Server:
    count = chip.figures.slices_per_partition
    return chip.slices[partition * count + _among(chip, line, count)]


@compiled
def _claim(thread: Thread, partition: int, line: int, time: int) -> Ptr[int]:
    """A way for a line. Dirty sectors that make room go to DRAM, and the request waits for them."""
    chip = thread.chip
    cache = chip.partitions[partition]
    way = claim(cache, spread(line, cache.sets), line)
    dirty = count_bits(cache.evicted_masks >> SECTORS)
    if dirty:
        wait = write_dram(thread, cache.evicted, dirty, time)
        set_arrival(cache, way, time + wait + chip.figures.l2_latency)
    return way


@compiled
def _fill_at_home(thread: Thread, home: int, line: int, sectors: int, dirty: int, time: int) -> int:
    """When sectors are at hand for an SM of the home partition."""
    chip, figures = thread.chip, thread.figures
    cache = chip.partitions[home]
    way = _claim(thread, home, line, time)
    masks = masks_of(cache, way)
    missing = sectors & ~masks & VALID
    thread.missed = missing
    if missing:
        if figures.dram_fetch_bytes > SECTOR_BYTES:
            missing |= (missing & 0b0101) << 1 | (missing & 0b1010) >> 1
        missing = (VALID if figures.dram_fetch_bytes > 2 * SECTOR_BYTES else missing) & ~masks
        wait = read_dram(thread, line, count_bits(missing), time)
        set_arrival(cache, way, max(arrival_of(cache, way), time + wait + figures.dram_latency))
    set_masks(cache, way, masks | missing | dirty << SECTORS)
    return max(arrival_of(cache, way), time + figures.l2_latency)


@compiled
def _read(thread: Thread, sm: Sm, line: int, sectors: int, time: int) -> int:
    """An SM reads through its own partition, which keeps a copy of what lives in the other."""
    chip, figures = thread.chip, thread.figures
    home = _home(chip, line)
    if home == sm.partition:
        return _fill_at_home(thread, home, line, sectors, 0, time)
    cache = chip.partitions[sm.partition]
    way = _claim(thread, sm.partition, line, time)
    missing = sectors & ~masks_of(cache, way)
    thread.missed = 0
    if missing:
        arrival = _fill_at_home(thread, home, line, missing, 0, time) + figures.l2_far_latency
        set_arrival(cache, way, max(arrival_of(cache, way), arrival))
        set_masks(cache, way, masks_of(cache, way) | missing)
    return max(arrival_of(cache, way), time + figures.l2_latency)


@compiled
def _write(thread: Thread, sm: Sm, line: int, sectors: int, time: int) -> int:
    """Stores allocate at home without reading DRAM."""
    chip = thread.chip
    home = _home(chip, line)
    cache = chip.partitions[home]
    way = _claim(thread, home, line, time)
    done = max(arrival_of(cache, way) if cache.evicted_masks else 0, time + thread.figures.l2_latency)
    set_masks(cache, way, masks_of(cache, way) | sectors | sectors << SECTORS)
    _drop_copy(chip, sm, home, line, sectors)
    return done


@compiled
def _drop_copy(chip: Chip, sm: Sm, home: int, line: int, sectors: int) -> None:
    """A write passes through the writer's own partition, but leaves a copy in any other stale."""
    if home == sm.partition and chip.figures.l2_partitions > 1:
        cache = chip.partitions[1 - home]
        way = find(cache, spread(line, cache.sets), line)
        if way.address:
            set_masks(cache, way, masks_of(cache, way) & ~sectors)


@compiled
def transmit(thread: Thread, sm: Sm, sectors: int, time: int) -> int:
    """Returns when the data of a store or an atomic starts through the SM's port."""
    start = max(sm.write_free, float(time))
    sm.write_free = start + sectors * thread.figures.port_write_cost
    sm.write_sectors += sectors
    return int(start)


@compiled
def receive(thread: Thread, sm: Sm, sectors: int, time: int) -> int:
    """The wait at the SM's port."""
    start = max(sm.read_free, float(time))
    sm.read_free = start + sectors * thread.figures.port_read_cost
    sm.read_sectors += sectors
    return int(start) - time


@compiled
def _borrow(thread: Thread, event: Pending, line: int, sectors: int) -> int:
    """In a sample: when a line is there that a block outside the sample fetches; 0 if this block must."""
    chip, figures = thread.chip, thread.figures
    for index in range(chip.sharing_count):
        sharing = chip.sharing[index]
        if sharing.first_line <= line <= sharing.last_line:
            lot = draw(line, event.flight.slot.number // chip.run)
            if lot >= sharing.fetched:
                thread.missed = 0
                far = figures.l2_far_latency if _home(chip, line) != event.sm.partition else 0
                arrival = event.time + (figures.dram_latency + far if lot < sharing.waited else 0)
                part = lowest_bit(sectors) * SECTOR_BYTES // figures.dram_fetch_bytes
                piece = (line * SECTORS + part) * figures.l2_partitions + event.sm.partition
                return max(fetch_whole(chip.borrowed, piece, arrival), event.time + figures.l2_latency)
    return 0


@compiled
def prefetch_tags(chip: Chip, event: Pending) -> None:
    """L2's tags are far larger than the host's caches."""
    for index in range(min(event.line_count, _PREFETCHED_LINES)):
        line = event.lines[index].line
        home = _home(chip, line)
        set_index = spread(line, chip.partitions[home].sets)
        prefetch_set(chip.partitions[home], set_index)
        if home != event.sm.partition:
            prefetch_set(chip.partitions[event.sm.partition], set_index)


@compiled
def request_line(thread: Thread, event: Pending, part: Line) -> int:
    """When the answer to one line's request is back at the SM."""
    chip, figures, sm, time = thread.chip, thread.figures, event.sm, event.time
    line, count = part.line, count_bits(part.sectors)
    done = _borrow(thread, event, line, part.sectors)
    if event.access == Access.LOAD:
        done = done if done else _read(thread, sm, line, part.sectors, time)
        thread.totals[Total.L2_READ_SECTORS] += count
        thread.totals[Total.L2_READ_HIT_SECTORS] += count - count_bits(thread.missed)
        wait = serve(_slice(chip, sm.partition, line), time, count * figures.slice_cost)
        return max(done, time + figures.l2_latency + max(wait, receive(thread, sm, count, time)))
    home = _home(chip, line)
    wait = serve(_slice(chip, home, line), time, count * figures.slice_cost)
    if event.access == Access.ATOMIC:
        wait = max(wait, receive(thread, sm, count, time))
    if event.access == Access.STORE:
        if figures.l2_partitions > 1:  # The other partition may hold a copy, so it sees every store too.
            wait = max(wait, serve(_slice(chip, 1 - home, line), time, count * figures.slice_cost))
        done = time if done else _write(thread, sm, line, part.sectors, time)
        thread.totals[Total.L2_WRITE_SECTORS] += count
    else:
        done = done if done else _fill_at_home(thread, home, line, part.sectors, part.sectors, time)
        _drop_copy(chip, sm, home, line, part.sectors)
        thread.totals[Total.L2_ATOMIC_SECTORS] += count
        thread.totals[Total.L2_ATOMIC_HIT_SECTORS] += count - count_bits(thread.missed)
        unit = chip.atomic_units[_among(chip, line, figures.atomic_units)]
        turns = int(part.weight * figures.l2_atomic_clocks)
        wait = max(wait, serve(unit, time, part.weight * figures.atomic_cost)) + turns
    return max(done, time + figures.l2_latency + wait) + (
        figures.l2_far_latency if home != sm.partition else 0
    )
