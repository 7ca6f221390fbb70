"""The block, warp and source line that a picture is of."""

from math import prod

from warpglass.devices.occupancy import whole_number
from warpglass.errors import Error
from warpglass.records.capture import Trace
from warpglass.report.results import Result
from warpglass.report.terms import translate
from warpglass.report.words import series

Row = dict[str, int]


class Focus:
    """What is not given is the first warp that diverges, if that was recorded, or else the first recorded."""

    def __init__(self, result: Result, block: int | None, warp: int | None, line: int | None) -> None:
        self.result = result
        self.detail = result.recorded()
        self.capture = self.detail.capture
        self.width = result.board.warp_size
        self._traces = {trace.block: trace for trace in self.capture.traces}
        split = result.first_divergence
        if block is None:
            block = split.block if split and split.block in self._traces else next(iter(self._traces), 0)
        self.block = self._checked("block", block, result.blocks)
        self.has_chosen_warp = warp is not None
        if warp is None:
            warp = split.warp if split and split.block == block else 0
        self.warp = self._checked("warp", warp, result.warps_per_block)
        self.line = line if line is None else whole_number("The line", line, least=1)

    def say(self, text: str) -> str:
        return translate(text, self.result.board.isa)

    @property
    def trace(self) -> Trace:
        if self.block not in self._traces:
            kept = series(f"{block:,}" for block in self._traces) if self._traces else "none"
            raise Error(
                self.say(f"Block {self.block:,} was not followed (only {kept}). ")
                + f"Profile again with --detail-block {self.block}, or detail=wg.Window([{self.block}])."
            )
        return self._traces[self.block]

    def threads_of(self, warp: int) -> int:
        return min(self.width, prod(self.result.block) - warp * self.width)

    def issues(self) -> list[Row]:
        """The block's, in order. Some can lie in the trace of another that shared its SM."""
        tables = (trace.issues.where(trace.issues["block"] == self.block) for trace in self.capture.traces)
        # The model issues the second access of an AMD instruction by itself, but does not count it.
        code = self.result.instructions
        rows = (row for table in tables for row in table.rows() if code[row["instruction"]].executed)
        return sorted(rows, key=lambda row: row["time"])

    def _checked(self, noun: str, number: int, count: int) -> int:
        if whole_number(f"The {noun}", number) >= count:
            raise Error(self.say(f"There is no {noun} {number:,}: they are numbered 0 to {count - 1:,}."))
        return int(number)
