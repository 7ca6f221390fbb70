"""Programs: building, separate compilation, build logs and binaries."""

import os
import shlex
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path, PurePath
from typing import Literal

import msgspec

from warpglass import cache
from warpglass.api.module import Module
from warpglass.errors import CompileError, Error, Unsupported
from warpglass.runtime.opencl.calls import Query, Uint, call, declare_counting, refuse, text, uint, words
from warpglass.runtime.opencl.platform import check_devices
from warpglass.runtime.opencl.state import Context, Device, Object, Runtime
from warpglass.runtime.opencl.status import Refusal, Status, require

_BUILD_SUCCESS, _BUILD_NONE, _BUILD_ERROR = 0, -1, -2
_BINARIES = 0x1166
_LINK_OPTIONS = frozenset(
    {"-create-library", "-enable-link-options", "-cl-denorms-are-zero", "-cl-no-signed-zeros"}
    | {"-cl-no-signed-zeroes", "-cl-unsafe-math-optimizations", "-cl-finite-math-only"}
    | {"-cl-fast-relaxed-math"}
)


class Stage(IntEnum):
    """cl_program_binary_type."""

    NONE = 0
    COMPILED_OBJECT = 1
    LIBRARY = 2
    EXECUTABLE = 4


@dataclass(frozen=True)
class Recipe:
    """A program's binary. It holds the source, so that profiles of a reloaded program show their lines."""

    format: Literal["warpglass OpenCL program 1"]
    target: str
    stage: Stage
    source: str
    options: tuple[str, ...]


@dataclass(eq=False)
class Program(Object):
    INVALID = Status.INVALID_PROGRAM
    context: Context
    source: str | None = None
    recipe: Recipe | None = None
    module: Module | None = None
    status: int = _BUILD_NONE
    options: str = ""
    log: str = ""
    error: Error | None = None

    def executable(self, cl: Runtime) -> Module:
        if self.module is None:
            # Only a program that goes on as if its build had worked has ignored the error.
            cl.host.failure = cl.host.failure or self.error
            raise Refusal(Status.INVALID_PROGRAM_EXECUTABLE, "the program has not been built")
        return self.module


def _string(cl: Runtime, address: int) -> str:
    return cl.process.read_string(address) if address else ""


def _recipe(cl: Runtime, stage: Stage, source: str, options: list[str]) -> Recipe:
    return Recipe("warpglass OpenCL program 1", cl.gpu.device.target, stage, source, tuple(options))


def _split(cl: Runtime, options: str, status: Status) -> list[str]:
    """Each option as one word. Folders are made absolute: the program may have left warpglass's."""
    try:
        given = iter(shlex.split(options))
    except ValueError as error:
        raise Refusal(status, f"the options cannot be read ({error})") from None
    joined = [word + next(given, "") if word in ("-D", "-I", "-U") else word for word in given]
    here = os.readlink(f"/proc/{cl.process.thread}/cwd")
    return [f"-I{Path(here, each[2:])}" if each[:2] == "-I" else each for each in (*joined, "-I.")]


def _build(cl: Runtime, program: Program, recipe: Recipe, failure: Status, bad_options: Status) -> None:
    program.status, program.module = _BUILD_ERROR, None
    try:
        if recipe.stage is Stage.EXECUTABLE:
            program.module = cl.gpu.compile(recipe.source, language="opencl", options=recipe.options)
    except (CompileError, Unsupported) as error:
        program.log, program.error = str(error), error
        cl.host.note(f"An OpenCL program did not build for {cl.gpu.device.name}:\n{error}")
        raise Refusal(failure, result=program.handle) from None
    except Error as error:
        program.log = str(error)
        raise Refusal(bad_options, program.log.rstrip(".")) from None
    program.status, program.recipe = _BUILD_SUCCESS, recipe
    program.log = program.module.log if program.module else ""


def _begin(cl: Runtime, program: Program, number: int, devices: int, notify: int, user_data: int) -> None:
    check_devices(cl, number, devices)
    require(notify or not user_data)
    require(not program.holders, Status.INVALID_OPERATION, "the program still has kernels")
    if notify:
        cl.callbacks.append((notify, program.handle, user_data))


@call("clCreateProgramWithSource", creates=True)
def create_with_source(cl: Runtime, context: Context, count: Uint, strings: int, lengths: int) -> Program:
    require(count and strings)
    addresses = cl.words(strings, count)
    require(all(addresses))
    pieces = (
        # Many programs count the final zero, or a whole buffer that they read the file into.
        cl.process.read(address, size).partition(b"\0")[0].decode(errors="replace")
        if size
        else _string(cl, address)
        for address, size in zip(addresses, cl.words(lengths, count) if lengths else [0] * count, strict=True)
    )
    return cl.add(Program(context, "".join(pieces)), context)


@call("clCreateProgramWithBinary", creates=True)
def create_with_binary(
    cl: Runtime, context: Context, number: Uint, devices: int, lengths: int, binaries: int, status_out: int
) -> Program:
    require(number and lengths and binaries)
    check_devices(cl, number, devices)
    (size,), (address,) = cl.words(lengths, 1), cl.words(binaries, 1)
    cl.put(status_out, "i", Status.INVALID_BINARY if size and address else Status.INVALID_VALUE)
    require(size and address)
    try:
        recipe = msgspec.json.decode(cl.process.read(address, size), type=Recipe)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise Refusal(
            Status.INVALID_BINARY, "it does not come from warpglass's CL_PROGRAM_BINARIES"
        ) from None
    require(recipe.target == cl.gpu.device.target, Status.INVALID_BINARY, f"it was built for {recipe.target}")
    cl.put(status_out, "i", Status.SUCCESS)
    return cl.add(Program(context, recipe=recipe), context)


@call("clBuildProgram")
def build_program(
    cl: Runtime, program: Program, number: Uint, devices: int, options: int, notify: int, user_data: int
) -> None:
    _begin(cl, program, number, devices, notify, user_data)
    program.options = _string(cl, options)
    if program.source is not None:
        source, given = program.source, _split(cl, program.options, Status.INVALID_BUILD_OPTIONS)
    elif program.recipe:
        source, given = program.recipe.source, list(program.recipe.options)
    else:
        raise Refusal(Status.INVALID_OPERATION, "the program has neither source nor a binary")
    recipe = _recipe(cl, Stage.EXECUTABLE, source, given)
    try:
        _build(cl, program, recipe, Status.BUILD_PROGRAM_FAILURE, Status.INVALID_BUILD_OPTIONS)
    except Refusal as refusal:
        raise Refusal(refusal.status, refusal.reason) from None


def _header_folder(headers: dict[str, str]) -> Path:
    """Embedded headers as files, which binaries refer to."""
    folder = cache.directory(f"opencl-headers/{cache.digest(repr(headers))}")
    for name, contents in headers.items():
        is_inside = (
            PurePath(name).parts and not PurePath(name).is_absolute() and ".." not in PurePath(name).parts
        )
        require(is_inside, reason=f"an embedded header cannot be named {name!r}")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        cache.replace(folder / name, contents.encode())
    return folder


@call("clCompileProgram")
def compile_program(
    cl: Runtime,
    program: Program,
    number: Uint,
    devices: int,
    options: int,
    count: Uint,
    headers: int,
    names: int,
    notify: int,
    user_data: int,
) -> None:
    """It only keeps the text, so errors in it come from clLinkProgram."""
    require(bool(count) == bool(headers) == bool(names))
    require(program.source is not None, Status.INVALID_OPERATION, "the program has no source")
    _begin(cl, program, number, devices, notify, user_data)
    embedded: dict[str, str] = {}
    for handle, name in zip(cl.words(headers, count), cl.words(names, count), strict=True):
        embedded.setdefault(_string(cl, name), cl.find(Program, handle).source or "")
    program.options = _string(cl, options)
    given = _split(cl, program.options, Status.INVALID_COMPILER_OPTIONS)
    if embedded:
        given.insert(0, f"-I{_header_folder(embedded)}")
    # Its macros must not reach the other objects of a link.
    macros = [(*each[2:].split("=", 1), "1")[:2] for each in given if each.startswith("-D")]
    before = "".join(f"#define {name} {value}\n" for name, value in macros)
    after = "".join(f"#undef {name.partition('(')[0]}\n" for name, _ in macros)
    others = [each for each in given if not each.startswith("-D")]
    recipe = _recipe(cl, Stage.COMPILED_OBJECT, f"{before}{program.source}\n{after}", others)
    _build(cl, program, recipe, Status.COMPILE_PROGRAM_FAILURE, Status.INVALID_COMPILER_OPTIONS)


@call("clLinkProgram", creates=True)
def link_program(
    cl: Runtime,
    context: Context,
    number: Uint,
    devices: int,
    options: int,
    count: Uint,
    inputs: int,
    notify: int,
    user_data: int,
) -> Program:
    """The objects become one translation unit."""
    require(count and inputs)
    check_devices(cl, number, devices)
    recipes = [cl.find(Program, handle).recipe for handle in cl.words(inputs, count)]
    objects = [each for each in recipes if each and each.stage is not Stage.EXECUTABLE]
    require(len(objects) == count, Status.INVALID_OPERATION, "an input is no compiled object or library")
    link_options = _string(cl, options)
    require(_LINK_OPTIONS.issuperset(link_options.split()), Status.INVALID_LINKER_OPTIONS)
    program = cl.add(Program(context, options=link_options), context)
    _begin(cl, program, number, devices, notify, user_data)
    # An option that loosens arithmetic holds only if every object has it.
    given = [
        option
        for option in dict.fromkeys(option for each in objects for option in each.options)
        if option.startswith("-I") or all(option in each.options for each in objects)
    ]
    stage = Stage.LIBRARY if "-create-library" in link_options else Stage.EXECUTABLE
    recipe = _recipe(cl, stage, "".join(each.source for each in objects), given)
    _build(cl, program, recipe, Status.LINK_PROGRAM_FAILURE, Status.INVALID_LINKER_OPTIONS)
    return program


@call("clGetProgramInfo")
def program_info(cl: Runtime, program: Program, query: Query) -> None:
    binary = msgspec.json.encode(program.recipe) if program.recipe else b""
    if query.name == _BINARIES:  # The program gives an array of pointers to fill.
        require(not query.value or query.room >= 8)
        if query.value and (address := cl.words(query.value, 1)[0]):
            cl.process.write(address, binary)
        cl.put(query.size_out, "Q", 8)
        return
    names = list(program.executable(cl).binary.kernels) if _BINARIES < query.name <= _BINARIES + 2 else []
    query.answer(
        0x1160,
        REFERENCE_COUNT=uint(program.references),
        CONTEXT=words(program.context.handle),
        NUM_DEVICES=uint(1),
        DEVICES=words(cl.device.handle),
        SOURCE=text(program.source or ""),
        BINARY_SIZES=words(len(binary)),
        BINARIES=None,
        NUM_KERNELS=words(len(names)),
        KERNEL_NAMES=text(";".join(names)),
    )


@call("clGetProgramBuildInfo")
def build_info(cl: Runtime, program: Program, device: Device, query: Query) -> None:
    query.answer(
        0x1181,
        BUILD_STATUS=uint(program.status),
        BUILD_OPTIONS=text(program.options),
        BUILD_LOG=text(program.log),
        BINARY_TYPE=uint(program.recipe.stage if program.recipe else Stage.NONE),
    )


declare_counting("Program", Program)
refuse(Status.INVALID_VALUE, "the device has no built-in kernels", clCreateProgramWithBuiltInKernels=4)
