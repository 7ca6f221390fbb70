"""Turns what the shadow reported into findings."""

from collections.abc import Iterator
from dataclasses import replace

from warpglass.checks.launch import CheckedRun
from warpglass.checks.ledger import Ledger
from warpglass.checks.naming import Array, Namer, bytes_of
from warpglass.checks.shadow.state import (
    AGENT_SHIFT,
    DEMOTED,
    LANE_MASK,
    SCOPE_SHIFT,
    SITE_SHIFT,
    WARP_MASK,
    WARP_SHIFT,
    WRITES,
    Agent,
    Problem,
    Report,
)
from warpglass.checks.sites import Sites
from warpglass.errors import KernelFault
from warpglass.records.counters import Listed
from warpglass.records.execution import SHARED_WINDOW
from warpglass.records.findings import Finding, Place, grouped
from warpglass.records.launch import Dim3

_BAD_INDEX = "an index is outside the declared bounds of its array"
_BAD_INDEX_ADDRESS = 0xF4 << 32  # What the OpenCL header bounds.h reads then.
_AGENTS = {
    Agent.COPIES: ("with cp.async", "cp.async.wait_group"),
    Agent.BULK: ("with a bulk copy", "cp.async.bulk.wait_group"),
    Agent.PRODUCTS: ("with wgmma", "wgmma.wait_group"),
    Agent.SIGNALLED: ("with a copy that signals an mbarrier", "a wait at that mbarrier"),
}


class Explainer:
    def __init__(self, run: CheckedRun, sites: Sites, namer: Namer, ledger: Ledger) -> None:
        self._run, self._sites, self._namer, self._ledger = run, sites, namer, ledger
        self._execution = run.execution
        self._kernel = run.execution.executable.info.readable_name

    def findings(self, fault: KernelFault | None) -> list[Finding]:
        reports = self._run.reports()
        # A read that came before the write that it races with finds nothing written yet.
        raced = {
            self._site(each)
            for one in reports
            if one.problem == Problem.RACE
            for each in (one.stamp, one.other)
        }
        found = [
            replace(self._explain(each), kernel=self._kernel, count=each.count)
            for each in sorted(reports, key=self._distance, reverse=True)
            if each.problem != Problem.UNINITIALIZED or self._site(each.stamp) not in raced
        ]
        # Where the access itself left its array, that says more than the compiler's test of its index.
        told = {
            (each.file, each.line)
            for each in found
            if each.kind == "out-of-bounds" and each.summary != _BAD_INDEX
        }
        found = [each for each in found if each.summary != _BAD_INDEX or (each.file, each.line) not in told]
        return grouped([*found, *(self._of_fault(fault) if fault else ())])

    def _distance(self, report: Report) -> tuple[bool, bool]:
        """A race between blocks, or else between warps, stands for those between the same lines."""
        checker, apart = self._run.checker, (report.stamp ^ report.other) * (report.problem == Problem.RACE)
        return (
            apart & (1 << checker.time_shift) - 1
        ) >> checker.block_shift != 0, apart >> WARP_SHIFT & WARP_MASK != 0

    def _explain(self, report: Report) -> Finding:
        problem, stamp, other = Problem(report.problem), report.stamp, report.other
        mask = f"{report.at:#010x}"
        match problem:
            case Problem.RACE:
                return self._race(report)
            case Problem.OTHER_BARRIER:
                places = self._place(stamp, "waits at this barrier"), self._place(other, "waits at another")
                return Finding("divergent-barrier", "threads of one block wait at different barriers", places)
            case Problem.SKIPPED_BARRIER:
                absent = self._place(other, "does not come to it").sentence
                places = self._place(stamp, "waits at this barrier"), Place(absent)
                return Finding("divergent-barrier", "only some of a block's threads reach a barrier", places)
            case Problem.OUTSIDE_MASK:
                summary = f"lane {stamp & LANE_MASK} is not in its own member mask, {mask}"
                return Finding("invalid-mask", summary, (self._place(stamp, f"gives the mask {mask}"),))
            case Problem.OTHER_MASK | Problem.SKIPPED_COLLECTIVE:
                does = (
                    "gives another mask" if problem == Problem.OTHER_MASK else "goes on without coming here"
                )
                summary = f"the member mask {mask} names lane {other & LANE_MASK}, which {does}"
                return Finding("invalid-mask", summary, (self._place(stamp, f"gives the mask {mask}"),))
            case Problem.UNAWAITED:
                how, wait = _AGENTS[Agent(stamp >> AGENT_SHIFT & 7)]
                place = self._place(stamp, f"reads shared memory {how}")
                summary = "a warp ends while asynchronous work still reads its block's shared memory"
                return Finding("race", summary, (place,), advice=f"it must first pass {wait}")
            case Problem.OUT_OF_BOUNDS if report.at == _BAD_INDEX_ADDRESS:
                return Finding("out-of-bounds", _BAD_INDEX, (self._place(stamp, "used that index"),))
        return self._bad_access(problem, report)

    def _bad_access(self, problem: Problem, report: Report) -> Finding:
        address, size = self._namer.unranked(report.at), report.size
        origin = self._run.checker.marks[report.instruction].start if problem == Problem.OUT_OF_BOUNDS else 0
        array = self._namer.array_at(address, origin)
        if problem == Problem.UNINITIALIZED and array:
            address -= (address - array.start) % size
        action = f"{self._verb(report.stamp)} "
        action += array.at(address, size) if array else f"{bytes_of(size)} at {address % (1 << 64):#x}"
        kind = "out-of-bounds"
        if problem == Problem.UNINITIALIZED:
            kind, reason = "uninitialized", "nothing has written it"
        elif problem == Problem.MISALIGNED:
            kind, reason = "misaligned", f"the address must be a multiple of {size}"
        elif problem == Problem.FORBIDDEN:
            flag = "CL_MEM_READ_ONLY" if report.stamp & WRITES else "CL_MEM_WRITE_ONLY"
            kind, reason = "forbidden-access", f"the buffer was created with {flag}"
        elif problem == Problem.BLOCK_ENDED:
            kind, reason = "use-after-free", "that is in a block of the cluster which has ended"
        elif (freed := self._ledger.freed_at(address)) and not (array and array.start <= address < array.end):
            gone = Array(freed.name, freed.address, freed.address + freed.size, is_variable=False)
            action = f"{self._verb(report.stamp)} {gone.at(address, size)}"
            kind, reason = "use-after-free", "it has been freed"
        elif array is None:
            reason = self._namer.nowhere(address)
        elif array.start <= address <= array.end - size:
            reason = "it is read-only" if not array.is_writable else "that kind of access cannot go there"
        else:
            reason = array.extent(size)
        return Finding(kind, f"{action}; {reason}", (self._place(report.stamp, action),))

    def _race(self, report: Report) -> Finding:
        address, size = self._namer.unranked(report.at), report.size
        array = self._namer.array_at(address)
        element = (array and array.element) or min(size, 4 if size > 8 else 8)
        what = array.at(address - (address - array.start) % element, element) if array else f"{address:#x}"
        stamps = sorted((report.other, report.stamp), key=lambda each: (not each & WRITES, self._site(each)))
        first, second = (
            self._place(each, f"{self._verb(each)} {what}{self._means(each)}") for each in stamps
        )
        space = "shared" if address >> 32 == SHARED_WINDOW >> 32 else "global"
        accesses = "two writes" if stamps[1] & WRITES else "a write and a read"
        if first.block != second.block:
            who, cure = "different blocks", "use atomics, or a flag with __threadfence() on both sides"
        elif (stamps[0] ^ stamps[1]) >> WARP_SHIFT & WARP_MASK:
            who, cure = "different warps", "a __syncthreads() between them would order them"
        else:
            who, cure = (
                "one warp",
                "a __syncwarp() between them would order them; a shuffle or a vote does not",
            )
        if self._sites.rules.is_opencl:
            fence = f"CLK_{'LOCAL' if space == 'shared' else 'GLOBAL'}_MEM_FENCE"
            cure = (
                f"a barrier({fence}) between them would order them"
                if first.block == second.block
                else "use atomics"
            )
        if agent := report.other >> AGENT_SHIFT & 7:
            cure = f"the asynchronous access lasts until {_AGENTS[Agent(agent)][1]}"
        elif all(each >> SCOPE_SHIFT & 3 and not each & DEMOTED for each in stamps):
            cure = "each is atomic, but in a scope that leaves the other thread out"
        elif (first.line, first.file) == (second.line, second.file) and first.line:
            cure = "use an atomic, or let only one thread write it; if the race is meant, suppress it"
        summary = f"{accesses} of {what} in {space} memory, from {who}, with nothing to order them"
        return Finding("race", summary, (first, second), advice=cure)

    def _of_fault(self, fault: KernelFault) -> Iterator[Finding]:
        listed = Listed("", 0, "", "", False, fault.file, fault.line)
        place = Place(
            "stopped here",
            fault.file,
            fault.line,
            self._sites.excerpt(listed),
            None,
            fault.block,
            fault.thread,
        )
        text = str(fault).partition("\n  in ")[0].removeprefix("deadlock: ")
        kind = "invalid-free" if text.startswith("free of") else fault.kind
        if kind == "deadlock" and "waiting for other lanes of the warp" in text:
            summary = "a member mask names lanes that wait somewhere else"
            yield Finding("invalid-mask", summary, (self._stuck_collective() or place,), self._kernel)
        yield Finding(kind, text, (place,) * bool(fault.thread), self._kernel, is_fatal=True)

    def _stuck_collective(self) -> Place | None:
        checker, launch = self._run.checker, self._execution.launch
        for slot in range(self._run.opened_slots()):
            for warp in range(launch.block_warps):
                strand = checker.strands[slot * launch.block_warps + warp]
                if lanes := strand.syncing:
                    lane = (lanes & -lanes).bit_length() - 1
                    site = int(self._sites.marks[strand.collectives[lane]]["site"])
                    who = checker.teams[slot].number - 1 << checker.block_shift | warp << WARP_SHIFT | lane
                    return self._place(
                        who | site << SITE_SHIFT, f"gives the mask {strand.members[lane]:#010x}"
                    )
        return None

    def _site(self, stamp: int) -> int:
        return (stamp & (1 << self._run.checker.block_shift) - 1) >> SITE_SHIFT

    def _verb(self, stamp: int) -> str:
        return "wrote" if stamp & WRITES else "read"

    def _means(self, stamp: int) -> str:
        agent = stamp >> AGENT_SHIFT & 7
        told = self._execution.executable.program.instructions[
            self._sites.instructions[self._site(stamp)]
        ].semantics
        is_atomic = stamp >> SCOPE_SHIFT & 3 and not (told and told.order in ("weak", "volatile"))
        return f" {_AGENTS[Agent(agent)][0]}" if agent else " atomically" * bool(is_atomic)

    def _place(self, stamp: int, action: str) -> Place:
        checker, shape, site = self._run.checker, self._execution.shape, self._site(stamp)
        is_signalled = stamp >> AGENT_SHIFT & 7 == Agent.SIGNALLED
        lane = checker.sites[site].lane if is_signalled else stamp & LANE_MASK
        thread = (stamp >> WARP_SHIFT & WARP_MASK) * self._execution.launch.width + lane
        cluster, rank = divmod(
            (stamp & (1 << checker.time_shift) - 1) >> checker.block_shift, shape.cluster_blocks
        )
        wide, high, deep = (whole // part for whole, part in zip(shape.grid, shape.cluster, strict=True))
        parts = zip(
            _unravelled(cluster, (wide, high, deep)),
            shape.cluster,
            _unravelled(rank, shape.cluster),
            strict=True,
        )
        x, y, z = (outer * size + inner for outer, size, inner in parts)
        listed = self._execution.executable.program.instructions[self._sites.instructions[site]].listed
        instruction = f"{listed.address:#06x} {listed.text}"
        excerpt = self._sites.excerpt(listed)
        return Place(
            action,
            listed.file,
            listed.line,
            excerpt,
            instruction,
            (x, y, z),
            _unravelled(thread, shape.block),
        )


def _unravelled(number: int, extent: Dim3) -> Dim3:
    return number % extent[0], number // extent[0] % extent[1], number // (extent[0] * extent[1])
