"""Reads tables and text from the report of an analysis."""

import pandas as pd


def get_tables(report):
    return [part for section in report.sections for part in section.parts if isinstance(part, pd.DataFrame)]


def get_section_table(section):
    table = next(part for part in section.parts if isinstance(part, pd.DataFrame))
    return table.set_index(table.columns[0])


def get_section_text(section):
    return " ".join(part for part in section.parts if isinstance(part, str))
