"""A modelled GPU."""

import math
import os
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from warpglass import cores
from warpglass.api.kernel import Kernel, dimensions
from warpglass.api.module import Module
from warpglass.api.textures import Surface, Texture
from warpglass.devices import catalogue, occupancy
from warpglass.engine.launch import Workspace
from warpglass.engine.memory import DeviceMemory
from warpglass.errors import Error
from warpglass.records.binary import Binary
from warpglass.report.throughput import Throughput
from warpglass.timing.assembly import WarmCaches

if TYPE_CHECKING:
    from warpglass.checks.ledger import Ledger


class GPU:
    """A board from the catalogue or from a TOML file. Keywords override its figures.

    `threads` is the number of host threads; by default WARPGLASS_THREADS, or else one for each core.
    With `exact_tensor_sums`, or WARPGLASS_TENSOR_SUMS=exact, tensor cores add floats bit for bit, but slower.
    `route` is "sass" or "ptx"; by default SASS where NVIDIA's assembler is installed and knows the GPU.
    """

    def __init__(
        self,
        name: str | os.PathLike[str] = "h100",
        *,
        threads: int | None = None,
        exact_tensor_sums: bool | None = None,
        route: str | None = None,
        **overrides: Any,
    ) -> None:
        self.device = catalogue.load(name, **overrides)
        self.memory = DeviceMemory(self.device.memory_bytes, self.device.pointer_bytes)
        self.route = route
        self.workspace = Workspace(_host_threads(threads))
        self.exact_tensor_sums = _asks_for_exact_sums() if exact_tensor_sums is None else exact_tensor_sums
        self.caches = WarmCaches()
        self.lock = threading.RLock()  # One launch at a time, as on one stream.

    def __repr__(self) -> str:
        return f"GPU({self.device.name!r})"

    @cached_property
    def ledger(self) -> "Ledger":
        """What `check` remembers from launch to launch."""
        from warpglass.checks.ledger import Ledger

        return Ledger(self.memory)

    def compile(
        self,
        source: str | Path,
        *,
        language: str | None = None,
        options: Sequence[str] = (),
        compiler: str | None = None,
        route: str | None = None,
    ) -> Module:
        """Compiles text, or a Path to a .cu, .cl, .hip, .ptx or .cubin file."""
        from warpglass.toolchain import compilers

        compiled = compilers.compile(
            source, self.device.compiler_target, language, options, compiler, route or self.route
        )
        return Module(self, compiled.binary, compiled)

    def load(self, binary: Binary) -> Module:
        return Module(self, binary)

    def texture(self, array: np.ndarray | Sequence[np.ndarray], **settings: Any) -> Texture:
        """A copy of an array, or of mipmap levels, to pass as a cudaTextureObject_t."""
        with self.lock:
            return Texture(self, array, **settings)

    def surface(self, array: np.ndarray, *, channels: int = 1, layered: bool = False) -> Surface:
        """A copy of an array to pass as a cudaSurfaceObject_t."""
        with self.lock:
            return Surface(self, array, channels=channels, layered=layered)

    def occupancy(
        self, block: int | Sequence[int], registers: int, shared_bytes: int = 0, *, scalar_registers: int = 0
    ) -> occupancy.Occupancy:
        """How many such blocks an SM holds at once, and what limits that."""
        return occupancy.occupancy(
            self.device,
            math.prod(dimensions("block", block)),
            registers,
            shared_bytes,
            scalar_registers=scalar_registers,
        )

    def throughput(
        self,
        listing: str | Path | Kernel,
        *,
        function: str | None = None,
        line: int | None = None,
        warps: int | None = None,
        clocks: int = 24,
    ) -> Throughput:
        """Loops SASS, or a kernel's hot loop, on one full SM. `line` picks a loop; `clocks` are charted."""
        from warpglass.api.throughput import throughput

        return throughput(self.device, listing, function, line, warps, clocks)


def _asks_for_exact_sums() -> bool:
    chosen = os.environ.get("WARPGLASS_TENSOR_SUMS") or "quick"
    if chosen.lower() not in ("quick", "exact"):
        raise Error(f"WARPGLASS_TENSOR_SUMS must be quick or exact, not {chosen!r}")
    return chosen.lower() == "exact"


def _host_threads(threads: int | None) -> int:
    chosen = os.environ.get("WARPGLASS_THREADS") if threads is None else str(threads)
    if not chosen:
        return cores.count()
    if not chosen.isdecimal() or not 1 <= int(chosen) <= 1024:
        raise Error(f"the number of host threads must be from 1 to 1024, not {chosen!r}")
    return int(chosen)
