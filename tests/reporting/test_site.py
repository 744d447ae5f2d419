import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

from painbench import Slice, Table, Target
from tests import sample_data

OUTPUT_DIRECTORY = Path("leaderboards")


def list_record_paths(directory=OUTPUT_DIRECTORY):
    return sorted(Path(directory).rglob("*.record.json"))


def get_modification_times():
    return {path: path.stat().st_mtime_ns for path in OUTPUT_DIRECTORY.rglob("*.*")}


def read_comparison_cells(model):
    """Return the cells of `model` in the dataset page's comparison of protocols."""
    lines = (OUTPUT_DIRECTORY / "table/README.md").read_text().splitlines()
    line = next(line for line in lines if line.startswith(f"| {model}"))
    return [cell.strip() for cell in line.strip("|").split("|")]


def test_page_header_states_the_split_and_a_command_that_reproduces_the_page(cli):
    run = sample_data.run_table(cli, "--model", "lda:shrinkage=0.5", "--seed", "3", protocol="trial-split:repeats=2")
    leaderboard = run.boards[0]
    page = Path(leaderboard["page"]).read_text()
    header = page[: page.index("## Ranking")]
    assert "trial-split:test=0.25,repeats=2,seed=0" in header
    assert "The same subjects are in training and test" in header
    assert leaderboard["id"] in header

    command = next(line for line in header.splitlines() if line.startswith("painbench run"))
    arguments = shlex.split(command.removeprefix("painbench run").replace("PATH", "table.csv"))
    cli("run", *arguments, "--out", "reproduced")
    assert sample_data.read_files("reproduced") == sample_data.read_files(OUTPUT_DIRECTORY)


def test_dataset_page_shows_the_gap_between_protocols(cli):
    leaderboards = sample_data.run_table(cli, "--model", "lda", "--protocol", "random-kfold").boards
    loso_score, kfold_score = [
        leaderboard["rows"][0]["metrics"]["balanced_accuracy"]["value"] for leaderboard in leaderboards
    ]
    values = [cell.split()[0] for cell in read_comparison_cells("lda")]
    assert values == ["lda", f"{loso_score:.3f}", f"{kfold_score:.3f}", f"{kfold_score - loso_score:+.3f}"]


def test_pages_are_regenerated_byte_for_byte_from_records(cli):
    sample_data.run_table(cli, "--model", "lda", "--protocol", "group-kfold")
    expected_files = sample_data.read_files(OUTPUT_DIRECTORY)
    Path("table.csv").unlink()
    for path in [*OUTPUT_DIRECTORY.rglob("*.md"), *OUTPUT_DIRECTORY.rglob("*.png")]:
        path.unlink()
    cli("leaderboard --check", status=1)
    cli("leaderboard")
    assert sample_data.read_files(OUTPUT_DIRECTORY) == expected_files
    cli("leaderboard --check")


def test_check_detects_edited_page(cli):
    page_path = Path(sample_data.run_table(cli, "--model", "lda").boards[0]["page"])
    page_path.write_text(page_path.read_text().replace("**0.500**", "**0.900**"))
    assert page_path.name in cli("leaderboard --check", status=1).out


def test_rerun_with_equal_results_modifies_no_file(cli):
    sample_data.run_table(cli, "--model", "lda")
    expected_times = get_modification_times()
    sample_data.run_table(cli, "--model", "lda")
    assert get_modification_times() == expected_times


def test_output_contains_no_subject_id_or_local_path(cli, tmp_path):
    plugin_path = sample_data.write_model_plugin().resolve()
    data_path = sample_data.save_table().resolve()
    sample_data.run_table(cli, "--plugin", plugin_path, "--model", "mine", data=data_path)
    files = sample_data.read_files(OUTPUT_DIRECTORY)
    text = "".join(content.decode() for path, content in files.items() if path.suffix != ".png")
    assert "--data PATH" in text
    for private_text in ("p03", "row-1", str(tmp_path), "table.csv"):
        assert private_text not in text


def test_copied_records_are_ranked_only_on_their_own_leaderboard(cli, session):
    sample_data.run_table(cli, "--model", "lda")
    sample_data.run_table(cli, "--model", "knn", "--protocol", "group-kfold", "--out", "other-lab")
    import_directory = OUTPUT_DIRECTORY / "imported"
    import_directory.mkdir()
    for record_path in list_record_paths("other-lab"):
        shutil.copy(record_path, import_directory)
    models = session.leaderboard().scores.groupby("protocol")["model"].agg(set).to_dict()
    assert models == {"loso": {"lda", "knn", "dummy"}, "group-kfold": {"knn", "dummy"}}


def test_entries_from_different_copies_of_the_data_are_marked(cli):
    sample_data.run_table(cli, "--model", "lda")
    other_path = sample_data.save_table(sample_data.create_table(seed=1), "other.csv")
    leaderboard = sample_data.run_table(cli, "--model", "lda", data=other_path).boards[0]
    ranking_text = Path(leaderboard["page"]).read_text().split("## Other")[0]
    assert ranking_text.count("lda (copy ") == 2


@pytest.mark.parametrize(
    ("corrupt_text", "expected_message"),
    [
        (lambda text: text[:200], "is damaged"),
        (lambda text: text.replace('"confusion":[[[', '"confusion":[[[1,'), "is damaged"),
        (lambda text: text.replace('"confusion":[[[', '"confusion":[[[-9'), "is damaged"),
        (lambda text: json.dumps(json.loads(text) | {"format": 3}), "is in format 3"),
    ],
)
def test_unusable_record_is_reported_and_kept_while_others_are_ranked(cli, corrupt_text, expected_message):
    page_path = Path(sample_data.run_table(cli, "--model", "lda", "--model", "knn").boards[0]["page"])
    record_path = next(path for path in list_record_paths() if "-knn-" in path.name)
    record_path.write_text(corrupt_text(record_path.read_text()))
    assert f"{record_path} {expected_message}" in cli("leaderboard").err
    assert record_path.exists()
    assert "lda" in page_path.read_text()
    assert "knn" not in page_path.read_text()
    cli("leaderboard --check", status=1)


def test_orphaned_pages_are_removed_and_user_files_are_kept(cli):
    leaderboard = sample_data.run_table(cli, "--model", "dummy", "--protocol", "group-kfold").boards[0]
    user_paths = [OUTPUT_DIRECTORY / "table/notes.md", OUTPUT_DIRECTORY / "table/my_draft_0123456789ab.md"]
    for path in user_paths:
        path.write_text("User's notes")
    user_paths.append(Path(leaderboard["page"]).copy(OUTPUT_DIRECTORY / "table/for-the-paper.md"))
    for record_path in OUTPUT_DIRECTORY.rglob(f"{leaderboard['id']}*.json"):
        record_path.unlink()
    cli("leaderboard")
    assert not list(OUTPUT_DIRECTORY.rglob(f"*{leaderboard['id']}*"))
    assert all(path.exists() for path in user_paths)


def test_user_readme_is_not_overwritten(cli):
    Path("README.md").write_text("My project")
    assert "did not write" in sample_data.run_table(cli, "--out", ".", status=2).err
    assert Path("README.md").read_text() == "My project"


def test_dataset_name_in_record_cannot_escape_the_output_directory(cli):
    sample_data.run_table(cli, "--model", "dummy")
    (record_path,) = list_record_paths()
    record_path.write_text(record_path.read_text().replace('"name":"table"', '"name":"../../escaped"'))
    cli("leaderboard")
    assert {path.name for path in Path().iterdir()} == {"leaderboards", "table.csv"}
    assert (OUTPUT_DIRECTORY / "escaped/README.md").exists()


def test_seeds_of_different_model_versions_are_not_averaged(cli):
    plugin_path = sample_data.write_model_plugin()
    sample_data.run_table(cli, "--plugin", plugin_path, "--model", "mine", "--seed", 0, "--seed", 1)
    plugin_path = sample_data.write_model_plugin("return [0] * len(inputs)")
    leaderboard = sample_data.run_table(cli, "--plugin", plugin_path, "--model", "mine").boards[0]
    assert [entry["seeds"] for entry in leaderboard["rows"] if entry["model"] == "mine"] == [[0]]
    assert "2 versions of mine" in Path(leaderboard["page"]).read_text()


def test_models_of_the_same_name_from_different_packages_are_separate_entries(session):
    data = session.load(sample_data.TABLE, data=sample_data.create_table())
    session.run(data, "loso", "lda")
    leaderboard = session.run(data, "loso", {"lda": DummyClassifier()}).leaderboards[0]
    labels = {leaderboard.get_label(entry) for entry in leaderboard.entries}
    assert labels == {"lda (painbench)", "lda (the Python API)", "dummy"}


def test_conflicting_records_use_one_metric_and_report_any_overlap(session):
    sample_indices = np.arange(80)
    target = Target(sample_indices % 4 == 0, ("no", "yes"), ordered=True)
    inputs = [Table(sample_indices[:, None] % 3 * 1.0)]

    def run_model(model, trials, **task_options):
        index = {"sample": sample_indices, "subject": sample_indices // 8, "trial": trials, "stratum": 0}
        data = sample_data.load_samples(session, index, target, inputs, **task_options)
        return session.run(data, "random-kfold", model)

    run_model("knn:k=1", trials=sample_indices // 4, primary="accuracy")
    results = run_model("lda", trials=sample_indices, slices=[Slice("First", "subject", "0")])
    assert {entry.score for entry in results.leaderboards[0].entries} == set(results.scores["balanced_accuracy"])
    is_slice_missing = results.scores.set_index("model")["First"].isna().to_dict()
    assert is_slice_missing == {"knn:k=1": True, "lda": False, "dummy": False}
    assert "Parts of the same trial are in training and test data" in results.statements[0]


def test_gap_uses_only_shared_subjects_and_is_omitted_for_calibration(cli):
    protocol_arguments = ["--protocol", "subject-holdout:subjects=p01", "--protocol", "personalized"]
    sample_data.run_table(cli, "--model", "lda", *protocol_arguments)
    _model, _loso_score, _holdout_score, holdout_gap, _personalized_score, personalized_gap = read_comparison_cells(
        "lda"
    )
    assert holdout_gap == "+0.000"
    assert personalized_gap == "n/a"
