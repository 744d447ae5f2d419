"""The metadata of an exported feature table: its synthetic flag and its caveats."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from painbench._utils.errors import DataError
from painbench._utils.filesystem import write_bytes
from painbench.core.caveats import Caveat, get_caveat_key

if TYPE_CHECKING:
    import pandas as pd

ATTRIBUTE = "painbench"
"""The key in `DataFrame.attrs`, which Parquet files preserve."""
SIDECAR_SUFFIX = ".painbench.json"


class ExportMarks(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    synthetic: bool = False
    caveats: dict[str, str] = {}
    """The text of each caveat, by key."""

    @classmethod
    def from_caveats(cls, caveats: list[str], *, synthetic: bool) -> Self:
        return cls(synthetic=synthetic, caveats={get_caveat_key(caveat): str(caveat) for caveat in caveats})

    def list_caveats(self) -> list[str]:
        return [Caveat(text, key=key) for key, text in self.caveats.items()]

    def attach(self, table: pd.DataFrame) -> None:
        if self.synthetic or self.caveats:
            table.attrs[ATTRIBUTE] = self.model_dump()


def write_sidecar(table: pd.DataFrame, path: Path) -> None:
    """Write the metadata of `table` next to its file `path`."""
    sidecar = path.with_name(path.name + SIDECAR_SUFFIX)
    if ATTRIBUTE in table.attrs:
        text = json.dumps(table.attrs[ATTRIBUTE], indent=1)
        write_bytes(sidecar, f"{text}\n".encode())
    else:
        sidecar.unlink(missing_ok=True)  # a sidecar from an earlier export would describe other data


def read_marks(path: Path) -> ExportMarks:
    """Read the metadata of a data file, or of the only table in a directory."""
    if path.is_dir():
        sidecars = sorted(path.glob(f"*{SIDECAR_SUFFIX}"))
        has_other_files = len(list(path.iterdir())) > 2 * len(sidecars)
        if has_other_files:  # an export that was saved in a dataset's directory does not describe that dataset
            return ExportMarks()
    else:
        sidecars = [Path(f"{path}{SIDECAR_SUFFIX}")]
    for sidecar in filter(Path.is_file, sidecars):
        try:
            return ExportMarks.model_validate_json(sidecar.read_bytes())
        except ValidationError as error:
            reason = "This sidecar file stores the synthetic flag and the caveats of an exported table."
            raise DataError(f"Cannot read {sidecar}.", reason, "Export the table again.") from error
    attributes = _read_parquet_attributes(path)
    return ExportMarks.model_validate(attributes.get(ATTRIBUTE, {}))


def _read_parquet_attributes(path: Path) -> Any:
    if path.suffix.lower() != ".parquet":
        return {}
    import pyarrow as pa
    from pyarrow import parquet

    try:
        metadata = parquet.read_schema(path).metadata or {}
    except OSError, pa.ArrowException:  # the table reader will report the cause
        return {}
    return json.loads(metadata.get(b"PANDAS_ATTRS", "{}"))
