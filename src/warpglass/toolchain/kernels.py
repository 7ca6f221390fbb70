"""Device code for the kernel API: CUDA text, or a .cu, .ptx or .cubin file."""

import logging
import os
import pickle
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from warpglass import cache, inputs
from warpglass.errors import CompileError, Error, Unsupported
from warpglass.records.binary import Binary, DataType, Field, KernelInfo
from warpglass.toolchain import cubin, cuda, datatypes, names, ptx, staging, targets
from warpglass.toolchain.datatypes import Declared
from warpglass.toolchain.options import for_device

# Absolute, or the compiler would put the working directory before it.
TEXT_FILE = Path("/<text>/source.cu")
_LANGUAGES = {".cl": "opencl", ".hip": "hip", ".ptx": "ptx", ".cubin": "cubin"}  # Any other suffix is CUDA.
# Unoptimised code can exceed limits that only a link checks. Relocatable code is not linked, but it comes
# second because it renames static kernels.
_DEBUG_BUILDS = (["-G"], ["-G", "-rdc=true"])


def build(
    source: str | Path,
    target: str,
    language: str | None = None,
    options: Sequence[str] = (),
    names: Sequence[str] = (),
) -> Binary:
    """Compile for `target`, with the templates in `names` ("reduce<256>") instantiated."""
    return Source(source, target, language, options, names).binary


class Source:
    """A compiled source that can still instantiate its templates and tell the types of its parameters."""

    log = ""  # NVRTC's warnings are not kept.

    def __init__(
        self,
        source: str | Path,
        target: str,
        language: str | None = None,
        options: Sequence[str] = (),
        names: Sequence[str] = (),
        route: str | None = None,
    ) -> None:
        file, language = identify(source, language)
        self.language = language
        settings = self._settings = for_device(options, target)
        self._route = ptx.choose_route(route, target)
        self._names = tuple(names)
        self._unit: cuda.Unit | None = None
        self._instances: dict[
            str, tuple[Binary, KernelInfo]
        ] = {}  # By the name asked for, and by mangled name.
        self._expressions: dict[str, tuple[str, ...]] = {}  # By mangled name: what instantiated the kernel.
        self._text = self._ptx_name = ""
        if language == "cubin":
            if route == "ptx":
                raise Unsupported(f"{file} holds machine code, which cannot take the ptx route")
            self.binary = _load_cubin(file, target)
            return
        self._text = staging.clean(source, file) if isinstance(source, str) else staging.read_text(file)
        if language == "ptx":
            self._ptx_name = "source.ptx" if file == TEXT_FILE else str(file)
            self.binary = ptx.load(self._text, settings.target, self._route, settings.ptxas, self._ptx_name)
        else:
            self._unit = cuda.Unit(
                file,
                self._text,
                Path.cwd() if file == TEXT_FILE else file.parent,
                settings,
                self._route == "ptx",
            )
            self.binary = self._read(self._unit.compile(self._names)[0], self._route, self._unit, self._names)

    def find(self, name: str) -> tuple[Binary, KernelInfo]:
        """A kernel by its name as written. A template that `binary` lacks comes in a Binary of its own."""
        if name not in self._instances:
            if self._unit is None or names.matching(self.binary.kernels, name):
                found = self.binary, names.find_kernel(self.binary, name)
            else:
                found = self._instantiate(self._unit, name)
            self._instances[name] = self._instances.setdefault(found[1].name, found)
        return self._instances[name]

    def parameters(self, name: str) -> tuple[Field, ...]:
        """A kernel's parameters, with their declared names and types where the compiler tells them."""
        _, kernel = self.find(name)
        if kernel.parameters:
            for declared in self._declarations(self._expressions.get(kernel.name, self._names)):
                if fields := datatypes.from_declaration(kernel, declared):
                    return fields
        return datatypes.from_signature(kernel)

    def variable(self, name: str) -> tuple[str, DataType | None]:
        """The mangled name of a variable in `binary`, and its type if the compiler tells it."""
        variable = names.find_variable(self.binary, name)
        for declared in self._declarations(self._names):
            type = declared.variables.get(variable.name)
            if type is not None and type.size == variable.contents.size:
                return variable.name, type
        return variable.name, None

    def text(self, file: str) -> str | None:
        """The text of a file that line information names, fit for display; None if it cannot be read."""
        if file == self._ptx_name:
            return staging.for_display(file, Path(file), self._text)
        return staging.for_display(file, self._unit.file if self._unit else None, self._text)

    def _read(self, code: bytes, route: str, unit: cuda.Unit, names: Sequence[str]) -> Binary:
        def as_ptx() -> Binary:
            return self._read(replace(unit, is_virtual=True).compile(names)[0], "ptx", unit, names)

        if route == "sass":
            return replace(cubin.read(code), ptx=as_ptx)
        settings = self._settings
        return ptx.read(code.decode(errors="surrogateescape"), settings.target, settings.ptxas)

    def _instantiate(self, unit: cuda.Unit, name: str) -> tuple[Binary, KernelInfo]:
        identifier = re.fullmatch(r"\s*([\w:]+)\s*(<.*>)?\s*", name, re.DOTALL)
        if identifier is None:
            raise self._unknown(name)
        try:
            image, (mangled,) = unit.compile([name])
        except CompileError as error:
            parts = "|".join(identifier[1].split("::"))
            if re.search(f'"({parts})" is undefined|no member "({parts})"|non-__global__', str(error)):
                raise self._unknown(name) from None
            hint = "" if identifier[2] else f"; a template is named with its arguments, as in {name}<...>"
            raise CompileError(f"cannot instantiate {name}{hint}\n{error}") from None
        if mangled in self.binary.kernels:
            return self.binary, self.binary.kernels[mangled]
        binary = self._read(image, self._route, unit, [name])
        if mangled not in binary.kernels:
            raise self._unknown(name)
        self._expressions.setdefault(mangled, (name,))
        return binary, binary.kernels[mangled]

    def _unknown(self, name: str) -> Error:
        error = names.unknown(name, "kernel", [*self.binary.kernels, *self._expressions])
        return Error(f"{error} (a template counts once it is named with its arguments)")

    def _declarations(self, expressions: Sequence[str]) -> Iterator[Declared]:
        if self._unit is None and self.binary.isa == "ptx":
            return
        if self._unit is None:
            image = self.binary.image
            key = cache.digest(cache.source_digest("toolchain", "records"), image)
            yield pickle.loads(cache.cached("types", key, lambda: pickle.dumps(_read_types(image))))
            return
        for flags in _DEBUG_BUILDS:
            try:
                yield replace(self._unit, is_virtual=False).derive(
                    "Reading the types of", flags, expressions, lambda image, _: _read_types(image)
                )
            except CompileError as error:
                logging.getLogger("warpglass").debug("No types from a build with %s: %s", flags, error)


def _read_types(image: bytes) -> Declared:
    from warpglass.toolchain import dwarf

    return dwarf.read(image)


def identify(source: str | Path, language: str | None) -> tuple[Path, str]:
    """The file that a source counts as, and its language."""
    if not isinstance(source, str | os.PathLike):
        raise CompileError(f"a source is text or a Path, not {type(source).__name__}")
    if isinstance(source, str) and re.fullmatch(
        r"[^\n;{}#]+\.(cuh?|cl|hip|ptx|cubin)", source, re.IGNORECASE
    ):
        raise CompileError(f"a string is taken as source text; to compile the file, pass Path({source!r})")
    file = TEXT_FILE if isinstance(source, str) else Path(os.path.abspath(source))
    if language is not None and language.lower() not in ("cuda", "ptx", "opencl", "hip"):
        raise CompileError(f"unknown language {language!r}; the languages are cuda, hip, opencl and ptx")
    language = language.lower() if language else _LANGUAGES.get(file.suffix.lower(), "cuda")
    return file, language


def _load_cubin(file: Path, target: str) -> Binary:
    try:
        image = inputs.read_bytes(file)
        built_for = cubin.outline(image).target
    except OSError as error:
        raise CompileError(f"cannot read {file}: {error.strerror}") from None
    except CompileError as error:
        raise CompileError(f"{file}: {error}") from None
    if not targets.runs(target, built_for):
        raise targets.NoCodeForTarget(str(file), target, (built_for,))
    return cubin.read(image)
