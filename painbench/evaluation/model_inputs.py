"""A model's input as it is sent to a worker: memory-mapped arrays, and the rows of each sample."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from painbench._utils.types import Array
from painbench.core.inputs import Input, Table
from painbench.core.specs import Form

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class ModelInput:
    items: Input
    rows: Array
    """Indices into `items`: [samples], or [samples, steps] for sequences."""
    form: Form
    lazy: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        return self.items.column_names

    def to_frame(self) -> pd.DataFrame:
        """Return every sample of a tabular input."""
        import pandas as pd  # imported lazily, since workers do not need it

        values = self.take(np.arange(len(self.rows)))
        columns = list(self.columns) or [f"feature_{index}" for index in range(values.shape[1])]
        return pd.DataFrame(values, columns=columns, copy=False)

    def take(self, sample_indices: Array) -> Any:
        rows = self.rows[sample_indices]
        if self.lazy and self.form in ("images", "sequence"):
            return LazyModelInput(replace(self, rows=rows, lazy=False))
        batch = self.items.take(rows)
        if not isinstance(batch, Table):
            return batch
        if self.form == "images":
            return batch.values
        values = convert_to_floats(batch.values)
        return values.reshape(*rows.shape, values.size // rows.size)


@dataclass(frozen=True, eq=False)
class LazyModelInput:
    """A subset of samples that is read from the memory-mapped array one batch at a time."""

    _model_input: ModelInput

    def __len__(self) -> int:
        return len(self._model_input.rows)

    def __getitem__(self, indices: Array) -> Any:
        return self._model_input.take(indices)


def convert_to_floats(values: Array) -> Array:
    """Convert to floats, with infinities as NaN. This may modify `values` in place, so pass a copy."""
    floats = values.astype(np.result_type(values, np.float32), copy=False)
    if values.dtype.kind == "f":
        floats[np.isinf(floats)] = np.nan
    return floats
