"""LLVM for the machine that we run on: IR to object code, and object code to addresses."""

import os
import threading
from functools import cache
from typing import Any

import llvmlite
import llvmlite.binding as llvm

_lock = threading.RLock()


@cache
def _cpu() -> tuple[str, str]:
    """The CPU's name and features. WARPGLASS_HOST_CPU names another, such as x86-64-v3, to test its code."""
    if chosen := os.environ.get("WARPGLASS_HOST_CPU"):
        return chosen, ""
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def converts_halves() -> bool:
    """Whether the CPU converts 16-bit floats. Without that LLVM would call a library that may be missing."""
    return "+f16c" in _cpu()[1].split(",") or llvm.get_process_triple().startswith(("aarch64", "arm64"))


def identity() -> str:
    """What cached object code depends on, besides its source."""
    return " ".join((llvmlite.__version__, llvm.get_process_triple(), *_cpu()))


def _target_machine(chained: bool = False) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = _cpu()
    triple = llvm.get_process_triple()
    if triple.startswith("x86"):
        # Drivers' loops are short, and LLVM underrates what a gather costs.
        features += ",-vzeroupper" if chained else ",+prefer-no-gather,+prefer-no-scatter"
    return llvm.Target.from_triple(triple).create_target_machine(name, features.lstrip(","), opt=2, jit=True)


_shared_target_machine = cache(_target_machine)


def parse(text: str) -> Any:
    return llvm.parse_assembly(text)


def to_object(module: Any, chained: bool = False) -> bytes:
    """Optimises a parsed module. `chained` code jumps to its like, and so need not reset the vector unit."""
    with _lock:
        machine = _shared_target_machine(chained)
        module.triple = machine.triple
        module.data_layout = str(machine.target_data)
        module.verify()
        options = llvm.create_pipeline_tuning_options(speed_level=2 if chained else 3)
        options.slp_vectorization = not chained
        builder = llvm.create_pass_builder(machine, options)
        builder.getModulePassManager().run(module, builder)
        return bytes(machine.emit_object(module))


@cache
def _linker() -> Any:
    return llvm.create_mcjit_compiler(parse(""), _target_machine())


def load(objects: list[bytes]) -> None:
    """Maps objects for the life of the process. Those loaded together are packed together."""
    with _lock:
        for data in objects:
            _linker().add_object_file(llvm.ObjectFileRef.from_data(data))
        _linker().finalize_object()


def address_of(symbol: str) -> int:
    """Where a loaded function is, or 0."""
    with _lock:
        return int(_linker().get_function_address(symbol))
