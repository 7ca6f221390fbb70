"""The work of a launch, and the board's peak rate for it, for the roofline."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from warpglass.analysis.bounds import PIPE
from warpglass.analysis.facts import Facts
from warpglass.records.counters import Count
from warpglass.report.detail import Roof
from warpglass.report.results import Bound

_SUM, _FMA = "(add|sub|subrev|mul)", "(fma|mad|mac)(c|[am]k)?"
# For each precision: the route that sets the peak, and operations per lane by opcode.
_NVIDIA = {
    "FP32": ("FFMA", {"F(ADD|MUL)(32I)?": 1, "FFMA(32I)?|F(ADD|MUL)2": 2, "FFMA2": 4}),
    "FP64": ("DFMA", {"D(ADD|MUL)": 1, "DFMA": 2}),
}
_AMD = {
    "gcn": {  # A dual instruction counts as twice its first half.
        "FP32": (
            "VALU",
            {f"v_{_SUM}_f32": 1, f"v_({_FMA}|(pk|dual)_{_SUM})_f32": 2, f"v_(pk|dual)_{_FMA}_f32": 4},
        ),
        "FP64": ("VALU.FMA64", {f"v_{_SUM}_f64": 1, f"v_{_FMA}_f64": 2}),
    },
    "r600": {"FP32": ("ALU", {"ADD|MUL(_IEEE)?": 1, "MULADD(_IEEE)?|FMA|DOT4(_IEEE)?": 2})},
}
_SLOT = re.compile(r"\b[xyzwt]: (\w+)")


def find_roofs(facts: Facts, bounds: Sequence[Bound]) -> Iterator[Roof]:
    device, lanes = facts.device, _lanes_by_opcode(facts)
    hertz = device.sm_clock_mhz * 1e6
    for name, (fastest, weights) in _AMD.get(facts.isa, _NVIDIA).items():
        operations = sum(
            weight * count
            for opcode, count in lanes.items()
            for pattern, weight in weights.items()
            if re.fullmatch(pattern, opcode)
        )
        if operations and device.route(fastest.partition(".")[0], ()):
            results = device.fp32_per_lane * device.alus_per_lane if name == "FP32" else 1
            peak = 2 * results * device.results_per_clock(fastest) * device.sm_count * hertz
            yield Roof(name, operations, peak)
    # Instructions differ in their rates, so their peak is that of this mix with every lane in use.
    busy = (bound.cycles for bound in bounds if bound.resource == "issue" or bound.resource.startswith(PIPE))
    if cycles := max(busy, default=0):
        peak = facts.executed * device.warp_size / cycles * hertz
        yield Roof("instructions", facts.counts[Count.ENABLED_LANES], peak)


def _lanes_by_opcode(facts: Facts) -> Counter[str]:
    """A VLIW bundle counts under the opcode in each of its slots."""
    measurement, is_vliw = facts.measurement, facts.device.alus_per_lane > 1
    enabled = measurement.counts[:, Count.ENABLED_LANES].tolist()
    lanes: Counter[str] = Counter()
    for listed, count in zip(measurement.listing, enabled, strict=True):
        for opcode in _SLOT.findall(listed.text) if is_vliw else (listed.opcode,):
            lanes[opcode] += count
    return lanes
