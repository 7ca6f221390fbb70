"""Copies and memsets. Their calls put them in order with the streams."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from warpglass.native.structs import bytes_at
from warpglass.records.launch import Rows
from warpglass.runtime.cudart.calls import Int, Side, call
from warpglass.runtime.cudart.context import Context
from warpglass.runtime.cudart.device import check_device
from warpglass.runtime.cudart.properties import MAX_PITCH
from warpglass.runtime.cudart.regions import Kind
from warpglass.runtime.cudart.status import Status, require
from warpglass.runtime.process import Span

HOST_TO_HOST, HOST_TO_DEVICE, DEVICE_TO_HOST, DEVICE_TO_DEVICE, DEFAULT = range(5)  # cudaMemcpyKind.

_PIECE_BYTES = 1 << 24


@dataclass(frozen=True)
class _Rows:
    """One side of a copy."""

    address: int  # In this process if `array` is set, otherwise in the program.
    pitch: int
    width: int
    height: int
    array: NDArray[np.uint8] | None
    on_device: bool

    def spans(self) -> list[Span]:
        return [(self.address + row * self.pitch, self.width) for row in range(self.height)]


def _rows(
    cuda: Context, what: str, must_be_device: bool, address: int, pitch: int, width: int, height: int
) -> _Rows:
    if found := cuda.regions.find_registered(address):
        registered, offset = found
        fits = offset + (height - 1) * pitch + width <= registered.size
        require(fits or not must_be_device, reason=f"{what} runs past the registered memory")
        return _Rows(registered.address + offset, pitch, width, height, None, on_device=False)
    view = cuda.regions.view(address, (height - 1) * pitch + width, what)
    if view is None:
        require(not must_be_device, reason=f"{what} is not device memory, or has been freed")
        return _Rows(address, pitch, width, height, None, on_device=False)
    region = cuda.regions.find(address)
    on_device = region is not None and region.kind is not Kind.PINNED
    array = as_strided(view, (height, width), (pitch, 1)) if height > 1 else view
    return _Rows(view.ctypes.data, pitch, width, height, array, on_device)


def _through_buffer(cuda: Context, target: _Rows, fill: Callable[[Span, int, int], object]) -> None:
    """Write the program's own memory in pieces. `fill` gets the buffer, the row and the place in it."""
    buffer = np.empty(min(target.width, _PIECE_BYTES), np.uint8)
    for row in range(target.height):
        for start in range(0, target.width, _PIECE_BYTES):
            size = min(target.width - start, _PIECE_BYTES)
            ours = buffer.ctypes.data, size
            fill(ours, row, start)
            cuda.process.transfer(
                [ours], [(target.address + row * target.pitch + start, size)], to_program=True
            )


@call("cudaMemcpy2D", in_stream="cudaMemcpy2DAsync")
def memcpy_2d(
    cuda: Context,
    to: Side,
    to_pitch: int,
    origin: Side,
    origin_pitch: int,
    width: int,
    height: int,
    kind: Int,
) -> None:
    for pitch in (to_pitch, origin_pitch):
        require(
            width <= pitch <= MAX_PITCH,
            Status.INVALID_PITCH_VALUE,
            f"rows of {width:,} bytes, {pitch:,} apart",
        )
    _copy(cuda, (to, to_pitch), (origin, origin_pitch), width, height, kind)


def _copy(
    cuda: Context, to: tuple[int, int], origin: tuple[int, int], width: int, height: int, kind: int
) -> None:
    """Each side is an address and a pitch."""
    require(HOST_TO_HOST <= kind <= DEFAULT, Status.INVALID_MEMCPY_DIRECTION)
    if not width or not height:
        return
    if to[1] == origin[1] == width:
        width, height = width * height, 1
    target = _rows(cuda, "the destination", kind in (HOST_TO_DEVICE, DEVICE_TO_DEVICE), *to, width, height)
    source = _rows(cuda, "the source", kind in (DEVICE_TO_HOST, DEVICE_TO_DEVICE), *origin, width, height)
    if target.array is not None and source.array is not None:
        np.copyto(target.array, source.array)
    elif target.array is not None:
        cuda.process.transfer(target.spans(), source.spans(), to_program=False)
    elif source.array is not None:
        cuda.process.transfer(source.spans(), target.spans(), to_program=True)
    else:

        def read(ours: Span, row: int, start: int) -> None:
            cuda.process.transfer([ours], [(source.address + row * source.pitch + start, ours[1])], False)

        _through_buffer(cuda, target, read)
    there, here = (Rows(address, width, height, pitch) for address, pitch in (to, origin))
    cuda.log.copied(there, here, reaches_host=not target.on_device)
    cuda.advance_by_copy(width * height, 2, over_link=not (target.on_device and source.on_device))


@call("cudaMemcpy", in_stream="cudaMemcpyAsync")
def memcpy(cuda: Context, to: Side, origin: Side, size: int, kind: Int) -> None:
    _copy(cuda, (to, size), (origin, size), size, 1, kind)


@call("cudaMemcpyPeer", in_stream="cudaMemcpyPeerAsync")
def memcpy_peer(cuda: Context, to: int, to_device: Int, origin: int, origin_device: Int, size: int) -> None:
    check_device(to_device)
    check_device(origin_device)
    memcpy(cuda, to, origin, size, DEVICE_TO_DEVICE)


@call("cudaMemset2D", in_stream="cudaMemset2DAsync")
def memset_2d(cuda: Context, to: int, pitch: int, value: Int, width: int, height: int) -> None:
    fill(cuda, to, pitch, bytes([value & 0xFF]), width, height)


def fill(cuda: Context, to: int, pitch: int, element: bytes, width: int, height: int) -> None:
    """Repeat an element of 1, 2 or 4 bytes over rows of `width` bytes."""
    if not width or not height:
        return
    require(width <= pitch, reason=f"rows of {width:,} bytes, {pitch:,} apart")
    target = _rows(cuda, "the destination", True, to, pitch, width, height)
    (value,) = np.frombuffer(element, f"u{len(element)}")
    if target.array is None:
        _through_buffer(cuda, target, lambda ours, row, start: bytes_at(*ours).view(value.dtype).fill(value))
    else:
        target.array.view(value.dtype).fill(value)
    cuda.log.copied(Rows(to, width, height, pitch), None)
    cuda.advance_by_copy(width * height, 1, over_link=not target.on_device)


@call("cudaMemset", in_stream="cudaMemsetAsync")
def memset(cuda: Context, to: int, value: Int, size: int) -> None:
    memset_2d(cuda, to, size, value, size, 1)


def _in_symbol(cuda: Context, symbol: int, offset: int, size: int) -> int:
    variable = cuda.modules.variable(symbol)
    reason = f"{size:,} bytes from offset {offset:,} do not fit in a variable of {variable.size:,}"
    require(offset + size <= variable.size, reason=reason)
    return variable.address + offset


@call("cudaMemcpyToSymbol", in_stream="cudaMemcpyToSymbolAsync")
def memcpy_to_symbol(cuda: Context, symbol: int, origin: Side, size: int, offset: int, kind: Int) -> None:
    require(kind in (HOST_TO_DEVICE, DEVICE_TO_DEVICE, DEFAULT), Status.INVALID_MEMCPY_DIRECTION)
    memcpy(cuda, _in_symbol(cuda, symbol, offset, size), origin, size, kind)


@call("cudaMemcpyFromSymbol", in_stream="cudaMemcpyFromSymbolAsync")
def memcpy_from_symbol(cuda: Context, to: Side, symbol: int, size: int, offset: int, kind: Int) -> None:
    require(kind in (DEVICE_TO_HOST, DEVICE_TO_DEVICE, DEFAULT), Status.INVALID_MEMCPY_DIRECTION)
    memcpy(cuda, to, _in_symbol(cuda, symbol, offset, size), size, kind)


@call("cudaGetSymbolAddress")
def get_symbol_address(cuda: Context, out: int, symbol: int) -> None:
    cuda.process.put(out, "Q", cuda.modules.variable(symbol).address)


@call("cudaGetSymbolSize")
def get_symbol_size(cuda: Context, out: int, symbol: int) -> None:
    cuda.process.put(out, "Q", cuda.modules.variable(symbol).size)
