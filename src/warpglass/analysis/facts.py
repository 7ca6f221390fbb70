"""One measured launch, with the sums that metrics and the bottleneck are made of."""

from dataclasses import dataclass
from functools import cached_property

from warpglass.devices.occupancy import Occupancy, warps_per_block
from warpglass.devices.schema import Device
from warpglass.records.binary import KernelInfo
from warpglass.records.counters import Access, Count, Measurement, Space, Stall, Total, Traffic
from warpglass.records.launch import LaunchShape

# On the board these pipes are halves of the one that a report names.
PIPE_HALVES = {"fma": ("fmaheavy", "fmalite"), "cores": ("cores", "extra")}


@dataclass(frozen=True)
class Facts:
    device: Device
    info: KernelInfo
    shape: LaunchShape
    occupancy: Occupancy
    measurement: Measurement
    isa: str = "sass"

    @property
    def cycles(self) -> int:
        return int(self.measurement.cycles)

    @property
    def seconds(self) -> float:
        return self.cycles / (self.device.sm_clock_mhz * 1e6)

    @property
    def overhead_cycles(self) -> float:
        return min(self.device.launch_overhead_ns * self.device.sm_clock_mhz / 1000, self.cycles)

    @property
    def block_warps(self) -> int:
        return warps_per_block(self.device, self.shape.block_threads)

    @property
    def waves(self) -> float:
        return self.shape.blocks / (self.occupancy.blocks_per_sm * self.device.sm_count)

    @property
    def schedulers(self) -> int:
        return self.device.sm_count * self.device.schedulers_per_sm

    @cached_property
    def sms_used(self) -> int:
        return int((self.measurement.sm_blocks > 0).sum())

    @cached_property
    def active_cycles(self) -> int:
        """Summed over SMs."""
        return int(self.measurement.sm_active_cycles.sum())

    @cached_property
    def scheduler_cycles(self) -> int:
        """An estimate of the schedulers' active cycles: each that gets a warp is active as long as its SM."""
        resident = self.measurement.sm_blocks.clip(max=self.occupancy.blocks_per_sm) * self.block_warps
        return int(self.measurement.sm_active_cycles @ resident.clip(max=self.device.schedulers_per_sm))

    @property
    def warp_cycles(self) -> int:
        return int(self.measurement.warp_cycles)

    @cached_property
    def counts(self) -> dict[Count, int]:
        return dict(zip(Count, self.measurement.counts.sum(axis=0).tolist(), strict=True))

    @property
    def executed(self) -> int:
        return self.counts[Count.EXECUTED]

    @property
    def issue_cycles(self) -> int:
        """Summed over schedulers. An issue takes two on a hot clock, and may carry two instructions."""
        return self.stalls[Stall.SELECTED]

    @cached_property
    def stalls(self) -> dict[Stall, int]:
        return dict(zip(Stall, self.measurement.stalls.sum(axis=0).tolist(), strict=True))

    @cached_property
    def totals(self) -> dict[Total, int]:
        return dict(zip(Total, self.measurement.totals.tolist(), strict=True))

    @property
    def dram_bytes(self) -> int:
        return self.totals[Total.DRAM_READ_BYTES] + self.totals[Total.DRAM_WRITE_BYTES]

    @property
    def l2_sectors(self) -> int:
        kinds = (Total.L2_READ_SECTORS, Total.L2_WRITE_SECTORS, Total.L2_ATOMIC_SECTORS)
        return sum(self.totals[kind] for kind in kinds)

    def traffic(self, what: Traffic, *spaces: Space, access: Access | None = None) -> int:
        by_access = self.measurement.traffic[list(spaces), :, what]
        return int((by_access if access is None else by_access[:, access]).sum())

    @cached_property
    def _rows_by_opcode(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, listed in enumerate(self.measurement.listing):
            rows.setdefault(listed.opcode, []).append(row)
        return rows

    @property
    def opcodes(self) -> list[str]:
        return list(self._rows_by_opcode)

    @cached_property
    def jumps(self) -> frozenset[str]:
        """The kernel's opcodes that have a branch target."""
        return frozenset(listed.opcode for listed in self.measurement.listing if listed.is_branch) - {"EXIT"}

    def count(self, what: Count, *opcodes: str) -> int:
        """A counter over the instructions with these opcodes."""
        rows = [row for opcode in opcodes for row in self._rows_by_opcode.get(opcode, ())]
        return int(self.measurement.counts[rows, what].sum()) if rows else 0

    def pipes(self, name: str) -> list[str]:
        """The board's pipes behind one of Nsight Compute's; none if it has no such pipe."""
        return [
            pipe for pipe in dict.fromkeys((name, *PIPE_HALVES.get(name, ()))) if pipe in self.device.pipes
        ]

    def pipe_cycles(self, *pipes: str) -> float:
        """Busy cycles of one copy of these pipes, on average."""
        device = self.device
        copies = device.sm_count * sum(map(device.pipe_copies, pipes))
        return sum(int(self.measurement.pipe_busy_cycles.get(pipe, 0)) for pipe in pipes) / copies
