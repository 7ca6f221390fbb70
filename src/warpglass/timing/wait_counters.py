"""AMD's wait counters: a wavefront waits until no more than so many of its accesses are under way.

Each counter is a ring of scoreboard entries, one for each access in the order of issue.
"""

from warpglass.native.primitives import compiled, lowest_bit, uint32s
from warpglass.records.execution import WaitCounter
from warpglass.timing.scoreboard import TIME_SHIFT, UNANSWERED, Producer
from warpglass.timing.state import WAIT_COUNTERS, Flight, Pending, Timed

RING = 64
_TICKET_MASK = 0xFF


@compiled
def _entry(counter: int, done: int) -> int:
    return done << TIME_SHIFT | int(
        Producer.SHORT if counter == WaitCounter.LOCAL_AND_SCALAR else Producer.LONG
    )


@compiled
def latest_counted(flight: Flight, timed: Timed) -> int:
    """The entry that an instruction waits for."""
    latest = 0
    for counter in range(WAIT_COUNTERS):
        oldest = flight.awaited[counter]
        for step in range((flight.raised[counter] - oldest & _TICKET_MASK) - timed.limits[counter]):
            latest = max(latest, flight.results[counter * RING + (oldest + step) % RING])
    for counter in range(WAIT_COUNTERS if latest < UNANSWERED else 0):
        if flight.raised[counter] - flight.awaited[counter] & _TICKET_MASK > timed.limits[counter]:
            flight.awaited[counter] = flight.raised[counter] - timed.limits[counter]
    return latest


@compiled
def tickets_of(flight: Flight) -> int:
    """The places in the rings that the access in hand will get, a byte each."""
    return uint32s(flight.raised.address)[0]


@compiled
def raise_counters(flight: Flight, timed: Timed, done: int, unanswered: int) -> None:
    counters = timed.raises
    while counters:
        counter = lowest_bit(counters)
        counters &= counters - 1
        place = counter * RING + flight.raised[counter] % RING
        flight.results[place] = unanswered * UNANSWERED + _entry(counter, done)
        flight.raised[counter] += 1


@compiled
def lower_counters(event: Pending, done: int) -> None:
    """L2 has answered."""
    counters, results = event.timed.raises, event.flight.results
    while counters:
        counter = lowest_bit(counters)
        counters &= counters - 1
        place = counter * RING + (event.tickets >> 8 * counter) % RING
        known = results[place] & (UNANSWERED - 1)
        results[place] += max(known, _entry(counter, done)) - known - UNANSWERED
