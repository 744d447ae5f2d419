"""Comparisons, seed averages, and the CSV and LaTeX exports."""

import json
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests import sample_data


def test_compare_reports_difference_and_exact_paired_p_value(cli):
    run = sample_data.run_table(cli, "--model", "lda", "--model", "knn:k=1", "--predictions", "predictions.csv")
    leaderboard = run.boards[0]
    predictions = pd.read_csv("predictions.csv")
    is_correct = predictions["prediction"] == predictions["truth"]
    accuracies = is_correct.groupby([predictions["model"], predictions["subject"]]).mean()
    differences = accuracies["lda"] - accuracies["knn:k=1"]
    expected_p_value = stats.permutation_test((differences,), np.mean, permutation_type="samples").pvalue

    comparison = json.loads(cli("compare --json", leaderboard["id"][:6], "lda", "knn:k=1").out)
    assert comparison["difference"] == pytest.approx(differences.mean())
    assert comparison["p"] == pytest.approx(expected_p_value)
    assert comparison["low"] < comparison["difference"] < comparison["high"]
    assert comparison["p_adjusted"] >= comparison["p"]

    output = cli("compare", leaderboard["page"], "lda", "knn:k=1").out
    assert "Split: loso" in output
    assert f"{differences.mean():+.3f}" in output
    assert "Did you mean lda" in cli("compare", leaderboard["id"], "ldaa", "dummy", status=2).err
    assert "There is no leaderboard nothing" in cli("compare nothing lda dummy", status=2).err


def test_score_is_the_mean_over_seeds(cli):
    model = "random-forest:trees=1"
    seed_scores = [
        sample_data.run_table(cli, "--model", model, "--seed", seed, "--out", f"out{seed}").score(model)
        for seed in (1, 2)
    ]
    sample_data.run_table(cli, "--model", model, "--seed", 1)
    combined_run = sample_data.run_table(cli, "--model", model, "--seed", 2)
    assert seed_scores[0] != seed_scores[1]
    assert combined_run.score(model) == pytest.approx(np.mean(seed_scores))
    page = Path(combined_run.boards[0]["page"]).read_text()
    assert f"2 ({min(seed_scores):.3f} to {max(seed_scores):.3f})" in page


def test_csv_and_latex_include_the_split_and_caveats(cli):
    run = sample_data.run_table(cli, "--model", "lda", "--protocol", "trial-split", "--normalize", "subject")
    table = pd.read_csv(StringIO(cli("leaderboard --format csv").out))
    exported_score = table.query("protocol == 'loso' and model == 'lda'")["balanced_accuracy"].item()
    assert exported_score == pytest.approx(run.score("lda"))
    assert table["split"].str.contains("Held out: .*Caveat: ").all()

    latex = cli("leaderboard --format latex --board", run.boards[0]["id"]).out
    (caption,) = (line for line in latex.splitlines() if line.startswith(r"\caption"))
    assert "Split: loso. Held out: subject." in caption
    assert "Caveat: " in caption
    assert f"lda & {run.score('lda'):.3f} (" in latex
