"""Write a synthetic dataset with the directory layout, file names and anomalies of BioVid."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from painbench import Array, digest
from painbench_biovid.constants import (
    CHANNEL_KINDS,
    FACIAL_CHANNELS,
    HOLDOUT_SUBJECTS,
    LEVELS,
    NON_RESPONDERS,
    SUBJECT_COUNTS,
    TRIALS_PER_LEVEL,
)
from painbench_biovid.simulation import TRIAL_TIMES, SimulatedSubject, add_raw_artifacts

DEFAULT_SUBJECT_COUNT = 12
_TIMES_IN_MICROSECONDS = (TRIAL_TIMES * 1e6).astype(np.int64)
_WRITE_OPTIONS = csv.WriteOptions(include_header=False, delimiter="\t", batch_size=len(TRIAL_TIMES))


class _Trial(NamedTuple):
    level: int
    sample_name: str


def write_dataset(
    directory: Path, *, part: str, signal_kinds: Sequence[str], subject_count: int | None, full: bool
) -> None:
    part_directory = directory / f"Part{part.upper()}"
    default_count = SUBJECT_COUNTS[part] if full else DEFAULT_SUBJECT_COUNT
    subjects = sorted(generate_subject_names(subject_count or default_count))
    with ThreadPoolExecutor(os.cpu_count()) as executor:
        trials = list(executor.map(partial(_write_subject, part_directory, part, signal_kinds), subjects))
    _write_sample_index(part_directory / "starting_point", dict(zip(subjects, trials, strict=True)))


def generate_subject_names(subject_count: int) -> list[str]:
    """Return the published names first, so that published subsets can be tested. Every fourth is a non-responder."""
    names = [name for name in HOLDOUT_SUBJECTS if name not in NON_RESPONDERS]
    for index in range(subject_count):
        sex = "mw"[index % 2]
        age = 20 + index * 7 % 45
        names.append(f"{130000 + index}_{sex}_{age}")
    for index, name in enumerate(NON_RESPONDERS):
        names.insert(4 * index + 3, name)
    return names[:subject_count]


def create_rng(*seed_strings: str) -> np.random.RandomState:
    """Return a RandomState, because its stream is the same in every NumPy version."""
    return np.random.RandomState(int(digest(*seed_strings)[:8], 16))


def _write_sample_index(directory: Path, trials_by_subject: dict[str, list[_Trial]]) -> None:
    lines = ["subject_id\tsubject_name\tclass_id\tclass_name\tsample_id\tsample_name\n"]
    for subject_id, (subject, trials) in enumerate(trials_by_subject.items(), start=1):
        for level, sample_name in sorted(trials):
            sample_id = len(lines)
            lines.append(f"{subject_id}\t{subject}\t{level}\t{LEVELS[level]}\t{sample_id}\t{sample_name}\n")
    directory.mkdir()
    (directory / "samples.csv").write_text("".join(lines))


def _write_subject(part_directory: Path, part: str, signal_kinds: Sequence[str], subject: str) -> list[_Trial]:
    simulated_subject = SimulatedSubject.from_rng(create_rng(subject), is_responder=subject not in NON_RESPONDERS)
    trial_rng = create_rng(subject, part)
    artifact_rng = create_rng(subject, "raw")
    pain_levels = trial_rng.permutation(np.repeat([1, 2, 3, 4], TRIALS_PER_LEVEL)).tolist()
    levels = pain_levels + [0] * TRIALS_PER_LEVEL
    trials = [_Trial(level, f"{subject}-{LEVELS[level]}-{number:03}") for number, level in enumerate(levels, start=1)]

    directories = {kind: part_directory / f"biosignals_{kind}" / subject for kind in signal_kinds}
    for directory in directories.values():
        directory.mkdir(parents=True)
    for trial in trials:
        signals = simulated_subject.simulate_trial(trial.level, trial_rng)
        fault_variate = trial_rng.uniform()
        for signal_kind, directory in directories.items():
            values = add_raw_artifacts(signals, artifact_rng) if signal_kind == "raw" else signals.copy()
            _inject_sensor_faults(values, part, fault_variate)
            _write_trial(directory / f"{trial.sample_name}_bio.csv", values)
    return trials


def _inject_sensor_faults(values: Array, part: str, fault_variate: float) -> None:
    """Modify `values` in place: Part A has no facial EMG, and a sensor fails if the uniform `fault_variate` is low."""
    if part == "a":
        values[-len(FACIAL_CHANNELS) :] = 0
    if fault_variate < 0.01:
        values[0] = values[0, 0]
    elif fault_variate < 0.02 and part == "b":
        values[-1] = np.nan


def _write_trial(path: Path, values: Array) -> None:
    column_names = ["time", *CHANNEL_KINDS]
    table = pa.table([_TIMES_IN_MICROSECONDS, *values.astype(np.float32)], names=column_names)
    with pa.OSFile(str(path), "wb") as file:
        file.write(("\t".join(column_names) + "\n").encode())
        csv.write_csv(table, file, _WRITE_OPTIONS)
