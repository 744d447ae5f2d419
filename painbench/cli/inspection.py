"""Commands that inspect the installed plugins and the cache."""

from typing import Annotated

import typer
from typer import Argument, Option

from painbench._utils.errors import counted
from painbench.cli import options

commands = typer.Typer()


@commands.command("list")
def list_installed(
    kind: Annotated[
        str, Argument(metavar="[KIND]", help="datasets, protocols, models, featurizers, analyses or all.")
    ] = "all",
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Show the details of this component.")] = None,
    plugins: options.PluginFiles = None,
) -> None:
    """List the installed components, with their options and packages."""
    from painbench._utils.progress import Progress
    from painbench.cli.listing import show_components
    from painbench.registry.registry import Registry

    registry = Registry(plugins or [], Progress().warn)
    show_components(registry, kind, name)


@commands.command("cache")
def manage_cache(
    clear: Annotated[bool, Option("--clear", help="Delete every cache entry. They are recomputed on demand.")] = False,
) -> None:
    """Show or clear the cache."""
    from rich.filesize import decimal as format_size

    from painbench.cache.store import Cache

    cache = Cache()
    usage_by_stage = cache.measure_stages()
    print(cache.directory)
    total_bytes = 0
    for stage, (entry_count, byte_count) in usage_by_stage.items():
        print(f"  {stage:<12}{counted(entry_count, 'entry', 'entries'):>16}{format_size(byte_count):>12}")
        total_bytes += byte_count
    if clear:
        cache.clear()
        print(f"Cleared {format_size(total_bytes)}")
    else:
        print(f"Total: {format_size(total_bytes)}")
