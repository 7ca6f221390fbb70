"""Libraries that forward every call to warpglass: NVIDIA's by name and exports, and an OpenCL driver."""

import pickle
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from warpglass import cache
from warpglass.runtime import library_calls
from warpglass.runtime.cuda import calls as driver_calls
from warpglass.runtime.cuda import exports
from warpglass.runtime.cuda.context import Driver
from warpglass.runtime.cudart import calls as runtime_calls
from warpglass.runtime.opencl import icd
from warpglass.toolchain import wheels

Handler = Callable[[Driver, bytes], int]

_INDEXES_PER_LIBRARY = 1 << 16
RUNTIME = "libcudart.so.13"
_LAUNCH_CONFIGURATION = ("__cudaPushCallConfiguration", "__cudaPopCallConfiguration")


@dataclass(frozen=True)
class StandIn:
    name: str
    first: int  # A request names its function by this plus the function's place.
    functions: tuple[str, ...]
    image: bytes
    handler: Callable[[str], Handler]  # Finds what serves a function.
    # What answers for it once a script has been stopped, if not CUDA's error code.
    when_stopped: Callable[[str], Handler] | None = None


def libraries() -> list[StandIn]:
    """CUDA's runtime, its driver if NVIDIA's header is there to describe it, and OpenCL."""
    # Modules go with the process. A forked child that exits must not count as a second user of CUDA.
    ignored = ["__cudaUnregisterFatBinary"]
    if not wheels.are_installed():
        functions = sorted({*runtime_calls.declared(), *ignored, *_LAUNCH_CONFIGURATION})
        return [_stand_in(0, RUNTIME, tuple(functions), driver_calls.runtime_handler, ignored), opencl()]
    real = wheels.library("cudart")
    return [_stand_in(0, real.name, real, driver_calls.runtime_handler, ignored), driver(), opencl()]


def opencl() -> StandIn:
    service = icd.Service()
    library = _stand_in(2, icd.SONAME, icd.EXPORTS, service.handler)
    return replace(library, when_stopped=partial(service.handler, is_stopped=True))


def driver() -> StandIn:
    """No wheel has the driver, so its exports are those of its header."""
    return _stand_in(1, "libcuda.so.1", wheels.include_folders()[0] / "cuda.h", driver_calls.handler)


def others(imports: Mapping[str, tuple[str, ...]]) -> list[StandIn]:
    """For cuBLAS and its like. Each exports only what one program takes from it."""
    return [
        _stand_in(number, name, functions, library_calls.handler)
        for number, (name, functions) in enumerate(imports.items(), 3)
    ]


def handlers(stand_ins: Sequence[StandIn]) -> dict[int, Handler]:
    """By the index in a request."""
    return {
        index: each.handler(name)
        for each in stand_ins
        for index, name in enumerate(each.functions, each.first)
    }


def _stand_in(
    number: int,
    name: str,
    real: Path | tuple[str, ...],
    handler: Callable[[str], Handler],
    ignored: Collection[str] = (),
) -> StandIn:
    """`real` is a library, a header or the functions themselves. `ignored` functions return at once."""
    first = number * _INDEXES_PER_LIBRARY

    def build() -> bytes:
        from warpglass.runtime import trampolines

        is_library = isinstance(real, tuple) or real.suffix != ".h"
        is_versioned = is_library and name != icd.SONAME
        if isinstance(real, tuple):
            functions = real or ("warpglass_nothing",)  # The linker wants one.
        else:
            functions = trampolines.exported_functions(real) if is_library else exports.functions()
        return pickle.dumps((functions, trampolines.link(name, functions, first, ignored, is_versioned)))

    generator = ("standin.py", "protocol.py", "trampolines.py", "cuda/exports.py")
    sources = (Path(__file__).parent.joinpath(file).read_bytes() for file in generator)
    key = cache.digest(
        name, repr((first, real)) if isinstance(real, tuple) else wheels.fingerprint(real), *sources
    )
    functions, image = pickle.loads(cache.cached("stand-ins", key, build))
    return StandIn(name, first, functions, image, handler)
