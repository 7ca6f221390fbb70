"""How clang is asked to read CUDA and HIP, with nvcc's options."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from warpglass.errors import CompileError, Unsupported
from warpglass.toolchain.clang import machines, tool
from warpglass.toolchain.clang.dialect import Dialect
from warpglass.toolchain.options import for_device

HEADERS = tool.HEADERS / "cuda"
# What CUDA source sees on an AMD GPU: the last generation whose warps kept in step.
_CAPABILITY_ON_AMD = 600
_FAST_MATH = {"-ftz": "true", "-prec-div": "false", "-prec-sqrt": "false", "-fmad": "true"}
_NO_EFFECT = re.compile(
    r"-G|--device-debug|-(maxrregcount|Xptxas|diag-suppress|Werror)=.*|--?(restrict|extra-device-vectorization)"
    r"|--?(offload-arch|jump-table-density)=.*|-munsafe-fp-atomics|-W.*"
)
# nvcc lets these pass, or only warns.
_LENIENT = ("-Wno-c++11-narrowing", "-Wno-register", "-Wno-reserved-user-defined-literal", "-Wno-pass-failed")


@dataclass(frozen=True)
class Host:
    """The computer whose C and C++ headers a source is read with."""

    triple: str
    words: tuple[str, ...]
    pre_includes: tuple[str, ...] = ()


def bundled_host() -> Host:
    """The wheel's own libc++ and musl headers, which are the same on every computer."""
    folders: tuple[str, ...] = (
        "libcxx/include",
        "libcxxabi/include",
        "include",
        "libc/include/x86_64-linux-musl",
    )
    folders += ("libc/include/generic-musl", "libc/include/x86-linux-any", "libc/include/any-linux-any")
    present = "THREADS MONOTONIC_CLOCK TERMINAL MUSL_LIBC FILESYSTEM RANDOM_DEVICE LOCALIZATION UNICODE"
    settings = [f"HAS_{feature}=1" for feature in (*present.split(), "WIDE_CHARACTERS", "THREAD_API_PTHREAD")]
    settings += ["ABI_VERSION=1", "ABI_NAMESPACE=__1", "HARDENING_MODE_DEFAULT=_LIBCPP_HARDENING_MODE_NONE"]
    settings += ["PSTL_BACKEND_SERIAL", "ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE"]
    return Host(
        "x86_64-unknown-linux-musl",
        (
            *(word for each in folders for word in ("-internal-isystem", str(tool.root() / "lib" / each))),
            *(f"-D_LIBCPP_{setting}" for setting in settings),
        ),
    )


def device_side(language: str, target: str, options: Sequence[str], host: Host) -> Dialect:
    if machines.find(target).isa == "r600":
        raise Unsupported(
            f"{target} has no unified address space, so it runs OpenCL but not {language.upper()}"
        )
    dialect = _either_side(language, target, options, host)
    machine = dialect.machine
    words = ["-x", "hip" if machine.isa == "gcn" else "cuda", "-fcuda-is-device", "-aux-triple", host.triple]
    if machine.isa == "ptx" or language == "cuda":
        words += ["-U__CUDA_ARCH__", f"-D__CUDA_ARCH__={machine.capability or _CAPABILITY_ON_AMD}"]
    if language == "hip":
        words.append("-D__HIP_DEVICE_COMPILE__=1")
    return replace(dialect, words=(*words, "-fhip-new-launch-api", *dialect.words))


def host_side(language: str, target: str, options: Sequence[str], host: Host) -> list[str]:
    """Whatever the GPU, the host's part is built as CUDA's."""
    words = [
        "-triple",
        host.triple,
        "-x",
        "cuda",
        "-aux-triple",
        "nvptx64-nvidia-cuda",
        "-aux-target-cpu",
        "sm_90",
    ]
    return [*words, *_either_side(language, target, options, host).words]


def _either_side(language: str, target: str, options: Sequence[str], host: Host) -> Dialect:
    # An AMD target has no place among nvcc's options.
    settings = for_device(options, target if target.startswith("sm_") else "sm_60")
    machine = machines.find(settings.target if target.startswith("sm_") else target)
    chosen, given = {"-fmad": "true"}, []
    for word in settings.nvrtc:
        name, _, value = word.partition("=")
        if word.lstrip("-") in ("use_fast_math", "ffast-math"):
            chosen |= _FAST_MATH
            given.append("-DWG_FAST_MATH")
        elif name in _FAST_MATH and value in ("true", "false"):
            chosen[name] = value
        elif word.startswith(("-D", "-U", "-std=")) or word == "-w":
            given.append(word)
        elif not _NO_EFFECT.fullmatch(word):
            raise CompileError(f"the option {word} is not known with compiler='clang'")
    contracts = chosen["-fmad"] == "true"
    is_wide = language == "hip" and re.fullmatch(r"[a-z]+|gfx[6-9]..|.*:wave64", target)
    words = [
        *(
            "-std=c++17",
            "-fgnuc-version=4.2.1",
            "-fcxx-exceptions",
            "-fexceptions",
            "-target-sdk-version=13.0",
        ),
        *(
            "-D_GNU_SOURCE",
            "-D__CUDACC__",
            "-D__CUDACC_VER_MAJOR__=13",
            "-D__CUDACC_VER_MINOR__=0",
            *_LENIENT,
        ),
        *(f"-DWG_WARP_SIZE={64 if is_wide else 32}", f"-DWG_CONTRACT={contracts:d}", *machine.macros),
        f"-ffp-contract={'fast-honor-pragmas' if contracts else 'off'}",
        *("-internal-isystem", str(HEADERS), *host.words, "-include", str(HEADERS / "device" / "prelude.h")),
    ]
    if language == "hip":
        words += ["-D__HIPCC__", f"-D__HIP_PLATFORM_{'NVIDIA' if machine.isa == 'ptx' else 'AMD'}__"]
        words += ["-include", "hip/hip_runtime.h"]
    words += [word for folder in settings.include_folders for word in ("-I", str(folder))]
    for header in (*host.pre_includes, *settings.pre_includes):
        words += ["-include", os.path.abspath(header) if os.path.isfile(header) else header]
    return Dialect(_with_precision(machine, chosen), (*words, *given), settings.ptxas)


def _with_precision(machine: machines.Machine, chosen: dict[str, str]) -> machines.Machine:
    words = ["-fdenormal-fp-math-f32=preserve-sign"] * (chosen.get("-ftz") == "true")
    for option, setting in (("-prec-div", "-nvptx-prec-divf32=1"), ("-prec-sqrt", "-nvptx-prec-sqrtf32=0")):
        if chosen.get(option) == "false":
            words += (
                ["-mllvm", setting]
                if machine.isa == "ptx"
                else ["-fno-hip-fp32-correctly-rounded-divide-sqrt"]
            )
    return replace(machine, arguments=(*machine.arguments, *words))
