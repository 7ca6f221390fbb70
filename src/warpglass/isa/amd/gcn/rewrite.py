"""Turns instructions into fewer and plainer ones, so that they share handlers."""

import re

from warpglass.errors import Unsupported
from warpglass.isa.amd.gcn.operands import VCC, Instruction, Operand
from warpglass.isa.amd.gcn.targets import Target

_TWO_ADDRESSES = re.compile(r"ds_(read|write|load|store)(?:2(st64)?|_2addr(_stride64)?)_b(32|64)\b")
_CACHE_HINTS = frozenset({"glc", "slc", "dlc", "scc", "sc0", "sc1", "nt"})


def parts_in(text: str) -> int:
    """How many decoded instructions a statement becomes."""
    return 2 if _TWO_ADDRESSES.match(text) else 1


def single_addresses(instruction: Instruction) -> list[Instruction]:
    """An access to two places in LDS, as two. The half that overwrites the address goes last."""
    found = _TWO_ADDRESSES.fullmatch(instruction.opcode)
    if not found:
        return [instruction]
    verb, count = found[1], int(found[4]) // 32
    others = dict(instruction.modifiers)
    offsets = [others.pop(f"offset{index}", 0) for index in (0, 1)]
    if len(instruction.operands) != (2 if verb in ("read", "load") else 3):
        raise Unsupported(f"{instruction.opcode} with these operands")
    first, second, *_ = instruction.operands
    if verb in ("read", "load"):
        pairs = [
            (first._replace(number=first.number + index * count, span=count), second) for index in (0, 1)
        ]
    else:
        pairs = [(first, data) for data in instruction.operands[1:]]
    unit = 4 * count * (64 if found[2] or found[3] else 1)
    parts = [
        Instruction(f"ds_{verb}_b{found[4]}", pair, (("offset", offset * unit), *others.items()))
        for pair, offset in zip(pairs, offsets, strict=True)
    ]
    return parts[::-1] if verb in ("read", "load") and 0 <= second.number - first.number < count else parts


def plain_access(instruction: Instruction, target: Target) -> Instruction:
    """The offset becomes the last operand, and the cache hints give way to what they mean here."""
    name, operands, modifiers = instruction
    settings = dict(modifiers)
    offset = settings.pop("offset", 0)
    if not isinstance(offset, int):
        return instruction
    if name.startswith("s_"):
        *front, last = operands or [Operand("off")]
        if last.kind in ("integer", "null"):
            offset, last = offset + int(last.number) * target.offset_unit, Operand("off")
        operands = (*front, last)
    hints = _CACHE_HINTS.intersection(settings)
    kept = [each for each in settings.items() if each[0] not in hints]
    if "atomic" in name:
        kept += [("returns", 1)] * (name.startswith("buffer") and not hints.isdisjoint({"glc", "sc0"}))
    elif "load" in name:
        kept += [("coherent", 1)] * (not hints.isdisjoint({"glc", "sc1"}))
    kept += [("unaligned", 1)] * target.is_unaligned
    return Instruction(name, (*operands, Operand("integer", offset)), tuple(kept))


def undualled(instruction: Instruction) -> Instruction:
    """One half of RDNA 3's pair of vector operations."""
    name = instruction.opcode.replace("v_dual_", "v_", 1)
    implied = (Operand("s", VCC),) * (name == "v_cndmask_b32")
    return Instruction(name, instruction.operands + implied, instruction.modifiers)
