"""The memory system beyond the SMs: the crossbar, a sliced and partitioned L2, and DRAM.

Each resource serves requests in the order of their issue. A request is delayed by the longest of the queues
on its way, not by their sum, because it waits in all of them at once as far as throughput goes.
"""

from warpglass.native.primitives import compiled, count_bits, lowest_bit
from warpglass.records.counters import Access, Total
from warpglass.timing.dram import serve
from warpglass.timing.l2_lines import drop_copy, fill_at_home, home_of, read, write
from warpglass.timing.state import (
    CHANNEL_SHIFT,
    MERGED_READS,
    SECTOR_BYTES,
    SECTORS,
    Chip,
    Line,
    Pending,
    Server,
    Sm,
    Thread,
)
from warpglass.timing.tags import draw, fetch_whole, prefetch_set, set_of, spread

_PREFETCHED_LINES = 8
_LEAST_LINK_SECTORS = 1.5  # What any packet takes of the link between partitions. A mask adds a sector.
_CHANCE_TURNS = 4
_CHANCE_SECTORS = 256


@compiled
def _among(chip: Chip, line: int, count: int) -> int:
    """A line's place among `count` slices. Neighbouring lines take turns on those of one channel."""
    width = chip.figures.slices_per_channel
    row = line >> CHANNEL_SHIFT
    return (spread(row, count) * width + (line + draw(row, 2)) % width) % count


@compiled
def _visit(chip: Chip, partition: int, line: int, sectors: int, time: int) -> int:
    """The wait at a slice, which moves a whole number of accesses."""
    figures = chip.figures
    unit = figures.l2_access_bytes // SECTOR_BYTES
    slice_ = chip.slices[
        partition * figures.slices_per_partition + _among(chip, line, figures.slices_per_partition)
    ]
    sectors = (sectors + unit - 1) & -unit
    wait = serve(slice_, time, sectors * figures.slice_cost)
    if figures.share < 1:  # A sample's few slices would hide one that all SMs crowd.
        count = figures.real_slices_per_partition
        real = chip.real_slices[partition * count + _among(chip, line, count)]
        backlog = serve(real, time, sectors * figures.real_slice_cost)
        wait = max(wait, backlog - int(_CHANCE_SECTORS * figures.real_slice_cost))
    return wait


@compiled
def _cross(chip: Chip, home: int, line: int, sectors: int, least: float, time: int) -> int:
    """The wait on the way to a line's home in the other partition. Both directions share the link."""
    figures = chip.figures
    wait = serve(chip.link, time, max(float(sectors), least) * figures.link_cost)
    return max(wait, _visit(chip, home, line, sectors, time))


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
            block = event.flight.slot.number
            lot = draw(line, block // chip.run)
            if lot >= sharing.fetched:
                is_far = event.access == Access.LOAD and home_of(chip, line) != event.sm.partition
                far = figures.l2_far_latency if is_far else 0  # Writes add their own way there.
                thread.missed, thread.crossed = 0, sectors if far and lot < sharing.crossed else 0
                arrival = event.time + (figures.l2_latency + far if thread.crossed else 0)
                waited = sharing.leaders_waited if block < chip.sm_count else sharing.waited
                arrival = event.time + figures.dram_latency + far if lot < waited else arrival
                part = lowest_bit(sectors) * SECTOR_BYTES // figures.dram_fetch_bytes
                piece = (line * SECTORS + part) * figures.l2_partitions + event.sm.partition
                return max(fetch_whole(chip.borrowed, piece, arrival), event.time + figures.l2_latency)
    return 0


@compiled
def prefetch_tags(chip: Chip, event: Pending) -> None:
    """L2's tags are far larger than the host's caches."""
    for index in range(min(event.line_count, _PREFETCHED_LINES)):
        line = event.lines[index].line
        home = home_of(chip, line)
        set_index = set_of(chip.partitions[home], line)
        prefetch_set(chip.partitions[home], set_index)
        if home != event.sm.partition:
            prefetch_set(chip.partitions[event.sm.partition], set_index)


@compiled
def _load(thread: Thread, event: Pending, part: Line) -> int:
    chip, figures, sm, time = thread.chip, thread.figures, event.sm, event.time
    line, count = part.line, part.weight if event.is_weighed else count_bits(part.sectors)
    earliest = time + figures.l2_latency + receive(thread, sm, count, time)
    # A read joins one of the same sectors that is under way for its group of SMs.
    merged = chip.merged_reads[sm.group * MERGED_READS + spread(line, MERGED_READS)]
    if (
        figures.read_groups
        and not event.lanes  # A coherent one must reach L2 itself.
        and merged.line == line
        and merged.until > time
        and not part.sectors & ~merged.sectors
    ):
        return max(merged.until, earliest)
    done = _borrow(thread, event, line, part.sectors)
    done = done if done else read(thread, sm, line, part.sectors, time)
    thread.totals[Total.L2_READ_SECTORS] += count
    thread.totals[Total.L2_READ_HIT_SECTORS] += count - count_bits(thread.missed)
    wait = _visit(chip, sm.partition, line, count, time)
    if thread.crossed:
        crossing = count_bits(thread.crossed)
        wait = max(wait, _cross(chip, 1 - sm.partition, line, crossing, _LEAST_LINK_SECTORS, time))
    done = max(done, time + figures.l2_latency + wait)
    merged.line = line
    merged.sectors = part.sectors
    merged.until = done
    return max(done, earliest)


@compiled
def _pass_to_home(thread: Thread, sm: Sm, line: int, sectors: int, least: float, time: int) -> int:
    """When a store or an atomic is answered, if nothing but the way there and back delays it."""
    chip, figures = thread.chip, thread.figures
    wait = _visit(chip, sm.partition, line, sectors, time)
    if home_of(chip, line) == sm.partition:
        return time + figures.l2_latency + wait
    wait = max(wait, _cross(chip, 1 - sm.partition, line, sectors, least, time))
    return time + figures.l2_latency + figures.l2_far_latency + wait


@compiled
def _store(thread: Thread, event: Pending, part: Line) -> int:
    sm, time, line = event.sm, event.time, part.line
    done = time if _borrow(thread, event, line, part.sectors) else write(thread, sm, part, time)
    if part.weight:  # Otherwise it has merged with an earlier store.
        thread.totals[Total.L2_WRITE_SECTORS] += part.weight
        least = max(_LEAST_LINK_SECTORS, float(part.weight + part.has_mask))
        done = max(done, _pass_to_home(thread, sm, line, part.weight, least, time))
    return done


@compiled
def _take_turns(thread: Thread, event: Pending, part: Line, unit: Server) -> int:
    """The clocks in a slice's atomic unit. An update must wait for the result of the one before it."""
    figures, timed = thread.figures, event.timed
    clocks = part.weight * figures.l2_atomic_sector_clocks * (2 if timed.is_swap else 1)
    if unit.last == part.line:
        repeat = figures.l2_float_atomic_clocks if timed.is_float else figures.l2_atomic_clocks
        clocks = max(clocks if part.weight > part.rounds else 0.0, part.rounds * repeat)
    unit.last = part.line
    wait = float(serve(unit, event.time, clocks / figures.share))
    # A sample's units are slower by its share. That suits a backlog, but not requests that meet by chance.
    by_chance = min(wait, _CHANCE_TURNS * clocks / figures.share)
    return int(wait - by_chance * (1 - figures.share) + clocks)


@compiled
def _update(thread: Thread, event: Pending, part: Line) -> int:
    chip, figures, sm, time = thread.chip, thread.figures, event.sm, event.time
    line, home = part.line, home_of(chip, part.line)
    done = _borrow(thread, event, line, part.sectors)
    done = done if done else fill_at_home(thread, home, line, part.sectors, part.sectors, time)
    drop_copy(chip, sm, home, line, part.sectors)
    thread.totals[Total.L2_ATOMIC_SECTORS] += part.weight
    thread.totals[Total.L2_ATOMIC_HIT_SECTORS] += part.weight - count_bits(thread.missed)
    wait = _take_turns(thread, event, part, chip.atomic_units[_among(chip, line, figures.atomic_units)])
    if event.access == Access.ATOMIC:
        wait = max(wait, receive(thread, sm, part.weight, time))
    done = max(done, time + figures.l2_latency + wait) + (
        figures.l2_far_latency if home != sm.partition else 0
    )
    return max(done, _pass_to_home(thread, sm, line, part.weight, _LEAST_LINK_SECTORS * part.rounds, time))


@compiled
def request_line(thread: Thread, event: Pending, part: Line) -> int:
    """When the answer to one line's request is back at the SM."""
    if event.access == Access.LOAD:
        return _load(thread, event, part)
    return _store(thread, event, part) if event.access == Access.STORE else _update(thread, event, part)
