"""Commands that export a dataset's folds, its features or its synthetic version."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from painbench.cli import options

commands = typer.Typer()


@commands.command("splits")
def export_splits(
    dataset: options.DatasetName,
    protocol: options.ProtocolName,
    task: options.TaskName = None,
    data_path: options.DataPath = None,
    synthetic: options.Synthetic = False,
    plugins: options.PluginFiles = None,
    skip_unreadable: options.SkipUnreadable = False,
) -> None:
    """Print a protocol's folds as CSV."""
    from painbench.api.session import Session
    from painbench.toolkit.export import write_csv

    with redirect_stdout(sys.stderr):
        session = Session(plugins=plugins or [])
        data = session.load(dataset, task=task, data=data_path, synthetic=synthetic, skip_unreadable=skip_unreadable)
        table = session.splits(data, protocol)
    write_csv(table, sys.stdout)


@commands.command("features")
def export_features(
    dataset: options.DatasetName,
    output_path: Annotated[Path, Option("--to", metavar="FILE", help="The output file: .csv, .tsv or .parquet.")],
    featurizer: options.FeaturizerName = None,
    task: options.TaskName = None,
    data_path: options.DataPath = None,
    synthetic: options.Synthetic = False,
    normalize: options.Normalize = None,
    jobs: options.Jobs = None,
    plugins: options.PluginFiles = None,
    skip_unreadable: options.SkipUnreadable = False,
) -> None:
    """Write a dataset's feature table."""
    from painbench.api.session import Session
    from painbench.toolkit.export import check_destination, write_table

    session = Session(jobs=jobs, plugins=plugins or [])
    data = session.load(dataset, task=task, data=data_path, synthetic=synthetic, skip_unreadable=skip_unreadable)
    check_destination(output_path, data.path, *data.listed)
    table = session.featurize(data, featurizer, normalize=normalize)
    write_table(table, output_path)
    noun = "synthetic samples" if data.synthetic else "samples"
    session.progress.note(f"Wrote {len(table):,} {noun} to {output_path}.")


@commands.command("synthesize")
def synthesize_dataset(
    dataset: Annotated[str, Argument(metavar="DATASET", help="The dataset, such as biovid or biovid:part=b.")],
    output_directory: Annotated[Path, Argument(metavar="DIR", help="A new or empty directory.")],
    subject_count: Annotated[
        int | None, Option("--subjects", min=1, metavar="N", help="The number of subjects to generate.")
    ] = None,
    full_size: Annotated[bool, Option("--full", help="Match the size of the real dataset.")] = False,
    plugins: options.PluginFiles = None,
) -> None:
    """Write a synthetic dataset in the real dataset's file layout."""
    from painbench.api.session import Session

    session = Session(plugins=plugins or [])
    session.synthesize(dataset, output_directory, subjects=subject_count, full=full_size)
    session.progress.note(f"Wrote a synthetic {dataset} dataset to {output_directory}.")
