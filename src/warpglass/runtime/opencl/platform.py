"""The platform, its one device, and contexts."""

from itertools import count

from warpglass.runtime.opencl import device_info, icd
from warpglass.runtime.opencl.calls import Query, Uint, call, declare_counting, refuse, text, uint, words
from warpglass.runtime.opencl.state import Context, Device, Platform, Runtime
from warpglass.runtime.opencl.status import Status, require

_DEFAULT, _GPU, _EVERY_TYPE, _ALL = 1, 4, 0x1F, 0xFFFF_FFFF
_CONTEXT_PLATFORM, _CONTEXT_INTEROP_USER_SYNC = 0x1084, 0x1085
_ICD_SUFFIX = 0x920
# What loaders look up by name.
_BY_NAME = {"clIcdGetPlatformIDsKHR": "clGetPlatformIDs", "clGetPlatformInfo": "clGetPlatformInfo"}


@call(icd.ENTRY_POINT)
def function_address(cl: Runtime, name: int) -> int:
    function = _BY_NAME.get(cl.process.read_string(name)) if name else None
    return cl.symbol(icd.PREFIX + function) if function else 0


@call("clGetExtensionFunctionAddressForPlatform")
def function_address_for_platform(cl: Runtime, platform: int, name: int) -> int:
    return function_address(cl, name)


def _list_one(cl: Runtime, handle: int, room: int, out: int, count_out: int) -> None:
    require((room or not out) and (out or count_out))
    cl.put(out, "Q", handle)
    cl.put(count_out, "I", 1)


@call("clGetPlatformIDs")
def platform_ids(cl: Runtime, room: Uint, out: int, count_out: int) -> None:
    _list_one(cl, cl.platform.handle, room, out, count_out)


@call("clGetPlatformInfo")
def platform_info(cl: Runtime, platform: int, query: Query) -> None:
    cl.find(Platform, platform or cl.platform.handle)
    if query.name == _ICD_SUFFIX:
        query.answer(_ICD_SUFFIX, ICD_SUFFIX_KHR=text("WG"))
        return
    query.answer(
        0x900,
        PROFILE=text("FULL_PROFILE"),
        VERSION=text(device_info.VERSION),
        NAME=text("warpglass"),
        VENDOR=text("warpglass"),
        EXTENSIONS=text("cl_khr_icd"),
    )


def _check_type(wanted: int) -> None:
    require(wanted == _ALL or 0 < wanted <= _EVERY_TYPE, Status.INVALID_DEVICE_TYPE)
    require(wanted & (_DEFAULT | _GPU), Status.DEVICE_NOT_FOUND)


@call("clGetDeviceIDs")
def device_ids(cl: Runtime, platform: int, wanted: int, room: Uint, out: int, count_out: int) -> None:
    cl.find(Platform, platform or cl.platform.handle)
    cl.put(count_out, "I", 0)
    _check_type(wanted)
    _list_one(cl, cl.device.handle, room, out, count_out)


@call("clGetDeviceInfo")
def get_device_info(cl: Runtime, device: Device, query: Query) -> None:
    device_info.answer(cl.gpu.device, cl.platform.handle, query)


@call("clRetainDevice", "clReleaseDevice")
def count_device(cl: Runtime, device: Device) -> None:
    """A root device is not counted."""


@call("clUnloadCompiler", "clUnloadPlatformCompiler")
def unload_compiler(cl: Runtime) -> None:
    """A hint."""


refuse(Status.INVALID_VALUE, "the device cannot be partitioned", "clCreateSubDevices")


def check_devices(cl: Runtime, number: int, devices: int) -> None:
    require(bool(number) == bool(devices))
    for handle in cl.words(devices, number):
        cl.find(Device, handle)


def read_properties(cl: Runtime, address: int) -> list[tuple[int, int]]:
    """Pairs of a name and a value, up to a zero."""
    pairs = []
    for place in count(address, 16) if address else ():
        if not (name := cl.words(place, 1)[0]):
            break
        pairs.append((name, cl.words(place + 8, 1)[0]))
    return pairs


def _context(cl: Runtime, properties: int, notify: int, user_data: int) -> Context:
    require(notify or not user_data)
    pairs = read_properties(cl, properties)
    named = dict(pairs)
    is_known = named.keys() <= {_CONTEXT_PLATFORM, _CONTEXT_INTEROP_USER_SYNC}
    require(is_known and len(named) == len(pairs), Status.INVALID_PROPERTY)
    cl.find(Platform, named.get(_CONTEXT_PLATFORM) or cl.platform.handle)
    listed = (*(word for pair in pairs for word in pair), 0) if properties else ()
    return cl.add(Context(listed, notify, user_data))


@call("clCreateContext", creates=True)
def create_context(
    cl: Runtime, properties: int, number: Uint, devices: int, notify: int, user_data: int
) -> Context:
    require(number)
    check_devices(cl, number, devices)
    return _context(cl, properties, notify, user_data)


@call("clCreateContextFromType", creates=True)
def create_context_from_type(
    cl: Runtime, properties: int, wanted: int, notify: int, user_data: int
) -> Context:
    _check_type(wanted)
    return _context(cl, properties, notify, user_data)


@call("clGetContextInfo")
def context_info(cl: Runtime, context: Context, query: Query) -> None:
    query.answer(
        0x1080,
        REFERENCE_COUNT=uint(context.references),
        DEVICES=words(cl.device.handle),
        PROPERTIES=words(*context.properties),
        NUM_DEVICES=uint(1),
    )


declare_counting("Context", Context)
