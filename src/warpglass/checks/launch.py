"""One launch beside its shadow."""

import math
import mmap

import numpy as np

from warpglass.checks import collector
from warpglass.checks.areas import Areas
from warpglass.checks.heap import WatchedHeap
from warpglass.checks.ledger import Ledger
from warpglass.checks.options import Options
from warpglass.checks.shadow import driver
from warpglass.checks.shadow.cells import CELL_BYTES, FINER_CELLS, LIST_BYTES
from warpglass.checks.shadow.state import (
    BACKLOG,
    FANOUT,
    GROUP_RING,
    MOST_REPORTS,
    SCOPES,
    SECTOR,
    SITE_SHIFT,
    Area,
    Cell,
    Checker,
    Pool,
    Postponed,
    Report,
    Signal,
    Strand,
    Team,
)
from warpglass.checks.sites import Sites
from warpglass.engine.launch import Execution
from warpglass.engine.runner import Runner
from warpglass.engine.state import NARROW, Observing
from warpglass.errors import Unsupported
from warpglass.native.library import Library
from warpglass.native.structs import table_of, zeroed
from warpglass.records.launch import Watch

LIBRARY = Library(driver.__name__, "the checker", ("records", "engine", "checks/shadow"))
_FUEL = 1 << 15  # The same in every round, because the order of blocks depends on it.
_THREAD_BITS = 11  # Of a fact's key, for the warp and the lane.
_LEAST_TIME_BITS = 8
_MOST_TIME_BITS = 31
_MOST_NODES = 1 << 26
_MOST_SIGNALS = 1 << 25
_FEW = 1 << 12
_PAGE_ALIGNING_CELLS = math.lcm(mmap.PAGESIZE, CELL_BYTES) // CELL_BYTES
_SHARED_LISTS = 8  # For each sector.


class CheckedRun(Runner):
    """All its tables are mapped for the worst case, and cost memory only where they are used."""

    def __init__(
        self,
        execution: Execution,
        parameters: bytes,
        watch: Watch,
        sites: Sites,
        ledger: Ledger,
        options: Options,
    ) -> None:
        launch, rules = execution.launch, sites.rules
        execution.use_table(sites.chain)
        if options.seed is not None:
            launch.order = _shuffled(execution, options.seed)  # type: ignore[assignment]
        self._heap = None
        if execution.heap and (allocation := execution.memory.find(execution.heap.address)):
            self._heap = execution.heap = WatchedHeap(execution.heap, allocation, ledger, self._wipe)
        super().__init__(execution, watch)

        block_shift = SITE_SHIFT + (len(sites.table) - 1).bit_length()
        block_bits = (launch.blocks - 1).bit_length()
        time_bits = min(63 - block_shift - block_bits, _MOST_TIME_BITS)
        if time_bits < _LEAST_TIME_BITS:
            raise Unsupported(f"warpglass cannot check a launch of this kernel with {launch.blocks:,} blocks")
        marks = sites.bounded(execution, parameters)
        self.checker = checker = Checker.new(
            handlers=execution.executable.table,
            marks=marks,
            sites=sites.table,
            block_shift=block_shift,
            time_shift=block_shift + block_bits,
            latest=(1 << time_bits) - 1,
            finds_races="racecheck" in options.tools,
            lane_mask=63 * rules.is_ptx,
            is_lockstep=rules.is_lockstep,
            needs_all_threads=rules.is_opencl,
            allows_same_value=options.allows_same_value,
            pads_loads=not rules.is_ptx,
            keeps_readers=[
                each or launch.cluster_blocks > 1 for each in (sites.has_flags, sites.has_handshakes)
            ],
            first_shared=0 if execution.executable.info.uses_reserve else launch.shared_base,
            postpones=not sites.has_handshakes and launch.cluster_blocks == 1,
            backlog=table_of(Postponed, BACKLOG),
            random=0
            if options.seed is None
            else int(np.random.default_rng(options.seed).integers(1, 1 << 62)),
            reports=table_of(Report, MOST_REPORTS),
        )
        self._areas = Areas(checker, execution, ledger, sites.written_from(marks))
        self._map_block_slots()
        self._map_knowledge(block_bits)
        checker.worker = worker = self.step_with(LIBRARY.address(driver.step), checker)
        worker.context.fill(
            is_observed=Observing.ALL_STORES if options.allows_same_value else Observing.DESCRIBING,
            on_tiles=LIBRARY.address(driver.see_tiles),
            observer=checker.address,
        )

    def run(self) -> None:
        try:
            super().run()
        finally:
            if self._heap:
                self._heap.close()

    def advance(self, fuel: int, alone: bool) -> bool:
        has_ended = super().advance(_FUEL, alone=True)
        forest = self.checker.forest
        if self.checker.is_overrun or forest.used == forest.capacity:
            name = self.execution.executable.info.readable_name
            raise Unsupported(
                f"{name} synchronises more often than warpglass can check; try a smaller launch"
            )
        if not has_ended:
            self._collector.collect_if_due(self.opened_slots())
        return has_ended

    def reports(self) -> list[Report]:
        return [self.checker.reports[index] for index in range(self.checker.report_count)]

    def _map_block_slots(self) -> None:
        launch = self.execution.launch
        slots, sectors = launch.slot_count, launch.shared_bytes // SECTOR + 2 & ~1
        list_bytes = sectors * _SHARED_LISTS * LIST_BYTES
        stride = sectors * (2 + FINER_CELLS) + list_bytes // CELL_BYTES + 1
        stride += -stride % _PAGE_ALIGNING_CELLS  # Few slots use more than their first page.
        self._teams, self._strands = table_of(Team, slots), table_of(Strand, slots * launch.block_warps)
        self.checker.fill(
            teams=self._teams,
            strands=self._strands,
            shared_areas=table_of(Area, slots),
            shared_pools=table_of(Pool, slots),
            shared_cells=table_of(Cell, slots * stride),
            shared_stride=stride,
            shared_sectors=sectors,
            shared_list_bytes=list_bytes,
        )

    def _map_knowledge(self, block_bits: int) -> None:
        launch, checker = self.execution.launch, self.checker
        nodes = _words(_MOST_NODES + 1, FANOUT)
        signals = table_of(Signal, _MOST_SIGNALS + 1)
        buckets = min(max(1 << (launch.blocks * launch.block_threads).bit_length(), _FEW), _MOST_SIGNALS)
        checker.fill(
            buckets=zeroed(4 * buckets),
            bucket_mask=buckets - 1,
            signals=signals,
            signal_capacity=_MOST_SIGNALS,
        )
        strands = len(self._strands)
        known, scoped = _words(strands, NARROW), _words(3, SCOPES, strands, NARROW)
        checker.fill(
            known=known, scoped=scoped, scope_stride=strands * NARROW, ends=_words(strands, 4, GROUP_RING)
        )
        kind_shift = block_bits + _THREAD_BITS
        checker.forest.fill(
            nodes=nodes.ctypes.data,
            depth=-(-(kind_shift + 3) // 4),
            kind_shift=kind_shift,
            capacity=_MOST_NODES,
        )
        observed, released, _ = scoped
        held = [known, *observed, *released]
        self._collector = collector.Collector(checker, nodes, self._teams, self._strands, held, signals)

    def _wipe(self, address: int, size: int) -> None:
        self._areas.wipe(address, size)


def _words(*shape: int) -> np.ndarray:
    return zeroed(4 * math.prod(shape)).view(np.uint32).reshape(shape)


def _shuffled(execution: Execution, seed: int) -> np.ndarray:
    """Clusters change places only within a wave: kernels that look back need lower blocks to start."""
    size, launch = execution.shape.cluster_blocks, execution.launch
    clusters, wave = launch.blocks // size, max(launch.slot_count // size, 1)
    order = np.argsort(
        np.arange(clusters) // wave + np.random.default_rng([seed, 1]).random(clusters), kind="stable"
    )
    return (order[:, None] * size + np.arange(size)).ravel()
