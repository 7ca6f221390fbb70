"""The shape of a routine: its order, dominators and loops, and which words are live where."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from warpglass.isa.ptx.code import FIRST_VIRTUAL, Block, Op, Routine
from warpglass.records.graphs import Dominators, reached


def successors(block: Block) -> list[Block]:
    return block.successors


def predecessors(blocks: Iterable[Block]) -> dict[Block, list[Block]]:
    found = defaultdict(list)
    for block in blocks:
        for successor in block.successors:
            found[successor].append(block)
    return found


@dataclass(eq=False)
class Loop:
    header: Block
    latches: list[Block]
    body: set[Block] = field(default_factory=set)


def find_loops(routine: Routine) -> list[Loop]:
    """The natural ones, each before any that holds it."""
    before = predecessors(routine.blocks)
    tree = Dominators(routine.blocks[0], successors, before.__getitem__)
    loops = []
    for header in routine.blocks:
        later = [each for each in before[header] if tree.rank[each] <= tree.rank[header]]
        if latches := [each for each in later if tree.common([header, each]) is header]:
            body = reached([header, *latches], lambda block: () if block is header else before[block])  # noqa: B023
            loops.append(Loop(header, latches, body))
    return sorted(loops, key=lambda loop: len(loop.body))


def tidy(routine: Routine) -> None:
    """Drops blocks that are empty or not reached, and joins those that always run one after the other."""

    def beyond(block: Block) -> Block:
        passed = set()
        while not block.ops and block.follower and block not in passed:
            passed.add(block)
            block = block.follower
        return block

    for block in routine.blocks:
        for successor in block.successors:
            block.redirect(successor, beyond(successor))
        if block.branch and block.branch.targets == [block.follower]:
            block.ops.pop()
    live = reached(routine.blocks[:1], successors)
    before = predecessors(block for block in routine.blocks if block in live)
    for block in routine.blocks:
        while block in live and not block.branch and block.follower not in (None, block):
            follower = block.follower
            if follower is None or len(before[follower]) > 1:
                break
            block.ops += follower.ops
            block.follower = follower.follower
            live.remove(follower)
    routine.blocks = [block for block in routine.blocks if block in live]


def step_back(live: set[int], op: Op) -> None:
    """From the words that are live after an operation to those before it."""
    live.difference_update(op.kills())
    live.update(op.reads())


class Liveness:
    def __init__(self, routine: Routine) -> None:
        blocks = routine.blocks
        self.before: dict[Block, set[int]] = {}
        killed = {}
        for block in blocks:
            exposed: set[int] = set()
            for op in reversed(block.ops):
                step_back(exposed, op)
            self.before[block] = {word for word in exposed if word >= FIRST_VIRTUAL}
            killed[block] = {word for op in block.ops for word in op.kills()}
        earlier = predecessors(blocks)
        self.after: Mapping[Block, set[int]] = {block: set() for block in blocks}
        pending = dict.fromkeys(blocks)
        while pending:
            block, _ = pending.popitem()
            for predecessor in earlier[block]:
                if new := self.before[block] - self.after[predecessor]:
                    self.after[predecessor].update(new)
                    self.before[predecessor].update(new - killed[predecessor])
                    pending[predecessor] = None


def insert_block(routine: Routine, sources: Collection[Block], target: Block, ops: list[Op]) -> Block:
    """Puts a new block on the edges from `sources` to `target`, where it breaks no fall-through if it can."""
    blocks, new = routine.blocks, Block(ops, target)
    at = blocks.index(target)
    falling = next((each for each in sources if each.follower is target and each.branch), None)
    if blocks[at - 1] not in sources and falling:
        at = blocks.index(falling) + 1
    elif blocks[at - 1] not in sources and blocks[at - 1].follower is target:
        at = len(blocks)
    blocks.insert(at, new)
    for source in sources:
        source.redirect(target, new)
    return new
