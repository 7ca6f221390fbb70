"""Loops instructions on one SM of the cycle model, for their timing alone: none of them is carried out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from warpglass.devices.occupancy import occupancy
from warpglass.devices.schema import Device
from warpglass.engine.image import Executable, Image
from warpglass.engine.launch import Execution, Workspace
from warpglass.engine.memory import DeviceMemory
from warpglass.lanes.machine import Machine
from warpglass.records.binary import Binary, KernelInfo, Segment
from warpglass.records.capture import Capture
from warpglass.records.counters import Count, Measurement, Stall
from warpglass.records.execution import Decoded, Program, Role, WordKind
from warpglass.records.launch import SINGLE, LaunchShape, Watch
from warpglass.records.throughput import Issue, Steady
from warpglass.records.window import Window
from warpglass.timing.assembly import WarmCaches
from warpglass.timing.schedule import Timetable
from warpglass.timing.simulator import Simulator

# Nothing pairs or reuses an operand across the jump back, so the listing is unrolled first.
_LEAST_UNROLLED = 1024
# Warps stop anywhere in the listing, which errs by less than a trip each.
_TRIPS = 48
_LEAST_ISSUES = 1 << 16
_WARM_UP_SHARE = 8
_QUANTUM = 240  # Clocks are counted in these, which most patterns of issue divide.
_SETTLING_CLOCKS = 960  # Before the recording starts, and again before the chart does.
_MOST_AT_ONCE = 8
_PARAMETER_BYTES = 8
_INFO = KernelInfo(
    "loop", "loop", 0, 0, 0, False, 0, None, _PARAMETER_BYTES, 0, (), {0: Segment(_PARAMETER_BYTES)}
)
_WORDS = {"64": 2, "128": 4}


def _pass(machine: Machine) -> None:
    pass


def _jump_back(machine: Machine) -> None:
    machine.jump(machine.active, machine.word(0))


def _program(device: Device, body: Sequence[Decoded]) -> Program:
    idle = [
        Decoded(
            "pass",
            _pass,
            (),
            None,
            False,
            each.modifiers,
            each.role,
            each.schedule,
            each.listed,
            is_continuation=each.is_continuation,
        )
        for each in body
    ]
    unrolled = idle * -(-_LEAST_UNROLLED // len(idle))
    unrolled[-1] = replace(unrolled[-1], form="jump back", declare=_jump_back, words=((WordKind.TARGET, 0),))
    return Program(tuple(unrolled), 0, 1, {"grid_id": (0, _PARAMETER_BYTES)}, 0, False, device.warp_size)


def _assume_hits(device: Device, timed: np.ndarray, body: Sequence[Decoded], is_closed: bool) -> None:
    """Code and constants are at hand, and a load hits in the nearest cache with no conflict."""
    timed["fetch_line"] = timed["constant_line"] = 0
    nearest = {"l1": device.l1_latency, "l2": device.l2_latency, "none": device.uncached_latency}
    for index, decoded in enumerate(body):
        rows = timed[index : -1 : len(body)]
        if decoded.role == Role.MEMORY and rows["latency"][0] == 1:
            rows["latency"] = nearest[device.global_cache] if rows["is_global"][0] else device.shared_latency
            words = max(_WORDS.get(each, 1) for each in ("", *decoded.modifiers))
            passes = words * device.warp_size // device.shared_banks
            rows["hold"] = np.maximum(rows["hold"], passes * device.shared_pass_clocks)
    if is_closed:
        timed["stall"][len(body) - 1 :: len(body)] = min(device.branch_latency, np.iinfo(np.uint8).max)


def _charted(capture: Capture, length: int, clocks: int) -> Iterator[Issue]:
    for row in capture.traces[0].issues.rows():
        clock = row["time"] - 2 * _SETTLING_CLOCKS
        start = clock + row["pipe_delay"]
        if clock < clocks and (clock >= 0 or start + row["pipe_hold"] > 0):
            pipe = capture.pipes[row["pipe"]] if row["pipe"] < len(capture.pipes) else None
            yield Issue(
                clock,
                row["scheduler"],
                row["warp"],
                row["instruction"] % length,
                pipe,
                start,
                row["pipe_hold"],
            )


def steady_state(device: Device, body: Sequence[Decoded], warps: int, is_closed: bool, clocks: int) -> Steady:
    """`is_closed`: the last instruction is the loop's own branch, and is taken. `clocks` are charted."""
    sm = replace(
        device,
        sm_count=1,
        branch_latency=0,
        instruction_miss_latency=0,
        block_start_latency=_QUANTUM,
        l2_latency=max(device.l2_latency, _QUANTUM),
    )
    image = Image(Binary("sm_75", b"", {}, {}, {}, {}), DeviceMemory(device.memory_bytes))
    executable = Executable(image, _INFO, _program(device, body))
    timetable = Timetable(executable, sm)
    _assume_hits(device, timetable.timed, body, is_closed)
    shape = LaunchShape(SINGLE, (warps * device.warp_size, 1, 1))
    execution = Execution(executable, sm, Workspace(1), shape, occupancy(sm, device.warp_size, 0), b"")
    window = Window((0,), _SETTLING_CLOCKS, (_SETTLING_CLOCKS + clocks) * _MOST_AT_ONCE) if clocks else None
    simulator = Simulator(execution, Watch(window=window), timetable, WarmCaches())

    def after(issues: int) -> Measurement:
        while simulator.issued < issues:
            simulator.advance(issues - simulator.issued, alone=True)
        return simulator.measurement()

    issues = max(_TRIPS * warps * len(body), _LEAST_ISSUES)
    before = after(issues // _WARM_UP_SHARE)
    end = after(simulator.issued + issues)
    executed = (end.counts - before.counts)[:, Count.EXECUTED].reshape(-1, len(body)).sum(axis=0)
    stalls = (end.stalls - before.stalls).sum(axis=0)
    return Steady(
        clocks=end.cycles - before.cycles,
        executed=executed.tolist(),
        pipe_busy={name: busy - before.pipe_busy_cycles[name] for name, busy in end.pipe_busy_cycles.items()},
        stalls={reason.name.lower(): int(stalls[reason]) for reason in Stall},
        issues=list(_charted(end.capture, len(body), clocks)) if end.capture else [],
    )
