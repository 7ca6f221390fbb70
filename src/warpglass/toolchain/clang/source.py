"""A source compiled by clang, as the kernel API sees it."""

import importlib
import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from warpglass.errors import CompileError
from warpglass.records.assembly import Assembly, Signature
from warpglass.records.binary import Binary, DataType, Field, KernelInfo
from warpglass.toolchain import names, ptx, staging
from warpglass.toolchain.clang import machines
from warpglass.toolchain.clang.unit import Unit

_READERS = {"gcn": "warpglass.toolchain.amdgcn", "r600": "warpglass.toolchain.r600"}
_NAMES_AMD = re.compile(r"amdgcn|amdgpu|r600|__gfx", re.IGNORECASE)
_CHECKED_TARGET = "sm_80"


class Source:
    def __init__(self, unit: Unit, route: str | None) -> None:
        self._unit = unit
        self._route = route
        self.language = unit.language
        self._assembly = unit.compile()
        self.log = self._assembly.log
        self.binary = load(self._assembly, route)
        if unit.language == "opencl" and (self.binary.ptx or not _NAMES_AMD.search(unit.text)):
            # OpenCL C means the same on every GPU, and only PTX keeps its fences and its volatile accesses.
            portable = replace(
                unit, target=unit.target if self.binary.ptx else _CHECKED_TARGET, checked_for=unit.target
            )
            self.binary = replace(self.binary, ptx=lambda: load(portable.compile(), "ptx"))
        self._found: dict[str, tuple[Binary, KernelInfo]] = {}  # By the name asked for, and by mangled name.
        if self.log:
            logging.getLogger("warpglass").info("%s", self.log)

    def find(self, name: str) -> tuple[Binary, KernelInfo]:
        """A kernel by its name as written. A template that `binary` lacks comes in a Binary of its own."""
        if name not in self._found:
            is_there = names.matching(self.binary.kernels, name)
            found = (
                (self.binary, names.find_kernel(self.binary, name)) if is_there else self._instantiate(name)
            )
            self._found[name] = self._found.setdefault(found[1].name, found)
        return self._found[name]

    def parameters(self, name: str) -> tuple[Field, ...]:
        return self.find(name)[1].parameters

    def variable(self, name: str) -> tuple[str, DataType | None]:
        variable = names.find_variable(self.binary, name)
        type = self._assembly.variables.get(variable.name)
        return variable.name, type if type and type.size == variable.contents.size else None

    def text(self, file: str) -> str | None:
        return staging.for_display(file, self._unit.file, self._unit.text)

    def _instantiate(self, name: str) -> tuple[Binary, KernelInfo]:
        unknown = names.unknown(name, "kernel", self.binary.kernels)
        identifier = re.fullmatch(r"\s*([\w:]+)\s*(<.*>)?\s*", name, re.DOTALL)
        if identifier is None or self._unit.language == "opencl":
            raise unknown
        try:
            assembly = self._unit.compile([name])
        except CompileError as error:
            if re.search(r"<name>:.*(undeclared identifier|no member named|no template named)", str(error)):
                raise unknown from None
            hint = "" if identifier[2] else f"; a template is named with its arguments, as in {name}<...>"
            raise CompileError(f"cannot instantiate {name}{hint}\n{error}") from None
        mangled = next((each for each in assembly.named if each in assembly.kernels), None)
        if mangled is None:
            raise unknown
        if mangled in self._assembly.kernels:
            return self.binary, self.binary.kernels[mangled]
        binary = load(assembly, self._route)
        return binary, binary.kernels[mangled]


def load(assembly: Assembly, route: str | None) -> Binary:
    """Hands the code to its front end."""
    isa = machines.find(assembly.target).isa
    if isa == "ptx":
        binary = ptx.load(assembly.text, assembly.target, route, assembly.assembler_options)
    else:
        binary = importlib.import_module(_READERS[isa]).read(assembly)
    as_ptx = partial(load, assembly, "ptx") if isa == "ptx" else None
    return replace(binary, kernels=_Declared(binary.kernels, assembly.kernels), ptx=as_ptx)


@dataclass(frozen=True)
class _Declared(Mapping[str, KernelInfo]):
    """A front end's kernels, with what the source declares. A look-up may be costly, so it waits."""

    kernels: Mapping[str, KernelInfo]
    signatures: Mapping[str, Signature]

    def __getitem__(self, name: str) -> KernelInfo:
        info, signature = self.kernels[name], self.signatures[name]
        fields = [*signature.parameters, *signature.hidden.values()]
        if info.parameters:  # The code's own layout counts.
            fields = [replace(a, offset=b.offset) for a, b in zip(fields, info.parameters, strict=True)]
        count = len(signature.parameters)
        return replace(
            info,
            parameters=tuple(fields[:count]),
            hidden={field.name: field for field in fields[count:]},
            parameter_bytes=max(info.parameter_bytes, signature.parameter_bytes),
            block=signature.block or info.block,
        )

    def __contains__(self, name: object) -> bool:
        return name in self.signatures

    def __iter__(self) -> Iterator[str]:
        return iter(self.kernels)

    def __len__(self) -> int:
        return len(self.kernels)
