"""Reads what clang's r600 back end prints: each kernel's text and needs, and the constant data."""

import re
from dataclasses import replace

from warpglass.errors import CompileError
from warpglass.records.assembly import Assembly
from warpglass.records.binary import Binary, KernelInfo, Segment
from warpglass.toolchain import directives

_PARAMETER_BASE = 36  # After the nine words of the launch's sizes.
# A variable with the addresses of the others, and where in constant buffer 0 the code expects its words.
ADDRESSES, ADDRESSES_OFFSET = "warpglass.addresses", 4096
ZERO_OFFSET = ADDRESSES_OFFSET - 4  # A word that the back end cannot know to be zero.
_MOST_GPRS = 128
_FRAME_START = 8  # In bytes, unless a private array is more widely aligned.
# Before each kernel come pairs of a hardware register and its value. Three are SQ_PGM_RESOURCES,
# DB_SHADER_CONTROL and SQ_LDS_ALLOC.
_KERNEL = re.compile(
    r"\.AMDGPU\.config.*\n\s*\.long\s+\d+\s+\.long\s+(?P<resources>\d+)(?:\s+\.long\s+\d+){3}\s+\.long\s+(?P<lds>\d+)"
    r"(?s:.*?)^(?P<name>[^\s.;][^\s:]*):(?P<text>(?s:.*?))^\.Lfunc_end(?P<end>(?s:.*?))-- End function",
    re.MULTILINE,
)
_FRAME = re.compile(r"\.stack_sizes(?s:.*?)\.(?:byte|ascii)\s+(.*)")


def read(assembly: Assembly) -> Binary:
    found = {each["name"]: each for each in _KERNEL.finditer(assembly.text)}
    variables = directives.variables(assembly.text)
    addresses = variables.pop(ADDRESSES).contents if ADDRESSES in variables else Segment(0)
    moved = tuple(replace(each, offset=ADDRESSES_OFFSET + each.offset) for each in addresses.relocations)
    bank = Segment(ADDRESSES_OFFSET + addresses.size, relocations=moved)
    return Binary(
        target=assembly.target,
        image=assembly.text.encode(errors="surrogateescape"),
        kernels={name: _kernel(found[name], assembly, bank) for name in assembly.kernels},
        variables=variables,
        constant_banks={},
        listings={
            name: f"; indexed GPRs {_indexed(found[name])}\n{found[name]['text']}"
            for name in assembly.kernels
        },
        isa="r600",
    )


def _kernel(found: re.Match[str], assembly: Assembly, bank: Segment) -> KernelInfo:
    name, gprs = found["name"], int(found["resources"]) & 0xFF
    # There is no scratch memory: private arrays take one GPR for each word, which that count may leave out.
    gprs = max(gprs, _indexed(found))
    if gprs > _MOST_GPRS:
        raise CompileError(
            f"clang cannot build the kernel {name} for {assembly.target}: its private arrays "
            f"must fit in a work-item's {_MOST_GPRS} registers, at 4 bytes each"
        )
    size = assembly.kernels[name].parameter_bytes
    if size > (most := ZERO_OFFSET - _PARAMETER_BASE):
        raise CompileError(
            f"the parameters of {name} take {size:,} bytes, and {assembly.target} has {most:,}"
        )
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
        constant_banks={0: bank},
    )


def _indexed(found: re.Match[str]) -> int:
    """The GPRs up to the end of the private arrays, whose size is in LEB128."""
    match = _FRAME.search(found["end"])
    if match is None:
        return 0
    data = directives.string(match[1]) if match[1].startswith('"') else [int(match[1].split()[0])]
    size = sum((byte & 0x7F) << 7 * index for index, byte in enumerate(data))
    alignment = int(found.string.rpartition("; private alignment ")[2])
    return size and (size + max(alignment, _FRAME_START)) // 4
