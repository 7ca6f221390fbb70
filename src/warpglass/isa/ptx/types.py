"""The types that PTX names in its modifiers."""

import re
from collections.abc import Iterable
from functools import cache

_TYPE = re.compile(r"(?:[bsuf]|bf|tf)(\d+)(?:x(\d))?|u?e(\d)m(\d)(?:x(\d))?")
_HANDLES = ("texref", "samplerref", "surfref")


@cache
def bits_of_type(name: str) -> int | None:
    """None if the modifier is no type."""
    match = _TYPE.fullmatch(name)
    if match is None:
        return 1 if name == "pred" else 64 if name in _HANDLES else None
    if match[1]:
        return int(match[1]) * int(match[2] or 1)
    return (4 if int(match[3]) + int(match[4]) < 4 else 8) * int(match[5] or 1)


def types_in(modifiers: Iterable[str]) -> list[str]:
    return [name for name in modifiers if bits_of_type(name)]


def last_bits(modifiers: Iterable[str]) -> int:
    """The width of the type that an instruction names last, which is that of its sources."""
    return next((bits_of_type(name) or 0 for name in reversed(types_in(modifiers))), 32)


def is_integer(name: str) -> bool:
    return name[0] in "bsu" and name[1:].isdecimal()


def vector_length(modifiers: Iterable[str]) -> int:
    return next((int(name[1]) for name in modifiers if name in ("v2", "v4", "v8")), 1)


def signed(number: int, bits: int) -> int:
    half = 1 << bits - 1
    return (number + half) % (2 * half) - half


def round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
