"""Runs a warp for the engine's driver, and shows the shadow all that it does.

Handlers chain as they do under `run`. The table stops them only around the instructions of interest.
"""

from warpglass.checks.shadow.accesses import note_access, perform_access
from warpglass.checks.shadow.backlog import catch_up, postpone
from warpglass.checks.shadow.copies import note_bulk, note_clear, note_mbarrier, note_product, note_send
from warpglass.checks.shadow.meetings import (
    arrive,
    enter_collective,
    leave_collective,
    meet_cluster,
    pass_barriers,
)
from warpglass.checks.shadow.order import check_groups_ended, fence, use_groups
from warpglass.checks.shadow.state import Action, Checker, Mark
from warpglass.checks.shadow.teams import slot_of, strand_of
from warpglass.engine.blocks import run_alone
from warpglass.engine.state import INSTRUCTION_SIZE, POLL_COST, Context, Request
from warpglass.native.primitives import compiled, entry_point, uint32s
from warpglass.records.counters import Access, Space
from warpglass.records.execution import Event, Policy

# With a seed, a warp dozes at one in so many of its turns or atomics, and of its other accesses.
_OFTEN, _SELDOM = 2, 16
_LONGEST_DOZE = 16  # Turns. The engine leaves a block after half as many.


@compiled
def _dozes(checker: Checker, odds: int) -> bool:
    """By Knuth's MMIX generator. A warp that makes way also lets another block start."""
    if not checker.random:
        return False
    checker.random = checker.random * 6364136223846793005 + 1442695040888963407 or 1
    checker.worker.context.has_polled = 1
    if (checker.random >> 40) % odds:
        return False
    checker.strand.doze = 1 + (checker.random >> 50) % _LONGEST_DOZE
    return True


@compiled
def _act(checker: Checker, mark: Mark) -> None:
    warp, site = checker.warp, checker.sites[mark.site]
    guard = uint32s(warp.address + mark.guard)[0] if mark.guard else -1
    lanes = warp.active & warp.lane_mask & (~guard if mark.is_negated else guard)
    if lanes and site.action == Action.FENCE:
        fence(checker, site, lanes)
    elif lanes:
        use_groups(checker, site)


@compiled
def _may_write_shared(request: Request, event: int, is_described: int) -> bool:
    if not is_described:
        return Event.MBARRIER <= event <= Event.CLEAR_SHARED
    may_be_shared = request.space == Space.SHARED or request.space == Space.GENERIC
    return request.policy >= Policy.COPY or (may_be_shared and request.access != Access.LOAD)


@compiled
def _note_event(checker: Checker, context: Context, event: int) -> None:
    request = context.request
    if event == Event.BARRIER:
        arrive(checker, request)
    elif event == Event.SYNC_LANES:
        if checker.sites[checker.marks[checker.instruction].site].has_members:
            enter_collective(checker, request)
    elif event == Event.MBARRIER or event == Event.TEST_PHASE:
        note_mbarrier(checker, context, event)
    elif event == Event.BULK:
        note_bulk(checker, context)
    elif event == Event.SEND:
        note_send(checker, context)
    elif event == Event.CLEAR_SHARED:
        note_clear(checker, request)
    elif event == Event.CLUSTER_ARRIVE or event == Event.CLUSTER_WAIT:
        meet_cluster(checker, event)
    elif event == Event.EXIT:
        if context.launch.cluster_blocks > 1:
            meet_cluster(checker, event)
        if checker.strand.is_informed and request.lanes == checker.warp.live:
            check_groups_ended(checker, checker.strand)


@entry_point
def see_tiles(checker: Checker) -> int:
    """What a handler calls for tiles that are not its one access."""
    request = checker.worker.context.request
    request.is_described = 0
    note_product(checker, request)
    return 0


@entry_point
def step(checker: Checker) -> int:
    """Runs the worker's warp up to its next event other than a memory access."""
    context, warp = checker.worker.context, checker.worker.warp
    request, program = context.request, context.launch.program
    if checker.backlog_count:
        block = checker.warp.block
        if not block.live_warps or block.number + 1 != checker.team.number:
            checker.backlog_count = 0
        elif block.address != warp.block.address:
            catch_up(checker)
    checker.warp, checker.slot = warp, slot_of(checker, warp.block)
    checker.team, checker.strand = checker.teams[checker.slot], strand_of(checker, warp.index)
    checker.serial += 1
    if warp.block.released:
        settled = checker.team.settled[1]
        pass_barriers(checker)
        checker.backlog_count *= int(checker.team.settled[1] == settled)
    if checker.strand.syncing:
        catch_up(checker)
        leave_collective(checker)
    if checker.strand.doze:
        checker.strand.doze -= 1
        context.has_polled = 1
        if checker.strand.doze:
            return Event.BUDGET
    elif _dozes(checker, _OFTEN):
        return Event.BUDGET
    while context.budget >= 0:
        checker.instruction = (warp.pc - program) // INSTRUCTION_SIZE
        mark = checker.marks[checker.instruction]
        if mark.join:
            checker.strand.joined[mark.join] |= warp.active
        checker.serial += 1
        event = run_alone(checker.handlers[checker.instruction].entry, warp, context)
        if checker.sites[mark.site].action:
            _act(checker, mark)
        is_described, request.is_described = request.is_described, 0
        if event != Event.NONE:
            checker.instruction = (warp.pc - program) // INSTRUCTION_SIZE
        if checker.backlog_count and _may_write_shared(request, event, is_described):
            catch_up(checker)
        if event == Event.ACCESS:
            fault = perform_access(checker, context)
            if fault:
                return fault
            warp.pc += INSTRUCTION_SIZE
            if request.access == Access.ATOMIC:
                context.budget -= POLL_COST
                context.has_polled = 1
        elif event != Event.NONE:
            _note_event(checker, context, event)
            return event
        elif not is_described:
            continue
        elif request.space != Space.TEXTURE and mark.site:
            is_load = request.access == Access.LOAD
            if not (is_load and request.space == Space.SHARED and postpone(checker, request)):
                note_access(checker, request, request.lanes, not is_load)
        context.budget -= 1
        if _dozes(checker, _OFTEN if request.access >= Access.ATOMIC else _SELDOM):
            break
    return Event.BUDGET
