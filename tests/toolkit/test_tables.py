from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from painbench import DataError
from painbench.toolkit.tables import read_table

CLEAN_CSV = "id,level,size\n007,Mäßig,1.5\n010,None,-2250.25\n011,None,\n"
EXPECTED_COLUMNS = {"id": ["007", "010", "011"], "level": ["Mäßig", "None", "None"], "size": [1.5, -2250.25, np.nan]}


def read_columns(file_name, **options):
    table = read_table(Path(file_name), ["id", "level"], **options)
    return {
        "id": table.ids("id").tolist(),
        "level": table.labels("level").tolist(),
        "size": table.numbers("size").tolist(),
    }


def parse_csv(content, **options):
    Path("table.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_columns("table.csv", **options)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN_CSV.rstrip(),
        CLEAN_CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN_CSV.replace("\n", "\r"),
        CLEAN_CSV.encode("cp1252"),
        CLEAN_CSV.replace(",", "\t").encode("utf-16"),
        CLEAN_CSV.replace(",", ";").replace(".", ","),
        CLEAN_CSV.replace(",", ";").replace(".", ",").replace("2250", "2.250"),
        CLEAN_CSV.replace(",", ";").replace(".", ",").replace("2250", "2\xa0250"),
        CLEAN_CSV.replace("2250", "2'250"),
        CLEAN_CSV.replace("-2250.25", '"-2,250.25"'),
        CLEAN_CSV.replace("-", "\N{MINUS SIGN}"),
        CLEAN_CSV.replace(",", " , ").replace("id", " ID"),
        CLEAN_CSV.replace("\n", ",,\n"),
        CLEAN_CSV.replace("\n", "\n\n  \n,,\n"),
        CLEAN_CSV.replace("None,\n", "none,NA\n").replace("010,None", '"010","None"'),
        '"Remarks\n(free, text)",' + CLEAN_CSV.replace("\n0", '\n"a\nb",0'),
        "sep=,\nStudy 4, second wave\n\n" + CLEAN_CSV,
    ],
)
def test_formatting_variant_parses_like_clean_csv(content):
    np.testing.assert_equal(parse_csv(content), EXPECTED_COLUMNS)


@given(st.lists(st.text("aöß痛疼ьжé€", min_size=1), min_size=1, max_size=5))
def test_utf_8_is_detected_for_any_mix_of_scripts(labels):
    content = "id,level,size\n" + "".join(f"a,{label},1\n" for label in labels)
    assert parse_csv(content)["level"] == labels


def test_workbook_and_parquet_parse_like_csv():
    frame = pd.DataFrame(EXPECTED_COLUMNS)
    frame.to_parquet("table.parquet")
    with pd.ExcelWriter("table.xlsx") as writer:
        pd.DataFrame(["Read me"]).to_excel(writer, sheet_name="Notes")
        frame.to_excel(writer, sheet_name="Data", startrow=2, startcol=1, index=False)
    np.testing.assert_equal(read_columns("table.parquet"), EXPECTED_COLUMNS)
    np.testing.assert_equal(read_columns("table.xlsx"), EXPECTED_COLUMNS)


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("", "it is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81\x8d", "not text"),
        ("id,level,size\n", "no rows"),
        (CLEAN_CSV.replace("level", "levels"), "(?s)no column called level.*Did you mean levels"),
        (
            CLEAN_CSV.replace("size", "size,Size").replace("5\n", "5,1\n").replace(",\n", ",,\n"),
            "two columns called Size",
        ),
        (CLEAN_CSV + "\n \n012,None\n", "Row 7 .* has 2 cells, but the header has 3"),
        (CLEAN_CSV + "\n \nTotal,None,3\n", "Row 7 .* looks like a totals row"),
        (CLEAN_CSV + "Overall (n=3),None,3\n", "looks like a totals row"),
        (CLEAN_CSV + "012,-,3\n", "Row 5 .* has no level"),
        (CLEAN_CSV.replace("1.5", '"1.5'), "Row 2 .* opens a quotation mark"),
        (CLEAN_CSV.replace("Mäßig", '"').replace("010,None", '010,"'), "Row 2 .* opens a quotation mark"),
        (CLEAN_CSV + ",,3\n", "Row 5 .* has no id"),
        (CLEAN_CSV + "012,NA,3\n", "Row 5 .* has no level"),
        (CLEAN_CSV + "7,None,3\n", "Row 5 .* has the id 7, and an earlier row has 007"),
        (CLEAN_CSV + "a1,None,3\nA1 ,None,3\n", "has the id A1, and an earlier row has a1"),
        (CLEAN_CSV + "012,None,3 mm\n", "Row 5 .* has '3 mm' in the column size"),
        (CLEAN_CSV + '012,None,"3,5"\n', "Row 5 .* has '3,5' in the column size"),
        ("id;level;size\na;x;1,250\nb;x;7\n", "Row 2 .* has 1,250, and no other number shows"),
        ("id;level;size\na;x;7\nb;x;1.250\n", "Row 3 .* has 1.250, and no other number shows"),
    ],
)
def test_invalid_or_ambiguous_table_is_rejected_with_row_and_cause(content, expected_message):
    with pytest.raises(DataError, match=expected_message):
        parse_csv(content)


@pytest.mark.parametrize(("decimal", "expected_value"), [("comma", 1.25), ("point", 1250)])
def test_decimal_option_resolves_ambiguous_mark(decimal, expected_value):
    assert parse_csv("id;level;size\na;x;1,250\n", decimal=decimal)["size"] == [expected_value]


@given(st.lists(st.floats(allow_nan=False), max_size=20), st.sampled_from([",.", ";,", "\t,", "\t.", ";."]))
def test_numbers_round_trip_in_every_dialect(numbers, dialect):
    separator, decimal_mark = dialect
    frame = pd.DataFrame({"id": "a", "level": "x", "size": [0.5, *numbers]})
    content = frame.to_csv(sep=separator, decimal=decimal_mark, index=False)
    assert parse_csv(content)["size"] == [0.5, *numbers]
