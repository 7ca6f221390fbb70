"""What `check` finds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar

from warpglass.records.launch import Dim3

# Each kind, with the tool of Compute Sanitizer whose subject it is. Causes come before their likely effects.
KINDS = {
    "out-of-bounds": "memcheck",
    "misaligned": "memcheck",
    "forbidden-access": "memcheck",
    "use-after-free": "memcheck",
    "invalid-free": "memcheck",
    "bad-copy": "memcheck",
    "bad-handle": "memcheck",
    "bad-jump": "memcheck",
    "divergent-barrier": "synccheck",
    "invalid-mask": "synccheck",
    "race": "racecheck",
    "uninitialized": "initcheck",
    "deadlock": "synccheck",
    "assert": "memcheck",
    "trap": "memcheck",
    "timeout": "memcheck",
    "leak": "memcheck",
}
TOOLS = frozenset(KINDS.values())


def printable(text: str) -> str:
    """The user's text, with whatever could steer a terminal or start a new row spelt out."""
    return "".join(c if c.isprintable() else " " if c == "\t" else ascii(c)[1:-1] for c in text)


@dataclass(frozen=True)
class Place:
    """A thread at a line of source. Host code has no thread."""

    action: str  # Completes "thread ... of block ...".
    file: str | None = None
    line: int | None = None
    excerpt: str | None = None
    instruction: str | None = None
    block: Dim3 | None = None
    thread: Dim3 | None = None
    _WHO: ClassVar[str] = "thread {} of block {}"

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.instruction or ""

    @property
    def sentence(self) -> str:
        return f"{self._WHO.format(self.thread, self.block)} {self.action}" if self.thread else self.action


class WorkItemPlace(Place):
    """The same, as OpenCL and AMD say it."""

    _WHO = "work-item {} of work-group {}"


@dataclass(frozen=True)
class Finding:
    kind: str
    summary: str
    places: tuple[Place, ...] = ()  # For a race, the write comes first.
    kernel: str | None = None
    advice: str | None = None
    count: int = 1  # Executions by a warp, or calls by the host.
    is_fatal: bool = False  # The launch ended there.

    @property
    def file(self) -> str | None:
        return self.places[0].file if self.places else None

    @property
    def line(self) -> int | None:
        return self.places[0].line if self.places else None

    @property
    def lines(self) -> tuple[int, ...]:
        return tuple(place.line for place in self.places if place.line)

    @property
    def block(self) -> Dim3 | None:
        return self.places[0].block if self.places else None

    @property
    def thread(self) -> Dim3 | None:
        return self.places[0].thread if self.places else None

    @property
    def identity(self) -> tuple[object, ...]:
        """What repeats of it have in common."""
        places = sorted((each.where, each.action.partition(" ")[0]) for each in self.places)
        return self.kind, self.kernel, *places, self.kernel or self.line or self.summary

    @property
    def headline(self) -> str:
        first = self.summary.partition("\n")[0]
        return f"{self.file}:{self.line}: " * bool(self.line) + f"{self.kind}: {first}"

    @property
    def message(self) -> str:
        """As a compiler would put it."""
        rows = [self.headline, *self.summary.split("\n")[1:]]
        for place in self.places:
            rows.append(f"  {place.sentence}{', at ' * bool(place.where)}{place.where}")
            rows += [f"  {place.line:>5} | {place.excerpt}"] if place.excerpt else []
        tail = [f"in {self.kernel}"] * bool(self.kernel) + [f"{self.count:,} times"] * (self.count > 1)
        rows += [f"  {', '.join(tail)}"] if tail else []
        rows += [f"  note: {self.advice}"] if self.advice else []
        return "\n".join(map(printable, rows))

    def __str__(self) -> str:
        return self.message

    def __repr__(self) -> str:
        return f"<Finding {self.headline}>"


def grouped(findings: Iterable[Finding]) -> list[Finding]:
    """Repeats as one, in the order of KINDS."""
    groups: dict[object, Finding] = {}
    for each in findings:
        first = groups.setdefault(each.identity, replace(each, count=0))
        groups[each.identity] = replace(first, count=first.count + each.count)
    return sorted(groups.values(), key=lambda each: list(KINDS).index(each.kind))


class Findings(list[Finding]):
    """Empty for a correct kernel."""

    def __init__(self, findings: Iterable[Finding] = (), unchecked: Iterable[str] = ()) -> None:
        super().__init__(findings)
        self.unchecked = tuple(unchecked)  # What this code does not let warpglass look for.
        self.suppressed = 0
