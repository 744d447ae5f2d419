"""A dataset for painbench: one directory per subject, with one file per trial, such as pain-03.txt."""

from pathlib import Path

import painbench
from painbench import Dataset, File, Task, hookimpl

CLASSES = ("rest", "pain")
SAMPLING_RATE = 32
TRIAL_LENGTH = 160


def read_trial(file: File) -> dict[str, painbench.Array]:
    """Read one trial. painbench calls this in parallel, and caches the result."""
    import numpy as np  # imported lazily, so that other commands start fast

    try:
        values = np.array(file.read().split(), dtype=float)
        return {"eda": values.reshape(1, TRIAL_LENGTH)}
    except ValueError as error:
        raise file.unreadable(f"it does not contain {TRIAL_LENGTH} numbers") from error


def load_samples(source: painbench.Source) -> painbench.Samples:
    import pandas as pd

    trial_files = [file for file in source.files() if file.name.endswith(".txt")]
    readable_files, arrays = source.read_each(trial_files, read_trial)
    paths = [Path(file.name) for file in readable_files]
    subjects = [path.parent.name for path in paths]
    sample_names = [f"{path.parent.name}/{path.stem}" for path in paths]
    labels = [path.stem.partition("-")[0] for path in paths]
    return painbench.Samples(
        pd.DataFrame({"sample": sample_names, "subject": subjects, "trial": sample_names}),
        painbench.Target.of_classes(labels, CLASSES),
        [painbench.Signals([painbench.Channel("eda", "eda", SAMPLING_RATE, arrays["eda"])])],
    )


def write_synthetic_dataset(directory: Path, subject_count: int | None, full_size: bool) -> None:
    """Write synthetic files in the real layout, so that anyone can test the loader: --dataset example --synthetic."""
    import numpy as np

    rng = np.random.RandomState(0)
    for subject_index in range(subject_count or 10):
        subject_directory = directory / f"s{subject_index:02}"
        subject_directory.mkdir()
        baseline = rng.uniform(2, 8)
        for trial_index in range(20):
            class_index = trial_index % 2
            response = np.linspace(0, class_index + rng.normal(0, 0.6), TRIAL_LENGTH)
            noise = rng.normal(0, 0.02, TRIAL_LENGTH)
            np.savetxt(subject_directory / f"{CLASSES[class_index]}-{trial_index:02}.txt", baseline + response + noise)


@hookimpl
def painbench_datasets() -> list[Dataset]:
    return [
        Dataset(
            "example",
            [Task("pain", load_samples, "Classify pain versus rest.")],
            "Skin conductance in trials of 5 s.",
            access="Request it from its authors.",
            lineup=[("statistical", "logistic")],
            synthesize=write_synthetic_dataset,
        )
    ]
