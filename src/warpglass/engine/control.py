"""What every driver does with the control events that handlers hand back."""

from warpglass.engine.blocks import arrive, retire
from warpglass.engine.masks import lanes_with
from warpglass.engine.paths import choose_path, diverge, lanes_in, park, release, withdraw
from warpglass.engine.state import INSTRUCTION_SIZE, NARROW, POLL_COST, Context, PathState, Request, Warp
from warpglass.native.primitives import compiled, lowest_bit
from warpglass.native.structs import Ptr
from warpglass.records.execution import CODE_WINDOW, INSTRUCTION_BYTES, Event, SyncMode


@compiled
def _scatter(warp: Warp, lanes: int, targets: Ptr[int]) -> None:
    while lanes:
        group = lanes_with(targets, lanes)
        park(warp, group, targets[lowest_bit(group)], PathState.READY, 0, 0)
        lanes &= ~group


@compiled
def _jump_indirect(context: Context, warp: Warp, request: Request) -> int:
    launch = context.launch
    lanes = request.lanes
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        offset = request.values[lane] - CODE_WINDOW
        if not 0 <= offset < launch.instruction_count * INSTRUCTION_BYTES or offset % INSTRUCTION_BYTES:
            context.stopped_lane = lane
            return Event.BAD_JUMP
        request.hosts[lane] = launch.program + offset // INSTRUCTION_BYTES * INSTRUCTION_SIZE
    context.budget -= 1
    # One target is taken at a time. The other lanes execute the jump again.
    group = lanes_with(request.hosts, request.lanes)
    if request.lanes != group:
        park(warp, request.lanes & ~group, warp.pc, PathState.READY, 0, 0)
    park(warp, group, request.hosts[lowest_bit(group)], PathState.READY, 0, 0)
    return Event.NONE


@compiled
def _sync_lanes(warp: Warp, request: Request) -> None:
    mode = request.arguments[0]
    lanes = request.lanes
    if mode == SyncMode.COLLECTIVE:
        for lane in range(NARROW):
            if lanes >> lane & 1:
                warp.resume[lane] = warp.pc + request.arguments[1]
    while lanes:
        group = lanes_with(request.values, lanes)
        members = request.values[lowest_bit(group)]
        park(warp, group, warp.pc + INSTRUCTION_SIZE, PathState.SYNCING, members, mode)
        lanes &= ~group


@compiled
def _continue_elsewhere(context: Context, warp: Warp) -> None:
    """The active lanes have stopped. From Volta on a barrier counts lanes, however they come to it."""
    choose_path(warp)
    if warp.active or lanes_in(warp, PathState.AT_BARRIER) != warp.live:
        return
    number = warp.paths[0].argument
    for index in range(warp.path_count):
        if warp.paths[index].argument != number:
            return
    release(warp, warp.live)
    choose_path(warp)
    arrive(context.launch, warp, number)


@compiled
def note_barrier(warp: Warp, request: Request) -> None:
    warp.barrier_threads = request.arguments[1]
    warp.barrier_mode = request.arguments[2]
    warp.barrier_votes |= request.arguments[3]


@compiled
def resolve(context: Context, warp: Warp, event: int) -> int:
    """Moves the warp past the instruction that raised a control event. Returns a fault, or Event.NONE."""
    request = context.request
    lanes = request.lanes
    following = warp.pc + INSTRUCTION_SIZE
    argument = request.arguments[0]
    if event == Event.EXIT:
        warp.live &= ~lanes
        warp.active &= ~lanes
        if not warp.live:
            retire(context.launch, warp.block, 1 << warp.index)
            return Event.NONE
    elif event == Event.BARRIER:
        note_barrier(warp, request)
        if lanes == warp.live:
            arrive(context.launch, warp, argument)
        else:
            park(warp, lanes, following, PathState.AT_BARRIER, argument, 0)
    elif event == Event.DIVERGE:
        context.budget -= 1
        diverge(warp, lanes, warp.pc + argument, context.launch.takes_branches_first)
        return Event.NONE
    elif event == Event.CONVERGE:
        park(warp, lanes, following, PathState.CONVERGING, argument, 0)
    elif event == Event.BREAK:
        withdraw(warp, argument, lanes)
    elif event == Event.INDIRECT:
        if _jump_indirect(context, warp, request):
            return Event.BAD_JUMP
    elif event == Event.SYNC_LANES:
        _sync_lanes(warp, request)
    elif event == Event.END_COLLECTIVE:
        _scatter(warp, lanes, warp.resume)
    elif event == Event.YIELD or event == Event.SLEEP:
        if event == Event.SLEEP:
            context.budget -= POLL_COST
        park(warp, warp.active, following, PathState.YIELDED, 0, 0)
    else:
        context.stopped_lane = lowest_bit(lanes)
        return event
    warp.pc = following
    if not warp.active:
        _continue_elsewhere(context, warp)
    return Event.NONE
