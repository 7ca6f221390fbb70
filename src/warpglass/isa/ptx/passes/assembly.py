"""Lays an allocated routine out as one list, with the code that calls and collectives need around them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from warpglass.isa.ptx.code import (
    PREDICATE,
    STACK_TOP,
    ZERO,
    Address,
    Block,
    Literal,
    Op,
    Operand,
    Origin,
    Register,
    Routine,
    argument_register,
    make,
    negation,
)
from warpglass.isa.ptx.passes.allocation import Allocation
from warpglass.isa.ptx.passes.effects import has_members
from warpglass.isa.ptx.passes.expansion import stages_of
from warpglass.isa.ptx.reading.calls import FRAME_ALIGNMENT
from warpglass.isa.ptx.types import round_up

STAGED_PREDICATE = Register(7, 1, PREDICATE)
_SCRATCH = Register(2)


@dataclass
class Code:
    """A routine, ready to be linked."""

    name: str
    ops: list[Op]  # Without their targets.
    targets: dict[int, list[int]]  # By index, as indexes.
    counts: dict[str, int]  # Of the registers in each file.
    stack_bytes: int


def _own(mnemonic: str, results: list[Register], sources: list[Operand], origin: Origin) -> Op:
    op = make(mnemonic, results, sources, origin)
    op.is_own = True
    return op


def _around_call(call: Op, saved: list[Register]) -> Iterator[Op]:
    """Every function uses the same registers, so the caller saves those that it still needs."""
    origin, top = call.origin, Register(STACK_TOP)
    size = Literal(round_up(4 * len(saved), FRAME_ALIGNMENT))
    for at, register in enumerate(saved):
        if register.file == PREDICATE:
            yield _own("selp.b32", [_SCRATCH], [Literal(1), ZERO, register], origin)
        word = _SCRATCH if register.file == PREDICATE else register
        yield _own("st.local.b32", [], [Address(top, 4 * at), word], origin)
    yield from [_own("add.s32", [top], [top, size], origin)] if saved else []
    yield call
    yield from [_own("sub.s32", [top], [top, size], origin)] if saved else []
    for at, register in enumerate(saved):
        word = _SCRATCH if register.file == PREDICATE else register
        yield _own("ld.local.b32", [word], [Address(top, 4 * at)], origin)
        if register.file == PREDICATE:
            yield _own("setp.ne.b32", [register], [_SCRATCH, ZERO], origin)


def _detour(op: Op, way_back: Block) -> list[Block]:
    """For a collective whose members are not all here. They may be at another, with other registers.

    So each brings its operands to the same registers, and one copy of the instruction serves them all.
    """

    def staged(operand: Operand, slot: int) -> Register:
        is_predicate = isinstance(operand, Register) and operand.file == PREDICATE
        count = operand.count if isinstance(operand, Register) else 2
        return STAGED_PREDICATE if is_predicate else replace(argument_register(2 * slot), count=count)

    sources = [staged(source, slot) for slot, source in enumerate(op.sources)]
    results = [staged(op.results[0], 0), STAGED_PREDICATE]
    if op.opcode == "vote":
        sources[0], results = STAGED_PREDICATE, results[:1]
    back = Block([_own("stage", op.results, [*results[: len(op.results)]], op.origin)], way_back)
    meet = _own("meet", [], [sources[-1]], op.origin)
    meet.targets = [back]
    common = replace(op, results=results, sources=list(sources), targets=[], is_own=True, awaited=())
    ops = [_own("stage", sources, op.sources, op.origin), meet, common, _own("part", [], [], op.origin)]
    return [Block(ops), back]


def assemble(routine: Routine, allocation: Allocation, version: int, has_independent_threads: bool) -> Code:
    ops: list[Op] = []
    places: dict[Block, int] = {}
    saves = {call: list(dict.fromkeys(saved)) for call, saved in allocation.saved.items()}
    blocks = list(routine.blocks)

    def jump(target: Block) -> None:
        ops.append(
            _own("bra", [], [], (ops[-1].origin if ops else Origin("", None, None))._replace(text="bra"))
        )
        ops[-1].targets = [target]

    for at, block in enumerate(blocks):  # Detours are added on the way.
        places[block] = len(ops)
        for op in block.ops:
            ops += _around_call(op, saves[op]) if op in saves else [op]
            if has_members(op) and not op.is_own and has_independent_threads:
                places[way_back := Block()] = len(ops)
                blocks += _detour(op, way_back)
                op.targets = [blocks[-2]]
            elif op.opcode == "brx":  # A table of branches follows it.
                table, op.targets, op.sources = op.targets, [], [*op.sources, Literal(len(op.targets))]
                for target in table:
                    jump(target)
        following = blocks[at + 1] if at + 1 < len(blocks) else None
        last = block.ops[-1] if block.ops else None
        if last and last.opcode == "bra" and last.guard and last.targets == [following] and block.follower:
            last.guard, last.targets = negation(last.guard), [block.follower]
        elif block.follower and block.follower is not following:
            jump(block.follower)
    targets = {at: [places[each] for each in op.targets] for at, op in enumerate(ops) if op.targets}
    for op in ops:
        op.targets, op.mnemonic = [], op.mnemonic or stages_of(op, version)[-1][-1]
    most_saved = max(map(len, saves.values()), default=0)
    stack_bytes = routine.frame_bytes + round_up(4 * most_saved, FRAME_ALIGNMENT)
    return Code(routine.name, ops, targets, allocation.counts, stack_bytes)
