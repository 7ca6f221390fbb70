"""The innermost loops of a program, whatever its instruction set."""

from collections.abc import Sequence

from warpglass.records.execution import Decoded, Role, WordKind

_ENDINGS = ("EXIT", "RET")


def _target(decoded: Decoded) -> int | None:
    if decoded.role != Role.BRANCH or decoded.listed.opcode in ("CALL", *_ENDINGS):
        return None
    return next((number for kind, number in decoded.words if kind == WordKind.TARGET), None)


def ends(decoded: Decoded) -> bool:
    return decoded.listed.opcode in _ENDINGS and decoded.guard is None


def innermost_loops(instructions: Sequence[Decoded]) -> list[range]:
    """The likeliest to be hot comes first: the most deeply nested, and then the longest."""
    reach = {}
    for index, decoded in enumerate(instructions):
        target = _target(decoded)
        # Compilers put rare paths after the end, and the jump back from one is no loop.
        if target is not None and target < index and not any(map(ends, instructions[target:index])):
            reach[target] = range(target, index + 1)
    loops = list(reach.values())

    def holds(outer: range, inner: range) -> bool:
        return outer != inner and outer.start <= inner.start and inner.stop <= outer.stop

    innermost = [loop for loop in loops if not any(holds(loop, other) for other in loops)]
    return sorted(innermost, key=lambda loop: (-sum(holds(other, loop) for other in loops), -len(loop)))
