"""Levels of memory that only some GPUs have: further constant caches, TLBs, dies, and uncached DRAM."""

from warpglass.native.primitives import compiled, count_bits, int64s
from warpglass.records.counters import Access, Total
from warpglass.records.execution import CONSTANT_BANK_BYTES
from warpglass.timing.dram import read_dram, serve, write_dram
from warpglass.timing.l2 import receive, request_line
from warpglass.timing.state import (
    LINE_BYTES,
    LINE_SHIFT,
    SECTOR_BYTES,
    Cache,
    Chip,
    Line,
    Pending,
    Sm,
    Thread,
)
from warpglass.timing.tags import VALID, arrival_of, claim, find, masks_of, set_arrival, set_masks, spread


@compiled
def _through(near: Cache, far: Cache, address: int) -> int:
    """What two levels add to a latency. One that the GPU lacks has no sets, and always hits."""
    added = 0
    for level in range(2):
        cache = far if level else near
        if not cache.sets:
            continue
        line = address >> cache.line_shift
        if find(cache, line % cache.sets, line).address:
            break
        claim(cache, line % cache.sets, line)
        added += cache.miss_latency
    return added


@compiled
def further_constant_latency(thread: Thread, sm: Sm, line: int) -> int:
    """What the outer levels add, if the first misses. The driver has just put bank 0 in the second."""
    address = (line - 1) * thread.figures.constant_line_bytes
    if address < CONSTANT_BANK_BYTES or find(sm.constants, line % sm.constants.sets, line).address:
        return 0
    return _through(sm.constant_l2, sm.constant_l3, address)


@compiled
def _read_texels(thread: Thread, part: Line, time: int) -> int:
    """Through an L2 that holds only textures, and fills whole lines."""
    chip, figures = thread.chip, thread.figures
    cache, count = chip.partitions[0], count_bits(part.sectors)
    line = part.line * LINE_BYTES // figures.texture_l2_line_bytes
    way = claim(cache, spread(line, cache.sets), line)
    thread.totals[Total.L2_READ_SECTORS] += count
    if masks_of(cache, way):
        thread.totals[Total.L2_READ_HIT_SECTORS] += count
    else:
        wait = read_dram(thread, part.line, figures.texture_l2_line_bytes // SECTOR_BYTES, time)
        set_masks(cache, way, VALID)
        set_arrival(cache, way, time + wait + figures.dram_latency)
    wait = serve(chip.slices[spread(line, figures.slices_per_partition)], time, count * figures.slice_cost)
    return max(arrival_of(cache, way), time + wait + figures.l2_latency)


@compiled
def _request_uncached(thread: Thread, event: Pending, part: Line) -> int:
    chip, figures, time = thread.chip, thread.figures, event.time
    count = count_bits(part.sectors)
    wait = receive(thread, event.sm, count, time) if event.access in (Access.LOAD, Access.ATOMIC) else 0
    if event.timed.has_texture_cache:
        return max(_read_texels(thread, part, time), time + wait + figures.l2_latency)
    if event.access != Access.STORE:
        wait = max(wait, read_dram(thread, part.line, count, time))
    if event.access != Access.LOAD:
        wait = max(wait, write_dram(thread, part.line, count, time))
    if event.access >= Access.ATOMIC:
        unit = chip.atomic_units[spread(part.line, figures.atomic_units)]
        turns = part.weight * figures.l2_atomic_clocks
        wait = max(wait, serve(unit, time, turns / figures.share)) + int(turns)
    return time + wait + figures.uncached_latency


@compiled
def _turn_to_die(chip: Chip, die: int) -> None:
    for index in range(chip.figures.l2_partitions):
        cache = chip.partitions[index]
        cache.rows = int64s(cache.rows.address + (die - chip.die) * chip.die_bytes)
    chip.die = die


@compiled
def request_through_levels(thread: Thread, event: Pending, part: Line) -> int:
    """As `request_line`. The first SM's second TLB stands for the one that all share."""
    if thread.chip.dies > 1:
        _turn_to_die(thread.chip, event.sm.index % thread.chip.dies)
    translation = _through(event.sm.tlb_l1, thread.chip.sms[0].tlb_l2, part.line << LINE_SHIFT)
    if thread.figures.is_uncached:
        return translation + _request_uncached(thread, event, part)
    return translation + request_line(thread, event, part)
