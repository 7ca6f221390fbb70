"""What a wavefront finds in its registers and in the kernel's arguments as it starts."""

from collections.abc import Mapping

from warpglass.isa.amd.gcn.operands import Instruction, Operand
from warpglass.isa.amd.gcn.operation import Operation, opcode
from warpglass.lanes.minifloats import pack
from warpglass.lanes.values import U32
from warpglass.records.binary import KernelInfo
from warpglass.records.execution import CONSTANT_WINDOW, Role

SWIZZLED = 1 << 31  # In the second word of a buffer's descriptor: its lanes interleave, as in scratch.
_HIDDEN_BYTES = 256
# In the order in which they fill the first scalar registers, if the kernel's descriptor asks for them.
_USER_REGISTERS = {
    "private_segment_buffer": 4,
    "dispatch_ptr": 2,
    "queue_ptr": 2,
    "kernarg_segment_ptr": 2,
    "dispatch_id": 2,
    "flat_scratch_init": 2,
    "private_segment_size": 1,
}


def _hidden_start(kernel: KernelInfo) -> int:
    return kernel.parameter_bytes + -kernel.parameter_bytes % 8


def driver_constants(kernel: KernelInfo) -> dict[str, tuple[int, int]]:
    """The hidden arguments, and after them the dispatch packet. What is not named here is zero."""
    hidden = _hidden_start(kernel)
    packet = hidden + _HIDDEN_BYTES
    places = {"dimensions": (hidden + 64, 2), "dynamic_shared_bytes": (hidden + 120, 4)}
    for index, axis in enumerate("xyz"):
        places[f"grid_{axis}"] = hidden + 4 * index, 4
        places[f"block_{axis}"] = hidden + 12 + 2 * index, 2
        places[f"packet_block_{axis}"] = packet + 4 + 2 * index, 2
        places[f"threads_{axis}"] = packet + 12 + 4 * index, 4
    return places | {"stack_pointer": (packet + 24, 4), "all_shared_bytes": (packet + 28, 4)}


def start_of(kernel: KernelInfo, descriptor: Mapping[str, int], packs_ids: bool) -> Instruction:
    """A made-up instruction whose modifiers say which scalar register gets what."""
    places, number = [], 0
    for name, count in _USER_REGISTERS.items():
        if descriptor.get(f"user_sgpr_{name}"):
            places.append((name, number))
            number += count
    number = descriptor.get("user_sgpr_count", number)
    for name in ("workgroup_id_x", "workgroup_id_y", "workgroup_id_z", "workgroup_info"):
        if descriptor.get(f"system_sgpr_{name}"):
            places.append((name, number))
            number += 1
    places += [("wavefront_offset", number), ("axes", descriptor.get("system_vgpr_workitem_id", 0) + 1)]
    places += [("packed", 1)] * packs_ids
    if descriptor.get("user_sgpr_kernarg_preload_length"):
        places.append(("preloaded arguments", 1))
    operands = Operand("v"), Operand("s"), Operand("integer", _hidden_start(kernel) + _HIDDEN_BYTES)
    return Instruction("start", operands, tuple(places))


@opcode("start", "START", Role.SETUP, is_masked=False)
def start(op: Operation) -> None:
    machine, window = op.machine, op.constant(CONSTANT_WINDOW >> 32)
    contents = {name: [op.constant(0)] * count for name, count in _USER_REGISTERS.items()} | {
        "private_segment_buffer": [op.constant(word) for word in (0, SWIZZLED, -1, 0)],
        "dispatch_ptr": [op.word(2), window],
        "kernarg_segment_ptr": [op.constant(0), window],
        "private_segment_size": [machine.read_state("local_bytes").to(U32)],
        "wavefront_offset": [op.constant(0)],
        **{f"workgroup_id_{axis}": [machine.read_state(axis)] for axis in "xyz"},
    }
    for name, words in contents.items():
        for part, word in enumerate(words if op.has(name) else ()):
            machine.write_scalar(op.place(1), op.setting(name, 0) + part, word)
    ids = [machine.read_state(f"thread_{axis}") for axis in "xyz"[: op.setting("axes", 1)]]
    if op.has("packed"):
        ids = [pack(ids, stride=10)]
    op.write_words(ids)
