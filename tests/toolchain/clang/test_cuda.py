"""CUDA and HIP kernels through clang. NVIDIA's compiler and headers say what each call should give."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import warpglass as wg
from warpglass.toolchain import kernels
from warpglass.workloads import WORKLOADS

INTRINSICS = Path(__file__).with_name("intrinsics.cu")
RESULTS = {"integers": "i8", "reals": "f8", "halves": "f4", "warps": "i8", "atomics": "i8", "directed": "f8"}
BOARDS = ["h100", "mi210"]


# AMD boards share most of the code, and run the parts that they do not.
KERNELS = {"h100": list(RESULTS), "mi210": ["warps", "atomics"], "hd7970": ["halves"]}


@pytest.fixture(scope="module")
def build(gpu_named):
    @cache
    def build(name, compiler):
        options = [f"-DWITH_{kernel}" for kernel in KERNELS[name]]
        if compiler == "nvidia":  # Without the second build that would read the parameters' types.
            return gpu_named(name).load(kernels.build(INTRINSICS, "sm_90", options=options))
        return gpu_named(name).compile(INTRINSICS, options=options, compiler=compiler)

    return build


@pytest.mark.parametrize(("name", "kernel"), [(name, each) for name in KERNELS for each in KERNELS[name]])
def test_the_device_library_agrees_with_nvidias(build, name, kernel):
    rng = np.random.default_rng(0)
    given = rng.integers(0, 1 << 32, 192, np.uint32), rng.uniform(-10, 10, 128).astype(np.float32)
    ours, theirs = np.zeros((2, 64, 128), RESULTS[kernel])
    build(name, "clang").kernel(kernel).run(1, 64, (ours, *given))
    build("h100", "nvidia").kernel(kernel).run(1, 64, (theirs, *given))
    agrees = np.isclose(ours, theirs, 3e-6, 0) if kernel == "reals" else ours == theirs
    assert theirs.any()
    assert np.flatnonzero(~agrees.all(0)).tolist() == []


@pytest.mark.parametrize("name", ["hd7970"])
def test_reductions_and_scans_agree_with_numpy(gpu_named, name):
    workloads = [each for each in WORKLOADS.values() if each.source.stem == "reductions"]
    module = gpu_named(name).compile(workloads[0].source, compiler="clang")
    for workload in workloads:
        case = workload.prepare(workload.test_size)
        workload.bind(module, case).run(case.grid, case.block, case.args, case.shared_bytes, timeout=60)
        assert (workload.name, case.mismatches()) == (workload.name, [])


@pytest.mark.parametrize("name", BOARDS)
def test_templates_structs_symbols_printf_and_assert(gpu_named, name, capsys):
    source = r"""#include <vector>
    __constant__ float weights[2];
    namespace lib {
    struct Span { const float *data; int size; };
    template <class T, int N> __global__ void pick(T *out, Span span, bool is_loud) {
        assert(span.size > N);
        *out = span.data[N] * weights[1];
        if (is_loud) printf("%s %d %.1f\n", "picked", N, *out);
    }
    }
    int main() { std::vector<int> unused(3); }"""
    module, out = gpu_named(name).compile(source, compiler="clang"), np.zeros(1)
    module.symbol("weights")[:] = 0, 3
    kernel = module.kernel("lib::pick<double, 1 + 1>")
    kernel.run(1, 1, (out, {"data": np.float32([1, 2, 4]), "size": 3}, True))
    assert (out[0], capsys.readouterr().out) == (12, "picked 2 12.0\n")
    with pytest.raises(wg.KernelFault) as caught:
        kernel.run(1, 1, (out, (None, 0), False))
    assert "span.size > N" in str(caught.value) + capsys.readouterr().out
    with pytest.raises(wg.Error, match="no kernel is named 'absent<1>'"):
        module.kernel("absent<1>")


def test_textures_and_surfaces(h100):
    source = """__global__ void k(float *out, cudaTextureObject_t image, cudaSurfaceObject_t surface) {
        out[0] = tex2D<float>(image, 1.5f, 1.5f);
        out[1] = tex2Dgather<float4>(image, 1, 1).y;
        surf2Dwrite(surf2Dread<short>(surface, 2, 0), surface, 0, 1);
    }"""
    out, surface = np.zeros(2, np.float32), h100.surface(np.int16([[1, -2], [3, 4]]))
    image = h100.texture(np.float32([[1, 2], [3, 4]]))
    h100.compile(source, compiler="clang").kernel("k").run(1, 1, (out, image, surface))
    assert out.tolist() == [4, 4]
    assert surface.read().tolist() == [[1, -2], [-2, 4]]


@pytest.mark.parametrize(("name", "width"), [("h100", 32), ("mi210", 64)])
def test_hip_sees_the_whole_wavefront(gpu_named, name, width):
    source = """#include <hip/hip_runtime.h>
    __global__ void k(float4 *out, unsigned long long *lanes) {
        float sum = 1;
        for (int step = warpSize / 2; step; step /= 2) sum += __shfl_xor(sum, step);
        out[hipThreadIdx_x] = 2 * make_float4(1, 2, 3, 4) + sum;
        lanes[hipThreadIdx_x] = __ballot(__lane_id() != 1);
    }"""
    out, lanes = np.zeros((64, 4), np.float32), np.zeros(64, np.uint64)
    gpu_named(name).compile(source, language="hip").kernel("k").run(1, 64, (out, lanes))
    assert (out == np.add([2, 4, 6, 8], width)).all()
    assert lanes.tolist() == [2**width - 3] * 64


@pytest.mark.parametrize(("name", "seen"), [("gtx280", 130), ("hd7970", 600)])
def test_the_source_sees_the_boards_capability(gpu_named, name, seen):
    module = gpu_named(name).compile("__global__ void k(int *x) { *x = __CUDA_ARCH__; }", compiler="clang")
    x = np.zeros(1, np.int32)
    module.kernel("k").run(1, 1, (x,))
    assert (x[0], module.binary.isa) == (seen, "gcn" if name == "hd7970" else "ptx")


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("mi210", {"compiler": "nvidia"}, "only for NVIDIA's GPUs"),
        ("mi210", {"language": "ptx"}, "an AMD GPU cannot run NVIDIA's ptx code"),
        ("hd5650m", {}, "runs OpenCL but not CUDA"),
    ],
)
def test_what_an_amd_board_does_not_take(gpu_named, name, settings, message):
    with pytest.raises(wg.Unsupported, match=message):
        gpu_named(name).compile("", **settings)
