"""The memory that the program has got from the runtime or registered with it."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from warpglass.runtime.cudart.status import Refusal, Status
from warpglass.runtime.host_log import HostLog
from warpglass.runtime.process import Process
from warpglass.runtime.shared_memory import SharedMemory

if TYPE_CHECKING:
    from warpglass.api.gpu import GPU
    from warpglass.engine.memory import Allocation


class Kind(Enum):
    DEVICE = auto()
    MANAGED = auto()
    PINNED = auto()


@dataclass
class Pool:
    limit: int = 0  # In bytes, or 0 for none.
    used: int = 0
    most_used: int = 0
    settings: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Region:
    kind: Kind
    allocation: "Allocation"
    flags: int = 0
    pool: Pool | None = None  # Memory from one outlives cudaDeviceReset.
    hints: dict[str, NDArray[np.int64]] = field(default_factory=dict)  # For managed memory, by page.


@dataclass
class Registered:
    """The program's own memory, which no other process can map. Kernels get a copy around each launch."""

    address: int
    size: int
    flags: int
    mirror: "Allocation | None" = None  # Made when the program asks for a device pointer.


class Regions:
    def __init__(self, gpu: "GPU", process: Process, log: HostLog) -> None:
        self._log = log
        self.allocated: dict[int, Region] = {}
        self.registered: dict[int, Registered] = {}
        self._variables: dict[int, Region] = {}  # Managed, and not the program's to free.
        self._memory = gpu.memory
        self._process = process
        self._shared = SharedMemory(process)

    def allocate(self, kind: Kind, size: int, flags: int = 0, pool: Pool | None = None) -> "Allocation":
        if kind is Kind.DEVICE:
            allocation = self._memory.allocate(size)
        else:
            allocation = self._memory.attach(self._shared.allocate(size), host_visible=True)
        self.allocated[allocation.address] = Region(kind, allocation, flags, pool)
        self._log.allocated(allocation, is_unwritten=kind is Kind.DEVICE)
        if pool:
            pool.used += size
            pool.most_used = max(pool.most_used, pool.used)
        return allocation

    def share(self, variable: "Allocation") -> "Allocation":
        """Replace a loaded variable by managed memory at the same address, which kernels already hold."""
        data = self._shared.allocate(variable.size, variable.address)
        data[:] = variable.data
        self._memory.release(variable)
        allocation = self._memory.attach(data, host_visible=True)
        allocation.label = variable.label
        self._variables[allocation.address] = Region(Kind.MANAGED, allocation)
        return allocation

    def release(self, address: int) -> None:
        region = self.allocated.pop(address)
        self._log.freed(region.allocation)
        self._memory.release(region.allocation)
        if region.pool:
            region.pool.used -= region.allocation.size
        if region.kind is not Kind.DEVICE:
            self._shared.release(address)

    def unregister(self, address: int) -> None:
        if mirror := self.registered.pop(address).mirror:
            self._memory.release(mirror)

    def reset(self) -> None:
        self._log.resetting()
        for address in [address for address, region in self.allocated.items() if not region.pool]:
            self.release(address)
        for address in list(self.registered):
            self.unregister(address)

    def find(self, address: int) -> Region | None:
        """The region around an address. A module's other variables count as device memory."""
        allocation = self._memory.find(address)
        if allocation is None:
            return None
        start = allocation.address
        return self.allocated.get(start) or self._variables.get(start) or Region(Kind.DEVICE, allocation)

    def find_registered(self, address: int) -> tuple[Registered, int] | None:
        """The registered range that a host or a device pointer leads into, and how far."""
        for each in self.registered.values():
            for start in (each.address, *([each.mirror.address] if each.mirror else [])):
                if start <= address < start + each.size:
                    return each, address - start
        return None

    def holds_registered_host_pointer(self, parameters: bytes) -> bool:
        words = np.frombuffer(parameters, np.uint64, len(parameters) // 8).tolist()
        return any(
            0 <= word - each.address < each.size for each in self.registered.values() for word in words
        )

    def device_address(self, registered: Registered) -> int:
        registered.mirror = registered.mirror or self._memory.allocate(registered.size)
        return registered.mirror.address

    def view(self, address: int, size: int, what: str) -> NDArray[np.uint8] | None:
        """The bytes at an address, or None if the address is in no allocation."""
        allocation = self._memory.find(address)
        if allocation is None:
            return None
        start = address - allocation.address
        if start + size > allocation.size:
            raise Refusal(
                Status.INVALID_VALUE,
                f"{what} is {size:,} bytes from offset {start:,} of an allocation of {allocation.size:,}",
            )
        return allocation.data[start : start + size]

    def fill_mirrors(self) -> list[tuple[int, NDArray[np.uint8], NDArray[np.uint8]]]:
        """Before a launch. Returns what `write_back` needs."""
        filled = []
        for each in self.registered.values():
            if each.mirror:
                data = each.mirror.data
                self._process.transfer([(data.ctypes.data, each.size)], [(each.address, each.size)], False)
                filled.append((each.address, data, data.copy()))
        return filled

    def write_back(self, filled: list[tuple[int, NDArray[np.uint8], NDArray[np.uint8]]]) -> None:
        """After a launch. Only what the kernel changed is written, since other threads may be writing too."""
        for address, data, before in filled:
            if np.array_equal(data, before):
                continue
            now = np.empty_like(data)
            ours, theirs = [(now.ctypes.data, now.size)], [(address, now.size)]
            self._process.transfer(ours, theirs, to_program=False)
            np.copyto(now, data, where=data != before)
            self._process.transfer(ours, theirs, to_program=True)
