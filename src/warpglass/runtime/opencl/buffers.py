"""Buffers and sub-buffers. The device has no images."""

from dataclasses import dataclass, field
from enum import IntFlag

import numpy as np
from numpy.typing import NDArray

from warpglass.engine.memory import Allocation
from warpglass.runtime.opencl.calls import Query, Uint, call, declare_counting, refuse, uint, words
from warpglass.runtime.opencl.device_info import BUFFER_ALIGNMENT
from warpglass.runtime.opencl.state import Context, Object, Runtime
from warpglass.runtime.opencl.status import Status, require
from warpglass.runtime.process import BadAddress

_BUFFER, _CREATE_TYPE_REGION = 0x10F0, 0x1220


class Flag(IntFlag):
    READ_WRITE = 1
    WRITE_ONLY = 2
    READ_ONLY = 4
    USE_HOST_PTR = 8
    ALLOC_HOST_PTR = 0x10
    COPY_HOST_PTR = 0x20
    HOST_WRITE_ONLY = 0x80
    HOST_READ_ONLY = 0x100
    HOST_NO_ACCESS = 0x200


_KERNEL_ACCESS = int(Flag.READ_WRITE | Flag.WRITE_ONLY | Flag.READ_ONLY)
_HOST_ACCESS = int(Flag.HOST_WRITE_ONLY | Flag.HOST_READ_ONLY | Flag.HOST_NO_ACCESS)
_PLACEMENT = int(Flag.USE_HOST_PTR | Flag.ALLOC_HOST_PTR | Flag.COPY_HOST_PTR)


@dataclass(frozen=True)
class Mapped:
    offset: int
    size: int
    is_writable: bool


@dataclass(eq=False)
class Buffer(Object):
    INVALID = Status.INVALID_MEM_OBJECT
    context: Context
    flags: int
    allocation: Allocation
    size: int
    offset: int = 0  # In the allocation.
    parent: "Buffer | None" = None
    host_pointer: int = 0  # With CL_MEM_USE_HOST_PTR.
    mirror: int = 0  # Otherwise, what maps point into: a block from the program's malloc.
    maps: list[Mapped] = field(default_factory=list)
    destructors: list[tuple[int, int]] = field(default_factory=list)

    @property
    def address(self) -> int:
        return self.allocation.address + self.offset

    @property
    def data(self) -> NDArray[np.uint8]:
        return self.allocation.data[self.offset : self.offset + self.size]

    def host_address(self, cl: Runtime) -> int:
        """Where the program sees the first byte while it is mapped."""
        if self.parent:
            return self.parent.host_address(cl) + self.offset
        if not self.host_pointer and not self.mirror:
            self.mirror = cl.process.invoke("malloc", self.size + BUFFER_ALIGNMENT)
            require(self.mirror, Status.OUT_OF_HOST_MEMORY)
        return self.host_pointer or self.mirror + -self.mirror % BUFFER_ALIGNMENT

    def destroy(self, cl: Runtime) -> None:
        cl.callbacks.extend((function, self.handle, data) for function, data in reversed(self.destructors))
        if self.mirror:
            cl.process.invoke("free", self.mirror)
        if not self.parent:
            cl.host.log.freed(self.allocation)
            cl.gpu.memory.release(self.allocation)


def _check_flags(flags: int) -> None:
    require(not flags & ~(_KERNEL_ACCESS | _HOST_ACCESS | _PLACEMENT), reason="a flag is unknown")
    groups = _KERNEL_ACCESS, _HOST_ACCESS, _PLACEMENT ^ Flag.ALLOC_HOST_PTR, _PLACEMENT ^ Flag.COPY_HOST_PTR
    require(all((flags & group).bit_count() <= 1 for group in groups), reason="two flags exclude each other")


@call("clCreateBuffer", creates=True)
def create_buffer(cl: Runtime, context: Context, flags: int, size: int, host: int) -> Buffer:
    _check_flags(flags)
    most = cl.gpu.device.memory_bytes
    require(0 < size <= most, Status.INVALID_BUFFER_SIZE, f"a buffer has 1 to {most:,} bytes, not {size:,}")
    require(
        bool(host) == bool(flags & (Flag.USE_HOST_PTR | Flag.COPY_HOST_PTR)),
        Status.INVALID_HOST_PTR,
        "a host pointer goes with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR, and only with them",
    )
    allocation = cl.gpu.memory.allocate(size)
    if host:
        try:
            cl.process.transfer([(allocation.data.ctypes.data, size)], [(host, size)], to_program=False)
        except BadAddress:
            cl.gpu.memory.release(allocation)
            raise
    cl.host.log.allocated(allocation, is_unwritten=not host)
    if flags & (Flag.READ_ONLY | Flag.WRITE_ONLY):
        cl.host.log.restricted(allocation, is_read_only=bool(flags & Flag.READ_ONLY))
    buffer = Buffer(context, flags or Flag.READ_WRITE, allocation, size)
    buffer.host_pointer = host if flags & Flag.USE_HOST_PTR else 0
    return cl.add(buffer, context)


@call("clCreateSubBuffer", creates=True)
def create_sub_buffer(cl: Runtime, parent: Buffer, flags: int, kind: Uint, region: int) -> Buffer:
    require(not parent.parent, Status.INVALID_MEM_OBJECT, "it is a sub-buffer itself")
    _check_flags(flags)
    require(kind == _CREATE_TYPE_REGION and region and not flags & _PLACEMENT)
    for group, unrestricted, strictest in (
        (_KERNEL_ACCESS, Flag.READ_WRITE, 0),
        (_HOST_ACCESS, 0, Flag.HOST_NO_ACCESS),
    ):
        inherited = parent.flags & group
        is_allowed = inherited in (0, unrestricted) or flags & group in (0, inherited, strictest)
        require(is_allowed, reason="its flags allow an access that its parent's forbid")
        flags |= 0 if flags & group else inherited
    offset, size = cl.words(region, 2)
    require(size, Status.INVALID_BUFFER_SIZE)
    require(offset + size <= parent.size, reason="the region runs past the buffer")
    require(
        not offset % BUFFER_ALIGNMENT,
        Status.MISALIGNED_SUB_BUFFER_OFFSET,
        f"its origin must be a multiple of {BUFFER_ALIGNMENT} bytes",
    )
    buffer = Buffer(
        parent.context, flags | parent.flags & _PLACEMENT, parent.allocation, size, offset, parent
    )
    buffer.host_pointer = parent.host_pointer and parent.host_pointer + offset
    return cl.add(buffer, parent)


@call("clGetMemObjectInfo")
def buffer_info(cl: Runtime, buffer: Buffer, query: Query) -> None:
    query.answer(
        0x1100,
        TYPE=uint(_BUFFER),
        FLAGS=words(buffer.flags),
        SIZE=words(buffer.size),
        HOST_PTR=words(buffer.host_pointer),
        MAP_COUNT=uint(len(buffer.maps)),
        REFERENCE_COUNT=uint(buffer.references),
        CONTEXT=words(buffer.context.handle),
        ASSOCIATED_MEMOBJECT=words(buffer.parent.handle if buffer.parent else 0),
        OFFSET=words(buffer.offset),
    )


@call("clSetMemObjectDestructorCallback")
def set_destructor(cl: Runtime, buffer: Buffer, function: int, user_data: int) -> None:
    require(function)
    buffer.destructors.append((function, user_data))


@call("clGetSupportedImageFormats")
def image_formats(
    cl: Runtime, context: Context, flags: int, kind: Uint, room: Uint, out: int, count_out: int
) -> None:
    cl.put(count_out, "I", 0)


declare_counting("MemObject", Buffer)
refuse(
    Status.INVALID_OPERATION,
    "the device has no images (CL_DEVICE_IMAGE_SUPPORT is false)",
    *(f"clEnqueue{verb}Image" for verb in ("Read", "Write", "Copy", "Fill", "CopyBufferTo")),
    "clEnqueueCopyImageToBuffer",
    clCreateImage=5,
    clCreateImage2D=7,
    clCreateImage3D=9,
    clCreateSampler=4,
    clEnqueueMapImage=11,
)
refuse(Status.INVALID_MEM_OBJECT, "", "clGetImageInfo")
refuse(Status.INVALID_SAMPLER, "", "clRetainSampler", "clReleaseSampler", "clGetSamplerInfo")
