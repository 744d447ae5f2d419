"""Formats scores and intervals."""

from math import isnan


def format_number(value: float | None, key: str = "", *, signed: bool = False) -> str:
    """Format a value of the metric `key`. Error metrics are in the label's unit, so they may have any magnitude."""
    if value is None or isnan(value):
        return "n/a"
    sign = "+" if signed else ""
    is_error_metric = key.endswith(("mae", "rmse"))
    if is_error_metric and value != 0 and not 0.01 <= abs(value) < 10_000:
        return format(value, f"{sign}z.2e")
    return format(value, f"{sign}z.3f")


def format_interval(low: float | None, high: float | None, key: str = "", *, signed: bool = False) -> str:
    """Format a confidence interval as the leaderboard pages do.

    Parameters
    ----------
    low, high : float or None
        The bounds.
    key : str, optional
        The name of the metric. Very small and very large values of ``mae`` and ``rmse`` use scientific notation.
    signed : bool, default=False
        Whether positive bounds have a plus sign.

    Returns
    -------
    str
        The interval, or "n/a" if ``low`` is None or NaN.

    Examples
    --------
    >>> format_interval(0.6812, 0.7864)
    '0.681 to 0.786'
    """
    if low is None or isnan(low):
        return "n/a"
    return f"{format_number(low, key, signed=signed)} to {format_number(high, key, signed=signed)}"
