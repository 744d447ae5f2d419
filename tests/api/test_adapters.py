from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from joblib import Memory
from sklearn.ensemble import BaggingClassifier, StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneGroupOut
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from painbench import DataError, UsageError
from painbench.evaluation.executors.local import LocalExecutor
from tests import sample_data


@pytest.fixture
def data(session):
    return session.load(sample_data.TABLE, data=sample_data.create_table().set_index("person"))


def test_dataframe_and_estimator_score_like_file_and_plugin(cli, session, data):
    estimator = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    results = session.run(data, "loso", estimator)
    entry = results.scores.iloc[0]
    run = sample_data.run_table(cli, "--model", "logistic")
    assert entry["model"] == "StandardScaler() + LogisticRegression(class_weight='balanced')"
    assert entry["board"] == run.boards[0]["id"]
    assert entry["auc"] == run.score("logistic", "auc")
    assert "Split: loso" in repr(results)


def test_error_messages_name_dataframe_instead_of_temporary_file(session, data):
    with pytest.raises(DataError, match="the DataFrame has no column") as raised:
        session.load(sample_data.TABLE, data=sample_data.create_table().drop(columns="pain"))
    assert "DataFrame.parquet" not in str(raised.value)
    with pytest.raises(UsageError, match=r"on table \(the DataFrame\)"):
        session.splits(data, "group-kfold:folds=9")


def test_estimator_predictions_are_not_cached(session, data):
    first = session.evaluate(data, "loso", {"mine": LogisticRegression(alpha=1)})
    second = session.evaluate(data, "loso", {"mine": LogisticRegression(alpha=1e9)})
    assert second.scores.set_index("model")["folds_fitted"]["mine"] == 8
    assert not first.predictions.equals(second.predictions)


class ThresholdModel:
    """Not a scikit-learn estimator."""

    def fit(self, inputs, labels):
        self.threshold = inputs[:, 0].mean()

    def predict(self, inputs):
        return inputs[:, 0] > self.threshold


FITTED_MODEL = LogisticRegression().fit([[0, 0], [1, 1]], [0, 1])
FITTED_SCALER = StandardScaler().fit([[0, 0], [1, 1]])
SHARED_MODEL = LogisticRegression()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (FITTED_MODEL, "already fitted"),
        (make_pipeline(StandardScaler(), FITTED_MODEL), "already fitted"),
        (FrozenEstimator(FITTED_MODEL), "already fitted"),
        (make_pipeline(FrozenEstimator(FITTED_SCALER), LogisticRegression()), "already fitted"),
        (lambda: deepcopy(FITTED_MODEL), "already fitted"),
        (
            lambda: make_pipeline(FunctionTransformer(FITTED_MODEL.predict_proba), LogisticRegression()),
            "already fitted",
        ),
        (lambda: SHARED_MODEL, "the same LogisticRegression twice"),
        (ThresholdModel(), "cannot be reset"),
    ],
)
def test_estimator_that_may_hold_fitted_state_is_rejected_with_hint(session, data, model, message):
    with pytest.raises(UsageError, match=f"(?s){message}.*Pass a factory"):
        session.evaluate(data, "loso", model)


def test_unfitted_stacking_classifier_is_accepted(session, data):
    stack = StackingClassifier([("knn", KNeighborsClassifier()), ("linear", LogisticRegression())], cv=2)
    assert session.evaluate(data, "group-kfold:folds=2", {"stack": stack}).scores["model"][0] == "stack"


def test_factory_is_accepted(session, data):
    scores = session.evaluate(data, "loso", [ThresholdModel, lambda: LogisticRegression(alpha=3)]).scores
    assert set(scores.query("balanced_accuracy > 0.6")["model"]) == {"ThresholdModel", "LogisticRegression(alpha=3)"}


@pytest.mark.parametrize(
    ("model", "message"), [(Ridge(), "cannot do the task"), (dict, "such as SVC"), (3, "such as SVC")]
)
def test_invalid_model_is_rejected(session, data, model, message):
    with pytest.raises(UsageError, match=message):
        session.evaluate(data, "loso", model)


@pytest.mark.parametrize("cv", [None, 3, KFold(4, shuffle=True), GroupKFold(3), LeaveOneGroupOut()])
@pytest.mark.parametrize("wrap_search", [lambda search: search, lambda search: make_pipeline(StandardScaler(), search)])
def test_search_validates_on_unseen_subjects_and_reports_best_parameters(session, cv, wrap_search):
    """A row's nearest neighbour is its own subject's, and has its label. For a new subject, the larger k is better."""
    rng = np.random.RandomState(0)
    subjects = np.arange(400) // 4
    labels = subjects % 2
    centres = rng.normal(size=(100, 2)) + (np.arange(100) % 2)[:, None]
    frame = pd.DataFrame(centres[subjects] + rng.normal(0, 0.01, (400, 2))).assign(person=subjects, pain=labels)
    data = session.load("table:subject=person,label=pain", data=frame.sample(frac=1, random_state=0))
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 40]}, cv=cv, scoring="neg_brier_score")
    results = session.evaluate(data, "group-kfold:folds=2", {"search": wrap_search(search)})
    details = results.details.query("model == 'search'")
    assert details["details"].tolist() == [{"n_neighbors": 40}] * 2


def test_names_and_records_have_no_path_and_no_memory_address(session, data, tmp_path):
    def scale_by_file(values, **_):
        return values

    paths = {"a": tmp_path / "private a.npy", "b": f"{tmp_path}/{'private dir ' * 12}/b.npy", "c": r"C:\private\c"}
    inner_pipeline = make_pipeline(
        StandardScaler(), LogisticRegression(), memory=Memory(tmp_path / "private cache", verbose=0)
    )
    estimator = make_pipeline(
        FunctionTransformer(scale_by_file, kw_args=paths),
        BaggingClassifier(inner_pipeline, 2, random_state=np.random.RandomState(0)),
    )
    (name,) = set(session.run(data, "loso", estimator).scores["model"]) - {"dummy"}
    assert name.startswith("FunctionTransformer(func=scale_by_file, kw_args={'a': PATH, 'b': PATH, 'c': PATH}) + ")
    published = b"".join(
        str(path).encode() + content
        for path, content in sample_data.read_files("leaderboards").items()
        if path.suffix != ".png"
    )
    assert not any(fragment in published for fragment in (b"private", b"0x", tmp_path.name.encode()))


def test_stateless_estimator_needs_no_extra_process(session, data, monkeypatch):
    calls = []
    monkeypatch.setattr(LocalExecutor, "run_in_new_process", lambda _executor, call: calls.append(call))
    session.evaluate(data, "group-kfold:folds=2", [KNeighborsClassifier(2), "lda:shrinkage=0.77"])
    assert not calls
