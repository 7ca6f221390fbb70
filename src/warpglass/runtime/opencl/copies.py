"""Commands on buffers: reads, writes, copies, fills and maps. A plain copy is a rectangle with one row."""

from dataclasses import dataclass
from functools import partial
from math import prod

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from warpglass.records.launch import Rows
from warpglass.runtime.opencl.buffers import Buffer, Flag, Mapped
from warpglass.runtime.opencl.calls import After, Outcome, Uint, call
from warpglass.runtime.opencl.queues import Command, enqueue
from warpglass.runtime.opencl.state import Queue, Runtime
from warpglass.runtime.opencl.status import Refusal, Status, require
from warpglass.runtime.process import Span

_MAP_READ, _MAP_WRITE, _MAP_INVALIDATE = 1, 2, 4
_MIGRATION_FLAGS = 3
_PATTERN_BYTES = tuple(1 << power for power in range(8))


@dataclass(frozen=True)
class _Box:
    """One side of a copy."""

    start: int  # An offset in a buffer, or an address in the program.
    shape: tuple[int, int, int]  # Slices, rows, and bytes in a row.
    slice_pitch: int = 0
    row_pitch: int = 0

    @property
    def end(self) -> int:
        slices, rows, width = self.shape
        return self.start + (slices - 1) * self.slice_pitch + (rows - 1) * self.row_pitch + width

    def spans(self, base: int = 0) -> list[Span]:
        slices, rows, width = self.shape
        return [
            (base + self.start + layer * self.slice_pitch + row * self.row_pitch, width)
            for layer in range(slices)
            for row in range(rows)
        ]

    def slices(self, buffer: Buffer) -> list[Rows]:
        count, rows, width = self.shape
        starts = (buffer.address + self.start + layer * self.slice_pitch for layer in range(count))
        return [Rows(start, width, rows, self.row_pitch) for start in starts]

    def of(self, buffer: Buffer) -> NDArray[np.uint8]:
        return as_strided(buffer.data[self.start :], self.shape, (self.slice_pitch, self.row_pitch, 1))


def _row(start: int, size: int) -> _Box:
    require(size, reason="the size is 0")
    return _Box(start, (1, 1, size))


def _box(cl: Runtime, origin: int, region: int, row_pitch: int, slice_pitch: int, base: int = 0) -> _Box:
    (x, y, z), (width, rows, slices) = cl.words(origin, 3), cl.words(region, 3)
    require(width and rows and slices, reason="the region is empty")
    row_pitch = row_pitch or width
    slice_pitch = slice_pitch or rows * row_pitch
    require(row_pitch >= width and slice_pitch >= rows * row_pitch, reason="a pitch is less than the region")
    require(not slice_pitch % row_pitch, reason="a slice pitch is no multiple of its row pitch")
    return _Box(base + z * slice_pitch + y * row_pitch + x, (slices, rows, width), slice_pitch, row_pitch)


def _check(queue: Queue, buffer: Buffer, box: _Box) -> None:
    require(buffer.context is queue.context, Status.INVALID_CONTEXT)
    require(box.end <= buffer.size, reason=f"it ends at byte {box.end:,} of a buffer of {buffer.size:,}")


def _check_host_access(buffer: Buffer, reads: int, writes: int) -> None:
    forbidding = Flag.HOST_WRITE_ONLY * bool(reads) | Flag.HOST_READ_ONLY * bool(writes) | Flag.HOST_NO_ACCESS
    require(not buffer.flags & forbidding, Status.INVALID_OPERATION, "the buffer's flags forbid this access")


def _transfer(cl: Runtime, buffer: Buffer, box: _Box, host: _Box, to_program: bool) -> None:
    cl.process.transfer(box.spans(buffer.data.ctypes.data), host.spans(), to_program)
    for rows in () if to_program else box.slices(buffer):
        cl.host.log.copied(rows, None)
    cl.host.advance_by_copy(prod(box.shape), 1, over_link=True)


def _declare_transfers(verb: str, plain: Command, rectangular: Command) -> None:
    reads = verb == "Read"

    def start(
        cl: Runtime, queue: Queue, buffer: Buffer, blocks: int, box: _Box, host: _Box, after: After
    ) -> Outcome:
        _check(queue, buffer, box)
        _check_host_access(buffer, reads, not reads)
        action = partial(_transfer, cl, buffer, box, host, reads)
        return enqueue(cl, queue, rectangular if box.row_pitch else plain, after, action, [buffer], blocks)

    @call(f"clEnqueue{verb}Buffer")
    def row(
        cl: Runtime, queue: Queue, buffer: Buffer, blocks: Uint, at: int, size: int, host: int, after: After
    ) -> Outcome:
        require(host, reason="the host pointer is null")
        return start(cl, queue, buffer, blocks, _row(at, size), _row(host, size), after)

    @call(f"clEnqueue{verb}BufferRect")
    def rectangle(
        cl: Runtime,
        queue: Queue,
        buffer: Buffer,
        blocks: Uint,
        origin: int,
        host_origin: int,
        region: int,
        row_pitch: int,
        slice_pitch: int,
        host_row_pitch: int,
        host_slice_pitch: int,
        host: int,
        after: After,
    ) -> Outcome:
        require(host, reason="the host pointer is null")
        theirs = _box(cl, host_origin, region, host_row_pitch, host_slice_pitch, host)
        return start(
            cl, queue, buffer, blocks, _box(cl, origin, region, row_pitch, slice_pitch), theirs, after
        )


_declare_transfers("Read", Command.READ_BUFFER, Command.READ_BUFFER_RECT)
_declare_transfers("Write", Command.WRITE_BUFFER, Command.WRITE_BUFFER_RECT)


def _copy(
    cl: Runtime, queue: Queue, source: Buffer, target: Buffer, read: _Box, written: _Box, after: After
) -> Outcome:
    _check(queue, source, read)
    _check(queue, target, written)
    require(not np.shares_memory(read.of(source), written.of(target)), Status.MEM_COPY_OVERLAP)

    def action() -> None:
        written.of(target)[...] = read.of(source)
        for to, origin in zip(written.slices(target), read.slices(source), strict=True):
            cl.host.log.copied(to, origin)
        cl.host.advance_by_copy(prod(read.shape), 2, over_link=False)

    command = Command.COPY_BUFFER_RECT if read.row_pitch else Command.COPY_BUFFER
    return enqueue(cl, queue, command, after, action, [source, target])


@call("clEnqueueCopyBuffer")
def copy_buffer(
    cl: Runtime, queue: Queue, source: Buffer, target: Buffer, start: int, to: int, size: int, after: After
) -> Outcome:
    return _copy(cl, queue, source, target, _row(start, size), _row(to, size), after)


@call("clEnqueueCopyBufferRect")
def copy_rectangle(
    cl: Runtime,
    queue: Queue,
    source: Buffer,
    target: Buffer,
    source_origin: int,
    target_origin: int,
    region: int,
    source_row_pitch: int,
    source_slice_pitch: int,
    target_row_pitch: int,
    target_slice_pitch: int,
    after: After,
) -> Outcome:
    read = _box(cl, source_origin, region, source_row_pitch, source_slice_pitch)
    written = _box(cl, target_origin, region, target_row_pitch, target_slice_pitch)
    require(
        source is not target or read.row_pitch == written.row_pitch or read.slice_pitch == written.slice_pitch
    )
    return _copy(cl, queue, source, target, read, written, after)


@call("clEnqueueFillBuffer")
def fill_buffer(
    cl: Runtime, queue: Queue, buffer: Buffer, pattern: int, length: int, at: int, size: int, after: After
) -> Outcome:
    require(pattern and length in _PATTERN_BYTES, reason="a pattern has 1, 2, 4, ... or 128 bytes")
    require(not at % length and not size % length, reason="the range is no whole number of patterns")
    _check(queue, buffer, _Box(at, (1, 1, size)))
    value = np.frombuffer(cl.process.read(pattern, length), f"V{length}")

    def action() -> None:
        buffer.data[at : at + size].view(value.dtype)[:] = value
        cl.host.log.copied(Rows(buffer.address + at, size), None)
        cl.host.advance_by_copy(size, 1, over_link=False)

    return enqueue(cl, queue, Command.FILL_BUFFER, after, action, [buffer])


@call("clEnqueueMapBuffer", creates=True)
def map_buffer(
    cl: Runtime, queue: Queue, buffer: Buffer, blocks: Uint, flags: int, at: int, size: int, after: After
) -> Outcome:
    require(flags <= _MAP_INVALIDATE, reason="the flags are unknown, or exclude each other")
    flags = flags or _MAP_READ | _MAP_WRITE
    box = _row(at, size)
    _check(queue, buffer, box)
    _check_host_access(buffer, flags & _MAP_READ, flags & ~_MAP_READ)
    pointer = buffer.host_address(cl) + at
    action = (
        None if flags == _MAP_INVALIDATE else partial(_transfer, cl, buffer, box, _row(pointer, size), True)
    )
    outcome = enqueue(cl, queue, Command.MAP_BUFFER, after, action, [buffer], blocks, pointer)
    buffer.maps.append(Mapped(at, size, flags != _MAP_READ))
    return outcome


@call("clEnqueueUnmapMemObject")
def unmap(cl: Runtime, queue: Queue, buffer: Buffer, pointer: int, after: After) -> Outcome:
    require(buffer.context is queue.context, Status.INVALID_CONTEXT)
    mapped = next((each for each in buffer.maps if buffer.host_address(cl) + each.offset == pointer), None)
    if mapped is None:
        raise Refusal(Status.INVALID_VALUE, "the pointer does not come from a map of this buffer")
    action = partial(
        _transfer, cl, buffer, _row(mapped.offset, mapped.size), _row(pointer, mapped.size), False
    )
    outcome = enqueue(
        cl, queue, Command.UNMAP_MEM_OBJECT, after, action if mapped.is_writable else None, [buffer]
    )
    buffer.maps.remove(mapped)
    return outcome


@call("clEnqueueMigrateMemObjects")
def migrate(cl: Runtime, queue: Queue, count: Uint, handles: int, flags: int, after: After) -> Outcome:
    """With one device, nothing has to move."""
    require(count and handles and not flags & ~_MIGRATION_FLAGS)
    for handle in cl.words(handles, count):
        require(cl.find(Buffer, handle).context is queue.context, Status.INVALID_CONTEXT)
    return enqueue(cl, queue, Command.MIGRATE_MEM_OBJECTS, after)
