"""Compiled device code, taken out of its container."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from warpglass.records.launch import Dim3


@dataclass(frozen=True)
class DataType:
    """A C++ type, as far as passing a value needs it."""

    kind: Literal["int", "uint", "bool", "float", "bfloat", "pointer", "struct", "array", "opaque"]
    size: int
    spelling: str  # As in the source: "const float *".
    element: "DataType | None" = None  # What a pointer points to, or an array holds.
    fields: "tuple[Field, ...]" = ()
    space: Literal["private", "global", "constant", "local"] = "private"  # Where an OpenCL parameter points.


@dataclass(frozen=True)
class Field:
    """A kernel parameter or a struct member."""

    name: str
    offset: int
    type: DataType


@dataclass(frozen=True)
class Relocation:
    """Data that the loader fills with a symbol's address."""

    offset: int
    symbol: str  # A variable or a function, defined here or by the driver (vprintf).
    addend: int = 0
    size: int = 8


@dataclass(frozen=True)
class Segment:
    """Initial contents of a constant bank or a variable. Bytes past `data` are zero."""

    size: int
    data: bytes = b""
    relocations: tuple[Relocation, ...] = ()


@dataclass(frozen=True)
class Variable:
    """A __device__, __managed__ or __constant__ variable, or a string literal."""

    name: str  # Mangled.
    contents: Segment
    bank: int | None = None  # Set for __constant__: it lies in that bank at `offset`.
    offset: int = 0


@dataclass(frozen=True)
class KernelInfo:
    """What a launch needs to know about a __global__ function."""

    name: str  # Mangled; also the key of its listing.
    readable_name: str  # "reduce<256>", without return type and parameters.
    registers: int
    shared_bytes: int  # Static, as cudaFuncGetAttributes gives it: without the driver's reserve.
    stack_bytes: int  # Local memory per thread; for a recursive kernel, the part known at compile time.
    recursive: bool  # The compiler could not bound the stack.
    barriers: int
    max_threads: int | None  # From __launch_bounds__.
    parameter_base: int  # Where the parameters start in constant bank 0.
    parameter_bytes: int
    parameters: tuple[Field, ...]  # Offsets count from parameter_base. The container knows sizes only.
    constant_banks: Mapping[int, Segment]  # The kernel's own, bank 0 among them.
    block: Dim3 | None = None  # Required by __block_size__ or .reqntid.
    cluster: Dim3 | None = None  # Required by __cluster_dims__ or __block_size__.
    max_cluster_blocks: int | None = None  # From __launch_bounds__.
    uses_reserve: bool = False  # The driver's part of shared memory.
    scalar_registers: int = 0  # AMD's SGPRs, for each wavefront.
    grid_counts_clusters: bool = False  # __block_size__ with a cluster.
    # Where the code tells: offsets count from the kernel's first own byte, and dynamic arrays have size 0.
    shared_variables: tuple[Field, ...] = ()
    # Parameters that the source does not declare: global_offset_x, _y and _z, work_dim and printf, if in use.
    hidden: Mapping[str, Field] = field(default_factory=dict)


@dataclass(frozen=True)
class Binary:
    """One linked unit of device code."""

    target: str  # "sm_90"
    image: bytes
    kernels: Mapping[str, KernelInfo]  # By mangled name.
    variables: Mapping[str, Variable]  # By mangled name.
    constant_banks: Mapping[int, Segment]  # Shared by all kernels.
    # Text of `nvdisasm -c -hex -gi` for each .text section, by mangled name: kernels and device functions.
    listings: Mapping[str, str]
    isa: str = "sass"  # Picks the front end. For "ptx", `image` is the text and there are no listings.
    options: tuple[str, ...] = ()  # For a front end that does an assembler's work, such as "-O0".
    # Gives the PTX that machine code was assembled from, or raises an Error if there is none.
    ptx: "Callable[[], Binary] | None" = field(default=None, compare=False, repr=False)
