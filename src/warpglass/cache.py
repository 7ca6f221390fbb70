"""The disk cache for compiler output and generated host code, keyed by content."""

import hashlib
import os
import re
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from warpglass.errors import Error

_CHECKSUM_BYTES = 4
_DEFAULT_LIMIT_MB = 2048
_BLOCK_BYTES = 4096  # The least that a file takes of the disk.
_SLACK = 16  # The folder is trimmed each time that this share of the limit has been written.
_KEY = re.compile(r"h?[0-9a-f]{32}")
_TALLY = ".written"  # All processes append a byte to it for each block that they write.


def directory(section: str) -> Path:
    """The folder for one kind of entry, made on demand."""
    path = Path(os.environ.get("WARPGLASS_CACHE_DIR") or platformdirs.user_cache_dir("warpglass"), section)
    path.mkdir(parents=True, exist_ok=True)
    return path


def digest(*parts: str | bytes) -> str:
    """A key that changes when any part does."""
    hasher = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else part.encode(errors="surrogateescape")
        hasher.update(len(data).to_bytes(8, "little"))
        hasher.update(data)
    return hasher.hexdigest()[:32]


@cache
def source_digest(*subpackages: str) -> str:
    """A key for warpglass's own source, so that generated code never outlives its generator."""
    root = Path(__file__).parent
    return digest(
        *(file.read_bytes() for name in subpackages for file in sorted((root / name).rglob("*.py")))
    )


def read(section: str, key: str) -> bytes | None:
    """An entry, or None if it is missing or damaged."""
    path = directory(section) / key
    with suppress(OSError):  # It may be missing, or another user's.
        os.utime(path)
    return _contents(path)


def _contents(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except FileNotFoundError:
        return None
    data = stored[_CHECKSUM_BYTES:]
    return data if stored[:_CHECKSUM_BYTES] == _checksum(data) else None


def write(section: str, key: str, data: bytes) -> None:
    """Store an entry. Other processes see all of it or none."""
    slack = _limit() // _BLOCK_BYTES // _SLACK
    replace(directory(section) / key, _checksum(data) + data)
    with open(directory("") / _TALLY, "ab", buffering=0) as tally:
        tally.write(bytes(_blocks(_CHECKSUM_BYTES + len(data))))
        if tally.tell() > slack:
            tally.truncate(0)
            _trim(slack * (_SLACK - 1))


def replace(path: Path, data: bytes) -> None:
    """Write a file in one step."""
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
        file.write(data)
    os.replace(file.name, path)


def cached(section: str, key: str, build: Callable[[], bytes]) -> bytes:
    """An entry, built and stored if need be."""
    data = read(section, key)
    if data is None:
        data = build()
        write(section, key, data)
    return data


def _limit() -> int:
    megabytes = os.environ.get("WARPGLASS_CACHE_MB") or str(_DEFAULT_LIMIT_MB)
    if not re.fullmatch(r"[1-9][0-9]{0,9}", megabytes):
        raise Error(f"WARPGLASS_CACHE_MB must be a whole number of MiB, 1 or more, not {megabytes!r}")
    return int(megabytes) << 20


def _blocks(size: int) -> int:
    return -(-size // _BLOCK_BYTES)


def _trim(blocks: int) -> None:
    """Removes the entries that were used longest ago. A file that is not surely an entry is left alone."""
    entries = []
    for path in directory("").glob("*/*"):
        if _KEY.fullmatch(path.name):
            with suppress(FileNotFoundError):
                entries.append((path.stat(), path))
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        blocks -= _blocks(status.st_size)
        if blocks < 0 and path.is_file() and status.st_size and _contents(path) is not None:
            path.unlink(missing_ok=True)


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES, "little")
