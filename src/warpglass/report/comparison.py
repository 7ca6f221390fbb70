"""Why one launch is faster than another. Time is work, over a peak rate, over the share of it reached."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from warpglass.report.results import Bound, Result
from warpglass.report.words import (
    amount,
    duration,
    limit,
    percent,
    ratio,
    series,
    shape,
    size,
    stall_meanings,
    times,
)

_SAME = 1.03  # Figures closer than this factor are not told apart.
_NOTABLE_BOUND = 0.25  # Of the time, on any side.
_REACHED = 1.05  # The share of a peak moves a little with everything, so it must differ by more to be named.


@dataclass(frozen=True)
class Labelled:
    """A launch, and what the reader calls its side of the comparison."""

    label: str
    result: Result


@dataclass(frozen=True)
class Row:
    label: str
    values: tuple[str, ...]


def _differ(*figures: float, factor: float = _SAME) -> bool:
    return max(figures) > factor * min(figures)


def verdict(one: tuple[str, float], other: tuple[str, float]) -> str:
    """Which of two labelled times is shorter, and by how much."""
    (winner, fast), (loser, slow) = sorted((one, other), key=lambda side: side[1])
    if not _differ(fast, slow):
        return f"{one[0]} and {other[0]} take about the same time."
    return f"{winner} is {times(ratio(slow, fast))} as fast as {loser}."


def reason(one: Labelled, other: Labelled) -> str:
    """What accounts for the difference between two launches, in a few sentences."""
    fast, slow = sorted((one, other), key=lambda side: side.result.seconds)
    is_shared = fast.result.limited_by == slow.result.limited_by
    limits = f"Both are limited by {_limit(slow)}."
    if not is_shared:
        limits = f"The limit is {_limit(slow)} for {slow.label} and {_limit(fast)} for {fast.label}."
    if slow.result.limited_by == "overhead":
        first, second = (duration(_seconds(side, "overhead")) for side in (slow, fast))
        starts = first if first == second else f"{first} for {slow.label} and {second} for {fast.label}"
        return f"{limits} Starting a kernel takes {starts}, so a launch this small shows little else."
    resource = slow.result.limited_by
    causes = _by_resource(slow, fast, resource) if _bound(slow, resource) else _by_latency(slow, fast)
    return " ".join((limits, *causes))


def _limit(side: Labelled) -> str:
    name = limit(side.result)
    return f"the {name}" if name.endswith((" pipe", "tail", "links", "cores", "units")) else name


def _bound(side: Labelled, resource: str) -> Bound | None:
    return next((bound for bound in side.result.bounds if bound.resource == resource), None)


def _seconds(side: Labelled, resource: str) -> float:
    bound = _bound(side, resource)
    return bound.cycles / side.result.cycles * side.result.seconds if bound else 0


def _running_seconds(side: Labelled) -> float:
    return side.result.seconds - _seconds(side, "overhead")


def _quantity(number: float, unit: str) -> str:
    return size(number) if unit == "bytes" else f"{amount(number)} {unit}"


def _by_resource(slow: Labelled, fast: Labelled, resource: str) -> Iterator[str]:
    """The resource that holds the slower back, on both sides."""
    sides, ours, theirs = (slow, fast), _bound(slow, resource), _bound(fast, resource)
    assert ours
    if theirs is None:  # Another architecture.
        if counterpart := _bound(fast, fast.result.limited_by):
            for side, bound in ((slow, ours), (fast, counterpart)):
                if bound.work:
                    rate = _quantity(ratio(bound.work, _seconds(side, bound.resource)), bound.unit)
                    load = _quantity(bound.work, bound.unit)
                    yield f"For {side.label} that is {load}, at up to {rate}/s."
        return
    there = "there" if slow.result.limited_by == fast.result.limited_by else f"for {_limit(slow)}"
    if not ours.unit or not theirs.unit:  # A file from before bounds had their work.
        alone = (f"{duration(_seconds(side, resource))} for {side.label}" for side in sides)
        yield f"The work {there} would by itself take {series(alone)}."
        return
    work = [_quantity(bound.work, bound.unit) for bound in (ours, theirs)]
    if not theirs.work:
        yield f"{slow.label} has {work[0]} {there}, and {fast.label} has none."
        return
    if _differ(ours.work, theirs.work):
        yield f"The work {there} is {work[0]} for {slow.label} and {work[1]} for {fast.label}."
    else:
        yield f"The work {there} is the same, {work[0]}."
    rates = [ratio(ours.work, _seconds(slow, resource)), ratio(theirs.work, _seconds(fast, resource))]
    if slow.result.board == fast.result.board:
        if _differ(*rates, factor=_REACHED):
            cost = times(rates[1] / rates[0])
            yield f"For its size, that work is {cost} as costly for {slow.label}."
    else:
        peaks = (_peak(side, rate, ours) for side, rate in zip(sides, rates, strict=True))
        yield f"The peak is {series(peaks)}."
    busy = [ratio(_seconds(side, resource), _running_seconds(side)) for side in sides]
    is_shared = slow.result.limited_by == fast.result.limited_by
    if _differ(*busy, factor=_REACHED) and (is_shared or busy[0] < busy[1]):
        idler = sides[busy[1] < busy[0]]
        yield (
            f"{slow.label} reaches {percent(busy[0])} of its peak and {fast.label} {percent(busy[1])}; "
            f"{idler.label}'s warps are mostly {_main_stall(idler.result)}."
        )


def _peak(side: Labelled, rate: float, bound: Bound) -> str:
    board, peak = side.result.board, f"{_quantity(rate, bound.unit)}/s on {side.label}"
    if bound.resource in ("dram", "l2", "dispatch"):  # These do not come with each SM.
        return peak
    each = rate / (board.sm_count * board.sm_clock_mhz * 1e6)
    return f"{peak} ({board.sm_count} SMs x {each:.3g} a clock x {board.sm_clock_mhz:,g} MHz)"


def _by_latency(slow: Labelled, fast: Labelled) -> Iterator[str]:
    """With nothing saturated, the time is the instructions, times the wait for each, over the warps."""
    sides = (slow, fast)
    executed = [_executed(side.result) for side in sides]
    waited = [sum(side.result.stalls.values()) / (side.result.board.sm_clock_mhz * 1e6) for side in sides]
    waits = [ratio(*pair) for pair in zip(waited, executed, strict=True)]
    warps = [ratio(time, _running_seconds(side)) for time, side in zip(waited, sides, strict=True)]
    if _differ(*executed):
        first, second = map(amount, executed)
        yield f"{slow.label} executes {first} warp instructions and {fast.label} {second}."
    if _differ(*warps, factor=_REACHED):
        yield (
            f"On average {slow.label} has {warps[0]:,.0f} warps at work on {slow.result.sms_used} SMs, and "
            f"{fast.label} {warps[1]:,.0f} on {fast.result.sms_used}."
        )
    if waits[0] > _SAME * waits[1]:
        yield (
            f"A warp spends {waits[0] * 1e9:,.1f} ns on each instruction for {slow.label}, mostly "
            f"{_main_stall(slow.result)}, and {waits[1] * 1e9:,.1f} ns for {fast.label}."
        )


def _executed(result: Result) -> int:
    return sum(line.executed for line in result.lines)


def _main_stall(result: Result) -> str:
    state = max(result.stalls.keys() - {"selected"}, key=lambda state: (result.stalls[state], state))
    return stall_meanings(result.board.isa).get(state, "stalled")


def _quotient(part: str, whole: str) -> Callable[[Result], str | None]:
    def value(result: Result) -> str | None:
        above, below = (sum(getattr(line, name) for line in result.lines) for name in (part, whole))
        return f"{above / below:.1f}" if below else None

    return value


def _dram_traffic(result: Result) -> str | None:
    moved = result.metrics.get("dram__bytes.sum")
    return size(moved) if moved else None


_FIGURES: dict[str, Callable[[Result], str | None]] = {
    "Grid, block": shape,
    "SMs used": lambda result: f"{result.sms_used} of {result.board.sm_count}",
    "Clock": lambda result: f"{result.board.sm_clock_mhz:,g} MHz",
    "Occupancy": lambda result: percent(result.occupancy.theoretical),
    "Warp instructions": lambda result: amount(_executed(result)),
    "Lanes active": _quotient("active_lanes", "executed"),
    "Sectors a request": _quotient("sectors", "requests"),
    "Shared passes a request": _quotient("shared_wavefronts", "shared_requests"),
    "DRAM traffic": _dram_traffic,
}


def rows(results: Sequence[Result]) -> Iterator[Row]:
    """The figures that differ, then the time that each busy resource alone would need."""
    for label, figure in _FIGURES.items():
        values = tuple(figure(result) or "-" for result in results)
        if len(set(values)) > 1:
            yield Row(label, values)
    sides = [Labelled("", result) for result in results]
    busy = {
        bound.resource: bound.title
        for result in results
        for bound in result.bounds
        if bound.cycles >= _NOTABLE_BOUND * result.cycles
    }
    for resource, title in busy.items():
        alone = (duration(_seconds(side, resource)) if _bound(side, resource) else "-" for side in sides)
        yield Row(f"{title} alone", tuple(alone))
