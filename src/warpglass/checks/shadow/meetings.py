"""Barriers and warp collectives: whether the right threads come, and what that orders."""

from warpglass.checks.shadow.knowledge import join
from warpglass.checks.shadow.order import (
    acquire,
    gather,
    published,
    scatter,
    start_gathering,
    sync_lanes,
    tick,
    with_fact,
)
from warpglass.checks.shadow.stamps import new_stamp, report, site_of
from warpglass.checks.shadow.state import LANE_MASK, WARP_MASK, WARP_SHIFT, Agent, Checker, Problem
from warpglass.checks.shadow.teams import slot_of, strand_of
from warpglass.engine.blocks import warp_of
from warpglass.engine.clusters import least_arrivals, peer
from warpglass.engine.masks import first_lanes, lanes_with
from warpglass.engine.state import BARRIERS, NARROW, Request
from warpglass.native.primitives import compiled, count_bits, lowest_bit
from warpglass.records.execution import BarrierMode, Event


@compiled
def _as_thread(stamp: int, warp: int, lane: int) -> int:
    return stamp & ~(WARP_MASK << WARP_SHIFT | LANE_MASK) | warp << WARP_SHIFT | lane


@compiled
def _report_divergence(checker: Checker, problem: int, stamp: int, other: int) -> None:
    """Only a block's first, since all its later barriers are out of step."""
    if not checker.team.has_diverged:
        checker.team.has_diverged = 1
        report(checker, problem, stamp, other, 0)


@compiled
def arrive(checker: Checker, request: Request) -> None:
    """At Event.BARRIER."""
    team, number = checker.team, request.arguments[0]
    site = checker.marks[checker.instruction].site
    checker.strand.barrier = number
    team.instructions[number] = checker.instruction
    if request.arguments[2] == BarrierMode.ARRIVE:
        team.left[number] = join(checker.forest, team.left[number], published(checker, request.lanes))
    elif checker.sites[site].is_aligned and not request.arguments[1]:
        stamp, first = new_stamp(checker, Agent.THREAD) + lowest_bit(request.lanes), team.arrivals[number]
        team.arrivals[number] = first if first else stamp
        team.arrived[number] += count_bits(request.lanes)
        if first and site_of(checker, first) != site:
            is_earlier = site < site_of(checker, first)  # That is the one which the others went round.
            pair = (stamp, first) if is_earlier else (first, stamp)
            _report_divergence(checker, Problem.OTHER_BARRIER, pair[0], pair[1])


@compiled
def _check_attendance(checker: Checker, number: int) -> None:
    """A thread may end before a barrier, but not go round it."""
    launch, team = checker.worker.context.launch, checker.team
    stamp = team.arrivals[number]
    for index in range(launch.block_warps if stamp and team.arrived[number] < launch.block_threads else 0):
        absent = strand_of(checker, index).joined[checker.marks[team.instructions[number]].awaited]
        if checker.needs_all_threads:
            everyone = first_lanes(min(launch.block_threads - index * launch.width, launch.width))
            absent = everyone & ~warp_of(launch, checker.warp.block, index).live
        if absent:
            other = _as_thread(stamp, index, lowest_bit(absent))
            _report_divergence(checker, Problem.SKIPPED_BARRIER, stamp, other)
    team.arrivals[number] = team.arrived[number] = 0


@compiled
def pass_barriers(checker: Checker) -> None:
    """Orders the warps that the engine has let go. Threads that have ended come to a barrier for all."""
    launch, team, block = checker.worker.context.launch, checker.team, checker.warp.block
    while block.released:
        number, warps = strand_of(checker, lowest_bit(block.released)).barrier, 0
        for index in range(launch.block_warps):
            warps |= int(strand_of(checker, index).barrier == number) << index
        warps &= block.released
        block.released &= ~warps
        _check_attendance(checker, number)
        is_counted = warp_of(launch, block, lowest_bit(warps)).barrier_threads != 0
        met = warps if is_counted else warps | first_lanes(launch.block_warps) & ~block.live_warps
        is_whole, time = met == first_lanes(launch.block_warps), tick(checker)
        start_gathering(checker)
        checker.gathered[0], team.left[number] = team.left[number], 0
        observers = 0
        for index in range(launch.block_warps):
            if met >> index & 1:
                strand = strand_of(checker, index)
                observers |= strand.observers
                gather(checker, strand, index, first_lanes(launch.width), warp_of(launch, block, index).live)
                if not is_whole:
                    checker.gathered[0] = with_fact(checker, checker.gathered[0], Agent.WARP, index, 0, time)
        for index in range(launch.block_warps):
            if warps >> index & 1:
                scatter(checker, strand_of(checker, index), first_lanes(launch.width))
                strand_of(checker, index).observers = -int(observers != 0)
        if is_whole:
            site = checker.sites[checker.marks[team.instructions[number]].site]
            team.settled[0] = team.settled[0] if site.skips_global else time
            team.settled[1] = team.settled[1] if site.skips_shared else time


@compiled
def meet_cluster(checker: Checker, event: int) -> None:
    """At an arrival, a wait or an exit, which arrives at all that follows."""
    launch, warp = checker.worker.context.launch, checker.warp
    first = checker.teams[slot_of(checker, peer(launch, warp.block, 0))]
    if event != Event.CLUSTER_WAIT:
        at = BARRIERS + (warp.cluster_arrivals & 1)
        first.left[at] = join(checker.forest, first.left[at], published(checker, warp.active))
        return
    for rank in range(launch.cluster_blocks):
        if least_arrivals(launch, peer(launch, warp.block, rank)) < warp.cluster_arrivals:
            return
    acquire(checker, warp.active, first.left[BARRIERS + (warp.cluster_arrivals - 1 & 1)])


@compiled
def enter_collective(checker: Checker, request: Request) -> None:
    """At Event.SYNC_LANES."""
    strand, lanes, stamp = checker.strand, request.lanes, new_stamp(checker, Agent.THREAD)
    strand.syncing |= lanes
    while lanes:
        group = lanes_with(request.values, lanes)
        members = request.values[lowest_bit(group)] & 0xFFFFFFFF
        lanes &= ~group
        for lane in range(NARROW):
            if group >> lane & 1:
                strand.members[lane], strand.collectives[lane] = members, checker.instruction
        others = members & request.lanes & ~group
        if group & ~members:
            report(checker, Problem.OUTSIDE_MASK, stamp + lowest_bit(group & ~members), 0, members)
        elif others:
            report(
                checker, Problem.OTHER_MASK, stamp + lowest_bit(group), stamp + lowest_bit(others), members
            )


@compiled
def leave_collective(checker: Checker) -> None:
    """The engine has let lanes go on, so all their members have come or ended."""
    strand = checker.strand
    while strand.syncing & checker.warp.active:
        first = lowest_bit(strand.syncing & checker.warp.active)
        members, group = strand.members[first], 0
        for lane in range(NARROW):
            group |= int(strand.members[lane] == members) << lane
        group &= strand.syncing
        strand.syncing &= ~group
        checker.instruction = strand.collectives[first]
        mark = checker.marks[checker.instruction]
        absent = strand.joined[mark.awaited] & members
        if absent:
            stamp = new_stamp(checker, Agent.THREAD)
            report(checker, Problem.SKIPPED_COLLECTIVE, stamp + first, stamp + lowest_bit(absent), members)
        if checker.sites[mark.site].syncs_warp:
            sync_lanes(checker, group)
