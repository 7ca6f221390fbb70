"""Small buggy kernels and their mended twins, each with the tool of Compute Sanitizer that should tell."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from warpglass.records.findings import KINDS, Findings
from warpglass.workloads.arrays import Array

if TYPE_CHECKING:
    from warpglass.api.module import Module

_FOLDER = Path(__file__).parent / "kernels"


@dataclass(frozen=True)
class Specimen:
    """A launch of `kernel(int *in, int *out, int n)`. `out` starts as zeros."""

    kernel: str
    tool: str
    bug: str | None  # The kind of finding that a checker owes. None for a mended twin.
    threads: int
    n: int
    set_ints: int  # `in` starts with 0, 1, 2, ... and nothing has written the rest.
    blocks: int
    minimum_sm: int
    source: Path

    @property
    def options(self) -> tuple[str, ...]:
        # An optimised build keeps too little of barriers and masks for synccheck.
        return ("-G",) if self.tool == "synccheck" else ()

    def known_inputs(self) -> Array:
        return np.arange(self.set_ints, dtype=np.int32)

    def check(self, module: "Module", **options: Any) -> Findings:
        """`module` is the compiled `source`."""
        given, out = np.arange(self.n, dtype=np.int32), np.zeros(self.n, np.int32)
        kernel, unset = module.kernel(self.kernel), [given[self.set_ints :]]
        return kernel.check(self.blocks, self.threads, (given, out, self.n), uninitialized=unset, **options)


def _pair(
    file: str,
    name: str,
    bug: str,
    threads: int = 64,
    n: int = 64,
    set_ints: int | None = None,
    blocks: int = 1,
    sm: int = 75,
) -> list[Specimen]:
    launch = blocks, sm, _FOLDER / f"{file}.cu"
    return [
        Specimen(f"{name}_buggy", KINDS[bug], bug, threads, n, n if set_ints is None else set_ints, *launch),
        Specimen(f"{name}_mended", KINDS[bug], None, threads, n, n, *launch),
    ]


_first, _memory, _sync = (partial(_pair, file) for file in ("bugs", "memory_bugs", "sync_bugs"))
_race, _async = (partial(_pair, file, bug="race") for file in ("race_bugs", "async_bugs"))

SPECIMENS: dict[str, Specimen] = {
    specimen.kernel: specimen
    for pair in (
        _first("warp_sum", "race"),
        _first("shuffle_as_fence", "race"),
        _first("barrier_in_bounds_check", "divergent-barrier", n=48),
        _first("syncwarp_mask", "invalid-mask", threads=32),
        _first("cleared_bytes_not_ints", "uninitialized", set_ints=16),
        _first("read_past_end", "out-of-bounds", n=50),
        _first("misaligned_global", "misaligned"),
        _first("vote_as_fence", "race"),
        _first("read_after_write", "race"),
        _first("write_after_read", "race"),
        _first("write_after_write", "race"),
        _first("plain_histogram", "race"),
        _first("shuffle_mask", "invalid-mask", threads=32),
        _first("unset_halo", "uninitialized", set_ints=63),
        _first("unset_accumulator", "uninitialized", set_ints=0),
        _first("read_before_start", "out-of-bounds", n=50),
        _first("write_past_end", "out-of-bounds", n=50),
        _first("atomic_past_end", "out-of-bounds", n=50),
        _first("null_pointer", "out-of-bounds"),
        _first("shared_past_end", "out-of-bounds"),
        _first("misaligned_shared", "misaligned"),
        _memory("one_byte_past_end", "out-of-bounds", n=50),
        _memory("vector_past_end", "out-of-bounds", n=50),
        _memory("grid_without_guard", "out-of-bounds", n=200, blocks=4),
        _memory("rows_for_columns", "out-of-bounds"),
        _memory("variable_past_end", "out-of-bounds"),
        _memory("shared_before_start", "out-of-bounds"),
        _memory("shared_into_neighbour", "out-of-bounds"),
        _memory("local_past_end", "out-of-bounds"),
        _memory("constant_into_neighbour", "out-of-bounds"),
        _memory("misaligned_vector_store", "misaligned"),
        _memory("misaligned_atomic", "misaligned"),
        _memory("heap_past_end", "out-of-bounds", threads=2),
        _memory("heap_after_free", "use-after-free", threads=2),
        _memory("heap_double_free", "invalid-free", threads=1),
        _memory("heap_unset", "uninitialized", threads=2),
        _memory("uncleared_bins", "uninitialized"),
        _memory("unfilled_tile", "uninitialized", n=50),
        _memory("more_lanes_than_warps", "uninitialized"),
        _memory("half_set_word", "uninitialized"),
        _race("tree_sum", threads=128, n=128),
        _race("volatile_warp_sum", threads=32),
        _race("scan_in_place"),
        _race("syncwarp_for_syncthreads"),
        _race("half_warp_sync", threads=32),
        _race("fence_for_barrier"),
        _race("cleared_while_counted"),
        _race("read_while_counted"),
        _race("bytes_and_words"),
        _race("barrier_of_two_warps", threads=96, n=96),
        _race("arrive_before_write"),
        _race("shift_in_place"),
        _race("plain_counter", blocks=4),
        _race("block_index_forgotten", n=128, blocks=2),
        _race("overlapping_tiles", n=80, blocks=4),
        _race("syncthreads_across_blocks", n=128, blocks=2),
        _race("block_scope_atomic", blocks=2),
        _race("bits_of_one_byte", threads=32),
        _race("flag_without_release", threads=1, blocks=2),
        _race("flag_without_acquire", threads=1, blocks=2),
        _race("flag_with_block_fence", threads=1, blocks=2),
        _race("written_after_release", threads=1, blocks=2),
        _race("flag_for_other_threads", n=128, blocks=2),
        _race("last_block_without_fence", blocks=4),
        _race("unlock_without_fence", threads=1, blocks=4),
        _race("two_locks_one_total", threads=1, blocks=4),
        _sync("barrier_on_both_sides", "divergent-barrier"),
        _sync("barrier_in_uneven_loop", "divergent-barrier", n=112),
        _sync("barrier_for_one_warp", "divergent-barrier"),
        _sync("barrier_in_halving_loop", "divergent-barrier"),
        _sync("vote_mask", "invalid-mask", threads=32),
        _sync("mask_of_the_other_half", "invalid-mask", threads=32),
        _sync("full_mask_in_branch", "invalid-mask", threads=32),
        _async("copy_without_wait", sm=80),
        _async("copy_without_commit", sm=80),
        _async("copy_of_the_later_group", sm=80),
        _async("barrier_before_wait", sm=80),
        _async("mbarrier_arrive_before_write", sm=90),
        _async("bulk_load_without_wait", sm=90),
        _async("bulk_store_source_reused", sm=90),
    )
    for specimen in pair
}
