"""What a check looks for, and what the code lets it assume."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePath

from warpglass.errors import Error
from warpglass.records.findings import KINDS, TOOLS, Finding, Findings, Place

_COMMENT = re.compile(r"(?://|/\*|#)\s*warpglass\s*:\s*ignore\b([\w\s,-]*)", re.IGNORECASE)
_NOT_IN_MACHINE_CODE = (
    "races between the lanes of one warp",
    "races between an atomic and a plain access to shared memory",
    "missing fences around flags and locks",
    "divergent barriers and invalid masks",
    "overruns from one shared or constant array into the next",
)


@dataclass(frozen=True)
class Options:
    tools: frozenset[str] = TOOLS
    seed: int | None = None
    allows_same_value: bool = False
    suppressions: tuple[tuple[tuple[str, ...], int], ...] = ()  # The last parts of a file's path, and a line.

    @classmethod
    def of(
        cls,
        tools: str | Iterable[str] | None = None,
        seed: int | None = None,
        allow_same_value: bool = False,
        suppress: str | int | Iterable[str | int] = (),
    ) -> "Options":
        named = [tools] if isinstance(tools, str) else list(tools or TOOLS)
        chosen = frozenset(str(each).strip().lower() for each in named)
        if unknown := sorted(chosen - TOOLS):
            raise Error(f"there is no tool {unknown[0]!r}; the tools are {', '.join(sorted(TOOLS))}")
        if seed is not None and not (hasattr(seed, "__index__") and seed >= 0):
            raise Error(f"seed must be a whole number from 0 up, not {seed!r}")
        places = [suppress] if isinstance(suppress, str | int) else suppress
        return cls(chosen, seed, bool(allow_same_value), tuple(map(_suppression, places)))

    def sift(self, findings: Iterable[Finding], unchecked: Iterable[str] = ()) -> Findings:
        """Those that were asked for. One that ended the launch always is."""
        wanted = [each for each in findings if KINDS[each.kind] in self.tools or each.is_fatal]
        kept = Findings((each for each in wanted if not self._suppresses(each)), unchecked)
        kept.suppressed = len(wanted) - len(kept)
        return kept

    def _suppresses(self, finding: Finding) -> bool:
        return not finding.is_fatal and any(self._names(place, finding.kind) for place in finding.places)

    def _names(self, place: Place, kind: str) -> bool:
        if comment := _COMMENT.search(place.excerpt or ""):
            words = re.findall(r"[\w-]+", comment[1].lower())
            if not words or kind in words:
                return True
        path = PurePath(place.file or "").parts
        return any(
            line == place.line and path[len(path) - len(parts) :] == parts
            for parts, line in self.suppressions
        )


def _suppression(place: str | int) -> tuple[tuple[str, ...], int]:
    file, _, line = str(place).strip().rpartition(":")
    if not re.fullmatch(r"\s*[0-9]{1,9}", line):
        raise Error(f"a suppression is FILE:LINE or LINE, not {place!r}")
    return tuple(part for part in PurePath(file.strip()).parts if part != ".."), int(line)


@dataclass(frozen=True)
class Rules:
    """What follows from a kernel's language, its code and its GPU."""

    isa: str
    is_opencl: bool
    has_independent_threads: bool

    @property
    def is_ptx(self) -> bool:
        """In machine code a warp counts as one thread, since __syncwarp is gone."""
        return self.isa == "ptx"

    @property
    def is_lockstep(self) -> bool:
        """Whether code may rely on a warp's lanes keeping step."""
        return not self.is_ptx or not (self.has_independent_threads or self.is_opencl)

    @property
    def unchecked(self) -> tuple[str, ...]:
        return () if self.is_ptx else _NOT_IN_MACHINE_CODE
