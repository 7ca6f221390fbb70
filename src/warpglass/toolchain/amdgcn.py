"""Makes a binary of clang's assembly for GCN, CDNA and RDNA, by version 5 of the HSA ABI."""

import re

from warpglass.errors import Unsupported
from warpglass.records.assembly import Assembly
from warpglass.records.binary import Binary, KernelInfo, Segment
from warpglass.records.execution import CONSTANT_BANK_BYTES
from warpglass.toolchain import directives, names

_FUNCTION = re.compile(r"^\t\.type\t(\S+),@function\n(.*?)^\.Lfunc_end\d+:", re.MULTILINE | re.DOTALL)
_ALIAS = re.compile(r"^(?:\t?\.set )?([\w.$]+)(?:, | = )([\w.$]+)$", re.MULTILINE)
# After the parameters: the hidden arguments, the dispatch packet, and what the widest load may overshoot.
_SUPPLIED_BYTES = 256 + 64 + 64 + 8


def read(assembly: Assembly) -> Binary:
    text = assembly.text
    listings = dict(_FUNCTION.findall(text))
    listings |= {alias: listings[name] for alias, name in _ALIAS.findall(text) if name in listings}
    metadata = text.partition("\t.amdgpu_metadata\n")[2]
    kernels = {}
    for entry in re.split(r"^  - ", metadata, flags=re.MULTILINE)[1:]:
        figures = dict(re.findall(r"^(?:    )?\.(\w+): +'?([^'\n]+)", entry, re.MULTILINE))
        if name := figures.get("symbol", "").removesuffix(".kd"):
            kernels[name] = _kernel(name, figures, assembly.kernels[name].parameter_bytes)
    return Binary(
        assembly.target,
        text.encode(errors="replace"),
        kernels,
        directives.variables(text),
        {},
        listings,
        "gcn",
    )


def _kernel(name: str, figures: dict[str, str], parameter_bytes: int) -> KernelInfo:
    if parameter_bytes + _SUPPLIED_BYTES > CONSTANT_BANK_BYTES:
        raise Unsupported(
            f"the parameters of {names.readable(name)} take {parameter_bytes:,} bytes: too many"
        )
    return KernelInfo(
        name=name,
        readable_name=names.readable(name),
        registers=max(int(figures["vgpr_count"]), 1),
        scalar_registers=int(figures["sgpr_count"]),
        shared_bytes=int(figures["group_segment_fixed_size"]),
        stack_bytes=int(figures["private_segment_fixed_size"]),
        recursive=figures["uses_dynamic_stack"] == "true",
        barriers=1,
        max_threads=int(figures["max_flat_workgroup_size"]),
        parameter_base=0,
        parameter_bytes=parameter_bytes,
        parameters=(),
        constant_banks={0: Segment(parameter_bytes + _SUPPLIED_BYTES)},
    )
