"""The shape of a launch, and how to watch one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import prod

from warpglass.records.window import Window

Dim3 = tuple[int, int, int]
SINGLE: Dim3 = (1, 1, 1)


@dataclass(frozen=True)
class LaunchShape:
    grid: Dim3
    block: Dim3
    shared_bytes: int = 0  # Dynamic.
    cluster: Dim3 = SINGLE  # In blocks. The kernel's __cluster_dims__ take the place of SINGLE.
    cooperative: bool = False  # All blocks are resident at once, and the grid can synchronise.

    @property
    def blocks(self) -> int:
        return prod(self.grid)

    @property
    def block_threads(self) -> int:
        return prod(self.block)

    @property
    def cluster_blocks(self) -> int:
        return prod(self.cluster)


@dataclass(frozen=True)
class Rows:
    """One side of a copy."""

    address: int
    width: int
    height: int = 1
    pitch: int = 0

    def starts(self, base: int) -> Iterator[int]:
        return (self.address - base + row * self.pitch for row in range(self.height))


@dataclass(frozen=True)
class Watch:
    """What the caller wants while a launch runs. Callbacks come on the calling thread."""

    timeout: float | None = None  # Seconds of host time.
    # Called several times a second with the share of blocks that have ended. It may raise to stop the launch.
    progress: Callable[[float], None] | None = None
    output: Callable[[bytes], None] | None = None  # Device printf; standard output if None.
    started: float | None = None  # When the timeout began, by time.monotonic, if before the launch.
    # Once the kernel has been found spinning, this is called between its rounds, and may use the GPU. It is
    # told whether the kernel is stuck now, and answers whether something may yet release it.
    meanwhile: Callable[[bool], bool] | None = None
    window: Window | None = None  # What the cycle model records in detail.
