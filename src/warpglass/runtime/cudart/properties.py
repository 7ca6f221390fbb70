"""What a program learns about the board, as cudaDeviceProp and as attributes."""

import hashlib
from collections.abc import Iterator

from warpglass.devices.schema import Device
from warpglass.runtime.cudart import structs

MAX_PITCH = 2**31 - 1

Value = int | tuple[int, ...]

# A field of cudaDeviceProp has an attribute of the same name, in any case, or else the ones below.
_ATTRIBUTES_OF = {
    "sharedMemPerBlock": "MaxSharedMemoryPerBlock",
    "sharedMemPerBlockOptin": "MaxSharedMemoryPerBlockOptin",
    "sharedMemPerMultiprocessor": "MaxSharedMemoryPerMultiprocessor",
    "reservedSharedMemPerBlock": "ReservedSharedMemoryPerBlock",
    "regsPerBlock": "MaxRegistersPerBlock",
    "regsPerMultiprocessor": "MaxRegistersPerMultiprocessor",
    "memPitch": "MaxPitch",
    "maxThreadsDim": "MaxBlockDimX MaxBlockDimY MaxBlockDimZ",
    "maxGridSize": "MaxGridDimX MaxGridDimY MaxGridDimZ",
    "totalConstMem": "TotalConstantMemory",
    "major": "ComputeCapabilityMajor",
    "minor": "ComputeCapabilityMinor",
    "memoryBusWidth": "GlobalMemoryBusWidth",
    "persistingL2CacheMaxSize": "MaxPersistingL2CacheSize",
    "accessPolicyMaxWindowSize": "MaxAccessPolicyWindowSize",
    "ipcEventSupported": "IpcEventSupport",
    "deviceNumaConfig": "NumaConfig",
    "deviceNumaId": "NumaId",
    "maxTexture1DMipmap": "MaxTexture1DMipmappedWidth",
    "maxTexture2DMipmap": "MaxTexture2DMipmappedWidth MaxTexture2DMipmappedHeight",
    "maxTexture2DLinear": "MaxTexture2DLinearWidth MaxTexture2DLinearHeight MaxTexture2DLinearPitch",
    "maxTexture3DAlt": "MaxTexture3DWidthAlt MaxTexture3DHeightAlt MaxTexture3DDepthAlt",
}

# The same from compute capability 7.5 on, as in the Programming Guide's technical specifications. Those
# lack the figures for mipmaps, the pitch and maxTexture3DAlt, and give a 2D layered surface 1048 layers where
# other editions of the table have 2048.
IMAGE_LIMITS: dict[str, Value] = {
    "maxTexture1D": 131072,
    "maxTexture1DMipmap": 32768,
    "maxTexture2D": (131072, 65536),
    "maxTexture2DMipmap": (32768, 32768),
    "maxTexture2DLinear": (131072, 65000, 2097120),
    "maxTexture2DGather": (32768, 32768),
    "maxTexture3D": (16384, 16384, 16384),
    "maxTexture3DAlt": (8192, 8192, 32768),
    "maxTextureCubemap": 32768,
    "maxTexture1DLayered": (32768, 2048),
    "maxTexture2DLayered": (32768, 32768, 2048),
    "maxTextureCubemapLayered": (32768, 2046),
    "maxSurface1D": 32768,
    "maxSurface2D": (131072, 65536),
    "maxSurface3D": (16384, 16384, 16384),
    "maxSurface1DLayered": (32768, 2048),
    "maxSurface2DLayered": (32768, 32768, 2048),
    "maxSurfaceCubemap": 32768,
    "maxSurfaceCubemapLayered": (32768, 2046),
}

# What every board can do is reported even where warpglass cannot, so that a program takes the path that it
# takes on the board and stops at a named call. Flags that are absent here describe the host, and are 0.
_CAPABILITIES = """canMapHostMemory concurrentKernels unifiedAddressing streamPrioritiesSupported
    globalL1CacheSupported localL1CacheSupported managedMemory concurrentManagedAccess cooperativeLaunch
    computePreemptionSupported hostRegisterSupported hostRegisterReadOnlySupported memoryPoolsSupported"""


def _figures(device: Device) -> dict[str, Value]:
    major, minor = device.compute_capability
    return {
        **dict.fromkeys(_CAPABILITIES.split(), 1),
        **IMAGE_LIMITS,
        "major": major,
        "minor": minor,
        "multiProcessorCount": device.sm_count,
        "totalGlobalMem": device.memory_bytes,
        "totalConstMem": device.constant_bytes,
        "memoryBusWidth": device.memory_bus_bits,
        "l2CacheSize": device.l2_bytes,
        "warpSize": device.warp_size,
        "maxThreadsPerBlock": device.max_threads_per_block,
        "maxThreadsDim": device.max_block_dims,
        "maxGridSize": device.max_grid_dims,
        "maxThreadsPerMultiProcessor": device.max_warps_per_sm * device.warp_size,
        "maxBlocksPerMultiProcessor": device.max_blocks_per_sm,
        "regsPerBlock": device.max_registers_per_block,
        "regsPerMultiprocessor": device.registers_per_sm,
        "sharedMemPerBlock": device.shared_bytes_per_block,
        "sharedMemPerBlockOptin": device.shared_bytes_per_block_optin,
        "sharedMemPerMultiprocessor": device.shared_bytes_per_sm,
        "reservedSharedMemPerBlock": device.shared_bytes_reserved,
        "clusterLaunch": major >= 9,
        "memPitch": MAX_PITCH,
        "textureAlignment": 512,
        "texturePitchAlignment": 32,
        "surfaceAlignment": 512,
        "asyncEngineCount": 2,
        "pciBusID": 1,
        "deviceNumaId": -1,
    }


def device_prop(device: Device) -> structs.DeviceProp:
    prop = structs.DeviceProp(name=device.title.encode()[:255], **_figures(device))
    prop.uuid = hashlib.sha256(device.name.encode()).hexdigest()[:16].encode()
    return prop


def attributes(device: Device) -> dict[str, int]:
    """By the name of the cudaDeviceAttr, in lower case and without its prefix."""
    others = {
        "ClockRate": round(device.sm_clock_mhz * 1000),
        # In kHz, with two transfers a clock.
        "MemoryClockRate": round(device.memory_bandwidth_gbs * 1e6 * 8 / device.memory_bus_bits / 2),
        "SingleToDoublePrecisionPerfRatio": round(
            device.results_per_clock("FFMA") / device.results_per_clock("DFMA")
            if "DFMA" in device.routes
            else 0
        ),
        "MaxTexture1DLinearWidth": 2**28,
        "GpuOverlap": 1,
        "KernelExecTimeout": 0,
        "ComputeMode": 0,
        "CanFlushRemoteWrites": 0,
    }
    return {name.lower(): value for name, value in (*_field_attributes(device), *others.items())}


def _field_attributes(device: Device) -> Iterator[tuple[str, int]]:
    figures = _figures(device)
    for field, *_ in structs.DeviceProp._fields_:
        value = figures.get(field, 0)
        values = value if isinstance(value, tuple) else (value,)
        if field in _ATTRIBUTES_OF:
            names = _ATTRIBUTES_OF[field].split()
        elif field in IMAGE_LIMITS:
            layers = ["Layers"] * field.endswith("Layered")
            axes = ["Width", "Height", "Depth"][: len(values) - len(layers)]
            names = [field + axis for axis in (*axes, *layers)]
        else:
            names = [field]
        yield from zip(names, map(int, values), strict=True)
