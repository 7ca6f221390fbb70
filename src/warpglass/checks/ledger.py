"""What the checker remembers between launches: which bytes have been written, and what has been freed."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from warpglass.checks.bits import Bits
from warpglass.engine.memory import Allocation, Arena, DeviceMemory
from warpglass.records.launch import Rows

_REMEMBERED_FREES = 1 << 16


@dataclass(frozen=True)
class Freed:
    address: int
    size: int
    name: str


class Ledger:
    """An allocation that it was not told of counts as written."""

    def __init__(self, memory: DeviceMemory) -> None:
        self.written: dict[Allocation, Bits] = {}
        self.valid: dict[Allocation, Bits] = {}  # Only the device heap's.
        self.read_only: set[Allocation] = set()  # To kernels.
        self.write_only: set[Allocation] = set()
        self.heap_blocks: dict[int, int] = {}  # Sizes by address.
        self.freed: deque[Freed] = deque(maxlen=_REMEMBERED_FREES)
        self._memory = memory

    def leave_unwritten(self, allocation: Allocation) -> None:
        self.written[allocation] = Bits(allocation.size)

    @contextmanager
    def for_one_launch(self) -> Iterator[None]:
        """For a launch among others that run unchecked."""
        try:
            yield
        finally:
            self.lose_track()

    def lose_track(self) -> None:
        """All that is allocated now counts as written, and the heap's blocks lose their exact ends."""
        for table in (self.written, self.valid, self.heap_blocks):
            table.clear()

    def forget(self, allocation: Allocation) -> None:
        """Its address will not come again, so that a stale pointer finds nothing."""
        self.written.pop(allocation, None)
        self.read_only.discard(allocation)
        self.write_only.discard(allocation)
        name = allocation.label or f"the allocation at {allocation.address:#x}"
        self.freed.append(Freed(allocation.address, allocation.size, name))
        if Arena.HEAP <= allocation.address < Arena.ARGUMENTS:
            self._memory.heap_floor = max(self._memory.heap_floor, allocation.address + allocation.size)

    def freed_at(self, address: int) -> Freed | None:
        return next((each for each in reversed(self.freed) if 0 <= address - each.address < each.size), None)

    def write(self, target: Rows, source: Rows | None = None) -> None:
        """A copy within the device passes on what was not written."""
        allocation, origin = self._memory.find(target.address), source and self._memory.find(source.address)
        if allocation is None:
            return
        if source and origin and self.first_unwritten(source) is not None:
            flags = [self.written[origin].read(at, at + source.width) for at in source.starts(origin.address)]
            if allocation in self.written:
                for start, row in zip(target.starts(allocation.address), flags, strict=True):
                    self.written[allocation].write(start, row)
        elif allocation in self.written:
            for start in target.starts(allocation.address):
                self.written[allocation].fill(start, start + target.width, True)

    def first_unwritten(self, rows: Rows) -> int | None:
        """Its address."""
        allocation = self._memory.find(rows.address)
        if allocation is None or allocation not in self.written:
            return None
        for start in rows.starts(allocation.address):
            if (found := self.written[allocation].first_clear(start, start + rows.width)) is not None:
                return allocation.address + found
        return None
