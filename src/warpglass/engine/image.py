"""A binary, loaded: its variables and constant banks in memory, and its kernels as tables of handlers."""

import weakref
from collections.abc import Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from warpglass.engine.handler_store import handlers_for, leaving_handler
from warpglass.engine.memory import Allocation, Arena, DeviceMemory
from warpglass.engine.places import place_of
from warpglass.engine.preludes import Preludes
from warpglass.engine.state import (
    GUARD_WORD,
    INSTRUCTION_SIZE,
    WORDS,
    Instruction,
)
from warpglass.isa.front_ends import linker_for
from warpglass.native.structs import aligned_copy, table_of, zeroed
from warpglass.records.binary import Binary, KernelInfo, Segment
from warpglass.records.execution import CONSTANT_BANK_BYTES, CONSTANT_BANKS, Decoded, Event, Program, WordKind

# Constant operands are not checked as they are read, so every bank has room for any offset.
_BANK_ROOM = CONSTANT_BANK_BYTES + 64
_EMPTY_BANK = zeroed(_BANK_ROOM)
_COMPILER_NAMES = ("$", "__", "_ZTV")  # Literals and virtual tables, which differ from binary to binary.


class Image:
    """A binary with a `parent` is the same source with more templates, and shares its variables."""

    def __init__(
        self,
        binary: Binary,
        memory: DeviceMemory,
        parent: "Image | None" = None,
        exact_tensor_sums: bool = False,
    ) -> None:
        self.binary = binary
        self.memory = memory
        self._parent = parent  # Keeps the variables that it shares mapped.
        self._banks = {bank: zeroed(_BANK_ROOM) for bank in binary.constant_banks}
        self.variables: dict[str, Allocation] = {}
        # A constant lies where its own binary puts it, so it is copied from the parent before each launch.
        self._mirrored: list[tuple[np.ndarray, np.ndarray]] = []
        own = {}
        for name, variable in binary.variables.items():
            size = variable.contents.size
            inherited = (
                parent.variables.get(name) if parent and not name.startswith(_COMPILER_NAMES) else None
            )
            if variable.bank is not None:
                data = self._banks[variable.bank][variable.offset : variable.offset + size]
                own[name] = memory.attach(data, arena=Arena.VARIABLES)
                self._mirrored += [(data, inherited.data)] if inherited else []
            elif inherited is None:
                own[name] = memory.allocate(size, arena=Arena.VARIABLES)
            else:
                self.variables[name] = inherited
        self.variables.update(own)
        weakref.finalize(self, memory.abandon, list(own.values()))
        addresses = {name: each.address for name, each in self.variables.items()}
        self.linker = linker_for(binary, addresses, exact_tensor_sums)
        for bank, segment in binary.constant_banks.items():
            self._fill(self._banks[bank], segment)
        for name, allocation in own.items():
            allocation.label = f"the variable {name}"
            if binary.variables[name].bank is None:
                self._fill(allocation.data, binary.variables[name].contents)

    def refresh_constants(self) -> None:
        for copy, original in self._mirrored:
            copy[:] = original

    def banks_of(self, kernel: KernelInfo) -> dict[int, np.ndarray]:
        """The constant banks that a kernel sees, each cut to its size."""
        segments = {**self.binary.constant_banks, **kernel.constant_banks}
        banks = dict(self._banks)
        for bank, segment in kernel.constant_banks.items():
            banks[bank] = zeroed(_BANK_ROOM)
            self._fill(banks[bank], segment)
        return {bank: data[: min(segments[bank].size, CONSTANT_BANK_BYTES)] for bank, data in banks.items()}

    def _fill(self, data: np.ndarray, segment: Segment) -> None:
        data[: len(segment.data)] = np.frombuffer(segment.data, np.uint8)
        for relocation in segment.relocations:
            address = self.linker.address_of(relocation.symbol) + relocation.addend
            data[relocation.offset :][: relocation.size] = list(address.to_bytes(relocation.size, "little"))


class Executable:
    """A kernel as a table of (handler, words)."""

    def __init__(self, image: Image, info: KernelInfo, program: Program | None = None) -> None:
        self.image = image
        self.info = info
        self.program = program or image.linker.program(info)
        self.banks: Mapping[int, np.ndarray] = image.banks_of(info)
        padded = [self.banks.get(bank, _EMPTY_BANK[:0]) for bank in range(CONSTANT_BANKS)]
        self.bank_addresses = np.array([(bank if bank.size else _EMPTY_BANK).ctypes.data for bank in padded])
        self.bank_sizes = np.array([bank.size for bank in padded])

        self.last_constants: tuple[object, bytes] = None, b""  # What they depended on, and the driver's part.

        instructions, width = self.program.instructions, self.program.width
        handlers = handlers_for(instructions, width)
        self.refusals = {index: why for index, why in enumerate(handlers) if isinstance(why, str)}
        self.refusals.update(
            {
                index: "so many operands"
                for index, each in enumerate(instructions)
                if len(each.words) > GUARD_WORD
            }
        )
        # An instruction that cannot run is an error only if it is reached. So is running off the end.
        self.table = table_of(Instruction, len(instructions) + 1)
        entries = [0 if isinstance(each, str) else each for each in handlers]
        self.table["entry"] = [*entries, leaving_handler(Event.BAD_JUMP)]
        self.table["words"][:-1] = [_words(index, each, width) for index, each in enumerate(instructions)]
        self.preludes = Preludes(
            instructions, self.table, self.refusals, width, partial(_words, 0, width=width)
        )
        self.table["entry"][list(self.refusals)] = leaving_handler(Event.UNSUPPORTED)

    def with_program(self, program: Program) -> "Executable":
        """Other code for the same kernel, which shares its constants."""
        other = Executable(self.image, self.info, program)
        other.banks, other.bank_addresses = self.banks, self.bank_addresses
        return other

    @cached_property
    def stepping_table(self) -> np.ndarray:
        """The same words, but every handler returns to the driver when its instruction is done."""
        table = aligned_copy(self.table)
        table["entry"] = leaving_handler(Event.NONE)
        return table


def _words(index: int, decoded: Decoded, width: int) -> Sequence[int]:
    words = [0] * WORDS
    for at, (kind, number) in enumerate(decoded.words[:GUARD_WORD]):
        is_target = kind == WordKind.TARGET
        word = (number - index) * INSTRUCTION_SIZE if is_target else place_of(kind, number, width)
        words[at] = word & 0xFFFFFFFF
    if decoded.guard:
        words[GUARD_WORD] = place_of(*decoded.guard)
    return words
