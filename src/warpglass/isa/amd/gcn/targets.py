"""What differs between the versions of the instruction set, beyond their opcodes."""

import re
from dataclasses import dataclass

from warpglass.errors import Unsupported


@dataclass(frozen=True)
class Target:
    offset_unit: int  # Bytes in a scalar load's immediate offset.
    is_unaligned: bool  # Vector accesses can start at any byte.
    packs_ids: bool  # All three of a work-item's ids come in v0.
    is_rdna: bool  # It has interlocks, and counts stores apart. Its permutes stay within 32 lanes.


def target_of(name: str) -> Target:
    """From LLVM's name, such as gfx90a."""
    found = re.fullmatch(r"gfx(\d+)([0-9a-f]{2})", name)
    if not found or not 6 <= (version := int(found[1])) <= 11:
        raise Unsupported(f"warpglass cannot run code for {name}")
    is_cdna2 = version == 9 and found[2] in ("0a", "42", "50")
    return Target(4 if version < 8 else 1, version >= 8, is_cdna2 or version == 11, version >= 10)
