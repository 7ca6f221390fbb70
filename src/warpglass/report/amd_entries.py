"""What the report says of an AMD GPU where NVIDIA's counters do not apply."""

from warpglass.report.results import Result, culprit
from warpglass.report.words import count, percent, place, ratio, series

_SECTOR_BYTES = 32
_KINDS = {"VALUInsts": "vector", "SALUInsts": "scalar", "SFetchInsts": "scalar loads", "LDSInsts": "LDS"}
# By instruction set. On GCN a wavefront waits for the first two at s_waitcnt.
STALL_NAMES = {
    "gcn": {"long_scoreboard": "vmcnt", "short_scoreboard": "lgkmcnt"},
    "r600": {
        "long_scoreboard": "fetch",
        "short_scoreboard": "LDS",
        "branch_resolving": "clause switch",
        "math_pipe_throttle": "ALUs taken",
    },
}


def registers(result: Result) -> str:
    metrics = result.metrics
    if "sgpr_count" not in metrics:
        return ""
    scratch = metrics["private_segment_fixed_size"]
    text = f" The code uses {count(metrics['vgpr_count'], 'VGPR')} and {count(metrics['sgpr_count'], 'SGPR')}"
    return text + (f", and {scratch:,} B of scratch for each thread." if scratch else ".")


def coalescing(result: Result) -> str:
    requests, sectors = (
        sum(getattr(line, name) for line in result.lines) for name in ("requests", "sectors")
    )
    if not requests:
        return "No vector accesses to global or scratch memory."
    verdict = "Fully coalesced."
    if excess := sum(line.excess_sectors for line in result.lines):
        worst = culprit(result.instructions, lambda each: each.excess_sectors)
        moved, needed = (
            _SECTOR_BYTES * ratio(each, worst.requests) for each in (worst.sectors, worst.ideal_sectors)
        )
        verdict = (
            f"{percent(excess / sectors)} of the bytes moved are wasted, most at {place(worst)} "
            f"({moved:,.0f} B a request where {needed:,.0f} would do)."
        )
    return (
        f"{verdict} Warps make {count(requests, 'request')} of {_SECTOR_BYTES * sectors / requests:,.0f} B."
    )


def hit_rates(result: Result) -> str | None:
    metrics = result.metrics
    if not metrics["l1_read_bytes"] + metrics["l2_read_bytes"] + metrics["l2_write_bytes"]:
        return None
    levels = {"L1 loads": "l1_hit_rate", "L2": "L2CacheHit", "Infinity Cache": "infinity_cache_hit_rate"}
    rates = ", ".join(
        f"{level} {percent(metrics[name] / 100)}" for level, name in levels.items() if name in metrics
    )
    return f"Hit rates: {rates}"


def units(result: Result) -> str | None:
    metrics = result.metrics
    if "ALUPacking" in metrics:
        return (
            f"ALUBusy {percent(metrics['ALUBusy'] / 100)}. A warp runs {metrics['ALUInsts']:,.0f} "
            f"VLIW bundles, which fill {percent(metrics['ALUPacking'] / 100)} of their slots (ALUPacking)."
        )
    if "VALUInsts" not in metrics:
        return None
    mix = series(
        f"{metrics[name]:,.0f} {kind}" for name, kind in _KINDS.items() if metrics[name] or kind == "vector"
    )
    names = [name for name in ("VALUBusy", "SALUBusy", "MfmaUtil") if metrics.get(name)]
    busy = "".join(f"{name} {percent(metrics[name] / 100)}, " for name in names)
    return (
        f"{busy}VALUUtilization {percent(metrics['VALUUtilization'] / 100)}. Instructions of a warp: {mix}."
    )
