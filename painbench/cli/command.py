"""The Typer command class that every command uses."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from painbench._utils.errors import UsageError


class StrictCommand(TyperCommand):
    """A command that rejects a repeated single-value option, where Typer would silently use the last value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, parameters = self.make_parser(ctx).parse_args(list(args))
        for parameter, count in Counter(parameters).items():
            is_repeatable = parameter.multiple or getattr(parameter, "is_flag", False)
            if count > 1 and not is_repeatable:
                remedy = "Pass it once, and run the command once per value."
                if self.name == "run":
                    remedy += " Or list the values in a file for --study."
                raise UsageError(f"{parameter.opts[0]} was given {count} times, but takes one value.", remedy=remedy)
        return super().parse_args(ctx, args)
