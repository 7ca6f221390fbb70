"""Replaces branches to an exit, and branches around a few instructions, with guards."""

from dataclasses import replace

from warpglass.isa.ptx.code import FIRST_VIRTUAL, Block, Op, Register, Routine, negation
from warpglass.isa.ptx.passes import effects
from warpglass.isa.ptx.passes.flow import Liveness, predecessors, tidy

_MOST_GUARDED = 7  # Instructions on one side, beyond which a branch is cheaper.
_LONG = frozenset({"div", "rem", "rcp", "sqrt"})


def _lone_exit(block: Block | None) -> Op | None:
    is_lone = (
        block is not None and len(block.ops) == 1 and block.ops[0].opcode == "exit" and not block.follower
    )
    return block.ops[0] if block and is_lone else None


def exit_early(routine: Routine) -> None:
    """Compilers merge a kernel's returns, which would hide where the lanes that go on can meet."""
    for block in list(routine.blocks):
        branch = block.branch
        if branch and branch.opcode == "bra" and _lone_exit(branch.targets[0]):
            branch.opcode, branch.targets = "exit", []
        if end := _lone_exit(block.follower):
            block.follower = Block([replace(end)])
            routine.blocks.insert(routine.blocks.index(block) + 1, block.follower)
    tidy(routine)


def _can_guard(block: Block, predicate: Register) -> bool:
    for op in block.ops:
        is_simple = effects.is_arithmetic(op) or op.opcode in effects.LOADS | effects.STORES | {"exit"}
        is_long = op.opcode in _LONG and not op.has("approx")
        if not is_simple or is_long or op.guard or op.opcode in effects.ACROSS_LANES:
            return False
        if any(word == predicate.first or word < FIRST_VIRTUAL for word in op.writes()):
            return False
    return (
        sum(op.opcode != "mov" for op in block.ops) <= _MOST_GUARDED and len(block.ops) <= 3 * _MOST_GUARDED
    )


def predicate(routine: Routine) -> None:
    before, live = predecessors(routine.blocks), Liveness(routine)
    for block in routine.blocks:
        branch, near = block.branch, block.follower
        if branch is None or branch.guard is None or near is None:
            continue
        far = branch.targets[0]
        sides = {near: negation(branch.guard), far: branch.guard}
        short = {
            side: guard for side, guard in sides.items() if len(before[side]) == 1 and _can_guard(side, guard)
        }
        if len(short) == 2 and near.follower is far.follower is not None:
            join = near.follower
        elif near in short and near.follower in (far, None):
            join, short = far, {near: short[near]}
        elif far in short and far.follower in (near, None):
            join, short = near, {far: short[far]}
        else:
            continue
        block.ops.pop()
        kept = set(live.after[block])
        for side, guard in short.items():
            for op in side.ops:
                op.guard, op.fresh = guard, frozenset(op.writes()) - kept
                kept.update(op.writes())
            block.ops += side.ops
        block.follower = join
    tidy(routine)
