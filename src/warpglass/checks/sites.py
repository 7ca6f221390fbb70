"""A kernel's instructions, as the checker's compiled code needs them."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import takewhile

import numpy as np

from warpglass.checks import flow
from warpglass.checks.options import Rules
from warpglass.checks.shadow.state import JOINS, Action, Agent, Mark, Scope, Site
from warpglass.engine.handler_store import leaving_handler
from warpglass.engine.image import Executable
from warpglass.engine.launch import Execution
from warpglass.engine.places import place_of
from warpglass.native.structs import aligned_copy, table_of
from warpglass.records.counters import Listed
from warpglass.records.execution import (
    LOCAL_WINDOW,
    SHARED_WINDOW,
    Decoded,
    Event,
    Extent,
    Role,
    Semantics,
    WordKind,
)

_SCOPES = {"warp": Scope.BLOCK, "cta": Scope.BLOCK, "cluster": Scope.CLUSTER}
_ACTIONS = {"fence": Action.FENCE, "commit": Action.COMMIT, "wait": Action.WAIT, "drain": Action.DRAIN}
_AGENTS = {"copies": Agent.COPIES, "bulk": Agent.BULK, "products": Agent.PRODUCTS}
_QUIET_ROLES = (Role.PLAIN, Role.BRANCH, Role.SETUP)
_UNTOLD = Semantics("access")
_BARRIER_FLAGS = re.compile(r"\bbarrier\s*\(\s*CLK_(LOCAL|GLOBAL)_MEM_FENCE\s*\)")
_LOAD = re.compile(r"^LD(?!S_|GSTS)|load|read", re.IGNORECASE)
_NEVER_WRITING_GLOBAL = ("STS", "STL", "STSM", "ATOMS", "LDGSTS", "SYNCS")
_MOST_GROUPS_LEFT = 63
_LONGEST_GLANCE = 48  # Instructions from a load to the loop whose compare-and-swap it starts off.


class Sites:
    """`excerpt` gives an instruction's line of source, if that can be had."""

    def __init__(self, executable: Executable, rules: Rules, excerpt: Callable[[Listed], str | None]) -> None:
        self.rules = rules
        self.excerpt = excerpt
        self._instructions = instructions = executable.program.instructions
        self._loops = flow.loops(instructions)
        told = [each.semantics for each in instructions if each.semantics]
        has_fence = any(each.kind == "fence" for each in told)
        # A volatile access is a relaxed atomic. But where nothing could make a flag of it, two are a race.
        self._demotes_volatile = not any(map(self._polls, self._loops)) and not (rules.is_ptx and has_fence)
        # AMD's code does not show most fences. Where there may be a protocol, every atomic counts as one.
        self._assumes_fences = rules.isa not in ("ptx", "sass") and (
            not self._demotes_volatile
            or any(each.role == Role.CACHE_CONTROL for each in instructions)
            or any(_told(instructions[index]).compares for loop in self._loops for index in loop)
        )
        orders = [
            each for each in told if each.order in ("release", "acq_rel", "sc") and each.kind == "access"
        ]
        # Whether threads can order accesses other than by all meeting: in global, and in shared memory.
        self.has_flags = (
            has_fence or self._assumes_fences or any(_scope(each) == Scope.DEVICE for each in orders)
        )
        self.has_handshakes = self.has_flags or bool(orders) or executable.info.barriers > 1

        self.marks = table_of(Mark, len(instructions) + 1)
        self.instructions = [0]  # The first of each site.
        self._extents: defaultdict[Extent, list[int]] = defaultdict(list)
        numbers: dict[object, int] = {}
        described: list[dict[str, int]] = [{}]
        stops = np.zeros(len(instructions) + 1, bool)
        for index, decoded in enumerate(instructions):
            if decoded.role in _QUIET_ROLES and not decoded.semantics:
                continue
            fields, listed = self._fields(index), decoded.listed
            key = (listed.file, listed.line) if listed.line else index, *fields.items()
            if key not in numbers:
                numbers[key] = len(described)
                described.append(fields)
                self.instructions.append(index)
            if within := _told(decoded).within:
                self._extents[within].append(index)
            mark = self.marks[index]
            mark["site"], mark["is_negated"] = numbers[key], decoded.guard_negated
            mark["guard"] = place_of(*decoded.guard) if decoded.guard else 0
            stops[index : index + 2] |= decoded.role not in _QUIET_ROLES or bool(fields["action"])
        joins = flow.joins(instructions, executable.info.name) if rules.is_ptx else []
        for number, (join, meetings) in enumerate(joins[: JOINS - 1], 1):
            self.marks["join"][join], self.marks["awaited"][meetings], stops[join] = number, number, True
        self.table = table_of(Site, len(described))
        for row, fields in zip(self.table, described, strict=True):
            for name, value in fields.items():
                row[name] = value
        self._writers = [index for index, each in enumerate(instructions) if _may_write_global(each)]
        self.chain = aligned_copy(executable.table)
        self.chain["entry"][stops] = leaving_handler(Event.NONE)

    @cached_property
    def lines(self) -> dict[str | None, set[int | None]]:
        """Those that have code, by file."""
        lines = defaultdict(set)
        for each in self._instructions:
            lines[each.listed.file].add(each.listed.line)
        return lines

    def bounded(self, execution: Execution, parameters: bytes) -> np.ndarray:
        """The marks, each with the array that it must stay in during one launch."""
        marks, launch = self.marks.copy(), execution.launch
        for (start, size, is_parameter), indexes in self._extents.items():
            end = start + size
            if is_parameter:
                found = execution.memory.find(int.from_bytes(parameters[start : start + 8], "little"))
                start, end = (found.address, found.address + found.size) if found else (0, 0)
            elif not size:
                start = SHARED_WINDOW + launch.shared_base + execution.executable.info.shared_bytes
                end = SHARED_WINDOW + launch.shared_bytes
            marks["start"][indexes], marks["end"][indexes] = start, end
        return marks

    def written_from(self, marks: np.ndarray) -> np.ndarray | None:
        """The starts of the only arrays that the kernel can write in global memory, if that is certain.

        A write that strays from its array is out of bounds, and never reaches the shadow of another.
        """
        starts = marks["start"][self._writers]
        is_bounded = (starts != 0) & (starts >> 32 != SHARED_WINDOW >> 32)
        return starts if self.rules.is_ptx and is_bounded.all() else None

    def _fields(self, index: int) -> dict[str, int]:
        decoded = self._instructions[index]
        told = _told(decoded)
        flags = self.rules.is_opencl and _BARRIER_FLAGS.findall(self.excerpt(decoded.listed) or "")
        is_glance = self._is_glance(index)
        scope = Scope.WEAK if self._is_last_look(index) else _scope(told)
        return {
            "action": _ACTIONS.get(told.kind, Action.NONE),
            "scope": Scope.DEVICE if is_glance else scope,
            "acquires": self._assumes_fences or told.order in ("acquire", "acq_rel", "sc"),
            "releases": self._assumes_fences or told.order in ("release", "acq_rel", "sc"),
            "is_demoted": told.order == "volatile" and self._demotes_volatile,
            "is_glance": is_glance,
            "compares": told.compares,
            "exchanges": told.exchanges,
            "is_aligned": told.is_aligned and self.rules.is_ptx,
            "has_members": told.kind in ("collective", "warp_barrier"),
            "syncs_warp": told.kind == "warp_barrier",
            "skips_global": flags == ["LOCAL"],
            "skips_shared": flags == ["GLOBAL"],
            "agents": sum(1 << _AGENTS[each] for each in told.groups),
            "groups_left": min(told.groups_left, _MOST_GROUPS_LEFT),
        }

    def _is_glance(self, index: int) -> bool:
        """The CUDA guide's own atomicAdd reads plainly, and then swaps in a loop until that read holds."""
        decoded = self._instructions[index]
        if not _is_load(decoded) or _told(decoded).order != "weak":
            return False
        nearby = range(index + 1, min(index + _LONGEST_GLANCE, len(self._instructions)))
        accesses = [later for later in nearby if _is_access(self._instructions[later])]
        # A scheduler puts other accesses in between, and may give the same address in other registers.
        adjacent = takewhile(lambda later: _told(self._instructions[later]).kind != "barrier", nearby)
        paired = set(accesses[:1] if self.rules.is_ptx else adjacent)
        swaps = [
            later
            for later in accesses
            if _told(self._instructions[later]).compares
            and (later in paired or decoded.words[1:2] == self._instructions[later].words[1:2])
        ]
        return any(later in loop for later in swaps for loop in self._loops)

    def _is_last_look(self, index: int) -> bool:
        """A volatile read of shared memory is no flag's if it is in no loop and no fence can follow it."""
        decoded, told = self._instructions[index], _told(self._instructions[index])
        if self._demotes_volatile or not (_is_volatile(decoded) and _is_load(decoded) and told.within):
            return False
        accesses = (_told(each) for each in self._instructions if _told(each).within == told.within)
        return (
            SHARED_WINDOW <= told.within.start < LOCAL_WINDOW
            and all(each.order in ("weak", "volatile") for each in accesses)
            and not any(index in loop for loop in self._loops)
            and not any(map(_may_order, self._instructions[index:]))
        )

    def _polls(self, loop: range) -> bool:
        """Whether a loop does nothing with memory but read the same volatile places again."""
        body: Sequence[Decoded] = self._instructions[loop.start : loop.stop]
        accesses = [each for each in body if _is_access(each)]
        if not accesses or not all(_is_load(each) and _is_volatile(each) for each in accesses):
            return False
        results = {each.words[0] for each in body if each.words and each.words[0][0] == WordKind.REGISTER}
        return all(results.isdisjoint(each.words[1:]) for each in accesses)


def _told(decoded: Decoded) -> Semantics:
    return decoded.semantics or _UNTOLD


def _scope(told: Semantics) -> Scope:
    return Scope.WEAK if told.order == "weak" else _SCOPES.get(told.scope or "", Scope.DEVICE)


def _may_order(decoded: Decoded) -> bool:
    is_order = _told(decoded).kind in ("fence", "barrier", "warp_barrier")
    return is_order or decoded.listed.opcode in ("CALL", "RET")


def _is_access(decoded: Decoded) -> bool:
    return decoded.role == Role.MEMORY and "LDC" not in decoded.listed.opcode


def _is_load(decoded: Decoded) -> bool:
    return decoded.role == Role.MEMORY and _LOAD.search(decoded.listed.opcode) is not None


def _may_write_global(decoded: Decoded) -> bool:
    is_access = decoded.semantics.kind == "access" if decoded.semantics else decoded.role == Role.MEMORY
    is_reading = _is_load(decoded) or decoded.role == Role.GROUP_PRODUCT
    return is_access and not is_reading and decoded.listed.opcode not in _NEVER_WRITING_GLOBAL


def _is_volatile(decoded: Decoded) -> bool:
    return _told(decoded).order == "volatile"
