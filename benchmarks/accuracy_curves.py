"""The microbenchmarks that the device figures are fitted to, run on the model.

Each function takes a card, a series and a place on the x axis, and returns what gpu-benches reports there.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

import warpglass as wg
from warpglass.api import arguments
from warpglass.api.kernel import Kernel
from warpglass.records.launch import LaunchShape

KERNELS = Path(__file__).with_name("accuracy_kernels.cu")
_LINE_BYTES = 128


@dataclass(frozen=True)
class Card:
    """A measured card: a board of the catalogue at its own clock, and how the card differs from it."""

    title: str
    board: str
    clock_mhz: int
    overrides: dict[str, Any] = field(default_factory=dict)

    def gpu(self, **overrides: Any) -> wg.GPU:
        return wg.GPU(self.board, sm_clock_mhz=self.clock_mhz, **self.overrides | overrides)


CARDS = {
    # Its faster memory sustains 1895 GB/s; the 40 GB card's sustains 1539 of 1555.
    "a100-80": Card("A100 80 GB", "a100", 1410, {"memory_bandwidth_gbs": 2039, "dram_efficiency": 0.93}),
    "gh200": Card("GH200", "h200", 1980, {"memory_bandwidth_gbs": 4023}),
    # These results do not record their clock, so it is taken to be the boost clock.
    "h100-pcie": Card("H100 PCIe", "h100-pcie", 1755),
    "a40": Card("A40", "a40", 1740),
    "l40": Card("L40", "l40", 2490),
    "mi210": Card("MI210", "mi210", 1700),
    "mi300x": Card("MI300X", "mi300x", 2092),
    "v100": Card("V100 PCIe", "v100", 1380),
}
_ARRAYS_MOVED = {"fill": 1, "read": 1, "scale": 2, "two_reads": 3, "three_reads": 4, "five_point": 2}


def _kernel(gpu: wg.GPU, name: str) -> Kernel:
    return gpu.compile(KERNELS).kernel(name)


def _buffer(gpu: wg.GPU, size: int) -> int:
    return gpu.memory.allocate(size).address


def _warm_seconds(kernel: Kernel, blocks: int, threads: int, args: Sequence[int]) -> float:
    """A launch's time, with L2 as the last launch left it."""
    packed = arguments.pack(kernel.parameters, kernel.info.parameter_bytes, args, id)
    return kernel.measure(LaunchShape((blocks, 1, 1), (threads, 1, 1), 0), packed, keep_caches=True).seconds


def stream(card: Card, series: str, x: str) -> float:
    """GB/s over arrays of 2 GiB, with `x` as blocks per SM times threads per block."""
    resident, threads = map(int, x.split("x"))
    gpu = card.gpu(max_blocks_per_sm=resident)
    count = 1 << 28
    arrays = [_buffer(gpu, 8 * (count + 2)) for _ in range(4)]
    profile = _kernel(gpu, series).predict(ceil(count / threads), threads, (*arrays, count))
    return _ARRAYS_MOVED[series] * 8 * count / profile.seconds / 1e9


def latency(card: Card, series: str, x: str) -> float:
    """Clocks a load, for one thread that visits the lines of `x` KiB in a random order."""
    gpu = card.gpu()
    lines, words = int(x) * 1024 // _LINE_BYTES, _LINE_BYTES // 8
    ring = gpu.memory.allocate(lines * _LINE_BYTES)
    order = np.random.default_rng(0).permutation(lines)
    ring.data.view(np.uint64)[order * words] = ring.address + np.roll(order, -1) * _LINE_BYTES
    timed, result = 8192, np.zeros(2, np.int64)
    _kernel(gpu, series).profile(1, 1, (ring.address, max(lines, timed), timed, result))
    return float(result[0] / timed)


def cache(card: Card, series: str, x: str) -> float:
    """GB/s while one block on each SM reads the same `x` KiB again and again."""
    gpu, size = card.gpu(), int(x) * 1024
    kernel, sms = _kernel(gpu, f"{series}<{size // 8}>"), gpu.device.sm_count
    # Where the data just overflows L1, it takes many rounds until the warps that hit have pulled ahead.
    data, rounds = _buffer(gpu, size), max((6 << 20) // size, 1)
    # The difference leaves out the launch, the cold first round and what overlaps it. Launch one fills L2.
    opening = 1 + rounds // 2
    _, few, many = (
        _warm_seconds(kernel, blocks, 512, (data, count, 0, data))
        for blocks, count in ((2, 1), (sms, opening), (sms, opening + rounds))
    )
    return size * sms * rounds / (many - few) / 1e9


def l2_cache(card: Card, series: str, x: str) -> float:
    """GB/s while blocks read their shares of `x` KiB in turn."""
    gpu, share = card.gpu(), 512 * 1024
    kernel, shares = _kernel(gpu, series), int(x) * 1024 // share
    data = _buffer(gpu, shares * share)
    wave = gpu.device.sm_count * gpu.occupancy(1024, kernel.info.registers).blocks_per_sm
    # The difference leaves out the launch, the first waves and the tail. A whole sweep comes before each.
    _, few, _, many = (
        _warm_seconds(kernel, blocks, 1024, (data, shares, staggered, data))
        for blocks, staggered in ((shares, 0), (2 * wave, wave), (shares, 0), (5 * wave, wave))
    )
    return 3 * wave * share / (many - few) / 1e9


def strides(card: Card, series: str, x: str) -> float:
    """Clocks for each warp's load from L1, with lanes `x` elements apart."""
    gpu, rounds = card.gpu(), 64
    kernel, data = _kernel(gpu, f"strided<{series}>"), _buffer(gpu, 1 << 16)
    few, many = (kernel.profile(1, 1024, (data, int(x), count, 0, data)).cycles for count in (8, 8 + rounds))
    return (many - few) / (rounds * 8 * 32)


def small_kernels(card: Card, series: str, x: str) -> float:
    """GB/s of launches that follow each other, each scaling `x` doubles in blocks of `series` threads."""
    gpu, count, threads = card.gpu(), int(x), int(series)
    kernel, one, other = _kernel(gpu, "scale"), _buffer(gpu, 8 * count), _buffer(gpu, 8 * count)
    *_, seconds = (
        _warm_seconds(kernel, count // threads + 1, threads, (*pair, 0, 0, count))
        for pair in ((one, other), (other, one), (one, other))
    )
    return 16 * count / seconds / 1e9


CURVES: dict[str, Callable[[Card, str, str], float]] = {
    "stream": stream,
    "cache": cache,
    "l2-cache": l2_cache,
    "latency": latency,
    "strides": strides,
    "small-kernels": small_kernels,
}
