"""Runs handlers on one warp, or on a gang of them: see `chain`."""

from warpglass.engine.access import locate, transfer
from warpglass.engine.asynchronous import perform
from warpglass.engine.blocks import arrive, retire, warp_of
from warpglass.engine.control import note_barrier, resolve
from warpglass.engine.state import INSTRUCTION_SIZE, POLL_COST, Context, Instruction, Launch, Request, Warp
from warpglass.native.primitives import call_chained, compiled, lowest_bit, view
from warpglass.records.counters import Access
from warpglass.records.execution import BarrierMode, Event


@compiled
def serve(context: Context, warp: Warp, event: int) -> int:
    """Returns Event.NONE if that settles the event, and Event.BUDGET if the warp should make way."""
    if event == Event.ACCESS:
        event = locate(context, warp)
        if event == Event.NONE:
            transfer(warp, context.request, context.request.lanes, context.is_contended != 0)
            warp.pc += INSTRUCTION_SIZE
            if context.request.access == Access.ATOMIC:
                context.budget -= POLL_COST
                context.has_polled = 1
    elif Event.MBARRIER <= event < Event.HOST_CALL:
        event = perform(context, warp, event, context.is_contended != 0)
    elif event == Event.PARTED:
        event = Event.NONE
    elif event != Event.BUDGET and event < Event.OUT_OF_BOUNDS:
        event = resolve(context, warp, event)
    return event


@compiled
def form_gang(launch: Launch, leader: Warp, candidates: int) -> int:
    """Lines up behind a warp those of a mask that are ready at its instruction. Returns their mask."""
    last, members, room = leader, 0, launch.gang_warps - 1
    first, stride, pc = warp_of(launch, leader.block, 0).address, launch.warp_stride, leader.pc
    while candidates and room:
        index = lowest_bit(candidates)
        candidates &= candidates - 1
        warp = view(Warp, first + index * stride)
        if warp.pc == pc and warp.active and not warp.at_barrier:
            last.follower = warp
            last = warp
            members |= 1 << index
            room -= 1
    return members


@compiled
def _disband(first: Warp, end: Warp, pc: int) -> None:
    """Warps do not keep their `pc` while they are in a gang."""
    while first.address != end.address:
        follower = first.follower
        first.pc = pc
        first.follower = view(Warp, 0)
        first = follower


@compiled
def _dismiss(leader: Warp, warp: Warp) -> Warp:
    """Returns the leader of the rest."""
    follower = warp.follower
    warp.follower = view(Warp, 0)
    if warp.address == leader.address:
        return follower
    before = leader
    while before.follower.address != warp.address:
        before = before.follower
    before.follower = follower
    return leader


@compiled
def _is_unanimous(context: Context, event: int) -> bool:
    has_votes = context.request.arguments[3] != 0  # They depend on each warp's lanes.
    return (event == Event.EXIT or (event == Event.BARRIER and not has_votes)) and context.is_unanimous != 0


@compiled
def _meets_itself(request: Request, warp: Warp) -> bool:
    """Passes a barrier of the whole block, if the gang is all that is left of the block."""
    if request.arguments[1] or request.arguments[2] != BarrierMode.WAIT:
        return False
    block, absent = warp.block, warp.block.live_warps
    while warp.address and warp.active == warp.live:
        warp.barrier_result = 0
        absent &= ~(1 << warp.index)
        warp = warp.follower
    return not absent and not block.barriers[request.arguments[0]].arrived


@compiled
def _settle_whole_warps(context: Context, warp: Warp, event: int) -> Warp:
    """Takes warps through a unanimous event, up to the first with lanes elsewhere, which it returns."""
    launch, following = context.launch, warp.pc + INSTRUCTION_SIZE
    block, ended = warp.block, 0
    while warp.address and warp.active == warp.live:
        if event == Event.EXIT:
            warp.live = warp.active = 0
            ended |= 1 << warp.index
        else:
            note_barrier(warp, context.request)
            arrive(launch, warp, context.request.arguments[0])
            warp.pc = following
        warp = _dismiss(warp, warp)
    if ended:
        retire(launch, block, ended)
    return warp


@compiled
def run_gang(context: Context, leader: Warp, turn: int) -> int:
    """Runs until all its warps have left or the budget is spent.

    Those that left only to go another way are added to `context.parted`, and each takes a `turn` out of the
    budget. For an event that Python must handle, `context.stopped_warp` is the warp.
    """
    nobody, outcome = view(Warp, 0), int(Event.NONE)
    warp, pc = leader, leader.pc
    handler = view(Instruction, pc).entry
    while True:
        raised = call_chained(handler, warp.address, pc, leader.address, context.address)
        warp, pc, handler = context.stopped_warp, context.stopped_at, context.stopped_handler
        follower = warp.follower
        if raised == Event.BUDGET:
            _disband(leader, nobody, warp.pc)
            return Event.BUDGET
        if warp.address == leader.address and _is_unanimous(context, raised):
            if raised == Event.BARRIER and _meets_itself(context.request, leader):
                pc += INSTRUCTION_SIZE
                handler = view(Instruction, pc).entry
                continue
            warp = leader = _settle_whole_warps(context, leader, raised)
            if not leader.address:
                return outcome
            if leader.address != context.stopped_warp.address:
                continue
        event = serve(context, warp, raised)
        is_branch = raised == Event.DIVERGE or raised == Event.PARTED
        is_alone = warp.address == leader.address and not follower.address
        # Where the warps before this one now are.
        ahead = leader.pc if is_branch or is_alone else pc + INSTRUCTION_SIZE
        if event != Event.NONE and event != Event.BUDGET:
            _disband(leader, warp, ahead)
            _disband(follower, nobody, pc)
            warp.follower = nobody
            return event
        # The last to come to a barrier could go on, but waits to go with the others.
        can_go_on = event == Event.NONE and warp.active and not warp.at_barrier and raised != Event.BARRIER
        if not can_go_on or warp.pc != ahead:
            if can_go_on:
                context.parted |= 1 << warp.index
                context.budget -= turn
            outcome = Event.BUDGET if event == Event.BUDGET else outcome
            leader = _dismiss(leader, warp)
            if not leader.address:
                return outcome
        if follower.address:
            warp = follower
        elif context.budget < 0:
            _disband(leader, nobody, ahead)
            return Event.BUDGET
        else:
            warp, pc = leader, ahead
            handler = view(Instruction, pc).entry
