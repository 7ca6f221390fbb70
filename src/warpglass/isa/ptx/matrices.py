"""The machine instructions behind matrix products."""

from warpglass.isa.ptx.code import Op
from warpglass.records.execution import MatrixWork


def machine_name(opcode: str, modifiers: tuple[str, ...], version: int) -> str | None:
    return None


def work_of(op: Op) -> MatrixWork | None:
    return None
