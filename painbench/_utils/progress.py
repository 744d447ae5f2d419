"""Progress bars and messages on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from painbench._utils.escaping import remove_control_characters

if TYPE_CHECKING:
    from rich.console import Console


class Progress:
    def __init__(self, *, quiet: bool = False) -> None:
        self._quiet = quiet
        self._printed_messages: set[str] = set()

    @cached_property
    def _console(self) -> Console:
        from rich.console import Console

        return Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)

    def note(self, message: str) -> None:
        """Print a message, unless `quiet` is set."""
        if not self._quiet:
            self._print_once(message, style="")

    def warn(self, message: str) -> None:
        """Print a warning, even if `quiet` is set."""
        self._print_once(message, style="yellow")

    def _print_once(self, message: str, style: str) -> None:
        if message in self._printed_messages:
            return
        self._printed_messages.add(message)
        lines = [remove_control_characters(line) for line in message.splitlines()]
        self._console.print("\n".join(lines), style=style)

    @contextmanager
    def bar(self, label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """Yield a function that advances the progress bar by a number of steps."""
        from rich import progress

        columns = [progress.TextColumn("{task.description}", markup=False), progress.BarColumn()]
        if total:
            columns += [progress.MofNCompleteColumn(), progress.TimeRemainingColumn(), progress.TextColumn("remaining")]
        else:
            columns.append(progress.TimeElapsedColumn())
        is_visible = not self._quiet and (self._console.is_terminal or self._console.is_jupyter)
        with progress.Progress(*columns, console=self._console, transient=True, disable=not is_visible) as display:
            task_id = display.add_task(remove_control_characters(label), total=total)
            yield lambda step_count: display.advance(task_id, step_count)
