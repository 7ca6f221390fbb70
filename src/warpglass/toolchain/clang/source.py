"""A source compiled by clang, as the kernel API sees it."""

import importlib
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from warpglass.records.assembly import Assembly, Signature
from warpglass.records.binary import Binary, DataType, Field, KernelInfo
from warpglass.toolchain import cubin, names, ptx, staging
from warpglass.toolchain.clang import machines
from warpglass.toolchain.clang.unit import Unit

_READERS = {"gcn": "warpglass.toolchain.amdgcn", "r600": "warpglass.toolchain.r600"}


class Source:
    def __init__(self, unit: Unit, route: str) -> None:
        self._unit = unit
        self._route = route
        self._assembly = unit.compile()
        self.log = self._assembly.log
        self.binary = self._load(self._assembly)
        if self.log:
            logging.getLogger("warpglass").info("%s", self.log)

    def find(self, name: str) -> tuple[Binary, KernelInfo]:
        return self.binary, names.find_kernel(self.binary, name)

    def parameters(self, name: str) -> tuple[Field, ...]:
        return self.find(name)[1].parameters

    def variable(self, name: str) -> tuple[str, DataType | None]:
        variable = names.find_variable(self.binary, name)
        type = self._assembly.variables.get(variable.name)
        return variable.name, type if type and type.size == variable.contents.size else None

    def text(self, file: str) -> str | None:
        return staging.for_display(file, self._unit.file, self._unit.text)

    def _load(self, assembly: Assembly) -> Binary:
        isa = machines.find(assembly.target).isa
        if isa == "ptx":
            binary = cubin.read(ptx.assemble(assembly.text, assembly.target))
        else:
            binary = importlib.import_module(_READERS[isa]).read(assembly)
        return replace(binary, kernels=_Declared(binary.kernels, assembly.kernels))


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

    def __iter__(self) -> Iterator[str]:
        return iter(self.kernels)

    def __len__(self) -> int:
        return len(self.kernels)
