"""A looped listing in words, with its chart of issues."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from warpglass.devices.schema import Device
from warpglass.records.counters import Listed
from warpglass.records.throughput import Issue
from warpglass.report.terms import translate
from warpglass.report.words import count, percent, printable

_BAND = 24  # Clocks side by side.
_BAR = 20
_MOST_LISTED = 64


@dataclass(frozen=True)
class Throughput:
    gpu: str
    listing: Sequence[Listed]
    warps: int
    results_per_clock: float  # Thread instructions on one SM in one shader clock.
    issue_rate: float  # Warp instructions on one SM in one clock,
    peak_issue_rate: float  # and the most that its schedulers could issue.
    clocks_per_trip: float  # In which the SM takes one warp through the listing, on average.
    pipe_loads: Mapping[str, float]  # Share of the time for which each pipe that it can use is busy.
    stalls: Mapping[str, float]  # Share of the warps' time.
    # A pipe, pipes as in "fmalite+fmaheavy", "issue", "register banks", "memory queue" or "latency".
    limiter: str
    reason: str  # The limiter, in a sentence.
    issues: Sequence[Issue]
    chart: str
    notes: Sequence[str] = ()
    isa: str = "sass"  # The board's, whose words the report uses.

    def __str__(self) -> str:
        return "\n".join(map(printable, _lines(self)))


def _lines(result: Throughput) -> Iterator[str]:
    instructions, warps = count(len(result.listing), "instruction"), count(result.warps, "warp")
    say = partial(translate, isa=result.isa)
    yield f"{result.gpu}: " + say(f"{instructions}, looped by {warps} on one SM")
    yield from result.notes
    yield ""
    yield f"Results per clock  {result.results_per_clock:.1f}"
    yield f"Issue rate         {result.issue_rate:.2f} of {result.peak_issue_rate:g} instructions per clock"
    yield say(f"Clocks per trip    {result.clocks_per_trip:,.2f} for each warp")
    yield f"Limited by         {result.limiter}. {say(result.reason)}"
    yield ""
    for pipe, load in result.pipe_loads.items():
        yield f"{pipe:<10} {percent(load):>5}  {'#' * round(load * _BAR)}".rstrip()
    yield ""
    charted = {issue.instruction for issue in result.issues}
    for index, listed in enumerate(result.listing):
        if len(result.listing) <= _MOST_LISTED or index in charted:
            yield f"{index + 1:>4}  {listed.text}"
    if result.chart:
        yield ""
        yield say(
            "A scheduler shows the warp (+ if it issues more), and a pipe the instruction that holds it."
        )
        yield from result.chart.splitlines()


def chart(device: Device, pipes: Sequence[str], issues: Sequence[Issue], clocks: int) -> str:
    """A column for each clock, and a row for each scheduler and each copy of these pipes."""
    rows: dict[str, dict[int, str]] = {}
    for scheduler in range(device.schedulers_per_sm):
        rows[f"scheduler {scheduler}"] = {}
        rows.update({_row(device, pipe, scheduler): {} for pipe in pipes if _sharers(device, pipe) == 1})
    rows.update({_row(device, pipe, each): {} for pipe in pipes for each in range(device.schedulers_per_sm)})
    width = max(len(str(max([clocks, *(issue.instruction + 1 for issue in issues)]))) + 1, 3)
    for issue in issues:
        issuing = rows[f"scheduler {issue.scheduler}"]
        issuing[issue.clock] = f"{issue.warp}{'+' * (issue.clock in issuing)}"
        if issue.pipe and issue.pipe in pipes:
            cells = rows[_row(device, issue.pipe, issue.scheduler)]
            cells.update(dict.fromkeys(range(issue.start, issue.start + issue.clocks), "-" * width))
            cells[issue.start] = str(issue.instruction + 1).ljust(width, "-")
            last = issue.start + max(issue.clocks, 1) - 1
            cells[last] = cells[last][:-1] + " "
    margin = max(map(len, rows)) + 2
    bands = []
    for start in range(0, clocks, _BAND):
        span = range(start, min(start + _BAND, clocks))
        band = {"clock": {clock: str(clock) for clock in span}, **rows}
        lines = (
            label.ljust(margin) + "".join(cells.get(clock, "").ljust(width) for clock in span)
            for label, cells in band.items()
        )
        bands.append("\n".join(line.rstrip() for line in lines))
    return "\n\n".join(bands)


def _sharers(device: Device, pipe: str) -> int:
    return device.schedulers_per_sm // device.pipe_copies(pipe)


def _row(device: Device, pipe: str, scheduler: int) -> str:
    sharers = _sharers(device, pipe)
    first = scheduler - scheduler % sharers
    return f"  {pipe} {first}" if sharers == 1 else f"{pipe} {first}-{first + sharers - 1}"
