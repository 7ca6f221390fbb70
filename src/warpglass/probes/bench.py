"""What a measurement needs from a GPU, modelled (model.py) or real (real.py).

    with RealBench() as bench:
        add = bench.load(cubin).function("add")
        x = bench.place(np.arange(256, dtype=np.float32))
        bench.launch(Launch(add, 1, 256, (x, np.int32(256))))
        result = bench.download(x, np.float32)

This module, real.py and clock.py import nothing but the standard library and NumPy.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from warpglass.errors import Error, LaunchError, Unsupported
from warpglass.records.launch import Dim3, LaunchShape


@dataclass(frozen=True)
class Card:
    """What a GPU says about itself, without being measured."""

    title: str
    driver: str | None  # The CUDA version that the driver supports, such as "13.0". None for a model.
    compute_capability: tuple[int, int]
    sm_count: int
    sm_clock_mhz: float  # Nominal. clock.py measures the actual one.
    memory_bytes: int
    memory_bus_bits: int
    memory_bandwidth_gbs: float
    l2_bytes: int
    max_warps_per_sm: int
    max_blocks_per_sm: int
    shared_bytes_per_sm: int
    shared_bytes_per_block_optin: int
    shared_bytes_reserved: int

    @property
    def target(self) -> str:
        return "sm_{}{}".format(*self.compute_capability)


@dataclass(frozen=True)
class Buffer:
    """Device memory."""

    address: int
    size: int

    def part(self, offset: int, size: int) -> "Buffer":
        if not 0 <= offset <= offset + size <= self.size:
            raise Error(f"{size:,} bytes from offset {offset:,} do not fit in a buffer of {self.size:,}")
        return Buffer(self.address + offset, size)


@dataclass(frozen=True)
class Function:
    """A kernel of a loaded program."""

    name: str
    handle: int


Argument = Buffer | np.generic  # A scalar has exactly its parameter's size.


@dataclass(frozen=True)
class Launch:
    function: Function
    grid: int | tuple[int, ...]
    block: int | tuple[int, ...]
    args: Sequence[Argument] = ()
    shared_bytes: int = 0  # Dynamic. Above 48 KiB the bench opts in.
    carveout: int | None = None  # The preferred share of shared memory, in percent.

    @property
    def shape(self) -> LaunchShape:
        return LaunchShape(_three(self.grid), _three(self.block), self.shared_bytes)

    def packed(self, places: Sequence[tuple[int, int]]) -> bytes:
        """The arguments' bytes, given each parameter's offset and size."""
        name = self.function.name
        if len(places) != len(self.args):
            raise LaunchError(f"{name} takes {len(places)} arguments, not {len(self.args)}")
        data = b""
        for number, ((offset, size), value) in enumerate(zip(places, self.args, strict=True), 1):
            scalar = np.uint64(value.address) if isinstance(value, Buffer) else value
            if not isinstance(scalar, np.generic) or scalar.nbytes != size:
                raise LaunchError(f"argument {number} of {name} takes {size} bytes, and was given {value!r}")
            data = data.ljust(offset, b"\0") + scalar.tobytes()
        return data


def _three(extent: int | tuple[int, ...]) -> Dim3:
    x, y, z = (*extent, *[1] * (3 - len(extent))) if isinstance(extent, tuple) else (extent, 1, 1)
    return int(x), int(y), int(z)


class Program(ABC):
    """A loaded cubin. Names are the cubin's own: mangled, unless declared extern "C"."""

    @abstractmethod
    def function(self, name: str) -> Function: ...

    @abstractmethod
    def variable(self, name: str) -> Buffer:
        """A __device__ or __constant__ variable."""


class Bench(ABC):
    """One GPU. Every call returns when its work is done. L2 keeps its contents from launch to launch."""

    card: Card

    def __init__(self) -> None:
        self._buffers: list[Buffer] = []

    @abstractmethod
    def load(self, cubin: bytes) -> Program: ...

    @abstractmethod
    def launch(self, launch: Launch) -> None:
        """Raises KernelFault if the kernel goes wrong. A real GPU is then lost to this process."""

    @abstractmethod
    def time(self, launches: Sequence[Launch], lead_in: Sequence[Launch] = ()) -> float:
        """Seconds for `launches`, one after the other.

        `lead_in` runs first, untimed. A host is slower to queue a launch than a GPU is to run a small one, so
        pass something that keeps the GPU busy meanwhile: see `Clock.time`.
        """

    @abstractmethod
    def evict_caches(self) -> None:
        """Leaves nothing of the buffers in L2. On a real GPU, dirty scratch data takes its place."""

    def texture(self, buffer: Buffer) -> int:
        """The handle of a texture of a buffer's 32-bit words."""
        raise Unsupported("only a modelled GPU makes textures for the probes")

    def allocate(self, size: int) -> Buffer:
        """Zeroed memory. Raises OutOfMemory."""
        self._buffers.append(Buffer(self._allocate(max(size, 1)), size))
        return self._buffers[-1]

    def release(self, buffer: Buffer) -> None:
        self._buffers.remove(buffer)
        self._release(buffer.address)

    def upload(self, buffer: Buffer, array: np.ndarray) -> None:
        """Copies an array to the start of a buffer."""
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        if buffer.part(0, data.size).size:
            self._write(buffer.address, data)

    def download(self, buffer: Buffer, dtype: DTypeLike = np.uint8) -> np.ndarray:
        data = np.empty(buffer.size, np.uint8)
        if data.size:
            self._read(buffer.address, data)
        return data.view(dtype)

    def place(self, array: np.ndarray) -> Buffer:
        """A new buffer with an array's contents."""
        buffer = self.allocate(array.nbytes)
        self.upload(buffer, array)
        return buffer

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Releases what is allocated inside it."""
        earlier = set(self._buffers)
        try:
            yield
        finally:
            for buffer in [each for each in self._buffers if each not in earlier]:
                self.release(buffer)

    def close(self) -> None:
        while self._buffers:
            self.release(self._buffers[-1])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _allocate(self, size: int) -> int: ...

    @abstractmethod
    def _release(self, address: int) -> None: ...

    @abstractmethod
    def _write(self, address: int, data: np.ndarray) -> None: ...

    @abstractmethod
    def _read(self, address: int, data: np.ndarray) -> None: ...
