"""What in the code overloads a resource. Each finding is a clause, or None if the counters do not show it."""

import re
from collections.abc import Callable, Sequence

from warpglass.analysis.facts import Facts
from warpglass.records.counters import Count, Space, Total, Traffic
from warpglass.report.results import Instruction, culprit
from warpglass.report.words import percent, place, ratio

Code = Sequence[Instruction]
Cause = Callable[[Facts, Code], str | None]

# A cause is named when it accounts for this much of the resource's work.
_NOTABLE = 0.25
_GLOBAL_ATOMIC = re.compile(r"(ATOM|RED)G?$|\w+_atomic_")


def uncoalesced(facts: Facts, code: Code) -> str | None:
    return _overfetch(facts, code, facts.counts[Count.SECTORS])


def uncoalesced_in_l2(facts: Facts, code: Code) -> str | None:
    return _overfetch(facts, code, facts.l2_sectors)


def uncoalesced_in_dram(facts: Facts, code: Code) -> str | None:
    return _overfetch(facts, code, facts.dram_bytes / facts.device.sector_bytes)


def _overfetch(facts: Facts, code: Code, sectors_moved: float) -> str | None:
    """A cache may absorb the waste, so it counts only where more moves than coalesced code needs."""
    needed = facts.counts[Count.IDEAL_SECTORS]
    if needed >= (1 - _NOTABLE) * min(sectors_moved, facts.counts[Count.SECTORS]):
        return None
    worst = culprit(code, lambda each: each.excess_sectors)
    excess = ratio(worst.sectors, worst.ideal_sectors)
    return f"uncoalesced accesses at {place(worst)} touch {excess:.3g} times the sectors needed"


def bank_conflicts(facts: Facts, code: Code) -> str | None:
    if facts.counts[Count.SHARED_CONFLICTS] <= _NOTABLE * facts.totals[Total.L1_BUSY_CYCLES]:
        return None
    worst = culprit(code, lambda each: each.shared_conflicts)
    passes = ratio(worst.shared_wavefronts, worst.shared_wavefronts - worst.shared_conflicts)
    return f"bank conflicts at {place(worst)} take {passes:.3g} times the passes needed"


def local_memory(facts: Facts, code: Code) -> str | None:
    share = ratio(facts.traffic(Traffic.SECTORS, Space.LOCAL), facts.counts[Count.SECTORS])
    if share < _NOTABLE:
        return None
    return f"{percent(share)} of the traffic is local memory (spilled registers or indexed arrays)"


def is_crowded_by_atomics(facts: Facts) -> bool:
    """Whether their turns explain why one slice is busier than the rest."""
    device, totals = facts.device, facts.totals
    turns = (
        facts.count(Count.ENABLED_LANES, *filter(_GLOBAL_ATOMIC.match, facts.opcodes))
        * device.l2_atomic_clocks
    )
    busiest = totals[Total.L2_BUSIEST_SLICE_CYCLES]
    excess = busiest - totals[Total.L2_BUSY_CYCLES] / device.l2_slices
    return min(turns, excess) > _NOTABLE * busiest


def atomics(facts: Facts, code: Code) -> str | None:
    crowded = is_crowded_by_atomics(facts)
    if not crowded and facts.totals[Total.L2_ATOMIC_SECTORS] <= _NOTABLE * facts.l2_sectors:
        return None
    worst = culprit(code, lambda each: each.enabled_lanes * bool(_GLOBAL_ATOMIC.match(each.opcode)))
    return f"atomics at {place(worst)} {'queue for the same few addresses' if crowded else 'fill it'}"


def uneven_slices(facts: Facts, code: Code) -> str | None:
    average = facts.totals[Total.L2_BUSY_CYCLES] / facts.device.l2_slices
    excess = ratio(facts.totals[Total.L2_BUSIEST_SLICE_CYCLES], average)
    return f"one slice gets {excess:.3g} times its share of the accesses" if excess >= 2 else None


def idle_lanes(facts: Facts, code: Code) -> str | None:
    width = facts.device.warp_size
    active = ratio(facts.counts[Count.ACTIVE_LANES], facts.executed)
    launched = facts.shape.block_threads / facts.block_warps
    if active <= (1 - _NOTABLE) * launched and facts.counts[Count.DIVERGENT]:
        worst = culprit(code, lambda each: each.divergent)
        return f"divergence at {place(worst)} leaves {active:.3g} of {width} lanes active"
    if launched <= (1 - _NOTABLE) * width:
        return f"blocks of {facts.shape.block_threads} fill only {launched:.3g} of a warp's {width} lanes"
    return None


def unpaired(facts: Facts, code: Code) -> str | None:
    """Only where there are more cores than single issues can fill."""
    device = facts.device
    singly = device.schedulers_per_sm * device.warp_size / device.issue_interval
    cores = device.results_per_clock("FFMA") if "FFMA" in device.routes else 0
    paired = ratio(facts.executed * device.issue_interval, facts.issue_cycles) - 1
    if cores <= singly or paired >= _NOTABLE:
        return None
    return (
        f"{percent(max(paired, 0))} of their issues carry a second, independent instruction, "
        f"without which they fill {singly:g} of an SM's {cores:g} cores"
    )


def few_warps(facts: Facts, code: Code) -> str | None:
    slots, allowed = facts.device.max_warps_per_sm, facts.occupancy.warps_per_sm
    resident = ratio(facts.warp_cycles, facts.active_cycles)
    if facts.waves < 1 and resident <= slots / 2:
        return f"the grid gives an SM only {resident:.3g} of the {slots} warps that could hide the wait"
    if allowed <= slots / 2:
        limit = (
            "the number of block slots"
            if facts.occupancy.limiter == "blocks"
            else f"the use of {facts.occupancy.limiter}"
        )
        return f"{limit} leaves an SM only {allowed} of the {slots} warps that could hide the wait"
    return None
