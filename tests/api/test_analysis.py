import json
from pathlib import Path

from tests import sample_data

ANALYSIS_PLUGIN = """
    import pandas as pd
    from matplotlib.figure import Figure

    def count_samples(session, request, *, skip_data: bool = False):
        count = 0 if skip_data else len(request.load(session).samples)
        figure = Figure()
        figure.subplots().set_title("$ stays text $")
        yield Section("Sizes <b>", ["a|b", pd.DataFrame({"unit": ["samples"], "count": [count]}), figure])

    @hookimpl
    def painbench_analyses():
        return [Analysis("sizes", count_samples, "Counts samples.")]
    """


def test_analysis_page_is_linked_from_dataset_page_and_unchanged_by_leaderboard_command(cli):
    run = cli("analyze sizes --json --dataset biovid --synthetic --plugin", sample_data.write_plugin(ANALYSIS_PLUGIN))
    report = json.loads(run.out)
    assert report["sections"][0]["tables"] == [[{"unit": "samples", "count": 480}]]
    page = Path(report["page"])
    assert page.parent == Path("leaderboards/synthetic/biovid/analyses")
    assert all(
        fragment in page.read_text() for fragment in ("SYNTHETIC DATA", "Sizes &lt;b&gt;", f"({page.stem}-1.png)")
    )
    assert f"(analyses/{page.name})" in Path("leaderboards/synthetic/biovid/README.md").read_text()
    files_before = sample_data.read_files("leaderboards")
    cli("leaderboard")
    assert sample_data.read_files("leaderboards") == files_before


def test_dataset_is_required_only_if_analysis_loads_data(cli):
    plugin = sample_data.write_plugin(ANALYSIS_PLUGIN)
    assert "Name one with --dataset" in cli("analyze sizes --plugin", plugin, status=2).err
    cli("analyze sizes:skip_data=true --plugin", plugin)
    assert "[sizes:skip_data=true](analyses/sizes_" in Path("leaderboards/README.md").read_text()
