"""Device management, versions, errors and the profiler's switch."""

import re
from functools import cache

from warpglass.engine.memory import Arena
from warpglass.errors import Unsupported
from warpglass.runtime.cudart import enums, properties, status
from warpglass.runtime.cudart.calls import Int, Unsigned, call
from warpglass.runtime.cudart.context import Context, DeviceState
from warpglass.runtime.cudart.order import invalidate
from warpglass.runtime.cudart.status import Refusal, Status, require

_BUS_ID = "0000:01:00.0"
_DEVICE_FLAGS, _SCHEDULE_FLAGS, _MAP_HOST = 0xFF, 0b111, 0b1000
_SCHEDULES = (0, 1, 2, 4)
_STACK_LIMIT, _MOST_STACK_BYTES = "cudaLimitStackSize", 512 << 10
_HEAP_LIMIT = "cudaLimitMallocHeapSize"
_DEFAULT_LIMITS = {
    _STACK_LIMIT: 1024,
    "cudaLimitPrintfFifoSize": 1 << 20,
    _HEAP_LIMIT: 8 << 20,
    "cudaLimitDevRuntimeSyncDepth": 2,
    "cudaLimitDevRuntimePendingLaunchCount": 2048,
    "cudaLimitMaxL2FetchGranularity": 64,
    "cudaLimitPersistingL2CacheSize": 0,
}
_BANK_SIZE_FOUR_BYTES, _LAST_BANK_SIZE = 1, 2  # cudaSharedMemConfig.
LAST_CACHE_CONFIG = 3  # cudaFuncCachePreferEqual.


def check_device(number: int) -> None:
    require(number == 0, Status.INVALID_DEVICE)


@call("cudaGetDeviceCount", needs_device=False)
def get_device_count(cuda: Context, out: int) -> None:
    cuda.process.put(out, "i", 1)


@call("cudaGetDevice", "cudaChooseDevice", needs_device=False)
def get_device(cuda: Context, out: int) -> None:
    cuda.process.put(out, "i", 0)


@call("cudaSetDevice", needs_device=False)
def set_device(cuda: Context, device: Int) -> None:
    check_device(device)


@call("cudaSetValidDevices", needs_device=False)
def set_valid_devices(cuda: Context, devices: int, count: Int) -> None:
    require(0 <= count <= 1)
    for device in cuda.process.get(devices, f"{count}i"):
        check_device(device)


@call("cudaInitDevice")
def init_device(cuda: Context, device: Int, device_flags: Unsigned, flags_are_valid: Unsigned) -> None:
    check_device(device)
    if flags_are_valid:
        set_device_flags(cuda, device_flags)


@call("cudaSetDeviceFlags")
def set_device_flags(cuda: Context, flags: Unsigned) -> None:
    require(not flags & ~_DEVICE_FLAGS and flags & _SCHEDULE_FLAGS in _SCHEDULES)
    cuda.state.flags = flags


@call("cudaGetDeviceFlags")
def get_device_flags(cuda: Context, out: int) -> None:
    cuda.process.put(out, "I", cuda.state.flags | _MAP_HOST)


@call("cudaGetDeviceProperties", needs_device=False)
def get_device_properties(cuda: Context, out: int, device: Int) -> None:
    check_device(device)
    cuda.process.write(out, bytes(properties.device_prop(cuda.device)))


@call("cudaDeviceGetAttribute", needs_device=False)
def device_get_attribute(cuda: Context, out: int, attribute: Int, device: Int) -> None:
    check_device(device)
    name = enums.names("cudaDeviceAttr").get(attribute, "")
    require(name)
    value = cuda.attributes.get(name.removeprefix("cudaDevAttr").lower())
    if value is None:
        raise Unsupported(f"the program asked for {name}, which warpglass does not know")
    cuda.process.put(out, "i", value)


@call("cudaDeviceGetPCIBusId", needs_device=False)
def device_get_bus_id(cuda: Context, out: int, length: Int, device: Int) -> None:
    check_device(device)
    require(length > 0)
    cuda.process.write(out, _BUS_ID.encode()[: length - 1] + b"\0")


@call("cudaDeviceCanAccessPeer", needs_device=False)
def device_can_access_peer(cuda: Context, out: int, device: Int, peer: Int) -> None:
    check_device(device)
    check_device(peer)
    cuda.process.put(out, "i", 0)


@call("cudaDeviceEnablePeerAccess", "cudaDeviceDisablePeerAccess")
def device_peer_access(cuda: Context) -> None:
    raise Refusal(Status.INVALID_DEVICE)  # There is no other device.


@call("cudaDeviceSynchronize")
def device_synchronize(cuda: Context) -> None:
    invalidate(cuda.order.captures, Status.STREAM_CAPTURE_UNSUPPORTED, "a stream is being captured")
    cuda.order.wait_for_all()


@call("cudaCtxResetPersistingL2Cache")
def reset_persisting_lines(cuda: Context) -> None:
    """No line ever persists."""


@call("cudaDeviceReset", needs_device=False)
def device_reset(cuda: Context) -> None:
    cuda.order.wait_for_all()
    for stream in cuda.all_streams():
        stream.capture = None
    cuda.order.captures.clear()
    cuda.order.owners.clear()
    cuda.modules.reset()
    cuda.regions.reset()
    cuda.state = DeviceState()
    workspace, memory = cuda.launcher.gpu.workspace, cuda.launcher.gpu.memory
    workspace.stack_limit, workspace.heap_limit = _DEFAULT_LIMITS[_STACK_LIMIT], _DEFAULT_LIMITS[_HEAP_LIMIT]
    workspace.heap = None
    if heap := memory.find(Arena.DEVICE_HEAP):
        memory.release(heap)
    cuda.thread.last_error = Status.SUCCESS


def _limit(cuda: Context, number: int) -> str:
    name = enums.names("cudaLimit").get(number, "")
    require(name)
    gone = name == "cudaLimitDevRuntimeSyncDepth" and cuda.device.compute_capability >= (9, 0)
    require(name in _DEFAULT_LIMITS and not gone, Status.UNSUPPORTED_LIMIT)
    return name


@call("cudaDeviceSetLimit")
def device_set_limit(cuda: Context, limit: Int, value: int) -> None:
    name = _limit(cuda, limit)
    if name == _STACK_LIMIT:
        require(value <= _MOST_STACK_BYTES)
        cuda.launcher.gpu.workspace.stack_limit = value
    elif name == _HEAP_LIMIT:
        require(not cuda.launcher.gpu.workspace.heap, reason="a kernel that uses the heap has run already")
        cuda.launcher.gpu.workspace.heap_limit = value
    cuda.state.limits[name] = value


@call("cudaDeviceGetLimit")
def device_get_limit(cuda: Context, out: int, limit: Int) -> None:
    cuda.process.put(out, "Q", (_DEFAULT_LIMITS | cuda.state.limits)[_limit(cuda, limit)])


@call("cudaDeviceSetCacheConfig")
def device_set_cache_config(cuda: Context, config: Unsigned) -> None:
    require(config <= LAST_CACHE_CONFIG)
    cuda.state.cache_config = config


@call("cudaDeviceGetCacheConfig")
def device_get_cache_config(cuda: Context, out: int) -> None:
    cuda.process.put(out, "i", cuda.state.cache_config)


@call("cudaDeviceSetSharedMemConfig")
def device_set_shared_mem_config(cuda: Context, config: Unsigned) -> None:
    """Banks are four bytes wide on every board, whatever is asked for."""
    require(config <= _LAST_BANK_SIZE)


@call("cudaDeviceGetSharedMemConfig")
def device_get_shared_mem_config(cuda: Context, out: int) -> None:
    cuda.process.put(out, "i", _BANK_SIZE_FOUR_BYTES)


@call("cudaRuntimeGetVersion", "cudaDriverGetVersion", needs_device=False)
def get_version(cuda: Context, out: int) -> None:
    cuda.process.put(out, "i", version())


@cache
def version() -> int:
    (number,) = re.findall(r"#define\s+CUDART_VERSION\s+(\d+)", enums.declarations("cuda_runtime_api.h"))
    return int(number)


@call("cudaPeekAtLastError", needs_device=False)
def peek_at_last_error(cuda: Context) -> int:
    # A launch is asynchronous, so its fault shows only once some call has waited for it.
    return (cuda.state.fault_returned and cuda.state.fault) or cuda.thread.last_error


@call("cudaGetLastError", needs_device=False)
def get_last_error(cuda: Context) -> int:
    error = peek_at_last_error(cuda)
    cuda.thread.last_error = Status.SUCCESS
    return error


@call("cudaGetErrorName", needs_device=False)
def get_error_name(cuda: Context, code: Int) -> int:
    return cuda.process.string(status.name(code))


@call("cudaGetErrorString", needs_device=False)
def get_error_string(cuda: Context, code: Int) -> int:
    return cuda.process.string(status.describe(code))


@call("cudaProfilerStart")
def profiler_start(cuda: Context) -> None:
    cuda.launcher.profiling = True


@call("cudaProfilerStop")
def profiler_stop(cuda: Context) -> None:
    cuda.launcher.profiling = False
