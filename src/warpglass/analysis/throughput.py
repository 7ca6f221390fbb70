"""The rates of a looped listing, and what limits them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from warpglass.devices.schema import Device
from warpglass.records.execution import Decoded
from warpglass.records.throughput import Steady
from warpglass.report.throughput import Throughput, chart
from warpglass.report.words import count, ratio

_FULL = 0.95
_QUEUES = ("mio_throttle", "lg_throttle", "tex_throttle")


def summarise(
    device: Device,
    body: Sequence[Decoded],
    warps: int,
    simulate: Callable[[Sequence[Decoded]], Steady],
    clocks: int,
    notes: Sequence[str],
) -> Throughput:
    steady = simulate(body)
    routes = (device.route(each.schedule.route or each.listed.opcode, each.modifiers) for each in body)
    choices = list(dict.fromkeys(route.pipes for route in routes if route and route.pipes))
    loads = {
        pipe: min(steady.pipe_busy[pipe] / _copies_in_use(device, pipe, warps) / steady.clocks, 1)
        for pipes in choices
        for pipe in pipes
    }
    rate = sum(steady.executed) / steady.clocks
    limiter, reason = _limit(device, warps, steady, choices, loads)
    is_full = limiter == "issue" or any(min(map(loads.__getitem__, pipes)) >= _FULL for pipes in choices)
    if not is_full and any(each.schedule.sources for each in body):
        free = simulate(without_banks(body))
        if rate < _FULL * sum(free.executed) / free.clocks:
            limiter = "register banks"
            reason = f"Too many operands that are not reused lie in one of {device.register_banks} banks."
    total = sum(steady.stalls.values())
    return Throughput(
        gpu=device.name,
        listing=tuple(each.listed for each in body),
        warps=warps,
        results_per_clock=rate * device.warp_size,
        issue_rate=rate,
        peak_issue_rate=device.schedulers_per_sm * device.issue_rate,
        clocks_per_trip=sum(not each.is_continuation for each in body) / rate,
        pipe_loads=loads,
        stalls={name: ratio(waited, total) for name, waited in steady.stalls.items() if waited},
        limiter=limiter,
        reason=reason,
        issues=tuple(issue for issue in steady.issues if issue.clock >= 0),
        chart=chart(device, list(loads), steady.issues, clocks),
        notes=tuple(notes),
        isa=device.isa,
    )


def without_banks(instructions: Sequence[Decoded]) -> list[Decoded]:
    return [replace(each, schedule=replace(each.schedule, sources=())) for each in instructions]


def _copies_in_use(device: Device, pipe: str, warps: int) -> int:
    """With few warps, some schedulers have none."""
    copies = device.pipe_copies(pipe)
    return min(-(-warps * copies // device.schedulers_per_sm), copies)


def _limit(
    device: Device, warps: int, steady: Steady, choices: Sequence[tuple[str, ...]], loads: Mapping[str, float]
) -> tuple[str, str]:
    """Pipes limit only if an instruction has no other to go to. They come first where issue is as full."""
    schedulers = min(device.schedulers_per_sm, warps)
    pipes = max(choices, key=lambda pipes: min(map(loads.__getitem__, pipes)), default=())
    pipe_load = min(map(loads.__getitem__, pipes), default=0)
    issue_load = steady.stalls["selected"] / schedulers / steady.clocks
    pipe_reason = f"The {' and '.join(pipes)} {'pipe is' if len(pipes) == 1 else 'pipes are'}"
    if pipe_load >= _FULL:
        return "+".join(pipes), f"{pipe_reason} full."
    if issue_load >= _FULL:
        paired = max(sum(steady.executed) * device.issue_interval / steady.stalls["selected"] - 1, 0)
        unpaired = (
            f", and {paired:.0%} of issues are pairs: a second instruction must be the warp's next, be "
            "independent of the first and have a free pipe"
        )
        return "issue", f"The schedulers issue whenever they can{unpaired * (device.issue_width > 1)}."
    waits = {
        "memory queue": sum(steady.stalls[name] for name in _QUEUES),
        "+".join(pipes): steady.stalls["math_pipe_throttle"],
        "latency": sum(
            steady.stalls[name] for name in ("wait", "short_scoreboard", "long_scoreboard", "gmma", "membar")
        ),
    }
    limiter = max(waits, key=waits.__getitem__)
    reasons = {
        "memory queue": "The queue in front of the SM's shared pipes is full.",
        "latency": f"With {count(warps, 'warp')}, too few instructions are independent to hide the latency.",
    }
    return limiter, reasons.get(
        limiter, f"{pipe_reason} the busiest, and the order of instructions leaves gaps."
    )
