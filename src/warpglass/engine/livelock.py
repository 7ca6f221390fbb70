"""Recognises a kernel that spins for ever: no warp reaches a new state, and memory stands still."""

import zlib
from collections import defaultdict

from warpglass.engine.launch import Execution
from warpglass.engine.state import Block, Warp
from warpglass.native.structs import bytes_at, offset_of

_STILL_SAMPLES = 4
_SCALARS = offset_of(Warp, "lane_mask"), offset_of(Warp, "paths") - offset_of(Warp, "lane_mask")


class LivelockDetector:
    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        self._seen: defaultdict[int, set[int]] = defaultdict(set)
        self.still_samples = 0
        self._memory: int | None = None

    def reset(self) -> None:
        self._seen.clear()
        self.still_samples, self._memory = 0, None

    def is_stuck(self, blocks: list[Block]) -> bool:
        """Takes a sample. Every warp that can run must have run since the last one."""
        execution = self._execution
        # One block that moves settles it, and is all that a healthy kernel pays for.
        if self._has_moved(blocks[0]) or any([self._has_moved(block) for block in blocks[1:]]):  # noqa: C419
            self.still_samples, self._memory = 0, None
            return False
        self.still_samples += 1
        if self.still_samples % _STILL_SAMPLES:
            return False
        before, self._memory = self._memory, 0
        for allocation in execution.memory:
            self._memory = zlib.crc32(allocation.data.data, self._memory)
        for block in blocks:
            self._memory = zlib.crc32(
                bytes_at(block.shared, execution.launch.shared_bytes).data, self._memory
            )
        return before == self._memory

    def _has_moved(self, block: Block) -> bool:
        moved = False
        for warp in self._execution.live_warps(block):
            scalars = zlib.crc32(bytes_at(warp.address + _SCALARS[0], _SCALARS[1]).data)
            state = zlib.crc32(self._execution.registers(warp).data, scalars)
            moved |= state not in self._seen[warp.address]
            self._seen[warp.address].add(state)
        return moved
