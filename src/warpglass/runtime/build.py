"""Builds a whole program with the wheel's nvcc, and caches it with all that it was made from."""

import logging
import os
import pickle
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, count
from pathlib import Path

from warpglass import cache, cores
from warpglass.errors import CompileError, Error
from warpglass.runtime import libraries, standin
from warpglass.runtime.process import Program
from warpglass.toolchain import depends, options, staging, targets, wheels
from warpglass.toolchain.options import parsed as parsed_options

_log = logging.getLogger("warpglass")

_LANGUAGES = {".cu": "cu", ".c": "c", ".cc": "c++", ".cpp": "c++", ".cxx": "c++", ".c++": "c++"}
LINKED = (".o", ".a", ".so")
_STOOD_IN = ("cuda", "cudart", "cudart_static", "nvrtc")
REMOVED_HEADER = Path(__file__).with_name("headers") / "removed_in_cuda_13.h"
LIBRARY_HEADERS = REMOVED_HEADER.with_name("libraries")
_OTHER_LIBRARIES = "libwarpglass_others.so"
UNDEFINED = re.compile(r"undefined reference to [`'](\w+)")
# As nvcc, g++ and gcc say it.
_UNDECLARED = re.compile(
    r"\W(\w+)\W (?:is undefined|was not declared|does not name|undeclared)|unknown type name \W(\w+)"
)
_REMOVED_NAMES = re.compile(
    r"\b(cudaThread(?:Synchronize|Exit|[GS]et(?:Limit|CacheConfig))|cudaMemLocation|(?:memoryC|c)lockRate"
    r"|computeMode|deviceOverlap|kernelExecTimeoutEnabled|maxTexture1DLinear|cooperativeMultiDeviceLaunch"
    r"|singleToDoublePrecisionPerfRatio)\b"
)
# nvcc hands its arguments to a shell, between double quotes.
_SHELL_ACTIVE = re.compile(r'["$`\\]')
_EXPANDED = re.compile(r"(?<!\\)[$`]")
_OTHER_OUTPUT = re.compile(
    r"--?(c|compile|dc|device-c|dw|device-w|dlink|device-link|cuda|cubin|fatbin|ptx|ltoir|optix-ir|lib|shared"
    r"|run|E|preprocess|MM?|dryrun)"
)
NO_HOST_COMPILER = (
    "whole programs need g++, which is not on PATH; install it, or run one kernel with --kernel"
)
SEARCH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "NVCC_CCBIN")


def is_input(file: Path) -> bool:
    """Whether this is something to compile or link, rather than to run."""
    return file.suffix.lower() in (*_LANGUAGES, ".hip", *LINKED)


def build(files: Sequence[Path], nvcc_options: Sequence[str], target: str) -> Program:
    """Compile and link for `target`. The compiler's warnings are logged each time."""
    nvcc_options, target = options.retarget(nvcc_options, target)
    flags = sort_flags(nvcc_options, target)
    compiler = shutil.which("g++")
    if compiler is None and "-ccbin" not in flags.names:
        raise Error(NO_HOST_COMPILER)
    key = cache.digest(
        Path(__file__).read_bytes(),
        wheels.fingerprint(wheels.tool("nvcc"), *([Path(compiler)] if compiler else [])),
        repr((os.getcwd(), files, nvcc_options, target, [os.environ.get(name) for name in SEARCH_VARIABLES])),
    )

    def make() -> tuple[bytes, set[Path]]:
        _log.info("Compiling %s for %s with nvcc", ", ".join(file.name for file in files), target)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            job = _Job(Path(folder), files, flags)
            return pickle.dumps((job.run(), job.messages, job.imports)), job.consulted

    code, messages, imports = pickle.loads(depends.cached("programs", key, make))
    for message in messages:
        _log.warning("%s", message)
    # Programs look for their data beside argv[0].
    return Program(str(files[0].with_suffix("")), code, imports)


@dataclass
class Flags:
    common: list[str]
    linked_libraries: list[str] = field(default_factory=list)
    language: str | None = None
    names: dict[str, list[str]] = field(default_factory=dict)  # The values of each option.

    def values(self, name: str) -> list[str]:
        return [part for value in self.names.get(name, []) for part in value.split(",")]

    def library_files(self) -> set[Path]:
        """Where the user's libraries may lie."""
        return {
            Path(folder, f"lib{name}{suffix}")
            for folder in self.values("-L")
            for name in self.linked_libraries
            for suffix in (".a", ".so")
        }


def _target_flags(target: str) -> list[str]:
    """The PTX goes in too, for the ptx route and for checking."""
    if not target.startswith("sm_"):
        return []
    virtual = targets.compiled_for(target).replace("sm", "compute")
    if older := targets.older_gpu_options(target):
        header = staging.OWN_HEADERS / targets.OLDER_GPU_HEADER
        return [f"-arch={virtual}", f"-code={virtual}", *older, "-include", str(header)]
    return [f"-arch={virtual}", f"-code={target},{virtual}"]


def sort_flags(words: Sequence[str], target: str) -> Flags:
    flags = Flags(_target_flags(target))
    for name, value, spelling in parsed_options(words):
        flags.names.setdefault(name, []).append(value or "")
        if _OTHER_OUTPUT.fullmatch(name):
            raise Error(f"{name} makes nvcc write something other than a program; leave it out")
        if any(map(_EXPANDED.search, spelling)):
            raise Error(f"nvcc would let a shell expand {' '.join(spelling)}; put a backslash before $ and `")
        if name == "-x":
            flags.language = value
        elif name not in ("-o", "-cudart", "-l"):
            flags.common += spelling
    # Many programs link NVIDIA's libraries and never call them. The link finds what the others need.
    flags.linked_libraries = [
        name for name in flags.values("-l") if not libraries.title(name) and name not in _STOOD_IN
    ]
    if not flags.names.keys() & {"-G", "--device-debug"}:  # That has line information too.
        flags.common.append("-lineinfo")
    if not flags.names.keys() & {"-g", "--debug"}:  # Lines for the host's calls.
        flags.common.append("-Xcompiler=-g1")
    flags.common += ["-isystem", str(LIBRARY_HEADERS)]  # After the user's own.
    return flags


class _Job:
    """One build, in a scratch folder."""

    def __init__(self, folder: Path, files: Sequence[Path], flags: Flags) -> None:
        self.messages: list[str] = []
        self.imports: dict[str, tuple[str, ...]] = {}
        self.consulted: set[Path] = {REMOVED_HEADER, *files}
        self._folder = folder
        self._files = files
        self._flags = flags

    def run(self) -> bytes:
        try:
            return self._build([])
        except CompileError as error:
            removed = {name for line in _complaints(str(error)) for name in _REMOVED_NAMES.findall(line)}
            if not removed:
                raise
        self.messages.clear()
        code = self._build(["-include", str(REMOVED_HEADER)])
        uses = (
            "a device number in cudaMemPrefetchAsync or cudaMemAdvise" if name == "cudaMemLocation" else name
            for name in sorted(removed)
        )
        self.messages.append(
            f"CUDA 13 would refuse this program, which uses what it removed: {', '.join(uses)}. "
            "warpglass supplies that."
        )
        return code

    def _build(self, more: list[str]) -> bytes:
        compilers = _Compilers(self._folder, self._flags.common)
        with ThreadPoolExecutor(cores.count()) as pool, closing(compilers):
            compiled = list(pool.map(partial(self._object, compilers, more), count(), self._files))
            self.messages += [message for _, message in compiled if message]
            return self._link(compilers, [file for file, _ in compiled])

    def _object(self, compilers: "_Compilers", more: list[str], index: int, file: Path) -> tuple[Path, str]:
        suffix = file.suffix.lower()
        if suffix in LINKED:
            if _SHELL_ACTIVE.search(str(file.absolute())):
                raise Error(f"nvcc cannot link a file with a quote, $ or a backslash in its path: {file}")
            return file.absolute(), ""
        staging.read_text(file)  # Names the cause if the file is not text.
        language = self._flags.language or ("c++" if file.suffix == ".C" else _LANGUAGES.get(suffix, "cu"))
        source = file
        if _SHELL_ACTIVE.search(f"{file}{file.resolve()}"):
            source = self._folder / f"{index}{suffix}"
            path = os.fsencode(file.absolute())
            source.write_bytes(b"#include <%s>\n" % path if b'"' in path else b'#include "%s"\n' % path)
        output, rules = self._folder / f"{index}.o", self._folder / f"{index}.d"
        message = compilers.run(*more, "-x", language, "-c", source, "-o", output, "-MD", "-MF", rules)
        headers = [path for path in _prerequisites(rules) if not path.is_relative_to(self._folder)]
        self.consulted.update(headers, self._rivals(file, headers))
        return output, message

    def _rivals(self, source: Path, headers: Sequence[Path]) -> Iterator[Path]:
        """Files that would take the place of one of the user's headers, if they appeared."""
        folders = [source.parent, *map(Path, self._flags.values("-I"))]
        for folder in folders[1:]:
            for header in headers:
                if header.is_relative_to(folder):
                    yield from (other / header.relative_to(folder) for other in folders)

    def _link(self, compilers: "_Compilers", objects: Sequence[Path]) -> bytes:
        flags, output = self._flags, self._folder / "program"
        self.consulted |= flags.library_files()
        # The wheel lacks this link, and without it the linker would find a CUDA installed on the machine.
        runtime = self._folder / "libcudart.so"
        runtime.unlink(missing_ok=True)
        runtime.symlink_to(wheels.library("cudart"))
        inputs = [*map(str, objects), *(f"-l{name}" for name in flags.linked_libraries)]
        # The driver API and NVRTC are there for the programs that call them.
        (self._folder / "libcuda.so").write_bytes(standin.driver().image)
        nvrtc = wheels.library("nvrtc")
        inputs += ["-Xlinker", f"--push-state,--as-needed,-lcuda,{nvrtc},--pop-state,-rpath,{nvrtc.parent}"]
        inputs += ["-cudart", "shared", "-o", str(output)]
        try:
            message = compilers.run(*inputs)
        except CompileError as error:
            missing = tuple(sorted(set(filter(libraries.title, UNDEFINED.findall(str(error))))))
            if not missing:
                raise
            self.imports = {_OTHER_LIBRARIES: missing}
            (self._folder / _OTHER_LIBRARIES).write_bytes(standin.others(self.imports)[0].image)
            message = compilers.run(*inputs, self._folder / _OTHER_LIBRARIES)
        if message:
            self.messages.append(message)
        return output.read_bytes()


class _Compilers:
    """Runs nvcc from several threads. Closing it ends those that still run, and their children."""

    def __init__(self, folder: Path, flags: Sequence[str]) -> None:
        # The scratch folder comes first, for its libcudart.so.
        self._command = [str(wheels.tool("nvcc")), f"-L{folder}", *flags]
        # The messages are searched for causes, and whatever an interrupted nvcc leaves goes with the folder.
        self._environment = wheels.environment() | {"LANGUAGE": "en", "TMPDIR": str(folder)}
        self._lock = threading.Lock()
        self._started: list[subprocess.Popen[bytes]] = []
        self._closed = False

    def run(self, *arguments: str | Path) -> str:
        """Returns what the compiler said."""
        with self._lock:
            if self._closed:
                raise CancelledError
            compiler = subprocess.Popen(
                [*self._command, *arguments],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                process_group=0,
            )
            self._started.append(compiler)
        message = compiler.communicate()[0].decode(errors="replace").strip()
        if compiler.returncode:
            raise explained(message or f"nvcc ended with status {compiler.returncode}")
        return message

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for compiler in self._started:
            if compiler.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(compiler.pid, signal.SIGKILL)


def _prerequisites(rules: Path) -> list[Path]:
    """The files in a make rule as nvcc writes it: one to a line, with only spaces escaped."""
    lines = os.fsdecode(rules.read_bytes()).partition(" : ")[2].splitlines()
    names = (line.removesuffix("\\").strip().replace("\\ ", " ") for line in lines)
    return [Path(name) for name in names if name]


def _complaints(message: str) -> list[str]:
    return [line for line in message.splitlines() if re.search("error|undefined reference", line)]


def explained(message: str, compiler: str = "nvcc") -> CompileError:
    for header in re.findall(r"fatal error: (\S+): No such file", message):
        libraries.refuse(header, f"the program includes {header}")
    for name in filter(None, chain(*_UNDECLARED.findall(message))):
        libraries.refuse(name.lower(), f"the program uses {name}")
    if "main" in UNDEFINED.findall(message):
        return CompileError(
            "the program has no main function. To launch one of its kernels, add --kernel NAME, --grid, "
            "--block and an --arg for each parameter."
        )
    return CompileError(f"{compiler} failed:\n{message}")
