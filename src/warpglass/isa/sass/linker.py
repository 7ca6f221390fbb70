"""Lays out a binary's functions in one code space, and decodes a kernel with all that it can call."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from warpglass.errors import Unsupported
from warpglass.isa.sass.decode import PLAIN_CONTROL, decode
from warpglass.isa.sass.driver_constants import driver_constants, shared_base
from warpglass.isa.sass.listing import Line, Listing, parse_listing
from warpglass.isa.sass.matrix_shapes import Numerics
from warpglass.records.binary import Binary, KernelInfo
from warpglass.records.execution import (
    CODE_WINDOW,
    HEAP_FUNCTIONS,
    INSTRUCTION_BYTES,
    Decoded,
    Program,
    Role,
    WordKind,
)

_CALLED = re.compile(r"CALL\.ABS\S* `\(([^()\s]+)\)")
_WIDEST_OPERAND = 8  # In registers.
_DRAIN_COUNTER = 5
# A function that the driver supplies: the call itself, then a return as the ABI has it.
_HOST_STUB = Listing(
    (Line(0, "HOSTCALL", PLAIN_CONTROL), Line(INSTRUCTION_BYTES, "RET.ABS.NODEC R20 0x0", PLAIN_CONTROL)),
    {},
)


class Linker:
    """Device functions come first, so that a pointer to one means the same in every kernel."""

    def __init__(self, binary: Binary, variables: Mapping[str, int], exact_tensor_sums: bool = False) -> None:
        self._binary = binary
        self._variables = variables
        self._version = int(re.sub(r"\D", "", binary.target))
        self._numerics = Numerics(self._version, exact_tensor_sums)
        self._functions = {
            name: parse_listing(text) for name, text in binary.listings.items() if name not in binary.kernels
        }
        self._functions.update(dict.fromkeys(self._undefined(), _HOST_STUB))
        self._labels: dict[str, int] = {}
        self._kernel_start = 0
        for name, listing in self._functions.items():
            self._labels.update(_placed(name, listing, self._kernel_start))
            self._kernel_start += len(listing.lines)

    def address_of(self, symbol: str) -> int:
        return self._address(symbol, self._labels)

    def program(self, kernel: KernelInfo) -> Program:
        listing = parse_listing(self._binary.listings[kernel.name])
        own = self._decode(
            kernel.name, listing, self._labels | _placed(kernel.name, listing, self._kernel_start)
        )
        constants = driver_constants(self._version)
        known = {offset + byte for offset, size in constants.values() for byte in range(size)}
        banks = {0, *self._binary.constant_banks, *kernel.constant_banks}
        instructions = tuple(
            _refuse_unknown_constant(decoded, banks, known, kernel.parameter_base)
            for decoded in _with_drains([*self._shared, *own])
        )
        registers = max(_WIDEST_OPERAND, kernel.registers, *map(_reach, instructions))
        uses_heap = any(self._functions.get(name) is _HOST_STUB for name in HEAP_FUNCTIONS)
        base = shared_base(self._version)
        return Program(instructions, self._kernel_start, registers, constants, base, uses_heap)

    @cached_property
    def _shared(self) -> list[Decoded]:
        return [
            each
            for name, listing in self._functions.items()
            for each in self._decode(name, listing, self._labels)
        ]

    def _undefined(self) -> list[str]:
        binary = self._binary
        segments = [
            *binary.constant_banks.values(),
            *(variable.contents for variable in binary.variables.values()),
            *(bank for kernel in binary.kernels.values() for bank in kernel.constant_banks.values()),
        ]
        named = {relocation.symbol for segment in segments for relocation in segment.relocations}
        named.update(name for text in binary.listings.values() for name in _CALLED.findall(text))
        return sorted(named - binary.variables.keys() - binary.listings.keys())

    def _address(self, symbol: str, labels: Mapping[str, int]) -> int:
        if symbol in self._variables:
            return self._variables[symbol]
        # A kernel's address is only ever a token: device code cannot call one.
        index = (
            labels.get(symbol, self._kernel_start)
            if symbol in self._binary.kernels
            else _index(symbol, labels)
        )
        return CODE_WINDOW + index * INSTRUCTION_BYTES

    def _decode(self, name: str, listing: Listing, labels: Mapping[str, int]) -> list[Decoded]:
        return [
            decode(
                line,
                name,
                lambda label: _index(label, labels),
                lambda symbol: self._address(symbol, labels),
                self._numerics,
            )
            for line in listing.lines
        ]


def _reach(decoded: Decoded) -> int:
    """A register past any that the instruction can touch."""
    widest = max(_WIDEST_OPERAND, decoded.schedule.matrix.registers if decoded.schedule.matrix else 0)
    return max((number + widest for kind, number in decoded.words if kind == WordKind.REGISTER), default=0)


def _with_drains(instructions: list[Decoded]) -> list[Decoded]:
    """Code built with -G has no dependence counters: a stall count of zero waits for the instruction's end.

    The cycle model delivers some results late, so such an access gets a counter that the next waits for.
    """
    for index in range(len(instructions) - 1):
        decoded, following = instructions[index : index + 2]
        own = decoded.schedule
        if decoded.role == Role.MEMORY and own.yields and not own.stall and own.write_counter is None:
            waits = replace(following.schedule, wait_mask=following.schedule.wait_mask | 1 << _DRAIN_COUNTER)
            instructions[index] = replace(decoded, schedule=replace(own, write_counter=_DRAIN_COUNTER))
            instructions[index + 1] = replace(following, schedule=waits)
    return instructions


def _placed(name: str, listing: Listing, start: int) -> dict[str, int]:
    return {name: start} | {label: start + index for label, index in listing.labels.items()}


def _index(label: str, labels: Mapping[str, int]) -> int:
    if label not in labels:
        raise Unsupported(f"a reference to {label}, which the binary does not define")
    return labels[label]


def _refuse_unknown_constant(
    decoded: Decoded, banks: set[int], known: set[int], parameter_base: int
) -> Decoded:
    bank, offset = decoded.schedule.constant or (None, 0)
    if bank is not None and bank not in banks:
        return replace(
            decoded, refusal=f"a read of constant bank {bank:#x}, which the binary does not define"
        )
    if bank == 0 and offset < parameter_base and offset not in known:
        return replace(decoded, refusal=f"the driver's constant c[0x0][{offset:#x}]")
    return decoded
