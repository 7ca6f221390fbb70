"""The versioned JSON file: one profile, or a program's launch groups."""

import codecs
import os
import secrets
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from warpglass.errors import Error
from warpglass.report.results import Group, Result

FORMAT = "warpglass-profile"
VERSION = 1

Body = TypeVar("Body")
FilePath = str | os.PathLike[str]


class _Header(msgspec.Struct):
    format: str
    version: int


def write(path: FilePath, contents: Result | Sequence[Group]) -> None:
    body = {"profile": contents} if isinstance(contents, Result) else {"groups": list(contents)}
    write_document(path, FORMAT, VERSION, body)


def write_document(path: FilePath, format: str, version: int, body: Mapping[str, object]) -> None:
    """Save to a file. A reader sees the old file or the new one, never a part."""
    data = msgspec.json.encode({"format": format, "version": version, **body}) + b"\n"
    try:
        _replace(Path(path), data)
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror}.") from None


def _replace(path: Path, data: bytes) -> None:
    if path.exists() and not path.is_file():  # A pipe or a device must be written to, not replaced.
        path.write_bytes(data)
        return
    target = path.resolve()
    temporary = target.with_name(f".warpglass-{secrets.token_hex(8)}")
    try:
        temporary.write_bytes(data)
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def read(path: FilePath, body: type[Body]) -> Body:
    """The file's contents as `body`, once its format and version have been checked."""
    try:
        data = Path(path).read_bytes().removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise Error(f"Cannot read {path}: {error.strerror}.") from None
    foreign = f"{path} is not a warpglass profile"
    try:
        header = msgspec.json.decode(data, type=_Header)
    except msgspec.ValidationError:
        raise Error(f"{foreign}: it names no format and version.") from None
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        if FORMAT.encode() in data:
            raise Error(f"{path} is cut short or damaged: {error}.") from None
        raise Error(f"{foreign}: it is {'not JSON in UTF-8' if data else 'empty'}.") from None
    if header.format != FORMAT or header.version < 1:
        raise Error(f"{foreign}: its format is {header.format!r}, version {header.version}.")
    if header.version > VERSION:
        raise Error(
            f"{path} has format version {header.version}, and this warpglass reads up to {VERSION}. "
            "Upgrade warpglass to open it."
        )
    try:
        return msgspec.json.decode(data, type=body)
    except (ValueError, msgspec.DecodeError) as error:
        raise Error(f"{path} is damaged: {error}.") from None
