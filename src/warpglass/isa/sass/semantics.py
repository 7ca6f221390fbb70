"""What SASS still tells of the memory model. Where ptxas has erased something, this assumes the best."""

from collections.abc import Sequence

from warpglass.isa.sass.matrix_shapes import END_OF_GROUP, GROUP_OPCODES
from warpglass.isa.sass.operands import Operand
from warpglass.records.execution import Semantics

_ATOMICS = ("ATOM", "ATOMG", "ATOMS", "RED", "REDG")
_FIXED = {
    "LDGDEPBAR": Semantics("commit", groups=("copies",)),
    "UTMACMDFLUSH": Semantics("commit", groups=("bulk",)),
    "SYNCS": Semantics("access", "acq_rel", "cluster"),
    "ARRIVES": Semantics("access", "release", "cta"),
    # Volatile and plain accesses to shared memory look alike.
    "LDS": Semantics("access", "volatile"),
    "STS": Semantics("access", "volatile"),
}


def semantics_of(opcode: str, modifiers: Sequence[str], operands: Sequence[Operand]) -> Semantics | None:
    if opcode in _FIXED:
        return _FIXED[opcode]
    # .SM stands for both a block and a cluster.
    scope = "cta" if "CTA" in modifiers else "cluster" if "SM" in modifiers else "gpu"
    if opcode == "MEMBAR":
        return Semantics("fence", "acq_rel", scope)
    if opcode in _ATOMICS or "STRONG" in modifiers:
        # An acquiring read leaves no trace, and a releasing write only a MEMBAR.
        compares = "CAS" in modifiers or "CAST" in modifiers
        return Semantics("access", "acquire", scope, compares=compares, exchanges="EXCH" in modifiers)
    if opcode in ("DEPBAR", "WARPGROUP") and "LE" in modifiers and len(operands) > 1:
        groups = ("copies", "bulk") if opcode == "DEPBAR" else ("products",)
        return Semantics("wait", groups=groups, groups_left=operands[1].number or 0)
    if opcode in GROUP_OPCODES and operands and operands[-1].name == END_OF_GROUP:
        return Semantics("commit", groups=("products",))
    return None
