"""A cost that the counters show, before it is known whether removing it helps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from warpglass.analysis.advice.suppositions import Supposition
from warpglass.analysis.facts import Facts
from warpglass.devices.schema import Route
from warpglass.records.counters import Count
from warpglass.records.execution import Program, Role, Schedule
from warpglass.report.results import Instruction, Result, culprit
from warpglass.report.words import count, place, ratio


@dataclass(frozen=True)
class Finding:
    kind: str
    title: str
    finding: str
    change: str
    premise: str
    supposition: Supposition
    stake: float  # A rough share of the time that it could save, to choose which are simulated.
    rows: Sequence[int] = ()
    worst: Instruction | None = None
    # Waste that the report shows, so that a reader is glad to hear that it does not matter.
    is_conspicuous: bool = True


@dataclass(frozen=True)
class Evidence:
    facts: Facts
    result: Result
    program: Program

    @property
    def code(self) -> Sequence[Instruction]:
        return self.result.instructions

    @cached_property
    def running_cycles(self) -> float:
        return max(self.facts.cycles - self.facts.overhead_cycles, 1)

    def busy(self, *resources: str) -> float:
        """The share of the running time for which the busiest of these, or of all, is at work."""
        named = (b for b in self.result.bounds if b.resource in resources or not resources)
        return max((b.cycles for b in named if b.resource != "overhead"), default=0) / self.running_cycles

    def stalled(self, *states: str) -> float:
        return ratio(sum(self.result.stalls[state] for state in states), self.facts.warp_cycles)

    def counted(self, what: Count, row: int) -> int:
        return int(self.facts.measurement.counts[row, what])

    def role(self, row: int) -> Role:
        return self.program.instructions[row].role

    def schedule(self, row: int) -> Schedule:
        return self.program.instructions[row].schedule

    def has_result(self, row: int) -> bool:
        """Of an access: whether anything can wait for it to give a value."""
        schedule = self.schedule(row)
        is_counted = bool(schedule.raises) and "store" not in self.code[row].opcode.lower()
        return schedule.write_counter is not None or bool(schedule.writes) or is_counted

    def route(self, row: int) -> Route | None:
        decoded = self.program.instructions[row]
        return self.facts.device.route(decoded.schedule.route or decoded.listed.opcode, decoded.modifiers)

    def rows(self, test: Callable[[int, Instruction], object]) -> list[int]:
        """Of the instructions that were executed."""
        return [row for row, each in enumerate(self.code) if each.executed and test(row, each)]

    def total(self, rows: Sequence[int], cost: Callable[[Instruction], int]) -> int:
        return sum(cost(self.code[row]) for row in rows)

    def worst(self, rows: Sequence[int], cost: Callable[[Instruction], int]) -> Instruction:
        return culprit([self.code[row] for row in rows], cost)

    def others(self, rows: Sequence[int], worst: Instruction) -> str:
        """A sentence on the further lines with the same cost, if there are any."""
        lines = {(each.file, each.line): each for each in (self.code[row] for row in rows)}
        for known in ((worst.file, worst.line), (None, None)):
            lines.pop(known, None)
        if len(lines) == 1:
            return f" So does {place(*lines.values())}."
        return f" So do {count(len(lines), 'other line')}." if lines else ""
