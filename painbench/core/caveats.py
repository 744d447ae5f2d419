"""Caveats, whose identity is separate from their text."""

from typing import Self


class Caveat(str):
    """A sentence for a leaderboard's header, with a stable key.

    A plain string is also accepted as a caveat, and is its own key.

    Parameters
    ----------
    text : str
        The sentence.
    key : str, optional
        The value that the leaderboard id hashes. By default, ``text``. Keep it when rewording ``text``, so that the
        id does not change.
    requires_baselines : bool, default=False
        Whether the caveat applies only to entries that read the ``baselines`` of a channel.

    Examples
    --------
    >>> caveat = Caveat("Signals were scaled per subject.", key="scaled-per-subject")
    >>> print(caveat)
    Signals were scaled per subject.
    >>> caveat.key
    'scaled-per-subject'
    """

    key: str
    requires_baselines: bool

    def __new__(cls, text: str, *, key: str | None = None, requires_baselines: bool = False) -> Self:
        caveat = super().__new__(cls, text)
        caveat.key = key or str(text)
        caveat.requires_baselines = requires_baselines
        return caveat


def get_caveat_key(caveat: str) -> str:
    return caveat.key if isinstance(caveat, Caveat) else caveat


def requires_baselines(caveat: str) -> bool:
    return isinstance(caveat, Caveat) and caveat.requires_baselines
