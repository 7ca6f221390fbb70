"""Every command of docs/guide.md prints what the guide says it does."""

import io
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCKS = re.findall(r"```console\n\$ ((?:.*\\\n)*.*)\n((?s:.*?))```", (ROOT / "docs/guide.md").read_text())
SPEEDUP = re.compile(r"([\d.]+)x as fast")


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize(("command", "shown"), BLOCKS, ids=[words(command)[:70] for command, _ in BLOCKS])
def test_the_output_is_as_shown(command, shown, main, monkeypatch, capfd):
    """`...` stands for text left out. Speed-ups may move by a tenth as the model is refined."""
    *piped, line = command.replace("\\\n", "").split(" | ")
    if piped:
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(shlex.split(piped[0])[1].encode())))
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("COLUMNS", "100")
    assert main(shlex.split(line)[1:]) == 0
    output, start = words(capfd.readouterr().out), 0
    for fragment in filter(None, map(words, re.split(r"(?<!\.)\.\.\.(?!\.)", shown))):
        pattern = SPEEDUP.pattern.join(map(re.escape, SPEEDUP.split(fragment)[::2]))
        found = re.compile(pattern).search(output, start)
        assert found, f"{fragment!r} is not in {output[start:]!r}"
        stated = list(map(float, SPEEDUP.findall(fragment)))
        assert list(map(float, found.groups())) == pytest.approx(stated, rel=0.1)
        start = found.end()
