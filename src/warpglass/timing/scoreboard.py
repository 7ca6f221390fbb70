"""Dependences between instructions that carry no control bits: when each register of a warp is ready.

A register's entry is its time, above the `Producer` that it waits for, and below the number of its accesses
that L2 has yet to answer. So the greatest of several entries tells both how long to wait and why.
"""

from enum import auto

from warpglass.native.primitives import NEVER, compiled
from warpglass.records.counters import Index, Stall
from warpglass.timing.state import Flight, Timed

TIME_SHIFT = 2
UNANSWERED = NEVER << TIME_SHIFT
_PRODUCER_MASK = (1 << TIME_SHIFT) - 1


class Producer(Index):
    FIXED = auto()
    SHORT = auto()  # Behind the memory-instruction queue.
    LONG = auto()  # A global, local or texture access.


@compiled
def latest_operand(flight: Flight, timed: Timed) -> int:
    """The entry that an instruction waits for. It may overwrite a result of its own kind, or a fixed one."""
    latest = 0
    for index in range(timed.write_count):
        entry = flight.results[timed.registers[index]]
        producer = entry & _PRODUCER_MASK
        latest = max(latest, entry if producer != Producer.FIXED and producer != timed.producer else 0)
    for index in range(timed.write_count, timed.register_count):
        latest = max(latest, flight.results[timed.registers[index]])
    return latest


@compiled
def stall_of(entry: int) -> int:
    producer = entry & _PRODUCER_MASK
    if producer == Producer.FIXED:
        return Stall.WAIT
    return Stall.SHORT_SCOREBOARD if producer == Producer.SHORT else Stall.LONG_SCOREBOARD


@compiled
def note_results(flight: Flight, timed: Timed, done: int, more_unanswered: int) -> None:
    for index in range(timed.write_count):
        register = timed.registers[index]
        entry = flight.results[register]
        known = entry & (UNANSWERED - 1)
        flight.results[register] = (
            entry - known + more_unanswered * UNANSWERED + max(known, done << TIME_SHIFT | timed.producer)
        )
