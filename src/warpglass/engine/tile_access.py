"""Tiles of 8 rows of 16 bytes in shared memory, each row at an address that one lane gives."""

from collections.abc import Sequence

from warpglass.engine.emitter import Fields, Memory
from warpglass.engine.state import NARROW
from warpglass.lanes.fragments import TILE_ROWS, TILE_WORDS
from warpglass.lanes.values import S64, U32, Value
from warpglass.lanes.warp import ballot, concatenate
from warpglass.records.asynchronous import OFFSET_MASK

ROW_BYTES = 4 * TILE_WORDS


class TileAccess:
    """`outside` and `misaligned` are masks of lanes, which must be empty before any data moves."""

    def __init__(self, warp: Fields, context: Fields, addresses: Value, count: int) -> None:
        self._shared = Memory.at(warp.follow("block")["shared"])
        self._addresses = addresses.spread(NARROW) & OFFSET_MASK
        self._count = count
        self.lanes = (1 << TILE_ROWS * count) - 1
        rows = (context.follow("launch")["shared_bytes"].view(S64) >> 4).to(U32)
        self.outside = ballot(self._addresses >> 4 >= rows, NARROW) & self.lanes
        self.misaligned = ballot(self._addresses & ROW_BYTES - 1 != 0, NARROW) & self.lanes

    def load(self) -> list[Value]:
        return [
            concatenate([self._row(tile, row).load(U32, TILE_WORDS) for row in range(TILE_ROWS)])
            for tile in range(self._count)
        ]

    def store(self, tiles: Sequence[Value]) -> None:
        for tile, words in enumerate(tiles):
            for row in range(TILE_ROWS):
                self._row(tile, row).store(
                    words.spread(NARROW).pick(range(row * TILE_WORDS, (row + 1) * TILE_WORDS))
                )

    def _row(self, tile: int, row: int) -> Memory:
        return self._shared + self._addresses.lane(tile * TILE_ROWS + row)
