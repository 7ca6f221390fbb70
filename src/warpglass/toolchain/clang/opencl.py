"""How clang is asked to read OpenCL C, with the options of clBuildProgram."""

import os
import re
from collections.abc import Sequence

from warpglass.errors import Error, Unsupported
from warpglass.toolchain.clang import machines, tool
from warpglass.toolchain.clang.dialect import Dialect
from warpglass.toolchain.options import parsed

_FOR_CLANG = re.compile(
    r"-w|-W[\w-]+|-cl-(single-precision-constant|fp32-correctly-rounded-divide-sqrt|mad-enable|no-signed-zeros"
    r"|unsafe-math-optimizations|finite-math-only|fast-relaxed-math)"
)
# Every build is optimised and has lines and argument names. The rest is for one vendor's compiler.
_NO_EFFECT = re.compile(r"-g|-O|-cl-(opt-disable|strict-aliasing|kernel-arg-info|nv-.*)")
_CHECKING = (
    "-fsanitize=array-bounds",
    "-fsanitize-recover=array-bounds",
    "-fsanitize-minimal-runtime",
    "-fstrict-flex-arrays=2",
)
_SCALARS = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double")
_TYPES = [f"{name}{width}" for name in _SCALARS for width in ("", 2, 3, 4, 8, 16)]
_TYPES += ["size_t", "ptrdiff_t", "intptr_t", "uintptr_t"]


def dialect(target: str, options: Sequence[str], checked_for: str | None = None) -> Dialect:
    machine = machines.find(target)
    extensions = machines.find(checked_for or target).extensions
    checking = (*_CHECKING, "-include", str(tool.HEADERS / "opencl" / "bounds.h")) if checked_for else ()
    return Dialect(
        machine,
        (
            *_language(extensions),
            f"-D__WG_IS_CHECKED={int(bool(checked_for))}",
            *checking,
            *_arguments(options),
        ),
    )


def _arguments(options: Sequence[str]) -> list[str]:
    """clang's words for these options."""
    words = ["-cl-std=CL1.2"]
    # To nvcc, which the parser follows, -Werror takes a value.
    options = (
        options if isinstance(options, str) else [re.sub("^-Werror$", "-Werror=", each) for each in options]
    )
    for name, value, spelling in parsed(options):
        if name in ("-I", "-include"):
            words += [name, os.path.abspath(value or "")]
        elif name in ("-D", "-U"):
            words += [name, value or ""]
        elif name == "-Werror":
            words.append(f"-Werror={value}" if value else name)
        elif name == "-cl-denorms-are-zero":
            words.append("-fdenormal-fp-math-f32=preserve-sign")
        elif re.fullmatch(r"-cl-std=CL1\.[012]", name) or _FOR_CLANG.fullmatch(name):
            words.append(name)
        elif re.fullmatch(r"-cl-std=CL(2\.0|3\.0|C\+\+.*)", name):
            raise Unsupported(f"{name} is not supported; the language is OpenCL C 1.2")
        elif not _NO_EFFECT.fullmatch(name):
            raise Error(f"{' '.join(spelling)} is not an OpenCL build option")
    return words


def _language(extensions: Sequence[str]) -> list[str]:
    """The words that make clang an OpenCL C compiler with these extensions."""
    return [
        *("-x", "cl", "-fdeclare-opencl-builtins", "-cl-kernel-arg-info", "-ffp-contract=on"),
        f"-cl-ext=-all,+cl_clang_storage_class_specifiers,+{',+'.join(extensions)}",
        *("-D__OPENCL_VERSION__=120", "-D__opencl_c_named_address_space_builtins"),
        *(f"-Das_{type}(x)=__builtin_astype((x), {type})" for type in _TYPES),
        *("-include", str(tool.HEADERS / "opencl" / "prelude.h")),
    ]
