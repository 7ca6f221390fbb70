"""Adds to a capture what its pictures need from the board and the source."""

import re
from collections.abc import Iterator
from itertools import pairwise

from warpglass.analysis.facts import Facts
from warpglass.analysis.source import Source, unicode
from warpglass.devices.occupancy import capacities, occupancy
from warpglass.devices.schema import Device
from warpglass.records.capture import Capture
from warpglass.records.counters import Count
from warpglass.report.detail import Detail, Excerpt, Layout, PipeLayout, Roof
from warpglass.report.words import pipe_work

_CONTEXT_LINES, _LONGEST_GAP = 2, 16

# For each precision: the opcode that sets the peak, and operations per lane by opcode.
_FLOATS = {
    "FP32": (
        "FFMA",
        {r"F(ADD|MUL)(32I)?": 1, r"FFMA(32I)?|F(ADD|MUL)2": 2, r"FFMA2": 4},
    ),
    "FP64": ("DFMA", {r"D(ADD|MUL)": 1, r"DFMA": 2}),
}
# The same for GCN, by its routes. A dual instruction counts as twice its first half.
_SUM, _FMA = "(add|sub|subrev|mul)", "(fma|mad|mac)(c|[am]k)?"
_GCN_FLOATS = {
    "FP32": (
        "VALU",
        {f"v_{_SUM}_f32": 1, f"v_({_FMA}|(pk|dual)_{_SUM})_f32": 2, f"v_(pk|dual)_{_FMA}_f32": 4},
    ),
    "FP64": ("VALU.FMA64", {f"v_{_SUM}_f64": 1, f"v_{_FMA}_f64": 2}),
}


def build_detail(facts: Facts, capture: Capture, source: Source) -> Detail:
    device, info = facts.device, facts.info
    shared = info.shared_bytes + facts.shape.shared_bytes
    sizes = range(device.warp_size, device.max_threads_per_block + 1, device.warp_size)
    return Detail(
        capture=capture,
        layout=_layout(device),
        source=tuple(_excerpts(facts, source)),
        roofs=tuple(_roofs(facts)),
        warps_by_block_size=tuple(
            occupancy(
                device, size, info.registers, shared, info.barriers, None, info.scalar_registers
            ).warps_per_sm
            for size in sizes
        ),
    )


def _layout(device: Device) -> Layout:
    return Layout(
        schedulers=device.schedulers_per_sm,
        issue_interval=device.issue_interval,
        issue_width=device.issue_width,
        issues_by_pipe=device.issues_by_pipe,
        vliw_slots=device.alus_per_lane,
        pipes={
            name: PipeLayout(pipe.lanes, device.schedulers_per_sm // device.pipe_copies(name), pipe_work(name, device.isa))
            for name, pipe in device.pipes.items()
        },
        capacity=capacities(device),
        sector_bytes=device.sector_bytes,
        line_bytes=device.line_bytes,
        banks=device.shared_banks,
    )


def _excerpts(facts: Facts, source: Source) -> Iterator[Excerpt]:
    """The lines that have code, with those around and between them."""
    used: dict[str, set[int]] = {}
    for listed in facts.measurement.listing:
        if listed.file and listed.line:
            used.setdefault(listed.file, set()).add(listed.line)
    for file, numbers in sorted(used.items()):
        ordered = sorted(numbers)
        gaps = [(last, first) for last, first in pairwise(ordered) if first - last > _LONGEST_GAP]
        firsts, lasts = [ordered[0], *(gap[1] for gap in gaps)], [*(gap[0] for gap in gaps), ordered[-1]]
        for first, last in zip(firsts, lasts, strict=True):
            start = max(first - _CONTEXT_LINES, 1)
            if lines := source.lines(file, start, last + _CONTEXT_LINES):
                yield Excerpt(unicode(file), start, lines)


def _roofs(facts: Facts) -> Iterator[Roof]:
    device = facts.device
    clocks = device.sm_count * device.sm_clock_mhz * 1e6
    for name, (fastest, weights) in (_GCN_FLOATS if facts.isa == "gcn" else _FLOATS).items():
        operations = sum(
            weight * facts.count(Count.ENABLED_LANES, opcode)
            for opcode in facts.opcodes
            for pattern, weight in weights.items()
            if re.fullmatch(pattern, opcode)
        )
        if operations and device.route(fastest.partition(".")[0], ()):
            paired = device.fp32_per_lane if name == "FP32" else 1
            yield Roof(name, operations, 2 * paired * device.results_per_clock(fastest) * clocks)
    lanes = device.schedulers_per_sm * device.issue_rate * device.warp_size
    yield Roof("instructions", facts.counts[Count.ENABLED_LANES], lanes * clocks)
