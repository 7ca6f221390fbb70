"""Copies a source and its headers into a private tree, for NVRTC to read in their place.

NVRTC refuses a byte-order mark, cannot say which headers it read, and needs host code taken out of them.
Copies solve all three: it can read nothing of the user's that was not copied.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from warpglass import inputs
from warpglass.errors import CompileError

OWN_HEADERS = Path(__file__).with_name("include")
_INCLUDE = re.compile(
    r'(?:^[ \t]*#[ \t]*include|__has_include[ \t]*\()[ \t]*(["<])([^">\n]+)[">]', re.MULTILINE
)
# Programs rely on the host headers to bring these along.
_HOST_HEADER = "#include <algorithm>\n#include <cstdint>\n"


def read_text(file: Path) -> str:
    """A source file with plain line ends. Bytes that are not UTF-8 survive as surrogates."""
    try:
        return clean(inputs.read_bytes(file).decode("utf-8", "surrogateescape"), file)
    except OSError as error:
        raise CompileError(f"cannot read {file}: {error.strerror}") from None


def clean(text: str, file: Path) -> str:
    """The text without a byte-order mark or carriage returns."""
    if "\0" in text:
        raise CompileError(f"{file} holds zero bytes: it is binary, or saved as UTF-16 rather than UTF-8")
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


def label(file: Path) -> str:
    """What messages and line information call a file. ptxas cannot take a name with a double quote."""
    return re.sub(r'["\\\n]', "_", str(file))


def for_display(name: str, main: Path | None, main_text: str) -> str | None:
    """The text of a file that line information names; None if it cannot be read."""
    try:
        text = main_text if main is not None and name == label(main) else read_text(Path(name))
    except CompileError:
        return None
    return text.encode(errors="surrogateescape").decode(errors="replace")


class Tree:
    """The copies. They mirror absolute paths, and #line directives keep their real names."""

    def __init__(self, root: Path, include_folders: Sequence[Path]) -> None:
        self._root = root
        self._include_folders = include_folders
        self._host_headers = (OWN_HEADERS / "host_headers.txt").read_text().split()
        self._stand_ins = root / "host"
        self._folders: dict[str, Path] = {}  # By label: where a file's quoted includes start.
        self._copies: dict[str, Path] = {}
        self.texts: dict[str, str] = {}  # By label.
        self.consulted: set[Path] = set()  # Headers read, and those looked for in vain.

    def search_path(self) -> list[Path]:
        return [*map(self._mirrored, self._include_folders), OWN_HEADERS, self._stand_ins]

    def add(self, file: Path, text: str, folder: Path) -> Path:
        """Copy a file that lies in `folder`, and all that it may include. Returns the copy."""
        name = label(file)
        self._folders[name] = folder
        self._copies[name] = self._mirrored(folder) / label(Path(file.name))
        self._copies[name].parent.mkdir(parents=True, exist_ok=True)
        self.write(name, text)
        for quote, header in _INCLUDE.findall(text):
            self.include(header, folder if quote == '"' else None)
        return self._copies[name]

    def write(self, name: str, text: str) -> None:
        """Set the text of a copy."""
        self.texts[name] = text
        text = _INCLUDE.sub(lambda match: match[0].replace(match[2], self._redirected(match[2])), text)
        self._copies[name].write_text(
            f'#line 1 "{name}"\n{text}\n', encoding="utf-8", errors="surrogateescape"
        )

    def include(self, header: str, folder: Path | None) -> Path | None:
        """Copy the header that an include in `folder` would find, if it is the user's."""
        for start in filter(None, (folder, *self._include_folders)):
            file = Path(os.path.normpath(start / header))
            self.consulted.add(file)
            if os.path.isfile(file):
                if ".." in header:  # The compiler walks through folders that may hold no copy.
                    self._mirrored(Path(os.path.normpath(start / header.partition("..")[0]))).mkdir(
                        parents=True, exist_ok=True
                    )
                return self._copies.get(label(file)) or self.add(file, read_text(file), file.parent)
        if header in self._host_headers or re.fullmatch(r"sys/\w+\.h", header):
            (self._stand_ins / header).parent.mkdir(parents=True, exist_ok=True)
            (self._stand_ins / header).write_text(_HOST_HEADER)
        return None

    def supply_missing(self, log: str) -> bool:
        """Copy a header that only the compiler could name, because a macro spells it."""
        missing = re.search(
            r'^(.*)\(\d+\): catastrophic error: cannot open source file "(.*)"', log, re.MULTILINE
        )
        if missing is None or missing[1] not in self._folders:
            return False
        before = len(self.consulted)
        self.include(missing[2], self._folders[missing[1]])
        return len(self.consulted) > before

    def _mirrored(self, path: Path) -> Path:
        return self._root / "files" / path.relative_to(path.anchor)

    def _redirected(self, header: str) -> str:
        return (
            str(self._mirrored(Path(header))) if os.path.isabs(header) and os.path.isfile(header) else header
        )
