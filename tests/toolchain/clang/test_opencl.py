"""Building OpenCL programs, and calling their kernels."""

import numpy as np
import pytest
from commands import warpglass

import warpglass as wg
from warpglass.toolchain.clang import tool
from warpglass.toolchain.clang.unit import Unit
from warpglass.workloads.opencl import family

ONE_OF_EACH_FAMILY = ["hd5650m", "hd6970", "h100"]  # GCN and later are in isa/amd/test_programs.py.
ADD = "kernel void add(global int *x) {\n    x[get_global_id(0)] += STEP;\n}\n"


def assembly(source, target, tmp_path):
    return Unit(tmp_path / "a.cl", source, tmp_path, "opencl", target).compile()


@pytest.mark.parametrize("name", ONE_OF_EACH_FAMILY)
def test_the_workloads_agree_with_numpy(gpu_named, name):
    module, wrong = gpu_named(name).compile(family.source), {}
    for workload in family.workloads:
        case = workload.prepare(workload.test_size)
        module.kernel(workload.kernel).run(case.grid, case.block, case.args, timeout=60)
        wrong[workload.name] = case.mismatches()
    assert len(wrong) >= 20
    assert {kernel: texts for kernel, texts in wrong.items() if texts} == {}


@pytest.mark.parametrize(
    ("target", "offsets"), [("redwood", [0, 4, 16, 48, 52]), ("gfx90a", [0, 8, 16, 48, 56])]
)
def test_parameters_come_from_the_compiler(target, offsets, tmp_path):
    source = """typedef struct { char tag; float3 at; } Point;
        #define POINTER(space) space float *
        kernel void k(POINTER(global) out, uchar c, Point p,
                      POINTER(local) work, POINTER(constant) table) {}"""
    fields = assembly(source, target, tmp_path).kernels["k"].parameters
    assert [field.name for field in fields] == ["out", "c", "p", "work", "table"]
    assert [field.type.space for field in fields] == ["global", "private", "private", "local", "constant"]
    assert [field.offset for field in fields] == offsets
    assert [(member.name, member.offset) for member in fields[2].type.fields] == [("tag", 0), ("at", 16)]


def test_local_arguments_lie_apart_from_each_other_and_from_variables(board):
    source = """kernel void k(global int *out, local char *a, local int4 *b) {
        volatile local int own[3];
        own[2] = 1; a[0] = a[2] = 2; b[0] = 3; own[0] = 4;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[0] = own[2], out[1] = a[0] + a[2], out[2] = b[0].x + b[0].w, out[3] = own[0];
    }"""
    out, kernel = np.zeros(4, np.int32), board.compile(source, language="opencl").kernel("k")
    kernel.run(1, 1, (out, wg.local(3), wg.local(16)))
    assert out.tolist() == [1, 4, 6, 4]
    with pytest.raises(wg.LaunchError, match=r"parameter 'a'.*expected warpglass.local\(bytes\)"):
        kernel.run(1, 1, (out, out, wg.local(16)))
    with pytest.raises(wg.LaunchError, match=r"shared memory|local memory"):
        kernel.run(1, 1, (out, wg.local(1 << 20), wg.local(16)))


def test_a_changed_header_compiles_again_and_lines_are_kept(h100, tmp_path):
    file, x = tmp_path / "ä b.CL", np.zeros(32, np.int32)
    file.write_bytes(b'\xef\xbb\xbf#include "step.h" // \xe9\r\n' + ADD.replace("\n", "\r\n").encode())
    for step in (1, 20):
        (tmp_path / "step.h").write_text(f"\ufeff#define STEP {step}\r\n")
        profile = h100.compile(file).kernel("add").profile(1, 32, (x,))
    assert x.tolist() == [21] * 32
    assert (str(file), 3) in {(line.file, line.line) for line in profile.lines}


def test_options_and_the_log(h100):
    source = f"#warning look\n{ADD}"
    assert (
        "source.cl:1:2: warning: look"
        in h100.compile(source, language="opencl", options=["-D", "STEP=1"]).log
    )
    assert h100.compile(source, language="opencl", options=["-DSTEP=1", "-w", "-cl-mad-enable"]).log == ""
    with pytest.raises(wg.CompileError, match="error: look"):
        h100.compile(source, language="opencl", options=["-Werror", "-DSTEP=1"])
    with pytest.raises(wg.Error, match="-fplugin=x is not an OpenCL build option"):
        h100.compile(source, language="opencl", options=["-fplugin=x"])
    with pytest.raises(wg.Unsupported, match=r"OpenCL C 1\.2"):
        h100.compile(source, language="opencl", options=["-cl-std=CL2.0"])


@pytest.mark.parametrize(
    ("target", "source", "message"),
    [
        ("sm_90", "kernel void k() {\n  nothing;\n}", r"a\.cl:2:3: error: use of undeclared identifier"),
        ("sm_90", "int f(int); kernel void k(global int *x) { *x = f(1); }", "calls f, which is not defined"),
        ("gfx90a", "kernel void k(read_only image2d_t picture) {}", "images are not supported"),
        ("redwood", "kernel void k(global double *x) { *x = 1; }", "redwood cannot use double precision"),
        ("redwood", "kernel void k(global long *x) { atom_inc(x); }", "redwood has no 64-bit atomics"),
        (
            "redwood",
            "kernel void j() {} kernel void k() { __builtin_trap(); }",
            "build the kernel k for redwood: .*abort",
        ),
        (
            "redwood",
            "int f(int n) { return n < 2 ? 1 : f(n - 1) ^ f(n - 2) + n; }"
            "kernel void k(global int *x) { *x = f(*x); }",
            "f is recursive",
        ),
    ],
)
def test_what_cannot_be_built_is_named(target, source, message, tmp_path):
    with pytest.raises(wg.CompileError, match=message) as caught:
        assembly(source, target, tmp_path)
    assert "Stack dump" not in str(caught.value)


def test_without_ziglang_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(wg.Unsupported, match=r"pip install '\.\[clang\]'"):
        tool.root.__wrapped__()


def test_a_kernel_file_on_the_command_line(tmp_path):
    (tmp_path / "a.cl").write_text(
        "kernel void k(global int *x, local int *kept) { *kept = 7; x[1] = *kept; }"
    )
    launch = ("--kernel", "k", "--grid", 1, "--block", 1, "--arg", "i32[2]", "--arg")
    assert "1 changed: [0 7]" in warpglass("run", "a.cl", *launch, "local[4]", cwd=tmp_path).stdout
    assert "as in local[1024]" in warpglass("run", "a.cl", *launch, "local", cwd=tmp_path).stderr


def test_too_many_work_items_are_refused(h100):
    kernel = h100.compile(ADD, language="opencl", options=["-DSTEP=1"]).kernel("add")
    with pytest.raises(wg.LaunchError, match=r"2\^32 work-items"):
        kernel.run(1 << 24, 256, (None,))
