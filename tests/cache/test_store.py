"""The cache recovers from corruption, and does not expose or delete the user's files."""

import stat

import pytest

from tests import sample_data

pytestmark = pytest.mark.usefixtures("empty_cache")


def test_corrupt_entries_are_recomputed(cli, empty_cache):
    first_run = sample_data.run_table(cli, "--model", "logistic")
    cache_files = [path for path in empty_cache.rglob("*") if path.is_file()]
    assert cache_files
    for path in cache_files:
        path.write_bytes(path.read_bytes()[:-3])
    second_run = sample_data.run_table(cli, "--model", "logistic")
    assert second_run.rows == first_run.rows


def test_cache_has_owner_only_permissions_and_clear_preserves_other_files(cli, empty_cache):
    sample_data.run_table(cli, "--model", "dummy")
    assert stat.S_IMODE(empty_cache.stat().st_mode) == 0o700
    (empty_cache / "notes.txt").write_text("user content")
    assert "predictions" in cli("cache").out
    cli("cache --clear")
    assert [path.name for path in empty_cache.iterdir()] == ["notes.txt"]
