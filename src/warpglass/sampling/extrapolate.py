"""From a sample's time and counters to the whole launch's."""

from dataclasses import dataclass, replace

import numpy as np

from warpglass.devices.schema import Device
from warpglass.records.counters import Measurement, Total


@dataclass(frozen=True)
class Pace:
    """Clocks for each warp instruction in the steady state, and how far two stretches of it disagree."""

    clocks: float
    uncertainty: float


def steady_pace(times: np.ndarray, issued: np.ndarray, window: int) -> Pace | None:
    """The slope of time against instructions over the second half of the marks.

    Blocks end in bursts, so each end of the slope is the mean of a `window` of marks: one wave.
    """
    count = len(times) // window
    if count < 2:
        return None
    means = [column[: count * window].reshape(count, window).mean(axis=1) for column in (times, issued)]

    def slope(first: int, last: int) -> float:
        return float((means[0][last] - means[0][first]) / max(means[1][last] - means[1][first], 1))

    first, last = min(count // 2, count - 2), count - 1
    middle = (first + last) // 2
    one, other = (
        (slope(first, middle), slope(middle, last))
        if middle > first
        else (slope(0, last), slope(first, last))
    )
    return Pace(slope(first, last), abs(one - other) / max(one + other, 1e-9))


def tail_blocks(shares: np.ndarray, blocks: int) -> float:
    """How much longer an SM takes over `blocks` than at its steady pace, in the time that one takes at that.

    Its oldest block has the first of `shares`, and so on. Once no new block comes, the last shares go unused.
    """
    resident = len(shares)
    waiting = count = min(blocks, 3 * resident + blocks % resident)
    left, elapsed = np.zeros(0), 0.0
    while waiting or len(left):
        started = min(waiting, resident - len(left))
        left, waiting = np.append(left, np.ones(started)), waiting - started
        rates = np.maximum(shares[: len(left)], 1e-9)
        step = float((left / rates).min())
        left, elapsed = left - step * rates, elapsed + step
        left = left[left > 1e-9]
    return elapsed - count


def scale_counters(
    sample: Measurement, device: Device, blocks: int, factor: float, share: float, cycles: int
) -> Measurement:
    """The launch has `factor` times the sample's instructions. The sample had `share` of L2 and DRAM."""

    def scaled(numbers: np.ndarray, by: float = factor) -> np.ndarray:
        return np.asarray(np.rint(numbers * by), np.int64)

    totals = scaled(sample.totals)
    for per_unit in (Total.DRAM_BUSY_CYCLES, Total.L2_BUSIEST_SLICE_CYCLES):
        totals[per_unit] = sample.totals[per_unit] * factor * share
    sms = min(blocks, device.sm_count)
    active = min(sample.sm_active_cycles.sum() * factor / sms, cycles - device.launch_overhead_clocks)
    used = np.arange(device.sm_count) < sms
    stalls = scaled(sample.stalls)
    return replace(
        sample,
        cycles=cycles,
        counts=scaled(sample.counts),
        stalls=stalls,
        traffic=scaled(sample.traffic),
        totals=totals,
        pipe_instructions={name: round(count * factor) for name, count in sample.pipe_instructions.items()},
        pipe_busy_cycles={name: round(count * factor) for name, count in sample.pipe_busy_cycles.items()},
        sm_active_cycles=scaled(used, active),
        sm_blocks=blocks // device.sm_count + (np.arange(device.sm_count) < blocks % device.sm_count),
        warp_cycles=int(stalls.sum()),
    )
