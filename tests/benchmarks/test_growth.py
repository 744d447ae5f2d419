"""The duration and peak memory of each command, on tables of 100 and 1,000 subjects."""

import json
import sys
from time import perf_counter

import numpy as np
import pandas as pd
import pytest
from tabulate import tabulate

from tests.benchmarks.commands import PAINBENCH, run_and_measure_memory

SAMPLES_PER_SUBJECT = 60
CLASS_COUNT = 7
FEATURE_COUNT = 30
DATA_OPTIONS = "--dataset table:subject=subject,label=label --data table.csv"
RUN_OPTIONS = f"{DATA_OPTIONS} --protocol group-kfold"
MODEL_OPTIONS = " ".join(f"--model lda:shrinkage={percent / 100}" for percent in range(1, 51))


def write_table(subject_count):
    rng = np.random.RandomState(0)
    row_indices = np.arange(subject_count * SAMPLES_PER_SUBJECT)
    labels = row_indices % CLASS_COUNT
    noise = rng.normal(size=(len(row_indices), FEATURE_COUNT))
    class_means = rng.normal(0, 0.3, (CLASS_COUNT, FEATURE_COUNT))
    table = pd.DataFrame(noise + class_means[labels]).add_prefix("f")
    table["subject"] = row_indices // SAMPLES_PER_SUBJECT
    table["label"] = np.array(list("abcdefg"))[labels]
    table.to_csv("table.csv", index=False, float_format="%.5f")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reports the proportional set size")
@pytest.mark.parametrize("subject_count", [100, 1000])
def test_every_command(benchmark, empty_cache, capsys, subject_count):
    write_table(subject_count)
    measurements = []

    def measure_command(description, command):
        start = perf_counter()
        stdout, peak_bytes = run_and_measure_memory([PAINBENCH, *command.split()])
        measurements.append((description, perf_counter() - start, peak_bytes / 1e6))
        return stdout

    def run_commands():
        measure_command("run", f"run {RUN_OPTIONS} --model logistic --predictions all.csv")
        measure_command("splits", f"splits {RUN_OPTIONS}")
        measure_command("features", f"features {DATA_OPTIONS} --to features.parquet")
        pd.read_csv("all.csv").query("model == 'logistic'").to_csv("external.csv", index=False)
        measure_command("score", f"score external.csv {RUN_OPTIONS} --name external")
        measure_command("run, 50 models", f"run {RUN_OPTIONS} {MODEL_OPTIONS}")
        stdout = measure_command("the same, cached", f"run {RUN_OPTIONS} {MODEL_OPTIONS} --json")
        (leaderboard,) = json.loads(stdout)["boards"]
        measure_command("leaderboard", "leaderboard")
        measure_command("compare", f"compare {leaderboard['id']} external dummy")
        return leaderboard

    leaderboard = benchmark.pedantic(run_commands)
    header = [f"{subject_count} subjects", "Seconds", "MB"]
    with capsys.disabled():
        print("\n" + tabulate(measurements, header, tablefmt="pipe", floatfmt=("", ".1f", ".0f")))
    assert leaderboard["subjects"] == subject_count
    assert len(leaderboard["rows"]) == 53
    assert len(pd.read_parquet("features.parquet")) == subject_count * SAMPLES_PER_SUBJECT
