"""Findings on how a kernel uses memory."""

from warpglass.analysis import causes
from warpglass.analysis.advice import suppositions
from warpglass.analysis.advice.finding import Evidence, Finding
from warpglass.analysis.advice.suppositions import Supposition, relieved
from warpglass.records.counters import Count
from warpglass.report.results import Instruction
from warpglass.report.words import percent, place, ratio
from warpglass.timing.relief import Relief

_WASTEFUL = 1.5  # Times the least that an access needs. Mere misalignment stays below it.
_NOTABLE = 0.25  # Of all sectors, passes or requests.
_CROWDED_PASSES = 6  # Random bins take about 3.5.
_CROWDED_L2 = 0.5  # Of the running time.
_NOTABLE_INSTRUCTIONS = 0.03
_WORD_BYTES = 4


def uncoalesced(seen: Evidence) -> Finding | None:
    rows = seen.rows(
        lambda row, each: (
            each.sectors >= _WASTEFUL * each.ideal_sectors > 0
            and not seen.counted(Count.LOCAL_REQUESTS, row)
            and not seen.counted(Count.ATOMIC_REQUESTS, row)
        )
    )
    waste = ratio(seen.total(rows, lambda each: each.excess_sectors), seen.facts.counts[Count.SECTORS])
    if waste < _NOTABLE:
        return None
    worst = seen.worst(rows, lambda each: each.excess_sectors)
    sectors, ideal = (ratio(each, worst.requests) for each in (worst.sectors, worst.ideal_sectors))
    return Finding(
        "uncoalesced",
        "Uncoalesced access",
        f"A request at {place(worst)} touches {sectors:.3g} sectors where {ideal:.3g} would do."
        + seen.others(rows, worst),
        "Have neighbouring threads use neighbouring addresses: let the fastest thread index run along the "
        "array's rows, split an array of structs into arrays, or stage a tile in shared memory.",
        "those accesses side by side",
        Supposition((relieved(rows, Relief.COALESCED),)),
        waste
        * max(seen.busy("dram", "l2", "crossbar", "l1"), seen.stalled("long_scoreboard", "lg_throttle")),
        rows,
        worst,
    )


def bank_conflicts(seen: Evidence) -> Finding | None:
    rows = seen.rows(lambda row, each: each.shared_conflicts and not seen.counted(Count.ATOMIC_REQUESTS, row))
    conflicts = seen.total(rows, lambda each: each.shared_conflicts)
    waste = ratio(conflicts, seen.facts.counts[Count.SHARED_WAVEFRONTS])
    if waste < _NOTABLE:
        return None
    worst = seen.worst(rows, lambda each: each.shared_conflicts)
    passes = ratio(worst.shared_wavefronts, worst.shared_requests)
    least = passes - ratio(worst.shared_conflicts, worst.shared_requests)
    return Finding(
        "bank-conflicts",
        "Bank conflicts",
        f"A request at {place(worst)} takes {passes:.3g} passes through the banks where {least:.3g} would do."
        + seen.others(rows, worst),
        "Pad each row of the array in shared memory by one element, or index it so that neighbouring threads "
        "use neighbouring words.",
        "no conflicts",
        Supposition((relieved(rows, Relief.CONFLICT_FREE),)),
        waste * max(seen.busy("l1"), seen.stalled("short_scoreboard", "mio_throttle")),
        rows,
        worst,
    )


def spills(seen: Evidence) -> Finding | None:
    facts = seen.facts
    requests = facts.counts[Count.LOCAL_REQUESTS]
    share = ratio(requests, facts.counts[Count.REQUESTS])
    if share < _NOTABLE and requests < _NOTABLE_INSTRUCTIONS * facts.executed:
        return None
    rows = seen.rows(lambda row, each: seen.counted(Count.LOCAL_REQUESTS, row))
    worst = seen.worst(rows, lambda each: each.sectors)
    return Finding(
        "spills",
        "Local memory",
        f"Spilled registers or an indexed array take {facts.info.stack_bytes:,} bytes a thread and "
        f"{percent(ratio(requests, facts.executed))} of the instructions, most at {place(worst)}.",
        "Unroll the loops over a thread's arrays, so that every index is a constant. If a limit on registers "
        f"(now {facts.info.registers} a thread) forces the spills, raise it or keep fewer values alive.",
        "those values in registers",
        Supposition((suppositions.free(rows),)),
        share
        * max(seen.busy("l1", "l2", "crossbar", "dram"), seen.stalled("long_scoreboard", "lg_throttle")),
        rows,
        worst,
    )


def global_atomics(seen: Evidence) -> Finding | None:
    def is_combined(each: Instruction) -> bool:
        """One update from each block, or one from each thread to a row of counters."""
        is_row = each.sectors * seen.facts.device.sector_bytes >= each.enabled_lanes * _WORD_BYTES
        is_flush = (
            is_row and each.sectors < _WASTEFUL * each.ideal_sectors and each.executed <= seen.result.warps
        )
        return is_flush or each.enabled_lanes <= seen.result.blocks

    rows = seen.rows(
        lambda row, each: each.requests and seen.counted(Count.ATOMIC_REQUESTS, row) and not is_combined(each)
    )
    if not rows or seen.busy("l2") < _CROWDED_L2 or not causes.is_crowded_by_atomics(seen.facts):
        return None
    worst = seen.worst(rows, lambda each: each.enabled_lanes)
    return Finding(
        "atomics",
        "Atomic contention",
        f"{seen.total(rows, lambda each: each.enabled_lanes):,} atomic updates, most at {place(worst)}, "
        "queue in L2 for the same few addresses.",
        "Combine a block's updates first, with shuffles or in a copy of the counters in shared memory, and "
        "make one global atomic for each block and counter.",
        "one update from each block to each counter",
        Supposition((relieved(rows, Relief.COMBINED),)),
        seen.busy("l2"),
        rows,
        worst,
    )


def shared_atomics(seen: Evidence) -> Finding | None:
    rows = seen.rows(
        lambda row, each: (
            seen.counted(Count.ATOMIC_REQUESTS, row)
            and each.shared_wavefronts >= _CROWDED_PASSES * each.shared_requests > 0
        )
    )
    conflicts = seen.total(rows, lambda each: each.shared_conflicts)
    waste = ratio(conflicts, seen.facts.counts[Count.SHARED_WAVEFRONTS])
    if waste < _NOTABLE:
        return None
    worst = seen.worst(rows, lambda each: each.shared_conflicts)
    return Finding(
        "atomics",
        "Atomic contention",
        f"The lanes of an atomic at {place(worst)} take "
        f"{ratio(worst.shared_wavefronts, worst.shared_requests):.3g} turns in shared memory.",
        "Combine the lanes' values with shuffles first, or give each lane a copy of the counters.",
        "one turn for each",
        Supposition((relieved(rows, Relief.CONFLICT_FREE),)),
        waste * seen.busy("l1"),
        rows,
        worst,
    )
