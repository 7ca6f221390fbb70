"""The clock at which an SM really runs, and timing that leaves out the host."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from warpglass.probes.bench import Bench, Function, Launch

SOURCE = Path(__file__).parent / "kernels" / "clock.cu"
_LEAST_NS = 300_000
_QUEUEING_NS = 30_000  # Ample for Python to queue one launch.


@dataclass(frozen=True)
class Timing:
    seconds: float
    sm_clock_mhz: float  # Just before the launches.


class Clock:
    """`cubin` is SOURCE, compiled."""

    def __init__(self, bench: Bench, cubin: bytes) -> None:
        self._bench = bench
        self._cubin = cubin
        self._counts = bench.allocate(16)

    @cached_property
    def _function(self) -> Function:
        return self._bench.load(self._cubin).function("count_clocks")

    def mhz(self) -> float:
        return self.time([]).sm_clock_mhz

    def time(self, launches: Sequence[Launch]) -> Timing:
        """Times launches that are all queued before the first one starts."""
        wait = np.uint64(_LEAST_NS + _QUEUEING_NS * len(launches))
        seconds = self._bench.time(launches, [Launch(self._function, 1, 1, (self._counts, wait))])
        clocks, nanoseconds = self._bench.download(self._counts, np.uint64).tolist()
        return Timing(seconds, 1000 * clocks / nanoseconds)
