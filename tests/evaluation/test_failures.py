"""A plugin that fails is reported by name, and does not affect the others."""

import json
from pathlib import Path

import pytest

from tests import sample_data

FLAG_ONE_FOLD = "self.should_fail = len(labels) == 84"


@pytest.mark.parametrize(
    ("predict", "cause"),
    [
        ("return [0] * len(inputs) if not self.should_fail else 1 / 0", "ZeroDivisionError"),
        ("return [0] * (len(inputs) - self.should_fail)", "predict returned the shape (10,) for 11 test rows"),
        ("return [np.nan if self.should_fail else 0] * len(inputs)", "NaN"),
        ("return [7 * self.should_fail] * len(inputs)", "not class codes"),
        ("return os._exit(3) if self.should_fail else [0] * len(inputs)", "worker process died"),
    ],
)
@pytest.mark.slow
def test_model_that_fails_in_one_fold_is_reported_and_not_ranked(cli, predict, cause):
    sample_data.save_table(sample_data.create_table().drop(index=40))
    plugin = sample_data.write_model_plugin(predict, fit=FLAG_ONE_FOLD)
    run = sample_data.run_table(cli, "--plugin", plugin, "--model", "mine", status=1)
    assert "mine (from mine.py) failed" in run.err
    assert cause in run.err
    assert "Traceback" not in run.err
    assert set(run.rows) == {"dummy"}
    assert [failure["model"] for failure in json.loads(run.out)["failures"]] == ["mine"]
    assert not list(Path("leaderboards").rglob("*mine*"))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_library", "No module named 'no_such_library'"),
        ("raise SystemExit", "SystemExit"),
        ("@hookimpl\ndef painbench_model(): return []", "unknown hook 'painbench_model'"),
        ("def painbench_models(): return []", "Put @hookimpl above"),
        ("@hookimpl\ndef painbench_models(): return ['mine']", "returned a str, not a painbench.Model"),
        ("@hookimpl\ndef painbench_models(): return [Model('logistic', id)]", "has that name already"),
    ],
)
def test_broken_plugin_is_reported_and_other_models_finish(cli, source, cause):
    plugin = sample_data.write_plugin(source)
    run = sample_data.run_table(cli, "--plugin", plugin, "--model", "mine", "--model", "logistic", status=1)
    assert "mine.py" in run.err
    assert cause in run.err
    assert run.rows["logistic"]["package"].startswith("painbench ")


def test_broken_package_is_reported_by_name(cli, tmp_path, monkeypatch):
    dist_info = tmp_path / "site" / "acme_pain-2.1.dist-info"
    dist_info.mkdir(parents=True)
    (dist_info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme-pain\nVersion: 2.1\n")
    (dist_info / "entry_points.txt").write_text("[painbench]\nacme = acme_missing\n")
    monkeypatch.syspath_prepend(dist_info.parent)
    listing = cli("list models")
    assert "acme-pain 2.1 is broken" in listing.err
    assert "logistic" in listing.out


def test_failing_featurizer_affects_only_its_own_entries(cli):
    plugin = sample_data.write_plugin("""
        @hookimpl
        def painbench_featurizers():
            return [Featurizer("short", lambda table: Table(table.values[1:]), "table")]
        """)
    run = sample_data.run_table(cli, "--plugin", plugin, "--features", "short", "--model", "lda", status=1)
    assert "featurizer short (from mine.py) failed" in run.err
    assert list(run.rows) == ["dummy"]


@pytest.mark.parametrize(
    "write_plugin", [lambda: sample_data.write_model_plugin("return 1 / 0"), lambda: sample_data.write_plugin("1 / 0")]
)
def test_debug_option_shows_traceback(cli, write_plugin):
    run = sample_data.run_table(
        cli, "--plugin", write_plugin(), "--model", "mine", "--model", "dummy", "--debug", status=1
    )
    assert "Traceback" in run.err
    assert 'mine.py", line' in run.err


def test_plugin_output_does_not_corrupt_json(cli):
    plugin = sample_data.write_model_plugin(fit="print('plugin output')")
    plugin.write_text(plugin.read_text() + "\nprint('plugin output')\n")
    assert "mine" in sample_data.run_table(cli, "--plugin", plugin, "--model", "mine").rows


@pytest.mark.slow
def test_worker_with_large_allocation_is_not_replaced(cli):
    pytest.importorskip("psutil")  # loky monitors memory only if it is installed
    sample_data.save_table(sample_data.create_table())
    fit = (
        "is_fold = len(labels) == 84; "  # the state probe's smaller fits may use a process of their own
        "is_fold and print(os.getpid(), file=open('fits', 'a'), flush=True); time.sleep(0.4 * is_fold); "
        "np.retained_array = np.ones(10**8) if is_fold and len(open('fits').readlines()) > 1 else None"
    )
    plugin = sample_data.write_model_plugin(fit=fit)
    sample_data.run_table(cli, "--plugin", plugin, "--model", "mine", "--jobs", "1")
    assert len(set(Path("fits").read_text().split())) == 1


@pytest.mark.slow
def test_clearing_cache_during_run_fails_no_entry(cli, empty_cache):
    fit = f"[file.unlink(missing_ok=True) for file in __import__('pathlib').Path({str(empty_cache)!r}).rglob('*.bin')]"
    plugin = sample_data.write_model_plugin(fit=fit)
    run = sample_data.run_table(cli, "--plugin", plugin, "--model", "mine", "--jobs", "1")
    assert run.rows["mine"]["folds_fitted"] == 8
