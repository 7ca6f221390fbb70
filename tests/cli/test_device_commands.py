import argparse
import re

import pytest

from warpglass.cli import gpus, occupancy
from warpglass.devices.catalogue import load, names
from warpglass.errors import LaunchError


@pytest.fixture
def command(capsys):
    parser = argparse.ArgumentParser()
    subparsers = parser.add_subparsers()
    gpus.add_parser(subparsers)
    occupancy.add_parser(subparsers)

    def run(line, *more):
        args = parser.parse_args([*line.split(), *map(str, more)])
        assert args.run(args) == 0
        return capsys.readouterr().out

    return run


def test_case_1_one_warp_is_split_and_one_is_idle(command):
    output = command("occupancy --block 512 --elements 2000")
    assert "4 blocks, 2,048 threads, 64 warps, 1 wave." in output
    assert "Warp 62 (threads 1,984 to 2,015) is split, with 16 lanes in range" in output
    assert "Warp 63 is idle" in output


def test_waves(command):
    output = command("occupancy --gpu t4 --block 1024 --elements", 100 * 1024 - 64)
    assert "100 blocks, 102,400 threads, 3,200 warps, 3 waves." in output
    assert "A wave is 40 blocks on 40 SMs; the last has 20." in output
    assert "No warp is split" in output
    assert "Warps 3,198 to 3,199 are idle" in output


def test_case_10(command):
    output = command("occupancy --gpu A100 --block 224 --registers 92")
    assert "21.875%: 2 blocks per SM, 14 of 64 warps. Limited by registers." in output
    assert re.search(r"registers +21,504 +65,536 +2\n", output)


def test_large_shared_memory_needs_an_opt_in(command):
    assert "opt in" not in command("occupancy --block 64 --shared 49152")
    assert "opt in" in command("occupancy --block 64 --shared 49153")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--block 2048", "threads per block: 2,048"),
        ("--block 32 --elements 0", "--elements"),
        ("--block 1 --elements 3000000000", "Grid dimension x"),
    ],
)
def test_impossible_launches(command, arguments, message):
    with pytest.raises(LaunchError, match=message):
        command(f"occupancy {arguments}")


def test_the_list_has_every_board(command):
    output = command("gpus")
    assert sorted(line.split()[0] for line in output.splitlines()[1:]) == names()
    assert re.search(r"h100 +H100 SXM5 80 GB +sm_90 +132 +1980 +66.9 +3352 +80 +\S", output)


def test_a_board_shows_every_figure_with_its_origin(command):
    output = command("gpus h100")
    assert re.search(r"sm_clock_mhz +1,980 +MHz +documented +techpowerup", output)
    assert {key.split(".", 1)[-1] for key in load("h100").origins} <= set(output.split())
    assert "TechPowerUp's GPU database" in output


def test_text_from_a_device_file_is_not_markup(command, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('format = 1\ninherits = "t4"\ntitle = "[/x] :smile:"\n[measured."[/y]"]\nsm_count = 2')
    output = command("gpus", path)
    assert "[/x] :smile:" in output
    assert re.search(r"sm_count +2 +SMs +measured +\[/y\]", output)


@pytest.mark.parametrize("name", names())
def test_every_board_has_a_drawing_with_straight_edges_and_all_its_pipes(command, name):
    drawing = [line for line in command("gpus --part sm", name).splitlines() if line.startswith(("+", "|"))]
    assert {len(line) for line in drawing} == {81}
    assert set(load(name).pipes) <= set(" ".join(drawing).split())


@pytest.mark.parametrize(
    ("name", "facts"),
    [  # From the makers' specifications.
        ("gtx460", ["7 SMs x 48 cores = 336 cores: 907 GFLOP/s", "56 TMUs", "37.8 Gtexel/s", "32 of the 48"]),
        ("gtx470", ["448 cores: 1,089 GFLOP/s", "215 W", "608 MHz for the schedulers", "640 KiB of L2"]),
        ("gtx280", ["through 8 cores in 4 clocks", "602 MHz for the texture units", "uncached 440"]),
        ("rtx5090", ["21,760 cores", "with carry IADD3 64", "Integer add IADD 128", "multiply IMAD 64"]),
        (
            "hd5650m",
            ["5 compute units x 16 processing elements x 5 ALUs = 400 ALUs: 360 G", "20 TMUs", "8 ROPs"],
        ),
        ("hd6970", ["x 4 ALUs = 1,536 ALUs: 2,703 GFLOP/s", "wavefronts of 64 work-items"]),
    ],
)
def test_the_sheet_agrees_with_the_specification(command, name, facts):
    sheet = " ".join(command("gpus", name).split())
    assert [fact for fact in facts if fact not in sheet] == []
