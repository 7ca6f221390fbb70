"""The machine instructions behind matrix products."""

import re
from collections.abc import Sequence

from warpglass.isa.ptx.code import Op, Register, number_in
from warpglass.isa.ptx.types import types_in
from warpglass.isa.sass.matrix_shapes import matrix_work
from warpglass.isa.sass.operands import Operand
from warpglass.records.execution import MatrixWork

_SHAPE = re.compile(r"m(\d+)n(\d+)k(\d+)")
_KINDS = {"f16": "H", "bf16": "H", "tf32": "H", "f64": "D", "b1": "B"} | dict.fromkeys(
    ("s8", "u8", "s4", "u4"), "I"
)
_KEPT = {"satfinite": "SAT", "xor": "XOR", "and": "AND", "popc": "POPC", "rz": "RZ", "rm": "RM", "rp": "RP"}


def shape_in(modifiers: Sequence[str]) -> tuple[int, int, int] | None:
    match = next(filter(None, map(_SHAPE.fullmatch, modifiers)), None)
    return (int(match[1]), int(match[2]), int(match[3])) if match else None


def machine_name(opcode: str, modifiers: Sequence[str]) -> str | None:
    """As SASS spells the product, if it is one."""
    shape, types = shape_in(modifiers), types_in(modifiers)
    if shape is None or len(types) < 3:
        return "HGMMA" if "commit_group" in modifiers else None
    total, a, b = types[:3]
    kind = _KINDS.get(a, "Q")
    words = [kind + ("GMMA" if opcode == "wgmma" else "MMA"), "x".join(map(str, shape))]
    words += [total.upper()] * (kind in "HQ") + [a.upper()] * (a in ("bf16", "tf32"))
    words += [a.upper(), b.upper()] * (kind in "IQ")
    return ".".join(words + [_KEPT[each] for each in modifiers if each in _KEPT])


def work_of(op: Op) -> MatrixWork | None:
    if op.opcode not in ("mma", "wgmma") or op.has("fence"):
        return None
    if op.has("commit_group"):
        return MatrixWork(ends_group=True)
    if op.has("wait_group"):
        return MatrixWork(groups_left=number_in(op.sources[0]) or 0)
    name, *modifiers = (machine_name(op.opcode, op.modifiers) or "").split(".")
    left = op.sources[0] if op.sources else None
    is_in_shared = op.opcode == "wgmma" and not (isinstance(left, Register) and left.count == 4)
    operands = Operand("R", 0), Operand("UR" if is_in_shared else "R", 0), Operand("R", 0)
    if op.has("m8n8k4") and op.has("f16"):  # Four products, each as large as a quarter of a tile.
        return MatrixWork(tiles=0.5)
    return matrix_work(name, tuple(modifiers), operands)
