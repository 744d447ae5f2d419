"""Builds in-memory datasets of trials, and runs an analysis on them."""

from pathlib import Path

import numpy as np
import pandas as pd

from painbench import Dataset, Request, Samples, Table, Target, Task, analyze


def build_index(subject_count=10, trials_per_subject=8, windows_per_trial=3):
    """`windows_per_trial` may be an array with a count for each trial."""
    trial_codes = np.repeat(np.arange(subject_count * trials_per_subject), windows_per_trial)
    index = pd.DataFrame(
        {
            "trial_code": trial_codes,
            "subject_code": trial_codes // trials_per_subject,
            "trial_position": trial_codes % trials_per_subject,
        }
    )
    return index.assign(
        sample=[f"secret-sample-{row}" for row in range(len(index))],
        subject=index["subject_code"].map("secret-person-{}".format),
        trial=index["trial_code"].map("secret-trial-{}".format),
    )


def generate_noise(index, feature_count=4):
    return np.random.RandomState(1).normal(size=(len(index), feature_count))


def generate_shuffled_labels(index):
    """Half of each subject's trials have label 1, in a different random order for each subject."""
    rng = np.random.RandomState(2)
    subject_count = index["subject_code"].max() + 1
    trials_per_subject = index["trial_position"].max() + 1
    labels_by_subject = [rng.permutation(trials_per_subject) % 2 for _ in range(subject_count)]
    return np.concatenate(labels_by_subject)[index["trial_code"]]


def build_dataset(index, labels, source, **sample_fields):
    target = labels if labels is None or isinstance(labels, Target) else Target(labels, ("no", "yes"), ordered=True)
    inputs = [Table(source) if isinstance(source, np.ndarray) else source]
    task = Task("toy", lambda _: Samples(index, target, inputs, **sample_fields), kind=target.kind if target else None)
    return Dataset("toy", [task])


def analyze_dataset(session, analysis, dataset, **options):
    """Return the sections by title. The page must not name a subject, a trial, a sample or a directory."""
    options.setdefault("data", None if options.get("synthetic") else ".")
    report = analyze(session, analysis, Request(dataset, **options))
    page = report.page.read_text()
    assert "secret" not in page
    assert str(Path.cwd()) not in page
    return {section.title: section for section in report.sections}
