"""Sets a kernel up for the checker."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from warpglass.checks.check import check_launch
from warpglass.checks.ledger import Ledger
from warpglass.checks.options import Options, Rules
from warpglass.checks.sites import Sites
from warpglass.engine.launch import Execution
from warpglass.engine.memory import Allocation, Arena, DeviceMemory
from warpglass.errors import KernelFault, LaunchError
from warpglass.records.binary import Field
from warpglass.records.counters import Listed
from warpglass.records.findings import Findings
from warpglass.records.launch import Watch
from warpglass.toolchain import declarations

if TYPE_CHECKING:
    from warpglass.api.kernel import Kernel


class Examiner:
    """`code` is what runs in `kernel`'s place: its PTX, if that can be had."""

    def __init__(self, kernel: "Kernel", code: "Kernel") -> None:
        self.code = code
        self._kernel = kernel
        self._text: Callable[[str], str] = cache(lambda file: kernel.module.source_text(file) or "")
        self._rows: Callable[[str], list[str]] = cache(lambda file: self._text(file).split("\n"))
        device, executable = kernel.module.gpu.device, code.executable
        rules = Rules.of(
            executable.image.binary.isa, kernel.module.language == "opencl", device.independent_threads
        )
        self._sites = Sites(executable, rules, self._excerpt)

    def examine(
        self, execution: Execution, parameters: bytes, ledger: Ledger, options: Options, watch: Watch
    ) -> tuple[Findings, KernelFault | None]:
        return check_launch(execution, parameters, self._fields, self._sites, ledger, options, watch)

    def _excerpt(self, listed: Listed) -> str | None:
        rows = self._rows(listed.file) if listed.file else []
        return rows[listed.line - 1].strip() or None if listed.line and listed.line <= len(rows) else None

    def _fields(self) -> Sequence[Field]:
        """A whole program's binary does not name its parameters, but its source does."""
        fields = self._kernel.parameters
        if self._kernel.module.has_source:
            return fields
        program, name = self.code.executable.program, self._kernel.info.readable_name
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
