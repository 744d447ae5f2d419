"""Scores on real data, against values that were computed with scikit-learn alone."""

import numpy as np
import pytest
from scipy import stats

METRICS = ("balanced_accuracy", "accuracy", "macro_f1", "mcc", "auc", "pooled_auc")


@pytest.mark.parametrize(
    ("dataset", "model", "normalized", "expected", "percentile_interval"),
    [
        ("shock-scr", "logistic", False, (0.736609, 0.736724, 0.735979, 0.475794, 0.885527, 0.809132), (0.701, 0.773)),
        (
            "shock-scr",
            "naive-bayes",
            False,
            (0.690707, 0.691099, 0.681165, 0.407294, 0.887019, 0.807223),
            (0.658, 0.724),
        ),
        ("shock-scr", "logistic", True, (0.833169, 0.833209, 0.833146, 0.666785, 0.885527, 0.893705), (0.809, 0.857)),
        (
            "stress-predict",
            "logistic",
            False,
            (0.611575, 0.63349, 0.603435, 0.213785, 0.69567, 0.647341),
            (0.583, 0.64),
        ),
        (
            "stress-predict",
            "logistic",
            True,
            (0.693036, 0.701691, 0.679102, 0.368385, 0.755098, 0.756256),
            (0.652, 0.73),
        ),
    ],
)
def test_loso_scores_match_reference(cli, real_data, dataset, model, normalized, expected, percentile_interval):
    command = f"run --json --protocol loso --dataset {dataset} --model {model}"
    if normalized:
        command += " --normalize subject"
    run = cli(command, "--data", real_data / dataset)
    for metric, value in zip(METRICS, expected, strict=True):
        tolerance = 0.004 if metric == "mcc" else 0.002
        assert run.score(model, metric) == pytest.approx(value, abs=tolerance), metric
    estimate = run.rows[model]["metrics"]["balanced_accuracy"]
    # The percentile interval, widened for overlapping training sets and by Student's t.
    subject_count = run.boards[0]["subjects"]
    factor = (1 + subject_count / (subject_count - 1)) ** 0.5 * stats.t.ppf(0.975, subject_count - 1) / 1.96
    widened = estimate["value"] + factor * (np.array(percentile_interval) - estimate["value"])
    assert (estimate["low"], estimate["high"]) == pytest.approx(widened, abs=0.005)
    assert bool(run.boards[0]["caveats"]) == normalized
    assert run.boards[0]["synthetic"] is False


def test_shock_scr_has_published_trial_counts(session, real_data):
    samples = session.load("shock-scr", data=real_data / "shock-scr" / "SCR.csv").samples
    assert samples.index["subject"].nunique() == 67
    assert np.bincount(samples.target.values).tolist() == [670, 667]
    assert list(samples.left_out.values()) == [223]


def test_stress_predict_windows_match_reference(session, real_data):
    samples = session.load("stress-predict", data=real_data / "stress-predict").samples
    assert samples.index[["subject", "trial"]].nunique().tolist() == [34, 238]
    assert np.bincount(samples.target.values).tolist() == [2429, 1178]
    assert list(samples.left_out.values()) == [35]
    assert samples.index["sample"][0] == "S02-1644227613"
    means = [channel.values[0].mean() for channel in samples.inputs[0].channels]
    assert means == pytest.approx([0.36098337, 70.91666667, 35.04866667])
