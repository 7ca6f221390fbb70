"""The program's device code, and which host addresses stand for its kernels and variables."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from warpglass.devices import catalogue
from warpglass.errors import CompileError, Unsupported
from warpglass.records.binary import Binary
from warpglass.runtime.cudart.regions import Regions
from warpglass.runtime.cudart.status import Status, require
from warpglass.runtime.process import BadAddress, Process
from warpglass.toolchain import fatbin, targets
from warpglass.toolchain.clang import container

if TYPE_CHECKING:
    from warpglass.api.gpu import GPU
    from warpglass.api.kernel import Kernel
    from warpglass.api.module import Module
    from warpglass.engine.memory import Allocation

WRAPPER = "2IQ"  # __fatBinC_Wrapper_t: magic, version, and the address of the fat binary.
WRAPPER_MAGIC = 0x466243B1


@dataclass
class Function:
    """A kernel, with what the program has set for it."""

    kernel: "Kernel"
    binary: Binary
    carveout: int | None = None
    cache_config: int = 0
    cluster: tuple[int, int, int] = (0, 0, 0)  # What its launches require, once all three are set.


@dataclass
class _Unit:
    """One translation unit, or all that were linked with -rdc."""

    code: int | Binary  # The address of nvcc's wrapper, or what the driver API was given.
    module: "Module | None" = None
    functions: dict[str, Function] = field(default_factory=dict)
    managed_pointers: dict[str, int] = field(default_factory=dict)  # Where the host keeps each one's address.
    managed: dict[str, "Allocation"] = field(default_factory=dict)


class Modules:
    """Loads each unit at its first use, as CUDA does."""

    def __init__(self, gpu: "GPU", process: Process, regions: Regions) -> None:
        self._gpu = gpu
        self._process = process
        self._regions = regions
        self._units: dict[int, _Unit] = {}
        self._functions: dict[int, tuple[int, str]] = {}  # By host address: the unit and the mangled name.
        self._variables: dict[int, tuple[int, str]] = {}

    def add(self, handle: int, code: int | Binary) -> None:
        self._units[handle] = _Unit(code)

    def remove(self, handle: int, stubs: Iterable[int]) -> None:
        del self._units[handle]
        for stub in stubs:
            del self._functions[stub]

    def add_function(self, handle: int, stub: int, name: str) -> None:
        self._functions[stub] = handle, name

    def add_variable(self, handle: int, shadow: int, name: str) -> None:
        self._variables[shadow] = handle, name

    def add_managed(self, handle: int, pointer: int, name: str) -> None:
        self._units[handle].managed_pointers[name] = pointer
        self._variables[pointer] = handle, name

    def check_function(self, stub: int) -> None:
        require(stub in self._functions, Status.INVALID_DEVICE_FUNCTION, "that is not a __global__ function")

    def function(self, stub: int) -> Function:
        self.check_function(stub)
        handle, name = self._functions[stub]
        functions = self._units[handle].functions
        if name not in functions:
            module = self.load(handle)
            require(
                name in module.binary.kernels, Status.INVALID_DEVICE_FUNCTION, f"{name} has no device code"
            )
            functions[name] = Function(module.kernel(name), module.binary)
        return functions[name]

    def variable(self, shadow: int) -> "Allocation":
        require(shadow in self._variables, Status.INVALID_SYMBOL, "that is not a device variable")
        handle, name = self._variables[shadow]
        module = self.load(handle)
        require(name in module.binary.variables, Status.INVALID_SYMBOL, f"{name} is not in the device code")
        return self._units[handle].managed.get(name) or module.variable(name)

    def load(self, handle: int) -> "Module":
        unit = self._units[handle]
        if unit.module is None:
            unit.module = self._gpu.load(self._select(unit.code) if isinstance(unit.code, int) else unit.code)
            for name, pointer in unit.managed_pointers.items():
                allocation = unit.managed[name] = self._regions.share(unit.module.variable(name))
                self._process.put(pointer, "Q", allocation.address)
                self._variables[allocation.address] = handle, name
        return unit.module

    def reset(self) -> None:
        """Variables start afresh, except in a unit with managed ones, whose addresses the host holds."""
        for handle, unit in self._units.items():
            if not unit.managed:
                self._units[handle] = _Unit(unit.code, managed_pointers=unit.managed_pointers)

    def _select(self, wrapper: int) -> Binary:
        try:
            magic, _, address = self._process.get(wrapper, WRAPPER)
            if magic != WRAPPER_MAGIC:
                raise CompileError("the program's device code is not a fat binary")
            image = self._process.read(address, fatbin.size(self._process.read(address, fatbin.HEADER_BYTES)))
        except BadAddress:
            raise CompileError("the program's fat binary is truncated") from None
        if container.is_one(image):
            from warpglass.toolchain.clang import source

            return source.load(container.unpack(image), self._gpu.route)
        try:
            return fatbin.select(image, self._gpu.device.target, self._gpu.route)
        except targets.NoCodeForTarget as error:
            boards = [
                board.name
                for board in catalogue.boards("sass")
                if any(targets.runs(board.target, code) for code in error.held)
            ]
            other = f", or choose a --gpu that fits: {', '.join(boards)}" if boards else ""
            raise Unsupported(f"{error}. Build it with -arch={self._gpu.device.target}{other}.") from None
