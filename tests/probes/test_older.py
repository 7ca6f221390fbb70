"""The probes on a model of the GTX 280, against what Wong et al. measured on one (ISPASS 2010)."""

import pytest

import warpglass as wg
from warpglass.probes import device_file
from warpglass.probes.build import build
from warpglass.probes.interpret import interpret
from warpglass.probes.measure import measure
from warpglass.probes.model import ModelBench
from warpglass.probes.suite import select

KIB, MIB = 1 << 10, 1 << 20
LEFT_OUT = 48  # The paper's constant latencies leave out so many clocks of instructions.
WONG = {
    "FADD latency": 24,
    "MUFU latency": 28,
    "DADD latency": 48,
    "FADD rate": 32 / 4,
    "MUFU rate": 32 / 16,
    "DADD rate": 32 / 32,
    "shared_latency": 38,
    "Words across the banks": 16,
    "Global latency": 440,
    "Constant latency": 8 + LEFT_OUT,
    "Texture latency": 261,
    "instruction_cache_bytes": 4 * KIB,
    "instruction_line_bytes": 256,
    "Instruction cache ways": 4,
}
LEVELS = {  # Size, line, ways, and the latency of a miss.
    "Texture L1": (5 * KIB, 32, 20, 371),
    "Texture L2": (256 * KIB, 256, 8, 497),
    "Constant L1": (2 * KIB, 64, 4, 81 + LEFT_OUT),
    "Constant L2": (8 * KIB, 256, 4, 220 + LEFT_OUT),
    "Constant L3": (32 * KIB, 256, 8, 476 + LEFT_OUT),
    "TLB L1": (16 * 512 * KIB, 512 * KIB, 16, 487),
    "TLB L2": (8192 * 4 * KIB, 4 * KIB, 8, 698),
}
MEMORY = ["shared", "global", "tlb", "constants", "textures", "instructions"]


def named(levels):
    parts = ("size", "line", "ways", "miss")
    return {
        f"{name} {part}": each for name, row in levels.items() for part, each in zip(parts, row, strict=True)
    }


def measured(gpu, only):
    with ModelBench(gpu) as bench:
        return measure(bench, build(gpu.device.target, only))


def check(gpu, only, expected):
    findings = interpret(measured(gpu, only), gpu.device)
    assert findings.failures == {}
    assert {name: findings[name].value for name in expected} == pytest.approx(expected, rel=0.05)


def test_wongs_figures():
    opcodes = [
        f"{group}.{opcode}" for group in ("latency", "throughput") for opcode in ("FADD", "MUFU", "DADD")
    ]
    check(wg.GPU("gtx280"), opcodes + MEMORY, WONG | named(LEVELS))


def test_the_probes_find_other_shapes_too():
    caches = {
        "constant_l2": {"bytes": 12 * KIB, "line_bytes": 128, "ways": 6, "miss_latency": 100},
        "constant_l3": {"bytes": 40 * KIB, "line_bytes": 512, "ways": 5, "miss_latency": 300},
    }
    expected = {"Constant L2": (12 * KIB, 128, 6, 229), "Constant L3": (40 * KIB, 512, 5, 529)}
    check(wg.GPU("gtx280", caches=caches), ["constants"], named(expected))


def test_fermi_caches_global_loads_and_kepler_only_in_l2():
    """Mei and Chu's figures."""
    expected = {"Global latency": 96, "L1 size": 16 * KIB, "L1 line": 128, "L1 miss": 351, "L2 miss": 627}
    check(wg.GPU("gtx460"), ["global"], expected)
    check(wg.GPU("gtx680"), ["global"], {"Global latency": 198, "L2 size": 512 * KIB, "L2 miss": 339})


def test_a_board_gets_only_the_probes_that_it_can_run():
    names = [probe.name for probe in select([], (1, 0))]
    assert "latency.FADD" in names
    assert "latency.DADD" not in names


def test_a_device_file_from_them_loads(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(device_file.text(measured(wg.GPU("gtx470", shared_latency=60), ["shared"])))
    device = wg.GPU(path).device
    assert (device.chip, device.shared_latency) == ("GF100", 60)
