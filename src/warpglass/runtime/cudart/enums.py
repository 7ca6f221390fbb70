"""CUDA's enumerations, read from NVIDIA's header, or from ours where its wheels are absent."""

import re
from functools import cache

from warpglass.toolchain import wheels
from warpglass.toolchain.clang import tool


@cache
def declarations(header: str) -> str:
    """A header without its comments."""
    folder = wheels.include_folders()[0] if wheels.are_installed() else tool.HEADERS / "cuda"
    text = (folder / header).read_text(errors="replace")
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", text, flags=re.DOTALL)


@cache
def names(enumeration: str, header: str = "driver_types.h") -> dict[int, str]:
    """The members of one that numbers them itself, such as cudaDeviceAttr, by value."""
    code = declarations(header)
    (body,) = re.findall(rf"enum\s+(?:__device_builtin__\s+)?{enumeration}\s*\{{(.*?)\}}", code, re.DOTALL)
    return {int(value, 0): name for name, value in reversed(re.findall(r"(\w+)\s*=\s*(\d\w*)", body))}
