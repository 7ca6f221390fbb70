"""Whole kernels as clang builds them for GCN, CDNA and RDNA."""

from pathlib import Path

import numpy as np
import pytest

import warpglass as wg
from warpglass.workloads.opencl import family

FEATURES = Path(__file__).with_name("features.hip")
BOARDS = ["hd7970", "mi210", "mi300x", "rx7900xtx"]


@pytest.fixture
def kernel(gpu_named, compiled):
    return lambda board, name: compiled(gpu_named(board), FEATURES).kernel(name)


@pytest.mark.parametrize(("board", "width"), [*zip(BOARDS, (64, 64, 64, 32), strict=True), ("rx7900xtx", 64)])
@pytest.mark.parametrize("workload", family.workloads, ids=lambda each: each.name)
def test_the_opencl_kernels_match_their_references(gpu_named, compiled, board, width, workload):
    case = workload.prepare(workload.test_size)
    found = compiled(gpu_named(board, warp_size=width), family.source).kernel(workload.kernel)
    found.run(case.grid, case.block, case.args)
    assert found.executable.program.width == width
    assert not case.mismatches()


def any_floats(rng, type):
    """Of every exponent, and each special value with each other."""
    info, bits = np.finfo(type), f"u{np.dtype(type).itemsize}"
    special = [
        0,
        -0.0,
        1,
        -3,
        np.inf,
        np.nan,
        info.max,
        info.tiny,
        info.smallest_subnormal,
        3 * info.smallest_subnormal,
        2,
    ]
    pairs = np.array(np.meshgrid(special, special), type).reshape(2, -1)
    rest = rng.integers(np.iinfo(bits).max, size=(2, (1 << 16) - pairs.shape[1]), dtype=bits).view(type)
    return np.hstack([pairs, rest])


@pytest.mark.parametrize("board", ["hd7970", "mi210"])
def test_division_is_correctly_rounded(kernel, board):
    rng = np.random.default_rng(1)
    singles, doubles = any_floats(rng, np.float32), any_floats(rng, np.float64)
    with np.errstate(all="ignore"):
        quotients, exact = singles[0] / singles[1], doubles[0] / doubles[1]
        # The HD 7970's code flushes subnormal floats.
        compared = (board != "hd7970") | (abs(np.vstack([singles, quotients])) > np.finfo("f4").tiny).all(
            axis=0
        )
    kernel(board, "divide").run(256, 256, (*singles, *doubles))
    np.testing.assert_array_equal(singles[0][compared], quotients[compared])
    np.testing.assert_array_equal(doubles[0], exact)


@pytest.mark.parametrize("board", BOARDS)
@pytest.mark.parametrize("mode", ["run", "profile"])
def test_lanes_call_different_functions_and_recurse(kernel, board, mode):
    values = np.arange(11, dtype=np.int32)
    getattr(kernel(board, "call"), mode)(1, 11, (values,))
    assert values.tolist() == [0, 2, 1, 6, 3, 10, 8, 14, 21, 18, 55]


@pytest.mark.parametrize("board", BOARDS)
@pytest.mark.parametrize("mode", ["run", "profile"])
def test_packed_records_pass_through_every_space(kernel, board, mode):
    record = np.dtype([("tag", "i1"), ("three", "i4", 3), ("half", "i2")])
    data = np.random.default_rng(2).integers(256, size=64 * record.itemsize, dtype=np.uint8)
    lanes = np.arange(64)
    expected = data.view(record)[(lanes + (lanes + 2) % 5) % 64]
    expected["three"][:, 2] += expected["half"].astype(np.int32) + expected["tag"]
    getattr(kernel(board, "shuffle_records"), mode)(1, 64, (data, 2))
    assert data.tobytes() == expected.tobytes()


@pytest.mark.parametrize("board", BOARDS)
def test_every_work_item_of_odd_shapes_runs_once(kernel, board):
    out = np.zeros((24, 105), np.int32)
    kernel(board, "coordinates").run((2, 3, 4), (7, 5, 3), (out,))
    assert (out == np.arange(1, 25)[:, None]).all()


def test_a_uniform_byte_can_be_the_last_of_its_array(kernel):
    out, found = np.zeros(1, np.int32), kernel("mi210", "read_uniform_byte")
    found.run(1, 1, (np.array([77], np.uint8), out))
    assert out[0] == 77
    assert not any(
        each.listed.opcode.startswith("global_load") for each in found.executable.program.instructions
    )


def test_a_buffer_reads_zeros_and_drops_stores_past_its_end(kernel):
    source, target = np.arange(1, 11, dtype=np.int32), np.full(64, -1, np.int32)
    kernel("mi210", "copy_buffers").run(1, 64, (source, target, 40))
    assert target.tolist() == [*range(1, 11), *[0] * 10, *[-1] * 44]


@pytest.mark.parametrize(
    ("board", "size", "depth", "factors", "sums"),
    [("mi210", 32, 8, "f2", "f4"), ("mi300x", 16, 4, "f8", "f8"), ("rx7900xtx", 16, 16, "f2", "f4")],
)
def test_matrix_instructions_multiply(kernel, gpu_named, board, size, depth, factors, sums):
    rng = np.random.default_rng(3)
    a, b, d = (rng.integers(-9, 10, shape) for shape in ((size, depth), (depth, size), (size, size)))
    result = d.astype(sums)
    product = kernel(board, f"product_{size}x{size}x{depth}")
    product.profile(1, gpu_named(board).device.warp_size, (a.astype(factors), b.astype(factors), result))
    assert (result == a @ b + d).all()


def test_a_fault_names_its_lane_and_line(kernel):
    arguments = np.ones(50, np.float32), np.ones(64, np.float32), np.ones(64), np.ones(64)
    with pytest.raises(wg.KernelFault, match="offset 200 of the argument a") as caught:
        kernel("mi210", "divide").run(1, 64, arguments)
    assert (caught.value.thread, caught.value.line) == ((50, 0, 0), 5)


@pytest.mark.parametrize("board", ["hd7970", "rx7900xtx"])
def test_scratch_is_bounds_checked(kernel, board):
    with pytest.raises(wg.KernelFault, match="out-of-bounds"):
        kernel(board, "fill_scratch").run(1, 1, (np.zeros(1, np.int32), 1000))


def test_an_unknown_opcode_stops_with_its_name(kernel):
    with pytest.raises(wg.Unsupported, match=r"(?s)the opcode v_cubeid_f32.*features\.hip:"):
        kernel("mi210", "unknown").run(1, 1)
