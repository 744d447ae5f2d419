"""Loads the frame index for the PSPI analyses, from any dataset that has the required columns."""

from collections.abc import Sequence

import pandas as pd

from painbench import Dataset, Request, Session, UsageError


def load_frame_index(session: Session, request: Request, columns: Sequence[str]) -> pd.DataFrame:
    """Return the index of the task `pspi`, or of the requested task if there is none, with `pspi` and `columns`."""
    tasks = session.get_component(Dataset, request.dataset).spec.tasks if request.dataset else ()
    has_pspi_task = any(task.name == "pspi" for task in tasks)
    data = request.load(session, "pspi" if has_pspi_task else None)
    index = data.samples.index
    required_columns = ["pspi", *columns]
    missing_columns = [column for column in required_columns if column not in index or index[column].isna().any()]
    if missing_columns:
        raise UsageError(
            f"The index of {data.dataset.text} has missing values for {' and '.join(missing_columns)}.",
            f"This analysis requires these columns for every frame: {', '.join(required_columns)}.",
            "Use a dataset that has them, such as --dataset unbc.",
        )
    return index
