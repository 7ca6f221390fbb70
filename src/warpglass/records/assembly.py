"""What clang makes of a source: assembly text, and all that the text does not tell."""

from collections.abc import Mapping
from dataclasses import dataclass

from warpglass.records.binary import DataType, Field
from warpglass.records.launch import Dim3


@dataclass(frozen=True)
class Signature:
    """How a kernel is called. Offsets count from its first parameter."""

    parameters: tuple[Field, ...]
    hidden: Mapping[str, Field]  # As KernelInfo has them. They follow the parameters.
    parameter_bytes: int
    block: Dim3 | None = None  # From reqd_work_group_size.


@dataclass(frozen=True)
class Assembly:
    target: str  # "sm_90", "gfx90a" or "redwood".
    text: str  # With .file and .loc lines.
    kernels: Mapping[str, Signature]  # By mangled name.
    variables: Mapping[str, DataType]  # By mangled name.
    log: str = ""  # The compiler's warnings.
    assembler_options: tuple[str, ...] = ()  # ptxas's, for PTX.
    named: tuple[str, ...] = ()  # The mangled forms of the names that were asked for.
