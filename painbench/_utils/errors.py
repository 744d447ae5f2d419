"""User-facing errors, and helpers that format their messages."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches

_MAX_LISTED_CHOICES = 30


class PainbenchError(Exception):
    """Base class of the errors that painbench reports without a traceback.

    Parameters
    ----------
    fault : str
        What is wrong. It should name the parameter and its value.
    reason : str, optional
        Why that is an error.
    remedy : str, optional
        How to fix it.

    Examples
    --------
    >>> print(UsageError("rate=0 is invalid.", remedy="Set rate to the sampling rate in hertz."))
    rate=0 is invalid.
    Set rate to the sampling rate in hertz.
    """

    def __init__(self, fault: str, reason: str = "", remedy: str = "") -> None:
        super().__init__(fault, reason, remedy)
        self.fault = fault
        self.reason = reason
        self.remedy = remedy

    def __str__(self) -> str:
        return "\n".join(part for part in self.args if part)


class UsageError(PainbenchError):
    """An argument or option is invalid. It takes the parameters of ``PainbenchError``."""


class DataError(PainbenchError):
    """The data is missing or malformed. It takes the parameters of ``PainbenchError``."""


class MissingDataError(DataError):
    """The data is missing, but a synthetic dataset is available."""


class PluginError(PainbenchError):
    """A plugin raised an exception or violated its contract. It takes the parameters of ``PainbenchError``."""


class LeakError(PluginError):
    """A model or featurizer uses test data."""


def is_disk_full_error(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def describe_error(error: BaseException) -> str:
    if isinstance(error, PainbenchError):
        return str(error)
    return f"{type(error).__name__}: {error}"


def first_few(names: Iterable[object], limit: int = 5) -> str:
    """Format a list for a message, truncated to ``limit`` items.

    Parameters
    ----------
    names : iterable
        The items, which are converted with ``str``.
    limit : int, default=5
        The maximum number of items to show.

    Returns
    -------
    str
        The comma-separated items, followed by the number of omitted ones.

    Examples
    --------
    >>> first_few(["gsr", "ecg", "emg"], limit=2)
    'gsr, ecg and 1 more'
    """
    items = [str(name) for name in names]
    text = ", ".join(items[:limit])
    if len(items) > limit:
        return f"{text} and {len(items) - limit:,} more"
    return text


def suggest(name: str, known: Iterable[str]) -> str:
    """Format the remedy for an unknown name.

    Parameters
    ----------
    name : str
        The unknown name.
    known : iterable of str
        The valid names.

    Returns
    -------
    str
        The closest match, if there is one, and up to 30 valid names.

    Examples
    --------
    >>> suggest("gsrr", ["gsr", "ecg"])
    'Did you mean gsr? Choose from: gsr, ecg.'
    """
    choices = list(known)
    if not choices:
        return "There are none to choose from."
    choices_text = f"Choose from: {first_few(choices, _MAX_LISTED_CHOICES)}."
    matches = get_close_matches(name, choices, n=1)
    if matches:
        return f"Did you mean {matches[0]}? {choices_text}"
    return choices_text


def counted(count: int, noun: str, plural: str = "") -> str:
    """Format a count with the singular or plural of a noun.

    Parameters
    ----------
    count : int
        The number of items.
    noun : str
        The singular form.
    plural : str, optional
        The plural form. By default, ``noun`` followed by "s".

    Returns
    -------
    str
        The count, with thousands separators, and the noun.

    Examples
    --------
    >>> counted(8700, "trial")
    '8,700 trials'
    """
    if count == 1:
        return f"{count:,} {noun}"
    plural = plural or f"{noun}s"
    return f"{count:,} {plural}"
