"""Frees the nodes of knowledge that nobody holds any more, between the driver's rounds."""

import numpy as np

from warpglass.checks.shadow.state import Checker

_LEAST_GARBAGE = 1 << 16  # Nodes.


class Collector:
    def __init__(
        self,
        checker: Checker,
        nodes: np.ndarray,
        teams: np.ndarray,
        strands: np.ndarray,
        held: list[np.ndarray],
        signals: np.ndarray,
    ) -> None:
        """Each of `held` has a row of nodes for each strand."""
        self._checker = checker
        self._nodes, self._teams, self._strands, self._signals = nodes, teams, strands, signals
        self._held = held
        self._free = np.empty(0, np.uint32)
        self._live = 0

    def collect_if_due(self, slots: int) -> None:
        """`slots` have been used."""
        forest = self._checker.forest
        if forest.used - forest.free_count < 2 * self._live + _LEAST_GARBAGE:
            return
        strands = self._strands[: slots * (len(self._strands) // len(self._teams))]
        informed = np.flatnonzero(strands["is_informed"])
        roots = [each[informed] for each in self._held]
        roots += [self._teams["left"][:slots], self._signals["knowledge"][: self._checker.signal_count + 1]]
        is_live = np.zeros(forest.used + 1, bool)
        is_live[0] = True
        reached = np.concatenate([each.ravel() for each in roots])
        for _ in range(forest.depth - 1):
            level = np.zeros_like(is_live)
            level[reached] = True
            is_live |= level
            reached = self._nodes[np.flatnonzero(level)]
        is_live[reached] = True
        self._free = np.flatnonzero(~is_live).astype(np.uint32)
        self._live = forest.used - len(self._free)
        forest.fill(free=self._free.ctypes.data, free_count=len(self._free))
        forest.array("memo")[:] = 0
