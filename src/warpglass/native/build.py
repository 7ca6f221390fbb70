"""Compiles a module's entry points with Numba into one cached object file.

This runs as a process of its own. Users of the result then never pay for importing Numba, and the
settings and the patching here cannot touch a Numba that they use themselves.
"""

import dis
import enum
import fcntl
import functools
import gc
import importlib
import inspect
import multiprocessing
import sys
import tempfile
from collections.abc import Container, Sequence
from types import ModuleType
from typing import IO, Any

import llvmlite.binding as llvm
import numba
from numba.core import codegen, compiler, postproc, registry, typed_passes, untyped_passes

from warpglass import cache, cores
from warpglass.native import host
from warpglass.native.library import SECTION, symbol_name
from warpglass.native.numba_lowering import declare_callee, machine_type, signature_of

_LEAST_SHARE = 40  # Functions that are worth a process.
_libraries: dict[Any, None] = {}  # Of Numba's own helpers, in the order of first use.

# Gives a function C's way of being called, and a name that other processes can know.
_WRAPPER = """
define {result} @"{symbol}"({parameters}) {{
  %result = alloca i64
  %exception = alloca ptr
  call i32 @"{target}"(ptr %result, ptr %exception{comma} {parameters}) alwaysinline
  %value = load {result}, ptr %result
  ret {result} %value
}}
"""


class _Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    """Only what the subset needs: there are no closures, arrays or exceptions to look for."""

    def define_pipelines(self) -> list[Any]:
        manager = compiler.PassManager("subset")
        for step in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            typed_passes.NativeLowering,
            typed_passes.NoPythonBackend,
        ):
            manager.add_pass(step)
        manager.finalize()
        return [manager]


def _stop_at_ir() -> None:
    """Numba would link each function with all that it calls, and make machine code of that, for nothing."""

    def skip(*arguments: Any, **keywords: Any) -> None:
        pass

    library = codegen.CPUCodeLibrary
    library.add_linking_library = lambda caller, callee: _libraries.setdefault(callee)
    library.finalize = library._optimize_functions = codegen.JITCPUCodegen.set_env = skip
    postproc.PostProcessor._insert_var_dels = skip  # Nothing here counts references.


def _remember_calls() -> None:
    """Numba would try every overload of an operator again at each use."""
    context = registry.cpu_target.typing_context
    resolve = context.resolve_function_type
    known = functools.cache(lambda callee, arguments: resolve(callee, arguments, {}))
    context.resolve_function_type = lambda callee, arguments, keywords: (
        resolve(callee, arguments, keywords) if keywords else known(callee, tuple(arguments))
    )


def _symbol(function: Any) -> str:
    return symbol_name(function.__module__, function.__name__)


def _globals_of(function: Any) -> dict[str, Any]:
    names = (step.argval for step in dis.get_instructions(function) if step.opname == "LOAD_GLOBAL")
    return {name: function.__globals__[name] for name in names if name in function.__globals__}


def _reached_from(entry_points: Sequence[Any]) -> list[Any]:
    found = list(entry_points)
    for function in found:
        for value in _globals_of(function).values():
            if inspect.isfunction(value) and hasattr(value, "is_compiled") and value not in found:
                found.append(value)
    return found


def _to_ir(function: Any) -> str:
    """With enums turned into plain integers. Its callees are only declared."""
    scope = dict(function.__globals__)
    for name, value in _globals_of(function).items():
        if isinstance(value, enum.EnumType):
            scope[name] = ModuleType(name)
            vars(scope[name]).update(
                {key: int(member) for key, member in vars(value)["_member_map_"].items()}
            )
    signature = signature_of(function)
    (compiled,) = numba.njit(
        signature,
        pipeline_class=_Pipeline,
        _nrt=False,
        error_model="numpy",
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )(type(function)(function.__code__, scope)).overloads.values()
    parameters = ", ".join(f"{machine_type(each)} %a{at}" for at, each in enumerate(signature.args))
    return str(compiled.library.get_llvm_str()) + _WRAPPER.format(
        symbol=_symbol(function),
        result=machine_type(signature.return_type),
        parameters=parameters,
        comma="," * bool(parameters),
        target=compiled.fndesc.mangled_name,
    )


def _linked(modules: Sequence[Any], exported: Container[str]) -> Any:
    linked = host.parse("")
    for module in modules:
        linked.link_in(module)
    for item in (*linked.functions, *linked.global_variables):
        if not item.is_declaration and item.name not in exported:
            item.linkage = "internal"
    return linked


def _write_share(functions: Sequence[Any], file: IO[bytes]) -> None:
    texts = [_to_ir(function) for function in functions]
    texts += [library.get_llvm_str() for library in _libraries]
    file.write(_linked([*map(host.parse, texts)], {*map(_symbol, functions)}).as_bitcode())
    file.flush()


def build(module_name: str) -> bytes:
    _stop_at_ir()
    _remember_calls()
    entry_points = [
        each
        for each in vars(importlib.import_module(module_name)).values()
        if getattr(each, "is_entry_point", False) and each.__module__ == module_name
    ]
    functions = _reached_from(entry_points)
    for function in functions:
        declare_callee(function, _symbol(function))
    registry.cpu_target.target_context.refresh()  # Once for all processes.
    count = max(1, min(cores.count(), len(functions) // _LEAST_SHARE))
    # Through files and not a pool, so that no process waits for ever if this one is killed.
    files = [tempfile.TemporaryFile() for _ in range(count)]  # noqa: SIM115
    fork = multiprocessing.get_context("fork")
    others = [
        fork.Process(target=_write_share, args=(functions[at::count], files[at])) for at in range(1, count)
    ]
    for process in others:
        process.start()
    _write_share(functions[::count], files[0])
    for process in others:
        process.join()
        if process.exitcode:
            sys.exit(f"A part of the build ended with status {process.exitcode}.")
    for file in files:
        file.seek(0)
    shares = [llvm.parse_bitcode(file.read()) for file in files]
    return host.to_object(_linked(shares, {*map(_symbol, entry_points)}))


if __name__ == "__main__":
    gc.set_threshold(100_000)  # Numba makes millions of objects that live on.
    # Processes that start together wait for one build.
    with open(cache.directory(SECTION) / f".{sys.argv[2]}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        cache.cached(SECTION, sys.argv[2], lambda: build(sys.argv[1]))
