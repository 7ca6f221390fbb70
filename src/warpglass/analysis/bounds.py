"""Each resource's bound: how long the launch would take if nothing else mattered."""

from collections.abc import Iterator

from warpglass.analysis.facts import PIPE_HALVES, Facts
from warpglass.records.counters import Space, Total, Traffic
from warpglass.report.results import Bound

PIPE = "pipe_"
_TITLES = {"cores": "cores", "extra": "shared cores", "tex": "texture units"}
_WORK = "operations"  # One for each lane of an instruction, so that warps of any width compare.


def find_bounds(facts: Facts) -> tuple[Bound, ...]:
    """Longest first. Work is taken as spread evenly over the SMs, but not over the L2 slices."""
    device, totals = facts.device, facts.totals
    sms, blocks, l1_cycles = device.sm_count, facts.shape.blocks, totals[Total.L1_BUSY_CYCLES]
    l1_title = "L1/shared"
    if device.vendor == "AMD":  # L1 and LDS work side by side, so the busier counts.
        lds = facts.traffic(Traffic.WAVEFRONTS, Space.SHARED) * device.shared_pass_clocks
        l1_cycles, l1_title = max((lds, "LDS"), (l1_cycles - lds, "L1"))
    l2_bytes = facts.l2_sectors * device.sector_bytes
    bounds = (
        Bound("dram", "DRAM", float(totals[Total.DRAM_BUSY_CYCLES]), facts.dram_bytes, "bytes"),
        Bound("l2", "L2", float(totals[Total.L2_BUSIEST_SLICE_CYCLES]), l2_bytes, "bytes"),
        Bound("crossbar", "SM-to-L2 links", totals[Total.CROSSBAR_BUSY_CYCLES] / sms, l2_bytes, "bytes"),
        Bound("l1", l1_title, l1_cycles / sms, l1_cycles // device.shared_pass_clocks, "passes"),
        Bound(
            "issue",
            "issue slots",
            facts.issue_cycles / facts.schedulers,
            facts.executed * device.warp_size,
            _WORK,
        ),
        *_pipe_bounds(facts),
        Bound(
            "dispatch", "block dispatch", float((blocks - 1) * device.block_dispatch_clocks), blocks, "blocks"
        ),
        Bound("overhead", "launch overhead", float(facts.overhead_cycles)),
    )
    # Where each pipe takes instructions by itself, there are no slots that they share.
    kept = (bound for bound in bounds if bound.resource != "issue" or not device.issues_by_pipe)
    return tuple(sorted(kept, key=lambda bound: -bound.cycles))


def _pipe_bounds(facts: Facts) -> Iterator[Bound]:
    """A pipe whose work could all go to another bounds nothing alone, so the two count together."""
    wholes: dict[tuple[str, ...], str] = {halves: name for name, halves in PIPE_HALVES.items()}
    choices = {tuple(sorted(route.pipes)) for route in facts.device.routes.values()}
    # A pipe that shares its name with the whole is only ever shown as that.
    choices -= {(name,) for name, halves in PIPE_HALVES.items() if halves in choices}
    for pipes in sorted(choices):
        if len(pipes) == 1 or any((pipe,) not in choices for pipe in pipes):
            name = wholes.get(pipes, "+".join(pipes))
            work = sum(int(facts.measurement.pipe_instructions.get(pipe, 0)) for pipe in pipes)
            cycles = facts.pipe_cycles(*pipes)
            yield Bound(
                PIPE + name, _TITLES.get(name, f"{name} pipe"), cycles, work * facts.device.warp_size, _WORK
            )
