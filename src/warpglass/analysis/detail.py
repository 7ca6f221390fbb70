"""Adds to a capture what its pictures need from the board and the source."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from warpglass.analysis.facts import Facts
from warpglass.analysis.roofs import find_roofs
from warpglass.analysis.source import Source, unicode
from warpglass.devices.occupancy import capacities, occupancy
from warpglass.devices.schema import Device
from warpglass.records.capture import Capture
from warpglass.report.detail import Detail, Excerpt, Layout, PipeLayout
from warpglass.report.results import Bound
from warpglass.report.words import pipe_work

_CONTEXT_LINES, _LONGEST_GAP = 2, 16


def build_detail(facts: Facts, capture: Capture, bounds: Sequence[Bound], source: Source) -> Detail:
    device, info = facts.device, facts.info
    shared = info.shared_bytes + facts.shape.shared_bytes
    sizes = range(device.warp_size, device.max_threads_per_block + 1, device.warp_size)
    return Detail(
        capture=capture,
        layout=_layout(device),
        source=tuple(_excerpts(facts, source)),
        roofs=tuple(find_roofs(facts, bounds)),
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
            name: PipeLayout(
                pipe.lanes, device.schedulers_per_sm // device.pipe_copies(name), pipe_work(name, device.isa)
            )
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
