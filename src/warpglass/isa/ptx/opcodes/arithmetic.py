"""The opcodes that serve both integers and floats."""

from warpglass.isa.ptx.opcodes import floating, halves, integers
from warpglass.isa.ptx.operation import Operation, opcode

_POWERS_OF_TWO = frozenset(1 << power for power in range(31))


@opcode("add", "sub", "fma", "div", "abs", "neg", "min", "max")
@opcode("mul", "mad", static=(2,), static_values=_POWERS_OF_TWO)
def arithmetic(op: Operation) -> None:
    type = op.types()[0]
    if type in halves.FORMATS:
        halves.arithmetic(op)
    elif type.startswith("f"):
        floating.arithmetic(op)
    elif op.opcode in integers.OPERATIONS:
        integers.OPERATIONS[op.opcode](op)
    else:
        raise op.refuse(f"the type .{type}")
