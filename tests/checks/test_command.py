"""`warpglass check` on whole programs, scripts and single launches."""

import json
import resource
from pathlib import Path

import pytest
from commands import warpglass

HERE = Path(__file__).parent
NUMBA = """
import numpy as np
from numba import cuda

@cuda.jit
def rotate(values):
    values[cuda.threadIdx.x] = values[(cuda.threadIdx.x + 1) % 32]

rotate[1, 32](cuda.to_device(np.arange(32)))
"""


def check(case, *options):
    return warpglass("check", "host_bugs.cu", *options, "--", case, cwd=HERE)


@pytest.fixture
def largest_stack():
    """With no limit, Linux maps libraries below the program and not above it."""
    limits = resource.getrlimit(resource.RLIMIT_STACK)
    resource.setrlimit(resource.RLIMIT_STACK, (limits[1], limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_STACK, limits)


def test_one_pass_finds_every_bug_of_a_program(tmp_path, largest_stack):
    result = check("all", "--json", tmp_path / "found.json", "--sarif", tmp_path / "found.sarif")
    assert result.returncode == 1
    found = json.loads((tmp_path / "found.json").read_text())["findings"]
    assert {(each["kind"], each["line"]) for each in found} == {
        ("out-of-bounds", 8),
        ("uninitialized", 8),
        ("bad-copy", 20),
        ("uninitialized", 23),
        ("invalid-free", 24),
        ("use-after-free", 8),
        ("leak", 26),
    }
    assert "wrote values[64]; values has 64 elements" in result.stdout
    assert "read values[16]; nothing has written it" in result.stdout
    (run,) = json.loads((tmp_path / "found.sarif").read_text())["runs"]
    assert [each["ruleId"] for each in run["results"]] == [each["kind"] for each in found]
    assert run["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "host_bugs.cu"},
        "region": {"startLine": 8},
    }


def test_a_correct_program_is_clean():
    result = check("none")
    assert (result.returncode, result.stdout.strip()) == (0, "No findings in 1 launch.")


def test_checking_nothing_never_looks_clean(tmp_path):
    result = check("nothing", "--json", tmp_path / "found.json")
    assert result.returncode == 2 and "no kernel ran" in result.stderr and "No findings" not in result.stdout
    assert not json.loads((tmp_path / "found.json").read_text())["complete"]


def test_a_scripts_kernel_is_checked_in_ptx(tmp_path):
    pytest.importorskip("numba_cuda")
    (tmp_path / "rotate.py").write_text(NUMBA)
    result = warpglass("check", "rotate.py", cwd=tmp_path)
    assert (
        result.returncode == 1 and "rotate.py:7: race" in result.stdout and "from one warp" in result.stdout
    )
