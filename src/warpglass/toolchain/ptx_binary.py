"""Describes PTX text as a Binary."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from warpglass.isa.ptx.layout import PARAMETER_BASE, offsets_of
from warpglass.isa.ptx.lowering import SOURCE_NAME, Assembler, assembler_for
from warpglass.isa.ptx.syntax import Declaration
from warpglass.isa.ptx.types import round_up
from warpglass.records.binary import Binary, DataType, Field, KernelInfo, Segment
from warpglass.records.launch import Dim3
from warpglass.toolchain import datatypes, names

_FLOATS = {"f32": datatypes.BUILT_IN["float"], "f64": datatypes.BUILT_IN["double"]}


def describe(text: str, target: str, options: Sequence[str], name: str) -> Binary:
    image, options = text.encode(errors="surrogateescape"), (*options, SOURCE_NAME + name)
    layout = assembler_for(image, target, options).layout
    kernels = _Kernels(image, target, options)
    return Binary(target, image, kernels, layout.variables, layout.banks, {}, "ptx", options)


def with_options(binary: Binary, *more: str) -> Binary:
    options = (*binary.options, *more)
    kernels = _Kernels(binary.image, binary.target, options, binary.kernels)
    return replace(binary, kernels=kernels, options=options)


@dataclass(frozen=True)
class _Kernels(Mapping[str, KernelInfo]):
    """A kernel is lowered when it is looked up, since its registers are known only then."""

    image: bytes
    target: str
    options: tuple[str, ...]
    # The same kernels built another way, whose parameters and launch limits hold for these too.
    original: Mapping[str, KernelInfo] | None = None

    @property
    def _assembler(self) -> Assembler:
        return assembler_for(self.image, self.target, self.options)

    def __contains__(self, name: object) -> bool:
        function = self._assembler.module.functions.get(str(name))
        return function is not None and function.is_kernel and function.span is not None

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, self._assembler.module.functions)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, name: str) -> KernelInfo:
        if name not in self:
            raise KeyError(name)
        function, lowered = self._assembler.module.functions[name], self._assembler.lowered(name)
        offsets, size = offsets_of(function.parameters)
        tuning = function.tuning
        info = KernelInfo(
            name=name,
            readable_name=names.readable(name),
            registers=lowered.registers,
            shared_bytes=lowered.shared_bytes,
            stack_bytes=sum(code.stack_bytes for code in lowered.routines),
            recursive=lowered.has_open_stack,
            barriers=lowered.barriers,
            max_threads=math.prod(tuning["maxntid"]) if "maxntid" in tuning else None,
            parameter_base=PARAMETER_BASE,
            parameter_bytes=size,
            parameters=tuple(
                Field(f"#{at + 1}", offsets[at], _type_of(each))
                for at, each in enumerate(function.parameters)
            ),
            constant_banks={0: Segment(PARAMETER_BASE + round_up(size, 4))},
            block=_dimensions(tuning.get("reqntid")),
            cluster=_dimensions(tuning.get("reqnctapercluster")),
            max_cluster_blocks=next(iter(tuning.get("maxclusterrank", ())), None),
            uses_reserve=lowered.uses_reserve,
            grid_counts_clusters="blocksareclusters" in tuning,
            shared_variables=tuple(
                Field(each, at, _opaque(size)) for each, at, size in lowered.shared_variables
            ),
        )
        if self.original is None:
            return info
        shared, variables = info.shared_bytes, info.shared_variables
        return replace(
            self.original[name],
            shared_bytes=shared,
            shared_variables=variables,
            stack_bytes=info.stack_bytes,
            recursive=info.recursive,
        )


def _opaque(size: int) -> DataType:
    return DataType("opaque", size, f"{size} bytes")


def _type_of(parameter: Declaration) -> DataType:
    """PTX does not tell a pointer from an integer, and clang calls every parameter bits."""
    is_scalar = not parameter.dimensions and parameter.vector == 1
    return _FLOATS[parameter.type] if is_scalar and parameter.type in _FLOATS else _opaque(parameter.size)


def _dimensions(sizes: tuple[int, ...] | None) -> Dim3 | None:
    x, y, z, *_ = (*(sizes or ()), 1, 1, 1)
    return (x, y, z) if sizes else None
