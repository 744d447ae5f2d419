"""Load Shock SCR, which has one row per trial."""

import numpy as np
import pandas as pd

from painbench import DataError, File, Samples, Source, Table, Target
from painbench.toolkit.tables import read_table
from painbench_open import SHOCK_SCR
from painbench_open.download import build_not_found_error

CLASSES = ("Low", "High")


def load_samples(source: Source) -> Samples:
    table = read_table(_find_table_file(source), ["Subject", "Condition", "Stimulus", "SCR"])
    subjects = table.ids("Subject")
    stimuli = table.labels("Stimulus").str.title()
    responses = table.numbers("SCR")
    invalid_rows = np.flatnonzero(~stimuli.isin(CLASSES))
    if len(invalid_rows):
        row = invalid_rows[0]
        raise DataError(
            f"{table.where(row)} has '{stimuli[row]}' in column 'Stimulus'.",
            "Expected Low or High.",
            "Correct the value.",
        )

    # In the other conditions, the subject only observed the shock.
    is_self_condition = (table.labels("Condition").str.title() == "Self").to_numpy()
    subjects = subjects[is_self_condition]
    trial_numbers = subjects.groupby(subjects).cumcount() + 1
    trial_names = subjects + "-" + trial_numbers.astype("str").str.zfill(2)
    index = pd.DataFrame({"sample": trial_names, "subject": subjects, "trial": trial_names})
    has_response = ~np.isnan(responses[is_self_condition])
    index = index[has_response].sort_values("sample")
    rows = index.index.to_numpy()
    return Samples(
        index,
        Target.of_classes(stimuli[rows], CLASSES),
        [Table(responses[rows, None], ["scr"], description="response amplitude")],
        left_out={"trials without a response value": int((~has_response).sum())},
    )


def _find_table_file(source: Source) -> File:
    files = source.files()
    if source.path.is_file() and len(files) == 1:
        return files[0]
    candidates = [file for file in files if f"/{file.name}".endswith("/SCR.csv")]
    if not candidates:
        raise build_not_found_error(SHOCK_SCR, "SCR.csv", source.path)
    # Subdirectories of the repository contain other tables with the same name.
    return min(candidates, key=lambda file: len(file.name))
