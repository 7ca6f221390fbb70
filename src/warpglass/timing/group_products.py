"""Hopper's wgmma in time: products run behind their warp's back, which waits for them in groups."""

from warpglass.native.primitives import compiled
from warpglass.records.counters import Count, Total
from warpglass.timing.pipes import note_pipe, occupy
from warpglass.timing.state import GROUPS, Flight, Sm, Thread, Timed


@compiled
def start_product(thread: Thread, sm: Sm, flight: Flight, timed: Timed, time: int) -> None:
    """It ends with the later of its tensor core and its reads, which share the banks with all others."""
    scheduler = flight.scheduler
    if timed.hold:
        read = sm.pipe_free[timed.shared_pipe] = max(sm.pipe_free[timed.shared_pipe], time) + timed.wavefronts
        end = max(max(scheduler.free[timed.pipe], time) + timed.hold, read)
        note_pipe(thread, timed.pipe, max(scheduler.free[timed.pipe], time), end)
        occupy(scheduler, timed.pipe, time, end)
        flight.products_done = end + timed.latency - timed.hold
        thread.pipe_instructions[timed.pipe] += 1
        thread.pipe_busy[timed.pipe] += timed.hold
        thread.totals[Total.L1_BUSY_CYCLES] += timed.wavefronts
        timed.counts[Count.SHARED_REQUESTS] += 1
        timed.counts[Count.SHARED_WAVEFRONTS] += timed.wavefronts
    if timed.ends_group:
        flight.groups_done[flight.groups % GROUPS] = flight.products_done
        flight.groups += 1


@compiled
def groups_done(flight: Flight, left: int) -> int:
    """When all but the last `left` groups have ended."""
    return flight.groups_done[(flight.groups - 1 - left) % GROUPS] if left < min(flight.groups, GROUPS) else 0
