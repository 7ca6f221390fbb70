"""Findings on a kernel's branches and arithmetic."""

import re

from warpglass.analysis import causes
from warpglass.analysis.advice import suppositions
from warpglass.analysis.advice.finding import Evidence, Finding
from warpglass.analysis.advice.suppositions import IN_FLIGHT, Supposition
from warpglass.analysis.bounds import PIPE
from warpglass.records.counters import Count
from warpglass.records.execution import Role
from warpglass.report.results import Instruction
from warpglass.report.words import percent, place, ratio

_NOTABLE = 0.25  # Of the lanes that were issued for.
_NOTABLE_PIPE = 0.1  # Of the running time.
_ROOM_TO_SPARE = 0.75  # The busiest resource's share of the running time, at most.
_MOSTLY = 0.4  # Of the warps' time.
_LONG_THREAD = 200  # Instructions. A shorter one has little to rearrange.
_MORE_CHAINS = "Give each thread {} independent chains: more accumulators, or more elements at once."
# The routes of a multiply-add and of an add in each precision, on NVIDIA and on AMD.
_PRECISIONS = (("FFMA", "DFMA", "DADD"), ("VALU", "VALU.FMA64", "VALU.ADD64"))
_CONVERSION = re.compile(r"[._]f32[._]f64|[._]f64[._]f32", re.IGNORECASE)


def divergence(seen: Evidence) -> Finding | None:
    facts = seen.facts
    launched = facts.shape.block_threads / facts.block_warps

    def idle(each: Instruction) -> int:
        """Lanes on another path, and about half of those of an instruction whose guard splits them."""
        masked = 0 if each.is_branch else min(each.predicated + each.divergent, each.executed) * launched / 2
        return round(max(launched * each.executed - each.active_lanes, masked))

    rows = seen.rows(lambda row, each: idle(each) > 0)
    waste = ratio(seen.total(rows, idle), launched * facts.executed)
    if waste < _NOTABLE:
        return None
    branches = seen.rows(lambda row, each: each.is_branch and each.divergent)
    worst = seen.worst(branches, lambda each: each.divergent) if branches else seen.worst(rows, idle)
    return Finding(
        "divergence",
        "Divergence",
        f"The lanes of a warp disagree at {place(worst)}, and over the kernel about {percent(waste)} of them "
        "stand idle.",
        "Give threads that go the same way to the same warp: sort or regroup the work, or make the condition "
        "depend on the warp's index.",
        "every warp going the way of one of its lanes",
        Supposition((suppositions.converged(rows),)),
        waste * (1 - min(seen.busy("dram"), 0.9)),
        rows,
        worst,
    )


def double_precision(seen: Evidence) -> Finding | None:
    """Doubles that never meet a float are taken to be meant."""
    device = seen.facts.device
    conversions = seen.rows(lambda row, each: _CONVERSION.search(each.text))
    routes = next((names for names in _PRECISIONS if device.routes.keys() >= set(names)), None)
    if not conversions or routes is None:
        return None
    single, *doubles = routes
    slow = {device.routes[name] for name in doubles} - {device.routes[single]}

    def is_double(row: int, each: Instruction) -> bool:
        is_plain = seen.role(row) == Role.PLAIN and row not in conversions
        return is_plain and seen.route(row) in slow

    arithmetic = seen.rows(is_double)
    rows = sorted({*conversions, *arithmetic})
    busy = seen.busy(*{PIPE + pipe for route in map(seen.route, rows) if route for pipe in route.pipes})
    if (slow and not arithmetic) or busy < _NOTABLE_PIPE:
        return None
    worst = seen.worst(rows, lambda each: each.executed)
    slower = device.results_per_clock(single) / device.results_per_clock(doubles[0])
    rate = f", at 1/{slower:.3g} of the rate" if slower > 1 else ""
    return Finding(
        "fp64",
        "Double precision",
        f"Floats at {place(worst)} are converted to doubles and computed as such{rate}.",
        "If float is precise enough, write 0.5f for 0.5, and sqrtf or expf for functions that get a double.",
        "that arithmetic in single precision and no conversions",
        Supposition((suppositions.rerouted(arithmetic, single), suppositions.free(conversions))),
        busy,
        rows,
        worst,
    )


def dependent_work(seen: Evidence) -> Finding | None:
    if seen.result.limited_by == "issue" and (unpaired := causes.unpaired(seen.facts, seen.code)):
        return _chains(seen, _NOTABLE, f"The schedulers are busy, but {unpaired}; warps wait most at")
    if seen.busy() > _ROOM_TO_SPARE or seen.result.limited_by == "overhead":
        return None
    on_loads, on_arithmetic = seen.stalled("long_scoreboard"), seen.stalled("wait", "short_scoreboard")
    if max(on_loads, on_arithmetic) < _MOSTLY:
        return None
    if on_loads > on_arithmetic:
        return _dependent_loads(seen, on_loads)
    gaps = f"Warps spend {percent(on_arithmetic)} of their time waiting for their own last results, most at"
    return _chains(seen, on_arithmetic * (1 - seen.busy()), gaps)


def _dependent_loads(seen: Evidence, share: float) -> Finding | None:
    """Only a loop has further loads that a thread could start early."""

    def is_load(row: int, each: Instruction) -> bool:
        return seen.has_result(row) and not seen.counted(Count.ATOMIC_REQUESTS, row)

    rows = seen.rows(lambda row, each: each.requests >= IN_FLIGHT * seen.result.warps and is_load(row, each))
    if not rows:
        return None
    worst = seen.worst(rows, lambda each: each.requests)
    in_a_pass = round(seen.total(rows, lambda each: each.requests) / worst.requests)
    return Finding(
        "independent-work",
        "Too few loads in flight",
        f"Warps spend {percent(share)} of their time waiting for loads in the loop at {place(worst)}, while "
        "memory has bandwidth to spare.",
        f"Load for {IN_FLIGHT} iterations before using the first: unroll the loop with __restrict__ "
        "pointers, use wider loads, or give each thread several independent elements.",
        f"{IN_FLIGHT} times as many loads in flight",
        Supposition((suppositions.overlapped(rows, in_a_pass),)),
        share * (1 - seen.busy()),
        rows,
        worst,
        is_conspicuous=False,
    )


def _chains(seen: Evidence, stake: float, finding: str) -> Finding | None:
    rows = seen.rows(lambda row, each: seen.role(row) == Role.PLAIN)
    if not rows or seen.facts.executed < _LONG_THREAD * seen.result.warps:
        return None
    worst = seen.worst(rows, lambda each: each.stalls["wait"] + each.stalls["short_scoreboard"])
    return Finding(
        "independent-work",
        "Too little independent work",
        f"{finding} {place(worst)}.",
        _MORE_CHAINS.format(IN_FLIGHT),
        f"{IN_FLIGHT} independent chains in each thread",
        Supposition((suppositions.overlapped(rows, 1),)),
        stake,
        rows,
        worst,
        is_conspicuous=False,
    )


def empty_slots(seen: Evidence) -> Finding | None:
    """On a VLIW GPU no other warp can use the ALUs that a bundle leaves idle."""
    slots = seen.facts.device.alus_per_lane
    bundles = seen.rows(lambda row, each: slots > 1 and seen.schedule(row).route == "ALU")
    if not bundles or seen.result.limited_by == "overhead":
        return None
    operations = seen.total(bundles, lambda each: each.executed * len(each.text.split(" | ")))
    filled = operations / seen.total(bundles, lambda each: each.executed)
    merged, busy = min(int(slots / filled), IN_FLIGHT), seen.busy(PIPE + "alu")
    if merged < 2 or busy < _MOSTLY:
        return None
    worst = seen.worst(bundles, lambda each: each.executed * (slots - len(each.text.split(" | "))))
    clauses = seen.rows(lambda row, each: seen.schedule(row).rounds >= merged)
    return Finding(
        "independent-work",
        "Too little independent work",
        f"Bundles fill {filled:.1f} of their {slots} slots, and leave most empty at {place(worst)}.",
        _MORE_CHAINS.format(merged),
        f"{merged} bundles packed into one",
        Supposition((suppositions.packed(bundles, clauses, merged),)),
        busy * (1 - 1 / merged),
        bundles,
        worst,
        is_conspicuous=False,
    )
