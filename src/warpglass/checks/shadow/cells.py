"""The history of each byte, and the races in it.

One cell serves a whole sector while warps cover it in step. It splits into words, and those into bytes, only
where an access covers part of it. In global memory a cell for each byte would cost too much: see `packing`.
"""

from warpglass.checks.shadow.packing import repack, unpack
from warpglass.checks.shadow.stamps import block_of, distance, first_unordered, is_settled, narrowed, report
from warpglass.checks.shadow.state import (
    AGENT_BITS,
    CLASS_BITS,
    DEMOTED,
    LANE_MASK,
    MOST_STAMPS,
    OBSERVED,
    PACKED,
    SCOPE_BITS,
    SCOPE_SHIFT,
    SECTOR,
    WRITES,
    Area,
    Cell,
    Checker,
    Pool,
    Problem,
    Scope,
)
from warpglass.native.primitives import clear_bytes, compiled, int64s, lowest_bit, view
from warpglass.native.structs import Ptr, size_of

CELL_BYTES = size_of(Cell)
LIST_BYTES = 8 * MOST_STAMPS
WORDS = SECTOR // 4
FINER_CELLS = WORDS + SECTOR  # The most that a sector of shared memory can need.


@compiled
def _others(cell: Cell) -> Ptr[int]:
    return int64s(-cell.others[0]) if cell.others[0] < 0 else cell.others


@compiled
def _room(cell: Cell) -> int:
    return MOST_STAMPS if cell.others[0] < 0 else 2


@compiled
def _append(pool: Pool, cell: Cell, count: int, stamp: int) -> None:
    """Puts a stamp after the first `count`, or over the last of them if there can be no more."""
    if count == 2 and cell.others[0] >= 0 and pool.list_bytes >= LIST_BYTES:
        longer = int64s(pool.next)
        clear_bytes(pool.next, LIST_BYTES)
        longer[0], longer[1] = cell.others[0], cell.others[1]
        cell.others[0] = -pool.next
        pool.next += LIST_BYTES
        pool.list_bytes -= LIST_BYTES
    _others(cell)[min(count, _room(cell) - 1)] = stamp


@compiled
def _split(pool: Pool, cell: Cell, span: int, finer: int) -> None:
    start, others = pool.next, _others(cell)
    pool.next += span // finer * CELL_BYTES
    for index in range(span // finer):
        part = view(Cell, start + index * CELL_BYTES)
        part.write = narrowed(cell.write, index * finer, finer)
        part.others[0] = part.others[1] = 0
        for at in range(_room(cell)):
            if others[at]:
                _append(pool, part, at, narrowed(others[at], index * finer, finer))
    cell.write = -start


@compiled
def _pack(checker: Checker, sector: Cell) -> None:
    """Gives each byte the history of its word, or of the whole sector."""
    packer = checker.packer
    write, one, two = sector.write, sector.others[0], sector.others[1]
    sector.write, sector.others[0], sector.others[1] = PACKED, 0, packer.next
    packer.next += SECTOR
    packer.whole.write, packer.whole.others[0], packer.whole.others[1] = write, one, two
    for byte in range(SECTOR if write | one else 0):
        cell = packer.whole if write >= 0 else view(Cell, (byte >> 2) * CELL_BYTES - write)
        within = byte if write >= 0 else byte & 3
        packer.cell.write = narrowed(cell.write, within, 1)
        for at in range(_room(cell)):
            _others(packer.cell)[at] = narrowed(_others(cell)[at], within, 1)
        repack(checker, sector, byte)


@compiled
def _are_atomic(checker: Checker, old: int, new: int) -> bool:
    """Whether both are strong, and each has the other in its scope."""
    scope = min(old & SCOPE_BITS, new & SCOPE_BITS) >> SCOPE_SHIFT
    if old & new & DEMOTED:
        return checker.is_lockstep != 0 and distance(checker, old, new) == 0
    if scope == Scope.WEAK or scope == Scope.DEVICE:
        return scope == Scope.DEVICE
    blocks = checker.worker.context.launch.cluster_blocks if scope == Scope.CLUSTER else 1
    return block_of(checker, old) // blocks == block_of(checker, new) // blocks


@compiled
def _compare(checker: Checker, old: int, new: int, span: int, address: int) -> None:
    """Of two accesses that conflict."""
    byte = first_unordered(checker, old, new, span)
    if byte < 0 or (checker.is_silent and old & WRITES and not old & AGENT_BITS):
        return
    new = narrowed(new, byte, 1)
    # A thread that has seen an atomic write comes after it, with no fence.
    if not (old & OBSERVED and checker.strand.observers >> (new & LANE_MASK) & 1):
        report(checker, Problem.RACE, new, narrowed(old, byte, 1), address + byte)


@compiled
def _rival(checker: Checker, others: Ptr[int], count: int, stamp: int) -> int:
    """The place of a like access that the new one makes needless, or -1.

    With only barriers, whatever follows the two accesses that are furthest apart follows them all.
    """
    keeps = checker.keeps_readers[checker.is_shared]
    first = -1
    for at in range(count):
        if not (others[at] ^ stamp) & CLASS_BITS and not (keeps and distance(checker, others[at], stamp)):
            if first >= 0:
                is_far = distance(checker, others[first], stamp) >= distance(
                    checker, others[first], others[at]
                )
                return at if is_far else first
            first = at
    return -1


@compiled
def _update(checker: Checker, pool: Pool, cell: Cell, stamp: int, span: int, address: int) -> None:
    if cell.write:
        _compare(checker, cell.write, stamp, span, address)
    others = _others(cell)
    is_plain_write = stamp & (WRITES | SCOPE_BITS) == WRITES
    is_private = checker.is_shared and checker.worker.context.launch.cluster_blocks == 1
    kept = 0
    for at in range(_room(cell)):
        old = others[at]
        if not old:
            break
        others[at] = 0
        if is_private and is_settled(checker, old):
            continue
        if (old | stamp) & WRITES:
            if not _are_atomic(checker, old, stamp):
                _compare(checker, old, stamp, span, address)
            elif checker.observes and old & WRITES:
                if stamp & WRITES:
                    continue
                old |= OBSERVED
        is_alike = not (old ^ stamp) & CLASS_BITS
        if (
            not is_plain_write
            and old != stamp
            and not (is_alike and first_unordered(checker, old, stamp, span) < 0)
        ):
            others[kept] = old
            kept += 1
    rival = _rival(checker, others, kept, stamp) if kept >= 2 else -1
    if is_plain_write:
        cell.write = stamp
    elif rival >= 0:
        others[rival] = stamp
    else:
        _append(pool, cell, kept, stamp)


@compiled
def _check_bits(checker: Checker, area: Area, offset: int, end: int, stamp: int) -> None:
    """Finds the bytes that are not allocated or not written, and marks those that this writes."""
    for sector in range(offset // SECTOR, (end - 1) // SECTOR + 1):
        start = sector * SECTOR
        mask = (1 << min(end - start, SECTOR)) - (1 << max(offset - start, 0))
        problem, wrong = Problem.OUT_OF_BOUNDS, mask & ~area.valid[sector] if area.valid.address else 0
        if checker.reads and not wrong:
            problem, wrong = Problem.UNINITIALIZED, mask & ~area.written[sector]
            if checker.pads_loads and checker.is_shared and checker.size > 4:
                wrong &= 0xF000F if checker.size == 16 else 0xF0F0F0F
        if wrong:
            byte = start + lowest_bit(wrong) - offset
            culprit = narrowed(stamp, byte, 1) & ~(WRITES * checker.reads)
            report(checker, problem, culprit, 0, area.start + offset + byte)
        if stamp & WRITES:
            area.written[sector] |= mask


@compiled
def touch(checker: Checker, area: Area, pool: Pool, offset: int, length: int, stamp: int) -> None:
    """Notes an access to a run of bytes."""
    end = min(offset + length, area.size)
    if area.written.address and offset < end:
        _check_bits(checker, area, offset, end, stamp)
    at = offset if checker.finds_races and area.cells.address else end
    while at < end:
        cell, span = area.cells[at >> 5], SECTOR
        if not checker.is_shared and (cell.write == PACKED or (at | min(end, (at | SECTOR - 1) + 1)) & 3):
            if cell.write != PACKED:
                _pack(checker, cell)
            history = unpack(checker, cell, at & SECTOR - 1)
            _update(checker, pool, history, narrowed(stamp, at - offset, 1), 1, area.start + at)
            repack(checker, cell, at & SECTOR - 1)
            at += 1
            continue
        while cell.write < 0 or at & span - 1 or end - at < span:
            shift = 2 if span == SECTOR else 0
            if cell.write >= 0:
                _split(pool, cell, span, 1 << shift)
            cell = view(Cell, ((at & span - 1) >> shift) * CELL_BYTES - cell.write)
            span = 1 << shift
        _update(checker, pool, cell, narrowed(stamp, at - offset, span), span, area.start + at)
        at += span
