import json

import pytest
from analysis.handmade import guarded_add
from commands import warpglass

SOURCE = """
#ifndef STRIDE
#define STRIDE 1
#endif
__global__ void gather(const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = x[i * STRIDE];
}
"""
LAUNCH = (
    "--kernel",
    "gather",
    "--grid",
    512,
    "--block",
    256,
    "--arg",
    "f32[2097152]",
    "--arg",
    "f32[131072]",
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "k.cu").write_text(SOURCE)
    guarded_add().save(tmp_path / "old.json")
    guarded_add(cycles=5000).save(tmp_path / "new.json")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_versions_and_boards(folder):
    changes = ("--versus=-DSTRIDE=16", "--versus", "--gpu h200")
    result = warpglass("compare", "k.cu", "-DSTRIDE=1", *LAUNCH, *changes, "--json", "c.json", cwd=folder)
    assert result.returncode == 0, result.stderr
    assert "as fast as -DSTRIDE=16" in " ".join(result.stdout.split())
    assert "Bottleneck" not in result.stdout
    saved = json.loads((folder / "c.json").read_text())
    assert (saved["format"], saved["version"]) == ("warpglass-comparison", 1)
    (match,) = saved["comparison"]["matches"]
    profiles = [entrant["profile"] for entrant in match["entrants"]]
    assert [profile["board"]["name"] for profile in profiles] == ["h100", "h100", "h200"]
    sectors = [
        each["metrics"]["l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"]["value"] for each in profiles
    ]
    assert sectors == [131072 // 8, 131072, 131072 // 8]


def test_a_side_that_fails_ends_it_with_its_code(folder):
    result = warpglass("compare", "old.json", "--versus", "k.cu --kernel none --grid 1 --block 1", cwd=folder)
    assert result.returncode == 2
    assert "nothing to compare" in result.stderr


def test_saved_profiles(main, folder, capsys):
    assert main(["compare", "old.json", "new.json", "--html", "c.html"]) == 0
    assert "new.json" in (folder / "c.html").read_text()
    assert "old.json is 2.0x as fast as new.json." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "name what to compare"),
        ("k.cu", "only one side"),
        ("k.cu gone.cu", "there is no file gone.cu"),
        ("k.cu --gpu h100 --gpu h1000", "h1000"),
        ("old.json --gpu h100 --gpu t4", "cannot be run again"),
        ("old.json new.json --sample", "compared as they are"),
        ("old.json new.json --json new.json", "would overwrite"),
        ("k.cu --gpu h100 --gpu t4 --csv", "profile only"),
        ("k.cu --gpu h100 --gpu t4 --versus=-DA", "one --gpu at most"),
        ("k.cu --versus='", "cannot split"),
    ],
)
def test_bad_usage(main, folder, capsys, words, message):
    assert main(["compare", *words.split()]) == 2
    assert message in capsys.readouterr().err
