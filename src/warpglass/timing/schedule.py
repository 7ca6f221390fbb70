"""A kernel's instructions as the cycle model sees them on one device."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from warpglass.devices.schema import TEXTURE_PIPE, Device
from warpglass.engine.handler_store import leaving_handler
from warpglass.engine.image import Executable
from warpglass.engine.places import place_of
from warpglass.engine.state import NARROW_LANES
from warpglass.native.structs import table_of
from warpglass.records.counters import Space
from warpglass.records.execution import (
    CONSTANT_BANK_BYTES,
    Decoded,
    Event,
    MatrixWork,
    Role,
    Schedule,
    WaitCounter,
    WordKind,
)
from warpglass.timing.scoreboard import Producer
from warpglass.timing.state import BANKS, GLOBAL_QUEUE, GROUPS, NO_COUNTER, NO_PIPE, QUEUE, Timed
from warpglass.timing.wait_counters import RING

_LONGEST_STALL = 255
_GLOBAL_OPCODES = frozenset({"LDG", "STG", "LD", "ST", "LDL", "STL", "ATOM", "ATOMG", "RED", "REDG"})
_GLOBAL_OPCODES |= {"LDGSTS", "LDGDEPBAR", "UTMACMDFLUSH"}
_GLOBAL_OPCODES |= {"VMEM", "TEX", "TLD", "TLD4", "TXD", "TXQ", "SULD", "SUST"}
_SWAPS = frozenset({"CAS", "CAST"})
_HOLDING = frozenset({"BSYNC", "BRX", "JMX", "RET"})
_UNCACHED_SPACES = {"l1": 0, "l2": 1 << Space.GLOBAL, "none": 1 << Space.GLOBAL | 1 << Space.LOCAL}
_WIDE_MODIFIERS = {
    Role.FENCE: {"GPU", "SYS"},
    Role.CACHE_CONTROL: {"IVALL"},
    Role.MEMORY: {"POPC", "M88", "MT88"},
}


class Timetable:
    """`timed` has a row for each instruction."""

    def __init__(self, executable: Executable, device: Device) -> None:
        self._device = device
        self._pipes = list(device.pipes)
        instructions = executable.program.instructions
        self.timed = table_of(Timed, len(executable.table))
        self.timed["handler"] = executable.table["entry"]
        self.timed["first"] = self.timed["second"] = NO_PIPE
        self.timed["write_counter"] = self.timed["read_counter"] = NO_COUNTER
        self.continuations = [index for index, each in enumerate(instructions) if each.is_continuation]
        self.stand_ins: np.ndarray | None = None  # Set for a what-if run.
        self.untimed: dict[int, str] = {}
        previous = Schedule()
        rows = []
        for index, decoded in enumerate(instructions):
            rows.append(self._with_matrix_work(self._row(index, decoded, previous), decoded))
            previous = decoded.schedule
        for name in rows[0]:
            self.timed[name][:-1] = [row[name] for row in rows]
        self._add_scoreboard([each.schedule for each in instructions])
        self.timed["handler"][list(self.untimed)] = leaving_handler(Event.UNSUPPORTED)

    def _add_scoreboard(self, schedules: Sequence[Schedule]) -> None:
        lists = [(*each.writes, *each.reads) for each in schedules]
        known, entries = np.unique([register for each in lists for register in each], return_inverse=True)
        rings = len(WaitCounter) * RING * any(each.raises for each in schedules)
        self.scoreboard_size = rings + len(known)
        self._entries = (rings + entries).astype(np.uint32)
        counts = np.array([len(each) for each in lists])
        self.timed["register_count"][:-1] = counts
        self.timed["write_count"][:-1] = [len(each.writes) for each in schedules]
        self.timed["registers"][:-1] = self._entries.ctypes.data + 4 * (counts.cumsum() - counts)

    def _row(self, index: int, decoded: Decoded, previous: Schedule) -> dict[str, Any]:
        device, schedule, opcode = (
            self._device,
            decoded.schedule,
            decoded.schedule.route or decoded.listed.opcode,
        )
        route = device.route(opcode, decoded.modifiers)
        if route is None and opcode != "HOSTCALL" and decoded.role != Role.SETUP:
            self.untimed[index] = f"{opcode} in time, because {device.name} has no route for it"
        pipes = [self._pipes.index(name) for name in route.pipes] if route else []
        pipe = device.pipes[route.pipes[0]] if route and pipes else None
        holds = device.holds(route) if route and pipes else [0]
        is_access = decoded.role == Role.MEMORY and schedule.constant is None and "LDC" not in opcode
        is_queued = is_access or (pipe is not None and pipe.per_sm)
        queue = GLOBAL_QUEUE if opcode in _GLOBAL_OPCODES else QUEUE
        is_textured = route is not None and TEXTURE_PIPE in route.pipes
        producer = Producer.SHORT if is_queued else Producer.FIXED
        bank, offset = schedule.constant or (0, -device.constant_line_bytes)
        return {
            "guard": place_of(*decoded.guard) if decoded.guard else 0,
            "guard_flip": NARROW_LANES * decoded.guard_negated,
            "fetch_line": index * device.instruction_bytes // device.instruction_line_bytes,
            "constant_line": (bank * CONSTANT_BANK_BYTES + offset) // device.constant_line_bytes + 1,
            "latency": device.constant_latency if "LDC" in opcode else route.latency if route else 1,
            "stall": min(schedule.stall * device.warp_interval, _LONGEST_STALL),
            "yields": schedule.yields,
            "wait_mask": schedule.wait_mask,
            "write_counter": NO_COUNTER if schedule.write_counter is None else schedule.write_counter,
            "read_counter": NO_COUNTER if schedule.read_counter is None else schedule.read_counter,
            "role": decoded.role,
            "is_masked": decoded.is_masked,
            "ends_clause": schedule.ends_clause,
            "is_beside": device.issues_by_pipe and not is_queued,
            "raises": sum(1 << counter for counter in schedule.raises),
            "has_limits": bool(schedule.limits or schedule.raises),
            "limits": [min(dict(schedule.limits).get(each, RING), RING - 1) for each in WaitCounter],
            "first": queue if is_queued else pipes[0] if pipes else NO_PIPE,
            "second": queue if is_queued else pipes[-1] if pipes else NO_PIPE,
            "pipe": pipes[0] if pipes else 0,
            "hold": holds[0] * schedule.rounds,
            "second_hold": holds[-1],
            "shares_pipe": any(device.pipes[self._pipes[each]].schedulers > 1 for each in pipes),
            "is_alone": route is not None and route.is_alone,
            "producer": Producer.LONG if queue == GLOBAL_QUEUE else producer,
            "has_texture_cache": is_textured and "texture" in device.caches,
            "uncached_spaces": 0 if is_textured else _UNCACHED_SPACES[device.global_cache],
            "is_global": opcode in _GLOBAL_OPCODES,
            "is_wide": not _WIDE_MODIFIERS.get(decoded.role, set()).isdisjoint(decoded.modifiers),
            "dispatch_clocks": route.dispatch_clocks if route else 1,
            "is_constant": "LDC" in opcode,
            "is_swap": not _SWAPS.isdisjoint(decoded.modifiers),
            "fails_conflicts": "SPIN" in decoded.modifiers,
            "is_float": any(each.startswith(("F16", "BF16", "F32", "F64")) for each in decoded.modifiers),
            "holds_warp": opcode in _HOLDING,
            "restores_join": opcode == "BMOV" and decoded.words[0][0] == WordKind.CONVERGENCE_BARRIER,
            "matched": place_of(*decoded.words[0]) if opcode == "MATCH" and "ANY" in decoded.modifiers else 0,
            "bank_reads": self._bank_reads(schedule, Schedule()) + self._bank_reads(schedule, previous),
        }

    def _with_matrix_work(self, row: dict[str, Any], decoded: Decoded) -> dict[str, Any]:
        """A tensor route is that of one tile."""
        work = decoded.schedule.matrix or MatrixWork(tiles=1)
        hold = math.ceil(row["hold"] * work.tiles)
        if decoded.role == Role.GROUP_PRODUCT:  # It issues whether or not its pipe is free.
            row["first"] = row["second"] = NO_PIPE
        shared = self._device.routes.get("LDSM")
        return row | {
            "hold": hold,
            "second_hold": math.ceil(row["second_hold"] * work.tiles),
            "latency": max(row["latency"] + hold - row["hold"], 1),
            "shared_pipe": self._pipes.index(shared.pipes[0]) if shared and shared.pipes else 0,
            "wavefronts": work.wavefronts,
            "ends_group": work.ends_group,
            "groups_left": GROUPS if work.groups_left is None else min(work.groups_left, GROUPS),
        }

    def _bank_reads(self, schedule: Schedule, previous: Schedule) -> list[int]:
        """An operand that the previous instruction kept in the same position comes from the reuse cache."""
        kept = {(at, source[0]) for at, source in enumerate(previous.sources) if source and source[2]}
        registers = {
            source[0] + part
            for at, source in enumerate(schedule.sources)
            if source and (at, source[0]) not in kept
            for part in range(source[1])
        }
        reads = [0] * BANKS
        for register in registers:
            reads[register % min(self._device.register_banks, BANKS)] += 1
        return reads
