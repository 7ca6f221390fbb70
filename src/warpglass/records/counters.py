"""What the cycle model counts in one launch, before any interpretation."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np
from numpy.typing import NDArray

from warpglass.records.capture import Capture


class Index(IntEnum):
    """Members number from zero, so that they index arrays."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[int]) -> int:
        return count


class Stall(Index):
    """The state of a resident warp in one cycle, under Nsight Compute's names."""

    SELECTED = auto()
    NOT_SELECTED = auto()
    WAIT = auto()
    MATH_PIPE_THROTTLE = auto()
    MIO_THROTTLE = auto()
    LG_THROTTLE = auto()
    DISPATCH_STALL = auto()
    SHORT_SCOREBOARD = auto()
    LONG_SCOREBOARD = auto()
    BARRIER = auto()
    MEMBAR = auto()
    BRANCH_RESOLVING = auto()
    NO_INSTRUCTION = auto()
    IMC_MISS = auto()
    SLEEPING = auto()
    DRAIN = auto()
    GMMA = auto()
    TEX_THROTTLE = auto()


class Count(Index):
    """Counted per instruction."""

    EXECUTED = auto()  # By warps, predicated off or not.
    ACTIVE_LANES = auto()  # Predicated off or not.
    ENABLED_LANES = auto()  # Active, with a true guard.
    # Executions in which active lanes disagreed about a branch, an exit or the guard of a memory access.
    DIVERGENT = auto()
    PREDICATED = auto()  # Executions in which they disagreed about any other guard.
    REQUESTS = auto()  # Global or local, with at least one lane enabled.
    SECTORS = auto()
    IDEAL_SECTORS = auto()  # If the distinct bytes were contiguous and aligned.
    L1_HIT_SECTORS = auto()
    SHARED_REQUESTS = auto()
    SHARED_WAVEFRONTS = auto()
    SHARED_CONFLICTS = auto()  # Wavefronts beyond the least that the width needs.
    LOCAL_REQUESTS = auto()
    ATOMIC_REQUESTS = auto()  # In any space.


class Space(Index):
    GLOBAL = auto()
    LOCAL = auto()
    SHARED = auto()
    CONSTANT = auto()
    GENERIC = auto()  # Resolved per lane to one of the others, and counted there.
    TEXTURE = auto()
    SURFACE = auto()


class Access(Index):
    LOAD = auto()
    STORE = auto()
    ATOMIC = auto()
    REDUCTION = auto()  # An atomic whose result is not used.


class Traffic(Index):
    """Counted per space and kind of access."""

    REQUESTS = auto()
    SECTORS = auto()
    L1_HIT_SECTORS = auto()
    WAVEFRONTS = auto()
    CONFLICTS = auto()


class Total(Index):
    """Counted over the whole GPU."""

    DIVERGENT_WARPS = auto()  # Warps with at least one Count.DIVERGENT execution.
    IDLE_WARPS = auto()  # Warps that ended without one enabled global, local or shared access.
    L1_BUSY_CYCLES = auto()  # The data stage that L1 and shared memory share, summed over SMs.
    L2_READ_SECTORS = auto()  # Asked for by SMs.
    L2_READ_HIT_SECTORS = auto()
    L2_WRITE_SECTORS = auto()  # Every one counts as a hit.
    L2_ATOMIC_SECTORS = auto()
    L2_ATOMIC_HIT_SECTORS = auto()
    L2_BUSY_CYCLES = auto()  # Summed over slices.
    L2_BUSIEST_SLICE_CYCLES = auto()
    CROSSBAR_BUSY_CYCLES = auto()  # The busier direction of each SM's port, summed over SMs.
    DRAM_READ_BYTES = auto()
    DRAM_WRITE_BYTES = auto()
    DRAM_BUSY_CYCLES = auto()  # At the sustained rate, averaged over channels.
    LAST_LEVEL_HIT_BYTES = auto()  # L2's reads that the Infinity Cache answered.


@dataclass(frozen=True)
class Listed:
    """One instruction of the listing."""

    function: str
    address: int  # From the start of its function.
    text: str
    opcode: str
    is_branch: bool  # BRA and its kin, CALL, RET and EXIT.
    file: str | None  # The innermost place outside the toolkit's own headers.
    line: int | None


@dataclass(frozen=True)
class Sample:
    """What a prediction rests on."""

    blocks: int
    sms: int
    instructions: int
    uncertainty: float  # Half the width of the interval around the time, as a share of it.


@dataclass(frozen=True)
class Measurement:
    """The outcome of one launch on the cycle model."""

    cycles: int  # With the launch overhead.
    listing: tuple[Listed, ...]
    counts: NDArray[np.int64]  # [instruction, Count]
    stalls: NDArray[np.int64]  # [instruction, Stall]: warp cycles, charged to the instruction that waited.
    traffic: NDArray[np.int64]  # [Space, Access, Traffic]
    totals: NDArray[np.int64]  # [Total]
    pipe_instructions: Mapping[str, int]  # By the device's pipe names.
    pipe_busy_cycles: Mapping[str, int]  # Summed over all copies of the pipe.
    sm_active_cycles: NDArray[np.int64]  # [SM]: with at least one warp resident.
    sm_blocks: NDArray[np.int64]  # [SM]: blocks that ran there.
    warp_cycles: int  # Resident warps summed over cycles, from start and end times. Equals stalls.sum().
    first_divergence: tuple[int, int, int, int] | None  # Block, warp in it, instruction, its enabled lanes.
    sample: Sample | None = None  # Set if the figures are scaled up from one.
    capture: Capture | None = None
