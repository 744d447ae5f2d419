"""The array type used in signatures, and the limit on its values."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
"""A NumPy array of any dtype and shape."""

MAX_MAGNITUDE = 1e50
"""The limit for labels and predictions, whose squares and products must stay finite."""
