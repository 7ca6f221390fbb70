"""Taken branches, the order and cost of divergent paths, and barriers."""

from collections.abc import Iterator

import numpy as np

from warpglass.isa.sass.listing import Listing
from warpglass.probes import sass
from warpglass.probes.probe import Check, Data, Evidence, Figure, Inconclusive, Plot, Probe, Unit
from warpglass.probes.rig import WARP, Rig

_UNIT = Unit.of("control.cu")
_ALL = 0xFFFFFFFF
_SPLITS = (0x0000FFFF, 0xFFFF0000, 0x00000001, 0xFFFFFFFE, 0x80000000, 0x7FFFFFFF)  # The chosen side's lanes.
_JOIN_STALL = 5  # The stall count that ptxas gives a BSYNC.
_BARRIER_WARPS = (2, 4, 8, 16, 32)


def _inspect_loop(listing: Listing) -> Data:
    lines = sass.timed_lines(listing)
    sass.require(lines, {"BRA": 1, "PRMT": 1}, others=3)
    return {"counting_clocks": sass.issue_clocks(lines[:-1])}


def _interpret_loop(evidence: Evidence) -> Iterator[Figure]:
    clocks = evidence.data["clocks"]
    yield Figure("Loop of one instruction", clocks, "clocks/trip")
    yield evidence.field("branch_latency", clocks - evidence.code["short_loop"]["counting_clocks"])


def _inspect_sides(listing: Listing) -> Data:
    lines, reads = listing.lines, sass.clock_reads(listing)
    joins = sass.matching(lines, "BSYNC")
    if len(reads) != 6 or len(joins) != 1:
        raise Inconclusive("the two sides do not each read the clock twice and then meet at one BSYNC")
    branches = [at for at in range(reads[0], reads[1]) if sass.target_of(listing, lines[at]) is not None]
    if len(branches) != 1:
        raise Inconclusive("no single branch parts the two sides")
    next_side = lines[reads[1] : reads[2]]
    if len(sass.matching(next_side, "PRMT|IDP")) != 1:
        raise Inconclusive("the compiler has mixed the two sides")
    chosen_is_taken = not sass.matching(next_side, "PRMT")
    # What comes before the clock is read: after the branch, at its target, and at the join.
    following, taken, joined = (
        sass.issue_clocks(lines[start : min(at for at in reads if at >= start)])
        for start in (
            branches[0] + 1,
            sass.target_of(listing, lines[branches[0]]) or 0,
            lines.index(joins[0]),
        )
    )
    return {
        "chosen_is_taken": chosen_is_taken,
        "entry_clocks": [following, taken] if chosen_is_taken else [taken, following],
        "join_clocks": joined,
    }


def _measure_sides(rig: Rig) -> Data:
    times = rig.bench.allocate(4 * WARP * 8)
    data = {}
    for lanes in (_ALL, 0, *_SPLITS):
        rig.run("two_sides", 1, WARP, times, lanes, 2)
        stamps = rig.bench.download(times, np.int64).reshape(4, WARP)
        is_chosen = (lanes >> np.arange(WARP)) % 2 == 1
        # For the other side and the chosen one: entered, left and joined, from the time before the branch.
        sides = [int(np.argmax(is_chosen == side)) for side in (False, True)]
        data[f"{lanes:x}"] = [(stamps[1:, lane] - stamps[0, lane]).tolist() for lane in sides]
    return data


def _interpret_sides(evidence: Evidence) -> Iterator[Figure]:
    code, data = evidence.code["two_sides"], evidence.data
    leaving = [joined - left for _, left, joined in (data["0"][0], data[f"{_ALL:x}"][1])]
    firsts, handovers, extras = [], [], []
    for lanes in _SPLITS:
        sides = data[f"{lanes:x}"]
        first = sides[1][0] < sides[0][0]
        firsts.append(first)
        # Without divergence, the first side took as long to reach the BSYNC.
        resumed = sides[not first][0] - code["entry_clocks"][not first]
        handovers.append(resumed - (sides[first][1] + leaving[first] - code["join_clocks"]))
        extras.append(sides[0][2] - max(data["0"][0][2], data[f"{_ALL:x}"][1][2]))
    rules = {
        "taken": [code["chosen_is_taken"]] * len(_SPLITS),
        "not taken": [not code["chosen_is_taken"]] * len(_SPLITS),
        "lane 0's": [lanes & 1 == 1 for lanes in _SPLITS],
        "lane 31's": [lanes >> 31 == 1 for lanes in _SPLITS],
    }
    for name, wins in (("larger", int.__gt__), ("smaller", int.__lt__)):
        sizes = [lanes.bit_count() for lanes in _SPLITS]
        rules[name] = [
            f if size == WARP // 2 else wins(size, WARP // 2) for size, f in zip(sizes, firsts, strict=True)
        ]
    yield Figure("Divergent path that runs first", next((k for k in rules if rules[k] == firsts), "no rule"))
    yield Figure("Two short sides, beyond one", float(np.median(extras)), "clocks")
    handover = float(np.median(handovers))
    if handover < 0:
        raise Inconclusive("the two sides ran interleaved")
    yield evidence.field("divergence_latency", handover - _JOIN_STALL)  # Beyond a BSYNC that does not switch.


def _interpret_barriers(evidence: Evidence) -> Iterator[Figure | Plot]:
    clocks = evidence.data["clocks"]
    yield evidence.field("barrier_latency", clocks[0] - (clocks[1] - clocks[0]) / 2)  # For one warp.
    yield Figure("Barrier of 32 warps", clocks[-1], "clocks")
    yield Plot("Barriers back to back", "warps", "clocks each", {"": (_BARRIER_WARPS, clocks)}, log_x=True)


PROBES = (
    Probe(
        "branches",
        _UNIT,
        [Check.of("short_loop", _inspect_loop)],
        lambda rig: {"clocks": rig.per_trip("short_loop", 256, WARP)},
        _interpret_loop,
    ),
    Probe(
        "divergence",
        _UNIT,
        [Check.of("two_sides", _inspect_sides)],
        _measure_sides,
        _interpret_sides,
    ),
    Probe(
        "barriers",
        _UNIT,
        [sass.two_lengths("barriers", r"BAR\.SYNC")],
        lambda rig: {"clocks": [rig.per_step("barriers", 4, warps * WARP) for warps in _BARRIER_WARPS]},
        _interpret_barriers,
    ),
)
