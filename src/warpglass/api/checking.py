"""Sets a kernel up for the checker."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from warpglass.api.supplied import Supplier
from warpglass.checks.check import check_launch
from warpglass.checks.ledger import Ledger
from warpglass.checks.options import Options, Rules
from warpglass.checks.sites import Sites
from warpglass.engine.image import Executable, Image
from warpglass.engine.launch import Execution
from warpglass.engine.memory import Allocation, Arena, DeviceMemory
from warpglass.errors import CompileError, KernelFault, LaunchError, Unsupported
from warpglass.records.binary import Field, KernelInfo
from warpglass.records.counters import Listed
from warpglass.records.execution import HEAP_FUNCTIONS
from warpglass.records.findings import Findings
from warpglass.records.launch import LaunchShape, Watch
from warpglass.toolchain import declarations, ptx

if TYPE_CHECKING:
    from warpglass.api.kernel import Kernel

_log = logging.getLogger("warpglass")
_SUPPLIED = {*HEAP_FUNCTIONS, "vprintf", "__assertfail"}
_VIRTUAL_TABLE = "_ZTV"


class Examiner:
    def __init__(self, kernel: "Kernel") -> None:
        self._kernel = kernel
        self._gpu = gpu = kernel.module.gpu
        self._code = code = _from_ptx(kernel) or kernel.executable
        self._supplier = Supplier(code.info, gpu.memory, code.image.binary.target)
        self._text: Callable[[str], str] = cache(lambda file: kernel.module.source_text(file) or "")
        self._rows: Callable[[str], list[str]] = cache(lambda file: self._text(file).split("\n"))
        is_opencl, is_amd = kernel.module.language == "opencl", gpu.device.vendor == "AMD"
        rules = Rules(code.image.binary.isa, is_opencl, is_amd, gpu.device.independent_threads)
        self._sites = Sites(code, rules, self._excerpt)

    def examine(
        self,
        set_up: Callable[[LaunchShape, bytes], Execution],
        shape: LaunchShape,
        parameters: bytes,
        watch: Watch,
        options: Options,
    ) -> tuple[Findings, KernelFault | None]:
        """The limits and the occupancy are the kernel's own, whatever code runs in its place."""
        gpu, own = self._gpu, set_up(shape, parameters)
        shape = replace(own.shape, shared_bytes=int(shape.shared_bytes))
        shape, parameters = self._supplier.complete(shape, self._repacked(parameters))
        execution = Execution(self._code, gpu.device, gpu.workspace, shape, own.occupancy, parameters)
        try:
            return check_launch(execution, parameters, self._fields, self._sites, gpu.ledger, options, watch)
        finally:
            self._supplier.finish(watch.output)

    def _repacked(self, parameters: bytes) -> bytes:
        """Code for another vendor's GPU lays them out in another way."""
        own, other = self._kernel.info, self._code.info
        if self._code.image.binary.target.startswith("sm_") == self._gpu.device.target.startswith("sm_"):
            return parameters
        packed = bytearray(other.parameter_bytes)
        hidden = [(field, other.hidden[name]) for name, field in own.hidden.items() if name in other.hidden]
        for old, new in [*zip(own.parameters, other.parameters, strict=True), *hidden]:
            size = min(old.type.size, new.type.size)
            packed[new.offset : new.offset + size] = parameters[old.offset : old.offset + size]
        return bytes(packed)

    def _excerpt(self, listed: Listed) -> str | None:
        rows = self._rows(listed.file) if listed.file else []
        return rows[listed.line - 1].strip() or None if listed.line and listed.line <= len(rows) else None

    def _fields(self) -> Sequence[Field]:
        """A whole program's binary does not name its parameters, but its source does."""
        fields = self._kernel.parameters
        if len(fields) == len(self._code.info.parameters):
            pairs = zip(fields, self._code.info.parameters, strict=True)
            fields = tuple(replace(field, offset=placed.offset) for field, placed in pairs)
        if self._kernel.module.has_source:
            return fields
        program, name = self._code.program, self._kernel.info.readable_name
        files = dict.fromkeys(
            each.listed.file for each in program.instructions[program.entry :] if each.listed.file
        )
        found = {
            tuple(each) for file in files for each in declarations.parameter_names(self._text(file), name)
        }
        fitting = [each for each in found if len(each) == len(fields)]
        if len(fitting) != 1:
            return fields
        return [Field(name, field.offset, field.type) for name, field in zip(fitting[0], fields, strict=True)]


def _from_ptx(kernel: "Kernel") -> Executable | None:
    """The kernel as its PTX has it, unless there is none or only the machine code can run."""
    own, images, name = kernel.executable.image, kernel.module.checked_images, kernel.info.name
    try:
        if own not in images:
            images[own] = None
            images[own] = _image_from_ptx(own, kernel.module.gpu.exact_tensor_sums)
        image = images[own]
        if image is None or name not in image.binary.kernels:
            return None
        code = Executable(image, image.binary.kernels[name])
    except (Unsupported, CompileError) as error:
        _log.debug("%s cannot be checked in PTX: %s", name, error)
        return None
    if own.binary.isa == "ptx":
        return code
    if own.binary.isa != "sass" and _data_sizes(code.info) != _data_sizes(kernel.info):
        _log.debug("%s cannot be checked in PTX: its data has other sizes there", name)
        return None
    called = {each.listed.function for each in code.program.instructions if each.listed.opcode == "HOSTCALL"}
    if code.refusals or not called <= _SUPPLIED:
        _log.debug("%s cannot be checked in PTX: %s", name, {*code.refusals.values(), *called})
        return None
    return code


def _data_sizes(info: KernelInfo) -> list[int]:
    """Of each value, or of what a pointer leads to. size_t has 4 bytes on TeraScale, and 8 in PTX."""
    types = (each.type.element if each.type.kind == "pointer" else each.type for each in info.parameters)
    return [each.size if each else 0 for each in types]


def _image_from_ptx(own: Image, exact_tensor_sums: bool) -> Image | None:
    binary = own.binary
    found = binary.ptx() if binary.ptx else binary if binary.isa == "ptx" else None
    if found is None:
        return None
    # The address of a function differs between the two, and the host may read one from a variable.
    # A cubin may hold it as a mere number, so the PTX is asked too.
    pointing = [
        name
        for code in (binary, found)
        for name, variable in code.variables.items()
        if name in binary.variables
        and any(each.symbol not in code.variables for each in variable.contents.relocations)
    ]
    if binary.isa != "ptx" and not all(name.startswith(_VIRTUAL_TABLE) for name in pointing):
        return None
    is_same_vendor = binary.isa in ("sass", "ptx")
    return Image(ptx.unoptimised(found), own.memory, own if is_same_vendor else None, exact_tensor_sums)


def leave_unwritten(memory: DeviceMemory, ledger: Ledger, views: Sequence[np.ndarray]) -> None:
    """Has parts of the arguments, which are mapped now, count as never written."""
    mapped = [each for each in memory if Arena.ARGUMENTS <= each.address < Arena.VARIABLES]
    for view in [views] if isinstance(views, np.ndarray) else views:
        is_array = isinstance(view, np.ndarray)
        owner = next(filter(partial(_holds, view), mapped), None) if is_array else None
        if is_array and not view.size:
            continue
        if owner is None or not (view.flags.c_contiguous or view.flags.f_contiguous):
            raise LaunchError(
                "`uninitialized` takes arrays among the arguments, or contiguous slices of them"
            )
        if owner not in ledger.written:
            ledger.leave_unwritten(owner)
            ledger.written[owner].fill(0, owner.size, True)
        start = view.ctypes.data - owner.data.ctypes.data
        ledger.written[owner].fill(start, start + view.nbytes, False)


def _holds(view: np.ndarray, allocation: Allocation) -> bool:
    return 0 <= view.ctypes.data - allocation.data.ctypes.data <= allocation.size - view.nbytes
