"""Stamps: making them, ordering them by happens-before, and reporting them."""

from warpglass.checks.shadow.knowledge import key_of, time_of
from warpglass.checks.shadow.state import (
    AGENT_SHIFT,
    GROUP_WARPS,
    LANE_MASK,
    MOST_REPORTS,
    ONE_LANE,
    SITE_SHIFT,
    SPREAD_SHIFT,
    WARP_MASK,
    WARP_SHIFT,
    WRITES,
    Agent,
    Checker,
    Problem,
)
from warpglass.native.primitives import compiled


@compiled
def new_stamp(checker: Checker, agent: int) -> int:
    """For lane 0 of the running instruction."""
    is_grouped = Agent.COPIES <= agent <= Agent.PRODUCTS
    time = checker.strand.clocks[agent] if is_grouped else checker.team.now
    checker.is_overrun |= int(time >= checker.latest)
    who = checker.warp.block.number << checker.block_shift | checker.warp.index << WARP_SHIFT
    what = checker.marks[checker.instruction].site << SITE_SHIFT | agent << AGENT_SHIFT | ONE_LANE
    return (time & checker.latest) << checker.time_shift | who | what


@compiled
def block_of(checker: Checker, stamp: int) -> int:
    return (stamp & (1 << checker.time_shift) - 1) >> checker.block_shift


@compiled
def site_of(checker: Checker, stamp: int) -> int:
    return (stamp & (1 << checker.block_shift) - 1) >> SITE_SHIFT


@compiled
def distance(checker: Checker, one: int, other: int) -> int:
    """0 within a warp, 1 within a block, and else 2."""
    return 2 if block_of(checker, one ^ other) else int((one ^ other) >> WARP_SHIFT & WARP_MASK != 0)


@compiled
def fact_key(checker: Checker, agent: int, block: int, warp: int, lane: int) -> int:
    number = block if agent == Agent.BLOCK else block * (WARP_MASK + 1) + warp
    if agent == Agent.PRODUCTS:
        number &= -GROUP_WARPS
    elif agent == Agent.THREAD or agent == Agent.SIGNALLED:
        number = number * (LANE_MASK + 1) + lane
    return key_of(checker.forest, agent, number)


@compiled
def is_settled(checker: Checker, stamp: int) -> bool:
    """Whether a barrier of the running block lies between a thread's access and now."""
    is_own = block_of(checker, stamp) == checker.warp.block.number and not stamp >> AGENT_SHIFT & 7
    return is_own and stamp >> checker.time_shift < checker.team.settled[checker.is_shared]


@compiled
def _is_known(checker: Checker, knowledge: int, stamp: int, lane: int) -> bool:
    forest, agent, time = checker.forest, stamp >> AGENT_SHIFT & 7, stamp >> checker.time_shift
    block, warp = block_of(checker, stamp), stamp >> WARP_SHIFT & WARP_MASK
    lane = stamp & LANE_MASK if agent == Agent.SIGNALLED else lane
    for each in (agent, Agent.WARP, Agent.BLOCK):
        if time < time_of(forest, knowledge, fact_key(checker, each, block, warp, lane)):
            return True
        if agent != Agent.THREAD:
            break
    return False


@compiled
def first_unordered(checker: Checker, old: int, new: int, span: int) -> int:
    """The first byte of a cell at which an access does not happen before the running one, or -1."""
    if is_settled(checker, old):
        return -1
    strand, agent, time = checker.strand, old >> AGENT_SHIFT & 7, old >> checker.time_shift
    is_own = distance(checker, old, new) == 0
    if is_own and agent == Agent.THREAD:
        if time < strand.synced or not (old ^ new) & (ONE_LANE | LANE_MASK):
            return -1
    elif is_own and agent != Agent.SIGNALLED and time < strand.done[agent]:
        if agent != Agent.COPIES:
            return -1
    elif not strand.is_informed:
        return 0
    else:
        is_own = False
    old_spread, new_spread = old >> SPREAD_SHIFT & 7, new >> SPREAD_SHIFT & 7
    for byte in range(0, span, 1 << min(old_spread, new_spread)):
        theirs = (old & LANE_MASK) + (byte >> old_spread) & checker.lane_mask
        ours = (new & LANE_MASK) + (byte >> new_spread) & checker.lane_mask
        knowledge = strand.known[ours]
        if not (is_own and theirs == ours) and not (knowledge and _is_known(checker, knowledge, old, theirs)):
            return byte
    return -1


@compiled
def narrowed(stamp: int, byte: int, span: int) -> int:
    """The stamp of the `span` bytes from a cell's `byte`."""
    spread = stamp >> SPREAD_SHIFT & 7
    if not stamp or spread == 7:
        return stamp
    return stamp + (byte >> spread) | (ONE_LANE if span <= 1 << spread else 0)


@compiled
def report(checker: Checker, problem: int, stamp: int, other: int, address: int) -> None:
    key = (
        (site_of(checker, stamp) << 24 | site_of(checker, other)) << 4 | problem
    ) << 1 | stamp // WRITES & 1
    index = checker.last_report
    if index >= checker.report_count or checker.reports[index].key != key:
        index = 0
        while index < checker.report_count and checker.reports[index].key != key:
            index += 1
        if index == MOST_REPORTS:
            return
    checker.last_report = index
    found = checker.reports[index]
    # Of races, the one between the most distant threads tells what would mend them all.
    is_wider = distance(checker, stamp, other) > distance(checker, found.stamp, found.other)
    if index == checker.report_count or (problem == Problem.RACE and is_wider):
        checker.report_count += int(index == checker.report_count)
        found.key, found.problem, found.stamp, found.other = key, problem, stamp, other
        found.instruction, found.at, found.size = checker.instruction, address, checker.size
    found.count += int(found.serial != checker.serial)
    found.serial = checker.serial
