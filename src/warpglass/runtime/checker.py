"""What happens to a program under `check`: to its launches, and to its own use of device memory."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from warpglass.checks.options import Options
from warpglass.records.findings import Finding, Findings, Place, grouped
from warpglass.records.launch import LaunchShape, Rows, Watch
from warpglass.runtime.callers import Callers
from warpglass.runtime.host_log import HostLog
from warpglass.runtime.launcher import Choice, Finished, Launcher

if TYPE_CHECKING:
    from warpglass.api.gpu import GPU
    from warpglass.api.kernel import Kernel
    from warpglass.engine.memory import Allocation

_REFUSALS = {
    "invalid-free": re.compile("Free"),
    "bad-copy": re.compile("Memcpy|Memset|Enqueue(Read|Write|Copy|Fill)Buffer"),
}


class Checker(Launcher):
    """`on_finding` hears of each finding once, however often it repeats."""

    def __init__(
        self,
        gpu: "GPU",
        options: Options,
        choice: Choice,
        on_finding: Callable[[Finding], None] | None = None,
    ) -> None:
        super().__init__(gpu)
        self.log = self.memory_log = _MemoryLog(self)
        self.checked = 0
        self.matched = 0  # Launches that --kernel-name lets through.
        self.unchecked: dict[str, tuple[str, ...]] = {}  # By kernel.
        self._options, self._choice, self._on_finding = options, choice, on_finding
        self._found: dict[object, Finding] = {}
        self._suppressed = 0

    def take_findings(self) -> Findings:
        unchecked = dict.fromkeys(check for checks in self.unchecked.values() for check in checks)
        findings = Findings(self._found.values(), unchecked)
        findings.suppressed, self._suppressed, self._found = self._suppressed, 0, {}
        return findings

    def add(self, finding: Finding) -> None:
        self._keep(self._options.sift([finding]))

    def _keep(self, findings: Findings) -> None:
        self._suppressed += findings.suppressed
        for finding in findings:
            first = self._found.get(finding.identity)
            self._found[finding.identity] = grouped([first, finding])[0] if first else finding
            if self._on_finding and not first:
                self._on_finding(finding)

    def _execute(self, kernel: "Kernel", shape: LaunchShape, parameters: bytes, watch: Watch) -> None:
        choice, place = self._choice, self.matched - self._choice.skip
        matches = choice.names(kernel.info.name, kernel.info.readable_name)
        self.matched += matches
        is_chosen = matches and place >= 0 and (choice.count is None or place < choice.count)
        # The others still run beside the shadow, which must know what they write.
        options = self._options if is_chosen else replace(self._options, tools=frozenset())
        findings, fault = kernel.examine(shape, parameters, watch, options)
        self._keep(findings)
        self.checked += is_chosen
        if is_chosen and findings.unchecked:
            self.unchecked[kernel.info.readable_name] = findings.unchecked
        if fault:
            raise fault
        if is_chosen and choice.kill and place + 1 == choice.count:
            raise Finished


class _MemoryLog(HostLog):
    def __init__(self, checker: Checker) -> None:
        self.finds_leaks = False
        self._checker = checker
        self._ledger = checker.gpu.ledger
        self._callers = Callers()
        self._live: dict[Allocation, Callable[[str], Place]] = {}  # With the call that made each.

    def allocated(self, allocation: "Allocation", is_unwritten: bool) -> None:
        if is_unwritten:
            self._ledger.leave_unwritten(allocation)
        if self.finds_leaks:
            self._live[allocation] = self._callers.current(self.process)

    def restricted(self, allocation: "Allocation", is_read_only: bool) -> None:
        (self._ledger.read_only if is_read_only else self._ledger.write_only).add(allocation)

    def freed(self, allocation: "Allocation") -> None:
        self._live.pop(allocation, None)
        self._ledger.forget(allocation)

    def copied(self, target: Rows, source: Rows | None, reaches_host: bool = False) -> None:
        unwritten = self._ledger.first_unwritten(source) if source and reaches_host else None
        allocation = self._checker.gpu.memory.find(unwritten or 0)
        if unwritten and allocation:
            place = f"byte {unwritten - allocation.address} of an allocation of {allocation.size} bytes"
            self._report(
                "uninitialized", f"a copy to the host read {place}; nothing has written it", "copied"
            )
        if (
            source
            and target.height == source.height == 1
            and 0 < abs(target.address - source.address) < source.width
        ):
            self._report("bad-copy", f"a copy of {source.width} bytes overlaps its own source", "copied")
        self._ledger.write(target, source)

    def refused(self, call: str, reason: str) -> None:
        for kind, names in _REFUSALS.items():
            if names.search(call):
                self._report(kind, f"{call} failed: {reason}", f"called {call}")

    def resetting(self) -> None:
        live, self._live = self._live, {}
        for allocation, place in live.items():
            summary = f"an allocation of {allocation.size} bytes was never freed"
            self._checker.add(Finding("leak", summary, (place("the host allocated it"),)))

    def lose_track(self) -> None:
        self._ledger.lose_track()

    def _report(self, kind: str, summary: str, action: str) -> None:
        self._checker.add(
            Finding(kind, summary, (self._callers.current(self.process)(f"the host {action}"),))
        )
