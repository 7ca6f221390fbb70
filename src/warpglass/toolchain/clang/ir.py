"""The little that we need to read from the LLVM IR that clang prints."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

NAME = r'(?:[-\w$.]+|"[^"]*")'
_FUNCTION = re.compile(rf"^define ([^@\n]*)@({NAME})\((.*)\n((?:.*\n)*?)\}}$", re.MULTILINE)
_DECLARATION = re.compile(rf"^declare [^@\n]*@({NAME})\(", re.MULTILINE)
_PIECES = re.compile(r'"[^"]*"|[^"()<>\[\]{},]+|.')


@dataclass(frozen=True)
class Function:
    """A definition, in pieces that join up again."""

    head: str  # Linkage, calling convention and return type.
    symbol: str
    parameters: tuple[str, ...]
    tail: str  # Attributes and metadata.
    body: str

    @property
    def name(self) -> str:
        return unquoted(self.symbol)

    @property
    def is_kernel(self) -> bool:
        return "_kernel " in self.head

    def starting_with(self, instruction: str) -> "Function":
        label, _, rest = self.body.partition("\n")
        return replace(self, body=f"{label}\n  {instruction}\n{rest}")

    def __str__(self) -> str:
        return f"define {self.head}@{self.symbol}({', '.join(self.parameters)}){self.tail}\n{self.body}}}"


def unquoted(text: str) -> str:
    escaped = text.strip('"').encode(errors="surrogateescape")
    data = re.sub(rb"\\([0-9A-F]{2})", lambda byte: bytes.fromhex(byte[1].decode()), escaped)
    return data.decode(errors="replace")


def items(text: str) -> tuple[list[str], str]:
    """The comma-separated items up to the first bracket that closes nothing, and what follows that."""
    found, depth = [""], 0
    for piece in _PIECES.finditer(text):
        depth += (piece[0] in "(<[{") - (piece[0] in ")>]}")
        if depth < 0:
            return [item.strip() for item in found if item], text[piece.end() :]
        if piece[0] == "," and not depth:
            found.append("")
        else:
            found[-1] += piece[0]
    raise ValueError(f"no closing bracket in {text!r}")


def _function(match: re.Match[str]) -> Function:
    parameters, tail = items(match[3])
    return Function(match[1], match[2], tuple(parameters), tail, match[4])


def functions(module: str) -> Iterator[Function]:
    return map(_function, _FUNCTION.finditer(module))


def edited(module: str, edit: Callable[[Function], Function]) -> str:
    """The module with `edit` applied to each definition."""
    return _FUNCTION.sub(lambda match: str(edit(_function(match))), module)


def undefined(module: str) -> list[str]:
    """The functions that are only declared, other than LLVM's own."""
    return [unquoted(name) for name in _DECLARATION.findall(module) if not name.startswith("llvm.")]
