import numpy as np
import pandas as pd
import pytest

from painbench import Request, UsageError, analyze
from painbench_deep.calibration import compute_calibration_error, compute_reliability_curve
from tests import sample_data


def get_score_table(report):
    _, table, _ = report.sections[1].parts
    return table.set_index("Subset")


@pytest.mark.parametrize(("weights", "expected"), [([1.0, 1, 1, 1], (0.15 + 0.05) / 2), ([1, 1, 3, 3], 0.075)])
def test_calibration_error_is_weighted_difference_between_confidence_and_accuracy(weights, expected):
    confidence = np.array([0.62, 0.68, 0.9, 1.0])
    is_correct = np.array([True, False, True, True])
    curve = compute_reliability_curve(confidence, is_correct, np.array(weights))
    assert compute_calibration_error(curve) == pytest.approx(expected)


@pytest.mark.slow
def test_report_shows_overfitting(session):
    noise = np.random.RandomState(1).normal(size=(96, 400))
    frame = sample_data.create_table(effect=0).join(pd.DataFrame(noise).add_prefix("noise"))
    request = Request(sample_data.TABLE, data=sample_data.save_table(frame), models=["mlp:batch=8,rate=0.02"])
    report = analyze(session, "training", request)
    reported_scores = get_score_table(report)["Balanced accuracy"]
    leaderboard = session.evaluate(request.load(session), "group-kfold", request.models).scores.set_index("model")
    assert reported_scores["Test"] == leaderboard["balanced_accuracy"][request.models[0]] < 0.65
    assert reported_scores["Training"] > 0.85
    assert len(list(report.page.parent.glob("*.png"))) == 3
    assert "Split: group-kfold" in report.page.read_text()


@pytest.mark.slow
def test_regression_report_has_mae_and_no_confidence_section(session):
    frame = sample_data.create_table().assign(pain=lambda table: 10 * table["signal"] + table["noise"])
    dataset = "table:subject=person,label=pain,trial=each-row"
    report = analyze(session, "training", Request(dataset, task="regression", data=sample_data.save_table(frame)))
    assert len(report.sections) == 2
    assert get_score_table(report)["MAE"].max() < frame["pain"].std() / 4


@pytest.mark.slow
def test_within_subject_test_score_does_not_reward_predicting_subject_majority_label(session):
    frame = sample_data.create_table(subjects=6, trials=20).assign(signal=0.0, noise=0.0)
    frame["pain"] = np.where((frame.index % 20 < 6) == (frame.index < 60), "yes", "no")
    request = Request(
        sample_data.TABLE,
        data=sample_data.save_table(frame),
        protocols=["within-subject:folds=2"],
        models=["mlp:epochs=2"],
    )
    table = get_score_table(analyze(session, "training", request))
    # With constant features each fold predicts a single class, so each subject's balanced accuracy is 0.5.
    assert table.loc["Test", ["Balanced accuracy", "Lower", "Upper"]].tolist() == pytest.approx([0.5] * 3)


def test_model_without_training_history_is_rejected(session):
    with pytest.raises(UsageError, match="logistic is not a network"):
        analyze(session, "training", Request(sample_data.TABLE, data=sample_data.save_table(), models=["logistic"]))
