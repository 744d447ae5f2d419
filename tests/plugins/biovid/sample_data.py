"""Write small BioVid datasets from the format description, independently of the synthetic dataset generator."""

from pathlib import Path

import numpy as np

HEADER = ["time", "gsr", "ecg", "emg_trapezius", "emg_corrugator", "emg_zygomaticus"]
SUBJECTS = ["071309_w_21", "082315_w_60", "112009_w_43"]
TRIALS = ["BL1-081", "BL1-082", "PA1-003", "PA4-001", "PA4-017"]


def make_signals(subject, trial, *, facial_emg=False):
    """Return shape [2816, 5]. The first value of each channel is 100 times the subject index plus the trial index."""
    first_value = 100 * SUBJECTS.index(subject) + TRIALS.index(trial)
    values = first_value + np.arange(2816)[:, None] % [3, 4, 5, 6, 7] / 8
    if not facial_emg:
        values[:, 3:] = 0
    return values


def write_trial(path, values, *, newline="\n"):
    lines = ["\t".join(HEADER)]
    for row_index, row in enumerate(values.tolist()):
        microseconds = round(row_index * 1e6 / 512)
        lines.append("\t".join(map(str, [microseconds, *row])))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((newline.join(lines) + newline).encode())


def get_trial_path(directory, subject=SUBJECTS[0], trial=TRIALS[0]):
    return Path(directory, subject, f"{subject}-{trial}_bio.csv")


def write_signals(directory, *, facial_emg=False):
    for subject in SUBJECTS:
        for trial in TRIALS:
            write_trial(get_trial_path(directory, subject, trial), make_signals(subject, trial, facial_emg=facial_emg))
    return Path(directory)
