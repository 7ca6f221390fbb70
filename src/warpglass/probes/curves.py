"""Reading figures off measured curves and samples."""

from collections.abc import Sequence
from math import log2

import numpy as np

from warpglass.probes.probe import Inconclusive

_LEAST_STEP = 1.15  # A cost must rise by this factor to count as a step.
_STEP_WIDTH = 1.25  # As a factor of size: a 4-way cache goes from no misses to all within it.
_FLAT_WIDTH, _ONSET = 1.03, 0.025  # Flat is: over this factor of size, less than this share of the step.
_LEAST_SEPARATION = 4.5  # In standard deviations. Halving one flat distribution gives 3.5.


def sizes_between(least: int, most: int, unit: int, factor: float) -> list[int]:
    """Multiples of `unit`, each at most `factor` times the one before, or one unit more."""
    sizes = [least]
    while sizes[-1] < most:
        sizes.append(min(max(int(sizes[-1] * factor) // unit * unit, sizes[-1] + unit), most))
    return sizes


def foot_of_step(sizes: Sequence[float], costs: Sequence[float]) -> float:
    """The last size before the curve's steepest step begins."""
    x, y = np.array(sizes), np.array(costs)
    later = np.interp(x * _STEP_WIDTH, x, y)
    steepest = int(np.argmax(later / y))
    if later[steepest] < _LEAST_STEP * y[steepest]:
        raise Inconclusive(f"the cost shows no step from {sizes[0]:,} to {sizes[-1]:,} bytes")
    # Going down from halfway up, so that a smaller step before this one does not count as its start.
    rise = later[steepest] - y[steepest]
    halfway = steepest + int(np.argmax(y[steepest:] >= y[steepest] + rise / 2))
    is_flat = y - np.interp(x / _FLAT_WIDTH, x, y) <= _ONSET * rise
    return float(x[:halfway][is_flat[:halfway]][-1])


def upper_group(samples: np.ndarray, least_gap: float) -> np.ndarray:
    """Which samples are in the higher of two clear groups, each at least a fifth. None, if there is one."""
    ordered, count = np.sort(samples), len(samples)

    def spread(split: int) -> float:
        return float(
            np.sqrt((ordered[:split].var() * split + ordered[split:].var() * (count - split)) / count)
        )

    split = min(range(count // 5, count - count // 5), key=spread)
    gap = ordered[split:].mean() - ordered[:split].mean()
    return np.asarray((samples >= ordered[split]) & (gap > max(least_gap, _LEAST_SEPARATION * spread(split))))


def without_outliers(samples: Sequence[float] | np.ndarray) -> np.ndarray:
    """The slowest twentieth, such as misses in a TLB and refreshes of DRAM, cut down to the rest."""
    return np.asarray(np.minimum(samples, np.quantile(samples, 0.95)))


def power_of_two(value: float) -> int:
    if not 0 < value < np.inf:
        raise Inconclusive("the timings fit no size")
    return int(2 ** round(log2(value)))
