"""One function's listing, as `nvdisasm -hex -gi` prints it."""

import re
from dataclasses import dataclass

from warpglass.isa.lines import is_toolkit_header

_LINE = re.compile(
    r"^[ \t]*/\*(?P<address>[0-9a-f]{4,})\*/\s+(?P<text>.*?)\s*;\s*"
    r"/\* 0x(?P<low>[0-9a-f]{16}) \*/\s*/\* 0x(?P<high>[0-9a-f]{16}) \*/"
    r'|^[ \t]*//## File "(?P<file>.*?)", line (?P<line>\d+)'
    r"|^(?P<label>[^\s/]+):",
    re.MULTILINE,
)
_TEXT = re.compile(r"(?:@(\S+)\s+)?(\S+)\s*(.*)")


@dataclass(frozen=True)
class Line:
    """One instruction, not yet interpreted."""

    address: int
    text: str
    encoding: int
    file: str | None = None
    line: int | None = None

    def parts(self) -> tuple[str | None, str, tuple[str, ...], str]:
        """The guard, the opcode, its modifiers and the operands' text."""
        match = _TEXT.fullmatch(self.text)
        guard, mnemonic, operands = match.groups() if match else (None, "", "")
        opcode, *modifiers = mnemonic.split(".")
        return guard, opcode, tuple(modifiers), operands

    def bits(self, first: int, count: int) -> int:
        return self.encoding >> first & ((1 << count) - 1)


@dataclass(frozen=True)
class Listing:
    lines: tuple[Line, ...]
    labels: dict[str, int]  # To an index in `lines`.


def parse_listing(text: str) -> Listing:
    lines: list[Line] = []
    labels = {}
    place: tuple[str | None, int | None] = None, None
    inlined: list[tuple[str, int]] = []  # Innermost first.
    for match in _LINE.finditer(text):
        if match["label"]:
            labels[match["label"]] = len(lines)
        elif match["line"]:
            inlined.append((match["file"], int(match["line"])))
        else:
            if inlined:
                place = next((at for at in inlined if not is_toolkit_header(at[0])), inlined[-1])
                inlined = []
            encoding = int(match["high"] + match["low"], 16)
            lines.append(Line(int(match["address"], 16), " ".join(match["text"].split()), encoding, *place))
    return Listing(tuple(lines), labels)
