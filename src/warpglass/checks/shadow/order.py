"""How lanes publish what they have done, and learn what others have: fences, meetings and groups."""

from warpglass.checks.shadow.knowledge import join, learn
from warpglass.checks.shadow.stamps import fact_key, report
from warpglass.checks.shadow.state import (
    GROUP_RING,
    SCOPES,
    Action,
    Agent,
    Checker,
    Problem,
    Scope,
    Site,
    Strand,
)
from warpglass.engine.state import NARROW
from warpglass.native.primitives import clear_bytes, compiled, lowest_bit, skip
from warpglass.native.structs import U32, Ptr


@compiled
def tick(checker: Checker) -> int:
    checker.team.now += 1
    return checker.team.now


@compiled
def actors(checker: Checker, lanes: int) -> int:
    """Where a warp counts as one thread, lane 0 stands for all."""
    return lanes if checker.lane_mask else int(lanes != 0)


@compiled
def with_fact(checker: Checker, knowledge: int, agent: int, warp: int, lane: int, time: int) -> int:
    """About a warp of the running block."""
    key = fact_key(checker, agent, checker.warp.block.number, warp, lane)
    return learn(checker.forest, knowledge, key, time)


@compiled
def joined(checker: Checker, knowledge: int, each: Ptr[U32], lanes: int) -> int:
    last = 0
    while lanes:
        theirs = each[lowest_bit(lanes)]
        lanes &= lanes - 1
        if theirs != last:
            knowledge, last = join(checker.forest, knowledge, theirs), theirs
    return knowledge


@compiled
def teach(checker: Checker, each: Ptr[U32], lanes: int, knowledge: int) -> None:
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        each[lane] = join(checker.forest, each[lane], knowledge)


@compiled
def _with_groups(checker: Checker, knowledge: int, strand: Strand, warp: int) -> int:
    for agent in range(Agent.COPIES, Agent.PRODUCTS + 1):
        if strand.done[agent]:
            knowledge = with_fact(checker, knowledge, agent, warp, 0, strand.done[agent])
    return knowledge


@compiled
def _with_meetings(checker: Checker, knowledge: int) -> int:
    """Adds what the running warp knows with no need of a trie."""
    strand, warp, settled = checker.strand, checker.warp.index, checker.team.settled[0]
    knowledge = with_fact(checker, _with_groups(checker, knowledge, strand, warp), Agent.BLOCK, 0, 0, settled)
    return with_fact(checker, knowledge, Agent.WARP, warp, 0, strand.synced * int(strand.synced > settled))


@compiled
def with_lanes(checker: Checker, knowledge: int, warp: int, lanes: int, live: int, time: int) -> int:
    """Adds what some of a warp's lanes did before a time."""
    if not live & ~lanes or not checker.lane_mask:
        return with_fact(checker, knowledge, Agent.WARP, warp, 0, time)
    while lanes:
        knowledge = with_fact(checker, knowledge, Agent.THREAD, warp, lowest_bit(lanes), time)
        lanes &= lanes - 1
    return knowledge


@compiled
def published(checker: Checker, lanes: int) -> int:
    """All that some running lanes have done and know."""
    knowledge = _with_meetings(checker, joined(checker, 0, checker.strand.known, actors(checker, lanes)))
    return with_lanes(checker, knowledge, checker.warp.index, lanes, checker.warp.live, tick(checker))


@compiled
def acquire(checker: Checker, lanes: int, knowledge: int) -> None:
    if knowledge:
        checker.strand.is_informed = 1
        teach(checker, checker.strand.known, actors(checker, lanes), knowledge)


@compiled
def is_level(checker: Checker, scope: int) -> bool:
    """Whether a scope differs from the one below it."""
    return scope != Scope.CLUSTER or checker.worker.context.launch.cluster_blocks > 1


@compiled
def fence(checker: Checker, site: Site, lanes: int) -> None:
    """A lane's own accesses join what it releases only when a write needs them, which most never do."""
    strand, time = checker.strand, tick(checker)
    strand.is_informed = 1
    lanes = actors(checker, lanes)
    last, released = -1, 0
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        for scope in range(Scope.BLOCK, site.scope + 1 if site.acquires else 0):
            observed = strand.observed[scope * checker.scope_stride + lane]
            strand.known[lane] = join(checker.forest, strand.known[lane], observed)
        if site.releases and strand.known[lane] != last:
            last, released = strand.known[lane], _with_meetings(checker, strand.known[lane])
        for scope in range(Scope.BLOCK, site.scope + 1 if site.releases else 0):
            if is_level(checker, scope):
                at = scope * checker.scope_stride + lane
                strand.released[at], strand.fenced[at] = released, time


@compiled
def gather(checker: Checker, strand: Strand, warp: int, lanes: int, live: int) -> None:
    """Adds lanes that meet others to `checker.gathered`: what they know, and by scope what they released.

    A meeting stands in for the fence after a flag is read, and one thread may raise the flag for others that
    fenced. PTX promises neither, but NVIDIA's own threadfence reduction relies on the first.
    """
    if not strand.is_informed:
        return
    gathered, lanes = checker.gathered, actors(checker, lanes)
    gathered[0] = _with_groups(checker, joined(checker, gathered[0], strand.known, lanes), strand, warp)
    for scope in range(Scope.BLOCK, SCOPES):
        row = scope * checker.scope_stride
        gathered[0] = joined(checker, gathered[0], skip(strand.observed, row), lanes)
        gathered[scope] = joined(checker, gathered[scope], skip(strand.released, row), lanes)
        times, rest = skip(strand.fenced, row), lanes
        while rest:
            time, together = times[lowest_bit(rest)], 0
            for lane in range(NARROW):
                together |= int(times[lane] == time) << lane
            if time:
                gathered[scope] = with_lanes(checker, gathered[scope], warp, together & rest, live, time)
            rest &= ~together


@compiled
def scatter(checker: Checker, strand: Strand, lanes: int) -> None:
    """Gives lanes that were gathered the whole."""
    gathered = checker.gathered
    lanes = actors(checker, lanes) if gathered[0] | gathered[1] | gathered[2] | gathered[3] else 0
    strand.is_informed |= int(lanes != 0)
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        strand.known[lane] = gathered[0]
        for scope in range(Scope.BLOCK, SCOPES):
            if is_level(checker, scope):
                at = scope * checker.scope_stride + lane
                strand.released[at], strand.fenced[at], strand.observed[at] = gathered[scope], 0, 0


@compiled
def start_gathering(checker: Checker) -> None:
    clear_bytes(checker.gathered.address, 4 * SCOPES)


@compiled
def sync_lanes(checker: Checker, lanes: int) -> None:
    """__syncwarp, among lanes that have all come."""
    strand, warp, time = checker.strand, checker.warp, tick(checker)
    start_gathering(checker)
    gather(checker, strand, warp.index, lanes, warp.live)
    if warp.live & ~lanes:
        checker.gathered[0] = with_lanes(checker, checker.gathered[0], warp.index, lanes, warp.live, time)
    else:
        strand.synced = time
    scatter(checker, strand, lanes)
    strand.observers |= lanes if strand.observers & lanes else 0


@compiled
def use_groups(checker: Checker, site: Site) -> None:
    """A commit or a wait. Groups are counted by warp."""
    strand = checker.strand
    strand.is_informed = 1
    for agent in range(Agent.COPIES, Agent.PRODUCTS + 1):
        ends = skip(strand.ends, agent * GROUP_RING)
        if site.agents >> agent & 1 and site.action != Action.WAIT:
            strand.clocks[agent] += 1
            ends[strand.commits[agent] % GROUP_RING] = strand.clocks[agent]
            strand.commits[agent] += 1
        if (
            site.agents >> agent & 1
            and site.action != Action.COMMIT
            and strand.commits[agent] > site.groups_left
        ):
            last = strand.commits[agent] - site.groups_left - 1
            strand.done[agent] = max(strand.done[agent], ends[last % GROUP_RING])


@compiled
def check_groups_ended(checker: Checker, strand: Strand) -> None:
    """A warp may not end while the copy engine or the tensor cores still read shared memory for it."""
    for agent in range(Agent.BULK, Agent.PRODUCTS + 1):
        stamp = strand.issued[agent]
        if stamp and stamp >> checker.time_shift >= strand.done[agent]:
            report(checker, Problem.UNAWAITED, stamp, 0, 0)
