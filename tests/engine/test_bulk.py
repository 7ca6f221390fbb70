"""Bulk copies and tensor maps."""

import numpy as np
import pytest
from launching import kernels_of, on

import warpglass as wg
from warpglass.engine.tensor_maps import InvalidTensorMap, encode_tiled

kernel = kernels_of("bulk.cu", ("-arch=sm_90a", "-arch=sm_100a", "-arch=sm_120a"))
WITH_PARAMETER = on("h100", "b200", "rtx5090")
HOPPER_ON = on("h100", "rtx5090")


def numbers(shape, dtype):
    return np.random.default_rng(0).integers(1, 100, shape).astype(dtype)


def coordinates(corner):
    return np.array([*corner[::-1], *[0] * (5 - len(corner))], np.int32)


def cut(array, corner, box, steps=None, fill=0):
    """The box at a corner that may lie outside."""
    margin = 16
    padded = np.pad(array, margin, constant_values=fill)
    steps = steps or [1] * array.ndim
    return padded[
        tuple(slice(margin + c, margin + c + n, s) for c, n, s in zip(corner, box, steps, strict=True))
    ]


def swizzled(tile, span):
    """As the programming guide draws it: in line y of 128 bytes, chunk x moves to x ^ y within the span."""
    if not span:
        return tile
    lines = np.ascontiguousarray(tile).view(np.uint8).reshape(-1, 8, 16)
    y, x = np.indices(lines.shape[:2])
    return lines[y, x ^ y % (span // 16)].reshape(-1).view(tile.dtype).reshape(tile.shape)


def load_box(launch, tensor_map, corner, like):
    out = np.zeros(like.shape, like.dtype)
    args = tensor_map, coordinates(corner), len(corner), out.reshape(-1).view(np.uint8), out.nbytes
    launch(1, 64, args, shared_bytes=out.nbytes + 8, timeout=60)
    return out


@WITH_PARAMETER
@pytest.mark.parametrize(
    ("shape", "dtype", "box", "corner", "steps"),
    [
        ((37,), np.float32, (16,), (28,), None),
        ((9, 48), np.uint8, (4, 32), (-1, -16), None),
        ((9, 8), np.float64, (7, 4), (1, 2), (3, 1)),
        ((3, 5, 24), np.float16, (2, 3, 16), (2, 3, 16), None),
        ((2, 3, 4, 8), np.int32, (2, 2, 2, 4), (0, 1, -1, 4), None),
        ((2, 2, 3, 2, 4), np.int64, (2, 1, 2, 3, 2), (1, 1, 0, 0, 2), None),
    ],
)
def test_a_box_is_loaded_with_zeros_outside(kernel, board, mode, shape, dtype, box, corner, steps):
    array = numbers(shape, dtype)
    if array.ndim == 5:  # Padding five dimensions by a wide margin would be large.
        expected = np.pad(array, [(0, 1)] * 5)[1:3, 1:2, 0:2, 0:3, 2:4]
    else:
        expected = cut(array, corner, box, steps)
    launch = getattr(kernel(board, "load_box"), mode)
    np.testing.assert_array_equal(
        load_box(launch, wg.TensorMap(array, box, steps=steps), corner, expected), expected
    )


@on("h100")
@pytest.mark.parametrize("span", [32, 64, 128])
def test_swizzles_and_nan_fill(kernel, board, mode, span):
    array, box = numbers((20, 64), np.float32), (16, span // 4)
    expected = swizzled(cut(array, (6, 4), box, fill=np.nan), span)
    tensor_map = wg.TensorMap(array, box, swizzle=span, fill_nan=True)
    launch = getattr(kernel(board, "load_box"), mode)
    np.testing.assert_array_equal(load_box(launch, tensor_map, (6, 4), expected), expected)


@HOPPER_ON
def test_a_kernel_makes_its_own_map(kernel, board, mode):
    array, out = numbers((7, 40), np.uint16), np.zeros((4, 32), np.uint16)
    args = np.zeros(128, np.uint8), array, 7, 40, coordinates((4, 16)), out.view(np.uint8)
    getattr(kernel(board, "load_through_own_map"), mode)(1, 32, args, shared_bytes=264, timeout=60)
    np.testing.assert_array_equal(out, swizzled(cut(array, (4, 16), (4, 32)), 64))


@WITH_PARAMETER
@pytest.mark.parametrize(
    ("operation", "dtype"), [(0, np.float32), (1, np.float32), (1, np.float16), (1, np.uint64), (2, np.int32)]
)
def test_a_box_is_stored_or_reduced_up_to_the_edges(kernel, board, mode, operation, dtype):
    width = 32 // np.dtype(dtype).itemsize
    array, tile = numbers((6, 2 * width), dtype), (numbers((8, width), np.int8)[::-1] - 30).astype(dtype)
    expected = array.copy()
    inside = expected[2:, 3 * width // 2 :]
    inside[:] = [lambda old, new: new, np.add, np.minimum][operation](inside, tile[:4, : width // 2])
    tensor_map, corner = wg.TensorMap(array, tile.shape, swizzle=32), coordinates((2, 3 * width // 2))
    args = tensor_map, corner, operation, swizzled(tile, 32).view(np.uint8), tile.nbytes
    getattr(kernel(board, "store_box"), mode)(1, 32, args, shared_bytes=tile.nbytes)
    np.testing.assert_array_equal(array, expected)


@HOPPER_ON
def test_plain_copies_and_reductions(kernel, board, mode):
    values = numbers((40, 260), np.float32)
    out, sums = np.zeros_like(values), np.zeros(260, np.float32)
    getattr(kernel(board, "relay"), mode)(40, 32, (values, out, sums, 1040), shared_bytes=1048, timeout=60)
    np.testing.assert_array_equal(out, values)
    np.testing.assert_array_equal(sums, values.sum(0))


def test_bulk_copies_take_the_time_of_their_bytes_and_predict_undoes_them(kernel, h100):
    def launch(how, size):
        values = numbers(size // 4, np.float32)
        out = np.zeros_like(values)
        args = values, out, np.zeros_like(values), size
        return getattr(kernel("h100", "relay"), how)(1, 32, args, shared_bytes=size + 8), out

    (small, _), (large, _), (predicted, untouched) = (
        launch("profile", 1024),
        launch("profile", 65536),
        launch("predict", 65536),
    )
    device = h100.device
    at_the_port = 64512 * (1 / device.sm_read_bytes_per_clock + 2 / device.sm_write_bytes_per_clock)
    assert at_the_port < large.cycles - small.cycles < 1.5 * at_the_port
    assert predicted.cycles == large.cycles
    assert not untouched.any()


@on("h100")
def test_faults_name_their_cause(kernel, board, mode):
    array = numbers((4, 16), np.float32)
    launch, tensor_map = getattr(kernel(board, "load_box"), mode), wg.TensorMap(array, (4, 8))
    with pytest.raises(wg.KernelFault, match="illegal tensor copy"):
        load_box(launch, tensor_map, (0, 1), array)
    with pytest.raises(wg.KernelFault, match="illegal tensor copy"):
        load_box(launch, tensor_map, (0, 0, 0), array)
    with pytest.raises(wg.KernelFault, match="of shared memory"):
        load_box(launch, tensor_map, (0, 0), array[0])
    with pytest.raises(wg.KernelFault, match=r"offset 256 of the argument in.*\n.*bulk.cu"):
        args = array, np.zeros(68, np.float32), np.zeros(68, np.float32), 272
        getattr(kernel(board, "relay"), mode)(1, 32, args, shared_bytes=280)
    with pytest.raises(wg.KernelFault, match="deadlock"):
        getattr(kernel(board, "wait_for_nothing"), mode)(1, 64, shared_bytes=24, timeout=60)


@on("h100")
def test_warps_get_the_registers_that_others_gave_up(kernel, board, mode):
    out = np.zeros(384, np.int32)
    getattr(kernel(board, "specialised<40>"), mode)(1, 384, (out,), timeout=60)
    assert out.all()
    with pytest.raises(wg.KernelFault, match="deadlock"):  # 48 + 2 * 232 is more than 3 * 168.
        getattr(kernel(board, "specialised<48>"), mode)(1, 384, (out,), timeout=60)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data_type": 16}, "no data type"),
        ({"address": 8}, "multiple of 16"),
        ({"sizes": (0, 4)}, "each dimension"),
        ({"sizes": (1,) * 6}, "1 to 5 dimensions"),
        ({"strides": (24,)}, "each stride"),
        ({"strides": (1 << 40,)}, "each stride"),
        ({"box": (16, 257)}, "1 to 256"),
        ({"box": (3, 4)}, "12 bytes"),
        ({"element_strides": (1, 9)}, "1 to 8"),
        ({"swizzle": 1}, "longer than the swizzle"),
        ({"interleave": 1}, "3 dimensions or more"),
        ({"oob_fill": 1}, "only floating-point"),
    ],
)
def test_encoding_keeps_the_reference_limits(change, message):
    valid = {
        "data_type": 2,
        "address": 256,
        "sizes": (64, 4),
        "strides": (256,),
        "box": (16, 4),
        "element_strides": (1, 1),
    }
    assert len(encode_tiled(**valid)) == 128
    with pytest.raises(InvalidTensorMap, match=message):
        encode_tiled(**valid | change)
