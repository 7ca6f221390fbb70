import itertools
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest

from warpglass.devices.catalogue import boards, load
from warpglass.devices.occupancy import occupancy
from warpglass.errors import LaunchError
from warpglass.recording import files
from warpglass.toolchain import wheels

KIB = 1024
UNLIMITED = 2**31 - 1
RESOURCES = ("warps", "blocks", "registers", "shared memory", "barriers")

# From the Programming Guide, since the header cannot know them: warps per SM, and KiB of shared memory
# per SM, per block and reserved.
GUIDE = {
    "gtx980": ((5, 2), 64, 96, 48, 0),
    "p100": ((6, 0), 64, 64, 48, 0),
    "gtx1080": ((6, 1), 64, 96, 48, 0),
    "v100": ((7, 0), 64, 96, 96, 0),
    "t4": ((7, 5), 32, 64, 64, 0),
    "a100": ((8, 0), 64, 164, 163, 1),
    "rtx3090": ((8, 6), 48, 100, 99, 1),
    "rtx4090": ((8, 9), 48, 100, 99, 1),
    "h100": ((9, 0), 64, 228, 227, 1),
    "b200": ((10, 0), 64, 228, 227, 1),
    "rtx5090": ((12, 0), 48, 100, 99, 1),
}


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    program = tmp_path_factory.mktemp("oracle") / "occupancy_oracle"
    source = Path(__file__).with_name("occupancy_oracle.cpp")
    subprocess.run(["g++", "-I", wheels.include_folders()[0], source, "-o", program], check=True)
    return program


def sweep(most_shared):
    """Threads, registers, shared bytes, barriers and carve-out (-1 for no preference)."""
    yield from itertools.product(range(32, 1057, 32), range(256), [0], [1], [-1])
    yield from itertools.product(range(1, 1026), [33], [0], [1], [-1])
    for edge in range(128, most_shared + 2 * KIB, 128):
        yield from ((32, 16, edge, 1, -1), (32, 16, edge + 1, 1, -1))
    yield from itertools.product([32], [16], [0, 1, 7168, 7169, 40_000, most_shared], [1], range(101))
    yield from itertools.product([32, 64, 256], [16], [0], range(17), [-1])
    generator = random.Random(0)
    for _ in range(5000):
        yield (
            generator.randint(1, 1024),
            generator.randint(0, generator.choice([64, 255])),
            generator.randint(0, generator.choice([4 * KIB, most_shared])),
            generator.randint(0, generator.choice([2, 16])),
            generator.choice([-1, generator.randint(0, 100)]),
        )


def test_the_sweep_covers_every_compute_capability():
    assert {board.compute_capability for board in boards("sass")} <= {row[0] for row in GUIDE.values()}


@pytest.mark.parametrize("name", GUIDE)
def test_agrees_with_cuda_occupancy_h(oracle, name):
    capability, warps, *shared_kib = GUIDE[name]
    cases = list(sweep(shared_kib[1] * KIB))
    answers = subprocess.run(
        [oracle, *map(str, [*capability, warps, *(kib * KIB for kib in shared_kib)])],
        input="".join("{} {} {} {} {}\n".format(*case) for case in cases),
        capture_output=True,
        text=True,
        check=True,
    ).stdout.splitlines()
    device = load(name)
    for case, answer in zip(cases, answers, strict=True):
        fit = occupancy(device, *case[:4], preferred_carveout=None if case[4] < 0 else case[4])
        ours = [fit.blocks_per_sm, fit.registers_per_block, fit.shared_bytes_per_block]
        ours += [fit.limits.get(resource, UNLIMITED) for resource in RESOURCES]
        assert ours == list(map(int, answer.split())), case
        assert fit.limits[fit.limiter] == fit.blocks_per_sm


@pytest.mark.parametrize("name", GUIDE)
def test_case_9_registers_are_allocated_in_units(name):
    assert occupancy(load(name), 256, 162).registers_per_block == 43_008


@pytest.mark.parametrize("name", ["a100", "h100"])
def test_case_10_a_warp_lies_in_one_quarter_of_the_register_file(name):
    fit = occupancy(load(name), 224, 92)
    assert (fit.blocks_per_sm, fit.warps_per_sm, fit.theoretical) == (2, 14, 0.21875)
    assert (fit.limiter, fit.achieved) == ("registers", None)


@pytest.mark.parametrize(
    ("arguments", "blocks", "limiter"),
    [
        ((256, 32), 8, "warps"),  # Registers allow 8 too.
        ((32, 16), 32, "blocks"),
        ((256, 64), 4, "registers"),
        ((128, 16, 48 * KIB), 4, "shared memory"),
        ((64, 16, 0, 16), 4, "barriers"),
        ((1024, 65), 0, "registers"),
    ],
)
def test_limiter(arguments, blocks, limiter):
    fit = occupancy(load("h100"), *arguments)
    assert (fit.blocks_per_sm, fit.limiter) == (blocks, limiter)


@pytest.mark.parametrize(
    ("name", "shared", "preferred", "kib"),
    [
        ("a100", 0, None, 8),  # 8 blocks of the driver's 1 KiB.
        ("a100", 8 * KIB, None, 100),  # 8 blocks of 9 KiB.
        ("h100", 0, 50, 132),  # Half of 228, rounded up.
        ("h100", 40 * KIB, 0, 64),  # One block must fit.
        ("t4", 0, None, 32),
    ],
)
def test_carveout(name, shared, preferred, kib):
    assert occupancy(load(name), 256, 32, shared, preferred_carveout=preferred).carveout_bytes == kib * KIB


def test_the_default_carveout_is_what_an_h100s_driver_chose():
    (recording,) = files.read_all([Path(__file__).parents[2] / "recordings"]).values()
    passes = [(entry.result or {}).get("metrics", {}) for entry in recording.entries]
    launches = [each for each in passes if "launch__shared_mem_config_size" in each]
    assert len(launches) > 400
    for each in launches:
        shared = each["launch__shared_mem_per_block"] - each["launch__shared_mem_per_block_driver"]
        fit = occupancy(
            load("h100"), each["launch__block_size"], each["launch__registers_per_thread"], shared
        )
        assert fit.carveout_bytes == each["launch__shared_mem_config_size"]


def test_numpy_integers_do_not_overflow():
    assert occupancy(load("h100"), np.int16(256), np.uint8(162)).registers_per_block == 43_008


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, 32), "Threads per block"),
        ((256.0, 32), "Threads per block"),
        ((256, -1), "Registers per thread"),
        ((256, 32, -1), "shared memory"),
        ((256, 32, 0, 1, 101), "carve-out"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(LaunchError, match=message):
        occupancy(load("h100"), *arguments)


@pytest.mark.parametrize(
    ("name", "threads", "registers", "shared", "blocks", "limiter"),
    [
        ("8800gtx", 256, 10, 0, 3, "warps"),
        ("8800gtx", 256, 11, 0, 2, "registers"),
        ("gtx280", 96, 17, 0, 6, "registers"),  # 4 warps x 32 x 17 is 2176, which rounds up to 2560.
        ("gtx280", 64, 8, 4097, 3, "shared memory"),
        ("gtx280", 513, 8, 0, 0, "warps"),
        ("gtx470", 128, 8, 0, 8, "blocks"),
        ("gtx470", 192, 21, 0, 7, "registers"),  # 704 a warp: 46 warps fit.
        ("gtx470", 32, 64, 0, 0, "registers"),
        ("gtx680", 256, 63, 0, 4, "registers"),
        ("k80", 256, 128, 0, 4, "registers"),
        ("k80", 1024, 65, 0, 0, "registers"),  # A block may have only half of the registers.
        ("k80", 64, 16, 32 * KIB, 3, "shared memory"),
    ],
)
def test_older_boards_by_hand(name, threads, registers, shared, blocks, limiter):
    fit = occupancy(load(name), threads, registers, shared)
    assert (fit.blocks_per_sm, fit.limiter) == (blocks, limiter)
