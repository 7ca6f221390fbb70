"""A form that computes some of its own operands, by the forms of the instructions that would have."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from warpglass.engine.effects import Operand
from warpglass.lanes.machine import Machine
from warpglass.lanes.values import U32, Value, constant


class Part(NamedTuple):
    """One instruction of a folded form. Only the last one's results are stored."""

    form: Hashable
    is_masked: bool
    words: tuple[tuple[int, int], ...]  # Where each word that it still needs is in the row.
    wires: tuple[tuple[Operand, int, Operand], ...]  # An operand, an earlier part, and that one's result.


def declare(parts: Sequence[Part], declarations: Sequence[Callable[[Any], None]], machine: Machine) -> None:
    results: list[dict[Operand, Value]] = []
    for part, declaration in zip(parts, declarations, strict=True):
        given = {operand: results[source][result] for operand, source, result in part.wires}
        view = (_Consumer if len(results) == len(parts) - 1 else _Producer)(machine, part, given)
        declaration(view)
        results.append(view.results)


class _Consumer:
    """The machine as a part sees it."""

    def __init__(self, machine: Machine, part: Part, given: dict[Operand, Value]) -> None:
        self._machine, self._part, self._given = machine, part, given
        self._words: dict[int, Value] = {}
        self.results: dict[Operand, Value] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._machine, name)

    def word(self, index: int) -> Value:
        if index not in self._words:
            moved = dict(self._part.words).get(index)
            unused = constant(self._machine.builder, 0, U32)
            self._words[index] = unused if moved is None else self._machine.word(moved)
        return self._words[index]

    def read_register(self, place: Value, index: int = 0) -> Value:
        value = self._given.get(self._operand(place, index, True))
        return self._machine.read_register(place, index) if value is None else value

    def read_scalar(self, place: Value, index: int = 0) -> Value:
        value = self._given.get(self._operand(place, index, False))
        return self._machine.read_scalar(place, index) if value is None else value

    def _operand(self, place: Value, index: int, is_vector: bool) -> Operand:
        """The sink is word -1."""
        return Operand(next((at for at, each in self._words.items() if each is place), -1), index, is_vector)


class _Producer(_Consumer):
    @property
    def enabled(self) -> Value:
        return self._machine.read_state("lane_mask") if self._part.is_masked else self._machine.active

    def write_register(self, place: Value, index: int, value: Value) -> None:
        self.results[self._operand(place, index, True)] = value.view(U32).spread(self._machine.width)

    def write_scalar(self, place: Value, index: int, value: Value) -> None:
        self.results[self._operand(place, index, False)] = value.view(U32)

    write_predicate = write_scalar
