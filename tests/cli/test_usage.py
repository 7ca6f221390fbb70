"""Mistakes on the command line get a message and an exit code, before any work starts."""

import sys

import pytest
from commands import warpglass


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("", 2, "COMMAND"),
        ("run", 2, "name a program"),
        ("run absent.cu", 2, "no file absent.cu"),
        ("run .", 2, "folder"),
        ("run a.cu 1000", 2, "after --"),
        ("run a.cu data.txt", 2, "after --"),
        ("run data.txt", 2, "neither CUDA source"),
        ("run script.py -O3", 2, "Python script"),
        ("run a.cu --gpu h10", 2, "h100"),
        ("run a.cu --timeout nan", 2, "positive number"),
        ("run a.cu --threads 0", 2, "1 or more"),
        ("run a.cu -I", 2, "needs a value"),
        ("run a.cu --grid 4", 2, "need --kernel"),
        ("run a.cu --kernel k --grid 4", 2, "--block"),
        ("run a.cu --kernel k --grid 1,1,1,1 --block 1", 2, "three sizes"),
        ("profile a.cu --jsn out.json", 2, "did you mean --json?"),
        ("run a.cu --sample", 2, "an option of warpglass profile"),
        ("profile a.cu --json absent/out.json", 2, "cannot write"),
        ("profile a.cu --json a.cu", 2, "would overwrite"),
        ("profile a.cu --metrics dram__bytes_red.sum", 2, "dram__bytes_read.sum"),
        ("profile a.cu --kernel-name regex:(", 2, "not a regular expression"),
        ("profile a.cu --kill yes", 2, "--launch-count"),
        ("profile --import data.txt", 2, "not a warpglass profile"),
        ("gpus --frob", 2, "unrecognized"),
    ],
)
def test_mistake(tmp_path, main, monkeypatch, capfd, line, code, words):
    for name in ("a.cu", "data.txt", "script.py"):
        (tmp_path / name).write_text("text\n")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as ended:
        sys.exit(main(line.split()))
    printed = capfd.readouterr()
    assert (ended.value.code, printed.out) == (code, "")
    assert words in printed.err


def test_a_file_name_cannot_steer_the_terminal():
    assert r"a\x1b[2J.cu" in warpglass("run", "a\x1b[2J.cu").stderr
