"""For tests that launch kernels of their own in each way, on several boards."""

from pathlib import Path

import pytest


def cell(*values, always):
    """Parameters that are tested `always`, or else only with --full-matrix."""
    return pytest.param(*values, marks=() if always else pytest.mark.full_matrix)


def on(*boards, profiled=1):
    """Runs on each board, and profiles on the first few."""
    cases = [(board, "run") for board in boards] + [(board, "profile") for board in boards[:profiled]]
    return pytest.mark.parametrize(("board", "mode"), cases)


def kernels_of(file, options=()):
    """A fixture: kernel(board, name, **overrides) from a file in engine/kernels."""
    source = Path(__file__).parent / "engine" / "kernels" / file

    @pytest.fixture
    def kernel(gpu_named, compiled):
        def find(board, name, **overrides):
            return compiled(gpu_named(board, **overrides), source, options).kernel(name)

        return find

    return kernel
