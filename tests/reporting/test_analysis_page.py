from pathlib import Path

from matplotlib.figure import Figure

from painbench import Section
from painbench.records.analysis_schema import FORMAT, AnalysisRecord
from painbench.reporting.analysis_page import Report

NAME = "example_0123456789ab"


def write_report(name, figure_count):
    record = AnalysisRecord(
        format=FORMAT,
        name=name,
        analysis="example",
        summary="",
        package="tests",
        command="painbench analyze example",
        dataset=None,
        task=None,
        protocols=[],
        caveats=[],
        synthetic=False,
    )
    figures = [Figure((1, 1)) for _ in range(figure_count)]
    report = Report(record, [Section("Figures", figures)], Path("leaderboards"))
    report.write(report.files())


def list_figure_names():
    return {path.name for path in Path("leaderboards/analyses").glob("*.png")}


def test_rerun_removes_its_stale_figures_including_those_numbered_10_and_up():
    write_report(NAME, figure_count=11)
    assert list_figure_names() == {f"{NAME}-{number}.png" for number in range(1, 12)}
    write_report("example_ba9876543210", figure_count=1)
    write_report(NAME, figure_count=2)
    assert list_figure_names() == {f"{NAME}-1.png", f"{NAME}-2.png", "example_ba9876543210-1.png"}
