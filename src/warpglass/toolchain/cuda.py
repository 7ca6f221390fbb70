"""Compiles one unit of CUDA C++ with NVRTC, host code and all, and caches the result."""

import logging
import os
import pickle
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache as memoize
from pathlib import Path
from typing import TypeVar

from warpglass import cache
from warpglass.errors import CompileError
from warpglass.toolchain import depends, staging, targets, wheels
from warpglass.toolchain.options import DeviceOptions

T = TypeVar("T")


@dataclass(frozen=True)
class Unit:
    file: Path  # What line information calls the text.
    text: str
    folder: Path  # Where its quoted includes start.
    options: DeviceOptions
    is_virtual: bool = False  # It stops at PTX.

    def compile(self, names: Sequence[str] = ()) -> tuple[bytes, list[str]]:
        """The cubin or PTX with these name expressions instantiated, and their mangled forms."""
        return self.derive("Compiling", ["-lineinfo"], names, lambda image, mangled: (image, mangled))

    def derive(
        self, activity: str, flags: Sequence[str], names: Sequence[str], use: Callable[[bytes, list[str]], T]
    ) -> T:
        """What `use` makes of a build with more flags. `activity` names it in the cache and the log."""

        def build() -> tuple[bytes, set[Path]]:
            what = ", ".join(names) or self.file.name
            logging.getLogger("warpglass").info("%s %s for %s", activity, what, self.options.target)
            with tempfile.TemporaryDirectory() as root:
                tree = staging.Tree(Path(root), self.options.include_folders)
                return pickle.dumps(use(*self._attempts(tree, flags, names))), tree.consulted

        # The same text is the same program in any folder, unless it includes something from there.
        places = (
            self.folder if '"' in self.text else None,
            os.getcwd() if self.options.pre_includes else None,
        )
        key = cache.digest(
            _compiler_key(),
            self.text,
            repr((activity, flags, list(names), self.file, places, self.options, self.is_virtual)),
        )
        result: T = pickle.loads(depends.cached("kernels", key, build))
        return result

    def _attempts(
        self, tree: staging.Tree, flags: Sequence[str], names: Sequence[str]
    ) -> tuple[bytes, list[str]]:
        from warpglass.toolchain import hostcode, nvrtc

        includes = [tree.include(header, Path.cwd()) or header for header in self.options.pre_includes]
        includes.append(tree.add(self.file, self.text, self.folder))
        older = targets.older_gpu_options(self.options.target)
        includes[:0] = [targets.OLDER_GPU_HEADER] if older else []
        target = targets.compiled_for(self.options.target)
        program = "".join(f"#include <{file}>\n" for file in ("warpglass_prelude.h", *includes))
        options = [
            f"-arch={target.replace('sm', 'compute') if self.is_virtual else target}",
            *older,
            "-no-cache",  # NVRTC's own cache lives in the driver.
            "-device-int128",
            "-fmax-errors=100000",
            "-diag-suppress=47",  # libcu++ defines the macros of <limits.h> again.
            *flags,
            *self.options.nvrtc,
            *(f"-I{folder}" for folder in (*tree.search_path(), *wheels.include_folders())),
        ]
        remover = hostcode.Remover(self.options.nvrtc)
        while True:
            try:
                return nvrtc.compile(program, staging.label(Path(self.file.name)), options, names)
            except CompileError as error:
                log = str(error)
            if tree.supply_missing(log):
                continue
            # With no kernel in sight, the errors are all that the user can want.
            has_kernels = any("__global__" in text for text in tree.texts.values())
            edits = remover.edits(tree.texts, log) if has_kernels else {}
            for file, text in edits.items():
                tree.write(file, text)
            if remover.kept_unmarked and "-default-device" not in options:
                options.append("-default-device")
            elif not edits:
                raise CompileError(
                    remover.explain(log).encode(errors="surrogateescape").decode(errors="replace")
                )


@memoize
def _compiler_key() -> str:
    runtime, cccl = wheels.include_folders()
    return cache.digest(
        cache.source_digest("toolchain", "records"),
        wheels.fingerprint(wheels.library("nvrtc"), runtime / "cuda_runtime.h", cccl / "cuda" / "version"),
        *(file.read_bytes() for file in sorted(staging.OWN_HEADERS.rglob("*")) if file.is_file()),
    )
