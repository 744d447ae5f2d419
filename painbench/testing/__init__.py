"""Conformance checks for plugins. ``painbench check`` runs them, and pytest can use them as parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from logging import getLogger
from typing import Any, Literal
from unittest import SkipTest

from painbench._utils.errors import UsageError, describe_error, suggest
from painbench.api.session import Session
from painbench.core.specs import Analysis, Dataset, Featurizer, Model, Protocol
from painbench.data.loading import PathLike
from painbench.registry.component import Component
from painbench.registry.options import split_request
from painbench.registry.registry import KINDS
from painbench.testing import analyses, datasets, featurizers, models, protocols
from painbench.testing.rules import Rule

__all__ = ["Check", "checks_for"]

_RULES: dict[type, Sequence[Rule]] = {
    Model: models.RULES,
    Featurizer: featurizers.RULES,
    Protocol: protocols.RULES,
    Dataset: datasets.RULES,
    Analysis: analyses.RULES,
}


@dataclass(frozen=True)
class Check:
    """One conformance rule, applied to one component.

    Calling a check runs it. The call raises ``AssertionError`` if the component violates the rule, and
    ``unittest.SkipTest`` if the rule does not apply. ``str(check)`` names the component and the rule.

    Attributes
    ----------
    rule : Rule
        The rule to check.
    subject : Component
        The model, featurizer, protocol, dataset or analysis under test, with its options.
    session : Session
        The session whose registry contains the component.
    """

    rule: Rule
    subject: Component[Any]
    session: Session

    def __str__(self) -> str:
        return f"{self.subject.text}: {self.rule.name}"

    def __call__(self) -> None:
        self.rule.function(self.subject, self.session)

    def get_verdict(self) -> tuple[Literal["passed", "skipped", "failed"], str]:
        """Run the check, and return its outcome instead of raising an exception.

        Returns
        -------
        verdict : {"passed", "skipped", "failed"}
            The outcome. An exception in the plugin's code counts as a failure.
        message : str
            Why the check was skipped or failed. Empty if it passed.
        """
        try:
            self()
        except SkipTest as reason:
            return "skipped", str(reason)
        except (Exception, SystemExit) as error:
            getLogger(__name__).debug("", exc_info=True)
            if isinstance(error, AssertionError):
                return "failed", str(error)
            return "failed", f"The {self.subject} crashed. {describe_error(error)}\nAdd --debug to see the traceback."
        return "passed", ""


def checks_for(request: str, *, plugins: Sequence[PathLike] = ()) -> list[Check]:
    """Return the conformance checks of every installed component with a given name.

    Parameters
    ----------
    request : str
        The name of a model, featurizer, protocol, dataset or analysis, optionally with options: ``NAME:key=value``.
    plugins : sequence of path-like, optional
        Plugin files to load in addition to the installed plugins.

    Returns
    -------
    list of Check
        The checks, not yet run. Pass them to ``pytest.mark.parametrize`` with ``ids=str``.

    Raises
    ------
    UsageError
        If no component has that name, or an option is invalid.

    Examples
    --------
    >>> from painbench.testing import checks_for
    >>> checks = checks_for("loso")
    >>> [str(check) for check in checks]
    ['loso: claim-holds', 'loso: same-input-gives-same-folds']
    >>> checks[0].get_verdict()
    ('passed', '')
    """
    session = Session(plugins=plugins, quiet=True)
    name, options = split_request(request)
    components = [component for kind in KINDS.values() for component in session.registry.list_components(kind)]
    matches = [component for component in components if component.spec.name == name]
    if not matches:
        suggestion = suggest(name, (component.spec.name for component in components))
        raise UsageError(
            f"Nothing called {name} is installed.", remedy=f"Install its package, or add --plugin FILE.py. {suggestion}"
        )
    checks: list[Check] = []
    for component in matches:
        # Every check of a dataset without a synthetic version is skipped, so its options are not required.
        is_skipped = isinstance(component.spec, Dataset) and not component.spec.synthesize
        subject = component if is_skipped else component.configure(options)
        checks.extend(Check(rule, subject, session) for rule in _RULES[type(component.spec)])
    return checks
