"""Settings and fixtures for all tests."""

import gc
import logging
import os
from functools import cache

import pytest
from hypothesis import settings

import warpglass as wg
from warpglass.cli import main as cli

# The same examples on every run. No deadline, because a first call may compile.
settings.register_profile("warpglass", derandomize=True, deadline=None)
settings.load_profile("warpglass")

gc.set_threshold(50_000)  # Or the collector keeps walking all that the session has compiled.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each of hundreds of commands compiles warpglass again.


def pytest_addoption(parser):
    parser.addoption("--full-matrix", action="store_true", help="test on every target, not on a diagonal")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full-matrix"):
        config.hook.pytest_deselected(
            items=[item for item in items if item.get_closest_marker("full_matrix")]
        )
        items[:] = [item for item in items if not item.get_closest_marker("full_matrix")]


@pytest.fixture(scope="session")
def gpu_named():
    """One GPU for each name and set of overrides, shared by all tests."""
    return cache(wg.GPU)


@pytest.fixture(scope="session")
def h100(gpu_named):
    return gpu_named("h100")


@pytest.fixture(scope="session")
def compiled():
    """`compiled(gpu, source)` compiles once. Tests share the module, its variables included.

    Without `typed` there is no second build to read the parameters' types, and so no templates by name.
    """

    @cache
    def compile_once(gpu, source, options=(), typed=True):
        module = gpu.compile(source, options=options)
        return module if typed else gpu.load(module.binary)

    return compile_once


@pytest.fixture
def main(monkeypatch):
    """The command, run in this process. The handlers that it installs are taken away again."""
    monkeypatch.setattr(logging.getLogger("warpglass"), "handlers", [])
    monkeypatch.setattr("signal.signal", lambda number, handler: None)
    return cli.main
