"""C++ names: demangling them, and finding a symbol by the name that the source gives it."""

import ctypes
import re
import sys
from collections.abc import Iterable
from functools import cache

from warpglass.errors import Error
from warpglass.records.binary import Binary, KernelInfo, Variable

_ANONYMOUS = "(anonymous namespace)::"


@cache
def _cxx_runtime() -> ctypes.CDLL:
    # NumPy's wheels need it too.
    return ctypes.CDLL("libc++.dylib" if sys.platform == "darwin" else "libstdc++.so.6")


@cache
def demangle(symbol: str) -> str:
    """The full signature, such as `void reduce<256>(float*)`. Any other name is returned as it is."""
    if not symbol.startswith("_Z"):
        return symbol
    library = _cxx_runtime()
    function = library["__cxa_demangle"]
    function.restype = ctypes.c_void_p
    text = ctypes.c_void_p(function(symbol.encode(), None, None, None))
    if not text:
        return symbol
    try:
        return ctypes.string_at(text).decode(errors="replace")
    finally:
        library.free(text)


def readable(symbol: str) -> str:
    """The name with its namespaces and template arguments, but no return type or parameters."""
    # Numba tags each name with its compiler's flags, and puts the script's module before it.
    return re.sub(r"\[abi:\w+\]|^__main__::", "", _split(demangle(symbol))[0])


def parameter_types(symbol: str) -> list[str]:
    """The spelling of each parameter's type. An extern "C" name tells none."""
    types = [""]
    depth = 0
    for character in _split(demangle(symbol))[1][1:-1]:
        depth += (character in "<({") - (character in ">)}")
        if character == "," and not depth:
            types.append("")
        else:
            types[-1] += character
    return [type.strip() for type in types if type]


def _split(signature: str) -> tuple[str, str]:
    """A demangled function's name and its parameter list."""
    signature = signature.replace(_ANONYMOUS, "")
    end = len(signature)
    parentheses = angles = 0
    # Read from the right: a return type can hold any expression.
    for index in reversed(range(len(signature))):
        character = signature[index]
        parentheses += (character == ")") - (character == "(")
        if parentheses:
            continue
        angles += (character == ">") - (character == "<")
        if character == "(" and end == len(signature) and signature.endswith(")") and not angles:
            end = index
        elif character == " " and not angles:
            return signature[index + 1 : end], signature[end:]
    return signature[:end], signature[end:]


def _canonical(name: str) -> str:
    """One spelling for `reduce< 256 >` and `reduce<256u>`."""
    name = re.sub(r"\b(\d+)[uUlL]+\b", r"\1", name.replace(_ANONYMOUS, ""))
    return re.sub(r"\s+", "", name).removeprefix("::")


def matching(symbols: Iterable[str], name: str) -> list[str]:
    """The symbols that `name` means. Namespaces may be left out if nothing fits with them."""
    symbols = list(symbols)
    wanted = _canonical(name)
    if name in symbols:
        return [name]
    parts = {symbol: _split(demangle(symbol)) for symbol in symbols}
    spellings = {
        symbol: (_canonical(base), _canonical(base + parameters))
        for symbol, (base, parameters) in parts.items()
    }
    found = [symbol for symbol in symbols if wanted in spellings[symbol]]
    if found:
        return found
    return [symbol for symbol in symbols if any(text.endswith(f"::{wanted}") for text in spellings[symbol])]


def _only(symbols: list[str], name: str, what: str, known: Iterable[str]) -> str:
    """The one symbol found for `name`, or an error that lists the choices."""
    if len(symbols) == 1:
        return symbols[0]
    if symbols:
        choices = "".join(f"\n  {''.join(_split(demangle(each)))}  ({each})" for each in sorted(symbols))
        raise Error(f"{name!r} fits {len(symbols)} {what}s; name one of them in either form:{choices}")
    raise unknown(name, what, known)


def unknown(name: str, what: str, known: Iterable[str]) -> Error:
    listed = ", ".join(sorted({readable(symbol) for symbol in known}))
    return Error(
        f"no {what} is named {name!r}; " + (f"the {what}s are: {listed}" if listed else "there are none")
    )


def find_kernel(binary: Binary, name: str) -> KernelInfo:
    """A kernel by its name as written, its signature or its mangled name."""
    return binary.kernels[_only(matching(binary.kernels, name), name, "kernel", binary.kernels)]


def find_variable(binary: Binary, name: str) -> Variable:
    """A __device__, __managed__ or __constant__ variable by its name as written or its mangled name."""
    declared = [symbol for symbol in binary.variables if not symbol.startswith(("$", "__"))]
    return binary.variables[_only(matching(binary.variables, name), name, "variable", declared)]
