"""Builds an OpenCL host program with gcc or g++, and caches it with all that it was made from."""

import logging
import os
import pickle
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from warpglass import cache
from warpglass.errors import CompileError, Error
from warpglass.runtime import gcc
from warpglass.runtime.process import Program
from warpglass.toolchain import depends, staging, wheels

_log = logging.getLogger("warpglass")

_HOST_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".c++")
_MENTION = re.compile(
    r"#\s*include\s*[<\"](?:CL|OpenCL)/|\bcl(?:GetPlatformIDs|CreateContext|Enqueue)\w*\s*\("
)
_INSTALL = "On Debian and Ubuntu: apt install ocl-icd-opencl-dev"
_SEARCH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH")


def is_host_program(files: Sequence[Path], options: Sequence[str]) -> bool:
    """Whether it is plain C or C++ that uses OpenCL."""
    if any(file.suffix.lower() in (".cu", ".hip") for file in files):
        return False
    sources = (file for file in files if file.suffix.lower() in _HOST_SOURCES)
    return "-lOpenCL" in "".join(options) or any(_MENTION.search(staging.read_text(each)) for each in sources)


def build(files: Sequence[Path], options: Sequence[str]) -> Program:
    """The options are gcc's. Its warnings are logged each time."""
    name = (
        "g++"
        if any(file.suffix == ".C" or file.suffix.lower() in _HOST_SOURCES[1:] for file in files)
        else "gcc"
    )
    compiler = shutil.which(name)
    if compiler is None:
        raise Error(f"host programs need {name}, which is not on PATH; install it")
    variables = [os.environ.get(each) for each in _SEARCH_VARIABLES]
    key = cache.digest(
        Path(__file__).read_bytes(),
        wheels.fingerprint(Path(compiler)),
        repr((os.getcwd(), files, options, variables)),
    )

    def make() -> tuple[bytes, set[Path]]:
        _log.info("Compiling %s with %s", ", ".join(file.name for file in files), name)
        with tempfile.TemporaryDirectory() as folder:
            output, consulted, messages, objects = Path(folder, "program"), set(files), [], []
            for index, file in enumerate(files):
                objects.append(file.absolute())
                if file.suffix.lower() in _HOST_SOURCES:
                    objects[-1], rules = Path(folder, f"{index}.o"), Path(folder, f"{index}.d")
                    driver = "gcc" if file.suffix == ".c" else name
                    step = ["-c", file if file.is_absolute() else f"./{file}", "-MD", "-MF", rules]
                    messages.append(_run(driver, "-O2", *options, *step, "-o", objects[-1]))
                    consulted.update(gcc.prerequisites(rules))
            libraries = "-lOpenCL", "-lm", "-pthread"
            messages.append(_run(name, *objects, *options, *libraries, "-o", output))
            return pickle.dumps((output.read_bytes(), messages)), consulted

    code, messages = pickle.loads(depends.cached("programs", key, make))
    for message in filter(None, messages):
        _log.warning("%s", message)
    return Program(str(files[0].with_suffix("")), code)


def _run(*command: str | Path) -> str:
    """Returns what the compiler said."""
    try:
        return gcc.run(*command)
    except CompileError as error:
        message = str(error)
    if re.search(r"CL/cl\.h: No such file|CL/opencl\.h: No such file|cannot find -lOpenCL", message):
        raise Error(f"OpenCL host programs need Khronos's headers and a loader to link with. {_INSTALL}")
    raise CompileError(f"{command[0]} failed:\n{message}")
