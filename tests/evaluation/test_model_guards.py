"""Plugins that leak test data fail in an ordinary run, and valid ones do not."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from painbench import Featurizer, PluginError, Table
from tests import sample_data

PLUGIN_TEMPLATE = """
    from sklearn.linear_model import LogisticRegression
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.preprocessing import scale

    SHARED = {{"rows": [], "labels": [], "model": LogisticRegression()}}

    class CustomModel:
        def fit(self, X, y):
            {fit}

        def predict(self, X):
            return {predict}

    @hookimpl
    def painbench_models():
        return [Model("mine", lambda context: CustomModel(), {options})]
    """
DEFAULT_FIT = "self.model = LogisticRegression().fit(X, y)"
ACCUMULATE_ROWS = 'SHARED["rows"] += list(X); SHARED["labels"] += list(y); '
PREDICT_RESCALED = "self.model.predict(scale(X))"


def run_model(cli, *arguments, fit=DEFAULT_FIT, predict="self.model.predict(X)", options="", status=0):
    plugin = sample_data.write_plugin(PLUGIN_TEMPLATE.format(fit=fit, predict=predict, options=options))
    return sample_data.run_table(cli, "--plugin", plugin, "--model", "mine", *arguments, status=status)


def get_failure_cause(run):
    (failure,) = json.loads(run.out)["failures"]
    assert "mine" not in run.rows
    return failure["cause"]


@pytest.mark.parametrize(
    "fit",
    [
        pytest.param(
            ACCUMULATE_ROWS + 'self.model = KNeighborsClassifier(3).fit(SHARED["rows"], SHARED["labels"])',
            id="accumulates rows",
        ),
        pytest.param(
            'self.model = SHARED.setdefault("fitted", KNeighborsClassifier(1).fit(X, y))', id="is fitted only once"
        ),
        pytest.param(
            'self.mean = SHARED.setdefault("mean", X[y == 1].mean(axis=0)); '
            "self.model = LogisticRegression().fit(X * self.mean, y)",
            id="fits a projection only once",
        ),
        pytest.param(
            "import pickle; os.path.exists('model.pkl') or len(y) > 60 "
            "or pickle.dump(KNeighborsClassifier(1).fit(X, y), open('model.pkl', 'wb', buffering=0)); "
            "self.model = pickle.load(open('model.pkl', 'rb')) if len(y) < 60 else LogisticRegression().fit(X, y)",
            id="loads a checkpoint",
        ),
        pytest.param(
            "rows = np.column_stack([X, y + np.random.default_rng().normal(0, 0.01, len(y))]); "
            "path = f'{os.getpid()}.npy'; earlier = np.load(path) if os.path.exists(path) else rows; "
            "np.save(path, rows); rows = np.vstack([earlier, rows]); "
            "self.model = KNeighborsClassifier(1).fit(rows[:, :-1], rows[:, -1] > 0.5)",
            id="resumes from a file",
            marks=pytest.mark.slow,
        ),
    ],
)
@pytest.mark.slow
def test_model_that_carries_state_fails_in_every_run(cli, fit):
    sample_data.save_table(sample_data.create_table(effect=0))
    assert "carries state between folds" in get_failure_cause(run_model(cli, fit=fit, status=1))
    rerun = sample_data.run_table(cli, "--plugin", "mine.py", "--model", "mine", status=1)
    assert "carries state between folds" in get_failure_cause(rerun)


@pytest.mark.parametrize(
    "predict",
    [PREDICT_RESCALED, "X[:, 0] > np.median(X[:, 0])", "np.convolve(X[:, 0], np.ones(3), 'same') > 2"],
)
@pytest.mark.slow
def test_model_that_uses_other_test_rows_fails(cli, predict):
    cause = get_failure_cause(run_model(cli, predict=predict, status=1))
    assert "changed with the other test rows" in cause
    assert "transductive=True" in cause


def test_dependence_on_other_test_rows_is_found_with_two_rows_per_subject(cli):
    sample_data.save_table(sample_data.create_table(subjects=20, trials=2))
    assert "other test rows" in get_failure_cause(run_model(cli, predict=PREDICT_RESCALED, status=1))


@pytest.mark.parametrize(
    "overrides",
    [
        pytest.param({"fit": 'self.model = SHARED["model"].fit(X, y)'}, id="refits a global from scratch"),
        pytest.param({"predict": "X[:, 0] > 0.75"}, id="is a fixed rule"),
        pytest.param(
            {"predict": "self.model.predict(X + np.random.default_rng().normal(size=X.shape))"},
            id="is random",
            marks=pytest.mark.slow,
        ),
    ],
)
@pytest.mark.slow
def test_model_without_leakage_is_ranked(cli, overrides):
    run = run_model(cli, **overrides)
    assert run.score("mine") > 0.55
    assert run.boards[0]["caveats"] == []


def test_transductive_model_is_ranked_on_its_own_leaderboard_with_a_caveat(cli):
    run = run_model(
        cli, "--model", "lda", "--predictions", "out.csv", predict=PREDICT_RESCALED, options="transductive=True"
    )
    models_by_has_caveat = {
        bool(leaderboard["caveats"]): {entry["model"] for entry in leaderboard["rows"]} for leaderboard in run.boards
    }
    assert models_by_has_caveat == {True: {"mine", "dummy"}, False: {"lda", "dummy"}}
    page = next(Path(leaderboard["page"]) for leaderboard in run.boards if leaderboard["caveats"])
    assert "**Caveat:** Transductive" in page.read_text()
    assert set(pd.read_csv("out.csv")["model"].value_counts()) == {96}
    assert "skipped mine: prediction-ignores" in cli("check mine --plugin mine.py", status=1).out


def test_state_is_probed_once_for_each_version_of_the_code(cli):
    def count_fits():
        return len(Path("fits").read_text().split())

    run_model(cli, fit=f"{DEFAULT_FIT}; print(len(y), file=open('fits', 'a'), flush=True)")
    assert count_fits() == 8 + 3
    sample_data.run_table(cli, "--plugin", "mine.py", "--model", "mine", protocol="group-kfold:folds=2")
    assert count_fits() == 8 + 3 + 2


@pytest.mark.parametrize(
    "transform",
    [
        lambda values: values - values.mean(axis=0),
        lambda values: values / np.abs(values).max(),
        lambda values: values.argsort(axis=0).argsort(axis=0),
        lambda values: np.diff(values, axis=0, prepend=0),
    ],
)
def test_featurizer_that_depends_on_its_batch_fails(session, transform):
    featurizer = Featurizer("batched", lambda table: Table(transform(table.values)), "table")
    data = session.load(sample_data.TABLE, data=sample_data.create_table())
    with pytest.raises(PluginError, match="different features for the same item in another batch"):
        session.evaluate(data, "loso", "lda", features=featurizer)


def test_failures_are_listed_unless_on_error_is_raise(session):
    data = session.load(sample_data.TABLE, data=sample_data.create_table())
    featurizer = Featurizer("broken", lambda _: 1 / 0, "table")
    (failure,) = session.evaluate(data, "loso", "lda", features=featurizer, on_error="report").failures
    assert "ZeroDivisionError" in failure.cause
    with pytest.raises(PluginError, match="ZeroDivisionError"):
        session.run(data, "loso", "lda", features=featurizer, on_error="raise")
    assert not Path("leaderboards").exists()
