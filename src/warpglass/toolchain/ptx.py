"""From PTX text to a Binary: through ptxas, or as it is for the PTX front end."""

import logging
import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from warpglass import cache
from warpglass.errors import CompileError, Error, Unsupported
from warpglass.records.binary import Binary
from warpglass.toolchain import cubin, targets, wheels

ROUTES = ("sass", "ptx")


def choose_route(route: str | None, target: str) -> str:
    """SASS where NVIDIA's assembler is installed and knows the GPU, and otherwise PTX."""
    if route not in (None, *ROUTES):
        raise Error(f"unknown route {route!r}; the routes are sass and ptx")
    if not target.startswith("sm_"):
        if route:
            raise Unsupported(
                f"the route {route} is for NVIDIA's GPUs; {target} runs its own instruction set"
            )
        return "sass"
    if route == "sass" and targets.is_older(target):
        raise Unsupported(f"CUDA 13 has no assembler for {target}, so it takes only the ptx route")
    return route or ("ptx" if targets.is_older(target) or not wheels.are_installed() else "sass")


def load(
    text: str, target: str, route: str | None = None, options: Sequence[str] = (), name: str = "code.ptx"
) -> Binary:
    if choose_route(route, target) == "ptx":
        return read(text, target, options, name)
    binary = cubin.read(assemble(text, target, options, name))
    return replace(binary, ptx=partial(read, text, target, options, name))


def read(text: str, target: str, options: Sequence[str] = (), name: str = "code.ptx") -> Binary:
    """With no NVIDIA tool. `target` is the GPU's, and `options` are spelt as for ptxas."""
    from warpglass.toolchain import ptx_binary

    return ptx_binary.describe(text, target, options, name)


def unoptimised(binary: Binary) -> Binary:
    """The same PTX, to be run as it is written: nothing is folded, moved, merged or dropped."""
    from warpglass.toolchain import ptx_binary

    return ptx_binary.with_options(binary, "-O0")


def assemble(text: str, target: str, options: Sequence[str] = (), name: str = "code.ptx") -> bytes:
    """The cubin for this PTX. Messages call it `name`."""
    declared = re.search(r"^\s*\.target\s+sm_(\d{2,}[af])\b", text, re.MULTILINE)
    if declared and targets.runs(target, f"compute_{declared[1]}"):
        target = target.rstrip("af") + declared[1][-1]
    # With -lineinfo and no lines to give, ptxas can corrupt its heap.
    has_lines = re.search(r"^\s*\.loc\s", text, re.MULTILINE)
    arguments = [f"-arch={target}", *(["-lineinfo"] if has_lines else []), *options]

    def run() -> bytes:
        logging.getLogger("warpglass").info("Assembling %s for %s", Path(name).name, target)
        # ptxas refuses bytes outside ASCII even in comments; in strings it reads these escapes back.
        data = re.sub(
            rb"[\x80-\xff]", lambda byte: b"\\%o" % byte[0][0], text.encode(errors="surrogateescape")
        )
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "code.ptx").write_bytes(data)
            try:
                wheels.run("ptxas", [*arguments, "code.ptx", "-o", "code.cubin"], folder)
            except CompileError as error:
                raise CompileError(str(error).replace("code.ptx", name)) from None
            return Path(folder, "code.cubin").read_bytes()

    key = cache.digest(wheels.fingerprint(wheels.tool("ptxas")), text, *arguments)
    return cache.cached("assembled", key, run)
