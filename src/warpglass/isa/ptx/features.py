"""The compute capability that each instruction needs."""

from functools import cache

from warpglass.errors import Unsupported
from warpglass.isa.ptx import tables


@cache
def _needs() -> tables.Patterns[tuple[int, str]]:
    return tables.Patterns(
        (patterns, (int(version), feature))
        for version, features in tables.load("features").items()
        for feature, patterns in features.items()
    )


@cache
def _missing(opcode: str, modifiers: tuple[str, ...], version: int) -> str | None:
    needed, feature = max(_needs().fitting(opcode, modifiers), default=(0, ""))
    if opcode == "wgmma" and version > needed:
        return f"{feature} on compute capability {version / 10}: this needs compute capability 9.0 exactly"
    if needed > version:
        return f"{feature} on compute capability {version / 10}: this needs compute capability {needed / 10}"
    return None


def require(opcode: str, modifiers: tuple[str, ...], version: int) -> None:
    """`version` is 13 for sm_13."""
    if reason := _missing(opcode, modifiers, version):
        raise Unsupported(reason)
