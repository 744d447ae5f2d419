"""Commands for plugin authors."""

import shlex
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from painbench.cli import options

commands = typer.Typer()


@commands.command("new-plugin")
def create_plugin(
    directory: Annotated[
        Path, Argument(metavar="DIR", help="A new or empty directory. Its name becomes the plugin's name.")
    ],
    kind: Annotated[
        Literal["model", "dataset", "protocol", "featurizer", "analysis"],
        Option("--kind", help="The kind of component that the plugin provides."),
    ] = "model",
) -> None:
    """Create a working plugin package from a template."""
    from painbench.cli.scaffolding import write_plugin

    plugin = write_plugin(directory, kind)
    install_command = shlex.join(["pip", "install", "-e", f"{directory}/"])
    print(f"Created the {kind} {plugin.name}. Its source code is in {plugin.source_path}. Next:")
    for command in (install_command, *plugin.suggested_commands):
        print(f"  {command}")


@commands.command("check")
def check_plugin(
    name: Annotated[str, Argument(metavar="NAME", help="A model, featurizer, protocol, dataset or analysis.")],
    plugins: options.PluginFiles = None,
) -> None:
    """Run the conformance checks on a plugin."""
    from painbench._utils.escaping import remove_control_characters
    from painbench.testing import checks_for

    verdict_counts: Counter[str] = Counter()
    for check in checks_for(name, plugins=plugins or []):
        verdict, message = check.get_verdict()
        verdict_counts[verdict] += 1
        heading = f"{verdict:<8}{remove_control_characters(str(check))}"
        message_lines = [f"        {remove_control_characters(line)}" for line in message.splitlines()]
        print(heading, *message_lines, sep="\n", flush=True)
    summary = ", ".join(f"{count} {verdict}" for verdict, count in verdict_counts.items())
    print(f"{summary}.")
    raise typer.Exit(1 if verdict_counts["failed"] else 0)
