"""Lays out a binary's functions in one code space, and decodes a kernel with all that it can call."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from warpglass.errors import Unsupported
from warpglass.isa.amd.gcn.decode import Decoder, Setting
from warpglass.isa.amd.gcn.rewrite import parts_in
from warpglass.isa.amd.gcn.schedule import with_volatile_stores
from warpglass.isa.amd.gcn.start import driver_constants, start_of
from warpglass.isa.amd.gcn.targets import target_of
from warpglass.isa.amd.statements import Statement, statements
from warpglass.records.binary import Binary, KernelInfo
from warpglass.records.execution import CODE_WINDOW, INSTRUCTION_BYTES, Decoded, Program

_VERSION = re.compile(rb"amdhsa--(gfx\w+)")
_REGISTER = re.compile(r"\b([va])(?:\[\d{1,3}:)?(\d{1,3})\b")
_SLACK = 32  # Registers past the last that is named, for an operand that is narrower than its opcode expects.


@dataclass(frozen=True)
class _Function:
    name: str
    code: list[Statement]
    labels: dict[str, int]  # Counted in decoded instructions, from the function's start.
    length: int
    descriptor: dict[str, int]


def _read(name: str, text: str) -> _Function:
    code, labels, length = [], {}, 0
    descriptor = {}
    for statement in statements(text):
        if statement.text.endswith(":"):
            labels[statement.text[:-1]] = length
        elif found := re.fullmatch(r"\.amdhsa_(\w+) (\d+)", statement.text):
            descriptor[found[1]] = int(found[2])
        elif not statement.text.startswith("."):
            code.append(statement)
            length += parts_in(statement.text)
    return _Function(name, code, labels | {name: 0}, length, descriptor)


class Linker:
    """Device functions come first, so that a pointer to one means the same in every kernel."""

    def __init__(self, binary: Binary, variables: Mapping[str, int], exact_tensor_sums: bool = False) -> None:
        self._binary = binary
        self._variables = variables
        version = _VERSION.search(binary.image)
        self._target = target_of(version[1].decode() if version else binary.target)
        self._functions = [_read(*each) for each in binary.listings.items() if each[0] not in binary.kernels]
        self._starts: dict[str, int] = {}
        self._kernel_start = 0
        for function in self._functions:
            self._starts[function.name] = self._kernel_start
            self._kernel_start += function.length

    def address_of(self, symbol: str) -> int:
        if symbol in self._variables:
            return self._variables[symbol]
        if symbol not in self._binary.listings:
            raise Unsupported(f"a reference to {symbol}, which the binary does not define")
        # A kernel's address is only ever a token: device code cannot call one.
        return CODE_WINDOW + self._starts.get(symbol, self._kernel_start) * INSTRUCTION_BYTES

    def program(self, kernel: KernelInfo) -> Program:
        own = _read(kernel.name, self._binary.listings[kernel.name])
        descriptor, functions = own.descriptor, [*self._functions, own]
        counts = {"v": 3, "a": 0}
        for function in functions:
            for file, number in _REGISTER.findall("\n".join(each.text for each in function.code)):
                counts[file] = max(counts[file], int(number) + 1)
        counts["v"] = max(counts["v"], kernel.registers)
        width = 32 if descriptor.get("wavefront_size32") else 64
        setting = Setting(self._target, width, counts["v"], not descriptor.get("float_denorm_mode_32", 3))
        instructions: list[Decoded] = []
        for function in functions:
            start = len(instructions) + (function is own)
            labels = {label: start + index for label, index in function.labels.items()}
            decoder = Decoder(setting, function.name, labels, self.address_of, start)
            if function is own:
                first = own.code[0]._replace(text="(the wavefront starts)") if own.code else None
                instructions.append(
                    decoder.made_up(start_of(kernel, descriptor, self._target.packs_ids), first)
                )
            instructions += [decoded for statement in function.code for decoded in decoder.decode(statement)]
        reach = sum(counts.values()) + _SLACK * any(each.schedule.matrix for each in instructions) + 4
        return Program(
            with_volatile_stores(instructions),
            self._kernel_start,
            reach,
            driver_constants(kernel),
            0,
            False,
            width,
        )
