"""The part of a launch that is recorded in detail."""

from collections.abc import Sequence
from dataclasses import dataclass

from warpglass.devices.occupancy import whole_number
from warpglass.errors import LaunchError

MOST_BLOCKS = 8
MOST_ISSUES = 1 << 16  # For all blocks together, which keeps a page under 5 MB.
_DEFAULT_ISSUES = 4096


@dataclass(frozen=True)
class Window:
    """Blocks to follow, and for each a stretch of time on its SM."""

    # Numbered in launch order. By default all of up to MOST_BLOCKS, or else the first, middle and last.
    blocks: Sequence[int] = ()
    start: int = 0  # Cycles after the block's start.
    issues: int = _DEFAULT_ISSUES  # Instructions of the whole SM. The block's own go on for as many again.

    def __post_init__(self) -> None:
        given = self.blocks if isinstance(self.blocks, Sequence) else [self.blocks]
        if len(given) > MOST_BLOCKS:
            raise LaunchError(f"A window follows at most {MOST_BLOCKS} blocks, not {len(given):,}.")
        blocks = tuple(dict.fromkeys(whole_number("A block to follow", each) for each in given))
        object.__setattr__(self, "blocks", blocks)
        whole_number("The window's start", self.start)
        whole_number("The window's issues", self.issues, least=1)
        if max(len(blocks), 1) * self.issues > MOST_ISSUES:
            raise LaunchError(
                f"A window holds at most {MOST_ISSUES:,} issues for all its blocks together, "
                f"not {max(len(blocks), 1) * self.issues:,}."
            )


DEFAULT_WINDOW = Window()
