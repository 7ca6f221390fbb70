"""How a handler passes from warp to warp of a gang, on to the next instruction, and back to its driver.

A gang is a list of warps of one block at one instruction. A handler does its work for each in turn, so the
host overlaps their latencies and finds the operands once. A lone warp is a gang of one.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from warpglass.engine.emitter import POINTER, Fields, Memory, when
from warpglass.engine.state import INSTRUCTION_SIZE, Context, Instruction, Warp
from warpglass.lanes.values import S32, S64, U64, Value, constant
from warpglass.native.primitives import CHAINED_CONVENTION
from warpglass.records.execution import Event

_SIGNATURE = ir.FunctionType(U64.llvm(), [POINTER] * 4)
_LONGEST_LOOP = 1500  # In instructions of IR. A loop around more gains nothing, and is slow to compile.
_EFFECTS = ("store", "store atomic", "atomicrmw", "cmpxchg", "fence", "call", "ret")


def new_handler(module: Any, name: str) -> Any:
    function = ir.Function(module, _SIGNATURE, name)
    function.calling_convention = CHAINED_CONVENTION
    function.attributes.add("nounwind")
    return function


class Chain:
    """The frame of `function`, which is `handler` or a part of it that takes one warp over."""

    def __init__(self, function: Any, handler: Any) -> None:
        self._function, self._handler = function, handler
        self.builder = builder = ir.IRBuilder(function.append_basic_block())
        first, instruction, leader, context = function.args
        self._body, self._done = function.append_basic_block(), function.append_basic_block()
        builder.branch(self._body)
        builder.position_at_end(self._body)
        self._current = builder.phi(POINTER)
        self._current.add_incoming(first, function.entry_basic_block)
        self.warp = Fields(Warp, Memory(builder, self._current))
        self.leader = Fields(Warp, Memory(builder, leader))
        self.instruction = Fields(Instruction, Memory(builder, instruction))
        self.context = Fields(Context, Memory(builder, context))
        self._taken: list[tuple[Any, Value]] = []
        self._events: set[int] = set()

    @contextmanager
    def once(self) -> Iterator[None]:
        """For what is the same in all the gang's warps, and safe to read whether or not they need it."""
        with self.builder.goto_entry_block():
            yield

    def go_on(self) -> None:
        self.builder.branch(self._done)

    def branch(self, distance: Value) -> None:
        self._taken.append((block := self.builder.append_basic_block(), distance))
        self.builder.branch(block)

    def hand_over(self, part: Any) -> None:
        self._jump(part, self.warp.memory, self.instruction.memory)

    def enter(self, record: Memory, entry: Value | None = None) -> None:
        """Takes the whole gang to a row of a table."""
        entry = Fields(Instruction, record)["entry"] if entry is None else entry
        self._jump(self.builder.inttoptr(entry.ir, _SIGNATURE.as_pointer()), self.leader.memory, record)

    def stop(self, event: int, record: Memory | None = None) -> None:
        self._events.add(event)
        self.warp["pc"] = (record or self.instruction.memory).address
        if event != Event.NONE:
            self.context["stopped_warp"] = self.warp.memory.address
            self.context["stopped_at"] = self.instruction.memory.address
            self.context["stopped_handler"] = Memory(self.builder, self._handler).address
        self.builder.ret(constant(self.builder, event, U64).ir)

    def close(self) -> None:
        # The driver tells by the event alone whether a gang is in the middle of a branch.
        assert not self._taken or self._events <= {Event.DIVERGE}
        steps = [step for block in self._function.blocks for step in block.instructions]
        loops = len(steps) < _LONGEST_LOOP and self._function is self._handler
        is_idle = not self._taken and not any(step.opname in _EFFECTS for step in steps)
        for block, distance in self._taken:
            self.builder.position_at_end(block)
            target = self.instruction.memory + distance.view(S32)
            budget = self.context["budget"] - (distance.view(S32) <= 0).to(U64)
            self.context["budget"] = budget
            self._pass_on(target, loops)
            with when(budget.view(S64) < 0, likely=False):
                self.stop(Event.BUDGET, target)
            self.enter(target)
        self.builder.position_at_end(self._done)
        following = self.instruction.memory + INSTRUCTION_SIZE
        if not is_idle:
            self._pass_on(following, loops)
        self.enter(following)

    def _pass_on(self, destination: Memory, loops: bool) -> None:
        """Falls through after the last warp."""
        if self._taken:  # The leader's way is the gang's.
            self.warp["pc"] = destination.address
            with when(self.leader["pc"] != destination.address, likely=False):
                self.stop(Event.PARTED, destination)
        follower = self.warp["follower"]
        with when(follower != 0):
            warp = Memory.at(follower)
            if loops:
                self._current.add_incoming(warp.pointer, self.builder.block)
                self.builder.branch(self._body)
            else:
                self._jump(self._handler, warp, self.instruction.memory)

    def _jump(self, callee: Any, warp: Memory, record: Memory) -> None:
        arguments = [warp.pointer, record.pointer, self.leader.memory.pointer, self.context.memory.pointer]
        self.builder.ret(self.builder.call(callee, arguments, cconv=CHAINED_CONVENTION, tail="musttail"))
