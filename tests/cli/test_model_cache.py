"""The cache of compiled models, and the compiler behind it."""

import os
import stat

import pytest

SOLVE = ("solve", "cases/two_steps.toml")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ETUDE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_many_compile_one_model_at_once(etude, cache):
    for process in [etude.start(*SOLVE) for _ in range(4)]:
        out, err = process.communicate()
        assert (process.returncode, err) == (0, "")
        assert "converged" in out
    assert [entry.suffix for entry in cache.iterdir()] == [".so"]
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700


def test_a_damaged_entry_is_rebuilt_and_a_sound_one_is_not(etude, cache):
    etude(*SOLVE)
    (entry,) = cache.iterdir()
    sound = entry.read_bytes()
    for damaged in (sound[:5000], sound[:4200] + b"\xff" * 64 + sound[4264:]):
        entry.write_bytes(damaged)
        assert etude.json(*SOLVE)[0]["cost"] == pytest.approx(1.6)
        assert entry.read_bytes() != damaged
    written = entry.stat().st_mtime_ns
    etude(*SOLVE, "--start", "x=2", "--set", "miss=3")
    assert entry.stat().st_mtime_ns == written


def test_a_cache_that_others_can_write_is_refused(etude, cache):
    cache.mkdir()
    cache.chmod(0o777)
    assert "other users can write" in etude(*SOLVE, status=1).err
    assert not list(cache.iterdir())


@pytest.mark.usefixtures("cache")
def test_a_missing_compiler_says_what_to_install(etude):
    result = etude(*SOLVE, status=1, env=os.environ | {"CXX": "no-such-compiler"})
    assert "no-such-compiler" in result.err
    assert "apt install g++" in result.err
