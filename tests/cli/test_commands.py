import json
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest

from tests import sample_data


def test_ranking_fits_80_columns_and_follows_split_statement(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    sample_data.save_table()
    model = "gradient-boosting:trees=2,rate=0.123456789123456"
    output = cli("run --data table.csv --protocol loso --model", model, "--dataset", sample_data.TABLE).out
    assert output.index("Split: loso. Held out: subject.") < output.index("Rank") < output.index("gradient-boosting")
    assert max(len(line) for line in output.splitlines() if not line.startswith("Page:")) <= 80


def test_json_output_has_documented_keys(cli):
    output = json.loads(sample_data.run_table(cli, "--model", "logistic").out)
    (leaderboard,) = output["boards"]
    expected_fields = {
        "dataset": "table",
        "task": "classes",
        "protocol": "loso",
        "holds_out": "subject",
        "synthetic": False,
        "subjects": 8,
        "samples": 96,
        "folds": 8,
    }
    assert leaderboard.items() >= expected_fields.items()
    assert Path(leaderboard["page"]).is_file()
    entry = leaderboard["rows"][0]
    assert entry["model"] == "logistic"
    assert entry["rank"] == 1
    assert entry["tied_with_best"] is True
    assert entry["folds_fitted"] + entry["folds_cached"] == 8
    assert list(entry["metrics"]["balanced_accuracy"]) == ["value", "low", "high"]
    assert output["failures"] == []


def test_exported_predictions_and_features_have_documented_columns(cli):
    sample_data.run_table(cli, "--model", "lda", "--predictions", "predictions.csv")
    expected_columns = "repeat fold sample prediction score_no score_yes model subject truth".split()
    assert list(pd.read_csv("predictions.csv"))[:9] == expected_columns
    cli("features --data table.csv --to features.parquet --dataset", sample_data.TABLE)
    features = pd.read_parquet("features.parquet")
    assert list(features) == ["sample", "subject", "label", "signal", "noise"]
    assert features.iloc[:, 1:].to_numpy().tolist() == sample_data.create_table().to_numpy().tolist()


def test_export_does_not_overwrite_input_data(cli):
    original_content = sample_data.save_table().read_text()
    assert "it is the data" in sample_data.run_table(cli, "--predictions", "table.csv", status=2).err
    assert Path("table.csv").read_text() == original_content


def test_environment_variable_takes_precedence_over_data_directory(cli, session, monkeypatch):
    for directory, subject_count in (("data/table", 3), ("store/table", 4)):
        Path(directory).mkdir(parents=True)
        sample_data.save_table(sample_data.create_table(subject_count), f"{directory}/t.csv")
    assert session.load(sample_data.TABLE).samples.index["subject"].nunique() == 3
    monkeypatch.setenv("PAINBENCH_DATA", "store")
    assert session.load(sample_data.TABLE).samples.index["subject"].nunique() == 4
    assert "found at store/table" in cli("list datasets table").out


def test_list_shows_packages_and_option_defaults(cli):
    assert cli("--version").out.strip() == f"painbench {version('painbench')}"
    output = " ".join(cli("list protocols group-kfold").out.split())
    assert f"[painbench {version('painbench')}] Options: folds=5, repeats=1, seed=0" in output
    assert "bl1-vs-pa4" in cli("list datasets biovid").out


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("run --dataset biovd --protocol loso", "Did you mean biovid?"),
        ("run --dataset biovid", "--protocol is missing"),
        ("run --dataset biovid --protocol loso --task five", "no task called five"),
        ("run --dataset biovid --protocol loso --model logistc", "Did you mean logistic?"),
        ("run --dataset biovid --protocol loso --task intensity --model lda", "cannot do the task intensity"),
        ("run --dataset biovid --protocol loso --synthetic --data here", "Both --data and --synthetic were given"),
        ("run --dataset shock-scr --protocol loso --synthetic", "no synthetic dataset"),
        ("run --dataset biovid --protocol loso --plugin missing.py", "not a Python file"),
        ("leaderboard", "no records"),
        ("leaderboard --check --format csv", "--check cannot be combined with --format csv"),
        ("leaderboard --board abc", "--board requires --format latex or --format csv"),
        ("list modles", "Did you mean models?"),
    ],
)
def test_usage_error_exits_with_status_2_and_explains_cause(cli, command, expected_message):
    assert expected_message in cli(command, status=2).err
