"""Renders the sections of an analysis as a page with figures, and as JSON."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

from painbench._utils.filesystem import write_bytes
from painbench._utils.numbers import format_number
from painbench.core.sections import Section
from painbench.records.analysis_schema import AnalysisRecord
from painbench.reporting import formatting
from painbench.reporting.markdown import (
    escape_markdown,
    join_blocks,
    render_bullets,
    render_caveat,
    render_code_block,
    render_quote,
    render_table,
)
from painbench.reporting.style import DPI


@dataclass(frozen=True)
class Report:
    """The result of ``analyze``.

    Attributes
    ----------
    record : AnalysisRecord
        The name of the analysis, its dataset and the command that reproduces it.
    sections : sequence of Section
        The text, tables and figures that the analysis returned.
    output_directory : pathlib.Path
        The directory under which the page, its figures and the record are written.
    """

    record: AnalysisRecord
    sections: Sequence[Section]
    output_directory: Path

    @property
    def page(self) -> Path:
        """The path of the Markdown page."""
        return self.output_directory / self.record.page

    def as_json(self) -> dict[str, Any]:
        """Return the report without its figures, as ``painbench analyze --json`` prints it.

        Returns
        -------
        dict
            With the keys ``analysis``, ``synthetic``, ``page`` and ``sections``.
        """
        return {
            "analysis": self.record.analysis,
            "synthetic": self.record.synthetic,
            "page": self.page.as_posix(),
            "sections": [_serialize_section(section) for section in self.sections],
        }

    def files(self) -> dict[Path, bytes]:
        """Render the figures, the page and the record, without writing them.

        Returns
        -------
        dict
            The content of each file, by path.
        """
        record = self.record
        figures: dict[Path, bytes] = {}
        blocks = list(_render_header(record))
        for section in self.sections:
            blocks.append(f"## {escape_markdown(section.title)}")
            for part in section.parts:
                if isinstance(part, str):
                    blocks.append(escape_markdown(part))
                elif isinstance(part, pd.DataFrame):
                    blocks.append(_render_frame(part))
                else:
                    figure_path = self.page.with_name(f"{record.name}-{len(figures) + 1}.png")
                    figures[figure_path] = _render_png(part, is_synthetic=record.synthetic)
                    blocks.append(f"![{escape_markdown(section.title)}]({figure_path.name})")
        blocks += [
            f"Analysis provided by {escape_markdown(record.package)}. To reproduce it:",
            render_code_block([record.command]),
            "[Back](../README.md)",
        ]
        record_json = record.model_dump_json(indent=1) + "\n"
        return {
            **figures,
            self.page: join_blocks(blocks).encode(),
            self.output_directory / record.path: record_json.encode(),
        }

    def write(self, files: Mapping[Path, bytes]) -> None:
        """Write the report, and remove the figures of an earlier run that it no longer has.

        Parameters
        ----------
        files : mapping
            The return value of ``files``.
        """
        for path, content in files.items():
            write_bytes(path, content)
        figure_paths = set(self.page.parent.glob(f"{self.record.name}-[0-9]*.png"))
        for stale_path in figure_paths - files.keys():
            stale_path.unlink()


def _serialize_section(section: Section) -> dict[str, Any]:
    frames = [part for part in section.parts if isinstance(part, pd.DataFrame)]
    return {
        "title": section.title,
        "text": [part for part in section.parts if isinstance(part, str)],
        "tables": [json.loads(frame.to_json(orient="records")) for frame in frames],
    }


def _render_header(record: AnalysisRecord) -> Iterator[str]:
    title = record.analysis
    if record.dataset:
        title += f" of {formatting.mark_synthetic(record.dataset.title, record.synthetic)}"
    yield f"# {escape_markdown(title)}"
    warnings = [f"**{formatting.SYNTHETIC_WARNING}**"] if record.synthetic else []
    yield render_quote([*warnings, *map(render_caveat, record.caveats)])
    yield escape_markdown(record.summary)
    if record.dataset:
        yield render_bullets(map(escape_markdown, record.dataset.notes))


def _render_png(figure: Any, *, is_synthetic: bool) -> bytes:
    if is_synthetic:  # a figure may be copied without its page
        figure.text(1, 1, formatting.SYNTHETIC_FIGURE_WARNING, ha="right", va="bottom", weight="bold", size=9)
    buffer = BytesIO()
    figure.savefig(buffer, format="png", dpi=DPI, bbox_inches="tight", metadata={"Software": None})
    return buffer.getvalue()


def _render_frame(frame: pd.DataFrame) -> str:
    rows = [[_format_cell(value) for value in row] for row in frame.astype(object).to_numpy().tolist()]
    if not rows:
        return "None."
    header = [escape_markdown(str(name)) for name in frame.columns]
    text_columns = [index for index, dtype in enumerate(frame.dtypes) if not pd.api.types.is_numeric_dtype(dtype)]
    return render_table(header, rows, left_aligned=text_columns)


def _format_cell(value: Any) -> str:
    if pd.isna(value):
        return "n/a"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return format_number(value)
    if isinstance(value, int):
        return f"{value:,}"
    return escape_markdown(str(value))
