"""The matplotlib style of all figures."""

from contextlib import AbstractContextManager

# The Okabe-Ito palette, which readers with colour vision deficiency can distinguish.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#000000", "#f0e442")
DPI = 110


def apply_figure_style() -> AbstractContextManager[None]:
    """Return a context that overrides the user's rcParams, and in which a $ in a label does not start mathtext."""
    from matplotlib import style
    from matplotlib.rcsetup import cycler

    settings = {
        "text.parse_math": False,
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "grid.color": "#e5e5e5",
        "axes.axisbelow": True,
        "legend.frameon": False,
    }
    context: AbstractContextManager[None] = style.context(["default", settings])
    return context
