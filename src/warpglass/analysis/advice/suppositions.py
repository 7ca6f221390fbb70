"""The costs that a second simulation can leave out. None of them changes what an instruction computes."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from warpglass.devices.occupancy import Occupancy
from warpglass.devices.schema import Device
from warpglass.records.execution import Role
from warpglass.timing.relief import Relief
from warpglass.timing.schedule import Timetable
from warpglass.timing.scoreboard import Producer
from warpglass.timing.state import NO_COUNTER, NO_PIPE

IN_FLIGHT = 4  # Independent results that a thread is supposed to have where it now has one.

Rows = Sequence[int]


@dataclass
class Draft:
    """A kernel's timetable while a supposition changes it."""

    device: Device
    timed: np.ndarray
    stand_ins: np.ndarray = field(init=False)  # How an instruction is timed when it is stood in for.

    def __post_init__(self) -> None:
        self.stand_ins = self.timed.copy()

    def stand_in(self, rows: Rows, period: int) -> None:
        self.timed["stand_in"][rows] = self.stand_ins.ctypes.data + self.stand_ins.strides[0] * np.array(rows)
        self.timed["stand_in_period"][rows] = period


Edit = Callable[[Draft], None]


@dataclass(frozen=True)
class Supposition:
    edits: tuple[Edit, ...] = ()
    occupancy: Occupancy | None = None
    blocks_merged: int = 1  # So many blocks are started as one.
    # The launch runs on a GPU with so many SMs and memory to match, and its time is scaled to the real one.
    sm_count: int | None = None
    least_cycles: float = 0  # Which that scaling cannot go below.

    def timetable(self, usual: Timetable, device: Device) -> Timetable:
        draft = Draft(device, usual.timed.copy())
        for edit in self.edits:
            edit(draft)
        changed = copy.copy(usual)
        changed.timed, changed.stand_ins = draft.timed, draft.stand_ins
        return changed


def relieved(rows: Rows, relief: Relief) -> Edit:
    def edit(draft: Draft) -> None:
        draft.timed["relief"][rows] = relief

    return edit


def free(rows: Rows) -> Edit:
    """The instructions are as good as gone."""
    return lambda draft: _make_free(draft.timed, rows)


def converged(rows: Rows) -> Edit:
    """Each warp pays only for the instructions that one of its lanes executes."""

    def edit(draft: Draft) -> None:
        _make_free(draft.stand_ins, rows)
        draft.stand_in(rows, period=0)

    return edit


def overlapped(rows: Rows, at_a_time: int) -> Edit:
    """A warp waits for results only after every `IN_FLIGHT` times `at_a_time` of these instructions."""

    def edit(draft: Draft) -> None:
        _drop_results(draft.stand_ins, rows)
        draft.stand_in(rows, period=min(IN_FLIGHT * at_a_time, np.iinfo(np.uint16).max))
        fixed = [row for row in rows if draft.timed["producer"][row] == Producer.FIXED]
        draft.stand_ins["stall"][fixed] = draft.device.warp_interval
        draft.stand_ins["yields"][fixed] = draft.timed["yields"][fixed] = 0
        for column in ("stall", "latency"):  # The others of the batch have issued in the meantime.
            wait = draft.timed[column][fixed].astype(int) - (IN_FLIGHT - 1) * draft.device.issue_interval
            draft.timed[column][fixed] = np.maximum(wait, draft.device.warp_interval)

    return edit


def packed(bundles: Rows, clauses: Rows, merged: int) -> Edit:
    """So many VLIW bundles become one, and the clauses that hold them that much shorter."""

    def edit(draft: Draft) -> None:
        _make_free(draft.stand_ins, bundles)
        draft.stand_in(bundles, period=merged)
        for column in ("hold", "second_hold"):
            draft.timed[column][clauses] //= merged

    return edit


def rerouted(rows: Rows, opcode: str) -> Edit:
    """The instructions take the pipe and the time of another."""

    def edit(draft: Draft) -> None:
        device, timed = draft.device, draft.timed
        route = device.routes[opcode]
        pipes, holds = [list(device.pipes).index(name) for name in route.pipes], device.holds(route)
        columns = {
            "first": pipes[0],
            "second": pipes[-1],
            "pipe": pipes[0],
            "hold": holds[0],
            "second_hold": holds[-1],
            "latency": route.latency,
            "producer": Producer.FIXED,
            "is_alone": route.is_alone,
            "shares_pipe": any(device.pipes[name].schedulers > 1 for name in route.pipes),
            "bank_reads": -(-timed["bank_reads"][rows].astype(int) // 2),  # Half as wide.
            # A result that a counter guards needs no stall, and any other needs the new latency at most.
            "stall": np.where(
                timed["write_counter"][rows] == NO_COUNTER, np.minimum(timed["stall"][rows], route.latency), 1
            ),
        }
        for name, value in columns.items():
            timed[name][rows] = value

    return edit


def _drop_results(timed: np.ndarray, rows: Rows) -> None:
    """Nothing waits for them."""
    timed["write_counter"][rows] = timed["read_counter"][rows] = NO_COUNTER
    timed["write_count"][rows] = timed["register_count"][rows] = timed["raises"][rows] = 0


def _make_free(timed: np.ndarray, rows: Rows) -> None:
    _drop_results(timed, rows)
    timed["relief"][rows] = Relief.FREE
    timed["bank_reads"][rows] = timed["is_alone"][rows] = timed["yields"][rows] = 0
    # An access that reaches global memory after all still needs its queue.
    unqueued = [row for row in rows if timed["role"][row] in (Role.PLAIN, Role.BRANCH)]
    timed["first"][unqueued] = timed["second"][unqueued] = NO_PIPE
    timed["hold"][unqueued] = timed["second_hold"][unqueued] = timed["shares_pipe"][unqueued] = 0
