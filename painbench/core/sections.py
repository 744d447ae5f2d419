"""The output of an analysis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Section:
    """A section of an analysis page.

    The page is published, so a section must not identify a subject or show a recording.

    Attributes
    ----------
    title : str
        The heading.
    parts : sequence of str, pandas.DataFrame or matplotlib.figure.Figure
        Paragraphs of plain text, tables and figures. A table is rendered without its index.
    """

    title: str
    parts: Sequence[str | pd.DataFrame | Figure]
