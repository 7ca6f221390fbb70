"""Reading a user's file of code or figures, unless it is far too large to be one."""

import errno
from pathlib import Path

LARGEST_FILE_BYTES = 256 << 20


def read_bytes(path: Path) -> bytes:
    """Raises OSError past the limit, as for any other file that cannot be read."""
    if path.stat().st_size <= LARGEST_FILE_BYTES:
        with path.open("rb") as file:
            contents = file.read(LARGEST_FILE_BYTES + 1)  # A pipe or a device states no size.
        if len(contents) <= LARGEST_FILE_BYTES:
            return contents
    raise OSError(errno.EFBIG, f"it is larger than the limit of {LARGEST_FILE_BYTES >> 20} MiB", str(path))
