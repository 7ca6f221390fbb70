"""Builds a whole CUDA or HIP program with clang and g++, and nothing of NVIDIA's."""

import logging
import os
import pickle
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from warpglass import cache
from warpglass.errors import CompileError, Error
from warpglass.runtime import build as nvcc
from warpglass.runtime import gcc, libraries, standin
from warpglass.runtime.process import Program
from warpglass.toolchain import depends, staging, wheels
from warpglass.toolchain.clang import complaints, container, cuda, tool
from warpglass.toolchain.clang.unit import Unit, headers_read
from warpglass.toolchain.options import parsed

_log = logging.getLogger("warpglass")
_DEVICE_LANGUAGES = {".cu": "cuda", ".hip": "hip", "cu": "cuda", "hip": "hip"}
_OBJECT = (
    "-emit-obj",
    "-O2",
    "-mrelocation-model",
    "pic",
    "-pic-level",
    "2",
    "-pic-is-pie",
    "-funwind-tables=2",
)


def build(files: Sequence[Path], options: Sequence[str], target: str) -> Program:
    """Compile and link for `target`. The compilers' warnings are logged each time."""
    flags = nvcc.sort_flags(options, target)
    compiler = shutil.which("g++")
    if compiler is None:
        raise Error(nvcc.NO_HOST_COMPILER)
    host = _host(Path(compiler))
    units = {}
    for file in files:
        if language := _DEVICE_LANGUAGES.get(flags.language or file.suffix.lower()):
            path = Path(os.path.abspath(file))
            units[file] = Unit(path, staging.read_text(file), path.parent, language, target, options, host)
    try:
        code = {file: container.pack(unit.compile()) for file, unit in units.items()}
    except CompileError as error:
        for header in re.findall(r"'(\S+)' file not found", str(error)):
            libraries.refuse(header, f"the program includes {header}")
        raise

    def make() -> tuple[bytes, set[Path]]:
        with tempfile.TemporaryDirectory() as folder:
            job = _Job(Path(folder), options, flags)
            objects = [
                job.host_side(units[file], code[file]) if file in units else job.plain(file) for file in files
            ]
            return pickle.dumps((job.link(objects), job.messages)), {*files, *job.consulted}

    key = cache.digest(
        Path(__file__).read_bytes(),
        nvcc.REMOVED_HEADER.read_bytes(),
        tool.fingerprint(),
        *code.values(),
        repr((os.getcwd(), files, options, target, host, wheels.fingerprint(Path(compiler)))),
    )
    program, messages = pickle.loads(depends.cached("programs", key, make))
    for message in filter(None, messages):
        _log.warning("%s", message)
    return Program(str(files[0].with_suffix("")), program, {})


def _host(compiler: Path) -> cuda.Host:
    """g++'s headers, with clang's own in the place of those that belong to the compiler."""

    def ask() -> bytes:
        listed = (
            _gcc("-x", "c++", "-E", "-v", os.devnull).partition("#include <...>")[2].partition("End of")[0]
        )
        own = os.path.realpath(_gcc("-print-file-name=include"))
        folders = [os.path.realpath(line.strip()) for line in listed.splitlines()[1:]]
        return pickle.dumps((_gcc("-dumpmachine"), [None if each == own else each for each in folders]))

    key = cache.digest(
        wheels.fingerprint(compiler), repr([os.environ.get(each) for each in nvcc.SEARCH_VARIABLES])
    )
    triple, folders = pickle.loads(cache.cached("host-compilers", key, ask))
    words = ["-DWG_WHOLE_PROGRAM", "-internal-isystem", str(nvcc.LIBRARY_HEADERS)]
    for folder in folders:
        words += ["-internal-isystem", folder or str(tool.root() / "lib" / "include")]
    return cuda.Host(triple, tuple(words), (str(nvcc.REMOVED_HEADER),))


class _Job:
    """The host's part of one build, in a scratch folder."""

    def __init__(self, folder: Path, options: Sequence[str], flags: nvcc.Flags) -> None:
        self.messages: list[str] = []
        self.consulted: set[Path] = set()
        self._folder = folder
        self._flags = flags
        self._objects = (folder / f"{index}.o" for index in range(1 << 30))
        wanted = (f"{name}{value}" for name, value, _ in parsed(options) if name in ("-D", "-U"))
        self._for_gcc = [*wanted, *(f"-I{folder}" for folder in flags.values("-I"))]
        self._for_gcc += [word for value in flags.values("-Xcompiler") for word in value.split()]

    def host_side(self, unit: Unit, device_code: bytes) -> Path:
        output = next(self._objects)
        output.with_suffix(".code").write_bytes(device_code)
        assert unit.host is not None
        words = [*cuda.host_side(unit.language, unit.target, unit.options, unit.host), *_OBJECT]
        words.append("-fwrapv")  # Programs that overflow get what they get from g++.
        words += ["-fcuda-include-gpubinary", str(output.with_suffix(".code"))]
        words += ["-header-include-file", str(output.with_suffix(".headers"))]
        try:
            self.messages.append(tool.run([*words, unit.file, "-o", output], self._folder))
        except CompileError as error:
            raise complaints.explained(error, unit.language, unit.target) from None
        self.consulted |= headers_read(output.with_suffix(".headers"))
        return output

    def plain(self, file: Path) -> Path:
        """A file with no device code."""
        if file.suffix.lower() in nvcc.LINKED:
            return file.absolute()
        staging.read_text(file)  # Names the cause if the file is not text.
        output = next(self._objects)
        language = self._flags.language or ("c" if file.suffix == ".c" else "c++")
        standards = [f"-std={value}" for value in self._flags.values("-std") if language == "c++"]
        words = [
            "-O2",
            *standards,
            *self._for_gcc,
            f"-isystem{cuda.HEADERS}",
            f"-isystem{nvcc.LIBRARY_HEADERS}",
        ]
        rules = output.with_suffix(".d")
        self.messages.append(
            _gcc(*words, "-MMD", "-MF", rules, "-x", language, "-c", file.absolute(), "-o", output)
        )
        self.consulted.update(gcc.prerequisites(rules))
        return output

    def link(self, objects: Sequence[Path]) -> bytes:
        flags, runtime = self._flags, standin.libraries()[0]
        (self._folder / runtime.name).write_bytes(runtime.image)
        self.consulted |= flags.library_files()
        words = [
            *(f"-L{folder}" for folder in flags.values("-L")),
            *(f"-l{name}" for name in flags.linked_libraries),
        ]
        words += [f"-Wl,{value}" for value in flags.values("-Xlinker")]
        output = self._folder / "program"
        self.messages.append(
            _gcc(*self._for_gcc, *objects, self._folder / runtime.name, *words, "-o", output)
        )
        return output.read_bytes()


def _gcc(*arguments: str | Path) -> str:
    try:
        return gcc.run("g++", *arguments)
    except CompileError as error:
        for name in nvcc.UNDEFINED.findall(str(error)):
            libraries.refuse(name, f"the program calls {name}")
        raise nvcc.explained(str(error), "g++") from None
