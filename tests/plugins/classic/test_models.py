import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from painbench.toolkit.estimators import Standardize
from tests import sample_data

REGRESSORS = ["ridge", "linear-svm", "rbf-svm", "knn", "random-forest:trees=10", "gradient-boosting:trees=30"]
CLASSIFIERS = ["logistic", "lda", "naive-bayes", *REGRESSORS[1:]]
REGRESSION_DATASET = "table:subject=person,label=pain"


def make_table_with_missing_values():
    frame = sample_data.create_table(subjects=6, trials=30)
    frame.loc[::7, "noise"] = np.nan
    return frame.assign(empty=np.nan, signal=frame["signal"] * 1e4)


def enable_tuning(model):
    separator = "," if ":" in model else ":"
    return f"{model}{separator}tune=true"


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(arrays(float, (12, 3), elements=st.one_of(st.integers(-99, 99).map(float), st.just(np.nan))))
def test_standardization_matches_standard_scaler_with_mean_imputation(values):
    X_train = values[:8]
    X_test = values[8:]
    has_values = ~np.isnan(X_train).all(axis=0)
    expected = np.nan_to_num(StandardScaler().fit(X_train).transform(X_test))
    actual = Standardize().fit(X_train).transform(X_test)
    np.testing.assert_allclose(actual[:, has_values], expected[:, has_values], atol=1e-9)


def test_logistic_matches_scikit_learn_pipeline(session):
    frame = make_table_with_missing_values()
    pipeline = make_pipeline(StandardScaler(), SimpleImputer(), LogisticRegression(class_weight="balanced"))
    X = frame[["signal", "noise"]]
    y = frame["pain"]
    expected = cross_val_predict(pipeline, X, y, groups=frame["person"], cv=LeaveOneGroupOut(), method="predict_proba")
    predictions = session.evaluate(session.load(sample_data.TABLE, data=frame), "loso", "logistic").predictions
    actual = predictions.query("model == 'logistic'")["score_yes"].to_numpy()
    assert actual == pytest.approx(expected[:, 1], abs=1e-6)


def test_classifiers_weight_minority_and_majority_classes_equally(session):
    frame = sample_data.create_table(subjects=6, trials=400, effect=1)
    frame = frame[(frame["pain"] == "no") | (np.arange(len(frame)) % 10 == 0)]
    models = [*CLASSIFIERS[:5], "knn:k=45", "random-forest:trees=10,leaf=30", "gradient-boosting:trees=5"]
    scores = session.evaluate(session.load(sample_data.TABLE, data=frame), "group-kfold:folds=2", models).scores
    recall = scores.set_index("model")["recall"]
    assert recall.pop("dummy") == 0
    assert len(recall) == len(models)
    assert (recall > 0.4).all(), recall


def test_regressors_outperform_baseline_regardless_of_target_scale(session):
    frame = make_table_with_missing_values()
    noise = np.random.RandomState(1).normal(0, 0.1, 180)
    frame["pain"] = 1e-3 * (frame["signal"] / 1e4 + noise)
    data = session.load(REGRESSION_DATASET, task="regression", data=frame)
    errors = session.evaluate(data, "group-kfold:folds=2", REGRESSORS).scores.set_index("model")["mae"]
    assert (errors[REGRESSORS] < errors["dummy"] / 2).all(), errors


@pytest.mark.parametrize(("task", "models"), [("classes", CLASSIFIERS), ("regression", REGRESSORS)])
@pytest.mark.slow
def test_tuned_models_report_selected_hyperparameters(session, task, models):
    tuned_models = [enable_tuning(model) for model in models]
    data = session.load(sample_data.TABLE, task=task, data=make_table_with_missing_values())
    results = session.evaluate(data, "subject-holdout:n=2,repeats=1", tuned_models)
    assert not results.failures
    assert results.details.dropna()["model"].tolist() == tuned_models


def test_tuning_improves_on_suboptimal_hyperparameter(session):
    data = session.load(sample_data.TABLE, data=sample_data.create_table(trials=60, effect=1))
    scores = session.evaluate(data, "group-kfold", ["knn:k=1", "knn:k=1,tune=true"]).scores
    assert scores["model"].tolist() == ["knn:k=1,tune=true", "knn:k=1", "dummy"]


def test_tuning_falls_back_to_given_hyperparameters_with_too_few_groups(session):
    data = session.load(sample_data.TABLE, data=sample_data.create_table(subjects=2))
    assert session.evaluate(data, "loso", "knn:k=3,tune=true").details["details"][0] == {"n_neighbors": 3}
