"""Arithmetic on 16-bit floats, alone or in pairs."""

from warpglass.isa.ptx.operation import FALSE, RESULT, TRUE, Operation, modifiers_if
from warpglass.lanes.floats import flush
from warpglass.lanes.minifloats import BF16, F16, narrow, pack, unpack
from warpglass.lanes.values import U32, Value

FORMATS = {"f16": F16, "f16x2": F16, "bf16": BF16, "bf16x2": BF16}
_MACHINE_NAMES = {
    "add": "HADD2",
    "sub": "HADD2",
    "mul": "HMUL2",
    "fma": "HFMA2",
    "min": "HMNMX2",
    "max": "HMNMX2",
}
_SIGNS = 0x8000_8000


def numbers(op: Operation, index: int) -> list[Value]:
    """A source's one or two, as F32."""
    type = op.types()[-1]
    values = unpack(op.read(index), FORMATS[type])[: 1 + type.endswith("x2")]
    return [flush(each, FORMATS[type].smallest_normal) if op.has("ftz") else each for each in values]


def arithmetic(op: Operation) -> None:
    format = op.choose(FORMATS)
    if op.opcode in ("abs", "neg"):
        op.put(pack([narrow(abs(each) if op.opcode == "abs" else -each, format) for each in numbers(op, 1)]))
        return
    if op.opcode not in _MACHINE_NAMES:
        raise op.refuse("16-bit floats")
    op.has("rn")
    mnemonic = _MACHINE_NAMES[op.opcode] + ".BF16_V2" * (format == BF16)
    if op.opcode in ("min", "max"):
        shapes = [shape._replace(absolute=op.has("abs")) for shape in op.shapes[1:]]
        mnemonic += modifiers_if(op, "ftz", "NaN", "xorsign")
        op.put(op.borrow(mnemonic, RESULT, *shapes, TRUE if op.opcode == "min" else FALSE))
        return
    sources = op.sources(U32, 3 if op.opcode == "fma" else 2)
    sources[1] ^= _SIGNS * (op.opcode == "sub")
    op.put(op.borrow(mnemonic + modifiers_if(op, "ftz", "sat", "relu"), RESULT, *sources))
