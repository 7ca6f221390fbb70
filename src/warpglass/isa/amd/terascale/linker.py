"""Lays a kernel out in the order in which it runs: each clause follows the instruction that starts it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise

from warpglass.errors import CompileError, Unsupported
from warpglass.isa.amd.terascale import bundles, control, memory
from warpglass.isa.amd.terascale.listing import Line, Listing, Place, parse
from warpglass.isa.amd.terascale.steps import WAVEFRONT, Call, Step, gpr, register
from warpglass.lanes.machine import Machine
from warpglass.lanes.values import U32
from warpglass.records.binary import Binary, KernelInfo
from warpglass.records.counters import Listed
from warpglass.records.execution import Decoded, Program, Role, Schedule, WordKind

_ALU_CLAUSE = re.compile(r"ALU(\w*) \d+, @(\d+), KC0\[(?:CB0:(\d+)-\d+)?\], KC1\[(?:CB0:(\d+)-\d+)?\]")
_FLOW = re.compile(r"(\w+)(?: \d+)? @(\d+)(?: POP:(\d+))?")
_INDEXED_GPRS = re.compile(r"; indexed GPRs (\d+)")
_LOOPS = ("LOOP_START_DX10", "END_LOOP", "LOOP_BREAK", "CONTINUE")
_WITHOUT_TRANS = ("cayman",)
# Constant buffer 0 starts with the numbers of work-groups, the global size and the local size.
_DRIVER_CONSTANTS = {
    f"{name}_{axis}": (12 * row + 4 * column, 4)
    for row, name in enumerate(("grid", "threads", "block"))
    for column, axis in enumerate("xyz")
}
_IDS = {"T0.X": "thread_x", "T0.Y": "thread_y", "T0.Z": "thread_z", "T1.X": "x", "T1.Y": "y", "T1.Z": "z"}

_BUNDLE_CLOCKS = 8  # From one bundle of a wavefront to its next, which is why two wavefronts alternate.
_FETCHED, _QUEUED = 0, 1  # Dependence counters: a clause waits for all fetches, and a bundle for the LDS.
_FLOW_SCHEDULE = Schedule(wait_mask=1 << _FETCHED | 1 << _QUEUED, route="CF")


class Linker:
    def __init__(self, binary: Binary, variables: Mapping[str, int], exact_tensor_sums: bool) -> None:
        self._binary = binary
        self._variables = variables

    def address_of(self, symbol: str) -> int:
        if symbol not in self._variables:
            raise CompileError(f"the code refers to {symbol}, which is not defined")
        return self._variables[symbol]

    def program(self, kernel: KernelInfo) -> Program:
        text = self._binary.listings[kernel.name]
        listing = parse(text)
        indexed = int(found[1]) if (found := _INDEXED_GPRS.search(text)) else 0
        has_trans = self._binary.target not in _WITHOUT_TRANS
        clause = partial(
            bundles.Clause, address_of=self.address_of, indexed_gprs=indexed, has_trans=has_trans
        )
        layout = _Layout(kernel, listing, clause)
        # A vector's last GPRs may be named nowhere.
        gprs = max(kernel.registers + 4 * ("AR.x" in text), bundles.reach(indexed))
        return Program(layout.instructions(), 0, gpr(max(gprs, 2)), _DRIVER_CONSTANTS, 0, False, WAVEFRONT)


def _set_up(machine: Machine, names: tuple[str, ...]) -> None:
    for index, name in enumerate(names):
        machine.write_register(machine.word(index), 0, machine.read_state(name).to(U32))


class _Layout:
    def __init__(self, kernel: KernelInfo, listing: Listing, clause: Callable[..., bundles.Clause]) -> None:
        self._kernel = kernel
        self._listing = listing
        self._clause = clause
        self._stack = control.Stack()
        self._decoded: list[Decoded] = []
        self._place: Place = next((each.place for each in listing.control if each.place[1]), (None, None))
        self._is_mask_pending = False
        groups = list(chain(*listing.bundles.values()))
        has_atomics = any("ATOMIC" in each.text for each in listing.control)
        has_atomics |= any("CMPST" in each.operations[0].opcode for each in groups)
        self._reads_returned = has_atomics and any(map(memory.names_return_buffer, groups))

    def instructions(self) -> tuple[Decoded, ...]:
        self._decoded.append(self._first_registers())
        starts = {}
        for line in self._listing.control:
            starts[line.address] = len(self._decoded)
            if line.opcode != "PAD":
                self._add_flow(line)
                last = self._decoded.pop()
                self._decoded.append(replace(last, schedule=replace(last.schedule, ends_clause=True)))

        def linked(each: Decoded) -> Decoded:
            if all(kind != WordKind.TARGET for kind, _ in each.words):
                return each
            end = len(self._decoded)
            words = ((kind, starts.get(n, end) if kind == WordKind.TARGET else n) for kind, n in each.words)
            return replace(each, words=tuple(words))

        return tuple(map(linked, self._decoded))

    def _first_registers(self) -> Decoded:
        """The hardware puts the work-item's and the work-group's ids in T0 and T1. Most go unread."""
        listing = self._listing
        lines = [*listing.control, *chain(*listing.fetches.values())]
        whole = set(re.findall(r"T[01]\b(?!\.X\b)", " ".join(each.text for each in lines)))
        operations = [each for bundle in chain(*listing.bundles.values()) for each in bundle.operations]
        read = " ".join([*(each.text for each in lines), *chain(*map(bundles.sources_of, operations))])
        homes = {
            register(gpr(int(text[1]), text[3])): name
            for text, name in _IDS.items()
            if text in read or text[:2] in whole
        }
        step = Step(Call(_set_up, (tuple(homes.values()),)), tuple(homes), Role.SETUP, is_masked=False)
        return self._one(step, self._listed(0, "(T0 and T1 get the ids)", "SETUP"), Schedule())

    def _listed(self, address: int, text: str, opcode: str, place: Place = (None, None)) -> Listed:
        self._place = place if place[1] else self._place
        is_branch = opcode in (*_LOOPS, "JUMP", "ELSE", "CF_END")
        return Listed(self._kernel.name, 8 * address, text, opcode, is_branch, *self._place)

    def _one(self, step: Step, listed: Listed, schedule: Schedule, *modifiers: str) -> Decoded:
        form = step.form
        return Decoded(
            form,
            form.declare,
            step.words,
            None,
            False,
            modifiers,
            step.role,
            schedule,
            listed,
            None,
            step.is_masked,
        )

    def _add(
        self, steps: Callable[[], Sequence[Step]], listed: Listed, schedule: Schedule, *modifiers: str
    ) -> None:
        """One instruction. What cannot run is an error only if it is reached."""
        nothing = Step(Call(control.nothing))
        try:
            found = steps() or [nothing]
        except Unsupported as error:
            self._decoded.append(replace(self._one(nothing, listed, schedule), refusal=str(error)))
            return
        # An access or a barrier must end its row, so what follows it is a row that is not counted.
        ends = [at for at, each in enumerate(found, 1) if each.role == Role.MEMORY or not each.is_masked]
        for start, end in pairwise(sorted({0, *ends, len(found)})):
            *prelude, last = (self._one(each, listed, schedule, *modifiers) for each in found[start:end])
            is_free = start > 0 and last.role != Role.MEMORY
            last = replace(last, schedule=Schedule(route="CF")) if is_free else last
            self._decoded.append(replace(last, prelude=tuple(prelude), is_continuation=start > 0))

    def _add_flow(self, line: Line) -> None:
        opcode, flow = line.opcode, _FLOW.fullmatch(line.text)
        is_write = opcode.startswith("MEM_RAT") and len(line.text.split()) > 1
        listed = self._listed(line.address, line.text, line.text.split()[is_write], line.place)
        is_pending, self._is_mask_pending = self._is_mask_pending, False
        if is_pending and opcode != "JUMP":
            self._add(
                partial(_refuse, f"{opcode} after a clause that changes the active lanes"),
                listed,
                _FLOW_SCHEDULE,
            )
        elif clause := _ALU_CLAUSE.fullmatch(line.text):
            self._add_alu_clause(clause, listed)
        elif is_write:
            self._add_write(line, listed)
        elif opcode == "TEX" and flow:
            self._add(list, listed, _FLOW_SCHEDULE)
            for fetch in self._listing.fetches.get(int(flow[2]), []):
                listed = self._listed(fetch.address, fetch.text, fetch.opcode, fetch.place)
                schedule = Schedule(write_counter=_FETCHED, route="VMEM")
                self._add(partial(memory.fetch, fetch.text, self._reads_returned), listed, schedule)
        else:
            self._add(lambda: [self._flow_step(line, flow, is_pending)], listed, _FLOW_SCHEDULE)

    def _flow_step(self, line: Line, flow: re.Match[str] | None, is_pending: bool) -> Step:
        if line.text == "CF_END":
            return control.END
        opcode, target, pops = (flow[1], int(flow[2]), int(flow[3] or 0)) if flow else ("", 0, 0)
        if opcode in _LOOPS:
            return self._stack.loop(opcode, target)
        if opcode in ("JUMP", "ELSE"):
            return self._stack.jump(
                target, pops, "others" if opcode == "ELSE" else "pending" if is_pending else "same"
            )
        if opcode == "POP":
            return self._stack.pop(pops)
        if opcode == "PUSH":
            return self._stack.push()
        raise Unsupported(line.opcode)

    def _add_write(self, line: Line, listed: Listed) -> None:
        counter = _FETCHED if "ATOMIC" in line.text and self._reads_returned else None
        schedule = replace(_FLOW_SCHEDULE, write_counter=counter, route="VMEM")
        path = "FAST_PATH" if "STORE" in line.text else "COMPLETE_PATH"
        self._add(partial(memory.write, line.text, self._reads_returned), listed, schedule, path)

    def _add_alu_clause(self, match: re.Match[str], listed: Listed) -> None:
        kind, group = match[1], self._listing.bundles.get(int(match[2]), [])
        clause = self._clause(group, (int(match[3] or 0), int(match[4] or 0)))

        def start() -> list[Step]:
            if kind not in ("", "_PUSH_BEFORE", "_POP_AFTER") or not group:
                raise Unsupported(listed.opcode)
            return [self._stack.push()] if kind == "_PUSH_BEFORE" else []

        def steps(index: int) -> list[Step]:
            # The stack must stay right for the code that follows, even if this bundle is refused.
            pop = [self._stack.pop(1)] if kind == "_POP_AFTER" and index == len(group) - 1 else []
            return translator.steps(index) + pop

        # It keeps its sequencer until its last bundle.
        self._add(start, listed, replace(_FLOW_SCHEDULE, route="CLAUSE", rounds=len(group)))
        translator = bundles.Translator(clause)
        for index, bundle in enumerate(group):
            first = bundle.operations[0]
            place = next((each.place for each in bundle.operations if each.place[1]), first.place)
            text = bundles.describe(bundle, clause.has_trans)
            is_local = first.opcode.startswith("LDS_")
            schedule = Schedule(
                _BUNDLE_CLOCKS,
                write_counter=_QUEUED if is_local else None,
                wait_mask=1 << _QUEUED,
                route="LDS" if is_local else "ALU",
            )
            self._add(
                partial(steps, index), self._listed(bundle.address, text, first.opcode, place), schedule
            )
            self._is_mask_pending |= any(each.sets_mask for each in bundle.operations)


def _refuse(what: str) -> list[Step]:
    raise Unsupported(what)
