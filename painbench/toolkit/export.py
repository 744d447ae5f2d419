"""Export of tables, with text cells escaped so that a spreadsheet does not execute them as formulas."""

from io import TextIOWrapper
from pathlib import Path
from typing import TextIO

import pandas as pd

from painbench._utils.errors import UsageError
from painbench._utils.escaping import escape_spreadsheet_cell
from painbench._utils.filesystem import check_writable_directory, write_atomically
from painbench.core.export_marks import write_sidecar


def check_destination(path: Path, *sources: Path | str) -> None:
    """Check that a table can be written to a path, so that a command fails before it computes the table.

    Parameters
    ----------
    path : Path
        The output file.
    *sources : Path or str
        The input files and directories, which must not be overwritten.

    Raises
    ------
    UsageError
        If ``path`` has an unsupported extension, is an input file, is a directory, or is not writable.
    """
    remedy = "Choose another output path."
    if path.suffix.lower() not in (".csv", ".tsv", ".parquet"):
        raise UsageError(f"Cannot infer the format of {path}.", remedy="Use the extension .csv, .tsv or .parquet.")
    if path.exists() and any(path.resolve().is_relative_to(Path(source).resolve()) for source in sources):
        raise UsageError(f"Cannot write {path}: it is the data, or part of it.", remedy=remedy)
    if path.is_dir():
        raise UsageError(f"Cannot write {path}: it is a directory.", remedy="Specify a file.")
    check_writable_directory(path.parent, remedy)


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a table atomically, in the format that the file extension specifies.

    If ``table.attrs`` contains a synthetic marker or caveats, they are written to a sidecar file.

    Parameters
    ----------
    table : pandas.DataFrame
        The table. Its index is not written.
    path : Path
        The output file: Parquet for ``.parquet``, TSV for ``.tsv``, and otherwise CSV.
    """
    suffix = path.suffix.lower()
    with write_atomically(path) as temporary_path:
        write_sidecar(table, path)
        if suffix == ".parquet":
            table.to_parquet(temporary_path, index=False)
        else:
            write_csv(table, temporary_path, separator="\t" if suffix == ".tsv" else ",")


def write_csv(table: pd.DataFrame, destination: Path | TextIO, separator: str = ",") -> None:
    """Write a table as delimited UTF-8 text, with formulas escaped.

    Parameters
    ----------
    table : pandas.DataFrame
        The table. Its index is not written.
    destination : Path or text stream
        The output file or stream. A stream's encoding is changed to UTF-8.
    separator : str, default ","
        The field delimiter.
    """
    if isinstance(destination, TextIOWrapper):  # redirected output may have a code page that lacks a character
        destination.reconfigure(encoding="utf-8")
    escaped_table = table.copy(deep=False)
    for column_index, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            column = table.iloc[:, column_index].astype("category")
            escaped_column = column.map(lambda cell: escape_spreadsheet_cell(str(cell)), na_action="ignore")
            escaped_table.isetitem(column_index, escaped_column.array)
    header = [escape_spreadsheet_cell(name) for name in table.columns]
    escaped_table.to_csv(destination, sep=separator, index=False, header=header, lineterminator="\n")
