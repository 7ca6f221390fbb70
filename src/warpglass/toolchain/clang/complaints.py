"""Makes plain messages of what clang says when it fails."""

import re

from warpglass.errors import CompileError
from warpglass.toolchain.clang import machines


def explained(error: CompileError, language: str, target: str) -> CompileError:
    """clang's complaint, with what it cannot know."""
    notes = []
    if language != "opencl":
        if re.search(
            r"'((cub|thrust|cuda|nvtx3|hip)/.*|mma\.h|cuda\w+\.h|nv\w+\.h)' file not found", str(error)
        ):
            notes.append("clang is given warpglass's own headers, and that is not one of them")
        if "call to 'atomicAdd'" in str(error) and 0 < machines.find(target).capability < 600:
            notes.append("atomicAdd on a double needs compute capability 6.0")
    elif re.search(r"error: .*(image|sampler|CLK_(ADDRESS|FILTER|NORMALIZED))", str(error)):
        notes.append("images are not supported")
    elif not machines.find(target).has_doubles and re.search(r"error: .*(double|cl_khr_fp64)", str(error)):
        notes.append(f"kernels for {target} cannot use double precision")
    elif not machines.find(target).has_wide_atomics and re.search(r"error: .*'atom_", str(error)):
        notes.append(f"{target} has no 64-bit atomics")
    return CompileError(
        "\n".join([re.sub(r" when compiling for \w+", "", str(error)), *(f"note: {note}" for note in notes)])
    )


def last_words(error: CompileError, machine: machines.Machine) -> str:
    """The reason in a back end's complaint, without its stack and its request for a bug report."""
    reason = re.search(r"(?:error|ERROR): (?:error in backend: )?(.*)", str(error))
    if reason is None:
        limit = "; private arrays that overflow the registers are one cause" * (machine.isa == "r600")
        return f"it fails without giving a reason{limit}"
    if not machine.has_generic_addresses and re.match(
        r"Cannot select: .*= (load|store)(?!.*addrspace)", reason[1]
    ):
        return "that GPU has no generic addresses, and it is not clear which memory a pointer leads to"
    operation = re.match(r"Cannot select: (?:intrinsic %?(\S+)|.*? = (\w+))", reason[1])
    return f"its back end has no instruction for {operation[1] or operation[2]}" if operation else reason[1]
