"""Integer code as ptxas compiles it for each target, against Python's integers."""

from functools import cache

import pytest
from isa.integer_cases import FAMILIES, carryless
from isa.integer_kernels import BLOCK, LANE, PARAMETER, compositions, mismatches, source
from isa.integer_packed_cases import packed_saturation
from launching import cell

STYLES = {
    "lanes": (LANE, LANE, LANE),
    "uniform": (BLOCK, BLOCK, BLOCK),
    "parameters": (LANE, PARAMETER, PARAMETER),
    "immediate": (LANE, 0xFFFFFFFF80000013, LANE),
}
# sm_80, sm_86 and sm_89 have one integer instruction set, so they share the styles out.
STYLES_BY_GPU = {
    "t4": tuple(STYLES),
    "a100": ("lanes",),
    "rtx3090": ("uniform", "immediate"),
    "rtx4090": ("parameters",),
    "h100": tuple(STYLES),
    "b200": tuple(STYLES),
    "rtx5090": tuple(STYLES),
}
ALWAYS = ("a100", "h100", "rtx5090")


@cache
def all_families(styles):
    return source(FAMILIES, {style: STYLES[style] for style in styles})


def check(gpu, families, styles, options=()):
    module = gpu.load(gpu.compile(source(families, styles), options=options).binary)
    for family, cases in families.items():
        for style, origins in styles.items():
            assert mismatches(module, family, cases, style, origins) == [], (family, style)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("name", [cell(name, always=name in ALWAYS) for name in STYLES_BY_GPU])
def test_results_equal_pythons(gpu_named, compiled, name, family):
    module = compiled(gpu_named(name), all_families(STYLES_BY_GPU[name]), typed=False)
    for style in STYLES_BY_GPU[name]:
        assert mismatches(module, family, FAMILIES[family], style, STYLES[style]) == [], style


@pytest.mark.parametrize("name", ["h100", "rtx5090"])
def test_operations_that_the_compiler_fuses(gpu_named, name):
    families = {
        f"mixed{bits}": compositions(
            [case for kind in ("arithmetic", "comparisons", "bits") for case in FAMILIES[f"{kind}{bits}"]],
            count=40,
            seed=bits,
        )
        for bits in (32, 64)
    }
    check(gpu_named(name), families, {"mixed": (LANE, BLOCK, PARAMETER)})


@pytest.mark.parametrize("name", ["a100", "rtx5090"])
def test_carryless_multiplication(gpu_named, name):
    check(gpu_named(name), {"carryless": [*carryless()]}, STYLES)


def test_packed_saturation_of_the_sm_120_family(gpu_named):
    families = {"saturation": [*packed_saturation()]}
    check(gpu_named("rtx5090"), families, STYLES, options=["-arch=sm_120f"])


def test_debug_builds(gpu_named):
    families = {"arithmetic64": FAMILIES["arithmetic64"]}
    check(gpu_named("rtx5090"), families, {"lanes": STYLES["lanes"]}, options=["-G"])
