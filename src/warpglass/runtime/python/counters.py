"""What the pytest fixture gives a test: the profiles or the findings of the launches in a block."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from warpglass.analysis.profile import Profile
from warpglass.checks.options import Options
from warpglass.errors import Error
from warpglass.records.findings import Findings
from warpglass.report.results import Instruction
from warpglass.runtime.checker import Checker
from warpglass.runtime.launcher import Choice, Profiler
from warpglass.runtime.python.host import Host


class Launches(list[Profile]):
    """A profile for each launch, in order."""

    @property
    def seconds(self) -> float:
        """The modelled time of all of them."""
        return sum(profile.seconds for profile in self._profiles())

    @property
    def bank_conflicts(self) -> int:
        """Passes over shared memory beyond the fewest that the accesses could take."""
        return sum(each.shared_conflicts for each in self._instructions())

    @property
    def sectors_per_request(self) -> float:
        """The average of the worst instruction, since a kernel's average would hide one bad access."""
        return max(
            (each.sectors / each.requests for each in self._instructions() if each.requests), default=0
        )

    @property
    def divergent_branches(self) -> int:
        """How often the lanes of a warp went different ways."""
        return sum(each.divergent for each in self._instructions() if each.is_branch)

    def _instructions(self) -> list[Instruction]:
        return [each for profile in self._profiles() for each in profile.instructions]

    def _profiles(self) -> list[Profile]:
        if not self:  # Or every limit would hold.
            raise Error("no kernel ran to its end in the `with warpglass.profile()` block")
        return self


class Recorder:
    def __init__(self, host: Host) -> None:
        self.gpu = host.cuda.launcher.gpu
        self._host = host

    @contextmanager
    def profile(self) -> Iterator[Launches]:
        """Models every launch in the block, each from cold caches."""
        launches = Launches()
        with self._host.launching_with(Profiler(self.gpu, Choice(count=sys.maxsize), launches.append)):
            yield launches

    @contextmanager
    def check(self, **options: Any) -> Iterator[Findings]:
        """Checks every launch in the block. The list is filled at its end. Keywords are `Kernel.check`'s."""
        chosen = Options.of(**options)
        checker, findings = Checker(self.gpu, chosen, Choice()), Findings()
        with self._host.launching_with(checker):
            yield findings
        if not checker.checked:  # Or it would look clean.
            raise Error("no kernel ran in the `with warpglass.check()` block")
        for complaint in chosen.complaints():
            logging.getLogger("warpglass").warning("%s.", complaint)
        found = checker.take_findings()
        findings[:], findings.unchecked = found, found.unchecked
