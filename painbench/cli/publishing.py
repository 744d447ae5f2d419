"""Commands that read stored records and need no data: `leaderboard` and `compare`."""

import json
import sys
from dataclasses import asdict
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from painbench._utils.errors import UsageError, counted
from painbench.cli import options

commands = typer.Typer()
_LEADERBOARD_HELP = "A leaderboard's ID, a prefix of that ID, or the path of its page."


@commands.command("leaderboard")
def render_leaderboards(
    output_directory: options.OutputDirectory = options.DEFAULT_OUTPUT_DIRECTORY,
    check_only: Annotated[
        bool, Option("--check", help="Write nothing; exit with status 1 if any page is out of date.")
    ] = False,
    output_format: Annotated[
        Literal["markdown", "latex", "csv"], Option("--format", help="latex and csv are printed; no page is written.")
    ] = "markdown",
    leaderboard_id: Annotated[
        str | None, Option("--board", metavar="BOARD", help=f"Print only this leaderboard. {_LEADERBOARD_HELP}")
    ] = None,
) -> None:
    """Regenerate every page from the records, or print leaderboards for a paper."""
    if check_only and output_format != "markdown":
        raise UsageError(
            f"--check cannot be combined with --format {output_format}: it checks the Markdown pages.",
            remedy="Remove --check or --format.",
        )
    if leaderboard_id and output_format == "markdown":
        raise UsageError("--board requires --format latex or --format csv.", remedy="Add --format, or remove --board.")
    from painbench.api.session import Session
    from painbench.toolkit.export import write_csv

    session = Session(out=output_directory)
    if check_only:
        stale_pages = session.stale_pages()
        if stale_pages:
            print("These pages do not match their records; run painbench leaderboard:", *stale_pages, sep="\n  ")
            raise typer.Exit(1)
        print("Every page matches its records.")
        return
    results = session.leaderboard(write=output_format == "markdown")
    if leaderboard_id:
        results = results.only(leaderboard_id)
    if output_format == "csv":
        write_csv(results.scores, sys.stdout)
    elif output_format == "latex":
        typer.echo(results.as_latex().encode(), nl=False)  # UTF-8, regardless of the code page
    else:
        print(f"{counted(len(results.leaderboards), 'leaderboard')}: see {output_directory / 'README.md'}")


@commands.command("compare")
def compare_entries(
    leaderboard_id: Annotated[str, Argument(metavar="BOARD", help=_LEADERBOARD_HELP)],
    first_entry: Annotated[str, Argument(metavar="A", help="An entry, by its name on the leaderboard.")],
    second_entry: Annotated[str, Argument(metavar="B", help="The entry whose score is subtracted.")],
    metric: Annotated[
        str | None, Option("--metric", metavar="KEY", help="The metric. Default: the leaderboard's primary metric.")
    ] = None,
    output_directory: options.OutputDirectory = options.DEFAULT_OUTPUT_DIRECTORY,
    as_json: options.AsJson = False,
) -> None:
    """Show the score of A minus B, with its confidence interval and p-value."""
    from painbench.api.session import Session
    from painbench.cli.terminal import show_comparison

    results = Session(out=output_directory).leaderboard(write=False).only(leaderboard_id)
    comparison = results.compare(first_entry, second_entry, metric=metric)
    if as_json:
        print(json.dumps(asdict(comparison) | {"split": results.statements[0]}))
    else:
        show_comparison(results.leaderboards[0], comparison)
