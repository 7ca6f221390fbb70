"""Inside a handler: where a texel lies, and what its bits mean."""

from collections.abc import Sequence

from warpglass.engine.emitter import Cell, Fields, Memory, when
from warpglass.engine.state import NARROW
from warpglass.engine.texture_state import Encoding
from warpglass.lanes.minifloats import F16, widen
from warpglass.lanes.values import F32, S32, U32, Value, select


class Texels:
    """One level of one object. An offset is the sum of a part for each axis."""

    def __init__(self, descriptor: Fields, level: Value) -> None:
        self._descriptor = descriptor
        self._level = descriptor.follow("levels", level)
        self._is_tiled = descriptor["is_tiled"] != 0
        self.sizes = [self._level[name] for name in ("width", "height", "depth")]
        self.shift = descriptor["texel_shift"]

    def along(self, axis: int, index: Value) -> Value:
        """The part for an index that is inside. `arrays.Array` describes the tiles."""
        if axis == 0:
            return self.along_bytes(index << self.shift)
        if axis == 1:
            row_bytes = self._level["row_bytes"]
            tiled = (index >> 3) * row_bytes + ((index & 6) << 5 | (index & 1) << 4)
            return select(self._is_tiled, tiled, index * row_bytes)
        return index * self._level["slice_bytes"]

    def along_bytes(self, byte: Value) -> Value:
        """It includes where the level starts."""
        tiled = (byte & -32) << 3 | (byte & 16) << 1 | byte & 15
        return select(self._is_tiled, tiled, byte) + self._level["offset"]

    def read(self, offsets: Value, channels: Sequence[int], is_border: Value | None = None) -> list[Value]:
        return [self._channel(offsets.spread(NARROW), number, is_border) for number in channels]

    def _channel(self, offsets: Value, number: int, is_border: Value | None) -> Value:
        descriptor = self._descriptor
        channel = descriptor.follow("channels", offsets.constant(number))
        bits, border = channel["bits"], channel["border"].spread(NARROW)
        result = Cell(border)
        with when(bits != 0):
            # Narrow texels come out of the aligned word around them, which is on the same page.
            result.value = (Memory.at(descriptor["host"]) + channel["word"]).gather(offsets & -4)
            with when(bits != 32):
                on_top = result.value << 32 - bits - channel["shift"] - ((offsets & 3) << 3)
                signed = (on_top.view(S32) >> (32 - bits).view(S32)).view(U32)
                result.value = select(descriptor["is_signed"] != 0, signed, on_top >> 32 - bits)
                self._convert(result, channel)
            if is_border is not None:
                result.value = select(is_border, border, result.value)
        return result.value

    def _convert(self, result: Cell, channel: Fields) -> None:
        code, encoding = result.value, self._descriptor["encoding"]
        with when(encoding == Encoding.HALF):
            result.value = widen(code, F16).view(U32)
        with when(encoding == Encoding.NORMALIZED):
            largest = (1 << channel["bits"] - self._descriptor["is_signed"]) - 1
            share = code.view(S32).to(F32) / largest.to(F32)
            result.value = select(share < -1, -1.0, share).view(U32)
        with when(channel["table"] != 0):
            result.value = Memory.at(channel["table"]).gather(code << 2)
