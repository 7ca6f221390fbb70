"""What a launch supplies to a kernel that clang built: __local memory, get_work_dim and printf."""

from collections.abc import Callable
from dataclasses import replace

from warpglass.engine.memory import DeviceMemory
from warpglass.engine.print_buffer import PrintBuffer
from warpglass.errors import LaunchError
from warpglass.records.binary import Field, KernelInfo
from warpglass.records.launch import LaunchShape

_WIDEST_ALIGNMENT = 128  # Of a double16.


class Supplier:
    def __init__(self, info: KernelInfo, memory: DeviceMemory, target: str) -> None:
        self._hidden = info.hidden
        self._locals = [field for field in info.parameters if field.type.space == "local"]
        # On AMD an address in local memory is a plain offset. On NVIDIA the code adds the static bytes.
        self._start = 0 if target.startswith("sm_") else info.shared_bytes
        self._printed = PrintBuffer(memory) if "printf" in info.hidden else None
        self._counts_work_items = any(name.startswith("global_offset") for name in info.hidden)
        self.is_needed = bool(self._locals or self._printed or "work_dim" in info.hidden)

    def complete(self, shape: LaunchShape, parameters: bytes) -> tuple[LaunchShape, bytes]:
        """A __local parameter comes with its size and leaves with its place. A work_dim of 0 is filled in."""
        sizes = [blocks * threads for blocks, threads in zip(shape.grid, shape.block, strict=True)]
        if self._counts_work_items and max(sizes) >> 32:
            raise LaunchError(
                f"an OpenCL launch has under 2^32 work-items along each axis, not {max(sizes):,}"
            )
        if not self.is_needed:
            return shape, parameters
        block = bytearray(parameters)

        def read(field: Field) -> int:
            return int.from_bytes(block[field.offset : field.offset + field.type.size], "little")

        def write(field: Field, value: int) -> None:
            block[field.offset : field.offset + field.type.size] = value.to_bytes(field.type.size, "little")

        end = self._start + shape.shared_bytes
        for field in self._locals:
            size, element = read(field), field.type.element
            if not 0 < size < 1 << 24:
                raise LaunchError(f"parameter '{field.name}': {size:,} bytes of local memory cannot be had")
            end += -end % (
                max(element.size & -element.size, 16) if element and element.size else _WIDEST_ALIGNMENT
            )
            write(field, end)
            end += size
        if "work_dim" in self._hidden and not read(self._hidden["work_dim"]):
            axes = [axis for axis in range(3) if sizes[axis] > 1]
            write(self._hidden["work_dim"], max(axes, default=0) + 1)
        if self._printed:
            write(self._hidden["printf"], self._printed.emptied())
        return replace(shape, shared_bytes=end - self._start), bytes(block)

    def finish(self, output: Callable[[bytes], None] | None) -> None:
        if self._printed:
            self._printed.write_out(output)
