"""Writing a report to a file."""

import os
import secrets
import shutil
from pathlib import Path

from warpglass.errors import Error

FilePath = str | os.PathLike[str]


def write_file(path: FilePath, data: bytes) -> None:
    """A reader sees the old file or the new one, never a part."""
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
