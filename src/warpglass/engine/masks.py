"""Masks of lanes in compiled code."""

from warpglass.engine.state import NARROW, WIDEST
from warpglass.native.primitives import compiled, lowest_bit
from warpglass.native.structs import Ptr


@compiled
def first_lanes(count: int) -> int:
    """Of 1 to 64."""
    return (2 << count - 1) - 1


@compiled
def reach(lanes: int) -> int:
    """A width that holds these lanes. Loops that go up to it NARROW at a time become whole vectors."""
    return WIDEST if lanes >> NARROW else NARROW


@compiled
def lanes_with(values: Ptr[int], lanes: int) -> int:
    """Those of the lanes whose value is the first one's."""
    value = values[lowest_bit(lanes)]
    same = 0
    for start in range(0, reach(lanes), NARROW):
        for lane in range(NARROW):
            same |= int(values[start + lane] == value) << start + lane
    return same & lanes
