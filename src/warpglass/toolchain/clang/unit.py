"""Compiles one unit of device code to assembly text with clang, and caches the result.

The steps are separate runs of clang, with our edits to the IR between them: read the source, link the
built-in functions and optimise, and generate code.
"""

import logging
import pickle
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from warpglass import cache
from warpglass.errors import CompileError, Unsupported
from warpglass.records.assembly import Assembly, Signature
from warpglass.records.binary import DataType, Field
from warpglass.toolchain import depends, names, staging
from warpglass.toolchain.clang import builtins, cuda, ir, machines, opencl, rewrite, terascale, tool
from warpglass.toolchain.clang.dialect import Dialect
from warpglass.toolchain.clang.machines import Machine
from warpglass.toolchain.clang.metadata import Metadata

# Unoptimised IR that is still fit for optimising.
_TO_IR = ("-O3", "-disable-llvm-passes", "-emit-llvm")
_WITH_TYPES = ("-debug-info-kind=standalone", "-dwarf-version=4", "-fdebug-compilation-dir=/")
_TO_ASSEMBLY = ("-disable-llvm-passes", "-fno-dwarf-directory-asm", "-S")
_FROM_DRIVER = frozenset({"vprintf", "malloc", "free", "__assertfail"})
_NAMED = "__wg_named_"  # A variable that holds a kernel's address, to instantiate it and learn its symbol.
_NAMING = re.compile(rf"^(@{_NAMED}\d+ = .* global ptr )@({ir.NAME})", re.MULTILINE)


@dataclass(frozen=True)
class Unit:
    file: Path  # What line information calls the text.
    text: str
    folder: Path  # Where its quoted includes start.
    language: str  # "opencl", "cuda" or "hip".
    target: str
    options: Sequence[str] = ()  # clBuildProgram's words for OpenCL, and otherwise nvcc's.
    host: cuda.Host | None = None  # Whose standard headers CUDA and HIP get, if not the wheel's.

    def compile(self, names: Sequence[str] = ()) -> Assembly:
        """The code, with the templates in `names` instantiated."""
        dialect = self._dialect

        def build() -> tuple[bytes, set[Path]]:
            what = ", ".join(names) or self.file.name
            logging.getLogger("warpglass").info("Compiling %s for %s with clang", what, self.target)
            with tempfile.TemporaryDirectory() as scratch:
                module, log, headers = self._read(Path(scratch), dialect, names)
                assembly = _generate(module, dialect.machine, self.language, Path(scratch))
            return pickle.dumps(replace(assembly, log=log, assembler_options=dialect.assembler)), headers

        # The same text is the same program in any folder, unless it includes something from there.
        place = self.folder if '"' in self.text else None
        settings = self.file, place, self.language, dialect, list(names)
        key = cache.digest(tool.fingerprint(), self.text, repr(settings))
        assembly: Assembly = pickle.loads(depends.cached("clang", key, build))
        return assembly

    @cached_property
    def _dialect(self) -> Dialect:
        if self.language == "opencl":
            return opencl.dialect(self.target, self.options)
        return cuda.device_side(self.language, self.target, self.options, self.host or cuda.bundled_host())

    def _read(self, scratch: Path, dialect: Dialect, names: Sequence[str]) -> tuple[str, str, set[Path]]:
        """The source as IR, the warnings, and the headers that it depends on."""
        text = f'#line 1 "{staging.label(self.file)}"\n{self.text}\n'
        for index, name in enumerate(names):
            text += f'#line 1 "<name>"\nextern "C" {{ __device__ auto {_NAMED}{index} = &{name}; }}\n'
        (scratch / "source").mkdir()
        _write(scratch / "source" / "source", text)
        words = [*dialect.machine.arguments, *dialect.words, *_TO_IR, *_WITH_TYPES]
        words += ["-iquote", str(self.folder), "-header-include-file", "headers", "-ferror-limit", "20"]
        try:
            log = tool.run([*words, "source/source", "-o", "source.ll"], scratch)
        except tool.Crash as crash:
            raise CompileError(f"clang failed while reading {self.file.name}: {_last_words(crash)}") from None
        except CompileError as error:
            raise explained(error, self.language, self.target) from None
        headers = headers_read(scratch / "headers")
        folders = [self.folder, *(Path(each) for before, each in pairwise(words) if before == "-I")]
        # A header of the same name in another folder may come to take the place of one.
        stems = {file.relative_to(each) for file in headers for each in folders if file.is_relative_to(each)}
        headers |= {folder / stem for folder in folders for stem in stems}
        return _text(scratch / "source.ll"), log, headers


def headers_read(listing: Path) -> set[Path]:
    """The user's headers, from what -header-include-file wrote."""
    headers = (Path(re.sub(r"\\(.)", r"\1", line)) for line in _text(listing).splitlines())
    return {header for header in headers if header.is_absolute()}


def _generate(module: str, machine: Machine, language: str, scratch: Path) -> Assembly:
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
        module = rewrite.without_unused_loads(terascale.repaired(module))
    elif machine.isa == "ptx" and language == "opencl":
        module = rewrite.as_cuda(module, kernels)
    text = _step(module, machine, scratch, *_TO_ASSEMBLY)
    if machine.isa == "r600" and "\tRETURN" in text:
        text = _step(terascale.with_a_last_branch(module), machine, scratch, *_TO_ASSEMBLY)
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
        _write(scratch / "library.cpp", builtins.definitions(symbols))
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
            tool.run([*words, *_TO_IR[:2], "-emit-llvm-bc", "library.cpp", "-o", "library.bc"], scratch)
        except CompileError as error:
            lines = re.findall(r"^library\.cpp:(\d+):", str(error), re.MULTILINE)
            lacking = sorted({names.demangle(symbols[(int(line) - 3) // 2]) for line in lines})
            logging.getLogger("warpglass").debug("%s", error)
            raise CompileError(f"the program calls {', '.join(lacking)}, which is not defined") from None
        return (scratch / "library.bc").read_bytes()

    return cache.cached("clang", cache.digest(tool.fingerprint(), machine.target, *symbols), build)


def _step(module: str, machine: Machine, scratch: Path, *words: str) -> str:
    _write(scratch / "input.ll", module)
    try:
        tool.run([*machine.arguments, "-O3", "-funroll-loops", *words, "input.ll", "-o", "output"], scratch)
    except CompileError as error:
        reason = _last_words(error)
        if not machine.has_generic_addresses and re.search(
            r"Cannot select: .*\((volatile )?(load|store)(?!.*addrspace)", str(error)
        ):
            reason = "that GPU has no generic addresses, and it is not clear which memory a pointer leads to"
        kernel = re.search(r"on function '@(\S+)'|[Ii]n function:? (\S+)", str(error))
        what = f"the kernel {names.readable(kernel[1] or kernel[2])}" if kernel else "this program"
        raise CompileError(f"clang cannot build {what} for {machine.target}: {reason}") from None
    return _text(scratch / "output")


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


def explained(error: CompileError, language: str, target: str) -> CompileError:
    """clang's complaint, with what it cannot know."""
    notes = []
    if language != "opencl":
        if re.search(
            r"'((cub|thrust|cuda|nvtx3|hip)/.*|mma\.h|cuda\w+\.h|nv\w+\.h)' file not found", str(error)
        ):
            notes.append("clang is given warpglass's own headers, and that is not one of them")
        if "call to 'atomicAdd'" in str(error) and 0 < machines.find(target).capability < 600:
            notes.append("atomicAdd on a double needs compute capability 6.0")
    elif re.search(r"error: .*(image|sampler|CLK_(ADDRESS|FILTER|NORMALIZED))", str(error)):
        notes.append("images are not supported")
    elif not machines.find(target).has_doubles and re.search(r"error: .*(double|cl_khr_fp64)", str(error)):
        notes.append(f"kernels for {target} cannot use double precision")
    elif not machines.find(target).has_wide_atomics and re.search(r"error: .*'atom_", str(error)):
        notes.append(f"{target} has no 64-bit atomics")
    return CompileError(
        "\n".join([re.sub(r" when compiling for \w+", "", str(error)), *(f"note: {note}" for note in notes)])
    )


def _last_words(error: CompileError) -> str:
    """The reason in a back end's complaint, without its stack and its request for a bug report."""
    reason = re.search(r"(?:error|ERROR): (?:error in backend: )?(.*)", str(error))
    if reason is None:
        return "its back end fails without giving a reason"
    operation = re.match(r"Cannot select: (?:intrinsic %?(\S+)|.*? = (\w+))", reason[1])
    return f"its back end has no instruction for {operation[1] or operation[2]}" if operation else reason[1]


def _text(file: Path) -> str:
    return file.read_text("utf-8", "surrogateescape")


def _write(file: Path, text: str) -> None:
    file.write_text(text, "utf-8", "surrogateescape")
