"""The histories of a global sector's single bytes, in about three bytes for each access that they remember.

A byte's history is a list of stamps, its plain write first. Each is coded as its thread and the number of its
*occasion*, which is all the rest of it. Later ones give their thread relative to the first, so that one of
the same block is short. Byte b of each list's i-th code lies in a plane of its own, and a plane that no
sector needs is never touched.
"""

from warpglass.checks.shadow.state import (
    CODE_BYTES,
    LANE_MASK,
    MOST_STAMPS,
    OCCASION_BITS,
    OCCASION_BUCKETS,
    SCOPE_BITS,
    SECTOR,
    WARP_MASK,
    WARP_SHIFT,
    WRITES,
    Cell,
    Checker,
)
from warpglass.native.primitives import clear_bytes, compiled, int64s, uint8s

_WIDTH_BITS = CODE_BYTES.bit_length()
_LOW_OCCASION = (1 << OCCASION_BITS) - 1


@compiled
def _occasion(checker: Checker, rest: int) -> int:
    """Its number, from 1. Python stops the launch when they run out."""
    packer = checker.packer
    bucket = (rest * 0x2545F4914F6CDD1D >> 48) & OCCASION_BUCKETS - 1
    number = packer.buckets[bucket]
    while number and packer.occasions[number].rest != rest:
        number = packer.occasions[number].next
    if not number:
        checker.is_overrun |= int(packer.occasion_count == packer.occasion_capacity)
        number = min(packer.occasion_count + 1, packer.occasion_capacity)
        if number > packer.occasion_count:
            packer.occasions[number].rest, packer.occasions[number].next = rest, packer.buckets[bucket]
            packer.buckets[bucket] = packer.occasion_count = number
    return number


@compiled
def _encode(checker: Checker, stamp: int, first: int) -> int:
    """From the lowest: a few bits of the occasion, lane, warp, block, and the rest of the occasion."""
    packer = checker.packer
    thread, number = (stamp ^ first) & packer.thread_mask, _occasion(checker, stamp & ~packer.thread_mask)
    warp = thread >> checker.block_shift << packer.warp_bits | thread >> WARP_SHIFT & WARP_MASK
    dense = warp << packer.lane_bits | thread & LANE_MASK
    return (number >> OCCASION_BITS << packer.thread_bits | dense) << OCCASION_BITS | number & _LOW_OCCASION


@compiled
def _decode(checker: Checker, code: int, first: int) -> int:
    packer = checker.packer
    dense = code >> OCCASION_BITS
    number = dense >> packer.thread_bits << OCCASION_BITS | code & _LOW_OCCASION
    lane, warps = dense & (1 << packer.lane_bits) - 1, dense >> packer.lane_bits
    warp, block = warps & (1 << packer.warp_bits) - 1, warps >> packer.warp_bits
    thread = block << checker.block_shift | warp << WARP_SHIFT | lane
    return packer.occasions[number].rest | (thread ^ first) & packer.thread_mask


@compiled
def unpack(checker: Checker, sector: Cell, byte: int) -> Cell:
    """Into the packer's own cell, which `repack` must empty again."""
    packer = checker.packer
    widths, place, first, count = sector.others[0], sector.others[1] + byte, 0, 0
    while widths:
        code = 0
        for part in range(widths & CODE_BYTES):
            code |= uint8s(place)[part * packer.plane_bytes] << 8 * part
        if not code:
            break
        stamp = _decode(checker, code, first)
        if stamp & (WRITES | SCOPE_BITS) == WRITES:
            packer.cell.write = stamp
        else:
            int64s(-packer.cell.others[0])[count] = stamp
            count += 1
        widths, place, first = widths >> _WIDTH_BITS, place + CODE_BYTES * packer.plane_bytes, first or stamp
    return packer.cell


@compiled
def repack(checker: Checker, sector: Cell, byte: int) -> None:
    """Moves what is in the packer's cell to one byte of a sector."""
    packer = checker.packer
    others, place, first, shift = int64s(-packer.cell.others[0]), sector.others[1], 0, 0
    for at in range(-1 if packer.cell.write else 0, MOST_STAMPS):
        stamp, width = others[at] if at >= 0 else packer.cell.write, sector.others[0] >> shift & CODE_BYTES
        code = _encode(checker, stamp, first) if stamp else 0
        while code >> 8 * width:
            clear_bytes(place + width * packer.plane_bytes, SECTOR)
            sector.others[0] += 1 << shift
            width += 1
        for part in range(width):
            uint8s(place + byte)[part * packer.plane_bytes] = code >> 8 * part & 0xFF
        if not stamp:
            break
        if at >= 0:
            others[at] = 0
        shift, place, first = shift + _WIDTH_BITS, place + CODE_BYTES * packer.plane_bytes, first or stamp
    packer.cell.write = 0
