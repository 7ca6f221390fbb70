"""Compiles a module's entry points with Numba into one cached object file.

This runs as a process of its own. Users of the result then never pay for importing Numba, and the
settings and the patching here cannot touch a Numba that they use themselves.
"""

import dis
import enum
import fcntl
import gc
import importlib
import inspect
import sys
from types import ModuleType
from typing import Any

import numba
from numba.core import codegen

from warpglass import cache
from warpglass.native import host
from warpglass.native.library import SECTION, symbol_name
from warpglass.native.numba_lowering import numba_type
from warpglass.native.structs import resolve

_dispatchers: dict[Any, Any] = {}
_libraries: dict[Any, None] = {}  # Numba's, one for each function, in the order of first use.

_WRAPPER = """
define i64 @"{symbol}"(ptr %argument) {{
  %result = alloca i64
  %exception = alloca ptr
  call i32 @"{target}"(ptr %result, ptr %exception, ptr %argument)
  %value = load i64, ptr %result
  ret i64 %value
}}
"""


def _stop_at_ir() -> None:
    """Numba would link each function with all that it calls, and make machine code of that, for nothing."""

    def skip(*arguments: Any) -> None:
        pass

    library = codegen.CPUCodeLibrary
    library.add_linking_library = lambda caller, callee: _libraries.setdefault(callee)
    library.finalize = library._optimize_functions = codegen.JITCPUCodegen.set_env = skip


def _compile(function: Any) -> Any:
    """Compiles a function after its callees, with enums turned into plain integers."""
    if function not in _dispatchers:
        scope = dict(function.__globals__)
        for name in {step.argval for step in dis.get_instructions(function) if step.opname == "LOAD_GLOBAL"}:
            value = scope.get(name)
            if inspect.isfunction(value) and getattr(value, "is_compiled", False):
                scope[name] = _compile(value)
            elif isinstance(value, enum.EnumType):
                scope[name] = ModuleType(name)
                vars(scope[name]).update(
                    {key: int(member) for key, member in vars(value)["_member_map_"].items()}
                )
        *arguments, result = (
            numba_type(*resolve(annotation, function.__module__)[:2])
            for annotation in function.__annotations__.values()
        )
        _dispatchers[function] = numba.njit(
            result(*arguments),
            _nrt=False,
            error_model="numpy",
            no_cpython_wrapper=True,
            no_cfunc_wrapper=True,
        )(type(function)(function.__code__, scope))
    return _dispatchers[function]


def build(module_name: str) -> bytes:
    _stop_at_ir()
    linked = host.parse("")
    symbols, wrappers = set(), {}
    for name, function in vars(importlib.import_module(module_name)).items():
        if getattr(function, "is_entry_point", False) and function.__module__ == module_name:
            (result,) = _compile(function).overloads.values()
            symbols.add(symbol := symbol_name(module_name, name))
            wrapper = _WRAPPER.format(symbol=symbol, target=result.fndesc.mangled_name)
            wrappers[result.library] = wrapper
    for library in _libraries | wrappers:
        linked.link_in(host.parse(library.get_llvm_str() + wrappers.get(library, "")))
    for item in (*linked.functions, *linked.global_variables):
        if not item.is_declaration and item.name not in symbols:
            item.linkage = "internal"
    return host.to_object(linked)


if __name__ == "__main__":
    gc.set_threshold(100_000)  # Numba makes millions of objects that live on.
    # Processes that start together wait for one build.
    with open(cache.directory(SECTION) / f".{sys.argv[2]}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        cache.cached(SECTION, sys.argv[2], lambda: build(sys.argv[1]))
