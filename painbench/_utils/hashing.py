"""Digests and permutations that are identical on every machine and in every version."""

import json
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from functools import partial
from hashlib import sha256
from types import FunctionType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from painbench._utils.types import Array


def digest(*parts: object) -> str:
    """Compute a SHA-256 digest that does not depend on the machine or the Python version.

    Parameters
    ----------
    *parts : object
        JSON-serializable values, NumPy arrays, dataclasses and functions. A type whose digest is stored in records
        has a ``serialize`` method, so that renaming a field changes no id.

    Returns
    -------
    str
        64 hexadecimal digits.

    Raises
    ------
    TypeError
        If a value has another type.

    Examples
    --------
    >>> digest({"seed": 0, "folds": 5}) == digest({"folds": 5, "seed": 0})
    True
    """
    serialized = json.dumps(parts, default=_serialize_value, sort_keys=True)
    return sha256(serialized.encode()).hexdigest()


def hash_ranks(names: Sequence[str] | pd.Series, *seed: object) -> Array:
    """Rank names by a seeded hash, to shuffle them reproducibly.

    Parameters
    ----------
    names : sequence of str or pandas.Series
        The names. Their order does not affect their ranks.
    *seed : object
        Any values that ``digest`` accepts.

    Returns
    -------
    ndarray of shape (n_names,)
        The zero-based rank of each name among the distinct names.

    Examples
    --------
    >>> ranks = hash_ranks(["s1", "s2", "s1"], 0)
    >>> bool(ranks[0] == ranks[2] != ranks[1])
    True
    """
    import numpy as np

    salt = digest(*seed)
    name_list = np.asarray(names, dtype=object).tolist()
    shuffled_names = sorted(set(name_list), key=lambda name: sha256(f"{salt}{name}".encode()).digest())
    rank_by_name = {name: rank for rank, name in enumerate(shuffled_names)}
    return np.array([rank_by_name[name] for name in name_list], dtype=np.int64)


def hash_array_content(array: Any) -> str:
    # An array that is memory-mapped from the cache stores its digest, so a cached run need not read it.
    stored_digest = getattr(array.base, "digest", None)
    return stored_digest or sha256(array.ravel().view("uint8")).hexdigest()


def _serialize_value(value: Any) -> object:
    if hasattr(value, "serialize"):
        return value.serialize()
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value) if field.compare}
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, FunctionType):
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__module__, value.__qualname__, value.__code__.co_firstlineno, value.__defaults__, closure]
    if hasattr(value, "dtype"):
        if value.ndim == 0 or value.dtype.hasobject:
            return value.tolist()
        return [value.dtype.str, value.shape, hash_array_content(value)]
    raise TypeError(f"a {type(value).__name__} has no stable digest, so it cannot be part of a cache key")
