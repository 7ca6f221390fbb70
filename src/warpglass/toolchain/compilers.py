"""Picks the compiler for a source."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from warpglass.errors import Error, Unsupported
from warpglass.toolchain import kernels, ptx, staging, wheels

if TYPE_CHECKING:
    from warpglass.toolchain.clang.source import Source

    Compiled = kernels.Source | Source

_SUFFIXES = {"cuda": ".cu", "hip": ".hip", "opencl": ".cl"}


def choose(compiler: str | None, language: str, target: str) -> str:
    """NVIDIA's tools where they are installed and may be used, and otherwise clang."""
    if compiler not in (None, "nvidia", "clang"):
        raise Error(f"unknown compiler {compiler!r}; the compilers are nvidia and clang")
    is_amd = not target.startswith("sm_")
    if language not in _SUFFIXES:
        if is_amd:
            raise Unsupported(
                f"an AMD GPU cannot run NVIDIA's {language} code; give it CUDA, HIP or OpenCL source"
            )
        return "nvidia"
    if compiler == "nvidia" and (is_amd or language != "cuda"):
        raise Unsupported("NVIDIA's compiler builds only CUDA, and only for NVIDIA's GPUs; use clang")
    return compiler or ("nvidia" if language == "cuda" and not is_amd and wheels.are_installed() else "clang")


def route_for(compiler: str | None, route: str | None, target: str) -> str | None:
    """Whoever asks for clang gets none of NVIDIA's tools, unless they ask for its assembler too."""
    return route or ("ptx" if compiler == "clang" and target.startswith("sm_") else None)


def compile(
    source: str | Path,
    target: str,
    language: str | None = None,
    options: Sequence[str] = (),
    compiler: str | None = None,
    route: str | None = None,
) -> "Compiled":
    file, found = kernels.identify(source, language)
    ptx.choose_route(route, target)
    if choose(compiler, found, target) == "nvidia":
        route = route_for(compiler, route, target) if found == "ptx" else route
        return kernels.Source(source, target, language, options, route=route)

    from warpglass.toolchain.clang.source import Source
    from warpglass.toolchain.clang.unit import Unit

    if isinstance(source, str):
        text, folder = staging.clean(source, file), Path.cwd()
        file = file.with_suffix(_SUFFIXES[found])
    else:
        text, folder = staging.read_text(file), file.parent
    return Source(Unit(file, text, folder, found, target, options), route_for(compiler, route, target))
