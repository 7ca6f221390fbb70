"""Python scripts under `warpglass run` and `warpglass profile`."""

import importlib.metadata
import os
from pathlib import Path

import pytest
from commands import warpglass

import warpglass as wg

SCRIPTS = Path(__file__).parent / "scripts"
INSTALLED = {each.name.replace("_", "-") for each in importlib.metadata.distributions()}


def needs(*packages):
    return pytest.mark.skipif(not INSTALLED.issuperset(packages), reason=f"needs {' and '.join(packages)}")


@pytest.fixture
def script(tmp_path):
    """Runs some lines as a script that can import plain_driver."""

    def run(command, text, *words):
        (tmp_path / "my script.py").write_text(text)
        env = os.environ | {"PYTHONPATH": os.pathsep.join([str(SCRIPTS), os.environ.get("PYTHONPATH", "")])}
        return warpglass(command, "my script.py", *words, cwd=tmp_path, env=env, traceback=True)

    return run


@pytest.fixture
def profiled(tmp_path):
    """The output and the profiles of one of the scripts."""

    def run(name, *arguments):
        saved = tmp_path / "profiles.json"
        result = warpglass("profile", name, "--json", saved, "--", *arguments, cwd=SCRIPTS)
        assert result.returncode == 0 and "passed\n" in result.stdout, result.stderr
        return result.stdout, [group.profile for group in wg.load(saved)]

    return run


def line_of(profile, text):
    (line,) = [each for each in profile.lines if text in each.text]
    assert text in Path(line.file).read_text().splitlines()[line.line - 1] and line.file.endswith(".py")
    return line


def test_a_script_gets_its_arguments_its_folder_and_its_exit_code(script, tmp_path):
    (tmp_path / "beside.py").write_text("CODE = 7")
    result = script(
        "run", "import sys, beside; print(__name__, sys.argv[1:]); sys.exit(beside.CODE)", "--", "-x"
    )
    assert (result.stdout, result.returncode) == ("__main__ ['-x']\n", 7)


def test_an_exception_shows_only_the_scripts_own_frames(script):
    result = script("run", "1 / 0")
    assert result.returncode == 1 and "ZeroDivisionError" in result.stderr
    assert result.stderr.count('File "') == 1


def test_an_unsupported_call_ends_the_work_and_keeps_the_profiles(script, tmp_path):
    text = """from plain_driver import *
import os
os.chdir("/")
launch(3)
print(result() == list(range(0, 96, 3)), cuda.cuIpcGetMemHandle(None, data), cuda.cuCtxSynchronize())
"""
    result = script("profile", text, "--json", "saved.json")
    assert result.returncode == 3 and "cuIpcGetMemHandle" in result.stderr
    assert result.stdout.startswith("True 801 801\n")
    assert [group.launches for group in wg.load(tmp_path / "saved.json")] == [1]


def test_a_fault_that_the_script_ignores_decides_the_exit_code(script):
    result = script("run", "from plain_driver import *; print(launch(100), cuda.cuCtxSynchronize())")
    assert (result.stdout, result.returncode) == ("0 700\n", 1)
    assert "out-of-bounds" in result.stderr


def test_a_script_that_uses_the_kernel_api_simply_runs(script):
    text = """import numpy as np, warpglass as wg
x = np.zeros(1, np.int32)
wg.GPU("t4").compile("__global__ void k(int *x) { *x = 5; }").kernel("k").run(1, 1, [x])
print(x)"""
    result = script("profile", text)
    assert (result.stdout, result.returncode) == ("[5]\n", 0)
    assert "no kernel" not in result.stderr.lower()


@needs("numba-cuda")
def test_numba(profiled):
    _, (profile,) = profiled("numba_kernels.py", "32")
    assert profile.kernel_name == "transpose"
    # Each of 32 warps reads a column, all in one bank.
    assert line_of(profile, "tile[x, y]").shared_conflicts == 32 * 31


@needs("cuda-core")
def test_cuda_core(profiled):
    _, (profile,) = profiled("cuda_core_kernels.py")
    assert line_of(profile, "+= a *").sectors == 3 * 256 // 32


@needs("pycuda")
def test_pycuda(profiled):
    _, (profile, _) = profiled("pycuda_kernels.py")
    assert line_of(profile, "*= data").sectors == 2 * 256 // 32


@needs("triton", "torch")
def test_triton(profiled):
    output, profiles = profiled("triton_kernels.py")
    assert {profile.grid for profile in profiles} == {(118, 1, 1), (2, 1, 1)}  # No trial is among them.
    assert line_of(profiles[0], "tl.load").sectors
    assert sum(line.sectors for line in profiles[0].lines) == 2 * (30000 - 16) * 4 // 32
    assert float(output.split()[1]) == pytest.approx(1e3 * profiles[-1].seconds)


@needs("numba-cuda")
def test_numba_links_its_helpers_for_grid_groups_and_halves(script):
    text = """import numpy as np
from numba import cuda
@cuda.jit
def swap(out, x):
    i = cuda.grid(1)
    x[i] = cuda.fp16.habs(x[i])
    cuda.cg.this_grid().sync()
    out[i] = x[1 - i]
out = np.zeros(2)
swap[2, 1](out, np.float16([-1, -2]))
print(out)"""
    assert script("run", text).stdout == "[2. 1.]\n"


def test_the_scripts_threads_finish_before_the_report(script):
    text = """from plain_driver import *
import concurrent.futures, threading, time
def later():
    time.sleep(0.2)
    cuda.cuCtxSetCurrent(made_by(cuda.cuDevicePrimaryCtxRetain, 0))
    launch(1)
pool = concurrent.futures.ThreadPoolExecutor(thread_name_prefix="idle")
pool.submit(print, "pooled")
threading.Thread(target=later).start()"""
    result = script("profile", text)
    assert result.returncode == 0 and "gather<<<1, 32>>>" in result.stdout


def test_ctrl_c_stops_a_running_kernel(script):
    text = """from plain_driver import *
import signal
signal.signal(signal.SIGALRM, signal.default_int_handler)
spin = PTX.replace(b"ld.global", b"again: atom.global.add.u32 value, [to], 1; bra again; ld.global")
spin = made_by(cuda.cuModuleGetFunction, made_by(cuda.cuModuleLoadData, spin), b"gather")
import plain_driver; plain_driver.kernel = spin
signal.alarm(1)
assert launch(1) == 0"""
    result = script("run", text)
    assert result.returncode == 130 and "Traceback" not in result.stderr


def test_host_memory_and_callbacks_in_the_scripts_own_process(script):
    text = """from plain_driver import *
pinned = made_by(cuda.cuMemAllocHost_v2, ctypes.c_size_t(8))
cuda.cuMemsetD32_v2(pinned, 77, ctypes.c_size_t(2))
show = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_int))(lambda words: print(words[:2]))
print(cuda.cuLaunchHostFunc(None, show, pinned), cuda.cuMemFreeHost(pinned))
print(cuda.cuMemcpyDtoH_v2(pinned.value & 0xFFF, data, ctypes.c_size_t(8)))"""
    assert script("run", text).stdout == "[77, 77]\n0 0\n1\n"


@needs("numba-cuda", "torch")
def test_numba_takes_a_tensor(script):
    text = """import torch
from numba import cuda
@cuda.jit
def count(column):
    column[cuda.grid(1)] = cuda.grid(1) + 1
x = torch.zeros(2, 2, device="cuda")
count[1, 2](x[:, 1])
print(x.tolist(), (x.half() @ x.half()).tolist())"""
    assert script("run", text).stdout == "[[0.0, 1.0], [0.0, 2.0]] [[0.0, 2.0], [0.0, 4.0]]\n"


# Each has a race between lanes of one warp, which only the PTX shows, on the line that says "racy".
RACY_SOURCE = '''SOURCE = """extern "C" __global__ void count(int *total) {
    *total = threadIdx.x;  // racy
}"""
'''
RACY_PYCUDA = f"""import pycuda.autoinit, pycuda.compiler, pycuda.driver
{RACY_SOURCE}
pycuda.compiler.SourceModule(SOURCE, no_extern_c=True).get_function("count")(
    pycuda.driver.mem_alloc(4), block=(2, 1, 1)
)"""
RACY_CUDA_CORE = f"""from cuda.core import Device, LaunchConfig, Program, launch
{RACY_SOURCE}
device = Device()
device.set_current()
stream = device.create_stream()
kernel, total = Program(SOURCE, "c++").compile("cubin").get_kernel("count"), device.allocate(4, stream=stream)
launch(stream, LaunchConfig(grid=1, block=2), kernel, total)
stream.sync()"""
RACY_TRITON = """import torch, triton, triton.language as tl
@triton.jit
def count(total):
    at = tl.arange(0, 32)
    tl.store(total + at // 2, at)  # racy
count[(1,)](torch.zeros(16, dtype=torch.int32, device="cuda"), num_warps=1)"""


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(RACY_PYCUDA, marks=needs("pycuda"), id="pycuda"),
        pytest.param(RACY_CUDA_CORE, marks=needs("cuda-core"), id="cuda.core"),
        pytest.param(RACY_TRITON, marks=needs("triton", "torch"), id="triton"),
    ],
)
def test_check_gets_the_ptx_of_a_librarys_cubin(script, text):
    result, line = script("check", text), text.partition("racy")[0].count("\n") + 1
    assert result.returncode == 1 and f"my script.py:{line}: race" in result.stderr, result.stderr
    assert "incomplete" not in result.stdout + result.stderr
