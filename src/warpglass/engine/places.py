"""Where each kind of register lies in a warp."""

from warpglass.engine.state import NARROW, REGISTERS_OFFSET, Warp
from warpglass.native.structs import offset_of
from warpglass.records.execution import WordKind

# The first, and the distance from one to the next.
_PLACES = {
    WordKind.LITERAL: (0, 1),
    WordKind.UNIFORM_REGISTER: (offset_of(Warp, "uniform_registers"), 4),
    WordKind.PREDICATE: (offset_of(Warp, "predicates"), 4),
    WordKind.UNIFORM_PREDICATE: (offset_of(Warp, "uniform_predicates"), 4),
    WordKind.CONVERGENCE_BARRIER: (offset_of(Warp, "convergence"), 4 * NARROW),
    WordKind.LANE_MASK: (offset_of(Warp, "lane_mask"), 4),
}


def place_of(kind: WordKind, number: int, width: int = NARROW) -> int:
    start, step = (REGISTERS_OFFSET, 4 * width) if kind == WordKind.REGISTER else _PLACES[kind]
    return start + number * step
