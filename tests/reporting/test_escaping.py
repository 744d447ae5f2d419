"""User-supplied names and labels are escaped in every output format."""

import csv
import html
import re
from io import StringIO
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from painbench._utils import escaping
from tests import sample_data

SPECIAL_NAMES = ["a|b", "<script>", "../x", "=1+1", "50%_&", "[red]", "$\\x{$"]
DATASET = "table:subject=person,label=pain"
render_html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render


@given(st.text("ab1 _*`[]()<>&|\\#~!;", min_size=1).map(str.strip).filter(bool))
def test_escaped_text_round_trips_through_a_markdown_table(text):
    (cell,) = re.findall("<td>(.*)</td>", render_html(f"| h |\n|---|\n| {escaping.escape_markdown(text)} |"))
    assert "<" not in cell
    assert html.unescape(cell) == text


@pytest.fixture
def scoring_run(cli, session):
    """Use each of `SPECIAL_NAMES` as a class, a subject and an external model, and return the last `score` run."""
    frame = sample_data.create_table(subjects=7, trials=14)
    frame = frame.assign(pain=SPECIAL_NAMES * 14, person=np.repeat(SPECIAL_NAMES, 14))
    data_path = sample_data.save_table(frame)
    sample_data.run_table(cli, "--model", "dummy", "--predictions", "predictions.csv", data=data_path, dataset=DATASET)
    for name in SPECIAL_NAMES:
        run = cli("score predictions.csv --data table.csv --protocol loso --dataset", DATASET, "--name", name)
    return run


def test_names_are_escaped_in_pages_file_names_terminal_csv_and_latex(cli, scoring_run):
    (page_path,) = Path("leaderboards/table").glob("classes_*.md")
    page_html = render_html(page_path.read_text())
    assert "<script>" not in page_html
    for name in SPECIAL_NAMES:
        assert f">{html.escape(name)} (external)</td>" in page_html
        assert f"<strong>{html.escape(name)}</strong>" in page_html
        assert f"{name} (external)" in scoring_run.out
    assert all(re.fullmatch(r"[\w/.-]+", str(path)) and ".." not in str(path) for path in Path().rglob("*"))

    splits = cli("splits --data table.csv --protocol loso --dataset", DATASET).out
    for text in (splits, Path("predictions.csv").read_text(), cli("leaderboard --format csv").out):
        cells = {cell for row in csv.reader(StringIO(text)) for cell in row}
        assert {"'=1+1", "a|b"} <= cells
        assert "=1+1" not in cells

    latex = cli("leaderboard --format latex").out
    for escaped in (r"a\textbar{}b", r"\textless{}script", r"50\%\_\&", "{[}red{]}", r"\$\textbackslash{}x\{\$"):
        assert escaped in latex
    assert not re.search(r"(?<!\\)%", latex)
