"""Shortens a program for `run`: an instruction is folded into those that use its results, or dropped.

The result is still a table of forms and words. It makes the same accesses in the same order.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from warpglass.engine import folded_forms
from warpglass.engine.dataflow import Dataflow, Step, union
from warpglass.engine.effects import Kind, Operand, effects_of
from warpglass.engine.state import GUARD_WORD
from warpglass.records.execution import Decoded, Program, WordKind

# Longer forms gain a little more, but each would serve only one kernel.
_MOST_PARTS = 4
_MOST_HEAVY = 2  # Parts that compute in every lane, unless the last is an access.
_PASSES = 3  # A result that is no longer stored may have stood in the way of another.
_NUMBERS = (WordKind.LITERAL, WordKind.TARGET)
_STOPS = (Kind.EXIT, Kind.CONTROL)


class _Member(NamedTuple):
    step: Step
    # For an operand, which member computes it (counted from the row's end, so negative), and as which result.
    wires: Mapping[Operand, tuple[int, Operand]] = {}

    def open_inputs(self) -> dict[Operand, int]:
        return {operand: bit for operand, bit in self.step.inputs.items() if operand not in self.wires}


_Row = list[_Member]  # The last is the instruction itself. A row that has been dropped is empty.


def folded(program: Program) -> Program | None:
    """None if the kernel can reach an instruction whose effects are not known, such as an indirect jump."""
    program, effects = _without_unreached(program), []
    for decoded in program.instructions:
        if (each := effects_of(decoded, program.width)) is None:
            return None
        effects.append(each)
    flow = Dataflow(program, effects)
    folder = _Folder(flow)
    for _ in range(_PASSES):
        for index in reversed(range(len(effects))):
            folder.try_to_fold(index)
    return _compacted(program, flow, folder.rows)


def _without_unreached(program: Program) -> Program:
    """A program starts with the functions of its whole module, whether or not the kernel calls them."""
    first, code = program.entry, program.instructions
    if any(kind == WordKind.TARGET and n < first for each in code[first:] for kind, n in each.words):
        return program
    return replace(program, instructions=(*map(_idle, code[:first]), *code[first:]))


class _Folder:
    """Reads only ever move between one label and the next, so what is live at a label stays as it was."""

    def __init__(self, flow: Dataflow) -> None:
        self._flow = flow
        self.rows: list[_Row] = [[_Member(step)] for step in flow.steps]
        self._reads = [step.reads for step in flow.steps]
        # These can be read in lanes that are elsewhere, or in another way than they were written.
        crossing = union(step.reads for step in flow.steps if step.effects.mixes_lanes)
        self._kept = crossing | flow.lane_mask | flow.vectors & flow.scalars

    def try_to_fold(self, index: int) -> None:
        step, producer = self._flow.steps[index], self.rows[index]
        if not producer or step.effects.kind != Kind.PURE or step.is_guarded or step.writes & self._kept:
            return
        users = self._users(index)
        if users is None or (len(users) > 1 and _heavy(producer)):
            return
        rows = {at: _with_producer(self.rows[at], producer, results) for at, results in users.items()}
        if all(rows.values()):
            self.rows[index] = []
            for at, row in rows.items():
                self.rows[at] = row
                self._reads[at] = self._reads[at] & ~users[at] | self._reads[index]

    def _users(self, index: int) -> dict[int, int] | None:
        """Which rows read which of its results. None unless each of them could compute those again."""
        flow, step = self._flow, self._flow.steps[index]
        reads, reads_mask = self._reads[index], any(each.step.effects.reads_mask for each in self.rows[index])
        users: dict[int, int] = {}
        pending, within_mask, is_stale = step.writes, step.decoded.is_masked, False
        while pending:
            index += 1
            if index in flow.labels:
                return None if pending & flow.live(index, within_mask) else users
            if not self.rows[index]:
                continue
            other = flow.steps[index]
            if used := pending & self._reads[index]:
                if is_stale or used & other.guard:
                    return None
                users[index] = used
            pending &= ~other.kills(within_mask)
            is_stale |= other.writes & (pending | reads) != 0
            within_mask &= not other.writes & flow.lane_mask
            if other.effects.kind in _STOPS:
                if any(pending & flow.live(target, within_mask) for target in other.targets):
                    return None
                # Fewer lanes may go on, and others may first change the scalars that they all share.
                is_stale |= reads_mask
                is_stale |= other.effects.kind == Kind.CONTROL and reads & flow.scalars != 0
        return users


def _with_producer(row: _Row, producer: _Row, results: int) -> _Row:
    """The row, computing these of its inputs itself; or an empty one if it should not."""
    step = producer[-1].step
    longer = [
        _Member(each.step, {operand: (at - len(row), result) for operand, (at, result) in each.wires.items()})
        for each in producer
    ]
    for member in row:
        wired = {operand: bit for operand, bit in member.open_inputs().items() if bit & results}
        if union(wired.values()) & step.masked_writes and not member.step.decoded.is_masked:
            return []
        wires = {operand: (-len(row) - 1, step.outputs[bit]) for operand, bit in wired.items()}
        longer.append(_Member(member.step, {**member.wires, **wires}))
    kind = row[-1].step.effects.kind
    is_worth_it = kind == Kind.ACCESS or (kind == Kind.PURE and _heavy(longer) <= _MOST_HEAVY)
    fits = len(longer) <= _MOST_PARTS and sum(map(len, _words_of(longer))) <= GUARD_WORD
    return longer if is_worth_it and fits else []


def _heavy(row: _Row) -> int:
    return sum(not member.step.effects.is_light for member in row)


def _words_of(row: _Row) -> list[list[int]]:
    """Those that each member still needs: numbers, and the places that it really reads and writes."""
    needed = []
    for member in row:
        effects, words = member.step.effects, member.step.decoded.words
        operands = [*member.open_inputs(), *(effects.writes if member is row[-1] else ())]
        numbers = {index for index in effects.words if words[index][0] in _NUMBERS}
        needed.append(sorted(numbers | {operand.word for operand in operands}))
    return needed


def _compacted(program: Program, flow: Dataflow, rows: list[_Row]) -> Program:
    # Lanes and warps that stood at different places must still, or they would run in another order.
    # So where all is dropped between one such place and the next, an idle row stays.
    stays, start = [bool(row) for row in rows], None
    for index, step in enumerate(flow.steps):
        if start is not None and (index in flow.labels or step.effects.kind in _STOPS):
            stays[start] = True
        if rows[index]:
            start = None
        elif index in flow.labels or flow.steps[index - 1].effects.kind in _STOPS:
            start = index
    places = [0, *accumulate(stays)]
    instructions = []
    for row, step, does_stay in zip(rows, flow.steps, stays, strict=True):
        if does_stay:
            decoded = _decoded(row) if row else _idle(step.decoded)
            words = ((kind, places[n] if kind == WordKind.TARGET else n) for kind, n in decoded.words)
            instructions.append(replace(decoded, words=tuple(words)))
    return replace(program, instructions=tuple(instructions), entry=places[program.entry])


def _decoded(row: _Row) -> Decoded:
    if len(row) == 1:
        return row[0].step.decoded
    parts: list[folded_forms.Part] = []
    words: list[tuple[WordKind, int]] = []
    for member, needed in zip(row, _words_of(row), strict=True):
        decoded = member.step.decoded
        moved = tuple((index, at) for at, index in enumerate(needed, len(words)))
        wires = sorted((operand, len(row) + at, result) for operand, (at, result) in member.wires.items())
        parts.append(folded_forms.Part(decoded.form, decoded.is_masked, moved, tuple(wires)))
        words += [decoded.words[index] for index in needed]
    declare = partial(folded_forms.declare, parts, [member.step.decoded.declare for member in row])
    return replace(row[-1].step.decoded, form=tuple(parts), declare=declare, words=tuple(words))


def _idle(decoded: Decoded) -> Decoded:
    return replace(
        decoded,
        form="idle",
        declare=lambda _: None,
        words=(),
        guard=None,
        guard_negated=False,
        is_masked=False,
        refusal=None,
        prelude=(),
    )
