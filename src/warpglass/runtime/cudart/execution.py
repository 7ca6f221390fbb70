"""Launches, and the attributes of kernels."""

import ctypes
import logging
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod

from warpglass.api import launch_rules
from warpglass.api.launch_rules import ClusterError, CooperativeLaunchTooLarge
from warpglass.devices.limits import check_launch
from warpglass.errors import KernelFault, LaunchError, Unsupported
from warpglass.records.launch import SINGLE, LaunchShape
from warpglass.runtime.cudart import enums, structs
from warpglass.runtime.cudart.calls import Dim, Int, Unsigned, call
from warpglass.runtime.cudart.context import Context
from warpglass.runtime.cudart.device import LAST_CACHE_CONFIG, device_set_shared_mem_config
from warpglass.runtime.cudart.modules import Function
from warpglass.runtime.cudart.occupancy import carveout, max_threads_per_block, resident_blocks
from warpglass.runtime.cudart.status import Refusal, Status, require
from warpglass.runtime.cudart.work import Does, Work
from warpglass.runtime.process import Ended
from warpglass.toolchain import targets

Configuration = tuple[LaunchShape, int, list[structs.LaunchAttribute]]  # With the stream.

_DIM3 = struct.Struct("3I")
_DEFAULT_CARVEOUT = -1
_USER_CONSTANT_BANK = 3
_CLUSTER_AXES = tuple(f"cudaFuncAttributeRequiredCluster{axis}" for axis in ("Width", "Height", "Depth"))

# A deadlock or a timeout is not here: a real GPU would never come back from it, so it ends the program.
_FAULTS = {
    "out-of-bounds": Status.ILLEGAL_ADDRESS,
    "bad-handle": Status.ILLEGAL_ADDRESS,
    "misaligned": Status.MISALIGNED_ADDRESS,
    "bad-jump": Status.INVALID_PC,
    "trap": Status.LAUNCH_FAILURE,
    "assert": Status.ASSERT,
}

# These only change how launches overlap, or ask for what a GPU is free to ignore.
_ORDERING_ATTRIBUTES = frozenset(
    {
        "Ignore",
        "SynchronizationPolicy",
        "ProgrammaticStreamSerialization",
        "Priority",
        "ClusterSchedulingPolicyPreference",
        "MemSyncDomainMap",
        "MemSyncDomain",
        "PreferredClusterDimension",
        "NvlinkUtilCentricScheduling",
    }
)


@dataclass(frozen=True)
class Launch:
    stub: int
    function: Function
    shape: LaunchShape
    parameters: bytes
    carveout: int | None


def _shape(grid: bytes, block: bytes, shared_bytes: int) -> LaunchShape:
    return LaunchShape(_DIM3.unpack(grid), _DIM3.unpack(block), shared_bytes)


@call("cudaLaunchKernel", "__cudaLaunchKernel")
def launch_kernel(
    cuda: Context, stub: int, grid: Dim, block: Dim, arguments: int, shared_bytes: int, stream: int
) -> None:
    launch(cuda, stub, _shape(grid, block, shared_bytes), stream, arguments)


@call("cudaLaunchCooperativeKernel")
def launch_cooperative(
    cuda: Context, stub: int, grid: Dim, block: Dim, arguments: int, shared_bytes: int, stream: int
) -> None:
    launch(cuda, stub, replace(_shape(grid, block, shared_bytes), cooperative=True), stream, arguments)


def _configuration(cuda: Context, address: int) -> Configuration:
    config = cuda.process.read_struct(address, structs.LaunchConfig)
    shape = _shape(bytes(config.gridDim), bytes(config.blockDim), config.dynamicSmemBytes)
    return shape, config.stream, launch_attributes(cuda, config.attrs, config.numAttrs)


@call("cudaLaunchKernelExC")
def launch_kernel_ex(cuda: Context, config: int, stub: int, arguments: int) -> None:
    shape, stream, attributes = _configuration(cuda, config)
    launch(cuda, stub, shape, stream, arguments, attributes)


def _resident_clusters(cuda: Context, launch: Launch, size: int) -> int:
    blocks = resident_blocks(cuda, launch.function, launch.shape.block_threads, launch.shape.shared_bytes)
    return cuda.device.sm_count // size * blocks


def _proposed(cuda: Context, stub: int, configuration: Configuration) -> tuple[Launch, int]:
    """A launch that the program asks about, and the most blocks that its clusters may have."""
    shape, _, attributes = configuration
    require(shape.block_threads)
    launch: Launch = launching(cuda, stub, shape, b"", attributes).detail
    kernel = launch.function.kernel
    return launch, launch_rules.largest_cluster(cuda.device, kernel.info, not kernel.allows_large_clusters)


@call("cudaOccupancyMaxPotentialClusterSize")
def max_cluster_size(cuda: Context, out: int, stub: int, config: int) -> None:
    launch, largest = _proposed(cuda, stub, _configuration(cuda, config))
    required = launch.function.kernel.info.cluster or launch.function.cluster
    cuda.process.put(out, "i", (prod(required) or largest) if _resident_clusters(cuda, launch, 1) else 0)


@call("cudaOccupancyMaxActiveClusters")
def max_active_clusters(cuda: Context, out: int, stub: int, config: int) -> None:
    cuda.process.put(out, "i", active_clusters(cuda, stub, _configuration(cuda, config)))


def active_clusters(cuda: Context, stub: int, configuration: Configuration) -> int:
    launch, largest = _proposed(cuda, stub, configuration)
    size = prod(launch.function.kernel.info.cluster or launch.shape.cluster)
    require(0 < size <= largest, Status.INVALID_CLUSTER_SIZE)
    return _resident_clusters(cuda, launch, size)


def launch_attributes(cuda: Context, address: int, count: int) -> list[structs.LaunchAttribute]:
    kind = structs.LaunchAttribute
    return [cuda.process.read_struct(address + index * ctypes.sizeof(kind), kind) for index in range(count)]


def launch(
    cuda: Context,
    stub: int,
    shape: LaunchShape,
    stream: int,
    arguments: int | bytes,
    attributes: Sequence[structs.LaunchAttribute] = (),
) -> None:
    """Every launch, the driver API's too. `arguments` is the address of their pointers, or them packed."""
    cuda.order.submit(cuda.stream(stream), launching(cuda, stub, shape, arguments, attributes))


def launching(
    cuda: Context,
    stub: int,
    shape: LaunchShape,
    arguments: int | bytes,
    attributes: Sequence[structs.LaunchAttribute] = (),
) -> Work:
    """The arguments are read now, whenever it runs."""
    function = cuda.modules.function(stub)
    preference = carveout(cuda, function)
    for attribute in attributes:
        name = enums.names("cudaLaunchAttributeID").get(attribute.id, "")
        require(name)
        match name.removeprefix("cudaLaunchAttribute"), attribute.val[:3]:
            case "Cooperative", [cooperative, _, _]:
                shape = replace(shape, cooperative=bool(cooperative))
            case "ClusterDimension", [x, y, z]:
                shape = replace(shape, cluster=(x, y, z))
            case "PreferredSharedMemoryCarveout", [percent, _, _]:
                preference = _carveout(percent)
            case short, _ if short not in _ORDERING_ATTRIBUTES:
                raise Unsupported(
                    f"the program launched a kernel with {name}, which warpglass does not support"
                )
    if all(function.cluster):
        require(shape.cluster in (SINGLE, function.cluster), Status.INVALID_CLUSTER_SIZE)
        shape = replace(shape, cluster=function.cluster)
    parameters = arguments if isinstance(arguments, bytes) else _packed(cuda, function, arguments)
    launch = Launch(stub, function, shape, parameters, preference)
    return Work(Does.KERNEL, partial(_launch, cuda, launch), launch)


def _packed(cuda: Context, function: Function, arguments: int) -> bytes:
    info = function.kernel.info
    fields = info.parameters
    addresses = cuda.process.get(arguments, f"{len(fields)}Q")
    pieces = [(each.offset, address, each.type.size) for each, address in zip(fields, addresses, strict=True)]
    return cuda.process.gather(info.parameter_bytes, pieces)


def _launch(cuda: Context, launch: Launch) -> None:
    if cuda.state.fault:  # It was queued behind the kernel that faulted.
        return
    function, shape, parameters = launch.function, launch.shape, launch.parameters
    kernel = function.kernel
    name = kernel.info.readable_name
    kernel.preferred_carveout = launch.carveout
    beside = _Beside(cuda, name)
    try:
        with cuda.watcher(name) as watch:
            duration = cuda.launcher.launch(kernel, shape, parameters, cuda.watching(watch, beside.meanwhile))
    except Ended:
        if beside.has_waited:
            text = f"the program ended while {name} was still spinning"
            cuda.fail(KernelFault(text, "deadlock"), text)
        raise
    except LaunchError as error:
        cuda.fail(error, f"{name} was not launched. {error}", topic=(name, "launch"))
        raise Refusal(_launch_status(cuda, function, shape, error)) from None
    except KernelFault as fault:
        if fault.kind == "deadlock" and sum(job.has_started for job in cuda.order.unfinished) > 1:
            raise Unsupported(
                f"{name} spins while an earlier kernel does. Kernels that wait for each other are not "
                f"supported. It stopped with a {fault}"
            ) from None
        if fault.kind not in _FAULTS:
            raise
        if fault.kind == "out-of-bounds" and cuda.regions.holds_registered_host_pointer(parameters):
            raise Unsupported(
                f"{name} was given the host pointer of registered memory, which warpglass does not support; "
                f"pass the one from cudaHostGetDevicePointer. It stopped with an {fault}"
            ) from None
        cuda.fail(fault, str(fault))
        cuda.state.fault = _FAULTS[fault.kind]
        duration = None
    cuda.regions.write_back(beside.mirrors)
    cuda.advance_by_launch(duration)


class _Beside:
    """What happens in the program while one kernel runs."""

    def __init__(self, cuda: Context, name: str) -> None:
        self.mirrors = cuda.regions.fill_mirrors()
        self.has_waited = False
        self._cuda = cuda
        self._name = name

    def meanwhile(self, is_stuck: bool) -> bool:
        cuda = self._cuda
        if cuda.meanwhile is None:
            return False
        self.has_waited = True
        cuda.note(
            f"{self._name} spins, so the program goes on beside it. Its time is not a GPU's.",
            level=logging.INFO,
        )
        cuda.regions.write_back(self.mirrors)
        is_hopeful = cuda.meanwhile(is_stuck)
        self.mirrors = cuda.regions.fill_mirrors()
        return is_hopeful


def _launch_status(cuda: Context, function: Function, shape: LaunchShape, error: LaunchError) -> Status:
    """The code for an impossible launch, found by bringing in the kernel's needs one at a time."""
    if isinstance(error, ClusterError):
        return Status.INVALID_CLUSTER_SIZE
    if isinstance(error, CooperativeLaunchTooLarge):
        return Status.COOPERATIVE_LAUNCH_TOO_LARGE
    for registers, status in (
        (0, Status.INVALID_CONFIGURATION),
        (function.kernel.info.registers, Status.LAUNCH_OUT_OF_RESOURCES),
    ):
        try:
            check_launch(cuda.device, shape.grid, shape.block, registers, 0)
        except LaunchError:
            return status
    return Status.INVALID_VALUE  # Shared memory, or __launch_bounds__.


@call("cudaFuncGetAttributes")
def func_get_attributes(cuda: Context, out: int, stub: int) -> None:
    cuda.process.write(out, bytes(function_attributes(cuda, stub)))


def function_attributes(cuda: Context, stub: int) -> structs.FuncAttributes:
    function = cuda.modules.function(stub)
    info = function.kernel.info
    cluster = info.cluster or function.cluster
    target = targets.parse(function.binary.target)
    constants = function.binary.constant_banks.get(_USER_CONSTANT_BANK)
    return structs.FuncAttributes(
        sharedSizeBytes=info.shared_bytes,
        constSizeBytes=constants.size if constants else 0,
        localSizeBytes=info.stack_bytes,
        maxThreadsPerBlock=max_threads_per_block(cuda, function),
        numRegs=info.registers,
        ptxVersion=10 * target.major + target.minor,
        binaryVersion=10 * target.major + target.minor,
        maxDynamicSharedSizeBytes=function.kernel.max_dynamic_shared_bytes,
        preferredShmemCarveout=_DEFAULT_CARVEOUT if function.carveout is None else function.carveout,
        requiredClusterWidth=cluster[0],
        requiredClusterHeight=cluster[1],
        requiredClusterDepth=cluster[2],
        nonPortableClusterSizeAllowed=function.kernel.allows_large_clusters,
    )


def _carveout(percent: int) -> int | None:
    require(_DEFAULT_CARVEOUT <= percent <= 100)
    return None if percent == _DEFAULT_CARVEOUT else percent


@call("cudaFuncSetAttribute")
def func_set_attribute(cuda: Context, stub: int, attribute: Int, value: Int) -> None:
    function = cuda.modules.function(stub)
    match enums.names("cudaFuncAttribute").get(attribute):
        case "cudaFuncAttributeMaxDynamicSharedMemorySize":
            most = cuda.device.shared_bytes_per_block_optin - function.kernel.info.shared_bytes
            reason = (
                f"on {cuda.device.name} this kernel can have {most:,} dynamic shared bytes, not {value:,}"
            )
            require(0 <= value <= most, reason=reason)
            function.kernel.max_dynamic_shared_bytes = value
        case "cudaFuncAttributePreferredSharedMemoryCarveout":
            function.carveout = _carveout(value)
        case "cudaFuncAttributeNonPortableClusterSizeAllowed":
            function.kernel.allows_large_clusters = bool(value)
        case str(name) if name in _CLUSTER_AXES:
            require(value >= 0 and not function.kernel.info.cluster)
            x, y, z = (
                value if axis == name else size
                for axis, size in zip(_CLUSTER_AXES, function.cluster, strict=True)
            )
            function.cluster = x, y, z
        case "cudaFuncAttributeClusterSchedulingPolicyPreference":
            require(value in enums.names("cudaClusterSchedulingPolicy"))
        case None:
            raise Refusal(Status.INVALID_VALUE)
        case name:
            raise Unsupported(f"the program set {name}, which warpglass does not support")


@call("cudaFuncSetCacheConfig")
def func_set_cache_config(cuda: Context, stub: int, config: Unsigned) -> None:
    require(config <= LAST_CACHE_CONFIG)
    cuda.modules.function(stub).cache_config = config


@call("cudaFuncSetSharedMemConfig")
def func_set_shared_mem_config(cuda: Context, stub: int, config: Unsigned) -> None:
    cuda.modules.check_function(stub)
    device_set_shared_mem_config(cuda, config)


@call("cudaFuncGetName")
def func_get_name(cuda: Context, out: int, stub: int) -> None:
    cuda.process.put(out, "Q", cuda.process.string(cuda.modules.function(stub).kernel.info.name))


@call("cudaFuncGetParamCount")
def func_get_param_count(cuda: Context, stub: int, out: int) -> None:
    cuda.process.put(out, "Q", len(cuda.modules.function(stub).kernel.info.parameters))


@call("cudaFuncGetParamInfo")
def func_get_param_info(cuda: Context, stub: int, index: int, offset_out: int, size_out: int) -> None:
    parameters = cuda.modules.function(stub).kernel.info.parameters
    require(index < len(parameters))
    cuda.process.put(offset_out, "Q", parameters[index].offset)
    if size_out:
        cuda.process.put(size_out, "Q", parameters[index].type.size)
