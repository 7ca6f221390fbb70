"""What the cycle model records inside a window. Times are SM clocks from the first block's start."""

from dataclasses import dataclass

from warpglass.records.table import Table

_COLUMNS = {
    "blocks": "position block x y z sm slot start end divergent idle",
    "issues": "time block warp place scheduler instruction live active enabled pipe pipe_delay pipe_hold",
    "waits": "start length place reason",
    "accesses": "time warp instruction space operation size lanes allocation base cost ideal hits",
    "addresses": "offset",
}


def _check_columns(**tables: Table) -> None:
    for name, table in tables.items():
        if missing := set(_COLUMNS[name].split()) - table.names:
            raise ValueError(f"the table of {name} has no column {min(missing)}")


@dataclass(frozen=True)
class Trace:
    """What was recorded for one followed block. docs/report.md lists the columns."""

    block: int
    sm: int
    # From `start` up to `end`, every issue and wait on the SM is here. They are equal if the SM was already
    # being recorded for another block.
    start: int
    end: int
    issues: Table  # In the order of time. After `end`, only the block's own.
    waits: Table
    accesses: Table  # The block's own.
    addresses: Table  # A row for each lane of each access.

    def __post_init__(self) -> None:
        _check_columns(issues=self.issues, waits=self.waits, accesses=self.accesses, addresses=self.addresses)


@dataclass(frozen=True)
class Capture:
    blocks: Table  # Where and when they ran.
    traces: tuple[Trace, ...]
    # The names behind the tables' numbers.
    reasons: tuple[str, ...]
    spaces: tuple[str, ...]
    operations: tuple[str, ...]
    allocations: tuple[str, ...]
    pipes: tuple[str, ...]
    missing_blocks: tuple[int, ...] = ()  # Asked for, but not in the launch, or not in its sample.

    def __post_init__(self) -> None:
        _check_columns(blocks=self.blocks)
