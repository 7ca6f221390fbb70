"""Decides when a kernel has run for long enough that folding its program will pay."""

from warpglass.engine.image import Executable
from warpglass.records.launch import LaunchShape

# Both are for each instruction of the program.
_FOLDING_SECONDS = 2e-3  # A few times what folding takes once its handlers are cached.
_WARP_SECONDS = 2e-9  # About the least that a warp takes.


class Warming:
    def __init__(self, executable: Executable) -> None:
        self._executable = executable
        self._is_settled = False
        self.seconds = 0.0  # That the kernel has run for.

    def executable_for(self, shape: LaunchShape) -> Executable:
        """The one that such a launch should run. Either gives the same results."""
        if not self._is_settled:
            program = self._executable.program
            length, warps = len(program.instructions), shape.blocks * shape.block_threads // program.width
            if self.seconds + warps * length * _WARP_SECONDS >= length * _FOLDING_SECONDS:
                self.settle()
        return self._executable

    def settle(self, may_fold: bool = True) -> None:
        """Decides now, and for good."""
        from warpglass.engine.folding import folded

        plain = self._executable
        if may_fold and not self._is_settled and not plain.refusals and (program := folded(plain.program)):
            shorter = plain.with_program(program)
            self._executable = plain if shorter.refusals else shorter
        self._is_settled = True
