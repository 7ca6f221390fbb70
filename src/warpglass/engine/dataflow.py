"""Which registers each instruction of a program reads and writes, and which may yet be read before it.

A set of registers is a number, with a bit for each place in the warp that the program names.
"""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

from warpglass.engine.effects import Effects, Operand
from warpglass.engine.places import place_of
from warpglass.records.execution import Decoded, Program, WordKind


def union(sets: Iterable[int]) -> int:
    return reduce(operator.or_, sets, 0)


@dataclass
class Step:
    decoded: Decoded
    effects: Effects
    inputs: dict[Operand, int]
    outputs: dict[int, Operand]
    guard: int  # Or the lane mask.

    @cached_property
    def reads(self) -> int:
        return union(self.inputs.values()) | self.guard

    @cached_property
    def writes(self) -> int:
        return union(self.outputs)

    @cached_property
    def masked_writes(self) -> int:
        """Those that leave the lanes outside the lane mask as they were."""
        return union(bit for bit, each in self.outputs.items() if each.is_vector and self.decoded.is_masked)

    @cached_property
    def targets(self) -> list[int]:
        return [number for kind, number in self.decoded.words if kind == WordKind.TARGET]

    @property
    def is_guarded(self) -> bool:
        return self.decoded.guard is not None or self.decoded.guard_negated

    def kills(self, within_mask: bool) -> int:
        """What it surely overwrites: in all lanes that reach it, or in those of the lane mask."""
        if self.is_guarded or self.effects.may_keep:
            return 0
        return self.writes if within_mask else self.writes & ~self.masked_writes


class Dataflow:
    def __init__(self, program: Program, effects: Sequence[Effects]) -> None:
        self._width = program.width
        self._bits: dict[int, int] = {}
        self.vectors = self.scalars = 0
        self.lane_mask = union(self._bit((WordKind.LANE_MASK, half)) for half in (0, 1))
        self.steps = [self._step(*pair) for pair in zip(program.instructions, effects, strict=True)]
        self.labels = {program.entry, len(effects), *(each for step in self.steps for each in step.targets)}
        self._live = {False: self._liveness(False)}
        self._live[True] = self._liveness(True)

    def live(self, index: int, within_mask: bool) -> int:
        """Before an instruction: in any lane, or in those that the lane mask has there."""
        return self._live[within_mask][index]

    def _bit(self, word: tuple[WordKind, int], part: int = 0, is_vector: bool = False) -> int:
        place = place_of(*word, self._width) + 4 * part * (self._width if is_vector else 1)
        bit = self._bits.setdefault(place, 1 << len(self._bits))
        if is_vector:
            self.vectors |= bit
        else:
            self.scalars |= bit
        return bit

    def _step(self, decoded: Decoded, effects: Effects) -> Step:
        def bit(operand: Operand) -> int:
            return self._bit(decoded.words[operand.word], operand.part, operand.is_vector)

        inputs = {each: bit(each) for each in effects.reads}
        outputs = {bit(each): each for each in effects.writes}
        guard = (self._bit(decoded.guard) if decoded.guard else 0) | self.lane_mask * decoded.is_masked
        return Step(decoded, effects, inputs, outputs, guard)

    def _liveness(self, within_mask: bool) -> list[int]:
        """Any instruction may fall through, as far as this knows."""
        live = [0] * (len(self.steps) + 1)
        has_grown = True
        while has_grown:
            has_grown = False
            for index in reversed(range(len(self.steps))):
                step = self.steps[index]
                if within_mask and step.writes & self.lane_mask:
                    now = self.live(index, within_mask=False)
                else:
                    later = live[index + 1] | union(live[target] for target in step.targets)
                    now = step.reads | later & ~step.kills(within_mask)
                has_grown |= now != live[index]
                live[index] = now
        return live
