from pathlib import Path

import pytest

from tests import sample_data

STUDY = f"""
data = "table.csv"
dataset = "{sample_data.TABLE}"

[[run]]
task = ["classes", "regression"]
protocol = ["loso", "group-kfold"]
model = "logistic"

[[run]]
protocol = "loso"
model = ["lda"]
"""


def write_study(text=STUDY, encoding="utf-8"):
    Path("paper").mkdir(exist_ok=True)
    sample_data.save_table(name="paper/table.csv")
    Path("paper/study.toml").write_text(text, encoding, newline="\r\n")
    return "paper/study.toml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_study_runs_every_task_and_protocol_with_paths_relative_to_file(cli, encoding):
    leaderboards = cli("run --json --study", write_study(encoding=encoding)).boards
    entry_counts = {
        (leaderboard["task"], leaderboard["protocol"]): len(leaderboard["rows"]) for leaderboard in leaderboards
    }
    assert entry_counts == {
        ("classes", "loso"): 3,
        ("classes", "group-kfold"): 2,
        ("regression", "loso"): 2,
        ("regression", "group-kfold"): 2,
    }


@pytest.mark.parametrize(
    ("last_run", "message"),
    [
        ('protocol = "losso"', "Did you mean loso"),
        ('protocols = ["loso"]', "Did you mean protocol"),
        ('protocol = "loso"\nmodel = "knn:k=0"', "cannot take k=0"),
        ('protocol = "loso"\ndata = "missing.csv"', "Found no table data at paper/missing.csv"),
        ('protocol = "group-kfold:folds=9"', "9 are needed"),
        ('protocol = "loso"\nfeatures = "statistical"', "needs signals"),
        ('protocol = "loso"\nseed = "first"', "seed: Input should be a valid integer"),
        ("", "protocol: Field required"),
    ],
)
def test_error_in_last_run_is_detected_before_first_run_starts(cli, last_run, message):
    error = cli("run --study", write_study(f"{STUDY}\n[[run]]\n{last_run}"), status=2).err
    assert "In run 3 of paper/study.toml" in error
    assert message in error
    assert not Path("leaderboards").exists()


def test_invalid_toml_is_rejected_with_line_number(cli):
    assert "line 2" in cli("run --study", write_study("[[run]]\ndataset = biovid"), status=2).err


def test_options_that_conflict_with_study_file_are_rejected(cli):
    assert "the file says what to run" in cli("run --model lda --study", write_study(), status=2).err


def test_run_table_name_is_case_insensitive(cli):
    sample_data.save_table()
    Path("study.toml").write_text(f"[[Run]]\ndataset = '{sample_data.TABLE}'\ndata = 'table.csv'\nprotocol = 'loso'\n")
    assert cli("run --json --study study.toml").boards[0]["subjects"] == 8
