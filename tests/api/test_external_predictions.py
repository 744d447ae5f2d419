from io import StringIO

import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from tests import sample_data

SPLIT_OPTIONS = f"--dataset {sample_data.TABLE} --data table.csv --protocol group-kfold:folds=2,repeats=2"


@pytest.fixture
def predictions(cli):
    frame = pd.read_csv(sample_data.save_table()).rename(index=lambda row: f"row-{row + 1}")
    folds = pd.read_csv(StringIO(cli(f"splits {SPLIT_OPTIONS}").out))
    assert list(folds) == ["repeat", "fold", "sample", "subject", "trial", "role"]
    test_rows = folds[folds["role"] == "test"].join(frame, on="sample").sample(frac=1, random_state=0)
    predicted = (test_rows["signal"] > 0.75).map({False: "no", True: "yes"})
    return test_rows.assign(prediction=predicted, score_yes=test_rows["signal"])


def score_predictions(cli, predictions, status=0):
    return cli(
        f"score --json --name keras {SPLIT_OPTIONS}", sample_data.save_table(predictions, "keras.csv"), status=status
    )


def test_shuffled_predictions_are_added_as_external_entry(cli, predictions):
    leaderboard = cli(f"run --json --model lda {SPLIT_OPTIONS}").boards[0]
    run = score_predictions(cli, predictions)
    assert run.boards[0]["id"] == leaderboard["id"]
    is_external = {name: entry["external"] for name, entry in run.rows.items()}
    assert is_external == {"keras": True, "lda": False, "dummy": False}
    y_true = predictions["pain"]
    assert run.score("keras") == pytest.approx(balanced_accuracy_score(y_true, predictions["prediction"]))
    assert run.score("keras", "pooled_auc") == pytest.approx(roc_auc_score(y_true, predictions["signal"]))


@pytest.mark.parametrize(
    ("corrupt_rows", "message"),
    [
        (lambda rows: rows[rows["sample"] != "row-5"], "2 rows missing: row-5 (repeat 0, fold "),
        (lambda rows: pd.concat([rows, rows[rows["sample"] == "row-5"]]), "2 rows repeated: row-5 ("),
        (lambda rows: rows.replace({"row-5": "row-500"}), "2 rows not among the test rows: row-500 ("),
        (lambda rows: rows.assign(fold=1 - rows["fold"]), "192 rows missing"),
        (lambda rows: rows.assign(prediction=1), "predicts 1, which is not a class"),
        (lambda rows: rows.assign(score_yes=None), "has no score_yes"),
        (lambda rows: rows.rename(columns={"score_yes": "score_no"}), "has the column score_no, but not score_yes"),
        (lambda rows: rows.drop(columns="repeat"), "no column called repeat"),
    ],
)
def test_predictions_that_do_not_match_folds_are_rejected(cli, predictions, corrupt_rows, message, tmp_path):
    assert message in score_predictions(cli, corrupt_rows(predictions), status=2).err
    assert not (tmp_path / "leaderboards").exists()


def test_exported_predictions_score_the_same_when_imported(session):
    data = session.load(sample_data.TABLE, task="regression", data=sample_data.create_table())
    exported = session.run(data, "loso", "ridge").predictions.query("model == 'ridge'")
    scores = session.score(data, "loso", exported, "copy").scores.set_index("model")
    columns = ["mae", "icc", "mae_low"]
    assert scores.loc["copy", columns].tolist() == scores.loc["ridge", columns].tolist()
