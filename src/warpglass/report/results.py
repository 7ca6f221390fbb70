"""The contents of a profile. These fields are also the JSON format: see docs/profiles.md."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from math import prod
from typing import Literal

from msgspec import Struct, field

from warpglass.devices.accuracy import KnownError
from warpglass.devices.occupancy import Occupancy
from warpglass.errors import Error
from warpglass.records.counters import Sample
from warpglass.records.launch import Dim3
from warpglass.report.detail import Detail
from warpglass.report.sections import Section

Kind = Literal["counted", "modelled", "estimated"]
WORTHWHILE = 1.05  # A smaller speedup is within the model's noise.


def weakened(kind: Kind, section: Section, is_sampled: bool, isa: str) -> Kind:
    """Only what is known before a launch stays exact when the rest is scaled up from a sample.

    PTX is not what the GPU runs, so there even the registers, and with them the occupancy, are estimates.
    """
    if section is Section.LAUNCH or not (is_sampled or isa == "ptx"):
        return kind
    return kind if section is Section.OCCUPANCY and kind == "counted" and isa != "ptx" else "estimated"


class UnknownMetric(Error, KeyError):
    """No such metric. Also a KeyError, so that `Mapping.get` works."""

    def __init__(self, name: str, known: Iterable[str] = ()) -> None:
        names = list(known)
        close = [other for other in names if name.lower() in other][:4] or get_close_matches(name, names)
        super().__init__(name)
        self.advice = f" Did you mean {', '.join(close)}?" if close else ""

    def __str__(self) -> str:
        return f"No metric {self.args[0]!r}: it is misspelt, or not modelled.{self.advice}"


class Reading(Struct, frozen=True):
    """A metric's value, and what sort of number it is."""

    value: int | float
    unit: str
    kind: Kind
    section: str  # Nsight Compute's identifier.


class Metrics(Mapping[str, float]):
    """Values by Nsight Compute's names, in base units."""

    def __init__(self, readings: Mapping[str, Reading]) -> None:
        self._readings = readings

    def __getitem__(self, name: str) -> float:
        if name not in self._readings:
            raise UnknownMetric(str(name), self._readings)
        return self._readings[name].value

    def __contains__(self, name: object) -> bool:
        return name in self._readings

    def __iter__(self) -> Iterator[str]:
        return iter(self._readings)

    def __len__(self) -> int:
        return len(self._readings)

    def __repr__(self) -> str:
        return repr(dict(self))


class Counters(Struct, frozen=True):
    """What was counted at one place in the code. `records.counters.Count` defines the fields."""

    executed: int
    active_lanes: int
    enabled_lanes: int
    divergent: int
    predicated: int
    requests: int
    sectors: int
    ideal_sectors: int
    l1_hit_sectors: int
    shared_requests: int
    shared_wavefronts: int
    shared_conflicts: int
    stalls: dict[str, int]  # Warp cycles by state; "selected" is the cycles that issued.
    file: str | None
    line: int | None

    @property
    def warp_cycles(self) -> int:
        """The cost of this place: cycles that warps spent waiting to issue here, or issuing."""
        return sum(self.stalls.values())

    @property
    def excess_sectors(self) -> int:
        """Sectors that perfect coalescing would save."""
        return self.sectors - self.ideal_sectors


class Line(Counters, frozen=True):
    """One source line. Instructions without line information share one whose file and line are None."""

    text: str


class Instruction(Counters, frozen=True):
    """One machine instruction."""

    function: str
    address: int
    opcode: str
    text: str
    is_branch: bool


def culprit(code: Sequence[Instruction], cost: Callable[[Instruction], int]) -> Instruction:
    """The costliest instruction of the costliest line. A line's average would hide one bad access."""
    by_line: Counter[tuple[str | None, int | None]] = Counter()
    for instruction in code:
        by_line[instruction.file, instruction.line] += cost(instruction)
    ((place, _),) = by_line.most_common(1)
    return max((each for each in code if (each.file, each.line) == place), key=cost)


class Board(Struct, frozen=True):
    """The GPU as it was modelled, overrides included."""

    name: str
    title: str
    compute_capability: tuple[int, int]
    sm_count: int
    sm_clock_mhz: float
    memory_bandwidth_gbs: float
    warp_size: int
    max_warps_per_sm: int
    estimated_figures: tuple[str, ...]  # Those that are neither documented nor measured.
    known_error: KnownError | None = None  # Against silicon, if the board has been compared with it.
    isa: str = "sass"  # Of the code that ran: sass, ptx, gcn or r600.
    caches_global: bool = True  # Tesla's caches hold only textures and constants.

    @property
    def is_amd(self) -> bool:
        return self.isa in ("gcn", "r600")


class Bound(Struct, frozen=True):
    """The time that the launch would take if only one resource mattered."""

    resource: str  # dram, l2, crossbar, l1, issue, dispatch, overhead, or pipe_ and the pipe's name.
    title: str
    cycles: float
    work: int = 0  # What it has to get through, in `unit`.
    unit: str = ""  # Empty where there is nothing to count.


class Divergence(Struct, frozen=True):
    """The first time that the lanes of a warp disagreed."""

    block: int  # Blocks number with x fastest.
    warp: int  # Within the block.
    instruction: int  # An index into `instructions`.
    lanes: int  # Those whose guard was true.


class Advice(Struct, frozen=True):
    """One thing to change, and what the launch gains when it is simulated again without that cost."""

    kind: str  # Listed in docs/advice.md.
    title: str
    finding: str  # What was seen, and where.
    change: str
    file: str | None  # None, like the line, where the launch is to change and not the code.
    line: int | None
    instructions: tuple[int, ...]  # Those that bear the cost, as indices into the result's.
    premise: str  # What the second simulation took away. Completes "Simulated again with ...".
    speedup: float | None = None  # The time now over the time then. None if it was not simulated.

    @property
    def is_worthwhile(self) -> bool:
        return self.speedup is not None and self.speedup >= WORTHWHILE


class Result(Struct, frozen=True):
    """Everything known about one modelled launch."""

    kernel_name: str
    mangled_name: str
    board: Board
    grid: Dim3
    block: Dim3
    cycles: int
    seconds: float
    bottleneck: str  # One sentence.
    limited_by: str  # A bound's resource, or one of blocks, tail and latency.
    bounds: tuple[Bound, ...]  # Longest first.
    occupancy: Occupancy
    sms_used: int
    divergent_warps: int
    idle_warps: int  # Ended without touching global, local or shared memory.
    first_divergence: Divergence | None
    stalls: dict[str, int]
    readings: dict[str, Reading] = field(name="metrics")
    lines: tuple[Line, ...]
    instructions: tuple[Instruction, ...]
    sample: Sample | None = None  # Set if the figures were scaled up from some of the blocks.
    advice: tuple[Advice, ...] | None = None  # At most three, the largest gain first. None if not sought.
    detail: Detail | None = None  # What the pictures are drawn from.

    @property
    def kind(self) -> Kind:
        """What sort of number `seconds` is."""
        return self.kind_of("modelled", Section.SPEED_OF_LIGHT)

    def kind_of(self, kind: Kind, section: Section) -> Kind:
        """What becomes here of a figure that is of `kind` in a full profile of machine code."""
        return weakened(kind, section, self.sample is not None, self.board.isa)

    def recorded(self) -> Detail:
        """`detail`, for what cannot do without it."""
        if self.detail is None:
            raise Error(
                "This profile has no detail: it was made with detail=None, or by an earlier version. "
                "Profile the kernel again."
            )
        return self.detail

    @property
    def metrics(self) -> Metrics:
        return Metrics(self.readings)

    @property
    def gpu(self) -> str:
        return self.board.name

    @property
    def blocks(self) -> int:
        return prod(self.grid)

    @property
    def threads(self) -> int:
        return self.blocks * prod(self.block)

    @property
    def warps_per_block(self) -> int:
        return -(-prod(self.block) // self.board.warp_size)

    @property
    def warps(self) -> int:
        return self.blocks * self.warps_per_block


class Group(Struct, frozen=True):
    """Launches that one profile stands for."""

    profile: Result
    launches: int = 1
    modelled: int = 1  # The others only ran, so their time is an estimate.
    total_seconds: float | None = None  # Given when the launches did not all take the profile's time.

    def __post_init__(self) -> None:
        if not 0 <= self.modelled <= self.launches:
            raise ValueError(f"{self.modelled} of {self.launches} launches cannot have been modelled")

    @property
    def seconds(self) -> float:
        """The time of all the launches together."""
        return self.profile.seconds * self.launches if self.total_seconds is None else self.total_seconds

    @property
    def kind(self) -> Kind:
        """What sort of number `seconds` is."""
        return self.profile.kind if self.modelled == self.launches else "estimated"
