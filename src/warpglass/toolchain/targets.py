"""Which compiled code a GPU can run, by the compatibility rules of the CUDA programming guide."""

import re
from typing import NamedTuple

from warpglass.errors import Error, Unsupported

OLDEST_COMPILED = "sm_75"
OLDER_GPU_HEADER = "warpglass_older_gpu.h"


class NoCodeForTarget(Unsupported):
    """`held` names the code that there is, as `runs` takes it: "sm_80" for a cubin, "compute_80" for PTX."""

    def __init__(self, container: str, target: str, held: tuple[str, ...]) -> None:
        listed = ", ".join(f"{code} (for {_describe_fit(code)})" for code in held)
        super().__init__(f"{container} has no code for {target}; it holds {listed or 'none'}")
        self.held = held


class Target(NamedTuple):
    major: int
    minor: int
    suffix: str  # "a": this chip only. "f": this chip and later ones of its family.


def parse(name: str) -> Target:
    """Take apart "sm_90a" or "compute_120"."""
    match = re.fullmatch(r"(?:sm|compute)_(\d+)(\d)([af]?)", name)
    if match is None:
        raise Error(f"{name!r} is not a CUDA target; they look like sm_90")
    return Target(int(match[1]), int(match[2]), match[3])


def is_older(target: str) -> bool:
    """Than any that CUDA 13 compiles for."""
    return parse(target)[:2] < parse(OLDEST_COMPILED)[:2]


def compiled_for(target: str) -> str:
    """The target whose PTX stands in for an older one's."""
    return OLDEST_COMPILED if is_older(target) else target


def older_gpu_options(target: str) -> list[str]:
    """What `OLDER_GPU_HEADER` needs, if it is needed."""
    major, minor, _ = parse(target)
    return [f"-DWARPGLASS_OLDER_GPU={major}{minor}0"] if is_older(target) else []


def runs(target: str, code: str) -> bool:
    """Whether a GPU of `target` runs machine code ("sm_80") or can assemble PTX ("compute_80")."""
    gpu, built = parse(target), parse(code)
    if built.suffix == "a":
        return gpu[:2] == built[:2]
    if code.startswith("compute") and not built.suffix:
        return gpu[:2] >= built[:2]
    return gpu.major == built.major and gpu.minor >= built.minor


def _describe_fit(code: str) -> str:
    """The GPUs that run this code, in words."""
    major, minor, suffix = parse(code)
    if suffix == "a":
        return f"compute capability {major}.{minor}"
    if code.startswith("compute") and not suffix:
        return f"compute capability {major}.{minor} or later"
    return f"compute capability {major}.{minor} or a later {major}.x"
