"""What the checker reads from a program's shape: its loops, and where its branches meet again."""

from collections import defaultdict
from collections.abc import Sequence

from warpglass.records.execution import Decoded, Role, WordKind
from warpglass.records.graphs import Dominators, reached

_MEETINGS = ("barrier", "collective", "warp_barrier")
_ENDS = ("EXIT", "RET", "BPT", "BRX")
_END = -1


def target_of(decoded: Decoded) -> int | None:
    targets = (number for kind, number in decoded.words if kind == WordKind.TARGET)
    return next(targets, None) if decoded.role == Role.BRANCH else None


def loops(instructions: Sequence[Decoded]) -> list[range]:
    """From each backward branch's target to the branch, the shortest first."""
    targets = enumerate(map(target_of, instructions))
    found = [range(start, last + 1) for last, start in targets if start is not None and start <= last]
    return sorted(found, key=len)


def joins(instructions: Sequence[Decoded], kernel: str) -> list[tuple[int, list[int]]]:
    """Instructions, each with the barriers and collectives that a thread has gone round if it runs it early.

    That is the last work which follows a meeting on every path. A thread that merely returns never runs it.
    """
    # Only in the kernel's own code, since a thread can pass through a function and meet others in it later.
    own = (
        (index, each.semantics) for index, each in enumerate(instructions) if each.listed.function == kernel
    )
    meetings = [index for index, told in own if told and told.kind in _MEETINGS]
    if not meetings:
        return []
    after = {index: _successors(instructions, index) for index in range(len(instructions))}
    after[_END] = []
    before = defaultdict(list)
    for index, successors in after.items():
        for successor in successors:
            before[successor].append(index)
    tree = Dominators(_END, before.__getitem__, after.__getitem__)
    last_work: dict[int, int | None] = {_END: None}
    for index in sorted(tree.rank, key=tree.rank.__getitem__, reverse=True)[1:]:
        later = last_work[tree.parent[index]]
        last_work[index] = index if later is None and _is_work(instructions[index]) else later
    awaiting = defaultdict(list)
    for index in meetings:
        if (join := last_work.get(index)) is not None:
            awaiting[join].append(index)
    onward = {join: reached([join], after.__getitem__) for join in awaiting}
    found = [
        (join, [each for each in indexes if each not in onward[join]]) for join, indexes in awaiting.items()
    ]
    return [each for each in found if each[1]]


def _successors(instructions: Sequence[Decoded], index: int) -> list[int]:
    """A call comes back. A return and an indirect jump count as the end, since they may go anywhere."""
    decoded = instructions[index]
    following, target = index + 1 if index + 1 < len(instructions) else _END, target_of(decoded)
    if decoded.listed.opcode == "BRA" and target is not None:
        return [target, following] if decoded.guard else [target]
    if decoded.listed.opcode in _ENDS:
        return [_END, following] if decoded.guard else [_END]
    return [following]


def _is_work(decoded: Decoded) -> bool:
    """What the compiler has merged from an early return and the kernel's end does not count."""
    told = decoded.semantics
    if told and told.is_merged:
        return False
    if decoded.listed.opcode in ("BRA", "EXIT"):
        return decoded.guard is not None
    return decoded.role == Role.MEMORY and told is not None
