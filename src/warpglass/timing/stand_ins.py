"""What-if runs: some executions of an instruction are timed by another row of the timetable."""

from warpglass.engine.state import INSTRUCTION_SIZE
from warpglass.native.primitives import compiled, copy_bytes, view
from warpglass.native.structs import offset_of
from warpglass.records.counters import Access, Stall
from warpglass.records.execution import Role
from warpglass.timing.issue import enabled_lanes, prepare
from warpglass.timing.relief import Relief
from warpglass.timing.state import Flight, Kind, Scheduler, Sm, Thread, Timed

_ROW_BYTES = offset_of(Timed, "counts")
_LONGEST_RUN = 64  # Of instructions that take no time, so that a loop of them still lets time pass.
_LANE_STEP, _SCHEDULER_STEP = 13, 9  # Odd, and near the golden section of a warp.


@compiled
def _own_lane(thread: Thread, flight: Flight) -> int:
    """The warps that follow each other on a scheduler take all lanes in turn, in a well-mixed order."""
    launch, warp = thread.context.launch, flight.warp
    earlier = warp.block.number // launch.sm_count * launch.block_warps + warp.index
    turn = earlier // thread.figures.schedulers_per_sm
    return (turn * _LANE_STEP + flight.scheduler.index * _SCHEDULER_STEP) & (launch.width - 1)


@compiled
def _is_stood_in_for(thread: Thread, flight: Flight, timed: Timed) -> bool:
    """With a period, all but one execution in so many are. Otherwise those that leave out the warp's lane.

    A warp then costs what it would if all its lanes went the way of that one.
    """
    flight.stand_ins += 1
    if timed.stand_in_period:
        return flight.stand_ins % timed.stand_in_period != 0
    warp = flight.warp
    lanes = 0 if timed.role == Role.BRANCH else enabled_lanes(warp, timed)
    lanes = lanes if lanes else warp.active & warp.lane_mask
    return not lanes >> _own_lane(thread, flight) & 1 and flight.stand_ins % _LONGEST_RUN != 0


@compiled
def before_issue(thread: Thread, sm: Sm, scheduler: Scheduler) -> Timed:
    """Returns the row that `after_issue` is to get."""
    flight = sm.flights[scheduler.next_position * thread.figures.schedulers_per_sm + scheduler.index]
    timed = thread.timed[(flight.warp.pc - thread.context.launch.program) // INSTRUCTION_SIZE]
    thread.events_before = sm.event_count
    thread.is_standing_in = int(timed.stand_in != 0 and _is_stood_in_for(thread, flight, timed))
    if thread.is_standing_in:
        copy_bytes(thread.own_row.address, timed.address, _ROW_BYTES)
        copy_bytes(timed.address, timed.stand_in, _ROW_BYTES)
    return timed


@compiled
def after_issue(thread: Thread, sm: Sm, scheduler: Scheduler, timed: Timed, position: int, time: int) -> None:
    # An SM has room for only so many events in each clock, so an instruction that posts one takes its slot.
    is_free = timed.relief == Relief.FREE and sm.event_count == thread.events_before
    flight = sm.flights[position * thread.figures.schedulers_per_sm + scheduler.index]
    if not thread.is_standing_in:
        # Another host thread may read an event's row while this one has a stand-in in its place.
        for index in range(thread.events_before, sm.event_count):
            sm.events[index].timed = view(Timed, timed.address - thread.timed.address + thread.usual.address)
    else:
        copy_bytes(timed.address, thread.own_row.address, _ROW_BYTES)
        for index in range(thread.events_before, sm.event_count):
            event = sm.events[index]
            event.timed = view(Timed, timed.stand_in)
            has_result = event.access == Access.LOAD or event.access == Access.ATOMIC
            if (
                event.kind == Kind.ACCESS and event.lanes and has_result
            ):  # Its value comes only at the commit.
                flight.is_fencing = 1
                prepare(thread, sm, flight)
    if is_free and flight.warp.live:
        scheduler.floor = flight.charged_until = flight.stalled_until = time
        scheduler.favourite = position
        if flight.held_reason == Stall.BRANCH_RESOLVING:
            flight.held_until = time
        prepare(thread, sm, flight)
