"""Device code as a program hands it over: a cubin, a fat binary or PTX, with options for the compiler."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from warpglass import inputs
from warpglass.errors import CompileError, Unsupported
from warpglass.records.binary import Binary
from warpglass.runtime.cuda import exports
from warpglass.runtime.cuda.context import Driver, Jit
from warpglass.runtime.cudart.modules import WRAPPER, WRAPPER_MAGIC
from warpglass.runtime.cudart.status import Refusal, Status, require
from warpglass.toolchain import cubin, fatbin, ptx, targets

_ELF = b"\x7fELF"
_ELF_TABLES = "32xQQ6xHHHH"  # The offsets of the two tables, then each one's entry size and count.

# What ptxas is told for an option that is not 0.
_PTXAS_OPTIONS = {
    "MAX_REGISTERS": "-maxrregcount={}",
    "MAX_THREADS_PER_BLOCK": "-maxntid={}",
    "MIN_CTA_PER_SM": "-minnctapersm={}",
    "OVERRIDE_DIRECTIVE_VALUES": "--override-directive-values",
    "GENERATE_DEBUG_INFO": "-g",
}
_LOAD_CACHING = (None, "cg", "ca")  # CUjit_cacheMode.
# These do not change the code. Line information is always made.
_OTHER_OPTIONS = """WALL_TIME INFO_LOG_BUFFER INFO_LOG_BUFFER_SIZE_BYTES ERROR_LOG_BUFFER
    ERROR_LOG_BUFFER_SIZE_BYTES TARGET_FROM_CUCONTEXT FALLBACK_STRATEGY LOG_VERBOSE GENERATE_LINE_INFO
    POSITION_INDEPENDENT_CODE SPLIT_COMPILE BINARY_LOADER_THREAD_COUNT"""


def at(cuda: Driver, address: int) -> bytes:
    """The image at an address. Only its own header says how long it is."""
    process = cuda.process
    start = process.read(address, len(_ELF))
    if start == _ELF:
        segments, sections, *sizes = process.get(address, _ELF_TABLES)
        size = max(segments + sizes[0] * sizes[1], sections + sizes[2] * sizes[3])
    elif int.from_bytes(start, "little") == WRAPPER_MAGIC:
        return at(cuda, process.get(address, WRAPPER)[-1])
    elif fatbin.is_one(start):
        size = fatbin.size(process.read(address, fatbin.HEADER_BYTES))
    else:
        return process.read_string(address).encode()
    process.read(address + size - 1, 1)  # A damaged header may claim more than this machine has.
    return process.read(address, size)


def in_file(cuda: Driver, name: int) -> bytes:
    path = Path(cuda.process.read_string(name))
    try:
        return inputs.read_bytes(path)
    except OSError as error:
        raise Refusal(Status.FILE_NOT_FOUND, f"cannot read {path}: {error.strerror}") from None


def options(cuda: Driver, count: int = 0, names: int = 0, values: int = 0) -> Jit:
    jit = Jit()
    given = zip(cuda.process.get(names, f"{count}i"), cuda.process.get(values, f"{count}Q"), strict=True)
    for index, (option, word) in enumerate(given):
        name = exports.names("CUjit_option").get(option, "").removeprefix("CU_JIT_")
        require(name)
        jit.places[name], jit.values[name] = values + 8 * index, word
        value = word & 0xFFFFFFFF
        if name in _PTXAS_OPTIONS:
            jit.ptxas += [_PTXAS_OPTIONS[name].format(value)] * bool(value)
        elif name == "OPTIMIZATION_LEVEL":
            jit.ptxas.append(f"-O{min(value, 3)}")  # The driver's highest level is 4.
        elif name == "CACHE_MODE":
            require(value < len(_LOAD_CACHING))
            jit.ptxas += [f"-dlcm={_LOAD_CACHING[value]}"] * bool(value)
        elif name == "TARGET":
            target = f"sm_{value & 0xFFFF}"  # The upper bits mark the forms such as sm_90a.
            require(
                targets.runs(cuda.device.target, target), Status.NO_KERNEL_IMAGE, f"the target is {target}"
            )
        elif name not in _OTHER_OPTIONS.split() and value:
            raise Unsupported(f"the program set CU_JIT_{name}, which warpglass does not support")
    return jit


@contextmanager
def compiling(cuda: Driver, jit: Jit, failure: Status) -> Iterator[None]:
    """Fills the logs that the options name, and turns the compiler's refusal into an error code."""
    started, message = time.monotonic(), ""
    try:
        yield
    except (CompileError, targets.NoCodeForTarget) as error:
        message = str(error)
        code = failure if isinstance(error, CompileError) else Status.NO_KERNEL_IMAGE
        raise Refusal(code, message.rstrip(".")) from None
    finally:
        for log, text in (("INFO_LOG_BUFFER", ""), ("ERROR_LOG_BUFFER", message)):
            size = f"{log}_SIZE_BYTES"
            if jit.values.get(log) and (room := jit.values.get(size, 0) & 0xFFFFFFFF):
                data = text.encode(errors="replace")[: room - 1]
                cuda.process.write(jit.values[log], data + b"\0")
                cuda.process.put(jit.places[size], "Q", len(data))
        if "WALL_TIME" in jit.places:
            cuda.process.put(jit.places["WALL_TIME"], "f", 1e3 * (time.monotonic() - started))


def binary(cuda: Driver, image: bytes, jit: Jit) -> Binary:
    """The machine code that the board would load."""
    target = cuda.device.target
    is_ptx = b".version" in image and not (image.startswith(_ELF) or fatbin.is_one(image))
    with compiling(cuda, jit, Status.INVALID_PTX if is_ptx else Status.INVALID_KERNEL_IMAGE):
        if fatbin.is_one(image):
            return fatbin.select(image, target, cuda.launcher.gpu.route)
        if is_ptx:
            return ptx.load(
                image.decode("utf-8-sig", "surrogateescape"), target, cuda.launcher.gpu.route, jit.ptxas
            )
        if not targets.runs(target, held := cubin.outline(image).target):
            raise targets.NoCodeForTarget("the cubin", target, (held,))
        text = cuda.offered_ptx.get(image)
        return replace(cubin.read(image), ptx=(lambda: ptx.read(text(), target)) if text else None)
