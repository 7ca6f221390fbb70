"""The rows that are recorded inside a window, and where they go."""

from typing import Annotated

from warpglass.native.structs import U8, U16, U32, U64, Ptr, Struct

MOST_BLOCK_WARPS = 64
NO_ROW = 0xFF  # As a pipe.


class Placement(Struct):
    position: int  # In the order of starting, which in a sample is not the block's number.
    block: int
    x: U32
    y: U32
    z: U32
    sm: U16
    slot: U8
    has_started: U8
    start: int
    end: int
    # Masks of warps.
    divergent: U64
    idle: U64


class Issued(Struct):
    time: int
    block: int
    live: U64  # Lanes that have not exited,
    active: U64  # those of them that are on this path,
    enabled: U64  # and those of them with a true guard.
    instruction: U32
    pipe_delay: U32  # In a queue.
    pipe_hold: U32
    warp: U8  # In its block.
    place: U8  # On its SM.
    scheduler: U8
    pipe: U8


class Wait(Struct):
    start: int
    length: int
    place: U8
    reason: U8


class Accessed(Struct):
    time: int
    lanes: U64
    base: int  # The lowest address, which the lanes' offsets count from.
    instruction: U32
    cost: U16  # Sectors, or passes through the banks.
    ideal: U16
    hits: U16  # Sectors in L1.
    warp: U8
    space: U8
    operation: U8
    size: U8


class Recorder(Struct):
    """One followed block's rows. Only the host thread that has its SM touches them."""

    position: int
    block: int
    sm: int
    start: int  # After the block's, until it starts.
    end: int
    has_started: int
    sm_issues_left: int  # The whole SM is recorded while this is positive.
    issues: Ptr[Issued]
    issue_count: int
    waits: Ptr[Wait]
    wait_count: int
    wait_limit: int
    accesses: Ptr[Accessed]
    offsets: Ptr[int]  # A warp's width for each access.
    access_count: int
    examples_left: int
    costliest: Ptr[U16]  # By instruction, and then whether shared.
    # What each of the block's warps may still add.
    issues_left: Annotated[Ptr[int], MOST_BLOCK_WARPS]
    accesses_left: Annotated[Ptr[int], MOST_BLOCK_WARPS]


class Stretch(Struct):
    """Blocks that start one after another, and whose places are recorded."""

    first: int
    count: int
    rows: Ptr[Placement]


class Plan(Struct):
    stretches: Ptr[Stretch]
    stretch_count: int
    recorders: Ptr[Recorder]
    recorder_count: int
