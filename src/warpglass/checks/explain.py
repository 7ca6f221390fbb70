"""Turns what the shadow reported into findings."""

from collections.abc import Iterator
from dataclasses import replace

from warpglass.checks.launch import CheckedRun
from warpglass.checks.ledger import Ledger
from warpglass.checks.naming import Array, Namer, bytes_of
from warpglass.checks.shadow.state import Agent, Problem, Report
from warpglass.checks.sites import Sites
from warpglass.checks.witness import Witness
from warpglass.errors import KernelFault
from warpglass.records.counters import Listed
from warpglass.records.execution import SHARED_WINDOW, Decoded
from warpglass.records.findings import Finding, Place, WorkItemPlace, grouped

_BAD_INDEX = "an index is outside the declared bounds of its array"
_BAD_INDEX_ADDRESS = 0xF4 << 32  # What the OpenCL header bounds.h reads then.
# How each makes its access, and what ends that.
_AGENTS = {
    Agent.COPIES: ("with cp.async", "cp.async.wait_group"),
    Agent.BULK: ("with a bulk copy", "cp.async.bulk.wait_group"),
    Agent.PRODUCTS: ("with wgmma", "wgmma.wait_group"),
    Agent.SIGNALLED: ("with a copy that signals an mbarrier", "a wait at that mbarrier"),
}
# By the distance between two threads.
_RACERS = ("one warp", "different warps", "different blocks")
_CURES = (
    "a __syncwarp() between them would order them; a shuffle or a vote does not",
    "a __syncthreads() between them would order them",
    "use atomics, or a flag with __threadfence() on both sides",
)


class Explainer:
    def __init__(self, run: CheckedRun, sites: Sites, namer: Namer, ledger: Ledger) -> None:
        self._run, self._sites, self._namer, self._ledger = run, sites, namer, ledger
        self._execution = run.execution
        self._words = sites.rules.words
        self._kind_of_place = WorkItemPlace if self._words.words else Place
        self._kernel = run.execution.executable.info.readable_name

    def findings(self, fault: KernelFault | None) -> list[Finding]:
        checker = self._run.checker
        told = [
            (each, Witness.of(each.stamp, checker), Witness.of(each.other, checker))
            for each in self._run.reports()
        ]
        # Of the races between two lines, that of the most distant threads is shown.
        told.sort(key=lambda each: -each[1].distance(each[2]) if each[0].problem == Problem.RACE else 0)
        # A read that came before the write that it races with finds nothing written yet.
        raced = {each.site for report, *both in told if report.problem == Problem.RACE for each in both}
        found = [
            replace(self._explain(report, one, other), kernel=self._kernel, count=report.count)
            for report, one, other in told
            if report.problem != Problem.UNINITIALIZED or one.site not in raced
        ]
        # Where the access itself left its array, that says more than the compiler's test of its index.
        overruns = [each for each in found if each.kind == "out-of-bounds" and each.summary != _BAD_INDEX]
        named = {(each.file, each.line) for each in overruns}
        found = [each for each in found if each.summary != _BAD_INDEX or (each.file, each.line) not in named]
        return grouped([*found, *(self._of_fault(fault) if fault else ())])

    def _explain(self, report: Report, one: Witness, other: Witness) -> Finding:
        mask = f"{report.at:#010x}"
        match Problem(report.problem):
            case Problem.RACE:
                return self._race(report, one, other)
            case Problem.OTHER_BARRIER:
                places = self._place(one, "waits at this barrier"), self._place(other, "waits at another")
                summary = self._words("threads of one block wait at different barriers")
                return Finding("divergent-barrier", summary, places)
            case Problem.SKIPPED_BARRIER:
                absent = self._place(other, "does not come to it").sentence
                places = self._place(one, "waits at this barrier"), Place(absent)
                summary = self._words("only some of a block's threads reach a barrier")
                return Finding("divergent-barrier", summary, places)
            case Problem.OUTSIDE_MASK:
                summary = f"lane {one.lane} is not in its own member mask, {mask}"
            case Problem.OTHER_MASK:
                summary = f"the member mask {mask} names lane {other.lane}, which gives another mask"
            case Problem.SKIPPED_COLLECTIVE:
                summary = f"the member mask {mask} names lane {other.lane}, which goes on without coming here"
            case Problem.UNAWAITED:
                how, wait = _AGENTS[one.agent]
                place = self._place(one, f"reads shared memory {how}")
                summary = "a warp ends while asynchronous work still reads its block's shared memory"
                return Finding("race", summary, (place,), advice=f"it must first pass {wait}")
            case Problem.OUT_OF_BOUNDS if report.at == _BAD_INDEX_ADDRESS:
                return Finding("out-of-bounds", _BAD_INDEX, (self._place(one, "used that index"),))
            case problem:
                return self._bad_access(problem, report, one)
        return Finding("invalid-mask", summary, (self._place(one, f"gives the mask {mask}"),))

    def _bad_access(self, problem: Problem, report: Report, witness: Witness) -> Finding:
        address, size = self._namer.unranked(report.at), report.size
        origin = self._run.checker.marks[report.instruction].start if problem == Problem.OUT_OF_BOUNDS else 0
        array, freed = self._namer.array_at(address, origin), self._ledger.freed_at(address)
        kind = "out-of-bounds"
        if problem == Problem.UNINITIALIZED:
            address -= (address - array.start) % size if array else 0
            kind, reason = "uninitialized", "nothing has written it"
        elif problem == Problem.MISALIGNED:
            kind, reason = "misaligned", f"the address must be a multiple of {size}"
        elif problem == Problem.FORBIDDEN:
            flag = "CL_MEM_READ_ONLY" if witness.writes else "CL_MEM_WRITE_ONLY"
            kind, reason = "forbidden-access", f"the buffer was created with {flag}"
        elif problem == Problem.BLOCK_ENDED:
            kind, reason = "use-after-free", "that is in a block of the cluster which has ended"
        elif freed and not (array and array.start <= address < array.end):
            array = Array(freed.name, freed.address, freed.address + freed.size, is_variable=False)
            kind, reason = "use-after-free", "it has been freed"
        elif array is None:
            reason = self._namer.nowhere(address)
        elif array.start <= address <= array.end - size:
            reason = "that kind of access cannot go there" if array.is_writable else "it is read-only"
        else:
            reason = array.extent(size)
        what = array.at(address, size) if array else f"{bytes_of(size)} at {address % (1 << 64):#x}"
        action = f"{witness.verb} {what}"
        return Finding(kind, f"{action}; {reason}", (self._place(witness, action),))

    def _race(self, report: Report, later: Witness, earlier: Witness) -> Finding:
        address = self._namer.unranked(report.at)
        array, is_shared = self._namer.array_at(address), address >> 32 == SHARED_WINDOW >> 32
        element = (array and array.element) or (report.size if report.size in (1, 2, 8) else 4)
        what = array.at(address - (address - array.start) % element, element) if array else f"{address:#x}"
        both = sorted((earlier, later), key=lambda each: (not each.writes, each.site))
        first, second = (self._place(each, f"{each.verb} {what}{self._means(each)}") for each in both)
        distance = later.distance(earlier)
        if earlier.agent:
            cure = f"the asynchronous access lasts until {_AGENTS[earlier.agent][1]}"
        elif earlier.is_strong and later.is_strong:
            cure = "each is atomic, but in a scope that leaves the other thread out"
        elif both[1].writes and first.where == second.where:
            cure = "use an atomic, or let only one thread write it; if the race is meant, suppress it"
        elif self._sites.rules.is_opencl:
            fence = "CLK_LOCAL_MEM_FENCE" if is_shared else "CLK_GLOBAL_MEM_FENCE"
            cure = "use atomics" if distance == 2 else f"a barrier({fence}) between them would order them"
        else:
            cure = _CURES[distance]
        accesses = "two writes" if both[1].writes else "a write and a read"
        # OpenCL C has no warps, and those of its PTX are not the board's wavefronts.
        racers = "one block" if self._sites.rules.is_opencl and distance < 2 else _RACERS[distance]
        where = self._words(f"in {'shared' if is_shared else 'global'} memory, from {racers}")
        summary = f"{accesses} of {what} {where}, with nothing to order them"
        return Finding("race", summary, (first, second), advice=self._words(cure))

    def _of_fault(self, fault: KernelFault) -> Iterator[Finding]:
        excerpt = self._sites.excerpt(Listed("", 0, "", "", False, fault.file, fault.line))
        place = self._kind_of_place(
            "stopped here", fault.file, fault.line, excerpt, None, fault.block, fault.thread
        )
        text = str(fault).partition("\n  in ")[0].removeprefix("deadlock: ")
        kind = "invalid-free" if text.startswith("free of") else fault.kind
        if kind in ("deadlock", "timeout"):
            name = self._kernel * text.startswith(f"{self._kernel} ran ")
            text = name + self._words(text.removeprefix(name))
        if kind == "deadlock" and (stuck := self._stuck_collective()):
            yield Finding(
                "invalid-mask", "a member mask names lanes that wait elsewhere", (stuck,), self._kernel
            )
        yield Finding(kind, text, (place,) * bool(fault.thread), self._kernel, is_fatal=True)

    def _stuck_collective(self) -> Place | None:
        """One in a warp of which no lane runs. Lanes that spin may yet come to it."""
        execution, checker = self._execution, self._run.checker
        launch = execution.launch
        for block in execution.resident_blocks(self._run.opened_slots()):
            slot = (block.address - launch.slots) // launch.slot_stride
            for warp in execution.live_warps(block):
                strand = checker.strands[slot * launch.block_warps + warp.index]
                if strand.syncing and not warp.active:
                    lane = (strand.syncing & -strand.syncing).bit_length() - 1
                    witness = Witness(
                        checker.marks[strand.collectives[lane]].site, block.number, warp.index, lane
                    )
                    return self._place(witness, f"gives the mask {strand.members[lane]:#010x}")
        return None

    def _decoded(self, witness: Witness) -> Decoded:
        return self._execution.executable.program.instructions[self._sites.instructions[witness.site]]

    def _means(self, witness: Witness) -> str:
        told = self._decoded(witness).semantics
        is_atomic = witness.is_strong and not (told and told.order in ("weak", "volatile"))
        return f" {_AGENTS[witness.agent][0]}" if witness.agent else " atomically" * is_atomic

    def _place(self, witness: Witness, action: str) -> Place:
        listed, shape = self._decoded(witness).listed, self._execution.shape
        indexes = witness.block_index(shape), witness.thread_index(shape, self._execution.launch.width)
        instruction = f"{listed.address:#06x} {listed.text}"
        return self._kind_of_place(
            action, listed.file, listed.line, self._sites.excerpt(listed), instruction, *indexes
        )
