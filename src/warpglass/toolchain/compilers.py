"""Picks the compiler for a source."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from warpglass.errors import Error, Unsupported
from warpglass.toolchain import kernels, staging

if TYPE_CHECKING:
    from warpglass.toolchain.clang.source import Source

    Compiled = kernels.Source | Source


def compile(
    source: str | Path,
    target: str,
    language: str | None = None,
    options: Sequence[str] = (),
    compiler: str | None = None,
) -> "Compiled":
    if compiler not in (None, "nvidia", "clang"):
        raise Error(f"unknown compiler {compiler!r}; the compilers are nvidia and clang")
    file, found = kernels.identify(source, language)
    if found == "hip" or (compiler == "clang" and found == "cuda"):
        raise Unsupported("clang compiles only OpenCL C")
    if found != "opencl":
        return kernels.Source(source, target, language, options)

    from warpglass.toolchain.clang.source import Source
    from warpglass.toolchain.clang.unit import Unit

    if file == kernels.TEXT_FILE:
        text, folder = staging.clean(str(source), file), Path.cwd()
        file = file.with_suffix(".cl")
    else:
        text, folder = staging.read_text(file), file.parent
    return Source(Unit(file, text, folder, found, target, options), "sass")
