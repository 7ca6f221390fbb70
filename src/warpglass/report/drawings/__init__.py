"""Pictures for the terminal, in ASCII."""

from warpglass.errors import Error
from warpglass.report.drawings.blocks import draw_blocks
from warpglass.report.drawings.focus import Focus
from warpglass.report.drawings.lanes import draw_lanes
from warpglass.report.drawings.memory import draw_memory
from warpglass.report.results import Result

_VIEWS = {"blocks": draw_blocks, "lanes": draw_lanes, "memory": draw_memory}


def draw(result: Result, name: str, block: int | None, warp: int | None, line: int | None) -> str:
    if name not in _VIEWS:
        raise Error(f"There is no view {name!r}: choose from {', '.join(_VIEWS)}.")
    return "\n".join(row.rstrip() for row in _VIEWS[name](Focus(result, block, warp, line)))
