"""What a check looks for, and what the code lets it assume."""

from collections.abc import Iterable
from dataclasses import dataclass

from warpglass.checks.suppressions import Suppression, is_ignored_by_comment
from warpglass.errors import Error
from warpglass.records import vocabulary
from warpglass.records.findings import KINDS, TOOLS, Finding, Findings

_NOT_IN_MACHINE_CODE = (
    "races between the lanes of one warp",
    "races between an atomic and a plain access to shared memory",
    "missing fences around flags and locks",
    "divergent barriers and invalid masks",
    "overruns from one array into the next, in shared memory or constant memory",
)


@dataclass(frozen=True)
class Options:
    tools: frozenset[str] = TOOLS
    seed: int | None = None
    allows_same_value: bool = False
    suppressions: tuple[Suppression, ...] = ()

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
        return cls(chosen, seed, bool(allow_same_value), tuple(map(Suppression, places)))

    def sift(self, findings: Iterable[Finding], unchecked: Iterable[str] = ()) -> Findings:
        """Those that were asked for. One that ended the launch always is."""
        wanted = [each for each in findings if KINDS[each.kind] in self.tools or each.is_fatal]
        kept = Findings((each for each in wanted if not self._suppresses(each)), unchecked)
        kept.suppressed = len(wanted) - len(kept)
        return kept

    def complaints(self) -> list[str]:
        """About each suppression that has had no effect so far."""
        return [each.complaint for each in self.suppressions if each.complaint]

    def _suppresses(self, finding: Finding) -> bool:
        covering = [each for each in self.suppressions if each.covers(finding)]  # Each must hear of it.
        return not finding.is_fatal and (bool(covering) or is_ignored_by_comment(finding))


@dataclass(frozen=True)
class Rules:
    """What follows from a kernel's language, its code and its GPU."""

    isa: str
    is_opencl: bool
    is_amd: bool
    has_independent_threads: bool

    @property
    def words(self) -> vocabulary.Vocabulary:
        if self.is_opencl:
            return vocabulary.OPENCL_ON_AMD if self.is_amd else vocabulary.OPENCL
        return vocabulary.AMD if self.is_amd else vocabulary.CUDA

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
        return () if self.is_ptx else tuple(map(self.words, _NOT_IN_MACHINE_CODE))
