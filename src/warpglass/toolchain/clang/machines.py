"""What clang must be told about each target, and what the target can do."""

import re
from dataclasses import dataclass

from warpglass.errors import Error
from warpglass.toolchain import targets

_TERASCALE = ("cedar", "redwood", "sumo", "juniper", "cypress", "barts", "turks", "caicos", "cayman")
_TERASCALE_WITH_FMA = ("cypress", "cayman")
_FIRST_GCN = ("tahiti", "pitcairn", "verde", "oland", "hainan")
_OLDEST_PTX_TARGET = 20


@dataclass(frozen=True)
class Machine:
    target: str
    isa: str  # "ptx", "gcn" or "r600".
    arguments: tuple[str, ...]  # For every step of a build.
    pointer_bytes: int = 8
    has_fma: bool = True  # For floats.
    has_doubles: bool = True
    has_wide_atomics: bool = True
    has_generic_addresses: bool = True
    capability: int = 0  # NVIDIA's, as __CUDA_ARCH__ has it.

    @property
    def extensions(self) -> tuple[str, ...]:
        """The OpenCL extensions that kernels can use."""
        atomics = ["global_int32", "local_int32", *["int64"] * self.has_wide_atomics]
        return (
            "cl_khr_byte_addressable_store",
            *["cl_khr_fp64"] * self.has_doubles,
            *(f"cl_khr_{kind}_{level}_atomics" for kind in atomics for level in ("base", "extended")),
        )

    @property
    def macros(self) -> list[str]:
        """What our headers ask about the target."""
        return [f"-DWG_FMA={self.has_fma:d}"]


def find(target: str) -> Machine:
    flushing = "-fdenormal-fp-math-f32=preserve-sign"
    if target in _TERASCALE:
        arguments: tuple[str, ...] = ("-triple", "r600--", "-target-cpu", target, flushing)
        arguments += ("-fstack-size-section",)  # For the registers that private arrays take.
        return Machine(target, "r600", arguments, 4, target in _TERASCALE_WITH_FMA, False, False, False)
    if target in _FIRST_GCN or re.fullmatch(r"gfx[0-9a-f]{3,4}(:wave64)?", target):
        processor, _, wave64 = target.partition(":")
        arguments = ("-triple", "amdgcn-amd-amdhsa", "-target-cpu", processor, "-mcode-object-version=5")
        if re.fullmatch(r"gfx1...", processor):  # The model keeps a work-group on one compute unit.
            arguments += ("-target-feature", "+cumode")
            arguments += ("-target-feature", f"+wavefrontsize{64 if wave64 else 32}")
        # Hidden symbols need no global offset table. Before gfx9, subnormal floats cost speed.
        arguments += ("-fvisibility=hidden", "-fapply-global-visibility-to-externs")
        is_first = target in _FIRST_GCN or target.startswith("gfx6")
        is_early = is_first or target.startswith(("gfx7", "gfx8"))
        return Machine(
            target, "gcn", (*arguments, *[flushing] * bool(is_early)), has_generic_addresses=not is_first
        )
    if not target.startswith("sm_"):
        raise Error(f"clang has no target {target!r}; targets look like sm_90, gfx90a, tahiti or redwood")
    major, minor, _ = targets.parse(target)
    number = 10 * major + minor
    processor = target if number >= _OLDEST_PTX_TARGET else f"sm_{_OLDEST_PTX_TARGET}"
    return Machine(
        target,
        "ptx",
        ("-triple", "nvptx64-nvidia-cuda", "-target-cpu", processor, "-target-feature", "+ptx88"),
        has_fma=number >= 20,
        has_doubles=number >= 13,
        has_wide_atomics=number >= 35,
        capability=10 * number,
    )
