import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from painbench import Context, Table, Target, TaskInfo, UsageError
from painbench_classic.builders import build_sfs_svm, build_ufs_svm
from painbench_classic.feature_selection import FeatureSelectionClassifier
from tests import sample_data


def make_classification(class_priors, seed=0, row_count=300, column_count=12):
    """Return features with different scales and effect sizes and with correlated noise, and their labels."""
    rng = np.random.RandomState(seed)
    labels = rng.choice(len(class_priors), row_count, p=class_priors)
    values = rng.normal(size=(row_count, column_count)) + rng.normal(0, 0.5, (row_count, 1))
    values += rng.normal(0, 0.4, (len(class_priors), column_count))[labels]
    return values * rng.lognormal(0, 1, column_count) + 5, labels


def make_balanced_classification(seed):
    """Return two classes of equal size, with few enough rows that scores often tie."""
    rng = np.random.RandomState(seed)
    labels = np.arange(300) % 2
    values = rng.normal(size=(300, 12)) + labels[:, None] * rng.uniform(0, 0.6, 12)
    return values * rng.lognormal(0, 1, 12), labels


def make_context(labels, groups=None):
    if groups is None:
        groups = np.arange(len(labels)) // 10
    task = TaskInfo("classes", tuple(map(str, range(labels.max() + 1))))
    return Context(
        seed=0, task=task, device="cpu", threads=1, columns=(), groups=groups, own=np.zeros(len(labels), bool)
    )


def get_selected_columns(model):
    return [int(name.removeprefix("feature_")) for name in model.details_["features"]]


def select_columns(build_model, values, labels, **options):
    model = build_model(make_context(labels), **options).fit(values, labels)
    return get_selected_columns(model)


@pytest.mark.parametrize(
    ("class_priors", "feature_count"), [([0.5, 0.5], 4), ([0.85, 0.15], 3), ([0.4, 0.3, 0.1, 0.1, 0.1], 5)]
)
def test_forward_selection_matches_scikit_learn_on_same_folds(class_priors, feature_count):
    values, labels = make_classification(class_priors)
    estimator = GaussianNB(priors=np.full(len(class_priors), 1 / len(class_priors)))
    selector = SequentialFeatureSelector(
        estimator,
        n_features_to_select=feature_count,
        scoring="balanced_accuracy",
        cv=make_context(labels).inner_folds(),
    )
    expected = selector.fit(values, labels).get_support(indices=True).tolist()
    assert sorted(select_columns(build_sfs_svm, values, labels, stop=feature_count)) == expected


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_forward_selection_breaks_ties_like_scikit_learn_on_balanced_classes(seed):
    values, labels = make_balanced_classification(seed)
    selector = SequentialFeatureSelector(GaussianNB(), n_features_to_select=5, cv=make_context(labels).inner_folds())
    expected = selector.fit(values, labels).get_support(indices=True).tolist()
    assert sorted(select_columns(build_sfs_svm, values, labels, stop=5)) == expected


def test_floating_point_error_does_not_count_as_improvement(monkeypatch):
    assert np.mean([0.1, 0.2, 0.3]) > np.mean([0.3, 0.2, 0.1])
    fold_scores = iter([0.3, 0.2, 0.1, 0.1, 0.2, 0.3, 0.9, 0.9, 0.9])
    monkeypatch.setattr(FeatureSelectionClassifier, "_score_fold", lambda *_: next(fold_scores))
    values, labels = make_balanced_classification(0)
    assert len(select_columns(build_ufs_svm, values, labels, limit=3)) == 1


def test_univariate_selection_ranks_by_anova_f():
    values, labels = make_classification([0.5, 0.3, 0.2])
    f_statistics = f_oneway(*(values[labels == label] for label in range(3))).statistic
    assert select_columns(build_ufs_svm, values, labels, stop=12) == np.argsort(-f_statistics).tolist()


def test_forward_selection_skips_duplicate_column_that_univariate_selection_includes():
    rng = np.random.RandomState(0)
    labels = np.arange(600) % 2
    strong_feature = rng.normal(1.5 * labels)
    weak_feature = rng.normal(1.2 * labels)
    values = np.column_stack([strong_feature, strong_feature, weak_feature])
    assert select_columns(build_ufs_svm, values, labels, stop=2) == [0, 1]
    assert select_columns(build_sfs_svm, values, labels, stop=2) == [0, 2]


@pytest.mark.parametrize("build_model", [build_ufs_svm, build_sfs_svm])
def test_stopping_rules_use_svm_scores_on_inner_folds(build_model):
    values, labels = make_classification([0.5, 0.3, 0.2], seed=1)
    context = make_context(labels)
    svm = LinearSVC(class_weight="balanced")
    ranking = select_columns(build_model, values, labels, stop=10)
    expected_scores = []
    for feature_count in range(1, 11):
        subset = scale(values)[:, ranking[:feature_count]]
        fold_scores = cross_val_score(svm, subset, labels, scoring="balanced_accuracy", cv=context.inner_folds())
        expected_scores.append(fold_scores.mean())
    first_peak_count = np.flatnonzero(np.diff(expected_scores) <= 0)[0] + 1
    best_count = np.argmax(expected_scores) + 1
    assert first_peak_count < best_count
    model = build_model(context, stop="best", limit=10).fit(values, labels)
    assert model.details_["inner_scores"] == pytest.approx(expected_scores)
    assert get_selected_columns(model) == ranking[:best_count]
    assert select_columns(build_model, values, labels, stop="first-peak") == ranking[:first_peak_count]


@pytest.mark.slow
def test_selection_models_score_at_chance_on_155_noise_features(session):
    noise = np.random.RandomState(0).normal(size=(600, 155))
    labels = np.arange(600) % 2
    index = {"sample": np.arange(600), "subject": np.arange(600) // 30}
    data = sample_data.load_samples(session, index, Target(labels, ("no", "yes")), [Table(noise)])
    models = [f"{name}:stop={stop}" for name in ("ufs-svm", "sfs-svm") for stop in ("first-peak", "best", 10)]
    results = session.evaluate(data, "group-kfold", models)
    scores = results.scores.query("model != 'dummy'")["balanced_accuracy"]
    assert scores.to_numpy() == pytest.approx([0.5] * 6, abs=0.05)  # 2.5 standard errors
    fold_details = results.details.query("model == 'sfs-svm:stop=best'")["details"]
    best_inner_scores = [max(details["inner_scores"]) for details in fold_details]
    assert np.mean(best_inner_scores) > 0.56, "the inner scores must be optimistically biased"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("build_model", [build_ufs_svm, build_sfs_svm])
def test_selection_handles_missing_values_constant_columns_and_too_few_columns(build_model):
    labels = np.arange(120) % 2
    signal = np.where(np.arange(120) % 7, labels * 1e6, np.nan)
    values = np.column_stack([np.full(120, np.nan), np.ones(120), signal]).astype(np.float32)
    assert select_columns(build_model, values, labels) == [2]
    model = build_model(make_context(labels), stop=50).fit(values, labels)
    assert get_selected_columns(model) == [2, 0, 1]
    assert model.predict(values[1:7]).tolist() == labels[1:7].tolist()


@pytest.mark.parametrize("build_model", [build_ufs_svm, build_sfs_svm])
def test_selection_handles_class_present_in_only_one_subject(build_model):
    groups = np.arange(90) // 30
    labels = np.where(groups == 0, np.arange(90) % 2, 0)
    values = np.random.RandomState(0).normal(6 * labels[:, None], size=(90, 2))
    model = build_model(make_context(labels, groups)).fit(values, labels)
    assert (model.predict(values) == labels).mean() > 0.95


def test_each_fold_reports_selected_features(session):
    data = session.load(sample_data.TABLE, data=sample_data.create_table())
    details = session.evaluate(data, "loso", ["ufs-svm:stop=1", "sfs-svm:stop=1"]).details.dropna()
    assert pd.DataFrame(details["details"].tolist())["features"].tolist() == [["signal"]] * 16


@pytest.mark.parametrize("stop", ["0", "peak", "2.5"])
def test_invalid_stop_error_lists_valid_choices(session, stop):
    with pytest.raises(UsageError, match="'first-peak' or 'best'"):
        session.evaluate(
            session.load(sample_data.TABLE, data=sample_data.create_table()), "loso", f"sfs-svm:stop={stop}"
        )
