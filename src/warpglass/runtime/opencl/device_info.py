"""What clGetDeviceInfo says of a board."""

from importlib.metadata import version

from warpglass.devices.schema import Device
from warpglass.engine import print_buffer
from warpglass.runtime.opencl.calls import Query, text, uint, words
from warpglass.toolchain.clang import machines

VERSION = "OpenCL 1.2 warpglass"
BUFFER_ALIGNMENT = 256  # Bytes. It holds for sub-buffers too.
OUT_OF_ORDER, PROFILING = 1, 2  # A queue's properties.

_GPU = 4
_AMD_GROUP_ITEMS = 256  # What clang builds a kernel for, unless it requires more.
_DRIVER_VERSION = 0x102D  # It is slow to look up.
_DENORM, _INF_NAN, _TO_NEAREST, _TO_ZERO, _TO_INFINITY, _FMA = (1 << bit for bit in range(6))
_READ_ONLY_CACHE, _READ_WRITE_CACHE = 1, 2
_VENDORS = {"AMD": (0x1002, "Advanced Micro Devices, Inc."), "NVIDIA": (0x10DE, "NVIDIA Corporation")}


def answer(device: Device, platform: int, query: Query) -> None:
    machine = machines.find(device.target)
    is_vliw = device.alus_per_lane > 1  # Their caches hold nothing that is written.
    vendor_id, vendor = _VENDORS[device.vendor]
    widths = {"CHAR": 16, "SHORT": 8, "INT": 4, "LONG": 2, "FLOAT": 4}
    vector = {kind: uint(width if is_vliw else 1) for kind, width in widths.items()}
    vector["DOUBLE"] = uint(machine.has_doubles)
    ieee = _DENORM | _INF_NAN | _TO_NEAREST | _TO_ZERO | _TO_INFINITY | _FMA
    has_subnormals = machine.has_fma and not any("denormal" in each for each in machine.arguments)
    most_items = _AMD_GROUP_ITEMS if device.vendor == "AMD" else device.max_threads_per_block
    no, yes, zero = uint(0), uint(1), words(0)
    query.answer(
        0x1000,
        TYPE=words(_GPU),
        VENDOR_ID=uint(vendor_id),
        MAX_COMPUTE_UNITS=uint(device.sm_count),
        MAX_WORK_ITEM_DIMENSIONS=uint(3),
        MAX_WORK_GROUP_SIZE=words(most_items),
        MAX_WORK_ITEM_SIZES=words(*(min(each, most_items) for each in device.max_block_dims)),
        **{f"PREFERRED_VECTOR_WIDTH_{kind}": width for kind, width in vector.items()},
        MAX_CLOCK_FREQUENCY=uint(round(device.sm_clock_mhz)),
        ADDRESS_BITS=uint(8 * device.pointer_bytes),
        MAX_READ_IMAGE_ARGS=no,
        MAX_WRITE_IMAGE_ARGS=no,
        MAX_MEM_ALLOC_SIZE=words(device.memory_bytes),
        IMAGE2D_MAX_WIDTH=zero,
        IMAGE2D_MAX_HEIGHT=zero,
        IMAGE3D_MAX_WIDTH=zero,
        IMAGE3D_MAX_HEIGHT=zero,
        IMAGE3D_MAX_DEPTH=zero,
        IMAGE_SUPPORT=no,
        MAX_PARAMETER_SIZE=words(1024),
        MAX_SAMPLERS=no,
        MEM_BASE_ADDR_ALIGN=uint(8 * BUFFER_ALIGNMENT),
        MIN_DATA_TYPE_ALIGN_SIZE=uint(128),
        SINGLE_FP_CONFIG=words(_INF_NAN | _TO_NEAREST | _FMA * machine.has_fma | _DENORM * has_subnormals),
        GLOBAL_MEM_CACHE_TYPE=uint(_READ_ONLY_CACHE if is_vliw else _READ_WRITE_CACHE),
        GLOBAL_MEM_CACHELINE_SIZE=uint(device.line_bytes),
        GLOBAL_MEM_CACHE_SIZE=words(device.l2_bytes),
        GLOBAL_MEM_SIZE=words(device.memory_bytes),
        MAX_CONSTANT_BUFFER_SIZE=words(device.constant_bytes),
        MAX_CONSTANT_ARGS=uint(8),
        LOCAL_MEM_TYPE=uint(1),
        LOCAL_MEM_SIZE=words(device.shared_bytes_per_block),
        ERROR_CORRECTION_SUPPORT=no,
        PROFILING_TIMER_RESOLUTION=words(1),
        ENDIAN_LITTLE=yes,
        AVAILABLE=yes,
        COMPILER_AVAILABLE=yes,
        EXECUTION_CAPABILITIES=words(1),
        QUEUE_PROPERTIES=words(OUT_OF_ORDER | PROFILING),
        NAME=text(device.title),
        VENDOR=text(vendor),
        DRIVER_VERSION=text(version("warpglass") if query.name == _DRIVER_VERSION else ""),
        PROFILE=text("FULL_PROFILE"),
        VERSION=text(VERSION),
        EXTENSIONS=text(" ".join(["cl_khr_icd", *machine.extensions])),
        PLATFORM=words(platform),
        DOUBLE_FP_CONFIG=words(ieee * machine.has_doubles),
        HALF_FP_CONFIG=zero,
        PREFERRED_VECTOR_WIDTH_HALF=no,
        HOST_UNIFIED_MEMORY=no,
        **{f"NATIVE_VECTOR_WIDTH_{kind}": width for kind, width in vector.items()},
        NATIVE_VECTOR_WIDTH_HALF=no,
        OPENCL_C_VERSION=text("OpenCL C 1.2 "),
        LINKER_AVAILABLE=yes,
        BUILT_IN_KERNELS=text(""),
        IMAGE_MAX_BUFFER_SIZE=zero,
        IMAGE_MAX_ARRAY_SIZE=zero,
        PARENT_DEVICE=zero,
        PARTITION_MAX_SUB_DEVICES=no,
        PARTITION_PROPERTIES=zero,
        PARTITION_AFFINITY_DOMAIN=zero,
        PARTITION_TYPE=zero,
        REFERENCE_COUNT=yes,
        PREFERRED_INTEROP_USER_SYNC=yes,
        PRINTF_BUFFER_SIZE=words(print_buffer.CAPACITY_BYTES),
    )
