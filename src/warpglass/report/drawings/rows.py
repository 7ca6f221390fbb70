"""A warp as a row of characters."""

from collections.abc import Iterator, Sequence
from itertools import groupby

_GROUP = 8
RAN, PREDICATED_OFF, BRANCHED_AWAY, EXITED, NO_THREAD = "#", "o", "-", "x", " "


def spaced(lanes: str) -> str:
    return " ".join(lanes[start : start + _GROUP] for start in range(0, len(lanes), _GROUP))


def ruler(width: int) -> str:
    return " ".join(f"{lane:<{_GROUP}}" for lane in range(0, width, _GROUP))


def warp_rows(noun: str, first: int, warps: Sequence[tuple[str, str]]) -> Iterator[str]:
    """Each warp is its lanes and a remark. Neighbours that are alike share a row."""
    rows = [("lane", ruler(len(warps[0][0])), "")]
    for (lanes, remark), alike in groupby(warps):
        last = first + len(list(alike)) - 1
        name = f"{noun} {first:,}" if first == last else f"{noun}s {first:,} to {last:,}"
        rows.append((name, spaced(lanes), remark))
        first = last + 1
    widest = max(len(name) for name, _, _ in rows)
    for name, lanes, remark in rows:
        yield f"{name:>{widest}}  {lanes}  {remark}".rstrip()
