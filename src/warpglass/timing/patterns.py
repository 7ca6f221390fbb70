"""What a warp's addresses cost: lines and sectors in L1, and passes through the banks."""

from warpglass.engine.masks import first_lanes, reach
from warpglass.engine.state import NARROW
from warpglass.native.primitives import NEVER, compiled, count_bits, lowest_bit, skip
from warpglass.native.structs import U32, Ptr
from warpglass.timing.state import LINE_BYTES, LINE_SHIFT, SECTOR_BYTES, SECTORS, Line, Thread
from warpglass.timing.tags import spread

_WORD_BYTES = 4
_BANKS = 32
_ROW_BYTES = _BANKS * _WORD_BYTES


@compiled
def _mark_elements(addresses: Ptr[int], lanes: int, shift: int, part: Line) -> int:
    """Which of NARROW lanes lie in a line. Their elements in it gather in `part.done`, as yet unused."""
    line = part.line
    members = elements = 0
    for lane in range(NARROW):
        inside = (lanes >> lane) & int(addresses[lane] >> LINE_SHIFT == line)
        members |= inside << lane
        elements |= inside << ((addresses[lane] & (LINE_BYTES - 1)) >> shift)
    part.done |= elements
    return members


@compiled
def coalesce(addresses: Ptr[int], lanes: int, size: int, lines: Ptr[Line]) -> int:
    """Fills `lines` and returns their number."""
    shift = max(lowest_bit(size), 1)  # Bytes are taken in pairs, so that a line's elements fit in a mask.
    per_sector = SECTOR_BYTES >> shift
    count = 0
    while lanes:
        line = addresses[lowest_bit(lanes)] >> LINE_SHIFT
        part = lines[count]
        part.line = line
        part.done = 0
        members = _mark_elements(addresses, lanes, shift, part)
        if lanes >> NARROW:
            members |= _mark_elements(skip(addresses, NARROW), lanes >> NARROW, shift, part) << NARROW
        elements = part.done
        lanes &= ~members
        sectors = 0
        for sector in range(SECTORS):
            sectors |= int(elements >> sector * per_sector & ((1 << per_sector) - 1) != 0) << sector
        count += 1
        part.sectors = sectors
        part.weight = count_bits(sectors) + count_bits(members) - count_bits(elements)  # At most.
        part.rounds = 1
        part.used = min(count_bits(elements) << shift, count_bits(members) * size)
        part.way = 0
    return count


@compiled
def cover(part: Line, line: int, start: int, length: int) -> None:
    """Fills `part` with what a run of bytes has of one line."""
    first, end = max(start - line * LINE_BYTES, 0), min(start + length - line * LINE_BYTES, LINE_BYTES)
    part.line = line
    part.sectors = (2 << (end - 1) // SECTOR_BYTES) - (1 << first // SECTOR_BYTES)
    part.used = end - first
    part.weight = count_bits(part.sectors)
    part.rounds = 1
    part.has_mask = 0


@compiled
def weigh_copy(addresses: Ptr[int], targets: Ptr[U32], lanes: int, part: Line) -> None:
    """A cp.async past L1 asks L2 once for each 32 bytes of shared memory that a line's data lands in."""
    rest = count = 0
    for lane in range(NARROW):
        rest |= int(addresses[lane] >> LINE_SHIFT == part.line) << lane
    rest &= lanes
    while rest:
        target, others = targets[lowest_bit(rest)] // SECTOR_BYTES, 0
        for lane in range(NARROW):
            others |= int(targets[lane] // SECTOR_BYTES != target) << lane
        rest &= others
        count += 1
    part.weight = max(count, count_bits(part.sectors))


@compiled
def tag_passes(thread: Thread, lines: Ptr[Line], count: int) -> int:
    """L1's tags are in banks, and each bank looks up one line a clock."""
    if count == 1:
        return 1
    used = deepest = 0
    for index in range(count):
        bank = spread(lines[index].line, thread.figures.l1_tags_per_clock)
        depth = thread.bank_depth[bank] = thread.bank_depth[bank] + 1 if used >> bank & 1 else 1
        used |= 1 << bank
        deepest = max(deepest, depth)
    return deepest


@compiled
def _pairs_up(addresses: Ptr[int], lanes: int) -> bool:
    """Whether every lane shares its address with lane xor 1, or every lane with lane xor 2."""
    apart_by_one = apart_by_two = 0
    for lane in range(NARROW - 2):
        apart_by_one |= int(addresses[lane] != addresses[lane + 1]) << lane
        apart_by_two |= int(addresses[lane] != addresses[lane + 2]) << lane
    apart_by_one |= int(addresses[NARROW - 2] != addresses[NARROW - 1]) << (NARROW - 2)
    return (
        apart_by_one & lanes & lanes >> 1 & 0x55555555 == 0
        or apart_by_two & lanes & lanes >> 2 & 0x33333333 == 0
    )


@compiled
def lanes_per_pass(addresses: Ptr[int], lanes: int, size: int, is_load: bool) -> int:
    """Wide accesses go by half or quarter warps. Loads whose lanes pair up take twice as many at once."""
    if size <= _WORD_BYTES:
        return NARROW
    return _ROW_BYTES // size * (2 if is_load and _pairs_up(addresses, lanes) else 1)


@compiled
def least_passes(lanes: int, group: int) -> int:
    passes = 0
    for start in range(0, reach(lanes), group):
        passes += int(lanes >> start & ((1 << group) - 1) != 0)
    return passes


@compiled
def bank_passes(
    thread: Thread, addresses: Ptr[int], lanes: int, size: int, group: int, broadcasts: bool
) -> int:
    """For each group of lanes, the most distinct words in any bank; without `broadcasts`, the most lanes."""
    shift = lowest_bit(max(size, _WORD_BYTES))
    bank_mask = (thread.figures.shared_banks * _WORD_BYTES >> shift) - 1
    if broadcasts and reach(lanes) == NARROW:
        low, high = NEVER, 0
        for lane in range(NARROW):
            low = min(low, addresses[lane] if lanes >> lane & 1 else NEVER)
            high = max(high, addresses[lane] if lanes >> lane & 1 else 0)
        if (high >> shift) - (low >> shift) <= bank_mask:
            return least_passes(lanes, group)
    passes = 0
    for start in range(0, reach(lanes), group):
        rest = lanes & first_lanes(group) << start
        used = deepest = 0
        while rest:
            unit = addresses[lowest_bit(rest)] >> shift
            rest &= rest - 1
            bank = unit & bank_mask
            depth = thread.bank_depth[bank] if used >> bank & 1 else 0
            used |= 1 << bank
            is_new = True
            for earlier in range(depth if broadcasts else 0):
                if thread.bank_units[earlier * _BANKS + bank] == unit:
                    is_new = False
                    break
            if is_new:
                thread.bank_units[depth * _BANKS + bank] = unit
                thread.bank_depth[bank] = depth + 1
                deepest = max(deepest, depth + 1)
        passes += deepest
    return passes
