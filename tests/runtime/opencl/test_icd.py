"""The OpenCL driver, through PyOpenCL and C. Expected values are the specification's, or hand arithmetic."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from commands import warpglass

import warpglass as wg

HERE = Path(__file__).parent
needs_headers = pytest.mark.skipif(not Path("/usr/include/CL/cl.h").exists(), reason="no OpenCL headers")

EXPECTED = {
    "launch": [0, 6, 12, 0],
    "offsets": [2, 5, 7, 4, 2, 3],
    "chosen_group": [[256, 1], [192, 1], [1, 1], [16, 16]],
    "local_arguments": True,
    "argument_info": [["x", "float*", 1, 0x119B], ["by", "float", 0, 0x119E]],
    "binary": [0, 6, 12, 0],
    "linked": [0, 6, 12, 0],
    "build_log": ["BUILD_PROGRAM_FAILURE", True, True],
    "sub_buffer": [0, 7, 7, 0],
    "maps": [1, [0, 1, 20, 30, 4, 5]],
    "host_pointer": [True, [5, 5, 5, 5]],
    "rectangles": [37, 38, 41, 42, 53, 54, 57, 58],
    "user_event_and_callback": [True, [2], [0]],
    "failed_user_event": "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
    "event_times": True,
    "ragged_range": "INVALID_WORK_GROUP_SIZE",
    "huge_group": "INVALID_WORK_GROUP_SIZE",
    "required_group": "INVALID_WORK_GROUP_SIZE",
    "too_much_local_memory": "OUT_OF_RESOURCES",
    "unset_argument": "INVALID_KERNEL_ARGS",
    "argument_size": "INVALID_ARG_SIZE",
    "argument_index": "INVALID_ARG_INDEX",
    "kernel_name": "INVALID_KERNEL_NAME",
    "build_option": "INVALID_BUILD_OPTIONS",
    "bad_binary": "INVALID_BINARY",
    "empty_buffer": "INVALID_BUFFER_SIZE",
    "rival_flags": "INVALID_VALUE",
    "read_past_end": "INVALID_VALUE",
    "host_access": "INVALID_OPERATION",
    "overlap": "MEM_COPY_OVERLAP",
    "misaligned_sub_buffer": "MISALIGNED_SUB_BUFFER_OFFSET",
    "no_profiling": "PROFILING_INFO_NOT_AVAILABLE",
    "other_context": "INVALID_CONTEXT",
}


@pytest.mark.parametrize("board", ["h100"])
def test_pyopencl(board):
    result = warpglass("run", "cases.py", "--gpu", board, cwd=HERE)
    assert json.loads(result.stdout) == EXPECTED
    assert result.returncode == 2  # Some launches were refused.
    assert "PyOpenCL WARNING" not in result.stderr
    assert "work-groups of (4, 1, 1) do not divide the global size (10, 1, 1)" in result.stderr


def test_a_script_that_is_stopped_gets_an_error_code_and_no_crash(tmp_path):
    (tmp_path / "wait.py").write_text(
        "import pyopencl as cl\n"
        "context = cl.create_some_context(interactive=False)\n"
        "try: cl.UserEvent(context).wait()\n"
        "except cl.Error: cl.Buffer(context, 0, 4)\n"
    )
    result = warpglass("run", "wait.py", cwd=tmp_path)
    assert result.returncode == 1
    assert "waits for a user event" in result.stderr


@needs_headers
def test_c_source_has_callbacks_in_order_and_modelled_event_times(tmp_path):
    result = warpglass("profile", "host.c", "--json", tmp_path / "p.json", cwd=HERE)
    lines = result.stdout.splitlines()
    assert lines[:7] == [
        "released",
        "ended 0 11f0",
        "freed first",
        "freed second",
        "read 0",
        "stale -38",
        "last 5997",
    ]
    assert lines[7] == f"nanoseconds {round(wg.load(tmp_path / 'p.json')[0].seconds * 1e9)}"


@needs_headers
@pytest.mark.parametrize(
    ("mistake", "code", "printed", "said"),
    [
        ("overrun", 1, "told\nended -5 11f0", "out-of-bounds"),
        ("build", 2, "last 3998", "did not build"),
        ("deadlock", 1, "released", "waits for a user event"),
    ],
)
def test_an_executable_that_ignores_its_errors_does_not_exit_with_0(tmp_path, mistake, code, printed, said):
    subprocess.run(["gcc", HERE / "host.c", "-lOpenCL", "-o", tmp_path / "host"], check=True)
    result = warpglass("run", tmp_path / "host", "--", mistake)
    assert (result.returncode, printed in result.stdout, said in result.stderr) == (code, True, True)


@needs_headers
def test_check_takes_host_data_as_initialised_and_finds_an_overrun():
    right, wrong = (
        warpglass("check", "host.c", "--gpu", "hd5650m", "--", each, cwd=HERE) for each in ("", "overrun")
    )
    assert (right.returncode, wrong.returncode) == (0, 1)
    assert "source.cl:3" in wrong.stdout + wrong.stderr


@pytest.mark.skipif(not shutil.which("clinfo"), reason="no clinfo")
def test_clinfo_lists_the_device():
    result = warpglass("run", shutil.which("clinfo"), "--gpu", "t4", "--", "--raw")
    answers = {
        line.split()[-2]: line.split()[-1] for line in result.stdout.splitlines() if len(line.split()) > 1
    }
    assert answers["CL_DEVICE_MAX_COMPUTE_UNITS"] == "40"
    assert "error" not in result.stdout
