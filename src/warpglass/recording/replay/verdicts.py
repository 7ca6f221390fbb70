"""What a replay finds."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import TypeVar

import msgspec

from warpglass.errors import Error
from warpglass.probes.measure import Measurements
from warpglass.recording.code import Code
from warpglass.recording.files import Entry, Header
from warpglass.workloads import Kind

Result = TypeVar("Result")

CYCLE_ERROR_GOAL = 0.10  # The mean, on the test set.


class Status(StrEnum):
    AGREES = auto()
    DIFFERS = auto()
    STALE = auto()  # The code or its inputs have changed since, so nothing was compared.
    UNRECORDED = auto()  # It failed on the card.


@dataclass(frozen=True)
class Verdict:
    check: str  # outputs, counts, wavefronts, instructions, sanitizer or probes.
    name: str
    status: Status
    reason: str = ""


def compared(check: str, name: str, differences: Iterable[str]) -> Verdict:
    reason = "; ".join(differences)
    return Verdict(check, name, Status.DIFFERS if reason else Status.AGREES, reason)


def stopped(check: str, name: str, error: Error) -> Verdict:
    """The model did not finish what the card did."""
    return Verdict(check, name, Status.DIFFERS, str(error).partition("\n")[0])


def newest(check: str, entries: list[Entry], code: Code | None, kind: type[Result]) -> Result | Verdict:
    """The latest result for today's code, or why there is none. `code` is None if it is gone."""
    name = entries[-1].subject.name
    if code is None:
        return Verdict(check, name, Status.STALE, "warpglass no longer has it")
    sass = code.sass
    same_sass = [entry for entry in entries if entry.subject.sass == sass]
    if not same_sass:
        return Verdict(check, name, Status.STALE, "its SASS has changed")
    current = [entry for entry in same_sass if entry.subject.recipe == code.recipe]
    if not current:
        return Verdict(check, name, Status.STALE, "its inputs have changed")
    return latest(check, current, kind)


def latest(check: str, entries: list[Entry], kind: type[Result]) -> Result | Verdict:
    subject = entries[-1].subject
    found = [entry.result for entry in entries if not entry.failure]
    if not found:
        return Verdict(check, subject.name, Status.UNRECORDED, entries[-1].failure or "")
    try:
        return msgspec.convert(found[-1], kind)
    except msgspec.ValidationError as error:
        raise Error(f"the recording of {subject.key} is damaged: {error}") from None


@dataclass(frozen=True)
class Cycles:
    """One launch's duration."""

    name: str
    kind: Kind
    set: str  # fit or test.
    # "small" or "realistic" as Nsight Compute timed them. "events" where only events did, which add a few
    # microseconds of their own.
    group: str
    recorded: float
    modelled: float
    sm_clock_mhz: float
    is_sampled: bool

    @property
    def error(self) -> float:
        return self.modelled / self.recorded - 1


def mean_error(launches: Iterable[Cycles]) -> float:
    return statistics.fmean(abs(launch.error) for launch in launches)


@dataclass
class Judgement:
    header: Header
    board: str
    verdicts: list[Verdict] = field(default_factory=list)
    cycles: list[Cycles] = field(default_factory=list)
    probes: Measurements | None = None  # They are for fitting, and are not judged.

    @property
    def compared_anything(self) -> bool:
        return bool(self.cycles) or any(
            each.status in (Status.AGREES, Status.DIFFERS) for each in self.verdicts
        )

    def failures(self) -> list[str]:
        """Empty if the model meets every goal, on what could be compared."""
        found = [
            f"{each.check} of {each.name}: {each.reason}"
            for each in self.verdicts
            if each.status is Status.DIFFERS
        ]
        # Apart, so that small launches, which are mostly overhead, cannot hide an error in the others.
        for group in ("small", "realistic"):
            launches = [each for each in self.cycles if (each.set, each.group) == ("test", group)]
            if launches and (error := mean_error(launches)) > CYCLE_ERROR_GOAL:
                found.append(
                    f"cycles of the test set at {group} sizes: the mean error is {error:.1%}, "
                    f"above {CYCLE_ERROR_GOAL:.0%}"
                )
        return found
