"""The versioned JSON file: one profile, or a program's launch groups."""

import codecs
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from warpglass.errors import Error
from warpglass.records.table import Table
from warpglass.report.files import FilePath, write_file
from warpglass.report.results import Group, Result

FORMAT = "warpglass-profile"
VERSION = 1

Body = TypeVar("Body")


class _Header(msgspec.Struct):
    format: str
    version: int


def write(path: FilePath, contents: Result | Sequence[Group]) -> None:
    body = {"profile": contents} if isinstance(contents, Result) else {"groups": list(contents)}
    write_document(path, FORMAT, VERSION, body)


def write_document(path: FilePath, format: str, version: int, body: Mapping[str, object]) -> None:
    write_file(path, encode({"format": format, "version": version, **body}) + b"\n")


def encode(value: object) -> bytes:
    return msgspec.json.encode(value, enc_hook=Table.pack)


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
        return msgspec.json.decode(data, type=body, dec_hook=lambda _, packed: Table.unpack(packed))
    except (ValueError, msgspec.DecodeError) as error:
        raise Error(f"{path} is damaged: {error}.") from None
