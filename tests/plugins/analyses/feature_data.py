"""Runs an analysis on in-memory features of 320 samples from 8 subjects."""

import numpy as np
import pandas as pd

from painbench import Dataset, Request, Samples, Table, Target, Task, analyze

LABELS = np.arange(320) % 2
INDEX = pd.DataFrame({"sample": np.arange(320), "subject": [f"private-{row // 40}" for row in range(320)]})
BINARY_TARGET = Target(LABELS, ("no", "yes"), ordered=True)


def build_feature_table(**effect_sizes):
    """Return a noise column for each name, shifted by its effect size where the label is 1."""
    values = np.random.RandomState(0).normal(np.outer(LABELS, list(effect_sizes.values())))
    return Table(values, list(effect_sizes))


def run_analysis(session, analysis, source, *, target=BINARY_TARGET, task_names=("toy",), index=INDEX, **options):
    tasks = [Task(name, lambda _: Samples(index, target, [source]), kind=target.kind) for name in task_names]
    report = analyze(session, analysis, Request(Dataset("toy", tasks), data=".", **options))
    assert "private" not in report.page.read_text()
    return report
