"""One call of NVRTC, through ctypes."""

import ctypes
import os
from collections.abc import Sequence
from functools import cache

from warpglass.errors import CompileError
from warpglass.toolchain import wheels


@cache
def _library() -> ctypes.CDLL:
    # NVRTC opens its builtins by name. Loaded first, the wheel's copy is the one that answers to it.
    ctypes.CDLL(str(wheels.library("nvrtc-builtins")))
    library = ctypes.CDLL(str(wheels.library("nvrtc")))
    library.nvrtcGetErrorString.restype = ctypes.c_char_p
    return library


def _call(function: str, *arguments: object) -> None:
    if status := getattr(_library(), function)(*arguments):
        raise CompileError(f"{function} failed with {_library().nvrtcGetErrorString(status).decode()}")


def _output(program: ctypes.c_void_p, kind: str) -> bytes:
    size = ctypes.c_size_t()
    _call(f"nvrtcGet{kind}Size", program, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value)
    _call(f"nvrtcGet{kind}", program, buffer)
    return buffer.raw


def _lowered(program: ctypes.c_void_p, name: str) -> str:
    mangled = ctypes.c_char_p()
    _call("nvrtcGetLoweredName", program, os.fsencode(name), ctypes.byref(mangled))
    return (mangled.value or b"").decode()


def compile(text: str, file: str, options: Sequence[str], names: Sequence[str]) -> tuple[bytes, list[str]]:
    """The cubin, or for a compute_ target the PTX, and the mangled form of each name expression.

    A CompileError carries NVRTC's log.
    """
    program = ctypes.c_void_p()
    _call("nvrtcCreateProgram", ctypes.byref(program), os.fsencode(text), os.fsencode(file), 0, None, None)
    try:
        for name in names:
            _call("nvrtcAddNameExpression", program, os.fsencode(name))
        words = (ctypes.c_char_p * len(options))(*map(os.fsencode, options))
        try:
            _call("nvrtcCompileProgram", program, len(words), words)
        except CompileError as error:
            log = os.fsdecode(_output(program, "ProgramLog")).strip("\0\n")
            raise CompileError(log or str(error)) from None
        is_virtual = any(option.startswith("-arch=compute_") for option in options)
        code = _output(program, "PTX").rstrip(b"\0") if is_virtual else _output(program, "CUBIN")
        return code, [_lowered(program, name) for name in names]
    finally:
        _call("nvrtcDestroyProgram", ctypes.byref(program))
