"""The probes find a device's figures from its timing alone, and `warpglass probe` makes a device of them."""

import json
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from commands import warpglass
from probes.mock_driver import MockDriver

import warpglass as wg
from warpglass.devices import catalogue
from warpglass.probes import device_file
from warpglass.probes.build import build
from warpglass.probes.interpret import interpret, nearest_board
from warpglass.probes.kit import Kit
from warpglass.probes.measure import Measurements, measure
from warpglass.probes.model import ModelBench
from warpglass.probes.real import RealBench
from warpglass.probes.suite import PROBES

CHANGED = Path(__file__).parent / "changed.toml"
WRITTEN = tomllib.loads(CHANGED.read_text())
# The SMs cannot write fast enough to fill that link, and no probe counts channels.
UNSEEN = ("format", "l2_link_share", "dram_channels")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("probe résults")


@pytest.fixture(scope="module")
def command(folder):
    outputs = ("--toml", "found.toml", "--json", "raw.json", "--plots", "plots")
    result = warpglass("probe", "--gpu", CHANGED, *outputs, cwd=folder)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture(scope="module")
def measurements(command, folder):
    return Measurements.from_json((folder / "raw.json").read_bytes())


@pytest.fixture(scope="module")
def findings(measurements):
    return interpret(measurements, catalogue.load(CHANGED))


def test_every_figure_is_within_five_percent(findings):
    assert list(findings.figures) == list(PROBES)
    # For pairs the listed time is a floor, which the compiler's order of instructions need not reach.
    compared = [
        figure
        for name, figures in findings.figures.items()
        for figure in figures
        if figure.listed is not None and not name.startswith("pairs.")
    ]
    assert len(compared) > 70
    assert {each.name: each.value for each in compared} == pytest.approx(
        {each.name: each.listed for each in compared}, rel=0.05
    )


def test_no_value_depends_on_the_device_that_it_is_compared_with(measurements, findings):
    other = interpret(measurements, catalogue.load("t4"))
    assert all(other[each.name].value == each.value for found in findings.figures.values() for each in found)


def test_the_written_device_has_the_changed_figures(command, folder):
    found = catalogue.load(folder / "found.toml")
    numbers = {
        name: value for name, value in WRITTEN.items() if type(value) in (int, float) and name not in UNSEEN
    }
    assert {name: getattr(found, name) for name in numbers} == pytest.approx(numbers, rel=0.05)
    assert found.dram_channels == 40 * 512 // 5120  # An H100's, scaled by the width of the bus.
    assert [found.routes[opcode].latency for opcode in ("MUFU", "POPC", "SHFL")] == [40, 37, 30]
    rates = [found.results_per_clock(opcode) for opcode in ("MUFU", "POPC", "DFMA", "SHFL", "FFMA", "IMAD")]
    assert rates == [8, 4, 16, 32, 128, 64]
    assert (found.title, found.origins["l2_latency"].kind) == (WRITTEN["title"], "estimated")


def test_pairs_tell_which_opcodes_share_a_pipe(findings):
    for pair, verdict in {
        "FMNMX + LOP3": "one pipe",
        "MUFU + POPC": "one pipe",
        "IMAD + LOP3": "overlap",
        "FFMA + IMAD": "overlap",
        "DFMA + MUFU": "overlap",
    }.items():
        assert findings[pair].note == verdict


def test_figures_that_no_device_file_holds(findings):
    assert findings["FFMA latency"].value == pytest.approx(4, rel=0.01)
    assert findings["Divergent path that runs first"].value == "smaller"
    # A bank gives one operand a clock, and one word.
    reads = [findings[f"FFMA in one bank, {count} reused"].value for count in range(4)]
    assert reads == pytest.approx([3, 2, 1, 1], rel=0.05)
    assert findings["Shared load, 32-way conflict"].value == pytest.approx(32, rel=0.05)
    assert findings["SMs that the first blocks reach"].value == 12


def test_the_table_and_the_plots(command, folder):
    (row,) = (line.split() for line in command.stdout.splitlines() if " l1_latency " in line)
    assert row == ["l1_latency", "45", "45", "+0.0%", "clocks", "estimated"]
    assert command.stdout.startswith(WRITTEN["title"])
    for name in ("l1.size", "l2.size", "constants", "instructions", "bandwidth.dram", "shared.banks"):
        texts = ElementTree.parse(folder / "plots" / f"{name}.svg").getroot().itertext()
        assert f"{WRITTEN['title']}, modelled" in texts


def test_saved_measurements_are_compared_with_the_nearest_board(command, folder):
    result = warpglass("probe", "--import", "raw.json", "--only", "L1.latency", cwd=folder)
    heading, *_, row = result.stdout.splitlines()
    assert heading.endswith("h100-pcie")
    assert row.split()[:3] == ["l1_latency", "45", "32"]


def test_a_failed_check_yields_no_figure_and_spoils_what_needs_it(measurements, tmp_path):
    stored = json.loads(measurements.to_json())
    stored["outcomes"]["l2.latency"]["failure"] = "in the SASS of a kernel, a load is gone"
    (tmp_path / "raw.json").write_text(json.dumps(stored))
    result = warpglass("probe", "--import", "raw.json", "--only", "l2", "--toml", "found.toml", cwd=tmp_path)
    assert result.returncode == 3
    assert "No figure from l2.latency: in the SASS of a kernel, a load is gone." in result.stdout
    assert "No figure from l2.size: it needs the figures of l2.latency." in result.stdout
    assert "l2_latency" not in result.stdout + (tmp_path / "found.toml").read_text()


def test_one_disturbed_run_in_five_changes_nothing(measurements):
    outcome = measurements.outcomes["l1.latency"]
    runs = [{"clocks": clocks} for clocks in (44.9, 900, 45, 45.1, 44.8)]
    disturbed = replace(measurements, outcomes={"l1.latency": replace(outcome, runs=runs)})
    assert interpret(disturbed)["l1_latency"].value == 45


def test_a_figure_that_the_model_cannot_hold_is_left_out_of_the_device(measurements):
    outcome = replace(measurements.outcomes["barriers"], runs=[{"clocks": [-3] * 5}])
    text = device_file.text(replace(measurements, outcomes={"barriers": outcome}))
    assert "# Left out: barrier_latency must be" in text
    assert "barrier_latency =" not in text


def test_the_driver_route_measures_the_same_from_a_saved_kit(findings, monkeypatch, tmp_path):
    build("sm_90", ["divergence", "l1", "l2.latency", "clock", "blocks.start"]).save(tmp_path / "kit.zip")
    mock = MockDriver(wg.GPU(CHANGED)).install(monkeypatch)
    with RealBench() as bench:
        measurements = measure(bench, Kit.load(tmp_path / "kit.zip"))
    assert (mock.crash, mock.objects, mock.gpu.memory.used_bytes) == (None, {}, 0)
    real = interpret(measurements)
    assert (len(real.figures), real.failures) == (7, {})
    for figure in (figure for figures in real.figures.values() for figure in figures):
        assert figure.value == findings[figure.name].value or figure.name == "sm_clock_mhz"
    assert real["sm_clock_mhz"].value == pytest.approx(1234, rel=1e-3)
    (tmp_path / "card.toml").write_text(device_file.text(measurements))
    origins = catalogue.load(tmp_path / "card.toml").origins
    assert (origins["l1_latency"].kind, origins["l2_bytes"].kind) == ("measured", "documented")


def test_one_partition_and_another_architecture():
    gpu = wg.GPU("t4", l2_bytes=1 << 20)
    found = interpret(measure(ModelBench(gpu), build("sm_75", ["l1", "l2"])))
    expected = {
        name: getattr(gpu.device, name) for name in ("l1_bytes", "l2_bytes", "l2_latency", "dram_latency")
    }
    assert {name: found[name].value for name in expected} == pytest.approx(expected, rel=0.05)
    assert (found["l2_partitions"].value, found["l2_far_latency"].value) == (1, 0)
    with pytest.raises(wg.Error, match="built for sm_90"):
        measure(ModelBench(gpu), build("sm_90", ["branches"]))


def test_each_board_is_nearest_to_itself():
    for name in ("t4", "a100", "rtx3090", "l4", "h100", "h200", "rtx5090"):
        assert nearest_board(ModelBench(wg.GPU(name)).card).name == name


def test_measuring_imports_only_the_standard_library_and_numpy(tmp_path):
    build("sm_90", ["branches"]).save(tmp_path / "kit.zip")
    script = """
import sys
before = set(sys.modules)
from warpglass.probes import interpret, kit, measure, real
kit.Kit.load(sys.argv[1])
print(*sorted({name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names))
"""
    result = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "kit.zip"], capture_output=True, text=True
    )
    assert result.stdout.split() == ["numpy", "warpglass"], result.stderr
