"""The command-line interface. Commands import their dependencies lazily, so that `--help` and `list` are fast."""

import logging
import os
import shlex
import sys
from typing import Annotated

import typer

from painbench import __version__
from painbench._utils.errors import MissingDataError, PainbenchError
from painbench.cli import authoring, benchmarking, datasets, inspection, publishing
from painbench.cli.command import StrictCommand

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command_module in (benchmarking, publishing, datasets, authoring, inspection):
    for command in command_module.commands.registered_commands:
        command.cls = StrictCommand
    app.add_typer(command_module.commands)


def _show_version(is_requested: bool) -> None:
    if is_requested:
        print(f"painbench {__version__}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Benchmark automatic pain recognition, with the split as part of the result.

    Datasets, tasks, protocols, models and featurizers take options as NAME:key=value,key=value. Add --debug to any
    command to see tracebacks.
    """


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        arguments = sys.argv[1:]
    logger = logging.getLogger("painbench")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.DEBUG if "--debug" in arguments else logging.WARNING)
    try:
        app([argument for argument in arguments if argument != "--debug"], prog_name="painbench")
    except (PainbenchError, OSError) as error:
        from painbench._utils.progress import Progress

        logger.debug("", exc_info=True)
        Progress().warn(_format_error(error, arguments))
        sys.exit(2)


def _format_error(error: PainbenchError | OSError, arguments: list[str]) -> str:
    if isinstance(error, OSError):
        path = os.fsdecode(error.filename) if error.filename else "a file"
        cause = error.strerror or error
        return f"Cannot use {path}: {cause}.\nCheck the path, its permissions and the free disk space."
    if isinstance(error, MissingDataError):
        synthetic_command = shlex.join(["painbench", *_remove_data_option(arguments), "--synthetic"])
        return f"{error}\nOr use the synthetic dataset: {synthetic_command}"
    return str(error)


def _remove_data_option(arguments: list[str]) -> list[str]:
    """Return `arguments` without `--data PATH` and `--data=PATH`."""
    previous_arguments = ["", *arguments]
    return [
        argument
        for argument, previous in zip(arguments, previous_arguments, strict=False)
        if argument.partition("=")[0] != "--data" and previous != "--data"
    ]
