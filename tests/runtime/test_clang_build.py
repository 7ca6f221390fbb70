"""Whole programs through clang, and the README's main job with nothing of NVIDIA's."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest
from commands import warpglass
from headers import layout_claims

import warpglass as wg
from warpglass.runtime.cudart import calls, structs, texture_structs
from warpglass.toolchain import wheels
from warpglass.toolchain.clang import cuda

ROOT = Path(__file__).parents[2]


def test_the_requirements_are_the_dependencies_without_nvidias():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    listed = (ROOT / "requirements-clang.txt").read_text().splitlines()[1:]
    assert listed == [each.partition(";")[0] for each in wanted if not each.startswith("nvidia")]


def test_the_main_job_runs_with_no_nvidia_software(tmp_path):
    packages, tools = tmp_path / "packages", tmp_path / "bin"
    packages.mkdir()
    tools.mkdir()
    for each in Path(sysconfig.get_path("purelib")).iterdir():
        if not re.search("nvidia|cuda|^warpglass$", each.name):
            (packages / each.name).symlink_to(each)
    (packages / "warpglass").symlink_to(Path(wg.__file__).parent)
    for name in ("gcc", "g++", "as", "ld"):
        (tools / name).symlink_to(shutil.which(name))
    kept = {name: value for name, value in os.environ.items() if re.match("WARPGLASS_|HOME$|XDG_", name)}
    environment = kept | {"PATH": str(tools), "PYTHONPATH": str(packages), "LD_DEBUG": "files"}
    result = subprocess.run(
        [sys.executable, "-S", "-m", "warpglass", "profile", "examples/vector_add.cu"],
        cwd=ROOT,
        env=environment | {"LD_DEBUG_OUTPUT": str(tmp_path / "loaded")},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "All 250000 sums are correct." in result.stdout
    assert "PTX" in result.stdout
    loaded = {
        path
        for log in tmp_path.glob("loaded.*")
        for path in re.findall(r"calling init: (.*)", log.read_text())
    }
    assert any("libc.so" in path for path in loaded)
    assert [path for path in loaded if re.search("libcuda|libnv|/nvidia/", path)] == []


def test_our_headers_have_cudas_values_layouts_and_signatures(tmp_path):
    text = (cuda.HEADERS / "driver_types.h").read_text()
    values = [f"{name} == {value}" for name, value in re.findall(r"(cuda\w+) = (-?\d+)", text)]
    kinds = (
        "DeviceProp FuncAttributes PointerAttributes Memcpy3DParms ResourceDesc TextureDesc ChannelFormatDesc"
    )
    found = {
        f"cuda{name}": getattr(structs, name, None) or getattr(texture_structs, name)
        for name in kinds.split()
    }
    claims = "".join(f'static_assert({claim}, "{claim}");\n' for claim in (*values, *layout_claims(found)))
    # Declaring a C function again with other types is an error.
    declarations = re.sub(
        r"#include .*|#define CUDART_V.*|WG_OR\((?!value).*?\)",
        "",
        (cuda.HEADERS / "cuda_runtime_api.h").read_text(),
    )
    (tmp_path / "a.cpp").write_text(f"#include <cuda_runtime.h>\n{claims}{declarations}")
    for folder in (cuda.HEADERS, wheels.include_folders()[0]):
        result = subprocess.run(
            ["g++", "-fsyntax-only", "-w", f"-I{folder}", tmp_path / "a.cpp"], capture_output=True
        )
        assert result.returncode == 0, result.stderr.decode()
    assert len(values) > 200
    assert set(re.findall(r"\b(cuda\w+)\(", declarations)) <= calls.declared().keys()


@pytest.mark.parametrize("gpu", ["mi210"])
def test_a_hip_program_with_a_c_file(tmp_path, gpu):
    (tmp_path / "offset.h").write_text("#define OFFSET 100\n")
    (tmp_path / "offset.c").write_text('#include "offset.h"\nint offset(void) { return OFFSET; }\n')
    (tmp_path / "main.hip").write_text(r"""#include <hip/hip_runtime.h>
        #include <iostream>
        extern "C" int offset();
        __constant__ int factor;
        template <class F>
        __global__ void fill(int *out, F value) { out[threadIdx.x] = value(threadIdx.x) * factor; }
        int main() {
            int *device, host[4], three = 3, start = offset();
            hipMalloc(&device, sizeof host);
            hipMemcpyToSymbol(HIP_SYMBOL(factor), &three, sizeof three);
            fill<<<1, 4>>>(device, [=] __device__ (int i) { return start + i * STEP; });
            hipMemcpy(host, device, sizeof host, hipMemcpyDeviceToHost);
            std::cout << host[0] << " " << host[3] << " " << hipGetErrorName(hipGetLastError()) << "\n";
        }""")
    result = warpglass("run", "main.hip", "offset.c", "-DSTEP=2", "--gpu", gpu, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "300 318 cudaSuccess\n"), result.stderr


@pytest.mark.parametrize(
    ("source", "code", "message"),
    [
        ("__managed__ int x; int main() {}", 2, "clang has no __managed__ variables"),
        ("#include <thrust/sort.h>\nint main() {}", 2, "warpglass's own headers, and that is not one"),
        ("#include <cufft.h>\nint main() {}", 3, "That is cuFFT"),
    ],
)
def test_what_clang_lacks_is_named(tmp_path, source, code, message):
    (tmp_path / "a.cu").write_text(source)
    result = warpglass("run", "a.cu", "--compiler", "clang", cwd=tmp_path)
    assert result.returncode == code
    assert message in result.stderr
