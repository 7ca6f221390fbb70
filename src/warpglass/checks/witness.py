"""A stamp, taken apart for a message."""

from dataclasses import dataclass

from warpglass.checks.shadow.state import (
    AGENT_SHIFT,
    DEMOTED,
    LANE_MASK,
    SCOPE_SHIFT,
    SITE_SHIFT,
    WARP_MASK,
    WARP_SHIFT,
    WRITES,
    Agent,
    Checker,
    Scope,
)
from warpglass.records.launch import Dim3, LaunchShape


@dataclass(frozen=True)
class Witness:
    site: int
    block: int  # In launch order, which keeps the blocks of a cluster together.
    warp: int
    lane: int
    writes: bool = False
    is_strong: bool = False
    agent: Agent = Agent.THREAD

    @classmethod
    def of(cls, stamp: int, checker: Checker) -> "Witness":
        site = (stamp & (1 << checker.block_shift) - 1) >> SITE_SHIFT
        agent = Agent(stamp >> AGENT_SHIFT & 7)
        return cls(
            site=site,
            block=(stamp & (1 << checker.time_shift) - 1) >> checker.block_shift,
            warp=stamp >> WARP_SHIFT & WARP_MASK,
            lane=checker.sites[site].lane if agent == Agent.SIGNALLED else stamp & LANE_MASK,
            writes=bool(stamp & WRITES),
            is_strong=stamp >> SCOPE_SHIFT & 3 != Scope.WEAK and not stamp & DEMOTED,
            agent=agent,
        )

    @property
    def verb(self) -> str:
        return "wrote" if self.writes else "read"

    def distance(self, other: "Witness") -> int:
        """0 within a warp, 1 within a block, and else 2."""
        return 2 if self.block != other.block else int(self.warp != other.warp)

    def block_index(self, shape: LaunchShape) -> Dim3:
        cluster, rank = divmod(self.block, shape.cluster_blocks)
        wide, high, deep = (whole // part for whole, part in zip(shape.grid, shape.cluster, strict=True))
        outer, inner = _unravelled(cluster, (wide, high, deep)), _unravelled(rank, shape.cluster)
        x, y, z = (outer[axis] * shape.cluster[axis] + inner[axis] for axis in range(3))
        return x, y, z

    def thread_index(self, shape: LaunchShape, width: int) -> Dim3:
        return _unravelled(self.warp * width + self.lane, shape.block)


def _unravelled(number: int, extent: Dim3) -> Dim3:
    return number % extent[0], number // extent[0] % extent[1], number // (extent[0] * extent[1])
