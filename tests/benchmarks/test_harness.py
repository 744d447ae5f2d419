import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from painbench import Session
from painbench.scoring import resampling
from painbench.scoring.metrics import METRICS
from painbench.scoring.sufficient_statistics import Predictions, compute_statistics
from tests import sample_data
from tests.benchmarks.commands import PAINBENCH


@pytest.fixture(scope="module")
def biovid_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("full")
    yield Session(quiet=True).synthesize("biovid:signals=filtered", directory, full=True)
    shutil.rmtree(directory)


def run_command(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("is_cached", [False, True], ids=["cold", "cached"])
def test_reading_biovid(compare_speed, biovid_directory, session, is_cached):
    def run_painbench():
        return session.load("biovid", task="five-level", data=biovid_directory).samples

    def run_baseline():
        files = sorted(biovid_directory.rglob("*_bio.csv"))
        with ThreadPoolExecutor(session.jobs) as pool:
            tables = pool.map(lambda file: pd.read_csv(file, sep="\t").to_numpy(np.float32), files)
            return dict(zip((file.name for file in files), tables, strict=True))

    run_painbench()
    description = "The same, from the cache" if is_cached else "Read 8,700 BioVid files"
    setup = None if is_cached else session.cache.clear
    samples, expected_tables = compare_speed(description, run_painbench, run_baseline, rounds=2, setup=setup)
    expected_ecg = np.array([expected_tables[f"{name}_bio.csv"][:, 2] for name in samples.index["sample"]])
    np.testing.assert_allclose(samples.inputs[0].channels[1].values, expected_ecg, rtol=1e-6)


@pytest.mark.parametrize(
    ("model", "estimator"),
    [
        ("rbf-svm", SVC(class_weight="balanced")),
        ("random-forest:trees=5", RandomForestClassifier(5, class_weight="balanced", random_state=0)),
    ],
)
def test_loso(compare_speed, session, model, estimator):
    rng = np.random.RandomState(0)
    labels = np.arange(3480) % 2
    subjects = np.arange(3480) // 40
    values = rng.normal(size=(3480, 155)) + labels[:, None] * rng.normal(0, 0.3, 155)
    frame = pd.DataFrame(values).assign(subject=subjects, label=labels)
    data = session.load("table:subject=subject,label=label", data=frame)
    run_counter = count()

    def reset_session():
        session.cache.clear()
        session.out = Path(f"out-{next(run_counter)}")

    def run_painbench():
        return session.run(data, "loso", model)

    def run_baseline():
        pipeline = make_pipeline(StandardScaler(), estimator)
        return cross_val_predict(pipeline, values, labels, groups=subjects, cv=LeaveOneGroupOut(), n_jobs=session.jobs)

    description = f"LOSO, 3,480 x 155, {model}, with scores, cache and page"
    results, expected = compare_speed(description, run_painbench, run_baseline, rounds=2, setup=reset_session)
    assert results.scores["accuracy"][0] == pytest.approx((expected == labels).mean(), abs=0.002)


def test_confidence_intervals(compare_speed):
    rng = np.random.RandomState(0)
    subjects = np.arange(3480) // 40
    y_true = np.arange(3480) % 2
    y_score = rng.normal((y_true - 0.5) * rng.normal(1.5, 0.8, 87)[subjects])
    y_pred = (y_score > 0).astype(int)
    pooled_metrics = {
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "accuracy": metrics.accuracy_score,
        "mcc": metrics.matthews_corrcoef,
        "precision": metrics.precision_score,
        "f1": metrics.f1_score,
    }
    ranking_metrics = {"auc": metrics.roc_auc_score, "average_precision": metrics.average_precision_score}
    metric_names = [*pooled_metrics, "macro_f1", "specificity", "recall", *ranking_metrics]

    def run_painbench():
        predictions = Predictions(truth=y_true, prediction=y_pred, score=y_score, subject=subjects, fold=subjects)
        statistics = compute_statistics(predictions, 2, subjects, 87)
        return [resampling.estimate_score(METRICS[name], [statistics], variance_factor=2) for name in metric_names]

    def run_baseline():
        subject_rows = np.arange(3480).reshape(87, 40)
        ranking_scores = np.array(
            [[metric(y_true[rows], y_score[rows]) for metric in ranking_metrics.values()] for rows in subject_rows]
        )
        replicates = []
        for is_included in ~np.eye(87, dtype=bool):
            rows = subject_rows[is_included].ravel()
            pooled_scores = [metric(y_true[rows], y_pred[rows]) for metric in pooled_metrics.values()]
            macro_f1 = metrics.f1_score(y_true[rows], y_pred[rows], average="macro")
            specificity, recall = metrics.recall_score(y_true[rows], y_pred[rows], average=None)
            mean_ranking_scores = ranking_scores[is_included].mean(axis=0)
            replicates.append([*pooled_scores, macro_f1, specificity, recall, *mean_ranking_scores])
        margin = stats.t.ppf(0.975, 86) * np.sqrt(2 * 86 * np.var(replicates, axis=0))
        return np.mean(replicates, axis=0) + np.outer([-1, 1], margin)

    estimates, expected = compare_speed("Jackknife intervals of 87 subjects, 10 metrics", run_painbench, run_baseline)
    actual = np.array([(estimate.low, estimate.high) for estimate in estimates]).T
    assert actual == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("requested", ["one", "all"])
def test_cached_run_on_large_leaderboard(compare_speed, requested):
    sample_data.save_table(sample_data.create_table(subjects=25, trials=40))

    def fill_leaderboard(entry_count):
        """Return the command to time, which requests one entry or all entries."""
        command = [PAINBENCH, "run", "--dataset", sample_data.TABLE, "--data", "table.csv", "--protocol", "loso"]
        command += ["--out", f"out-{entry_count}"]
        model_options = [f"--model=knn:k={k}" for k in range(1, entry_count)]
        run_command(*command, *model_options)
        return command + (model_options if requested == "all" else model_options[:1])

    small_command = fill_leaderboard(20)
    large_command = fill_leaderboard(200)
    description = f"A cached run on 200 entries that names {requested}, against 20"
    large_output, small_output = compare_speed(
        description, lambda: run_command(*large_command), lambda: run_command(*small_command), rounds=5
    )
    assert large_output.count("knn") == 199
    assert small_output.count("knn") == 19


def test_cached_run(compare_speed, biovid_directory):
    def run_painbench():
        return run_command(PAINBENCH, "run", "--dataset", "biovid", "--data", biovid_directory, "--protocol", "loso")

    def run_baseline():
        return run_command(sys.executable, "-c", "import pandas, sklearn.svm")

    uncached_output = run_painbench()
    description = "A cached run of the default models on full-size BioVid"
    cached_output, _ = compare_speed(description, run_painbench, run_baseline, rounds=7)
    assert cached_output == uncached_output


@pytest.mark.parametrize("argument", ["--help", "list"])
def test_startup(compare_speed, argument):
    def run_painbench():
        return run_command(PAINBENCH, argument)

    def run_baseline():
        return run_command(sys.executable, "-c", "import typer, rich.console")

    stdout, _ = compare_speed(f"painbench {argument}", run_painbench, run_baseline, rounds=10)
    assert "protocol" in stdout.lower()
