"""malloc and free in device code, under check."""

from collections import deque
from collections.abc import Callable

from warpglass.checks.bits import Bits
from warpglass.checks.ledger import Freed, Ledger
from warpglass.engine.heap import Heap
from warpglass.engine.memory import Allocation

_GUARD_BYTES = 16


class WatchedHeap(Heap):
    """Keeps blocks apart, and reuses freed ones only when it must. `on_reuse` takes an address and a size."""

    def __init__(
        self, heap: Heap, allocation: Allocation, ledger: Ledger, on_reuse: Callable[[int, int], None]
    ) -> None:
        self._heap, self._ledger, self._on_reuse = heap, ledger, on_reuse
        self._start = allocation.address
        if allocation not in ledger.valid:
            # Blocks from launches that were not checked have no bounds, and count as written.
            ledger.valid[allocation], ledger.written[allocation] = (
                Bits(allocation.size),
                Bits(allocation.size, True),
            )
        self._valid, self._written = ledger.valid[allocation], ledger.written[allocation]
        for address, size in heap.blocks():
            if address not in ledger.heap_blocks:
                self._valid.fill(address - self._start, address - self._start + size, True)
        self._held: deque[int] = deque()

    def allocate(self, size: int, alignment: int = 16) -> int:
        address = self._heap.allocate(size + _GUARD_BYTES, alignment)
        if not address:
            self.close()
            address = self._heap.allocate(size + _GUARD_BYTES, alignment) or self._heap.allocate(
                size, alignment
            )
        if address:
            self._ledger.heap_blocks[address] = size
            self._valid.fill(address - self._start, address - self._start + size, True)
            self._written.fill(address - self._start, address - self._start + size, False)
        return address

    def release(self, address: int) -> bool:
        size = self._ledger.heap_blocks.pop(address, None)
        if size is None:
            return address not in self._held and self._heap.release(address)
        self._valid.fill(address - self._start, address - self._start + size, False)
        self._ledger.freed.append(Freed(address, size, "a block from malloc"))
        self._held.append(address)
        self._on_reuse(address, size)
        return True

    def close(self) -> None:
        while self._held:
            self._heap.release(self._held.popleft())
