"""Defines the built-in functions that an OpenCL program calls, from the templates in include/opencl.

OpenCL C 1.2 has over ten thousand overloads. Compiling only those in use takes a tenth of a second.
"""

import re
from collections.abc import Iterable

from warpglass.toolchain import names

_ROUNDINGS = {"_rte": "nearest", "_rtz": "zero", "_rtp": "up", "_rtn": "down"}
_TYPES = {"uchar": "u8", "ushort": "u16", "uint": "u32", "ulong": "u64", "long": "i64"}
# Demanglers differ in how they spell vectors and half.
_VECTOR = re.compile(r"([a-z][a-z ]*) (?:__vector\(|vector\[)(\d+)[)\]]")
_SPELLINGS = {
    r"\bunsigned long\b": "u64",
    r"\blong\b": "i64",
    r"\bhalf\b": "u16",
    r"\bAS(\d)": r"WG_SPACE(\1)",
}
_TAKE_VECTORS_WHOLE = re.compile(
    r"any|all|select|shuffle2?|dot|cross|(fast_)?(length|distance|normalize)|prefetch|barrier|\w*mem_fence"
    r"|(atomic|get|__wg)_\w+"
)


def definitions(symbols: Iterable[str]) -> str:
    """C++ that defines these mangled names."""
    lines = ['#include "opencl/library.h"', "namespace __wg::cl {"]
    for number, symbol in enumerate(symbols):
        types = [_type(spelling) for spelling in names.parameter_types(symbol)]
        parameters = ", ".join(f"{type} a{index}" for index, type in enumerate(types))
        call = _call(names.readable(symbol), ", ".join(f"a{index}" for index in range(len(types))))
        lines.append(f'auto f{number}({parameters}) __asm__("{symbol}");')
        lines.append(f"__attribute__((always_inline)) auto f{number}({parameters}) {{ return {call}; }}")
    return "\n".join([*lines, "}", ""])


def _type(spelling: str) -> str:
    spelling = _VECTOR.sub(r"Vector<\1, \2>", spelling)
    for old, new in _SPELLINGS.items():
        spelling = re.sub(old, new, spelling)
    return spelling


def _call(name: str, arguments: str) -> str:
    name = re.sub(r"^atom_", "atomic_", name)
    if match := re.fullmatch(r"(vload|vstore)(a?)(_half)?(\d*)(_rt.)?", name):
        verb, aligned, half, digits, rounding = match.groups("")
        count = int(digits or 1)
        settings = [str(count), str(4 if aligned and count == 3 else count)]
        if half and verb == "vstore":
            settings.append(f"Rounding::{_ROUNDINGS.get(rounding, 'nearest')}")
        return f"{verb}{half}<{', '.join(settings)}>({arguments})"
    if _TAKE_VECTORS_WHOLE.fullmatch(name):
        return f"{name}({arguments})"
    if match := re.fullmatch(r"convert_([a-z]+)\d*(_sat)?(_rt.)?", name):
        to, saturates, rounding = match.groups("")
        mode = _ROUNDINGS.get(rounding, "nearest" if to in ("float", "double") else "zero")
        name = f"convert<{_TYPES.get(to, to)}, {bool(saturates):d}, Rounding::{mode}>"
    # half_sin and its like need a wider range than the hardware has.
    name = re.sub(r"^half_(?=sin|cos|tan|powr)", "", name)
    name = re.sub(r"^(native|half)_", "native::", name).replace("recip", "reciprocal")
    return f"each([](auto... x) {{ return {name}(x...); }}, {arguments})"
