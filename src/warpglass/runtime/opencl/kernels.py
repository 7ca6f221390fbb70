"""Kernels, their arguments, and launches."""

import re
from dataclasses import dataclass, field
from functools import cached_property, partial

from warpglass.api.kernel import Kernel as Code
from warpglass.devices.limits import largest_block
from warpglass.errors import KernelFault, LaunchError
from warpglass.records.launch import SINGLE, Dim3, LaunchShape
from warpglass.runtime.opencl import work_sizes
from warpglass.runtime.opencl.buffers import Buffer
from warpglass.runtime.opencl.calls import (
    After,
    Outcome,
    Query,
    Uint,
    call,
    declare_counting,
    refuse,
    text,
    uint,
    words,
)
from warpglass.runtime.opencl.programs import Program
from warpglass.runtime.opencl.queues import Command, enqueue
from warpglass.runtime.opencl.state import Context, Device, Object, Queue, Runtime
from warpglass.runtime.opencl.status import Refusal, Status, require

_SPACES = {"global": 0x119B, "local": 0x119C, "constant": 0x119D, "private": 0x119E}
_ACCESS_NONE = 0x11A3
_QUALIFIERS = {"const": 1, "restrict": 2, "volatile": 4}
_DECORATION = re.compile(r"\b(?:__)?(?:const|restrict|volatile|global|local|constant|private)\b")


@dataclass(eq=False)
class Kernel(Object):
    INVALID = Status.INVALID_KERNEL
    program: Program
    code: Code
    # By index: a value's bytes, a buffer or None, or a size of local memory.
    arguments: dict[int, bytes | Buffer | int | None] = field(default_factory=dict)
    last_range: tuple[Dim3, Dim3] | None = None  # A global size, and the work-group chosen for it.

    @cached_property
    def most_items(self) -> int:
        info = self.code.info
        return largest_block(self.code.module.gpu.device, info.registers, info.max_threads)

    @property
    def local_bytes(self) -> int:
        sizes = (size for size in self.arguments.values() if isinstance(size, int))
        return self.code.info.shared_bytes + sum(sizes)


@call("clCreateKernel", creates=True)
def create_kernel(cl: Runtime, program: Program, name: int) -> Kernel:
    module = program.executable(cl)
    require(name)
    wanted, known = cl.process.read_string(name), ", ".join(module.binary.kernels) or "none"
    # PyOpenCL looks for its own private attributes among the kernels.
    reason = "" if wanted.startswith("_") else f"{wanted} is not among the program's kernels ({known})"
    require(wanted in module.binary.kernels, Status.INVALID_KERNEL_NAME, reason)
    return cl.add(Kernel(program, module.kernel(wanted)), program)


@call("clCreateKernelsInProgram")
def create_kernels(cl: Runtime, program: Program, room: Uint, out: int, count_out: int) -> None:
    module = program.executable(cl)
    names = module.binary.kernels
    if out:
        require(room >= len(names))
        kernels = [cl.add(Kernel(program, module.kernel(name)), program) for name in names]
        cl.process.write(out, words(*(each.handle for each in kernels)))
    cl.put(count_out, "I", len(names))


@call("clSetKernelArg")
def set_argument(cl: Runtime, kernel: Kernel, index: Uint, size: int, value: int) -> None:
    parameters, name = kernel.code.parameters, kernel.code.info.readable_name
    require(index < len(parameters), Status.INVALID_ARG_INDEX, f"{name} has {len(parameters)} parameters")
    type = parameters[index].type
    what = f"the parameter {parameters[index].name} ({type.spelling}) of {name}"
    if type.space == "local":
        require(not value, Status.INVALID_ARG_VALUE, f"{what} takes a size and a null pointer")
        require(size, Status.INVALID_ARG_SIZE, f"{what} needs a size")
        kernel.arguments[index] = size
    elif type.kind == "pointer":
        require(size == 8, Status.INVALID_ARG_SIZE, f"{what} takes a cl_mem, not {size} bytes")
        handle = cl.words(value, 1)[0] if value else 0
        kernel.arguments[index] = cl.find(Buffer, handle) if handle else None
    else:
        require(value, Status.INVALID_ARG_VALUE, f"{what} needs a value")
        require(size == type.size, Status.INVALID_ARG_SIZE, f"{what} has {type.size} bytes, not {size}")
        kernel.arguments[index] = cl.process.read(value, size)


@call("clGetKernelInfo")
def kernel_info(cl: Runtime, kernel: Kernel, query: Query) -> None:
    block = kernel.code.info.block
    query.answer(
        0x1190,
        FUNCTION_NAME=text(kernel.code.info.name),
        NUM_ARGS=uint(len(kernel.code.parameters)),
        REFERENCE_COUNT=uint(kernel.references),
        CONTEXT=words(kernel.program.context.handle),
        PROGRAM=words(kernel.program.handle),
        ATTRIBUTES=text(f"reqd_work_group_size({','.join(map(str, block))})" if block else ""),
    )


@call("clGetKernelArgInfo")
def argument_info(cl: Runtime, kernel: Kernel, index: Uint, query: Query) -> None:
    require(index < len(kernel.code.parameters), Status.INVALID_ARG_INDEX)
    parameter = kernel.code.parameters[index]
    type = parameter.type
    said = (
        {word.strip("_") for word in _DECORATION.findall(type.spelling)} if type.kind == "pointer" else set()
    )
    said |= {"const"} if type.space == "constant" else set()
    query.answer(
        0x1196,
        ADDRESS_QUALIFIER=uint(_SPACES[type.space]),
        ACCESS_QUALIFIER=uint(_ACCESS_NONE),
        TYPE_NAME=text(" ".join(_DECORATION.sub("", type.spelling).split()).replace(" *", "*")),
        TYPE_QUALIFIER=words(sum(_QUALIFIERS.get(word, 0) for word in said)),
        NAME=text(parameter.name),
    )


@call("clGetKernelWorkGroupInfo")
def work_group_info(cl: Runtime, kernel: Kernel, device: int, query: Query) -> None:
    cl.find(Device, device or cl.device.handle)
    info = kernel.code.info
    query.answer(
        0x11B0,
        WORK_GROUP_SIZE=words(kernel.most_items),
        COMPILE_WORK_GROUP_SIZE=words(*info.block or (0, 0, 0)),
        LOCAL_MEM_SIZE=words(kernel.local_bytes),
        PREFERRED_WORK_GROUP_SIZE_MULTIPLE=words(cl.gpu.device.warp_size),
        PRIVATE_MEM_SIZE=words(info.stack_bytes),
    )


@call("clEnqueueNDRangeKernel")
def enqueue_range(
    cl: Runtime, queue: Queue, kernel: Kernel, rank: Uint, offset: int, size: int, group: int, after: After
) -> Outcome:
    def read(address: int, otherwise: int) -> Dim3:
        x, y, z = (*(cl.words(address, rank) if address else ()), *[otherwise] * 3)[:3]
        return x, y, z

    require(1 <= rank <= 3, Status.INVALID_WORK_DIMENSION)
    starts, extents, limit = read(offset, 0), read(size, 1), 1 << 32
    require(size and all(0 < each < limit for each in extents), Status.INVALID_GLOBAL_WORK_SIZE)
    require(
        all(sum(pair) <= limit for pair in zip(starts, extents, strict=True)), Status.INVALID_GLOBAL_OFFSET
    )
    hidden = {
        "work_dim": rank,
        **{f"global_offset_{axis}": at for axis, at in zip("xyz", starts, strict=True)},
    }
    block = read(group, 1) if group else _choose(cl, kernel, extents)
    return _enqueue(cl, queue, kernel, Command.NDRANGE_KERNEL, extents, block, hidden, after)


@call("clEnqueueTask")
def enqueue_task(cl: Runtime, queue: Queue, kernel: Kernel, after: After) -> Outcome:
    return _enqueue(cl, queue, kernel, Command.TASK, SINGLE, SINGLE, {"work_dim": 1}, after)


def _choose(cl: Runtime, kernel: Kernel, extents: Dim3) -> Dim3:
    require(
        not kernel.code.info.block,
        Status.INVALID_WORK_GROUP_SIZE,
        "a kernel with reqd_work_group_size must be given its local size",
    )
    if not kernel.last_range or kernel.last_range[0] != extents:
        kernel.last_range = extents, work_sizes.choose(cl.gpu.device, extents, kernel.most_items)
    return kernel.last_range[1]


def _enqueue(
    cl: Runtime,
    queue: Queue,
    kernel: Kernel,
    command: Command,
    extents: Dim3,
    block: Dim3,
    hidden: dict[str, int],
    after: After,
) -> Outcome:
    info, device = kernel.code.info, cl.gpu.device
    require(kernel.program.context is queue.context, Status.INVALID_CONTEXT)
    unset = [each.name for index, each in enumerate(kernel.code.parameters) if index not in kernel.arguments]
    require(
        not unset, Status.INVALID_KERNEL_ARGS, f"{info.readable_name} has no value for {', '.join(unset)}"
    )
    work_sizes.check(device, extents, block, kernel.most_items, info.block)
    buffers = [cl.find(Buffer, each.handle) for each in kernel.arguments.values() if isinstance(each, Buffer)]
    require(
        kernel.local_bytes <= device.shared_bytes_per_block,
        Status.OUT_OF_RESOURCES,
        f"{info.readable_name} needs {kernel.local_bytes:,} bytes of local memory, "
        f"and {device.name} has {device.shared_bytes_per_block:,}",
    )
    x, y, z = (extent // items for extent, items in zip(extents, block, strict=True))
    require(
        all(groups <= most for groups, most in zip((x, y, z), device.max_grid_dims, strict=True)),
        Status.INVALID_GLOBAL_WORK_SIZE,
        f"{device.name} takes at most {device.max_grid_dims} work-groups, not {(x, y, z)}",
    )
    values = [(each, kernel.arguments[index]) for index, each in enumerate(kernel.code.parameters)]
    values += [(each, hidden.get(name, 0)) for name, each in info.hidden.items()]
    packed = bytearray(info.parameter_bytes)
    for parameter, value in values:
        number = value.address if isinstance(value, Buffer) else value or 0
        data = number if isinstance(number, bytes) else number.to_bytes(parameter.type.size, "little")
        packed[parameter.offset : parameter.offset + len(data)] = data
    shape = LaunchShape((x, y, z), block)
    action = partial(_launch, cl, queue.context, kernel.code, shape, bytes(packed))
    return enqueue(cl, queue, command, after, action, [kernel, *buffers])


def _launch(cl: Runtime, context: Context, code: Code, shape: LaunchShape, parameters: bytes) -> None:
    host, name = cl.host, code.info.readable_name
    try:
        with host.watcher(name) as watch:
            host.advance_by_launch(host.launcher.launch(code, shape, parameters, host.watching(watch)))
    except LaunchError as error:
        host.fail(error, f"{name} was not launched. {error}", topic=(name, "launch"))
        raise Refusal(Status.OUT_OF_RESOURCES) from None
    except KernelFault as fault:
        if fault.kind in ("deadlock", "timeout"):  # A real GPU would never come back.
            raise
        host.fail(fault, str(fault))
        cl.has_faulted = True
        if context.notify:
            cl.callbacks.append((context.notify, cl.process.string(str(fault)), 0, 0, context.user_data))
        raise Refusal(Status.OUT_OF_RESOURCES) from None


declare_counting("Kernel", Kernel)
refuse(Status.INVALID_OPERATION, "the device cannot run native kernels", "clEnqueueNativeKernel")
