"""Scores of whole runs, compared with values computed directly by scikit-learn and NumPy."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.naive_bayes import GaussianNB

from painbench import Model, Table, Target
from tests import sample_data


def load_arrays(session, subjects, labels, features, **columns):
    index = {"sample": np.arange(len(labels)), "subject": subjects, **columns}
    target = Target(labels, ("no", "yes"), ordered=True) if labels.dtype.kind == "i" else Target.of_numbers(labels)
    return sample_data.load_samples(session, index, target, [Table(features)])


def get_scores(results):
    return results.scores.set_index("model")


@pytest.mark.parametrize(
    ("model", "compute_log_odds"),
    [
        ("lda", lambda X, y, X_test: LinearDiscriminantAnalysis().fit(X, y).decision_function(X_test)),
        ("naive-bayes", lambda X, y, X_test: GaussianNB().fit(X, y).predict_joint_log_proba(X_test) @ [-1, 1]),
    ],
)
def test_auc_keeps_the_order_of_saturated_probabilities(session, model, compute_log_odds):
    rng = np.random.RandomState(0)
    subjects = np.arange(320) // 40
    labels = np.arange(320) % 2
    features = rng.normal(size=(320, 3)) + 2 * labels[:, None]
    features[subjects == 0] += 300  # far from every training subject
    expected = [
        roc_auc_score(labels[is_test], compute_log_odds(features[~is_test], labels[~is_test], features[is_test]))
        for is_test in (subjects == subject for subject in range(8))
    ]
    results = session.evaluate(load_arrays(session, subjects, labels, features), "loso", model)
    assert get_scores(results)["auc"][model] == pytest.approx(np.mean(expected), abs=1e-3)


class SaturatingModel:
    def fit(self, inputs, labels):
        return self

    def predict(self, inputs):
        return np.ones(len(inputs))

    def predict_proba(self, inputs):
        return expit(np.column_stack([-inputs[:, 0], inputs[:, 0]]))


def test_auc_of_exported_predictions_is_correct_when_probabilities_round_to_one(session):
    rng = np.random.RandomState(0)
    labels = np.arange(200) % 2
    features = 100 + rng.normal(labels)[:, None]
    data = load_arrays(session, np.arange(200) // 25, labels, features)
    predictions = session.evaluate(data, "loso", {"mine": SaturatingModel}).predictions.query("model == 'mine'")
    assert (predictions["score_yes"] == 1).all()
    scores = get_scores(session.score(data, "loso", predictions, "copy"))
    assert scores["pooled_auc"]["copy"] == pytest.approx(roc_auc_score(labels, features[:, 0]))


@pytest.mark.slow
def test_auc_of_a_network_comes_from_its_logits(session):
    def build_model(context):
        import torch

        from painbench.toolkit.neural import NeuralModel
        from painbench.toolkit.training import Schedule

        def build_network(layout):
            layer = torch.nn.Linear(1, 2)
            layer.weight.data = torch.tensor([[0.0], [1.0]])
            layer.bias.data = torch.tensor([0.0, 500.0])
            return layer

        return NeuralModel(context, build_network, Schedule(epochs=1, rate=1e-9))

    rng = np.random.RandomState(0)
    subjects = np.arange(120) // 20
    labels = np.arange(120) % 2
    features = rng.normal(labels)[:, None]
    subject_masks = [subjects == subject for subject in range(6)]
    expected = np.mean([roc_auc_score(labels[mask], features[mask]) for mask in subject_masks])
    results = session.evaluate(load_arrays(session, subjects, labels, features), "loso", Model("network", build_model))
    assert get_scores(results)["auc"]["network"] == pytest.approx(expected, abs=0.005)


def test_regression_baseline_is_the_median_of_the_task(session):
    rng = np.random.RandomState(0)
    subjects = np.arange(200) // 10
    labels = np.where(subjects < 10, rng.uniform(6, 8, 200), rng.uniform(0, 1, 200))
    data = load_arrays(session, subjects, labels, rng.normal(size=(200, 3)))
    scores = get_scores(session.evaluate(data, "loso", "ridge"))
    assert scores["mae"]["dummy"] == pytest.approx(np.abs(labels - np.median(labels)).mean())
    assert scores["pearson"]["dummy"] == 0
    assert scores["rank"]["dummy"] == 1


@pytest.mark.parametrize("model", ["random-forest:trees=50", "gradient-boosting:trees=30"])
def test_tree_models_weight_classes_equally(session, model):
    rng = np.random.RandomState(0)
    labels = (rng.uniform(size=2000) < 0.1).astype(int)
    features = rng.normal(size=(2000, 5))
    features[:, 0] += labels
    data = load_arrays(session, np.arange(2000) // 100, labels, features)
    scores = get_scores(session.evaluate(data, "group-kfold:folds=3", model)).loc[model]
    assert scores["recall"] == pytest.approx(scores["specificity"], abs=0.12)
    assert scores["balanced_accuracy"] > 0.6  # at most 0.69 is possible


def create_studies(subjects_per_study):
    """Two studies with opposite prevalences and offsets, so that the pooled score is lower than the score of either."""
    rng = np.random.RandomState(0)
    subjects = np.arange(80 * subjects_per_study) // 40
    is_second_study = subjects >= subjects_per_study
    labels = rng.uniform(size=len(subjects)) < np.where(is_second_study, 0.8, 0.2)
    return pd.DataFrame(
        {
            "person": [f"p{subject}" for subject in subjects],
            "pain": np.where(labels, "yes", "no"),
            "study": np.where(is_second_study, "Oslo", "Bern"),
            "signal": rng.normal(labels - 1.5 * is_second_study),
        }
    )


def test_leave_group_out_shows_each_group_and_ranks_by_their_mean(cli):
    frame = create_studies(6)
    sample_data.save_table(frame)
    run = sample_data.run_table(cli, "--model", "lda", "--predictions", "out.csv", protocol="leave-group-out:by=study")
    predictions = pd.read_csv("out.csv").query("model == 'lda'")
    studies = predictions["subject"].map(frame.groupby("person")["study"].first())
    expected = {
        study: balanced_accuracy_score(group["truth"], group["prediction"])
        for study, group in predictions.groupby(studies)
    }
    (leaderboard,) = run.boards
    assert run.score("lda", leaderboard["primary"]) == pytest.approx(np.mean(list(expected.values())))
    assert run.score("lda") < 0.5 < run.score("lda", leaderboard["primary"])
    assert run.rows["lda"]["rank"] == 1
    groups = run.rows["lda"]["groups"]["study"]
    actual = {study: metrics["balanced_accuracy"]["value"] for study, metrics in groups.items()}
    assert actual == pytest.approx(expected)
    page = Path(leaderboard["page"]).read_text()
    assert all(f"{score:.3f}" in page and study in page for study, score in expected.items())
    assert "only 2 groups tested" in page


def test_group_names_are_omitted_if_one_could_identify_a_person(cli):
    frame = create_studies(3)
    frame.loc[frame["person"] == "p0", "study"] = "Anna"
    sample_data.save_table(frame)
    run = sample_data.run_table(cli, "--model", "lda", protocol="leave-group-out:by=study")
    assert list(run.rows["lda"]["groups"]["study"]) == ["Group 1", "Group 2", "Group 3"]
    output_bytes = b"".join(sample_data.read_files("leaderboards").values())
    assert not any(name in output_bytes for name in (b"Anna", b"Bern", b"Oslo"))


def test_one_very_large_subject_does_not_dominate_the_ranking(session):
    rng = np.random.RandomState(0)
    subjects = np.repeat(np.arange(13), [2000, *[20] * 12])
    labels = np.arange(len(subjects)) % 2
    features = rng.normal(size=(len(labels), 2))
    features[:, 0] += np.where(subjects < 2, 6 * (labels - 0.5), 0)
    results = session.evaluate(load_arrays(session, subjects, labels, features), "loso", "lda")
    predictions = results.predictions.query("model == 'lda'")
    is_correct = predictions["truth"] == predictions["prediction"]
    expected = is_correct.groupby(predictions["subject"]).mean().mean()
    (leaderboard,) = results.as_json()["boards"]
    assert get_scores(results)[leaderboard["primary"]]["lda"] == pytest.approx(expected)
    assert expected < 0.65 < 0.9 < get_scores(results)["balanced_accuracy"]["lda"]
    assert "One subject has 89% of the test samples" in repr(results)


def test_page_explains_missing_interval(cli):
    frame = sample_data.create_table(subjects=12)
    sample_data.save_table(frame[(frame["person"] < "p03") | (frame["pain"] == "no")])
    run = sample_data.run_table(cli, "--model", "lda")
    assert run.rows["lda"]["metrics"]["balanced_accuracy"]["low"] is None
    assert run.rows["lda"]["tied_with_best"] is None
    assert "only 3 of the 12 subjects are informative" in Path(run.boards[0]["page"]).read_text()


def test_ranking_shows_ties_and_overview_pages_show_intervals(cli):
    sample_data.save_table(sample_data.create_table(subjects=12, trials=20))
    run = sample_data.run_table(cli, "--model", "lda", "--model", "logistic")
    lines = Path(run.boards[0]["page"]).read_text().split("## Ranking")[1].strip().splitlines()
    header, _, *rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines[:5]]
    assert [row[header.index("Tied with the best")] for row in rows] == ["best", "yes", "no"]
    assert all(row[0].isdigit() for row in rows)
    best_estimate = run.boards[0]["rows"][0]["metrics"]["balanced_accuracy"]
    for index_page in ("leaderboards/README.md", "leaderboards/table/README.md"):
        assert f"{best_estimate['low']:.3f} to {best_estimate['high']:.3f}" in Path(index_page).read_text()
