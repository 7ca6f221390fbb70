"""Which front end reads which instruction set. Each is imported when it is first needed."""

from collections.abc import Mapping
from importlib import import_module
from typing import Protocol

from warpglass.errors import Unsupported
from warpglass.records.binary import Binary, KernelInfo
from warpglass.records.execution import Program

# By Binary.isa: the module whose `Linker` takes the arguments of `linker_for`.
_FRONT_ENDS = {
    "gcn": "warpglass.isa.amd.gcn.linker",
    "sass": "warpglass.isa.sass.linker",
    "r600": "warpglass.isa.amd.terascale.linker",
    "ptx": "warpglass.isa.ptx.linker",
}


class Linker(Protocol):
    def address_of(self, symbol: str) -> int:
        """Of a variable or a function that a relocation names."""

    def program(self, kernel: KernelInfo) -> Program: ...


def linker_for(binary: Binary, variables: Mapping[str, int], exact_tensor_sums: bool) -> Linker:
    """`variables` holds the device address of each of the binary's variables."""
    if binary.isa not in _FRONT_ENDS:
        raise Unsupported(f"there is no front end for the instruction set {binary.isa!r}")
    linker: Linker = import_module(_FRONT_ENDS[binary.isa]).Linker(binary, variables, exact_tensor_sums)
    return linker
