"""From the IR of a source to assembly text.

The steps are separate runs of clang, with our edits to the IR between them: link the built-in functions and
optimise, and then generate code.
"""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from warpglass import cache
from warpglass.errors import CompileError, Unsupported
from warpglass.records.assembly import Assembly, Signature
from warpglass.records.binary import DataType, Field
from warpglass.toolchain import names
from warpglass.toolchain.clang import (
    builtins,
    complaints,
    ir,
    rewrite,
    terascale,
    tool,
)
from warpglass.toolchain.clang.machines import Machine
from warpglass.toolchain.clang.metadata import Metadata

# Unoptimised IR that is still fit for optimising.
TO_IR = ("-O3", "-disable-llvm-passes", "-emit-llvm")
_TO_ASSEMBLY = ("-disable-llvm-passes", "-fno-dwarf-directory-asm", "-S")
_FROM_DRIVER = frozenset({"vprintf", "malloc", "free", "__assertfail"})
NAMED = "__wg_named_"  # A variable that holds a kernel's address, to instantiate it and learn its symbol.
_NAMING = re.compile(rf"^(@{NAMED}\d+ = .* global ptr )@({ir.NAME})", re.MULTILINE)


def generate(module: str, machine: Machine, language: str, scratch: Path) -> Assembly:
    metadata = Metadata(module)
    named = [ir.unquoted(symbol) for _, symbol in _NAMING.findall(module)]
    module = _NAMING.sub(r"\1null", module)
    declared = {each.name: _signature(each, metadata) for each in ir.functions(module) if each.is_kernel}
    module = _optimised(module, machine, language, scratch)
    _check_complete(module, machine, language)
    kernels = {
        each.name: _with_hidden(declared[each.name], rewrite.hidden_parameters(each), machine)
        for each in ir.functions(module)
        if each.is_kernel
    }
    module = rewrite.with_hidden_parameters(module)
    if machine.isa == "r600":
        module = terascale.repaired(module)
    elif machine.isa == "ptx" and language == "opencl":
        module = rewrite.as_cuda(module, kernels)
    text = _step(module, machine, scratch, *_TO_ASSEMBLY)
    if machine.isa == "r600" and "\tRETURN" in text:
        text = _step(terascale.with_a_last_branch(module), machine, scratch, *_TO_ASSEMBLY)
    if machine.isa == "r600":  # A private array's place in the registers depends on it.
        widest = max(map(int, re.findall(r" alloca .*? align (\d+)", module)), default=4)
        text += f"; private alignment {widest}\n"
    if "STORE_DWORD" in text:
        text = _with_store_widths(text, machine, scratch)
    if machine.isa == "ptx":
        text = re.sub(r"^\.target \w+", f".target {machine.target}", text, count=1, flags=re.MULTILINE)
    return Assembly(machine.target, text, kernels, metadata.variables(), named=tuple(named))


def _optimised(module: str, machine: Machine, language: str, scratch: Path) -> str:
    module = rewrite.closed(rewrite.without_variables(module), language == "opencl" or machine.isa != "ptx")
    if machine.isa == "r600":
        module = terascale.with_structs_by_value(module)
    elif not machine.has_generic_addresses and language != "opencl":
        module = rewrite.with_volatile_as_atomic(module)
    linked = []
    if language == "opencl" and (symbols := sorted(s for s in ir.undefined(module) if s.startswith("_Z"))):
        (scratch / "library.bc").write_bytes(_library(symbols, machine, scratch))
        linked = ["-mlink-builtin-bitcode", "library.bc"]
        # Or LLVM would know them by name, and put in instructions that are less exact, or absent.
        linked += ["-mllvm", "-amdgpu-simplify-libcall=false"]
        linked += ["-mllvm", "-force-attribute=alwaysinline"]  # The library's lambdas too.
    return _step(module, machine, scratch, *linked, "-emit-llvm")


def _library(symbols: Sequence[str], machine: Machine, scratch: Path) -> bytes:
    def build() -> bytes:
        tool.write(scratch / "library.cpp", builtins.definitions(symbols))
        words = [
            *machine.arguments,
            *machine.macros,
            "-std=c++20",
            "-w",
            "-ffp-contract=off",
            "-I",
            str(tool.HEADERS),
        ]
        try:
            tool.run([*words, *TO_IR[:2], "-emit-llvm-bc", "library.cpp", "-o", "library.bc"], scratch)
        except CompileError as error:
            lines = re.findall(r"^library\.cpp:(\d+):", str(error), re.MULTILINE)
            lacking = sorted({names.demangle(symbols[(int(line) - 3) // 2]) for line in lines})
            logging.getLogger("warpglass").debug("%s", error)
            raise CompileError(f"the program calls {', '.join(lacking)}, which is not defined") from None
        return (scratch / "library.bc").read_bytes()

    return cache.cached("clang", cache.digest(tool.fingerprint(), machine.target, *symbols), build)


def _step(module: str, machine: Machine, scratch: Path, *words: str) -> str:
    def attempt(text: str) -> CompileError | None:
        tool.write(scratch / "input.ll", text)
        try:
            tool.run(
                [*machine.arguments, "-O3", "-funroll-loops", *words, "input.ll", "-o", "output"], scratch
            )
        except CompileError as error:
            return error
        return None

    if (error := attempt(module)) is None:
        return tool.read(scratch / "output")
    # A crash does not say where it was, so each kernel is tried alone.
    kernels = (each.name for each in ir.functions(module) if each.is_kernel)
    culprit = next((name for name in kernels if attempt(rewrite.with_only(module, name))), None)
    what = f"the kernel {names.readable(culprit)}" if culprit else "this program"
    raise CompileError(
        f"clang cannot build {what} for {machine.target}: {complaints.last_words(error, machine)}"
    )


def _with_store_widths(text: str, machine: Machine, scratch: Path) -> str:
    """Cayman's stores of two and of four words print alike. The back end's own dump tells them apart."""
    words = ["-O3", "-funroll-loops", "-disable-llvm-passes", "-S", "-mllvm", "-print-after=r600cf"]
    dump = tool.run([*machine.arguments, *words, "input.ll", "-o", "output"], scratch)
    widths = iter(re.findall(r"^\s*RAT_STORE_DWORD(\d+) ", dump, re.MULTILINE))
    return re.sub(r"(STORE_DWORD T\d+)\S*,", lambda at: f"{at[1]}.{'XYZW'[: int(next(widths)) // 32]},", text)


def _check_complete(module: str, machine: Machine, language: str) -> None:
    supplied = _FROM_DRIVER if machine.isa == "ptx" and language != "opencl" else frozenset()
    if lacking := [name for name in ir.undefined(module) if name not in supplied]:
        raise CompileError(
            f"device code calls {', '.join(map(names.demangle, lacking))}, which is not defined"
        )
    for function in ir.functions(module):
        if not function.is_kernel and language == "opencl":
            raise CompileError(f"{names.readable(function.name)} is recursive, which OpenCL C forbids")
        if not function.is_kernel and rewrite.hidden_parameters(function):
            raise Unsupported(
                f"on {machine.target}, printf cannot be used in {names.readable(function.name)}, "
                "which is recursive or is called through a pointer"
            )


def _signature(kernel: ir.Function, metadata: Metadata) -> Signature:
    """Each parameter lies at the next multiple of its alignment."""
    fields, end = [], 0
    for (name, type), parameter in zip(metadata.parameters(kernel), kernel.parameters, strict=True):
        if type.spelling == "image":
            raise CompileError(
                f"{kernel.name} takes the image or sampler {name}, and images are not supported"
            )
        stated = re.search(r"by(?:val|ref)\(.*\) align (\d+)", parameter)
        fields.append(Field(name, end + -end % (int(stated[1]) if stated else type.size or 1), type))
        end = fields[-1].offset + type.size
    return Signature(tuple(fields), {}, end, metadata.required_block(kernel))


def _with_hidden(signature: Signature, types: Mapping[str, str], machine: Machine) -> Signature:
    fields, end = {}, signature.parameter_bytes
    for name, type in types.items():
        size = 4 if type == "i32" else machine.pointer_bytes
        fields[name] = Field(name, end + -end % size, DataType("uint", size, type))
        end = fields[name].offset + size
    return replace(signature, hidden=fields, parameter_bytes=end)
