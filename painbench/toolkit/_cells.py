"""Operations on the cells of a table column: trimming, missing values and number formats."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

MISSING_TEXT_MARKERS = ["", "na", "n/a", "nan", "null", "<na>", "?", "."]
MISSING_TEXT_MARKERS += ["#n/a", "#div/0!", "#num!", "#value!", "#ref!", "#name?"]  # spreadsheet errors
_MISSING_NUMBER_MARKERS = [*MISSING_TEXT_MARKERS, "none", "-"]  # in a text column, these two can be pain levels
_SPACE_LIKE_THOUSANDS_SEPARATORS = " '\xa0\u2009\u202f\u2019"
# Includes the quotation mark, which the CSV parser keeps if a space precedes it.
_TRIMMED_CHARACTERS = ' \t\r\n\xa0\u200b\u200e\u200f\u202a\u202c\ufeff"'

_DATE_PATTERN = r"^\d{1,4}\.\d{1,2}\.\d{2,4}$"
_NUMBER_LIKE_PATTERN = r"(?i)^[+−-]?([\d.,]*\d[\d.,]*(e[+-]?\d+)?|inf(inity)?)$"  # noqa: RUF001 (a Unicode minus)
_FLOAT_PATTERN = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)$"


def find_first_true(mask: pa.ChunkedArray) -> int | None:
    index: int = pc.index(mask, True).as_py()
    return index if index >= 0 else None


def trim_cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Strip whitespace and quotation marks from text cells, and replace empty cells with null."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or pa.types.is_boolean(column.type):
        return column
    trimmed = pc.utf8_trim(column.cast(pa.string()), _TRIMMED_CHARACTERS)
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed)


def mask_missing(column: pa.ChunkedArray, markers: Sequence[str]) -> pa.ChunkedArray:
    """Return the cells as text, with null for those that equal one of `markers`, ignoring case."""
    cells = column.cast(pa.string())
    is_missing = pc.is_in(pc.ascii_lower(cells), pa.array(markers))
    return pc.if_else(is_missing, None, cells)


def build_thousands_pattern(thousands_separators: str, decimal_marks: str) -> str:
    """Return a regular expression for a number whose digits are grouped in threes."""
    return rf"^[+-]?[1-9]\d{{0,2}}([{thousands_separators}]\d{{3}})+([{decimal_marks}]\d+)?$"


def clean_number_cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the cells as text, with null for missing values, and without spaces or apostrophes between thousands."""
    cells = mask_missing(column, _MISSING_NUMBER_MARKERS)
    is_grouped = pc.match_substring_regex(cells, build_thousands_pattern(_SPACE_LIKE_THOUSANDS_SEPARATORS, ".,"))
    ungrouped_cells = pc.replace_substring_regex(cells, f"[{_SPACE_LIKE_THOUSANDS_SEPARATORS}]", "")
    return pc.if_else(is_grouped, ungrouped_cells, cells)


def match_cells(cells: pa.ChunkedArray, pattern: str, excluded_pattern: str) -> pa.ChunkedArray:
    return pc.and_not(pc.match_substring_regex(cells, pattern), pc.match_substring_regex(cells, excluded_pattern))


def is_mostly_numeric(cells: pa.ChunkedArray) -> bool:
    """Return whether at least half of the non-null cells resemble numbers. It is true if all cells are null."""
    numeric_fraction = pc.mean(match_cells(cells, _NUMBER_LIKE_PATTERN, _DATE_PATTERN)).as_py()
    return numeric_fraction is None or numeric_fraction >= 0.5


def convert_to_decimal_point(cells: pa.ChunkedArray, decimal_mark: str) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """Return the cells with a decimal point and no thousands separators, and a mask of those that are not numbers."""
    thousands_separator = "." if decimal_mark == "," else ","
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    is_grouped = pc.match_substring_regex(cells, build_thousands_pattern(thousands_separator, decimal_mark))
    cells = pc.if_else(is_grouped, pc.replace_substring(cells, thousands_separator, ""), cells)
    has_misplaced_separator = pc.match_substring(cells, thousands_separator)
    cells = pc.replace_substring(cells, decimal_mark, ".")
    is_malformed = pc.invert(pc.match_substring_regex(cells, _FLOAT_PATTERN))
    return cells, pc.or_(has_misplaced_separator, is_malformed)
