"""Compiles one unit of device code to assembly text with clang, and caches the result."""

import logging
import pickle
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from warpglass import cache
from warpglass.errors import CompileError
from warpglass.records.assembly import Assembly
from warpglass.toolchain import depends, staging
from warpglass.toolchain.clang import (
    complaints,
    cuda,
    generation,
    opencl,
    tool,
)
from warpglass.toolchain.clang.dialect import Dialect

_WITH_TYPES = ("-debug-info-kind=standalone", "-dwarf-version=4", "-fdebug-compilation-dir=/")


@dataclass(frozen=True)
class Unit:
    file: Path  # What line information calls the text.
    text: str
    folder: Path  # Where its quoted includes start.
    language: str  # "opencl", "cuda" or "hip".
    target: str
    options: Sequence[str] = ()  # clBuildProgram's words for OpenCL, and otherwise nvcc's.
    host: cuda.Host | None = None  # Whose standard headers CUDA and HIP get, if not the wheel's.
    # For OpenCL C: check indexes, and have the extensions of this target, whose code it stands in for.
    checked_for: str | None = None

    def compile(self, names: Sequence[str] = ()) -> Assembly:
        """The code, with the templates in `names` instantiated."""
        dialect = self._dialect

        def build() -> tuple[bytes, set[Path]]:
            what = ", ".join(names) or self.file.name
            logging.getLogger("warpglass").info("Compiling %s for %s with clang", what, self.target)
            with tempfile.TemporaryDirectory() as scratch:
                module, log, headers = self._read(Path(scratch), dialect, names)
                assembly = generation.generate(module, dialect.machine, self.language, Path(scratch))
            return pickle.dumps(replace(assembly, log=log, assembler_options=dialect.assembler)), headers

        # The same text is the same program in any folder, unless it includes something from there.
        place = self.folder if '"' in self.text else None
        settings = self.file, place, self.language, dialect, list(names)
        key = cache.digest(tool.fingerprint(), self.text, repr(settings))
        assembly: Assembly = pickle.loads(depends.cached("clang", key, build))
        return assembly

    @cached_property
    def _dialect(self) -> Dialect:
        if self.language == "opencl":
            return opencl.dialect(self.target, self.options, self.checked_for)
        return cuda.device_side(self.language, self.target, self.options, self.host or cuda.bundled_host())

    def _read(self, scratch: Path, dialect: Dialect, names: Sequence[str]) -> tuple[str, str, set[Path]]:
        """The source as IR, the warnings, and the headers that it depends on."""
        text = f'#line 1 "{staging.label(self.file)}"\n{self.text}\n'
        for index, name in enumerate(names):
            text += (
                f'#line 1 "<name>"\nextern "C" {{ __device__ auto {generation.NAMED}{index} = &{name}; }}\n'
            )
        (scratch / "source").mkdir()
        tool.write(scratch / "source" / "source", text)
        words = [*dialect.machine.arguments, *dialect.words, *generation.TO_IR, *_WITH_TYPES]
        words += ["-iquote", str(self.folder), "-header-include-file", "headers", "-ferror-limit", "20"]
        try:
            log = tool.run([*words, "source/source", "-o", "source.ll"], scratch)
        except tool.Crash as crash:
            raise CompileError(
                f"clang failed on {self.file.name}: {complaints.last_words(crash, dialect.machine)}"
            ) from None
        except CompileError as error:
            raise complaints.explained(error, self.language, self.target) from None
        headers = headers_read(scratch / "headers")
        folders = [self.folder, *(Path(each) for before, each in pairwise(words) if before == "-I")]
        # A header of the same name in another folder may come to take the place of one.
        stems = {file.relative_to(each) for file in headers for each in folders if file.is_relative_to(each)}
        headers |= {folder / stem for folder in folders for stem in stems}
        return tool.read(scratch / "source.ll"), log, headers


def headers_read(listing: Path) -> set[Path]:
    """The user's headers, from what -header-include-file wrote."""
    headers = (Path(re.sub(r"\\(.)", r"\1", line)) for line in tool.read(listing).splitlines())
    return {header for header in headers if header.is_absolute()}
