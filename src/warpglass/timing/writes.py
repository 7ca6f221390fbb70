"""How stores and atomics leave an SM: packets through its port, and the merging of those that wait there."""

from warpglass.native.primitives import compiled, count_bits, lowest_bit
from warpglass.native.structs import Ptr
from warpglass.records.counters import Access
from warpglass.timing.state import (
    LINE_BYTES,
    LINE_SHIFT,
    SECTOR_BYTES,
    SECTORS,
    WAITING_STORES,
    Line,
    Sm,
    Thread,
)

_WORD_SHIFT = 2
_SECTOR_WORDS = SECTOR_BYTES >> _WORD_SHIFT


@compiled
def split_rounds(thread: Thread, addresses: Ptr[int], lanes: int, part: Line) -> None:
    """Lanes of an atomic that share an address go to L2 in rounds, each with one lane for every address."""
    for word in range(LINE_BYTES >> _WORD_SHIFT):
        thread.bank_depth[word] = 0
    while lanes:
        address = addresses[lowest_bit(lanes)]
        lanes &= lanes - 1
        thread.bank_depth[(address & (LINE_BYTES - 1)) >> _WORD_SHIFT] += int(
            address >> LINE_SHIFT == part.line
        )
    part.weight = 0
    for sector in range(SECTORS):
        deepest = 0
        for word in range(_SECTOR_WORDS):
            deepest = max(deepest, thread.bank_depth[sector * _SECTOR_WORDS + word])
        part.weight += deepest
        part.rounds = max(part.rounds, deepest)


@compiled
def transmit(thread: Thread, sm: Sm, flits: int, time: int) -> int:
    """Returns when the data of a store or an atomic starts through the SM's port. A flit holds a sector."""
    start = max(sm.write_free, float(time))
    sm.write_free = start + flits * thread.figures.port_write_cost
    sm.write_sectors += flits
    return int(start)


@compiled
def _store_flits(thread: Thread, sm: Sm, part: Line, time: int, ahead: int) -> int:
    """Leaves in `part.weight` the sectors that do not ride along with an earlier store to their line."""
    figures, waiting = thread.figures, sm.waiting_stores[part.line % WAITING_STORES]
    elements = part.done
    is_waiting = waiting.line == part.line and waiting.until > time
    if figures.store_merging_clocks and is_waiting and not waiting.elements & elements:
        waiting.elements |= elements
        part.weight = count_bits(part.sectors & ~waiting.sectors)
        part.has_mask = 0
        waiting.sectors |= part.sectors
        waiting.used += part.used
        if waiting.quantum == thread.chip.now:  # L2 has yet to see the first of them.
            waiting.first.has_mask = int(waiting.used < count_bits(waiting.sectors) * SECTOR_BYTES)
        return part.weight
    waiting.line = part.line
    waiting.sectors = part.sectors
    waiting.elements = elements
    waiting.used = part.used
    waiting.first = part
    waiting.quantum = thread.chip.now
    waiting.until = max(
        int(sm.write_free + ahead * figures.port_write_cost), time + figures.store_merging_clocks
    )
    part.weight = count_bits(part.sectors)
    part.has_mask = int(part.used < part.weight * SECTOR_BYTES)
    return part.weight + figures.write_header_flits * int(part.has_mask != 0 or part.weight == 1)


@compiled
def send(thread: Thread, sm: Sm, lines: Ptr[Line], count: int, time: int) -> int:
    """Puts a request's lines through the port, and returns when they start."""
    request = thread.context.request
    flits = 0
    for index in range(count):
        part = lines[index]
        if request.access == Access.STORE:
            flits += _store_flits(thread, sm, part, time, flits)
        elif request.access == Access.REDUCTION and part.used == request.size:
            flits += part.weight  # A lone operand fits in the header.
        else:
            flits += part.weight + part.rounds * thread.figures.write_header_flits
    return transmit(thread, sm, flits, time)
