"""The shapes of caches, from the mean time of a chase round a ring.

A ring that fits costs a hit for each load. With one line more, its set loses every line on each round, which
counts the ways. Once all sets overflow, the first load of each line misses, which gives the line's size.
"""

from collections.abc import Callable
from functools import cache

from warpglass.probes.probe import Data

Chase = Callable[[int, int], float]  # Clocks for a load, from the ring's bytes and the stride.

_NOISE = 0.5  # Clocks.
_OVERFLOW = 1.5  # Times its size overflow every set of a cache with two ways or more.
_MOST_EXACT_LINES = 2048


def levels(chase: Chase, stride: int, least: int, most: int) -> Data:
    """Each level that rings from `least` to `most` bytes overflow. `stride` is at most the first's line."""
    chase = cache(chase)
    found, curve = [], []
    size, hit = least, chase(least, stride)
    first = hit
    while size < most:
        fitting, size = size, min(2 * size, most)
        curve.append((size, chase(size, stride)))
        if chase(size, stride) > hit + _NOISE:
            level, size = _level(chase, hit, stride, fitting, size, most)
            found.append(level)
            stride, hit = level["line"], level["miss"]
    return {"hit": first, "levels": found, "curve": curve}


def _overflowing(size: int, unit: int) -> int:
    return int(size * _OVERFLOW) // unit * unit


def _largest_fit(chase: Chase, hit: float, stride: int, fitting: int, over: int, within: int) -> int:
    while over - fitting > max(within, stride):
        middle = (fitting + over) // 2 // stride * stride
        fitting, over = (middle, over) if chase(middle, stride) <= hit + _NOISE else (fitting, middle)
    return fitting


def _level(chase: Chase, hit: float, stride: int, fitting: int, over: int, most: int) -> tuple[Data, int]:
    """Also returns a size at which every load misses it."""
    rough = _largest_fit(chase, hit, stride, fitting, over, fitting // 8)
    line = stride

    def missing(step: int) -> float:
        return chase(min(_overflowing(rough, step), most), step) - hit

    # Doubling the stride doubles the share of misses, until every load is one.
    while 4 * line <= rough and missing(2 * line) > _OVERFLOW * missing(line):
        line *= 2
    is_exact = rough // line <= _MOST_EXACT_LINES
    size = _largest_fit(chase, hit, line, fitting // line * line, over, 0 if is_exact else rough // 64)
    # Unless it evicts strictly by age, it keeps a little of a far larger ring.
    lost = min(_overflowing(size, line), most)
    while chase(larger := min(_overflowing(lost, line), most), line) > chase(lost, line) + _NOISE / 2:
        lost = larger
    penalty = chase(lost, line) - hit
    extra_misses = (chase(size + line, line) - hit) * (size // line + 1) / penalty if is_exact else None
    return {
        "bytes": size,
        "line": line,
        "ways": extra_misses and extra_misses - 1,
        "miss": hit + penalty,
    }, lost
