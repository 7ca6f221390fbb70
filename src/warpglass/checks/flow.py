"""What the checker reads from a program's shape: its loops, and where its branches meet again."""

from collections.abc import Sequence

from warpglass.records.execution import Decoded, Role, WordKind


def target_of(decoded: Decoded) -> int | None:
    targets = (number for kind, number in decoded.words if kind == WordKind.TARGET)
    return next(targets, None) if decoded.role == Role.BRANCH else None


def loops(instructions: Sequence[Decoded]) -> list[range]:
    """From each backward branch's target to the branch, the shortest first."""
    targets = enumerate(map(target_of, instructions))
    found = [range(start, last + 1) for last, start in targets if start is not None and start <= last]
    return sorted(found, key=len)
