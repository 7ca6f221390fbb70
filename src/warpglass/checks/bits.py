"""A bit for each byte of an allocation, the lowest first."""

import numpy as np

from warpglass.checks.shadow.state import SECTOR
from warpglass.native.structs import zeroed


class Bits:
    def __init__(self, size: int, value: bool = False) -> None:
        self.size = size
        self.data = zeroed((size // SECTOR + 1) * SECTOR // 8)
        if value:
            self.data[:] = 0xFF

    def read(self, start: int, stop: int) -> np.ndarray:
        flags = np.unpackbits(self.data[start // 8 : -(-stop // 8)], bitorder="little")
        return flags[start % 8 :][: stop - start].view(bool)

    def write(self, start: int, flags: np.ndarray) -> None:
        first, stop = start - start % 8, start + len(flags)
        around = self.read(first, stop + -stop % 8)
        around[start - first : stop - first] = flags
        self.data[first // 8 : -(-stop // 8)] = np.packbits(around, bitorder="little")

    def fill(self, start: int, stop: int, value: bool) -> None:
        low = min(start + -start % 8, stop)
        high = max(stop - stop % 8, low)
        self.data[low // 8 : high // 8] = 0xFF * value
        for first, last in ((start, low), (high, stop)):
            if first < last:
                self.write(first, np.full(last - first, value))

    def first_clear(self, start: int, stop: int) -> int | None:
        if not self.read(start, min(start + 8, stop)).all():
            return start + int(self.read(start, min(start + 8, stop)).argmin())
        is_full = self.data[start // 8 + 1 : stop // 8] == 0xFF
        at = max(start, stop - stop % 8 if is_full.all() else 8 * (start // 8 + 1 + int(is_full.argmin())))
        flags = self.read(at, min(at + 8, stop))
        return None if flags.all() else at + int(flags.argmin())
