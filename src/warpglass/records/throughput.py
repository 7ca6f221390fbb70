"""What a run of instructions sustains when every warp of one SM loops over it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Issue:
    """One instruction of one warp, in the chart."""

    clock: int
    scheduler: int
    warp: int
    instruction: int  # An index in the listing.
    pipe: str | None
    start: int  # In its pipe; later than `clock` if it queued.
    clocks: int  # For which it holds the pipe.


@dataclass(frozen=True)
class Steady:
    """Counted over a stretch of the steady state."""

    clocks: int
    executed: Sequence[int]  # By instruction of the listing.
    pipe_busy: Mapping[str, int]  # Clocks, summed over the pipe's copies.
    stalls: Mapping[str, int]  # Warp clocks, by Nsight Compute's names.
    issues: Sequence[Issue]  # With some from before clock 0, which may still hold a pipe.
