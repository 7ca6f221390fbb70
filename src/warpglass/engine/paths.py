"""Independent thread scheduling: how a warp's lanes part, wait for each other and meet again.

The warp switches path only where one blocks, ends or yields. The compiler relies on that: it keeps uniform
registers, which all paths share, alive across everything else.
"""

from warpglass.engine.state import INSTRUCTION_SIZE, NARROW, Path, PathState, Warp
from warpglass.native.primitives import compiled, count_bits, lowest_bit, uint32s
from warpglass.records.execution import SyncMode

# A warp remembers the other side of its last branch. An earlier one is found again by its place, with all
# the lanes there: those that wait at a BSYNC execute it again. An H100's counts of instructions show this.
_DISPLACED = 0xFF


@compiled
def park(warp: Warp, lanes: int, pc: int, state: int, argument: int, mode: int) -> None:
    """Sets lanes aside, with any that already wait in the same way."""
    warp.active &= ~lanes
    if state != PathState.READY:
        for index in range(warp.path_count):
            path = warp.paths[index]
            same = path.pc == pc and path.state == state and path.argument == argument and path.mode == mode
            if same and (state != PathState.CONVERGING or _expect_each_other(warp, path, lanes)):
                path.lanes |= lanes
                return
    path = warp.paths[warp.path_count]
    warp.path_count += 1
    path.pc = pc
    path.lanes = lanes
    path.state = state
    path.argument = argument
    path.mode = mode


@compiled
def _take(warp: Warp, index: int) -> None:
    """Removes a path, keeping the order of the rest."""
    warp.path_count -= 1
    for later in range(index, warp.path_count):
        path, following = warp.paths[later], warp.paths[later + 1]
        path.pc = following.pc
        path.lanes = following.lanes
        path.state = following.state
        path.argument = following.argument
        path.mode = following.mode


@compiled
def _awaited(warp: Warp, place: int, lanes: int) -> int:
    return uint32s(warp.address + place)[lowest_bit(lanes)] & warp.live


@compiled
def _expect_each_other(warp: Warp, path: Path, lanes: int) -> bool:
    """Both ways, because in recursion lanes at different depths wait at one instruction."""
    theirs, ours = _awaited(warp, path.argument, path.lanes), _awaited(warp, path.argument, lanes)
    return theirs & lanes != 0 and ours & path.lanes != 0


@compiled
def withdraw(warp: Warp, place: int, lanes: int) -> None:
    """Takes lanes out of a convergence barrier."""
    masks = uint32s(warp.address + place)
    group = masks[lowest_bit(lanes)]
    for lane in range(NARROW):
        masks[lane] = group & ~lanes if masks[lane] == group else masks[lane]


@compiled
def diverge(warp: Warp, taken: int, target: int, takes_branches_first: int) -> None:
    """The side with fewer lanes runs first, except with the stack of GPUs before Volta."""
    following = warp.pc + INSTRUCTION_SIZE
    rest = warp.active & ~taken
    for index in range(0 if takes_branches_first else warp.path_count):
        if warp.paths[index].state == PathState.READY:
            warp.paths[index].mode = _DISPLACED
    if takes_branches_first or count_bits(taken) < count_bits(rest):
        park(warp, rest, following, PathState.READY, 0, 0)
        warp.pc = target
    else:
        park(warp, taken, target, PathState.READY, 0, 0)
        warp.pc = following


@compiled
def release(warp: Warp, lanes: int) -> None:
    """Makes the paths of these lanes ready, as one for each place at which they go on."""
    index = 0
    while index < warp.path_count:
        path = warp.paths[index]
        index += 1
        if path.lanes & lanes:
            path.state = PathState.READY
            for earlier in range(index - 1):
                other = warp.paths[earlier]
                if other.lanes & lanes and other.pc == path.pc:
                    other.lanes |= path.lanes
                    index -= 1
                    _take(warp, index)
                    break


@compiled
def lanes_in(warp: Warp, state: int) -> int:
    lanes = 0
    for index in range(warp.path_count):
        if warp.paths[index].state == state:
            lanes |= warp.paths[index].lanes
    return lanes


@compiled
def _release_converged(warp: Warp, excused: int) -> bool:
    """Lets one group pass its convergence barrier, if no lane but the excused is missing."""
    for index in range(warp.path_count):
        path = warp.paths[index]
        if path.state == PathState.CONVERGING:
            place, arrived = path.argument, path.lanes
            for other_index in range(warp.path_count):
                other = warp.paths[other_index]
                same = other.state == PathState.CONVERGING and other.argument == place
                if same and _expect_each_other(warp, other, path.lanes):
                    arrived |= other.lanes
            missing = _awaited(warp, place, path.lanes) & ~arrived
            if missing & ~excused == 0:
                if missing:
                    withdraw(warp, place, arrived)
                release(warp, arrived)
                return True
    return False


@compiled
def _syncing_with(warp: Warp, members: int) -> int:
    lanes = 0
    for index in range(warp.path_count):
        path = warp.paths[index]
        if path.state == PathState.SYNCING and path.argument & warp.live == members:
            lanes |= path.lanes
    return lanes


@compiled
def _release_synced(warp: Warp) -> bool:
    """Lets lanes pass a WARPSYNC once all their members are at one with the same mask."""
    plain = 0
    for index in range(warp.path_count):
        path = warp.paths[index]
        if path.state != PathState.SYNCING:
            continue
        arrived = _syncing_with(warp, path.argument & warp.live)
        if path.argument & warp.live & ~arrived:
            continue
        if path.mode == SyncMode.PLAIN:
            plain |= arrived
            continue
        if path.mode == SyncMode.COLLECTIVE:  # They run one copy of it; `resume` has each one's way back.
            for other in range(warp.path_count):
                if warp.paths[other].lanes & arrived:
                    warp.paths[other].pc = path.pc
        release(warp, arrived)
        return True
    if plain:
        release(warp, plain)
    return plain != 0


@compiled
def _resume(warp: Warp, index: int) -> None:
    warp.active = warp.paths[index].lanes
    warp.pc = warp.paths[index].pc
    is_found_by_place = warp.paths[index].state == PathState.READY and warp.paths[index].mode == _DISPLACED
    _take(warp, index)
    for other in range(warp.path_count - 1 if is_found_by_place else -1, -1, -1):
        path = warp.paths[other]
        is_at_join = path.state == PathState.CONVERGING and path.pc == warp.pc + INSTRUCTION_SIZE
        if (path.state == PathState.READY and path.pc == warp.pc) or (
            is_at_join and _expect_each_other(warp, path, warp.active)
        ):
            warp.active |= path.lanes
            _take(warp, other)


@compiled
def choose_path(warp: Warp) -> None:
    """Finds lanes to run when none is active. It finds none if all wait at barriers, or for ever."""
    while warp.path_count:
        released = _release_converged(warp, 0) or _release_synced(warp)
        for index in range(warp.path_count - 1, -1, -1):
            if warp.paths[index].state == PathState.READY:
                _resume(warp, index)
                return
        yielded = lanes_in(warp, PathState.YIELDED)
        # Lanes at a join stop waiting for those that yield, so the holder of a lock can go on and free it.
        # On an H100, each lane of a warp gets a lock one try after the last.
        if not released:
            stuck = lanes_in(warp, PathState.SYNCING) | lanes_in(warp, PathState.AT_BARRIER)
            released = _release_converged(warp, yielded | stuck)
            if not released and not yielded:  # Each waits at a join for lanes that wait at another.
                released = _release_converged(warp, warp.live)
        if not released:
            for index in range(warp.path_count):
                if warp.paths[index].state == PathState.YIELDED:
                    _resume(warp, index)
                    return
            return
