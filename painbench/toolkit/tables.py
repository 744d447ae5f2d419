"""The reader of user-supplied tables. It rejects ambiguous content with an error that names the row and the cause."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from painbench._utils.errors import DataError, counted, suggest
from painbench._utils.filesystem import File
from painbench._utils.name_normalization import normalize_id, normalize_name
from painbench._utils.types import MAX_MAGNITUDE, Array
from painbench.toolkit import _cells
from painbench.toolkit.sheets import Sheet, read_sheet

__all__ = ["UserTable", "normalize_id", "normalize_name", "read_table"]

Decimal = Literal["point", "comma"]

_TOTALS_PATTERN = (
    r"((.* |sub)?totals?( all)?|(grand )?(sum|mean|average)|avg|count|overall|all|median|sd|std)(:| ?\(.*\))?"
)
_DECIMAL_COMMA_PATTERN = r",\d+([eE][+-]?\d+)?$"
_DECIMAL_POINT_PATTERN = r"^[\d,+-]*\.\d+([eE][+-]?\d+)?$"


class _Cell(NamedTuple):
    text: str
    row_index: int


def read_table(
    file: File | Path, required: Sequence[str], *, decimal: Decimal | None = None, sheet: str | None = None
) -> UserTable:
    r"""Read a CSV, TSV, Parquet or spreadsheet file, detecting its encoding, separator and header row.

    Parameters
    ----------
    file : File or Path
        The file.
    required : sequence of str
        The names of the required columns. The header is the first row that contains all of them.
    decimal : {"point", "comma"}, optional
        The decimal mark. By default it is inferred from the numbers in the file.
    sheet : str, optional
        The sheet of a workbook. The default is the one that has the required columns.

    Returns
    -------
    UserTable
        The table, whose methods convert and validate columns.

    Raises
    ------
    DataError
        If the file is malformed or empty, lacks a required column, or has duplicate column names.

    Examples
    --------
    >>> from pathlib import Path
    >>> from painbench.toolkit.tables import read_table
    >>> path = Path("ratings.csv")
    >>> _ = path.write_text("Subject;Rating\n007;1,5\n010;4\n")
    >>> table = read_table(path, ["subject", "rating"])
    >>> table.ids("subject").tolist()
    ['007', '010']
    >>> table.numbers("rating").tolist()
    [1.5, 4.0]
    >>> path.unlink()
    """
    if isinstance(file, Path):
        file = File(file.name, str(file))
    return UserTable(file, read_sheet(file, required, sheet), decimal)


class UserTable:
    """A table without its empty rows, as ``read_table`` returns it.

    Column names are matched regardless of case and surrounding whitespace. ``len(table)`` is the number of rows, and
    ``name in table`` tests whether a column exists.

    Attributes
    ----------
    file : File
        The file that the table was read from.
    columns : list of str
        The column names, as the file spells them.
    unnamed : list of str
        The generated names, such as ``"column 1"``, of the columns whose header cell is empty.
    row_numbers : ndarray of int
        The number of each row, as a spreadsheet application displays it.
    positions : ndarray of int
        The zero-based index that each row would have if empty rows were counted.
    """

    def __init__(self, file: File, sheet: Sheet, decimal: Decimal | None) -> None:
        self.file = file
        self._separator = sheet.separator
        self._decimal_option = decimal
        self._names_by_key: dict[str, str] = {}
        self._float_cache: dict[str, Array | None] = {}
        self.unnamed: list[str] = []
        cells_by_name = {}
        is_nonempty_row = np.zeros(len(sheet.row_numbers), dtype=bool)
        for column_number, (heading, raw_cells) in enumerate(zip(sheet.header, sheet.columns, strict=True), start=1):
            cells = _cells.trim_cells(raw_cells)
            name = heading.strip()
            if not name:
                name = f"column {column_number}"
                self.unnamed.append(name)
                if cells.null_count == len(cells):
                    continue
            if name in self:
                raise DataError(f"{file} has two columns called {name}.", remedy="Rename or delete one.")
            self._names_by_key[normalize_name(name)] = name
            cells_by_name[name] = cells
            is_nonempty_row |= cells.is_valid().to_numpy()
        if not is_nonempty_row.any():
            raise DataError(f"{file} has a header, but no rows.", remedy="Check that the file is complete.")
        self._cells_by_name = {name: cells.filter(is_nonempty_row) for name, cells in cells_by_name.items()}
        self.row_numbers = sheet.row_numbers[is_nonempty_row]
        self.positions = self.row_numbers - sheet.row_numbers[0]
        self.columns = list(cells_by_name)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __contains__(self, name: str) -> bool:
        return normalize_name(name) in self._names_by_key

    def name(self, column: str) -> str:
        """Return a column's name as the file spells it.

        Parameters
        ----------
        column : str
            The column name, in any case.

        Returns
        -------
        str
            An element of ``columns``.

        Raises
        ------
        DataError
            If the column does not exist. Every method that takes a column raises this.
        """
        if column not in self:
            raise DataError(f"{self.file} has no column called {column}.", remedy=suggest(column, self.columns))
        return self._names_by_key[normalize_name(column)]

    def where(self, row_index: int) -> str:
        """Describe a row's location, for the start of an error message.

        Parameters
        ----------
        row_index : int
            The zero-based index of the row in this table.

        Returns
        -------
        str
            For example, ``"Row 5 of ratings.csv"``.
        """
        return f"Row {self.row_numbers[row_index]} of {self.file}"

    def text(self, column: str) -> pd.Series:
        """Return a column as text.

        Parameters
        ----------
        column : str
            The column name.

        Returns
        -------
        pandas.Series of str
            The cells, with a missing value where a cell is empty or contains a marker such as ``NA``.
        """
        return pd.Series(_cells.mask_missing(self._get_cells(column), _cells.MISSING_TEXT_MARKERS), dtype="str")

    def ids(self, column: str, *, within: pd.Series | None = None) -> pd.Series:
        """Return a column of identifiers, each of which must be spelled consistently.

        Parameters
        ----------
        column : str
            The column name.
        within : pandas.Series, optional
            A group for each row. Spellings are then compared only within a group.

        Returns
        -------
        pandas.Series of str
            The identifiers, unchanged.

        Raises
        ------
        DataError
            If a value is missing, a row appears to be a totals row, or an identifier has two spellings.
        """
        ids = self._get_required_text(column)
        totals_rows = np.flatnonzero(ids.str.fullmatch(_TOTALS_PATTERN, case=False))
        if len(totals_rows):
            row_index = totals_rows[0]
            raise DataError(
                f"{self.where(row_index)} looks like a totals row: its {column} is {ids[row_index]}.",
                "It would be counted as a sample.",
                "Delete that row.",
            )
        spellings = pd.DataFrame({"group": 0 if within is None else within, "id": ids}).drop_duplicates()
        keys = spellings.assign(id=spellings["id"].map(normalize_id))
        conflicting_rows = keys.index[keys.duplicated()]
        if len(conflicting_rows):
            row_index = conflicting_rows[0]
            earlier_index = (keys == keys.loc[row_index]).all(axis=1).idxmax()
            raise DataError(
                f"{self.where(row_index)} has the {column} {ids[row_index]}, "
                f"and an earlier row has {ids[earlier_index]}.",
                f"These IDs differ only in formatting. If they are the same {column}, "
                "it could be in both the training and test sets.",
                "Use one ID for both, or make them differ by more than case, whitespace and zero padding.",
            )
        return ids

    def labels(self, column: str) -> pd.Series:
        """Return a column of class labels, with variants such as ``High`` and ``high`` merged.

        Parameters
        ----------
        column : str
            The column name.

        Returns
        -------
        pandas.Series of str
            The labels, each in its most frequent spelling.

        Raises
        ------
        DataError
            If a value is missing.
        """
        labels = self._get_required_text(column)
        spellings_by_frequency = labels.value_counts().index
        canonical_spellings: dict[str, str] = {}
        for spelling in spellings_by_frequency:
            canonical_spellings.setdefault(normalize_id(spelling), spelling)
        replacements = {spelling: canonical_spellings[normalize_id(spelling)] for spelling in spellings_by_frequency}
        return labels.map(replacements)

    def is_numeric(self, column: str) -> bool:
        """Test whether a column is meant to contain numbers.

        Parameters
        ----------
        column : str
            The column name.

        Returns
        -------
        bool
            Whether at least half of the non-missing cells resemble numbers.
        """
        if self._try_cast_to_floats(column) is not None:
            return True
        return _cells.is_mostly_numeric(self._get_number_cells(column))

    def numbers(self, column: str, *, complete: bool = False) -> Array:
        """Return a column as numbers, parsed with the file's decimal mark and thousands separators.

        Parameters
        ----------
        column : str
            The column name.
        complete : bool, default False
            Whether every row must have a finite value.

        Returns
        -------
        ndarray of float64
            The values, with NaN for missing cells.

        Raises
        ------
        DataError
            If a cell is not a number, the decimal mark is ambiguous, or ``complete`` is set and a value is missing.
        """
        values = self._try_cast_to_floats(column)
        if values is None or (self._separator and self._decimal_mark == ","):
            values = self._parse_formatted_numbers(column)
        if complete:
            is_valid = np.abs(values) < MAX_MAGNITUDE
            self._check_no_missing(column, ~is_valid)
        return values

    def _get_cells(self, column: str) -> pa.ChunkedArray:
        return self._cells_by_name[self.name(column)]

    def _get_number_cells(self, column: str) -> pa.ChunkedArray:
        return _cells.clean_number_cells(self._get_cells(column))

    def _get_required_text(self, column: str) -> pd.Series:
        values = self.text(column)
        if not (values == "+").any():  # alongside "+", "-" is a value and not a missing-value marker
            values = values.mask(values == "-")
        self._check_no_missing(column, values.isna().to_numpy())
        return values

    def _check_no_missing(self, column: str, is_missing: Array) -> None:
        missing_rows = np.flatnonzero(is_missing)
        if not len(missing_rows):
            return
        message = f"{self.where(missing_rows[0])} has no {column}"
        if len(missing_rows) > 1:
            message += f", like {counted(len(missing_rows) - 1, 'other row')}"
        remedy = "Enter the value, or delete the row if it is a total, a note or an excluded sample."
        raise DataError(f"{message}.", remedy=remedy)

    def _try_cast_to_floats(self, column: str) -> Array | None:
        """Return the column as floats, or None if any cell is not a plain number with a decimal point."""
        name = self.name(column)
        if name not in self._float_cache:
            try:
                self._float_cache[name] = self._cells_by_name[name].cast(pa.float64(), safe=False).to_numpy()
            except pa.ArrowException:
                self._float_cache[name] = None
        return self._float_cache[name]

    def _parse_formatted_numbers(self, column: str) -> Array:
        cells = self._get_number_cells(column)
        converted_cells, is_invalid = _cells.convert_to_decimal_point(cells, self._decimal_mark)
        row_index = _cells.find_first_true(is_invalid)
        if row_index is not None:
            mark_name = "comma" if self._decimal_mark == "," else "point"
            raise DataError(
                f"{self.where(row_index)} has {cells[row_index].as_py()!r} in the column {self.name(column)}.",
                f"That is not a number with a decimal {mark_name}.",
                "Correct it, or leave the cell empty if the value is missing.",
            )
        values: Array = converted_cells.cast(pa.float64()).to_numpy()
        return values

    @cached_property
    def _decimal_mark(self) -> str:
        if self._decimal_option:
            return "," if self._decimal_option == "comma" else "."
        return self._infer_decimal_mark()

    def _infer_decimal_mark(self) -> str:
        """Return the one decimal mark that applies to the whole file."""
        # A file with semicolons probably comes from a locale in which 1.250 means 1250.
        has_semicolons = self._separator == ";"
        columns = [name for name in self.columns if has_semicolons or self._try_cast_to_floats(name) is None]
        columns = [name for name in columns if self.is_numeric(name)]
        ambiguous_marks = ",." if has_semicolons else ","
        ambiguous_cell = self._find_cell(columns, rf"^[+-]?[1-9]\d{{0,2}}[{ambiguous_marks}]\d{{3}}$")
        comma_cell = self._find_cell(columns, _DECIMAL_COMMA_PATTERN, _cells.build_thousands_pattern(",", "."))
        if not comma_cell and not ambiguous_cell:
            return "."
        if self._find_cell(self.columns, _DECIMAL_POINT_PATTERN, _cells.build_thousands_pattern(".", ",")):
            return "."
        if ambiguous_cell and not comma_cell:
            raise DataError(
                f"{self.where(ambiguous_cell.row_index)} has {ambiguous_cell.text}, "
                "and no other number shows whether that is a decimal mark or a thousands separator.",
                "The value could be misread by a factor of 1,000.",
                "Add the option decimal=point or decimal=comma, or save the file with commas between cells and "
                "decimal points.",
            )
        return ","

    def _find_cell(self, columns: Sequence[str], pattern: str, excluded_pattern: str = "^$") -> _Cell | None:
        for column in columns:
            cells = self._get_number_cells(column)
            row_index = _cells.find_first_true(_cells.match_cells(cells, pattern, excluded_pattern))
            if row_index is not None:
                return _Cell(cells[row_index].as_py(), row_index)
        return None
