"""The bench on a modelled GPU."""

from collections.abc import Sequence
from dataclasses import fields
from typing import TYPE_CHECKING

import numpy as np

from warpglass.api.gpu import GPU
from warpglass.api.kernel import Kernel
from warpglass.api.module import Module
from warpglass.engine import textures
from warpglass.engine.arrays import Format
from warpglass.engine.memory import Allocation
from warpglass.errors import Error
from warpglass.probes.bench import Bench, Buffer, Card, Function, Launch, Program
from warpglass.records.binary import Binary
from warpglass.toolchain import cubin as cubins
from warpglass.toolchain import names, ptx, targets

if TYPE_CHECKING:
    from warpglass.analysis.profile import Profile

_WORD = Format("unsigned", (32,))


class _ModelProgram(Program):
    def __init__(self, module: Module, kernels: list[Kernel]) -> None:
        self._module = module
        self._kernels = kernels

    def function(self, name: str) -> Function:
        if name not in self._module.binary.kernels:
            raise names.unknown(name, "kernel", self._module.binary.kernels)
        self._kernels.append(self._module.kernel(name))
        return Function(name, len(self._kernels) - 1)

    def variable(self, name: str) -> Buffer:
        if name not in self._module.binary.variables:
            raise names.unknown(name, "variable", self._module.binary.variables)
        allocation = self._module.variable(name)
        return Buffer(allocation.address, allocation.size)


class ModelBench(Bench):
    """Without `clocked`, `launch` skips the cycle model: it is far faster, and clock() means nothing."""

    def __init__(self, gpu: GPU, clocked: bool = True) -> None:
        super().__init__()
        self.gpu = gpu
        figures = {
            each.name: getattr(gpu.device, each.name) for each in fields(Card) if each.name != "driver"
        }
        self.card = Card(driver=None, **figures)
        self._clocked = clocked
        self._modules: list[Module] = []  # A module's variables last only as long as it does.
        self._kernels: list[Kernel] = []
        self._is_warm = False

    def load(self, cubin: bytes) -> Program:
        """It takes PTX too."""
        self._modules.append(self.gpu.load(self._read_code(cubin)))
        return _ModelProgram(self._modules[-1], self._kernels)

    def texture(self, buffer: Buffer) -> int:
        allocation = self._holding(buffer.address)
        words = textures.of_rows(
            allocation, buffer.address - allocation.address, _WORD, buffer.size // _WORD.size
        )
        return textures.create_texture(self.gpu.memory, words, textures.Sampler())

    def _read_code(self, image: bytes) -> Binary:
        if image.startswith(b".version"):
            return ptx.read(image.decode(), self.card.target)
        built_for = cubins.outline(image).target
        if not targets.runs(self.card.target, built_for):
            raise targets.NoCodeForTarget("the cubin", self.card.target, (built_for,))
        return cubins.read(image)

    def launch(self, launch: Launch) -> None:
        if self._clocked:
            self.profile(launch)
        else:
            kernel, parameters = self._prepared(launch)
            kernel.launch(launch.shape, parameters)

    def time(self, launches: Sequence[Launch], lead_in: Sequence[Launch] = ()) -> float:
        for launch in lead_in:
            self.profile(launch)
        return sum(self.profile(launch).seconds for launch in launches)

    def profile(self, launch: Launch) -> "Profile":
        """A launch on the cycle model, with its counters."""
        kernel, parameters = self._prepared(launch)
        was_warm, self._is_warm = self._is_warm, True
        return kernel.measure(launch.shape, parameters, keep_caches=was_warm)

    def evict_caches(self) -> None:
        self._is_warm = False

    def _prepared(self, launch: Launch) -> tuple[Kernel, bytes]:
        kernel = self._kernels[launch.function.handle]
        kernel.max_dynamic_shared_bytes = launch.shared_bytes
        kernel.preferred_carveout = launch.carveout
        return kernel, launch.packed([(each.offset, each.type.size) for each in kernel.info.parameters])

    def _allocate(self, size: int) -> int:
        return self.gpu.memory.allocate(size).address

    def _release(self, address: int) -> None:
        self.gpu.memory.release(self._holding(address))

    def _write(self, address: int, data: np.ndarray) -> None:
        allocation = self._holding(address)
        allocation.data[address - allocation.address :][: data.size] = data

    def _read(self, address: int, data: np.ndarray) -> None:
        allocation = self._holding(address)
        data[:] = allocation.data[address - allocation.address :][: data.size]

    def _holding(self, address: int) -> Allocation:
        if allocation := self.gpu.memory.find(address):
            return allocation
        raise Error(f"there is no buffer at {address:#x}")
