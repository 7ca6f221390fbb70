"""The heap behind malloc and free in device code."""

import bisect
import threading

_ALIGNMENT = 16


class Heap:
    """First fit. The books are kept outside device memory, so all of it can be handed out."""

    def __init__(self, address: int, size: int) -> None:
        self.address = address
        self._lock = threading.Lock()
        self._holes = [(address, address + size)]  # Sorted, and never adjacent.
        self._ends: dict[int, int] = {}

    def fork(self) -> "Heap":
        """For a launch that will be undone."""
        other = Heap(0, 0)
        other._holes, other._ends = self._holes.copy(), self._ends.copy()
        return other

    def blocks(self) -> list[tuple[int, int]]:
        """The address and the size of each that is allocated."""
        return [(start, end - start) for start, end in self._ends.items()]

    def allocate(self, size: int, alignment: int = _ALIGNMENT) -> int:
        """An address, or 0 if there is no room."""
        size = max(size + -size % _ALIGNMENT, _ALIGNMENT)
        with self._lock:
            for index, (start, end) in enumerate(self._holes):
                address = start + -start % max(alignment, _ALIGNMENT)
                if address + size <= end:
                    rests = (start, address), (address + size, end)
                    self._holes[index : index + 1] = [rest for rest in rests if rest[0] < rest[1]]
                    self._ends[address] = address + size
                    return address
        return 0

    def release(self, address: int) -> bool:
        """Whether it was allocated."""
        with self._lock:
            if address not in self._ends:
                return False
            start, end = address, self._ends.pop(address)
            index = bisect.bisect(self._holes, (start, end))
            if index < len(self._holes) and self._holes[index][0] == end:
                end = self._holes.pop(index)[1]
            if index and self._holes[index - 1][1] == start:
                index -= 1
                start = self._holes.pop(index)[0]
            self._holes.insert(index, (start, end))
            return True
