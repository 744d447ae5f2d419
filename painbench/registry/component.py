"""A plugin's specification, bound to its origin and its options."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from painbench._utils.errors import PainbenchError, PluginError, describe_error, is_disk_full_error
from painbench.core.specs import Analysis, Dataset, Featurizer, Model, Protocol, Task
from painbench.registry.discovery import Origin
from painbench.registry.options import Option, Options, bind_options, inspect_options, join_request

Spec = Dataset | Protocol | Model | Featurizer | Analysis | Task

_FUNCTION_FIELDS = {
    Dataset: "open",
    Task: "load",
    Protocol: "split",
    Model: "build",
    Featurizer: "extract",
    Analysis: "run",
}


@dataclass(frozen=True, eq=False)
class Component[S: Spec]:
    """A dataset, task, protocol, model, featurizer or analysis, with its origin and its options.

    Calling a component calls ``function`` with the given arguments and the option values.

    Attributes
    ----------
    spec : Dataset, Task, Protocol, Model, Featurizer or Analysis
        The specification that the plugin returned.
    origin : Origin
        The ``package`` and ``version`` that provide it.
    options : Options
        The options, which are empty until ``configure`` sets them. ``options.values`` maps each name to its value.
    """

    spec: S
    origin: Origin
    options: Options = field(default_factory=lambda: Options(values={}, changed={}, shown={}))

    def __str__(self) -> str:
        return f"{type(self.spec).__name__.lower()} {self.spec.name} (from {self.origin})"

    def __call__(self, *arguments: object) -> Any:
        with self.wrap_plugin_errors():
            return self.function(*arguments, **self.options.values)

    @property
    def function(self) -> Callable[..., Any]:
        """The function that takes the options, such as ``Model.build``."""
        function: Callable[..., Any] = getattr(self.spec, _FUNCTION_FIELDS[type(self.spec)])
        return function

    @cached_property
    def known_options(self) -> dict[str, Option]:
        """The options that ``function`` declares, by name."""
        return inspect_options(self.function)

    @property
    def text(self) -> str:
        """The name and the non-default options, in command-line syntax."""
        return join_request(self.spec.name, self.options.changed)

    @property
    def full_text(self) -> str:
        """Like ``text``, but including the default options, unless a subject list overrides them."""
        has_subject_list = any(self.known_options[name].is_subject_list for name in self.options.changed)
        return self.text if has_subject_list else join_request(self.spec.name, self.options.shown)

    def configure(self, options: Mapping[str, str]) -> Self:
        """Convert and validate options.

        Parameters
        ----------
        options : mapping of str to str
            The option values, in command-line syntax. Omitted options take their defaults.

        Returns
        -------
        Component
            A copy with the options set.

        Raises
        ------
        UsageError
            If an option is unknown or invalid, or if a required option is missing.
        """
        with self.wrap_plugin_errors():
            bound_options = bind_options(self.spec.name, self.known_options, options)
        return replace(self, options=bound_options)

    @contextmanager
    def wrap_plugin_errors(self) -> Iterator[None]:
        """Return a context manager that attributes exceptions to this component's plugin.

        Raises
        ------
        PluginError
            If the block raises an exception other than a ``PainbenchError`` or a disk-full error.
        """
        try:
            yield
        except PainbenchError:
            raise
        except (Exception, SystemExit) as error:
            if is_disk_full_error(error):
                raise
            remedy = "Run again with --debug to see the traceback."
            raise PluginError(f"The {self} failed.", describe_error(error), remedy) from error
