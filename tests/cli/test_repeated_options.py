"""Every option is applied or rejected."""

import numpy as np
import pandas as pd
import pytest

from tests import sample_data

BIOVID_COMMAND = "run --dataset biovid --synthetic --protocol group-kfold:folds=2 --model lda"


@pytest.mark.slow
def test_each_task_and_featurizer_runs(cli):
    result = cli(
        f"{BIOVID_COMMAND} --json --task bl1-vs-pa1 --task bl1-vs-pa4 --features statistical --features autonomic",
        "--predictions=predictions.csv",
    )
    featurizers_by_task = {
        leaderboard["task"]: {entry["features"] for entry in leaderboard["rows"]} for leaderboard in result.boards
    }
    assert featurizers_by_task == {task: {"statistical", "autonomic", None} for task in ("bl1-vs-pa1", "bl1-vs-pa4")}
    assert pd.read_csv("predictions.csv").groupby(["task", "features"]).ngroups == 4


def test_terminal_names_the_features_of_each_entry(cli):
    assert "Features: statistical." in cli(BIOVID_COMMAND).out
    output = cli(f"{BIOVID_COMMAND} --features autonomic").out
    assert "lda (statistical)" in output
    assert "lda (autonomic)" in output


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("run --protocol loso --dataset biovid --dataset unbc", "--dataset"),
        ("run --protocol loso --dataset biovid --data=a --data b", "--data"),
        ("splits --dataset biovid --protocol loso --protocol group-kfold", "--protocol"),
        ("analyze audit --dataset biovid --task a --task b", "--task"),
    ],
)
def test_repeated_single_value_option_is_a_usage_error(cli, command, option):
    assert f"{option} was given 2 times" in cli(command, status=2).err


def test_slow_default_model_is_skipped_on_a_large_table_unless_requested(session, capsys):
    row_indices = np.arange(26_000)
    table = pd.DataFrame({"person": row_indices // 2000, "pain": np.where(row_indices % 2, "yes", "no")})
    table["x"] = np.random.RandomState(0).normal(size=len(table))
    data = session.load(sample_data.TABLE, data=table)
    default_pipelines = session.plan(data, "loso").pipelines
    assert [str(pipeline) for pipeline in default_pipelines] == ["logistic", "random-forest", "dummy"]
    assert "Skipped the default model rbf-svm" in capsys.readouterr().err
    requested_pipelines = session.plan(data, "loso", "rbf-svm").pipelines
    assert [str(pipeline) for pipeline in requested_pipelines] == ["rbf-svm", "dummy"]
