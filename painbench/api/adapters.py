"""Adapts a DataFrame to a data file, and a scikit-learn estimator to a model plugin."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import MethodType
from typing import Any, Protocol

import pandas as pd

from painbench._utils.errors import PainbenchError, UsageError
from painbench._utils.estimator_names import describe_estimator, describe_object
from painbench.core.context import Context
from painbench.core.specs import Model, TaskKind

DATAFRAME_NAME = "the DataFrame"

_FACTORY_HINT = 'Pass a factory that returns a new, unfitted model, as in {"mine": lambda: MyModel(depth=3)}.'
_MAX_NESTING_DEPTH = 12
_ALL_TASK_KINDS: list[TaskKind] = ["classes", "regression"]
_TASK_KINDS_BY_ESTIMATOR_TYPE: dict[str, list[TaskKind]] = {"classifier": ["classes"], "regressor": ["regression"]}


class Estimator(Protocol):
    def fit(self, inputs: Any, labels: Any, /) -> object: ...

    def predict(self, inputs: Any, /) -> Any: ...


type EstimatorSource = Estimator | Callable[[], Estimator]
type Models = str | Model | EstimatorSource | Sequence[str | Model | EstimatorSource] | Mapping[str, EstimatorSource]


def ensure_list(value: object) -> list[Any]:
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else [value]


def adapt_models(models: Models) -> list[str | Model]:
    if isinstance(models, Mapping):
        return [_adapt_model(source, name) for name, source in models.items()]
    adapted = [model if isinstance(model, str | Model) else _adapt_model(model) for model in ensure_list(models)]
    names = [model.name for model in adapted if isinstance(model, Model)]
    for name in names:
        if names.count(name) > 1:
            remedy = 'Pass models as a dict of distinct names, as in {"small": first, "large": second}.'
            raise UsageError(f"Two models have the name {name}.", remedy=remedy)
    return adapted


@contextmanager
def save_temporary_table(table: pd.DataFrame) -> Iterator[Path]:
    """Write `table` to a temporary file, so that it passes the same validation as a user's file."""
    if any(name is not None and name not in table.columns for name in table.index.names):
        table = table.reset_index()
    table = table.rename(columns=str)
    duplicate_columns = table.columns[table.columns.duplicated()]
    if len(duplicate_columns):
        raise UsageError(f"The DataFrame has two columns named {duplicate_columns[0]}.", remedy="Rename or drop one.")
    # Parquet rejects columns of mixed types.
    object_columns = table.columns[table.dtypes.astype(str).isin(["object", "category"])]
    table = table.astype(dict.fromkeys(object_columns, "str"))
    with TemporaryDirectory() as directory:
        path = Path(directory, "DataFrame.parquet")
        table.to_parquet(path, index=False)
        try:
            yield path
        except PainbenchError as error:
            message_parts = [part.replace(str(path), DATAFRAME_NAME) for part in error.args]
            raise type(error)(*message_parts) from error.__cause__


def _adapt_model(source: Any, name: str = "") -> Model:
    if _is_estimator(source):
        prototype = _validate_estimator(source)
        build = partial(_clone_estimator, source)
    else:
        prototype = _validate_factory(source)
        build = partial(_call_factory, source)
    if any(map(_is_fitted, _find_nested_estimators(prototype))):
        raise _create_fitted_error(prototype)
    build.prototype = prototype  # type: ignore[attr-defined]
    if not hasattr(prototype, "__sklearn_tags__"):
        return Model(name or type(prototype).__name__, build, tasks=_ALL_TASK_KINDS)
    task_kinds = _TASK_KINDS_BY_ESTIMATOR_TYPE.get(prototype.__sklearn_tags__().estimator_type, _ALL_TASK_KINDS)
    return Model(name or describe_estimator(prototype), build, tasks=task_kinds)


def _validate_estimator(estimator: Any) -> Any:
    """Return the clone that each fold would start from. A frozen estimator in it is still fitted."""
    from sklearn.base import clone

    if _is_fitted(estimator):
        raise _create_fitted_error(estimator)
    try:
        return clone(estimator)
    except (TypeError, RuntimeError, AttributeError) as error:
        raise UsageError(
            f"Cannot use this {type(estimator).__name__} as a model: it cannot be reset with sklearn.base.clone.",
            "Each fold must start from an unfitted model, and a copy would keep any fitted state.",
            _FACTORY_HINT,
        ) from error


def _validate_factory(factory: Any) -> Any:
    """Return an estimator from `factory`."""
    remedy = "Pass a model's name, an object with fit and predict such as SVC(), or a function that returns one."
    try:
        estimator = factory()
    except TypeError as error:
        raise UsageError(f"Cannot use {describe_object(factory)} as a model.", f"{error}.", remedy) from error
    type_name = type(estimator).__name__
    if not _is_estimator(estimator):
        raise UsageError(f"{describe_object(factory)} returned a {type_name}, not a model.", remedy=remedy)
    if factory() is estimator:
        message = f"The factory returned the same {type_name} twice."
        raise UsageError(message, "Each fold would start from the previous fold's fitted state.", _FACTORY_HINT)
    return estimator


def _create_fitted_error(estimator: Any) -> UsageError:
    message = f"Cannot use this {type(estimator).__name__} as a model: it, or a nested estimator, is already fitted."
    return UsageError(message, "It may have been trained on the test subjects.", _FACTORY_HINT)


def _is_estimator(value: Any) -> bool:
    # Some estimators, such as StackingClassifier, expose `predict` on an instance only once they are fitted.
    has_predict = hasattr(value, "predict") or hasattr(type(value), "predict")
    return not isinstance(value, type) and hasattr(value, "fit") and has_predict


def _is_fitted(estimator: Any) -> bool:
    """Use scikit-learn's naming convention. Its `check_is_fitted` would also accept stateless estimators."""
    attributes = getattr(estimator, "__dict__", {})
    for name, value in attributes.items():
        if name.endswith("_") and not name.startswith("_") and value is not None:
            return True
    return any(_is_fitted(step) for _, step in attributes.get("steps", ()) if _is_estimator(step))


def _find_nested_estimators(value: Any, remaining_depth: int = _MAX_NESTING_DEPTH) -> Iterator[Any]:
    """Yield every object with a `fit` that is reachable through attributes, containers or bound methods."""
    if hasattr(value, "fit") and not isinstance(value, type):
        yield value
        members = list(getattr(value, "__dict__", {}).values())
    elif isinstance(value, dict):
        members = list(value.values())
    elif isinstance(value, list | tuple):
        members = list(value)
    elif isinstance(value, MethodType):
        members = [value.__self__]
    else:
        return
    if remaining_depth:
        for member in members:
            yield from _find_nested_estimators(member, remaining_depth - 1)


def _clone_estimator(estimator: Any, _context: Context) -> Any:
    from sklearn.base import clone

    return clone(estimator)


def _call_factory(factory: Callable[[], Any], _context: Context) -> Any:
    return factory()
