"""The variables in LLVM's assembly text."""

import re

from warpglass.errors import CompileError
from warpglass.records.binary import Relocation, Segment, Variable

_OBJECT = re.compile(
    r"^\s*\.type\s+(\S+),@object.*\n((?:(?!\s*\.type\s).*\n)*?)\s*\.size\s+\1, (\d+)", re.MULTILINE
)
_DATA = re.compile(
    r'^\s*\.(byte|short|long|quad|zero|fill|ascii|asciz)\s+("(?:\\.|[^"\\])*"|[^;\n]*)', re.MULTILINE
)
_WIDTHS = {"byte": 1, "short": 2, "long": 4, "quad": 8}
_SYMBOL = re.compile(r'"?(.+?)"?([+-]\d+)?')


def string(quoted: str) -> bytes:
    return quoted[1 : quoted.rindex('"')].encode().decode("unicode_escape").encode("latin-1")


def variables(text: str) -> dict[str, Variable]:
    found = ((match[1].strip('"'), match) for match in _OBJECT.finditer(text))
    return {name: Variable(name, _segment(match[2], int(match[3]))) for name, match in found}


def _segment(text: str, size: int) -> Segment:
    data, relocations = bytearray(), []
    for kind, value in _DATA.findall(text):
        if kind.startswith("asci"):
            data += string(value) + b"\0" * (kind == "asciz")
        elif kind in ("zero", "fill"):
            count, *filler = (int(each, 0) for each in value.split(","))
            data += bytes(filler[-1:] or [0]) * count
        elif re.match(r"-?\d", value):
            data += (int(value, 0) % (1 << 8 * _WIDTHS[kind])).to_bytes(_WIDTHS[kind], "little")
        elif symbol := _SYMBOL.fullmatch(value.strip()):
            relocations.append(Relocation(len(data), symbol[1], int(symbol[2] or 0), _WIDTHS[kind]))
            data += bytes(_WIDTHS[kind])
    if len(data) != size:
        raise CompileError(f"cannot read a variable in the compiler's output: {len(data)} bytes, not {size}")
    return Segment(size, bytes(data), tuple(relocations))
