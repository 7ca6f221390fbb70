"""The stated limits on device memory, grids and files."""

import resource

import numpy as np
import pytest

import warpglass as wg

SOURCE = """
extern "C" __global__ void mark(char *bytes, size_t step) { bytes[threadIdx.x * step] = threadIdx.x + 1; }
"""


@pytest.fixture(scope="module")
def mark():
    return wg.GPU("h100").compile(SOURCE).kernel("mark")


@pytest.mark.parametrize("mode", ["run", "profile", "predict"])
def test_eighty_gigabytes_cost_only_what_is_touched(mark, mode):
    memory, size = mark.module.gpu.memory, 80 * 10**9
    launch, step = getattr(mark, mode), size // 32
    launch(1, 32, (np.zeros(32, np.int8), np.uint64(1)))  # Loads all that the launch needs.
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    allocation = memory.allocate(size)
    try:
        launch(1, 32, (allocation.data.view(np.int8), np.uint64(step)))
        assert allocation.data[::step].tolist() == ([0] * 32 if mode == "predict" else list(range(1, 33)))
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 300 << 10  # In KiB.
        with pytest.raises(wg.OutOfMemory, match="cannot allocate 10,000,000,000 bytes"):
            memory.allocate(10**10)
    finally:
        memory.release(allocation)


@pytest.mark.parametrize(("grid", "axis"), [(1 << 31, "x"), ((1, 65536), "y"), ((1, 1, 1 << 70), "z")])
def test_too_large_a_grid_is_refused(mark, grid, axis):
    with pytest.raises(wg.LaunchError, match=f"Grid dimension {axis} is too large"):
        mark.run(grid, 32, (np.zeros(32, np.int8), np.uint64(1)))


@pytest.mark.parametrize("mode", ["run", "profile"])
def test_the_largest_grid_starts_and_can_be_stopped(mark, mode):
    with pytest.raises(wg.KernelFault, match="timeout"):
        getattr(mark, mode)((2**31 - 1, 65535, 65535), 32, (np.zeros(32, np.int8), np.uint64(1)), timeout=0.2)


@pytest.mark.parametrize("suffix", [".cu", ".cl", ".ptx", ".cubin", ".toml"])
def test_too_large_a_file_is_refused_unread(h100, tmp_path, suffix):
    path = tmp_path / f"huge{suffix}"
    with path.open("wb") as file:
        file.truncate((256 << 20) + 1)
    with pytest.raises(wg.Error, match="larger than the limit of 256 MiB"):
        wg.GPU(path) if suffix == ".toml" else h100.compile(path)
