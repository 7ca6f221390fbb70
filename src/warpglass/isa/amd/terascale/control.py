"""The control-flow instructions, and the stack of lane masks that they keep.

The code is structured, so each instruction always sees the stack at one depth, and its entries can be fixed
uniform registers. An `if` saves one mask. A loop saves that of the lanes that entered it, of those that broke
out, and of those that have left this round in either way.
"""

from dataclasses import dataclass

from warpglass.errors import Unsupported
from warpglass.isa.amd.terascale.steps import MASK, PENDING_MASK, Call, Step, Word, read_mask, write_mask
from warpglass.lanes.machine import Machine
from warpglass.lanes.values import Value, select
from warpglass.records.execution import Event, Role, WordKind

_UNIFORM_REGISTERS = 256
_ENTERED, _BROKEN, _LEFT = 1, 2, 3  # The words of a loop's instructions, after the mask. The target follows.


def _jump_if(machine: Machine, condition: Value, index: int) -> None:
    machine.jump(select(condition, machine.active, 0), machine.word(index))


def _restored(machine: Machine, is_in_loop: bool) -> Value:
    """Word 1 is the entry of the stack, and word 2 the lanes that have left the loop's round."""
    return read_mask(machine, 1) & ~read_mask(machine, 2) if is_in_loop else read_mask(machine, 1)


def nothing(machine: Machine) -> None:
    """A clause's start only takes time."""


def _push(machine: Machine) -> None:
    write_mask(machine, 0, machine.enabled)


def _pop(machine: Machine, is_in_loop: bool) -> None:
    write_mask(machine, 0, _restored(machine, is_in_loop))


def _skip(machine: Machine, is_in_loop: bool, pops: bool, source: str) -> None:
    """JUMP and ELSE: on with the new lanes, or past their code if there are none."""
    if source == "others":
        lanes = _restored(machine, is_in_loop) & ~machine.enabled
    else:
        lanes = read_mask(machine, 4) if source == "pending" else machine.enabled
    write_mask(machine, 0, select(lanes == 0, _restored(machine, is_in_loop), lanes) if pops else lanes)
    _jump_if(machine, lanes == 0, 3)


def _start_loop(machine: Machine) -> None:
    write_mask(machine, _ENTERED, machine.enabled)
    for index in (_BROKEN, _LEFT):
        write_mask(machine, index, machine.enabled.constant(0))
    _jump_if(machine, machine.enabled == 0, 4)


def _leave_round(machine: Machine, breaks: bool) -> None:
    left = read_mask(machine, _LEFT) | machine.enabled
    if breaks:
        write_mask(machine, _BROKEN, read_mask(machine, _BROKEN) | machine.enabled)
    write_mask(machine, _LEFT, left)
    write_mask(machine, 0, left.constant(0))
    _jump_if(machine, left == read_mask(machine, _ENTERED), 4)


def _end_loop(machine: Machine) -> None:
    entered, broken = read_mask(machine, _ENTERED), read_mask(machine, _BROKEN)
    write_mask(machine, _LEFT, broken)
    write_mask(machine, 0, select(entered == broken, entered, entered & ~broken))
    _jump_if(machine, entered != broken, 4)


def _end(machine: Machine) -> None:
    machine.leave(Event.EXIT)


END = Step(Call(_end), role=Role.BRANCH, is_masked=False)


@dataclass(frozen=True)
class _Entry:
    masks: tuple[Word, ...]

    @property
    def is_loop(self) -> bool:
        return len(self.masks) > 1


class Stack:
    """Gives the steps of control-flow instructions, which must come in order. Targets are their addresses."""

    def __init__(self) -> None:
        self._entries: list[_Entry] = []

    def push(self) -> Step:
        return Step(Call(_push), self._add(1))

    def pop(self, count: int) -> Step:
        words = self._restoring(count)
        del self._entries[-count:]
        return Step(Call(_pop, (self._is_in_loop,)), words)

    def jump(self, target: int, pops: int, source: str) -> Step:
        """The new lanes are the "pending" ones, the "others" or the "same"."""
        if source == "others" and pops > 1:
            raise Unsupported("an ELSE that pops several entries")
        words = *self._restoring(max(pops, 1)), (WordKind.TARGET, target), PENDING_MASK
        return Step(Call(_skip, (self._is_in_loop, bool(pops), source)), words, Role.BRANCH)

    def loop(self, opcode: str, target: int) -> Step:
        masks = self._add(3) if opcode == "LOOP_START_DX10" else self._innermost_loop()
        form = {"LOOP_START_DX10": Call(_start_loop), "END_LOOP": Call(_end_loop)}.get(opcode)
        if opcode == "END_LOOP" and not self._entries.pop().is_loop:
            raise Unsupported("a loop that ends inside an if")
        form = form or Call(_leave_round, (opcode == "LOOP_BREAK",))
        return Step(form, (MASK, *masks, (WordKind.TARGET, target)), Role.BRANCH)

    @property
    def _is_in_loop(self) -> bool:
        return any(each.is_loop for each in self._entries)

    def _innermost_loop(self) -> tuple[Word, ...]:
        if not self._is_in_loop:
            raise Unsupported("a loop's instruction outside any loop")
        return next(each.masks for each in reversed(self._entries) if each.is_loop)

    def _restoring(self, count: int) -> tuple[Word, Word, Word]:
        if not 0 < count <= len(self._entries) or any(each.is_loop for each in self._entries[-count:]):
            raise Unsupported("a pop that no push matches")
        return MASK, self._entries[-count].masks[0], self._innermost_loop()[-1] if self._is_in_loop else MASK

    def _add(self, count: int) -> tuple[Word, ...]:
        first = 1 + sum(len(each.masks) for each in self._entries)  # After the pending mask.
        if 2 * (first + count) > _UNIFORM_REGISTERS:
            raise Unsupported("control flow that is nested so deeply")
        self._entries.append(
            _Entry(tuple((WordKind.UNIFORM_REGISTER, 2 * (first + at)) for at in range(count)))
        )
        return self._entries[-1].masks
