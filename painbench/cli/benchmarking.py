"""Commands that compute results: `run`, `score` and `analyze`."""

import json
import sys
from contextlib import redirect_stdout
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from painbench._utils.errors import UsageError
from painbench.cli import options

if TYPE_CHECKING:
    from painbench.api.results import Results

commands = typer.Typer()


@commands.command("run")
def run_benchmark(
    dataset: options.OptionalDatasetName = None,
    protocols: options.ProtocolNames = None,
    tasks: options.TaskNames = None,
    models: options.ModelNames = None,
    featurizers: options.FeaturizerNames = None,
    data_path: options.DataPath = None,
    synthetic: options.Synthetic = False,
    normalize: options.Normalize = None,
    seeds: Annotated[
        list[int] | None,
        Option("--seed", metavar="N", help="The models' seed; it does not affect the split. Repeat it to average."),
    ] = None,
    study_path: Annotated[
        Path | None, Option("--study", metavar="FILE.toml", help="Run the experiments that this file defines.")
    ] = None,
    jobs: options.Jobs = None,
    device: options.Device = "auto",
    cluster: options.Cluster = None,
    plugins: options.PluginFiles = None,
    output_directory: options.OutputDirectory = options.DEFAULT_OUTPUT_DIRECTORY,
    predictions_path: Annotated[
        Path | None, Option("--predictions", metavar="FILE.csv", help="Also write every test prediction to this file.")
    ] = None,
    skip_unreadable: options.SkipUnreadable = False,
    as_json: options.AsJson = False,
) -> None:
    """Fit and score models, and write a leaderboard for each protocol."""
    experiment_options = [
        dataset,
        protocols,
        tasks,
        models,
        featurizers,
        normalize,
        seeds,
        predictions_path,
        skip_unreadable,
    ]
    if study_path and any(experiment_options):
        raise UsageError(
            "With --study, the file says what to run.",
            remedy="Combine --study only with --data, --synthetic, --jobs, --device, --cluster, --plugin, --out "
            "and --json.",
        )
    if not study_path and not (dataset and protocols):
        missing_option = "--protocol" if dataset else "--dataset"
        raise UsageError(
            f"{missing_option} is missing.",
            remedy="For example: --dataset biovid --protocol loso. Run painbench list to see the available names.",
        )
    from painbench.api.session import Session
    from painbench.toolkit.export import check_destination, write_table

    with redirect_stdout(sys.stderr):  # stdout is reserved for results, and plugins may print
        session = Session(out=output_directory, jobs=jobs, device=device, cluster=cluster, plugins=plugins or [])
        if dataset and protocols:
            task_names = tasks or [""]  # an empty name selects the default
            for task, featurizer in product(task_names, featurizers or [""]):
                session.check_names(dataset, task, protocols, models or [], featurizer)
            plans = []
            for task in dict.fromkeys(task_names):
                data = session.load(
                    dataset, task=task, data=data_path, synthetic=synthetic, skip_unreadable=skip_unreadable
                )
                if predictions_path:
                    check_destination(predictions_path, data.path, *data.listed)
                plan = session.plan(
                    data, protocols, models or [], features=featurizers, normalize=normalize, seeds=seeds or 0
                )
                plans.append(plan)
            results = session.carry_out(plans, publish=True)
        elif study_path:
            from painbench.api.study import run_study

            results = run_study(session, study_path, data=data_path, synthetic=synthetic)
    if predictions_path and results.runs:
        write_table(results.predictions, predictions_path)
    _report_results(results, as_json=as_json)


@commands.command("score")
def score_predictions(
    predictions_path: Annotated[
        Path, Argument(metavar="FILE.csv", help="Columns: repeat, fold, sample, prediction, score_CLASS.")
    ],
    dataset: options.DatasetName,
    protocol: options.ProtocolName,
    entry_name: Annotated[str, Option("--name", metavar="NAME", help="The name of the leaderboard entry.")],
    task: options.TaskName = None,
    data_path: options.DataPath = None,
    synthetic: options.Synthetic = False,
    normalize: options.Normalize = None,
    seed: Annotated[
        int, Option("--seed", metavar="N", help="The seed of this training run. Scores are averaged over seeds.")
    ] = 0,
    plugins: options.PluginFiles = None,
    output_directory: options.OutputDirectory = options.DEFAULT_OUTPUT_DIRECTORY,
    skip_unreadable: options.SkipUnreadable = False,
    as_json: options.AsJson = False,
) -> None:
    """Score external predictions, and add them to a leaderboard."""
    from painbench.api.session import Session

    with redirect_stdout(sys.stderr):
        session = Session(out=output_directory, plugins=plugins or [])
        data = session.load(dataset, task=task, data=data_path, synthetic=synthetic, skip_unreadable=skip_unreadable)
        results = session.score(data, protocol, predictions_path, entry_name, normalize=normalize, seed=seed)
    _report_results(results, as_json=as_json)


@commands.command("analyze")
def run_analysis(
    name: Annotated[str, Argument(metavar="NAME", help="The analysis. See painbench list analyses.")],
    dataset: options.OptionalDatasetName = None,
    task: options.TaskName = None,
    protocols: options.ProtocolNames = None,
    models: options.ModelNames = None,
    featurizer: options.FeaturizerName = None,
    data_path: options.DataPath = None,
    synthetic: options.Synthetic = False,
    jobs: options.Jobs = None,
    device: options.Device = "auto",
    cluster: options.Cluster = None,
    plugins: options.PluginFiles = None,
    output_directory: options.OutputDirectory = options.DEFAULT_OUTPUT_DIRECTORY,
    skip_unreadable: options.SkipUnreadable = False,
    as_json: options.AsJson = False,
) -> None:
    """Run an analysis, and write its page."""
    from painbench.api import analysis
    from painbench.api.session import Session

    request = analysis.Request(
        dataset,
        task=task,
        data=data_path,
        synthetic=synthetic,
        skip_unreadable=skip_unreadable,
        protocols=protocols or [],
        models=models or [],
        features=featurizer,
    )
    with redirect_stdout(sys.stderr):
        session = Session(out=output_directory, jobs=jobs, device=device, cluster=cluster, plugins=plugins or [])
        report = analysis.analyze(session, name, request)
    if as_json:
        print(json.dumps(report.as_json()))
    else:
        print(f"Page: {report.page}")


def _report_results(results: Results, *, as_json: bool) -> None:
    """Print `results`, and exit with status 1 if any model failed."""
    from painbench.cli.terminal import show_results

    if as_json:
        print(json.dumps(results.as_json()))
    else:
        show_results(results)
    if results.failures:
        print("Some entries failed; see the errors above. Add --debug to see their tracebacks.", file=sys.stderr)
        raise typer.Exit(1)
