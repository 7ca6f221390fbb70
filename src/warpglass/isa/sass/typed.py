"""SASS as people type or paste it: by hand, or from nvdisasm, cuobjdump or CuAssembler."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from warpglass.errors import Error
from warpglass.isa.sass.decode import PLAIN_CONTROL, decode
from warpglass.isa.sass.effects import with_best_control
from warpglass.isa.sass.listing import Line
from warpglass.isa.sass.matrix_shapes import Numerics
from warpglass.records.execution import Decoded

MOST_CHARACTERS = 1 << 24
_ADDRESSED = re.compile(r"^\s*(?:\[\S+\]\s*)?/\*([0-9a-fA-F]{4,})\*/", re.MULTILINE)
_WORD = re.compile(r"/\*\s*0x([0-9a-fA-F]{16})\s*\*/")
_FUNCTION = re.compile(r"\s*(?:Function : |\.text\.)([^\s:]+)")
_COMMENT = re.compile(r"/\*.*?\*/|(?://|#).*")
_LABEL = re.compile(r"\s*([\w.$]+):")
# The counters to wait for, those to set on reading and on writing, the yield flag and the stall count.
_CONTROL = re.compile(r"\s*\[B([-0-5]{6}):R([-0-5]):W([-0-5]):([-Y]):S(0\d|1[0-5])\]")
_STATEMENT = re.compile(r"(@!?\w+ )?([A-Z]\w*(?:\.\w+)*)(?: (.*))?", re.IGNORECASE)
_DECIMAL = re.compile(r"(?<![\w.])\d+(?=\s*[\]+])")  # In an address.
_LOWER_CASE = re.compile(r"\b0X[0-9A-F]+|\b(?:C|G?DESC)\s*(?=\[)|\.REUSE|(?<=[\d.])E(?=[-+]?\d)")
_FLOAT_SUFFIX = re.compile(r"(?<![\w.])(\d+\.\d*(?:e[-+]?\d+)?)F\b")
_JUMPS = ("BRA", "JMP")
_NUMERICS = Numerics()


@dataclass
class Function:
    """Its lines' `line` is their number in the text. Those with no control bits have an encoding of 0."""

    lines: list[Line] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)  # Addresses too, as "0x70".

    @property
    def has_control_bits(self) -> bool:
        return all(line.encoding for line in self.lines)

    def decoded(self, name: str, uses_control_bits: bool) -> list[Decoded]:
        lines = [line if uses_control_bits else replace(line, encoding=PLAIN_CONTROL) for line in self.lines]
        # A jump out of the listing goes past its end.
        instructions = [
            decode(line, name, lambda label: self.labels.get(label, len(lines)), lambda _: 0, _NUMERICS)
            for line in lines
        ]
        return instructions if uses_control_bits else with_best_control(lines, instructions)


def functions(text: str) -> dict[str, Function]:
    """By name. Instructions before any heading have the name ""."""
    if len(text) > MOST_CHARACTERS:
        raise Error(f"A listing may have {MOST_CHARACTERS:,} characters, and this one has {len(text):,}.")
    is_disassembly = _ADDRESSED.search(text) is not None
    found = {"": Function()}
    current, low = found[""], None
    for number, raw in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        if heading := _FUNCTION.match(raw):
            current = found[heading[1]] = Function()
        address, word = _ADDRESSED.match(raw), _WORD.search(raw)
        rest = _COMMENT.sub(" ", raw)
        if word and low is not None and not address and not rest.strip():  # The upper half of 128 bits.
            current.lines[-1] = replace(current.lines[-1], encoding=int(word[1], 16) << 64 | low)
        if label := _LABEL.match(rest):
            current.labels[label[1]] = len(current.lines)
            rest = rest[label.end() :]
        if address:
            current.labels[hex(int(address[1], 16))] = len(current.lines)
        is_code = address if is_disassembly else not heading and not rest.lstrip().startswith(".")
        lines = list(_lines(rest, number, len(current.lines))) if is_code else []
        current.lines += lines
        low = int(word[1], 16) if word and lines else None
    return {name: function for name, function in found.items() if function.lines}


def _lines(text: str, number: int, index: int) -> Iterator[Line]:
    for statement in text.split(";"):
        encoding = 0
        if control := _CONTROL.match(statement):
            statement, encoding = statement[control.end() :], _encoded(*control.groups())
        # Maxwell's listings put braces round a pair that issues together.
        words = " ".join(statement.split()).removeprefix("{").removesuffix(" }").strip()
        if words in ("", "}"):
            continue
        if not (match := _STATEMENT.fullmatch(words)):
            raise Error(f"Line {number} is not an instruction: {words[:60]!r}")
        guard, mnemonic, operands = (match[1] or "").upper(), match[2].upper(), match[3] or ""
        line = Line(
            index, f"{guard}{mnemonic} {_as_printed(mnemonic, operands)}".strip(), encoding, None, number
        )
        yield line
        index += 1


def _encoded(waits: str, read: str, write: str, yields: str, stall: str) -> int:
    mask = sum(1 << int(digit) for digit in waits if digit != "-")
    write_counter, read_counter = (int(each.replace("-", "7")) for each in (write, read))
    # The lowest bit is set so that the encoding is never 0.
    return (
        int(stall) | (yields == "-") << 4 | write_counter << 5 | read_counter << 8 | mask << 11
    ) << 105 | 1


def _as_printed(mnemonic: str, operands: str) -> str:
    """The operands as nvdisasm spells them."""
    if "`(" in operands or "32@" in operands:  # Symbols keep their case.
        return operands
    if mnemonic.partition(".")[0] in _JUMPS and operands:
        before, comma, target = operands.rpartition(",")
        target = target.strip()
        label = hex(int(target, 16)) if re.fullmatch(r"0x[0-9a-f]+", target, re.IGNORECASE) else target
        return f"{before.upper()}{comma} `({label})".strip()
    operands = _LOWER_CASE.sub(lambda match: match[0].lower().strip(), operands.upper())
    operands = _FLOAT_SUFFIX.sub(r"\1", operands)
    return _DECIMAL.sub(lambda match: hex(int(match[0][:20])), operands)
