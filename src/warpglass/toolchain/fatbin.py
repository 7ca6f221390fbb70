"""Picks from a fat binary the code that a GPU would load, as the driver does."""

import pickle
import struct
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from warpglass import cache
from warpglass.errors import CompileError, Unsupported
from warpglass.records.binary import Binary
from warpglass.toolchain import cubin, ptx, targets, wheels

_HEADER = struct.Struct("<IHHQ")  # Magic, version, bytes of header, bytes that follow it.
_MAGIC = 0xBA55ED50
HEADER_BYTES = _HEADER.size


def is_one(image: bytes) -> bool:
    return int.from_bytes(image[:4], "little") == _MAGIC


def framed(version: int, body: bytes) -> bytes:
    return _HEADER.pack(_MAGIC, version, HEADER_BYTES, len(body)) + body


def size(header: bytes) -> int:
    """The length of a whole fat binary, from its first HEADER_BYTES."""
    if len(header) >= HEADER_BYTES:
        magic, _, header_bytes, body_bytes = _HEADER.unpack_from(header)
        if magic == _MAGIC:
            return int(header_bytes + body_bytes)
    raise CompileError("not a fat binary: it does not start as one does")


def select(image: bytes, target: str, route: str | None = None) -> Binary:
    """The newest cubin that runs on `target`; failing that, or on the ptx route, the newest such PTX."""
    if size(image) > len(image):
        raise CompileError(f"the fat binary is truncated: {len(image)} of {size(image)} bytes")
    key = cache.digest(wheels.fingerprint(wheels.tool("cuobjdump")), image)
    held: dict[str, bytes] = pickle.loads(cache.cached("fatbins", key, lambda: pickle.dumps(_extract(image))))
    fitting = [code for code in held if targets.runs(targets.compiled_for(target), code)]
    if ptx.choose_route(route, target) == "ptx":
        if fitting and not any(code.startswith("compute") for code in held):
            raise Unsupported("the binary holds no PTX; build it with -arch=sm_NN, which adds that")
        fitting = [code for code in fitting if code.startswith("compute")]
    if not fitting:
        raise targets.NoCodeForTarget("the binary", target, tuple(sorted(held, key=targets.parse)))
    best = max(fitting, key=lambda code: (code.startswith("sm"), targets.parse(code)))
    if best.startswith("sm"):
        return replace(cubin.read(held[best]), ptx=partial(select, image, target, "ptx"))
    return ptx.load(held[best].decode(errors="surrogateescape"), target, route, name=f"{best} PTX")


def _extract(image: bytes) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "code.fatbin").write_bytes(image)
        try:
            wheels.run("cuobjdump", ["-xelf", "all", "-xptx", "all", "code.fatbin"], folder)
        except CompileError as error:
            raise CompileError(f"the fat binary cannot be unpacked: {error}") from None
        held = {}
        for file in sorted(Path(folder).glob("*.sm_*.*")):  # code.1.sm_80.cubin
            code = file.suffixes[-2][1:]
            held[code.replace("sm", "compute") if file.suffix == ".ptx" else code] = file.read_bytes()
        return held
