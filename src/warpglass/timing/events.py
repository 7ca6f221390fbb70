"""Each SM's events of the current quantum, and how it sees its own stores before they are committed."""

from warpglass.engine.access import copy_request, placed
from warpglass.engine.state import HALF_WORDS, NARROW, Request, Warp
from warpglass.native.primitives import compiled, lowest_bit, prefetch, uint8s, uint32s
from warpglass.native.structs import CACHE_LINE, Ptr
from warpglass.records.counters import Access
from warpglass.records.execution import Policy
from warpglass.timing.state import FILTER_WORDS, Flight, Kind, Line, Pending, Sm
from warpglass.timing.wait_counters import tickets_of


@compiled
def post(sm: Sm, kind: int, flight: Flight, time: int) -> Pending:
    event = sm.events[sm.event_count]
    sm.event_count += 1
    event.kind = kind
    event.time = time
    event.sm = sm
    event.flight = flight
    event.lanes = 0
    event.line_count = event.is_scalar = event.is_weighed = 0
    event.tickets = tickets_of(flight)
    return event


@compiled
def keep_request(sm: Sm, event: Pending, request: Request) -> None:
    """Operands are read at issue, so the event takes a copy."""
    event.request = sm.requests[sm.request_count]
    sm.request_count += 1
    copy_request(event.request, request)


@compiled
def prefetch_request(request: Request) -> None:
    """What the commit of a narrow warp's store reads."""
    prefetch(request.address)
    prefetch(request.address + CACHE_LINE)
    for offset in range(0, 8 * NARROW, CACHE_LINE):
        prefetch(request.values.address + offset)
        prefetch(request.hosts.address + offset)
        prefetch(request.data.address + offset // 2)


@compiled
def _filter_bit(line: int) -> int:
    return (line * 0x9E3779B1 >> 16) & (64 * FILTER_WORDS - 1)


@compiled
def note_written(sm: Sm, lines: Ptr[Line], count: int) -> None:
    for index in range(count):
        bit = _filter_bit(lines[index].line)
        sm.written[bit >> 6] |= 1 << (bit & 63)


@compiled
def may_be_written(sm: Sm, lines: Ptr[Line], count: int) -> bool:
    for index in range(count):
        bit = _filter_bit(lines[index].line)
        if sm.written[bit >> 6] >> (bit & 63) & 1:
            return True
    return False


@compiled
def _writes_any(event: Pending, lines: Ptr[Line], count: int) -> bool:
    if event.kind != Kind.ACCESS or event.access == Access.LOAD or not event.lanes:
        return False
    for theirs in range(event.line_count):
        for ours in range(count):
            if (
                event.lines[theirs].line == lines[ours].line
                and event.lines[theirs].sectors & lines[ours].sectors
            ):
                return True
    return False


@compiled
def awaits_commit(sm: Sm, load: Request, lines: Ptr[Line], count: int) -> bool:
    """Whether a load reads what an uncommitted atomic changes; or a cp.async, what any such write does."""
    least = Access.STORE if load.policy >= Policy.COPY else Access.ATOMIC
    for index in range(sm.event_count):
        if sm.events[index].access >= least and _writes_any(sm.events[index], lines, count):
            return True
    return False


@compiled
def _overlay(warp: Warp, load: Request, lane: int, store: Request, writer: int) -> None:
    start, register_bytes = store.values[writer] - load.values[lane], 4 * load.width
    for byte in range(max(start, 0), min(start + store.size, load.size)):
        source = byte - start
        value = uint8s(store.data.address + (source >> 2) * register_bytes + 4 * writer)[source & 3]
        place = load.place + (load.gap if byte >> 2 >= HALF_WORDS else 0) + (load.half & 2)
        uint8s(warp.address + place + (byte >> 2) * register_bytes + 4 * lane)[byte & 3] = value
    if load.is_signed:
        register = uint32s(warp.address + load.place)
        sign = 1 << (8 * load.size - 1)
        value = register[lane] >> 8 * (load.half & 2) & (2 * sign - 1)
        register[lane] = placed(load, register[lane], (value ^ sign) - sign)


@compiled
def forward_stores(sm: Sm, warp: Warp, load: Request, lanes: int, lines: Ptr[Line], count: int) -> None:
    """Corrects what a load has just read from memory with the SM's uncommitted stores, oldest first."""
    for index in range(sm.event_count):
        event = sm.events[index]
        writers = event.lanes if _writes_any(event, lines, count) else 0
        while writers:
            writer = lowest_bit(writers)
            writers &= writers - 1
            start, size = event.request.values[writer], event.request.size
            readers = 0
            for lane in range(load.width):
                readers |= int(-size < start - load.values[lane] < load.size) << lane
            readers &= lanes
            while readers:
                _overlay(warp, load, lowest_bit(readers), event.request, writer)
                readers &= readers - 1
