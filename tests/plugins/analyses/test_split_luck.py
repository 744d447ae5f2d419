import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from painbench import Request, Samples, Table, Target, UsageError, analyze
from tests import sample_data
from tests.plugins.analyses.cohort_data import analyze_samples, build_cohort_index, build_samples
from tests.plugins.analyses.reports import get_tables

INDEX = build_cohort_index(subject_count=12, trials_per_subject=20)
NOISE = np.random.RandomState(0).normal(0, 0.1, (len(INDEX), 1))
LABELS = INDEX[["pain"]].to_numpy()
HOLDOUT_SPLIT = "3 subjects held out"


def run_split_luck(session, samples, models):
    return get_tables(analyze_samples(session, "split-luck:n=3,draws=12,deals=2", samples, models=models))


def test_holdout_statistics_match_scikit_learn_if_some_subjects_have_an_inverted_effect(session):
    features = NOISE + np.where(INDEX[["subject_code"]] < 3, 1 - LABELS, LABELS)
    samples = build_samples(INDEX, features)
    summary = run_split_luck(session, samples, models=["logistic"])[0].set_index("Split")

    data = sample_data.load_samples(session, INDEX, samples.target, samples.inputs)
    expected_scores = []
    for _, fold in session.splits(data, "subject-holdout:n=3,repeats=12").groupby("repeat"):
        is_test = INDEX["sample"].isin(fold.query("role == 'test'")["sample"]).to_numpy()
        model = make_pipeline(StandardScaler(), LogisticRegression()).fit(features[~is_test], LABELS[~is_test, 0])
        expected_scores.append(balanced_accuracy_score(LABELS[is_test, 0], model.predict(features[is_test])))
    assert summary.loc[HOLDOUT_SPLIT, ["Mean", "SD", "Minimum", "Maximum"]].tolist() == pytest.approx(
        [np.mean(expected_scores), np.std(expected_scores, ddof=1), min(expected_scores), max(expected_scores)]
    )
    assert summary["SD"][HOLDOUT_SPLIT] > 0.15
    assert summary["Mean"]["loso"] == summary["Mean"]["grouped 5-fold"] == 9 / 12


def test_identical_subject_effects_give_constant_scores_and_tied_win_rates(session):
    summary, ranking = run_split_luck(session, build_samples(INDEX, NOISE + LABELS), models=["logistic", "lda"])
    assert (summary["Mean"] == 1).all()
    assert summary["SD"].max() == 0
    assert ranking[f"First, {HOLDOUT_SPLIT}"].tolist() == [0.5, 0.5]


@pytest.mark.slow
def test_best_model_depends_on_the_holdout_if_each_model_fits_half_the_subjects(session):
    for column, name in enumerate(["left", "right"]):
        predict_source = f"return (inputs[:, {column}] > 0.5).astype(int)"
        session.add_plugin(sample_data.write_model_plugin(predict_source, name=name, file=f"{name}.py"))
    is_informative = INDEX[["subject_code"]].to_numpy() % 2 == [0, 1]
    features = np.where(is_informative, LABELS, 0)
    _, ranking = run_split_luck(session, build_samples(INDEX, features), models=["left", "right"])
    assert ranking[f"First, {HOLDOUT_SPLIT}"].between(0.2, 0.8).all()


def test_lowest_error_ranks_first(session):
    features = np.random.RandomState(0).normal(size=(len(INDEX), 8))
    samples = Samples(INDEX, Target.of_numbers(features.sum(axis=1)), [Table(features)])
    _, ranking = run_split_luck(session, samples, models=[])
    assert ranking.to_numpy().tolist() == [["ridge", 1, 1, 1], ["knn", 2, 0, 0]]


def test_single_class_draws_are_excluded_and_counted(session):
    index = INDEX.assign(pain=INDEX["subject_code"] % 2)
    samples = build_samples(index, NOISE + index[["pain"]].to_numpy())
    report = analyze_samples(session, "split-luck:n=2,draws=12,deals=1", samples, models=["logistic"])
    scored_count = get_tables(report)[0]["Draws"][0]
    assert 0 < scored_count < 12
    assert f"Excluded {12 - scored_count} draws" in report.page.read_text()


def test_too_few_subjects_raise_an_error_that_names_the_option(session):
    samples = build_samples(build_cohort_index(subject_count=5, trials_per_subject=4))
    with pytest.raises(UsageError, match="split-luck:n=N"):
        analyze_samples(session, "split-luck", samples)


@pytest.mark.slow
def test_stress_predict_score_varies_more_over_holdouts_than_over_kfold_seeds(session, real_data):
    report = analyze(session, "split-luck", Request("stress-predict", data=real_data / "stress-predict"))
    summary = get_tables(report)[0].set_index(["Model", "Split"]).loc["logistic"]
    assert summary["Mean"]["loso"] == pytest.approx(0.611575, abs=0.002)
    assert summary["SD"]["5 subjects held out"] > 2 * summary["SD"]["grouped 5-fold"]
