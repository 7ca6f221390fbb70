"""What the host does with device memory. Only `check` listens."""

from typing import TYPE_CHECKING

from warpglass.records.launch import Rows

if TYPE_CHECKING:
    from warpglass.engine.memory import Allocation
    from warpglass.runtime.process import Process


class HostLog:
    process: "Process | None" = None  # Whose calls these are.

    def allocated(self, allocation: "Allocation", is_unwritten: bool) -> None:
        """`is_unwritten`: and only kernels, copies and fills can write it."""

    def restricted(self, allocation: "Allocation", is_read_only: bool) -> None:
        """Kernels may only read it, or else only write it."""

    def freed(self, allocation: "Allocation") -> None:
        """Before it is unmapped."""

    def copied(self, target: Rows, source: Rows | None, reaches_host: bool = False) -> None:
        """Without a source, a fill."""

    def refused(self, call: str, reason: str) -> None:
        """A call has returned an error."""

    def resetting(self) -> None:
        """The program resets the device, which frees all that it has not."""

    def lose_track(self) -> None:
        """Kernels have run unchecked."""
