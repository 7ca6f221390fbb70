"""Reads what clang's r600 back end prints: each kernel's text and needs, and the constant data."""

import re

from warpglass.errors import CompileError
from warpglass.records.assembly import Assembly
from warpglass.records.binary import Binary, KernelInfo, Segment
from warpglass.toolchain import directives

_PARAMETER_BASE = 36  # After the nine words of the launch's sizes.
_BANK_BYTES = 1 << 16
_MOST_GPRS = 128
_FRAME_START = 16  # The back end keeps a private array's first word at most this many bytes into the GPRs.
# Before each kernel come pairs of a hardware register and its value. Three are SQ_PGM_RESOURCES,
# DB_SHADER_CONTROL and SQ_LDS_ALLOC.
_KERNEL = re.compile(
    r"\.AMDGPU\.config.*\n\s*\.long\s+\d+\s+\.long\s+(?P<resources>\d+)(?:\s+\.long\s+\d+){3}\s+\.long\s+(?P<lds>\d+)"
    r"(?s:.*?)^(?P<name>[^\s.;][^\s:]*):(?P<text>(?s:.*?))^\.Lfunc_end(?P<end>(?s:.*?))-- End function",
    re.MULTILINE,
)
_FRAME = re.compile(r"\.stack_sizes(?s:.*?)\.(?:byte|ascii)\s+(.*)")


def read(assembly: Assembly) -> Binary:
    files = "".join(re.findall(r"^\s*\.file\s.*\n", assembly.text, re.MULTILINE))
    found = {each["name"]: each for each in _KERNEL.finditer(assembly.text)}
    return Binary(
        target=assembly.target,
        image=assembly.text.encode(errors="surrogateescape"),
        kernels={name: _kernel(found[name], assembly) for name in assembly.kernels},
        variables=directives.variables(assembly.text),
        constant_banks={},
        listings={name: files + found[name]["text"] for name in assembly.kernels},
        isa="r600",
    )


def _kernel(found: re.Match[str], assembly: Assembly) -> KernelInfo:
    name, gprs = found["name"], int(found["resources"]) & 0xFF
    if "CF_END" not in found["text"]:
        raise CompileError(f"clang cannot build the kernel {name} for {assembly.target}: it leaves no end")
    # There is no scratch memory: private arrays take one GPR for each word, which that count may leave out.
    if frame := _frame_bytes(found["end"]):
        gprs = max(gprs, (frame + _FRAME_START) // 4)
    if gprs > _MOST_GPRS:
        raise CompileError(
            f"clang cannot build the kernel {name} for {assembly.target}: its private arrays have "
            f"{frame:,} bytes, and must fit in a work-item's {_MOST_GPRS} registers, at 4 bytes each"
        )
    size = assembly.kernels[name].parameter_bytes
    return KernelInfo(
        name=name,
        readable_name=name,
        registers=gprs,
        shared_bytes=4 * int(found["lds"]),
        stack_bytes=0,
        recursive=False,
        barriers=int("GROUP_BARRIER" in found["text"]),
        max_threads=None,
        parameter_base=_PARAMETER_BASE,
        parameter_bytes=size,
        parameters=(),
        constant_banks={0: Segment(min(_PARAMETER_BASE + size + 16, _BANK_BYTES))},
    )


def _frame_bytes(text: str) -> int:
    """It is in LEB128."""
    match = _FRAME.search(text)
    if match is None:
        return 0
    data = directives.string(match[1]) if match[1].startswith('"') else [int(match[1].split()[0])]
    return sum((byte & 0x7F) << 7 * index for index, byte in enumerate(data))
