"""The line of the host's code that made the call which is being served."""

from collections.abc import Callable

from warpglass.records.findings import Place
from warpglass.runtime.process import Process


class Callers:
    def current(self, process: Process | None) -> Callable[[str], Place]:
        return Place
