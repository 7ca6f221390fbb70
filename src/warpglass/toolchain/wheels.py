"""NVIDIA's tools, libraries and headers, from its wheels and never from a CUDA on the machine."""

import importlib.util
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from warpglass.errors import CompileError, Unsupported

# Each of these can point a tool at another CUDA's parts, or change its output behind the cache's back.
_IGNORED_VARIABLES = frozenset(
    {
        "CICC_PATH",
        "CUDAFE_FLAGS",
        "INCLUDES",
        "LIBRARIES",
        "NVCC_APPEND_FLAGS",
        "NVCC_PREPEND_FLAGS",
        "NVDISASM_PATH",
        "NVVMIR_LIBRARY_DIR",
        "PTXAS_FLAGS",
        "SYSTEM_INCLUDES",
    }
)


@cache
def _find(pattern: str, wheel: str) -> Path:
    spec = importlib.util.find_spec("nvidia")
    for folder in (spec and spec.submodule_search_locations) or ():
        for path in Path(folder, "cu13").glob(pattern):
            return path
    raise Unsupported(
        f"NVIDIA's {Path(pattern).name} is not installed. It comes from the {wheel} wheel, which exists for "
        "Linux and is installed with warpglass; reinstall warpglass with pip. A system CUDA is never used."
    )


@cache
def are_installed() -> bool:
    try:
        return all((tool("nvcc"), tool("nvdisasm"), library("nvrtc")))
    except Unsupported:
        return False


def tool(name: str) -> Path:
    """nvcc, ptxas, nvlink, fatbinary, nvdisasm or cuobjdump."""
    return _find(f"bin/{name}", f"nvidia-cuda-{name if name in ('nvdisasm', 'cuobjdump') else 'nvcc'}")


def library(name: str) -> Path:
    """A shared library by its link name: nvrtc, nvrtc-builtins or cudart."""
    return _find(f"lib/lib{name}.so.13*", "nvidia-cuda-runtime" if name == "cudart" else "nvidia-cuda-nvrtc")


def root() -> Path:
    """The folder that holds nvcc's bin, include and lib."""
    return tool("nvcc").parent.parent


def include_folders() -> tuple[Path, ...]:
    """The CUDA headers, then CCCL (libcu++, CUB and Thrust)."""
    return (
        _find("include/cuda_runtime.h", "nvidia-cuda-runtime").parent,
        _find("include/cccl", "nvidia-cuda-cccl"),
    )


def fingerprint(*files: Path) -> str:
    """For cache keys: changes when one of these tools or libraries is replaced."""
    return repr([(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in files])


def environment() -> dict[str, str]:
    """This process's environment, made safe for a tool that starts other tools."""
    kept = {name: value for name, value in os.environ.items() if name not in _IGNORED_VARIABLES}
    return kept | {"PATH": os.pathsep.join([str(root() / "bin"), *os.get_exec_path()])}


def run(name: str, arguments: Sequence[str | Path], folder: str | Path | None = None) -> str:
    """Run a tool in `folder` and return what it printed. A failure raises CompileError with its message."""
    import subprocess

    result = subprocess.run(
        [tool(name), *arguments],
        cwd=folder,
        env=environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode:
        message = (result.stderr or result.stdout).strip()
        raise CompileError(message or f"{name} ended with status {result.returncode}")
    return result.stdout
