"""Parsing of CSV, TSV, Parquet and Excel files into a header and cells. The header need not be the first row."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO, StringIO
from itertools import islice
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from painbench._utils.errors import DataError, suggest
from painbench._utils.filesystem import File
from painbench._utils.name_normalization import normalize_name
from painbench._utils.types import Array
from painbench.toolkit._cells import find_first_true

SEPARATORS = ",;\t|"
MAX_HEADER_SEARCH_ROWS = 30
MAX_HEADER_SEARCH_CHARACTERS = 10_000_000
MAX_CELLS = 400_000_000
MAX_UNCOMPRESSED_WORKBOOK_BYTES = 1_000_000_000


@dataclass(frozen=True)
class Sheet:
    """The uninterpreted content of a table file.

    Attributes
    ----------
    header : sequence of str
        The column names, as the file spells them.
    columns : sequence of pyarrow.ChunkedArray
        The cells below the header.
    row_numbers : ndarray of int
        The number of each row, as a spreadsheet application displays it.
    separator : str
        The field delimiter of a text file, and otherwise empty.
    """

    header: Sequence[str]
    columns: Sequence[pa.ChunkedArray]
    row_numbers: Array
    separator: str = ""


class _TextRow(NamedTuple):
    last_line_number: int
    separator: str
    cells: list[str]


class _WorkbookRow(NamedTuple):
    sheet_name: str
    row_index: int
    cells: list[str]


def read_sheet(file: File, required: Sequence[str], sheet_name: str | None) -> Sheet:
    """Read the header and cells of a table file. Plugins should use ``read_table``, which also interprets the cells.

    Parameters
    ----------
    file : File
        The file. Its extension determines the format; the default is delimited text.
    required : sequence of str
        The column names that identify the header row.
    sheet_name : str or None
        The sheet of a workbook. If ``None``, the one that has the required columns.

    Returns
    -------
    Sheet
        The header and cells.

    Raises
    ------
    DataError
        If the file is malformed or too large, or lacks a required column.
    """
    extension = file.name.rpartition(".")[2].lower()
    if extension in ("parquet", "pq"):
        return _read_parquet(file, file.read(), required)
    if extension in ("xlsx", "xlsm", "xlsb", "xls", "ods"):
        return _read_workbook(file, file.read(), required, sheet_name)
    return _read_delimited(file, file.text(), required)


def _count_required_names(cells: Iterable[str], required: Sequence[str]) -> int:
    return len(set(map(normalize_name, required)) & set(map(normalize_name, cells)))


def _has_required_names(cells: Iterable[str], required: Sequence[str]) -> bool:
    return set(map(normalize_name, required)) <= set(map(normalize_name, cells))


def _find_header_index(file: File, candidates: Sequence[Sequence[str]], required: Sequence[str]) -> int:
    """Return the index of the first candidate row that contains every required name."""
    for index, cells in enumerate(candidates):
        if _has_required_names(cells, required):
            return index

    def score_candidate(cells: Sequence[str]) -> tuple[int, int]:
        nonempty_count = sum(1 for cell in cells if cell)
        return _count_required_names(cells, required), nonempty_count

    best_candidate = max(candidates, key=score_candidate, default=())
    column_names = [cell.strip() for cell in best_candidate if cell]
    missing_name = next(name for name in required if not _has_required_names(column_names, [name]))
    raise DataError(f"{file} has no column called {missing_name}.", remedy=suggest(missing_name, column_names))


def _read_delimited(file: File, text: str, required: Sequence[str]) -> Sheet:
    from pyarrow import csv as arrow_csv

    if not text or text.isspace():
        raise file.unreadable("it is empty")
    candidates = sorted(row for separator in SEPARATORS for row in _parse_leading_rows(text, separator))
    header = candidates[_find_header_index(file, [row.cells for row in candidates], required)]
    ragged_rows: list[Any] = []

    def handle_ragged_row(row: Any) -> str:
        ragged_rows.append(row)
        has_content = re.search(r'[^\s,;|"]', row.text)
        return "error" if has_content else "skip"

    column_names = [str(index) for index in range(len(header.cells))]
    has_quotes = '"' in text
    try:
        table = arrow_csv.read_csv(
            BytesIO(f"{text}\n".encode()),
            read_options=arrow_csv.ReadOptions(
                skip_rows=header.last_line_number,
                column_names=column_names,
                use_threads=False,  # with threads, the parser does not report the number of a ragged row
                block_size=1 << 24,
            ),
            parse_options=arrow_csv.ParseOptions(
                delimiter=header.separator,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=handle_ragged_row,
            ),
            convert_options=arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(column_names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid as error:
        if not ragged_rows:
            raise file.unreadable(str(error)) from error
        row = ragged_rows[-1]
        raise DataError(
            f"Row {row.number} of {file} has {row.actual_columns} cells, but the header has {len(header.cells)}.",
            "Its values could be assigned to the wrong columns.",
            "Complete the row, quote cells that contain the separator, or delete the row if it is a note or a total.",
        ) from error
    all_row_numbers = np.arange(len(table) + len(ragged_rows)) + header.last_line_number + 1
    row_numbers = np.setdiff1d(all_row_numbers, [row.number for row in ragged_rows])
    sheet = Sheet(header.cells, table.columns, row_numbers, header.separator)
    if has_quotes:
        _check_quotes_are_closed(file, sheet)
    return sheet


def _parse_leading_rows(text: str, separator: str) -> Iterator[_TextRow]:
    stream = StringIO(text[:MAX_HEADER_SEARCH_CHARACTERS], newline=None)
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # with the wrong separator, a line can exceed the field size limit
        for cells in islice(reader, MAX_HEADER_SEARCH_ROWS):
            yield _TextRow(reader.line_num, separator, cells)


def _check_quotes_are_closed(file: File, sheet: Sheet) -> None:
    """Reject a cell that contains a line break and a full row's separators."""
    for column in sheet.columns:
        has_line_break = pc.match_substring_regex(column, "[\r\n]")
        has_row_of_separators = pc.greater_equal(pc.count_substring(column, sheet.separator), len(sheet.header) - 1)
        row_index = find_first_true(pc.and_(has_line_break, has_row_of_separators))
        if row_index is not None:
            raise DataError(
                f"Row {sheet.row_numbers[row_index]} of {file} opens a quotation mark that it does not close.",
                "The following rows would be read as part of that cell.",
                "Close or delete the quotation mark.",
            )


def _read_parquet(file: File, content: bytes, required: Sequence[str]) -> Sheet:
    from pyarrow import parquet

    try:
        parquet_file = parquet.ParquetFile(BytesIO(content))
        cell_count = parquet_file.metadata.num_rows * parquet_file.metadata.num_columns
        _check_size_limit(file, cell_count, MAX_CELLS, "cells")
        table = parquet_file.read()
    except (pa.ArrowException, OSError) as error:
        raise file.unreadable("it is not a valid Parquet file") from error
    _find_header_index(file, [table.column_names], required)  # raises if a required column is missing
    for field in table.schema:
        if pa.types.is_nested(field.type):
            message = f"Column '{field.name}' of {file} contains nested values."
            raise DataError(message, remedy="Store each value in its own column.")
    return Sheet(table.column_names, table.columns, np.arange(len(table)) + 1)


def _read_workbook(file: File, content: bytes, required: Sequence[str], sheet_name: str | None) -> Sheet:
    rows_by_sheet = _load_workbook_rows(file, content, sheet_name)
    candidates = [
        _WorkbookRow(name, row_index, [_format_cell(cell) for cell in row])
        for name, rows in rows_by_sheet.items()
        for row_index, row in enumerate(rows[:MAX_HEADER_SEARCH_ROWS])
    ]
    header = candidates[_find_header_index(file, [row.cells for row in candidates], required)]
    matching_sheets = {row.sheet_name for row in candidates if _has_required_names(row.cells, required)}
    if len(matching_sheets) > 1:
        raise DataError(
            f"The sheets {' and '.join(sorted(matching_sheets))} of {file} each have the required columns.",
            remedy="Save the intended sheet as a separate file.",
        )
    data_rows = rows_by_sheet[header.sheet_name][header.row_index + 1 :]
    columns = [
        pa.chunked_array([[_format_cell(row[column_index]) for row in data_rows]], pa.string())
        for column_index in range(len(header.cells))
    ]
    first_row_number = header.row_index + 2
    return Sheet(header.cells, columns, np.arange(len(data_rows)) + first_row_number)


def _load_workbook_rows(file: File, content: bytes, sheet_name: str | None) -> dict[str, list[list[Any]]]:
    """Return the rows of the sheet `sheet_name`, or of every sheet if it is None."""
    from python_calamine import CalamineError, CalamineWorkbook

    with suppress(BadZipFile):  # the .xls format is not a ZIP archive
        uncompressed_size = sum(member.file_size for member in ZipFile(BytesIO(content)).infolist())
        _check_size_limit(file, uncompressed_size, MAX_UNCOMPRESSED_WORKBOOK_BYTES, "bytes once unpacked")
    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(content))
        rows_by_sheet = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in workbook.sheet_names
            if sheet_name is None or normalize_name(name) == normalize_name(sheet_name)
        }
    except CalamineError as error:
        if "limit" in str(error):
            message = f"Cannot read {file}: a sheet's non-empty cells span too large a range. {error}."
            raise DataError(message, remedy="Delete the stray cells far from the table, or save it as CSV.") from error
        raise file.unreadable("it is not a valid workbook") from error
    if sheet_name and not rows_by_sheet:
        raise DataError(f"{file} has no sheet called {sheet_name}.", remedy=suggest(sheet_name, workbook.sheet_names))
    return rows_by_sheet


def _check_size_limit(file: File, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise DataError(
            f"Cannot read {file}: it has {size:,} {unit}, and the limit is {limit:,}.",
            remedy="Check that it is the intended file, or save fewer columns.",
        )


def _format_cell(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
