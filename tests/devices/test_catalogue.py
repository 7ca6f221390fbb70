import dataclasses

import numpy as np
import pytest

from warpglass.devices.catalogue import boards, load, names, sources
from warpglass.devices.files import LABELS
from warpglass.devices.schema import Device
from warpglass.errors import Error

# FP32 lanes per SM, SMs, boost MHz, and the published peak in TFLOP/s: twice their product.
PEAKS = {
    "t4": (64, 40, 1590, 8.1),
    "rtx2080ti": (64, 68, 1545, 13.4),
    "a100": (64, 108, 1410, 19.5),
    "a100-pcie": (64, 108, 1410, 19.5),
    "a40": (128, 84, 1740, 37.4),
    "rtx3060": (128, 28, 1777, 12.7),
    "rtx3080": (128, 68, 1710, 29.8),
    "rtx3090": (128, 82, 1695, 35.6),
    "rtx-a2000": (128, 26, 1200, 8.0),
    "rtx-a4000": (128, 48, 1560, 19.2),
    "rtx-a4500": (128, 56, 1650, 23.7),
    "rtx-a6000": (128, 84, 1800, 38.7),
    "l4": (128, 58, 2040, 30.3),
    "l40": (128, 142, 2490, 90.5),
    "rtx4090": (128, 128, 2520, 82.6),
    "h100": (128, 132, 1980, 66.9),
    "h100-pcie": (128, 114, 1755, 51.2),
    "h200": (128, 132, 1980, 66.9),
    "b200": (128, 148, 1965, 74.4),
    "rtx5080": (128, 84, 2617, 56.3),
    "rtx5090": (128, 170, 2407, 104.8),
    "8800gtx": (8, 16, 1350, 0.3456),
    "gtx280": (8, 30, 1296, 0.622),
    "gtx460": (48, 7, 1350, 0.907),
    "gtx470": (32, 14, 1215, 1.089),
    "gtx480": (32, 15, 1401, 1.345),
    "gtx580": (32, 16, 1544, 1.581),
    "gtx680": (192, 8, 1058, 3.25),
    "k80": (192, 13, 875, 4.37),
    "gtx980": (128, 16, 1216, 4.98),
    "gtx1080": (128, 20, 1733, 8.87),
    "p100": (64, 56, 1480, 10.6),
    "v100": (64, 80, 1530, 15.7),
}


def test_names():
    assert [board.name for board in boards("sass", "ptx")] == sorted(PEAKS)


@pytest.mark.parametrize("name", PEAKS)
def test_peak_flops(name):
    device = load(name)
    figures = (device.results_per_clock("FFMA"), device.sm_count, device.sm_clock_mhz)
    assert (device.name, figures) == (name, PEAKS[name][:3])
    assert 2 * np.prod(figures) / 1e6 == pytest.approx(PEAKS[name][3], abs=0.06)


@pytest.mark.parametrize(
    ("name", "units", "gigatexels"),
    [("gtx280", 80, 48.2), ("gtx460", 56, 37.8), ("gtx470", 56, 34.1), ("k80", 208, 182), ("t4", 160, 254.4)],
)
def test_published_texture_rates(name, units, gigatexels):
    device = load(name)
    assert device.texture_units == units
    rate = device.results_per_clock("TEX") * device.sm_count * device.sm_clock_mhz / 1000
    assert rate == pytest.approx(gigatexels, rel=0.01)


@pytest.mark.parametrize("name", names())
def test_every_figure_has_a_unit_and_a_source(name):
    device = load(name)
    tables = {"pipes", "routes", "caches", "origins"}
    figures = {
        field.name
        for field in dataclasses.fields(Device)
        if field.name in device.origins or getattr(device, field.name) != field.default
    } - {*LABELS, *tables}
    figures |= {f"caches.{level}" for level in device.caches}
    figures |= {f"pipes.{pipe}" for pipe in device.pipes} | {f"routes.{opcode}" for opcode in device.routes}
    assert device.origins.keys() == figures
    for figure, origin in device.origins.items():
        assert origin.unit, figure
        assert sources()[origin.source].citation, figure
        assert origin.source not in ("device-file", "override"), figure
        assert origin.kind == "estimated" or origin.source != "judgement", figure
        assert origin.kind != "measured" or sources()[origin.source].measured_on, figure


def test_every_source_is_cited_and_names_real_boards():
    devices = [load(name) for name in names()]
    cited = {origin.source for device in devices for origin in device.origins.values()}
    assert sources().keys() - cited == {"device-file", "override"}
    known = {word for device in devices for word in (device.name, device.chip.lower())}
    assert {place for source in sources().values() for place in source.measured_on} <= known


def test_a_measurement_of_one_board_is_an_estimate_for_another():
    assert load("a40").origins["dram_latency"].kind == "measured"
    assert load("rtx3090").origins["dram_latency"].kind == "estimated"
    assert load("hd7970").origins["shared_banks"].kind == "documented"
    assert load("mi300x").origins["shared_banks"].kind == "estimated"  # That guide is older than CDNA.


@pytest.mark.parametrize("spelling", ["RTX A4500", "rtxa4500", " Rtx-A-4500 ", "rtx_a4500"])
def test_spelling_does_not_matter(spelling):
    assert load(spelling) == load("rtx-a4500")


@pytest.mark.parametrize(
    ("name", "message"),
    [("rtx409", "Did you mean rtx4090"), ("hopper", "no GPU named"), ("", "no GPU named"), (90, "not by 90")],
)
def test_unknown_names(name, message):
    with pytest.raises(Error, match=message) as caught:
        load(name)
    assert caught.value.exit_code == 2


def test_overrides():
    device = load("rtx-a4500", sm_clock_mhz=1050, memory_bandwidth_gbs=600, sm_count=np.int64(4))
    assert (device.sm_clock_mhz, device.memory_bandwidth_gbs, device.sm_count) == (1050, 600, 4)
    assert type(device.sm_count) is int
    assert dataclasses.astuple(device.origins["sm_clock_mhz"]) == ("estimated", "override", "MHz")
    assert load("rtx-a4500").sm_clock_mhz == 1650


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"sm_clock": 1}, "no figure 'sm_clock'. Did you mean sm_clock_mhz"),
        ({"sm_count": 0}, "sm_count must be from 1 to 1,024"),
        ({"sm_count": 1.5}, "whole number"),
        ({"sm_count": True}, "whole number"),
        ({"sm_clock_mhz": "fast"}, "must be a number"),
        ({"sm_clock_mhz": float("nan")}, "not nan"),
        ({"memory_bandwidth_gbs": float("inf")}, "not inf"),
        ({"dram_efficiency": 1.2}, "from 0.01 to 1"),
        ({"max_warps_per_sm": 68}, "from 4 to 64"),
        ({"max_warps_per_sm": 30}, "multiple of 4"),
        ({"schedulers_per_sm": 1}, "must not exceed 32 for each"),
        ({"warp_size": 64}, "must be 32 for isa 'sass'"),
        ({"isa": "gcn"}, "NVIDIA cannot have isa"),
        ({"coalescing": "rows"}, "one of sectors, lines"),
        ({"global_cache": "none"}, "uncached_latency must be at least"),
        ({"caches": {"l3": {"bytes": 4096, "line_bytes": 64, "ways": 4}}}, "caches.l3 is not one of"),
        ({"caches": {"tlb_l1": {"bytes": 4096, "line_bytes": 4096, "ways": 4}}}, "from one set"),
        ({"sector_bytes": 64}, "must be 32"),
        ({"dram_fetch_bytes": 96}, "power of two"),
        ({"max_block_dims": (1024, 1024)}, "3 items"),
        ({"shared_carveouts_kb": []}, "rising list"),
        ({"shared_bytes_per_sm": 200_000}, "last of shared_carveouts_kb"),
        ({"l1_bytes": 65_536}, "must not exceed l1_bytes"),
        ({"l2_bytes": 65_536}, "must not exceed l2_bytes"),
        ({"l2_slices": 81}, "multiple of l2_partitions"),
        ({"target": "sm_80"}, "does not match compute_capability 9.0"),
        ({"origins": {}}, "cannot be given"),
        ({"pipes": {"fma": {"lanes": 32, "per_sm": False}}}, "no route uses pipes.fma"),
    ],
)
def test_bad_overrides(overrides, message):
    with pytest.raises(Error, match=message):
        load("h100", **overrides)
