"""Runs an analysis on a synthetic cohort, whose subjects have trials of windows."""

import numpy as np
import pandas as pd

from painbench import Dataset, Request, Samples, Table, Target, Task, analyze


def build_cohort_index(subject_count, trials_per_subject, windows_per_trial=1):
    """Each subject's trials alternate between the two classes."""
    rows = [
        {
            "sample": f"secret{subject}-{trial}-{window}",
            "subject": f"secret{subject}",
            "trial": f"secret{subject}-{trial}",
            "subject_code": subject,
            "trial_code": subject * trials_per_subject + trial,
            "pain": trial % 2,
        }
        for subject in range(subject_count)
        for trial in range(trials_per_subject)
        for window in range(windows_per_trial)
    ]
    return pd.DataFrame(rows)


def build_samples(index, features=None):
    if features is None:
        features = np.zeros((len(index), 1))
    return Samples(index, Target(index["pain"].to_numpy(), ("no", "yes"), ordered=True), [Table(features)])


def analyze_samples(session, analysis, samples, **options):
    task = Task("toy", lambda _: samples, kind=samples.target.kind if samples.target else None)
    report = analyze(session, analysis, Request(Dataset("toy", [task]), data=".", **options))
    assert "secret" not in report.page.read_text()
    return report
