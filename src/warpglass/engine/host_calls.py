"""The functions that the driver supplies to device code."""

from collections.abc import Callable

import numpy as np

from warpglass.engine import printf
from warpglass.engine.faults import fault_at
from warpglass.engine.heap import Heap
from warpglass.engine.launch import Execution
from warpglass.engine.state import INSTRUCTION_SIZE, Warp
from warpglass.errors import KernelFault, Unsupported
from warpglass.native.structs import bytes_at
from warpglass.records.asynchronous import RANK_SHIFT
from warpglass.records.execution import (
    CODE_WINDOW,
    CONSTANT_BANK_BYTES,
    CONSTANT_WINDOW,
    HEAP_FUNCTIONS,
    INSTRUCTION_BYTES,
    LOCAL_WINDOW,
    SHARED_WINDOW,
)

_FIRST_ARGUMENT = 4  # Registers, as the ABI has them.
_RETURN_ADDRESS = 20
_LONGEST_STRING = 1 << 16
_BUFFERED_BYTES = 1 << 20


class HostCalls:
    """Output is sorted by block, so that it does not depend on the number of host threads."""

    def __init__(self, execution: Execution, output: Callable[[bytes], None] | None) -> None:
        self._execution = execution
        self._output = output or printf.to_standard_output
        self._printed: list[tuple[int, bytes]] = []
        self._buffered = 0

    def serve(self, warp: Warp) -> None:
        """Carries out the call at which a warp stands. The driver moves the warp on."""
        name = self._execution.listed_at(warp.pc).function
        registers = self._execution.registers(warp)
        for lane in range(registers.shape[1]):
            if warp.active >> lane & 1:
                call = _Call(self._execution, warp, lane, registers[:, lane])
                if name == "vprintf":
                    self._print(call)
                elif name in HEAP_FUNCTIONS and self._execution.heap:
                    _use_heap(self._execution.heap, name, call)
                elif name == "__assertfail":
                    raise call.fault(
                        "assert", f"assertion failed: {call.string(call.pointer(0)).decode(errors='replace')}"
                    )
                else:
                    place = str(call.fault("trap", ""))
                    raise Unsupported(f"warpglass cannot run the device function {name}{place}")

    def flush(self, only_if_full: bool = False) -> None:
        if self._printed and (self._buffered > _BUFFERED_BYTES or not only_if_full):
            printed, self._printed, self._buffered = self._printed, [], 0
            self._output(b"".join(text for _, text in sorted(printed, key=lambda each: each[0])))

    def _print(self, call: "_Call") -> None:
        arguments = call.pointer(2)
        text, count = printf.render(
            call.string(call.pointer(0)),
            lambda offset, size: call.read(arguments + offset, size),
            call.string,
        )
        self._printed.append((call.warp.block.number, text))
        self._buffered += len(text)
        call.registers[_FIRST_ARGUMENT] = count


class _Call:
    """One lane's call."""

    def __init__(self, execution: Execution, warp: Warp, lane: int, registers: np.ndarray) -> None:
        self._execution = execution
        self.warp = warp
        self._lane = lane
        self.registers = registers

    def pointer(self, register: int) -> int:
        return self._pair(_FIRST_ARGUMENT + register)

    def read(self, address: int, size: int) -> bytes:
        data = self._bytes_from(address, size)
        if len(data) < size:
            raise self.fault(
                "out-of-bounds", f"printf or assert read at {address:#x}, which is in no allocation"
            )
        return data

    def string(self, address: int) -> bytes:
        text = self.read(address, 1)
        while b"\0" not in text and len(text) < _LONGEST_STRING:
            text += self._bytes_from(address + len(text), 256) or b"\0"
        return text.partition(b"\0")[0]

    def fault(self, kind: str, what: str) -> KernelFault:
        """Blames the instruction that made the call."""
        launch = self._execution.launch
        index = (self._pair(_RETURN_ADDRESS) - CODE_WINDOW) // INSTRUCTION_BYTES - 1
        return fault_at(
            self._execution,
            self.warp,
            self._lane,
            kind,
            what,
            launch.program + max(index, 0) * INSTRUCTION_SIZE,
        )

    def _pair(self, register: int) -> int:
        return int(self.registers[register]) | int(self.registers[register + 1]) << 32

    def _bytes_from(self, address: int, size: int) -> bytes:
        """Up to `size` bytes at a generic address."""
        launch = self._execution.launch
        window, offset = address & ~0xFFFFFFFF, address & 0xFFFFFFFF
        data = np.empty(0, np.uint8)
        if window == LOCAL_WINDOW:
            data = (
                bytes_at(self.warp.local, launch.local_bytes * launch.width)
                .reshape(-1, launch.width, 4)[:, self._lane]
                .ravel()
            )
        elif window == SHARED_WINDOW:
            data = bytes_at(self.warp.block.shared, launch.shared_bytes)
            offset ^= self.warp.block.rank << RANK_SHIFT
        elif window == CONSTANT_WINDOW:
            bank, offset = divmod(offset, CONSTANT_BANK_BYTES)
            data = self._execution.executable.banks.get(bank, data)
        elif allocation := self._execution.memory.find(address):
            data, offset = allocation.data, address - allocation.address
        return data[offset : offset + size].tobytes()


def _use_heap(heap: Heap, name: str, call: _Call) -> None:
    first = call.pointer(0)
    if name != "free":
        address = heap.allocate(first) if name == "malloc" else heap.allocate(first, call.pointer(2))
        call.registers[_FIRST_ARGUMENT : _FIRST_ARGUMENT + 2] = address & 0xFFFFFFFF, address >> 32
    elif first and not heap.release(first):
        raise call.fault("trap", f"free of {first:#x}, which malloc did not return or which was freed before")
