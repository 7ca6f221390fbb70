"""Settings and fixtures for all tests."""

import logging
from functools import cache

import pytest
from hypothesis import settings

import warpglass as wg
from warpglass.cli import main as cli

# The same examples on every run. No deadline, because a first call may compile.
settings.register_profile("warpglass", derandomize=True, deadline=None)
settings.load_profile("warpglass")


@pytest.fixture(scope="session")
def gpu_named():
    """One GPU for each name and set of overrides, shared by all tests."""
    return cache(wg.GPU)


@pytest.fixture(scope="session")
def h100(gpu_named):
    return gpu_named("h100")


@pytest.fixture(scope="session")
def compiled():
    """`compiled(gpu, source)` compiles once. Tests share the module, its variables included."""

    @cache
    def compile_once(gpu, source, options=()):
        return gpu.compile(source, options=options)

    return compile_once


@pytest.fixture
def main(monkeypatch):
    """The command, run in this process. The handlers that it installs are taken away again."""
    monkeypatch.setattr(logging.getLogger("warpglass"), "handlers", [])
    monkeypatch.setattr("signal.signal", lambda number, handler: None)
    return cli.main
