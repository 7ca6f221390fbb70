"""Instructions that take several handlers, such as VLIW bundles, and are still one row of the table.

The row's entry is a detour to a side table. There the prelude's handlers run, and then one that goes back to
the row's own.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from warpglass.engine.handler import HandlerBuilder
from warpglass.engine.handler_store import handlers_for
from warpglass.engine.state import GUARD_WORD, INSTRUCTION_SIZE, Instruction
from warpglass.native.structs import table_of
from warpglass.records.execution import Decoded

_ADDRESS_WORD = GUARD_WORD - 2  # And the next. They hold where to go: a side row, or a handler.


def _detour(machine: HandlerBuilder) -> None:
    machine.enter_prelude(_ADDRESS_WORD)


def _return(machine: HandlerBuilder) -> None:
    machine.leave_prelude(_ADDRESS_WORD)


class Preludes:
    """Changes `table`, and adds to `refusals`."""

    def __init__(
        self,
        instructions: Sequence[Decoded],
        table: np.ndarray,
        refusals: dict[int, str],
        width: int,
        words_of: Callable[[Decoded], Sequence[int]],
    ) -> None:
        owners = [index for index, each in enumerate(instructions) if each.prelude and index not in refusals]
        self._owners = [index for index in owners for _ in range(len(instructions[index].prelude) + 1)]
        if not owners:
            return
        plain = replace(instructions[owners[0]], words=(), guard=None, guard_negated=False, is_masked=False)
        there, back = (replace(plain, form=each.__name__, declare=each) for each in (_detour, _return))
        steps = [step for index in owners for step in (*instructions[index].prelude, back)]
        detour, *handlers = handlers_for([there, *steps], width)
        self._table = table_of(Instruction, len(steps))
        self._table["entry"] = [0 if isinstance(each, str) else each for each in handlers]
        self._table["words"] = [words_of(each) for each in steps]
        start = 0
        for index in owners:
            end = start + len(instructions[index].prelude)
            if why := next((each for each in handlers[start:end] if isinstance(each, str)), None):
                refusals[index] = why
            self._table["words"][end, _ADDRESS_WORD:GUARD_WORD] = _halves(int(table["entry"][index]))
            side = self._table.ctypes.data + start * INSTRUCTION_SIZE
            table["words"][index, _ADDRESS_WORD:GUARD_WORD] = _halves(side)
            table["entry"][index] = detour
            start = end + 1

    def owner_at(self, pc: int) -> int | None:
        """The instruction whose prelude has that row."""
        row = (pc - self._table.ctypes.data) // INSTRUCTION_SIZE if self._owners else -1
        return self._owners[row] if 0 <= row < len(self._owners) else None


def _halves(address: int) -> tuple[int, int]:
    return address & 0xFFFF_FFFF, address >> 32
