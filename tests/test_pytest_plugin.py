"""The plugin, as a project's own pytest run meets it."""

import os
import re
import subprocess
import sys
from pathlib import Path

TESTS = """
import pytest
from plain_driver import *

def test_faults():
    launch(100)

def test_expects_its_fault():
    launch(100)
    assert cuda.cuCtxSynchronize() == 700

def test_is_unsupported():
    cuda.cuIpcGetMemHandle(None, data)

def test_results():
    assert launch(2) == 0 and result() == list(range(0, 64, 2))

def test_counters(warpglass):
    with warpglass.profile() as launches:
        launch(1)
        launch(1)
    assert (len(launches), launches.sectors_per_request, launches.bank_conflicts) == (2, 4, 0)
    assert launches.divergent_branches == 0 and launches.seconds == 2 * launches[0].seconds
    with warpglass.profile() as launches:
        launch(8)
    assert launches.sectors_per_request == 32

def test_launches_nothing(warpglass):
    with warpglass.profile() as launches:
        pass
    assert launches.bank_conflicts == 0
"""


def run_pytest(folder, text, *options):
    (folder / "test_kernels.py").write_text(text)
    scripts = Path(__file__).parent / "runtime" / "scripts"
    command = [sys.executable, "-m", "pytest", "-v", "-pwarpglass.pytest_plugin", f"-opythonpath={scripts}"]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run([*command, *options], cwd=folder, env=env, capture_output=True, text=True)


def test_each_test_gets_its_own_verdict(tmp_path):
    (tmp_path / "conftest.py").write_text("import ctypes; assert ctypes.CDLL('libcuda.so.1').cuInit(0) == 0")
    output = run_pytest(tmp_path, TESTS, "--warpglass=h100").stdout
    assert dict(re.findall(r"::test_(\w+) ([A-Z]+)", output)) == {
        "faults": "FAILED",
        "expects_its_fault": "PASSED",
        "is_unsupported": "FAILED",
        "results": "PASSED",
        "counters": "PASSED",
        "launches_nothing": "FAILED",
    }, output
    assert all(words in output for words in ("out-of-bounds", "called cuIpcGetMemHandle", "no kernel ran"))


def test_without_the_option_a_test_of_counters_is_skipped(tmp_path):
    assert "1 skipped" in run_pytest(tmp_path, "def test(warpglass): assert False").stdout


def test_an_unknown_board_is_a_usage_error(tmp_path):
    result = run_pytest(tmp_path, "", "--warpglass=h1000")
    assert result.returncode == 4 and "h1000" in result.stderr and "Traceback" not in result.stderr


def test_checking_fails_the_tests_whose_kernels_have_a_bug(tmp_path):
    text = """
from plain_driver import *

def test_races():
    launch(2)

def test_is_clean():
    launch(1)

def test_expects_its_race(warpglass):
    with warpglass.check(seed=1) as findings:
        launch(2)
    assert [each.kind for each in findings] == ["race"]
"""
    output = run_pytest(tmp_path, text, "--warpglass-check").stdout
    verdicts = dict(re.findall(r"::test_(\w+) ([A-Z]+)", output))
    assert verdicts == {"races": "FAILED", "is_clean": "PASSED", "expects_its_race": "PASSED"}, output
    assert "race: a write and a read" in output
