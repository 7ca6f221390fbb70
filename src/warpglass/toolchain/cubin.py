"""Turns a cubin into a Binary. A second read of the same bytes parses no ELF and starts no process."""

import pickle
import re
import tempfile
import zlib
from dataclasses import replace
from pathlib import Path

from warpglass import cache
from warpglass.errors import CompileError
from warpglass.records.binary import Binary
from warpglass.toolchain import wheels

_FORMAT = "1"
_LISTING_OPTIONS = ("-c", "-hex", "-gi")
# In a name that came through PTX, ptxas has taken the last backslash for a slash.
_OCTAL_BYTES = re.compile(r'(?:\\[23][0-7]{2})+(?:/2[0-7]{2}(?=[^/\\"]*"))?')
_SECTION_HEADING = re.compile(r"^//-+ \.text\.(\S+) +-+\n", re.MULTILINE)


def read(image: bytes) -> Binary:
    """The kernels, variables and listings of a linked cubin."""
    return replace(outline(image), listings=_listings(image))


def outline(image: bytes) -> Binary:
    """As `read`, but without the listings, which are slow to make."""

    def parse() -> bytes:
        from warpglass.toolchain import elf

        return pickle.dumps(replace(elf.read(image), image=b""))

    key = cache.digest(cache.source_digest("toolchain", "records"), image)
    binary: Binary = pickle.loads(cache.cached("cubins", key, parse))
    return replace(binary, image=image)


def _listings(image: bytes) -> dict[str, str]:
    key = cache.digest(wheels.fingerprint(wheels.tool("nvdisasm")), *_LISTING_OPTIONS, _FORMAT, image)
    text = zlib.decompress(
        cache.cached("listings", key, lambda: zlib.compress(_disassemble(image).encode(), 1))
    )
    _, *pieces = _SECTION_HEADING.split(text.decode().partition("//--------------------- SYMBOLS")[0])
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


def _disassemble(image: bytes) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "code.cubin").write_bytes(image)
        try:
            text = wheels.run("nvdisasm", [*_LISTING_OPTIONS, "code.cubin"], folder)
        except CompileError as error:
            raise CompileError(f"the cubin cannot be disassembled: {error}") from None
    # nvdisasm spells the bytes of a non-ASCII file name in octal.
    return _OCTAL_BYTES.sub(_decoded, text)


def _decoded(run: re.Match[str]) -> str:
    data = bytes(int(digits, 8) for digits in re.findall(r"\d+", run[0]))
    if "/" in run[0] and "\ufffd" in data.decode(errors="replace"):  # It was a slash after all.
        return data[:-1].decode(errors="replace") + run[0][-4:]
    return data.decode(errors="replace")
