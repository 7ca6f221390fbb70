import dataclasses
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warpglass.devices.catalogue import load
from warpglass.devices.schema import Device, Pipe, Route
from warpglass.errors import Error

HEAD = 'format = 1\ninherits = "H100"\n'
CUSTOM = (
    HEAD
    + """title = "Prüfstand"  # Größer.
sm_count = 66

[measured.my-probe]
l2_latency = 250

[pipes]
xu = { lanes = 8, per_sm = false }

[routes]
"imad IMUL" = { pipes = ["fmalite", "fmaheavy"], latency = 5 }
"""
)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\n"), ("utf-8-sig", "\r\n")]
)
def test_a_file_inherits_and_overrides(tmp_path, encoding, newline):
    path = tmp_path / "half größe.TOML"
    path.write_text(CUSTOM, encoding=encoding, newline=newline)
    device = load(str(path), sm_clock_mhz=1000)
    assert (device.name, device.title, device.target) == ("half größe", "Prüfstand", "sm_90")
    assert (device.sm_count, device.sm_clock_mhz, device.memory_bandwidth_gbs) == (66, 1000, 3352)
    assert device.pipes["xu"] == Pipe(lanes=8, per_sm=False)
    assert device.routes["IMAD"] == device.routes["IMUL"] == Route(("fmalite", "fmaheavy"), 1, 5)
    assert dataclasses.astuple(device.origins["sm_count"]) == ("estimated", "device-file", "SMs")
    assert dataclasses.astuple(device.origins["l2_latency"]) == ("measured", "my-probe", "clocks")
    assert device.origins["l1_latency"].kind == "measured"


def test_a_file_inherits_from_one_beside_it(tmp_path):
    (tmp_path / "base.toml").write_text(HEAD + "sm_count = 10\nl2_latency = 200")
    (tmp_path / "heir.toml").write_text('format = 1\ninherits = "base.toml"\nsm_count = 20')
    device = load(tmp_path / "heir.toml")
    assert (device.name, device.title, device.sm_count, device.l2_latency) == ("heir", "heir", 20, 200)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "format = 1"),
        ("format = 2", "has format 2"),
        ("format = 1", 'lacks .*inherits = "h100"'),
        ("format = 1\nsm_count = ", "not valid TOML"),
        ("format = 1\ninherits = 3", "inherits must be"),
        ('format = 1\ninherits = "h1000"', "Did you mean h100"),
        ('format = 1\ninherits = "gone.toml"', "Cannot read .*gone.toml"),
        ('format = 1\ninherits = "./board.toml"', "inherits from itself"),
        (HEAD + "sm_cuont = 3", "board.toml: .*Did you mean sm_count"),
        (HEAD + "sm_count = -3", "board.toml: sm_count must be from 1"),
        (HEAD + 'title = "\\u001b[2J"', "one line of text"),
        (HEAD + "sm_count = 3\n[measured.probe]\nsm_count = 4", "sm_count is given twice"),
        (HEAD + "[measured]\nsm_count = 4", "must be a table"),
        (HEAD + "[pipes]\nlsu = { lanes = 16 }", "pipes.lsu lacks per_sm"),
        (HEAD + "[pipes]\nalu = { lanes = 0, per_sm = false }", "pipes.alu: lanes must be from 1"),
        (HEAD + "[pipes]\nallu = { lanes = 32, per_sm = false }", "no route uses pipes.allu"),
        (HEAD + '[routes]\nFFMA = { pipes = ["fpu"] }', "FFMA names the pipe 'fpu'"),
        (HEAD + '[routes]\nFFMA = { pipes = ["alu", "xu", "fp64"] }', "more than 2 pipes"),
    ],
)
def test_bad_files(tmp_path, text, message):
    (tmp_path / "board.toml").write_text(text)
    with pytest.raises(Error, match=message):
        load(tmp_path / "board.toml")


def test_unreadable_files(tmp_path):
    (tmp_path / "wide.toml").write_text(HEAD, encoding="utf-16")
    for path, message in [("wide.toml", "not UTF-8"), ("gone.toml", "No such file"), (".", "Is a directory")]:
        with pytest.raises(Error, match=message):
            load(tmp_path / path)


FIELDS = [field.name for field in dataclasses.fields(Device)]
KEYS = st.sampled_from([*FIELDS, "measured", "measured.probe.sm_count", "pipes.alu", "routes.FFMA.pipes"])
SCALARS = st.integers(-2, 300) | st.integers() | st.floats(-1, 1e9) | st.booleans() | st.text(max_size=4)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.dictionaries(KEYS, SCALARS | st.lists(SCALARS, max_size=3), max_size=2))
def test_any_values_give_that_device_or_an_error(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "random.toml"
    path.write_text(HEAD + "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items()))
    try:
        device = load(path)
    except Error:
        return
    for key in values.keys() & FIELDS:
        assert getattr(device, key) == (tuple(values[key]) if isinstance(values[key], list) else values[key])


def test_a_complete_file_of_the_first_release_loads():
    device = load(Path(__file__).with_name("complete-v1.toml"))
    assert (device.isa, device.issue_rate, device.results_per_clock("FFMA")) == ("sass", 1, 64)
