"""No result is lost when models share a name, or when a plugin is edited."""

import shutil
from pathlib import Path

import pytest
from sklearn.neighbors import KNeighborsClassifier

from tests import sample_data

CONSTANT_PREDICTION = "return [0] * len(inputs)"
INVERTED_PREDICTION = "return (inputs[:, 0] < self.cut).astype(int)"


def read_record_files(pattern="*mine*"):
    return {path.read_bytes() for path in Path("leaderboards").rglob(f"{pattern}.record.json")}


def run_plugin(cli, plugin_path, model="mine", *arguments):
    return sample_data.run_table(cli, "--plugin", plugin_path, "--model", model, *arguments)


def get_plugin_entries(run):
    return [entry for entry in run.boards[0]["rows"] if entry["model"].startswith("mine")]


@pytest.mark.slow
def test_copied_records_of_two_models_with_one_name_are_both_ranked(cli, session):
    for lab, options in {"lab-a": {}, "lab-b": {"predict": INVERTED_PREDICTION}}.items():
        Path(lab).mkdir()
        plugin_path = sample_data.write_model_plugin(file=f"{lab}/mine.py", **options)
        run_plugin(cli, plugin_path, "mine", "--out", f"{lab}/out")
        shutil.copytree(f"{lab}/out/table/records", "leaderboards/table/records", dirs_exist_ok=True)
    scores = session.leaderboard().scores.query("model == 'mine'")
    assert scores["balanced_accuracy"].sum() == pytest.approx(1)
    assert scores["label"].str.fullmatch(r"mine \(code \w{6}\)").tolist() == [True, True]
    rerun = run_plugin(cli, "lab-a/mine.py", "mine", "--seed", 1)
    assert [entry["earlier_code"] for entry in get_plugin_entries(rerun)] == [False, False]


def test_two_score_calls_with_one_name_are_both_kept_and_ranked(session):
    data = session.load(sample_data.TABLE, data=sample_data.create_table())
    source_results = session.evaluate(data, "loso", ["lda", "knn:k=1"])
    expected = source_results.scores.query("model != 'dummy'")["balanced_accuracy"].tolist()
    for model in ("lda", "knn:k=1", "lda"):
        results = session.score(data, "loso", source_results.predictions.query(f"model == {model!r}"), "mine")
    assert results.scores.query("model == 'mine'")["balanced_accuracy"].tolist() == expected
    assert "2 versions of mine" in repr(results)


def test_two_estimators_with_one_label_are_both_kept_and_ranked(session):
    data = session.load(sample_data.TABLE, data=sample_data.create_table())
    session.run(data, "loso", {"mine": KNeighborsClassifier(1)})
    original_records = read_record_files()
    results = session.run(data, "loso", {"mine": KNeighborsClassifier(15)})
    assert original_records < read_record_files()
    assert results.scores.query("model == 'mine'")["label"].nunique() == 2


def test_edit_supersedes_the_rerun_entry_marks_the_others_and_keeps_their_records(cli):
    plugin_path = sample_data.write_model_plugin()
    first_run = run_plugin(cli, plugin_path, "mine", "--model", "mine:size=2")
    original_records = read_record_files()
    edited_run = run_plugin(cli, sample_data.write_model_plugin(CONSTANT_PREDICTION))
    assert [(entry["model"], entry["earlier_code"]) for entry in get_plugin_entries(edited_run)] == [
        ("mine:size=2", True),
        ("mine", False),
    ]
    assert edited_run.score("mine") == 0.5
    assert original_records < read_record_files()
    page = Path(edited_run.boards[0]["page"]).read_text()
    assert "mine:size=2 (earlier code " in page.partition("## Superseded")[0]
    assert f"{first_run.score('mine'):.3f}" in page.partition("## Superseded")[2].partition("##")[0]
    assert "2 versions of mine" in page
    cli("leaderboard --check")

    reverted_run = run_plugin(cli, sample_data.write_model_plugin())
    assert [entry["earlier_code"] for entry in get_plugin_entries(reverted_run)] == [False, False]
    assert reverted_run.score("mine") == first_run.score("mine")


def test_edit_that_changes_no_result_creates_no_version(cli):
    run_plugin(cli, sample_data.write_model_plugin())
    run = run_plugin(cli, sample_data.write_model_plugin(fit="pass  # a comment"))
    assert [entry["label"] for entry in get_plugin_entries(run)] == ["mine"]
    assert len(read_record_files()) == 1


@pytest.mark.slow
def test_edited_featurizer_marks_the_entries_of_other_models(cli):
    def run_featurizer(columns, model):
        featurizer = f"Featurizer('mine', lambda table: Table(table.values[:, {columns}]), 'table')"
        plugin_path = sample_data.write_plugin(f"@hookimpl\ndef painbench_featurizers(): return [{featurizer}]")
        return run_plugin(cli, plugin_path, model, "--features", "mine")

    run_featurizer(":1", "lda")
    entries = run_featurizer("1:", "knn").rows
    is_outdated = {model: entry["earlier_code"] for model, entry in entries.items()}
    assert is_outdated == {"lda": True, "knn": False, "dummy": False}


@pytest.mark.slow
def test_rerun_with_different_results_supersedes_the_entry_and_keeps_its_record(cli, session):
    plugin_path = sample_data.write_model_plugin("return (inputs[:, 0] > float(open('threshold').read())).astype(int)")
    scores = []
    for threshold in ("0.7", "9", "0.7"):
        Path("threshold").write_text(threshold)
        shutil.rmtree(session.cache.directory / "painbench-entries/predictions", ignore_errors=True)
        (entry,) = get_plugin_entries(run_plugin(cli, plugin_path))
        scores.append(entry["metrics"]["balanced_accuracy"]["value"])
    assert scores[0] == scores[2] > scores[1] == 0.5
    assert len(read_record_files()) == 2


@pytest.mark.slow
def test_edit_that_reproduces_one_seed_keeps_all_seeds_in_one_entry(cli):
    run_plugin(cli, sample_data.write_model_plugin(), "mine", "--seed", 0, "--seed", 1)
    run = run_plugin(cli, sample_data.write_model_plugin(fit="pass  # a comment"), "mine", "--seed", 1)
    assert [(entry["seeds"], entry["earlier_code"]) for entry in get_plugin_entries(run)] == [([0, 1], True)]


def test_factories_are_distinguished_by_the_estimator_that_they_return(session):
    data = session.load(sample_data.TABLE, data=sample_data.create_table())
    session.run(data, "loso", {"mine": lambda: KNeighborsClassifier(1)}, seeds=0)
    session.run(data, "loso", {"mine": lambda: KNeighborsClassifier(1)}, seeds=1)
    scores = session.run(data, "loso", {"mine": lambda: KNeighborsClassifier(31)}, seeds=2).scores
    assert sorted(scores.query("model == 'mine'")["seeds"]) == [1, 2]


@pytest.mark.slow
def test_detected_leakage_supersedes_the_earlier_result_of_the_model(cli, empty_cache):
    plugin_path = sample_data.write_model_plugin(
        "return inputs[:, 0] > (inputs[:, 0].mean() if os.path.exists('leak') else self.cut)"
    )
    first_run = run_plugin(cli, plugin_path)
    Path("leak").touch()
    shutil.rmtree(empty_cache)
    rejected_run = sample_data.run_table(cli, "--plugin", plugin_path, "--model", "mine", status=1)
    assert list(rejected_run.rows) == ["dummy"]
    page = Path(rejected_run.boards[0]["page"]).read_text()
    assert f"{first_run.score('mine'):.3f}" in page.partition("## Superseded")[2]
    Path("leak").unlink()
    shutil.rmtree(empty_cache)
    assert run_plugin(cli, plugin_path).score("mine") == first_run.score("mine")
