"""Finds the branches on which lanes can part, and makes them meet again.

A region is the code between such branches and their join. A lane that enters one notes who is with it, waits
for those at the join, and withdraws if it leaves another way, as by `break`. So `if` inside a loop joins in
the same round, and a loop joins where its exits meet. Code that ends in an early exit is in no region.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from warpglass.isa.ptx.code import (
    CONVERGENCE,
    FIRST_VIRTUAL,
    Block,
    Literal,
    Op,
    Origin,
    Register,
    Routine,
    make,
)
from warpglass.isa.ptx.passes import effects
from warpglass.isa.ptx.passes.flow import (
    Liveness,
    Loop,
    find_loops,
    insert_block,
    predecessors,
    tidy,
)
from warpglass.isa.ptx.reading.specials import PER_LANE
from warpglass.records.graphs import Dominators, reached

_ALL_LANES = Literal(0xFFFFFFFF)
_SAME_IN_ALL_LANES = ("global", "shared", "const", "param")  # What a load finds at one address.


@dataclass(eq=False)
class _Region:
    join: Block
    body: set[Block] = field(default_factory=set)
    heads: set[Block] = field(default_factory=set)  # Blocks whose last operation starts it.


class _Level:
    """A loop's body up to its latch, or a part of the routine that leads to one exit."""

    def __init__(
        self, members: set[Block], sink: Block, before: dict[Block, list[Block]], header: Block | None
    ):
        self.members, self._sink, self._before, self._header = members, sink, before, header
        self.tree = Dominators(sink, self._backward, self._forward)

    def _forward(self, block: Block) -> list[Block]:
        return [] if block is self._sink else [each for each in block.successors if each in self.members]

    def _backward(self, block: Block) -> list[Block]:
        earlier = [] if block is self._header else self._before[block]
        return [each for each in earlier if each in self.members and each is not self._sink]

    def region(self, starts: Sequence[Block]) -> _Region:
        join = self.tree.common(starts)
        return _Region(
            join, reached(starts, lambda block: () if block is join else self._forward(block)) - {join}
        )


class _Structure:
    def __init__(self, routine: Routine) -> None:
        self.loops = _normalised_loops(routine)
        before = predecessors(routine.blocks)
        tops = list(_top_levels(routine, before))
        self._levels = {loop: _Level(loop.body, loop.latches[0], before, loop.header) for loop in self.loops}
        self._around: dict[Block, list[Loop]] = defaultdict(list)  # Innermost first.
        for loop in self.loops:
            for block in loop.body:
                self._around[block].append(loop)
        self._top = {block: level for level in tops for block in level.members}

    def _level(self, block: Block, depth: int) -> _Level:
        around = self._around[block]
        return self._levels[around[depth]] if depth < len(around) else self._top[block]

    def regions_of(self, block: Block) -> Iterator[_Region]:
        """Those that it takes if the block's branch diverges."""
        level = self._level(block, 0)
        sides = [each for each in block.successors if each in level.members]
        if len(sides) > 1:
            region = level.region(sides)
            region.heads.add(block)
            yield region
            for inner in region.body:  # Even a uniform exit parts the lanes, if only some come to it.
                yield from self._left_from(inner, block)
        yield from self._left_from(block, block)

    def _left_from(self, block: Block, cause: Block) -> Iterator[_Region]:
        for depth, loop in enumerate(self._around[cause]):
            if all(each in loop.body for each in block.successors):
                return
            level = self._level(cause, depth + 1)
            exits = [each for inner in loop.body for each in inner.successors if each not in loop.body]
            inside = [each for each in exits if each in level.members]
            region = level.region(inside) if inside else _Region(loop.header)
            region.body |= loop.body
            yield region


def _normalised_loops(routine: Routine) -> list[Loop]:
    """Each gets a block before it and one latch, both empty, so that no join is a header."""
    before = predecessors(routine.blocks)
    for loop in find_loops(routine):
        insert_block(
            routine, [each for each in before[loop.header] if each not in loop.latches], loop.header, []
        )
        latch = Block([], loop.header)
        routine.blocks.insert(max(map(routine.blocks.index, loop.latches)) + 1, latch)
        for each in loop.latches:
            each.redirect(loop.header, latch)
    return find_loops(routine)


def _top_levels(routine: Routine, before: dict[Block, list[Block]]) -> Iterator[_Level]:
    """First all that leads to the exit with the most code before it, then likewise for the rest."""
    rest = set(routine.blocks)

    def ancestors(sink: Block) -> set[Block]:
        return reached([sink], lambda block: [each for each in before[block] if each in rest])

    ends = [block for block in routine.blocks if not block.successors]
    ends.sort(
        key=lambda end: (
            not end.ops or end.ops[-1].opcode != "trap",
            sum(len(each.ops) for each in ancestors(end)),
        )
    )
    for sink in reversed([*routine.blocks, *ends]):
        if sink in rest:
            members = ancestors(sink)
            rest -= members
            yield _Level(members, sink, before, None)


def _varies(op: Op) -> bool:
    """Whether its results can differ between lanes that agree on its sources."""
    if op.opcode == "special":
        return op.has(*PER_LANE)
    if op.opcode == "ld":
        return not op.has(*_SAME_IN_ALL_LANES)
    return not effects.is_arithmetic(op) and op.opcode not in (
        "vote",
        "redux",
        "activemask",
        "bar",
        "barrier",
    )


def _find_regions(routine: Routine, structure: _Structure) -> list[_Region]:
    """A word varies if it comes from one that does, or is set in a region and used outside."""
    live = Liveness(routine)
    readers = defaultdict(list)
    pending = []
    for block in routine.blocks:
        for op in block.ops:
            for word in op.reads():
                readers[word].append((block, op))
            pending += op.writes() if _varies(op) else []
    pending += [word for word in readers if word < FIRST_VIRTUAL]
    varying: set[int] = set()
    parted: set[Block] = set()
    regions: dict[Block, _Region] = {}
    while pending:
        word = pending.pop()
        if word in varying:
            continue
        varying.add(word)
        for block, op in readers[word]:
            pending += op.writes()
            if op.targets and block not in parted:
                parted.add(block)
                for found in structure.regions_of(block):
                    # A loop with no join has its header in that place.
                    region = regions.setdefault(found.join, _Region(found.join))
                    if not found.body <= region.body:
                        region.body |= found.body
                        pending += _escaping(region.body, live)
                    region.heads |= found.heads
    position = {block: index for index, block in enumerate(routine.blocks)}
    joined = [each for each in regions.values() if each.join not in each.body and not _only_exits(each.join)]
    return sorted(joined, key=lambda region: (len(region.body), position[region.join]))


def _escaping(body: set[Block], live: Liveness) -> set[int]:
    outside = {each for block in body for each in block.successors} - body
    written = {word for block in body for op in block.ops for word in op.writes()}
    return {word for block in outside for word in live.before[block] & written}


def _only_exits(block: Block) -> bool:
    return bool(block.ops) and block.ops[0].opcode == "exit" and block.ops[0].guard is None


def _origin_near(block: Block, text: str, is_at_end: bool = True) -> Origin:
    for _ in range(8):
        if block.ops or block.follower is None:
            break
        block, is_at_end = block.follower, False
    return block.ops[-is_at_end].origin._replace(text=text) if block.ops else Origin(text, None, None)


def _mark(routine: Routine, regions: list[_Region]) -> None:
    tokens = {region: routine.register(1, CONVERGENCE) for region in regions}

    def marker(opcode: str, region: _Region, near: Block) -> Op:
        token: list[Register] = [tokens[region]]
        return make(
            opcode, token * (opcode == "fork"), token * (opcode != "fork"), _origin_near(near, opcode)
        )

    before = predecessors(routine.blocks)
    for region in regions:
        region.heads -= region.body
        sources = [each for each in before[region.join] if each in region.body or each in region.heads]
        wait = make("join", [], [tokens[region]], _origin_near(region.join, "join", is_at_end=False))
        block = insert_block(routine, sources, region.join, [wait])
        before[region.join] = [block, *(each for each in before[region.join] if each not in sources)]
        for other in regions:
            if region.join in other.body and any(
                each in other.body or each in other.heads for each in sources
            ):
                other.body.add(block)
        region.body.add(block)
    within = defaultdict(list)
    for region in regions:
        for block in region.body:
            within[block].append(region)
    headed = {block: region for region in regions for block in region.heads}
    for block in list(routine.blocks):
        inside = [headed[block], *within[block]] if block in headed else within[block]
        for successor in block.successors:
            left = [each for each in inside if each not in within[successor] and each.join is not successor]
            entered = [each for each in reversed(within[successor]) if each not in inside]
            ops = [marker("withdraw", each, block) for each in left if not _only_exits(successor)]
            ops += [marker("fork", each, block) for each in entered]
            if ops:
                insert_block(routine, [block], successor, ops)
        if block in headed:
            block.ops.insert(-1, marker("fork", headed[block], block))


def _let_others_run(routine: Routine, loops: list[Loop]) -> None:
    """A loop that polls makes way for other paths. That can break a join, so whole-warp work waits again."""
    polling = [loop for loop in loops if any(effects.polls(op) for block in loop.body for op in block.ops)]
    for loop in polling:
        loop.header.ops.insert(0, make("yield", [], [], _origin_near(loop.header, "yield", is_at_end=False)))
    for block in routine.blocks if polling else ():
        at = next((at for at, op in enumerate(block.ops) if op.has("aligned")), None)
        if at is not None:
            block.ops.insert(at, make("bar.warp.sync", [], [_ALL_LANES], block.ops[at].origin))
            block.ops[at].is_own = True


def _meet_after_calls(routine: Routine) -> None:
    for block in routine.blocks:
        for at in reversed([at for at, op in enumerate(block.ops) if op.has("indirect")]):
            token, origin = routine.register(1, CONVERGENCE), block.ops[at].origin
            block.ops[at : at + 1] = (
                make("fork", [token], [], origin),
                block.ops[at],
                make("join", [], [token], origin),
            )


def reconverge(routine: Routine, has_independent_threads: bool) -> None:
    structure = _Structure(routine)
    regions = _find_regions(routine, structure)
    if has_independent_threads:
        _let_others_run(routine, structure.loops)
    _mark(routine, regions)
    _meet_after_calls(routine)
    tidy(routine)
