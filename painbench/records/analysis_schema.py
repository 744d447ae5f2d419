"""The record of an analysis, from which a dataset's page links to the analysis page."""

from pathlib import Path
from typing import Annotated, Final, Literal

from pydantic import Field

from painbench.records.schema import DatasetInfo, FrozenModel, get_dataset_directory

FORMAT: Final = 1
SUFFIX = ".analysis.json"


class AnalysisRecord(FrozenModel):
    format: Literal[1]
    name: Annotated[str, Field(pattern=r"^[a-z0-9-]+_[0-9a-f]{12}$")]
    analysis: str
    summary: str
    package: str
    command: str
    dataset: DatasetInfo | None
    task: str | None
    protocols: list[str]
    caveats: list[str]
    synthetic: bool

    @property
    def directory(self) -> Path:
        return get_dataset_directory(self.dataset.name, self.synthetic) if self.dataset else Path()

    @property
    def page(self) -> Path:
        return self.directory / "analyses" / f"{self.name}.md"

    @property
    def path(self) -> Path:
        return self.directory / "records" / f"{self.name}{SUFFIX}"
