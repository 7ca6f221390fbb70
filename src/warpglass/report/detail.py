"""What a profile keeps for its pictures. These fields are also in the JSON format: see docs/report.md."""

from msgspec import Struct

from warpglass.records.capture import Capture


class Excerpt(Struct, frozen=True):
    """Consecutive lines of source."""

    file: str
    first_line: int
    lines: tuple[str, ...]


class Roof(Struct, frozen=True):
    """One kind of work, for the roofline."""

    name: str
    operations: int  # In this launch.
    peak_per_second: float


class PipeLayout(Struct, frozen=True):
    lanes: int
    schedulers: int  # That share one copy.
    work: str = ""  # What it is for, in a few words.


class Layout(Struct, frozen=True):
    """What an SM is made of."""

    schedulers: int
    issue_interval: int
    issue_width: int
    pipes: dict[str, PipeLayout]
    capacity: dict[str, int]  # By the names in an occupancy's `limits`.
    sector_bytes: int
    line_bytes: int
    banks: int
    issues_by_pipe: bool = False
    vliw_slots: int = 1


class Detail(Struct, frozen=True):
    capture: Capture
    layout: Layout
    source: tuple[Excerpt, ...]
    roofs: tuple[Roof, ...]
    warps_by_block_size: tuple[int, ...]  # Resident on an SM, for blocks of 1, 2, 3... warps.
