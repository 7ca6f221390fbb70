import subprocess
import sys

import pytest

from warpglass import cache


@pytest.fixture(autouse=True)
def own_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("WARPGLASS_CACHE_DIR", str(tmp_path))


def test_an_entry_is_built_once():
    assert [cache.cached("s", "k", lambda text=text: text) for text in (b"first", b"second")] == [
        b"first"
    ] * 2


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: b"", lambda data: data[:-1] + b"?"])
def test_a_damaged_entry_is_rebuilt(tmp_path, damage):
    cache.write("s", "k", b"machine code")
    entry = tmp_path / "s" / "k"
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.cached("s", "k", lambda: b"again") == b"again"


def test_keys_tell_where_parts_end():
    assert cache.digest("ab", "c") != cache.digest("a", "bc")


def test_the_folder_stays_within_its_limit_and_keeps_what_is_in_use(monkeypatch, tmp_path):
    monkeypatch.setenv("WARPGLASS_CACHE_MB", "1")
    others = tmp_path / "photos" / cache.digest("not an entry")
    others.parent.mkdir()
    others.write_bytes(b"someone's file")
    keys = [cache.digest(str(number)) for number in range(100)]
    for key in keys:
        cache.write("s", key, bytes(40_000))
        assert cache.read("s", keys[0])
        assert sum(path.stat().st_size for path in (tmp_path / "s").iterdir()) <= 1 << 20
    assert cache.read("s", keys[-1]) and cache.read("s", keys[1]) is None
    assert others.read_bytes() == b"someone's file"


def test_processes_that_share_a_full_folder_get_whole_entries(monkeypatch):
    monkeypatch.setenv("WARPGLASS_CACHE_MB", "1")
    script = """from warpglass import cache
for turn in range(300):
    data = bytes([turn % 60]) * 50_000
    assert cache.cached("s", cache.digest(data), lambda: data) == data"""
    processes = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
