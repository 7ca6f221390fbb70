"""The buggy kernels that the recorder shows to Compute Sanitizer, and their mended twins."""

import pytest

from warpglass.recording.bugs import SPECIMENS


@pytest.fixture(scope="module")
def gpu(gpu_named):
    return gpu_named("h100", route="ptx")


@pytest.mark.parametrize(
    "name", [name.removesuffix("_buggy") for name, each in SPECIMENS.items() if each.bug]
)
def test_a_bug_is_found_at_its_line_and_its_twin_is_clean(gpu, compiled, name):
    buggy, mended = SPECIMENS[f"{name}_buggy"], SPECIMENS[f"{name}_mended"]
    module = compiled(gpu, buggy.source)
    found = buggy.check(module)
    assert found[0].kind == buggy.bug
    assert any(place.excerpt.endswith("// Here.") for place in found[0].places)
    assert not found.unchecked
    assert mended.check(module) == []
    assert mended.check(module, seed=1) == []
