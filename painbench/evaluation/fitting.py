"""Fits one model on one fold, in a worker. Test labels are never passed to this module."""

import json
import random
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from painbench._utils.estimator_names import describe_object
from painbench._utils.types import Array
from painbench.core.context import Context
from painbench.evaluation.guards.row_independence import check_row_independence
from painbench.evaluation.inner_validation import assign_inner_folds, get_best_parameters
from painbench.evaluation.model_inputs import ModelInput
from painbench.evaluation.outputs import Outputs, predict_outputs


@dataclass(frozen=True, eq=False)
class FoldResult:
    """`outputs` has the fold's test rows in the order of the sample index."""

    outputs: Outputs
    details: Any = None
    warnings: list[str] = field(default_factory=list)

    def to_bytes(self) -> bytes:
        header = json.dumps([len(self.outputs.predictions), self.details, self.warnings])
        return f"{header}\n".encode() + self.outputs.stack().tobytes()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        header, _, body = content.partition(b"\n")
        row_count, details, messages = json.loads(header)
        stacked = np.frombuffer(body).reshape(-1, row_count)
        predictions, margins = stacked[:2]
        scores = stacked[2:]
        if len(scores):
            predictions = predictions.astype(int)
        return cls(Outputs(predictions, margins, scores), details, messages)


def fit_fold(
    build: Callable[[Context], Any],
    context: Context,
    model_input: ModelInput,
    train: Array,
    labels: Array,
    test: Array,
    *,
    check_rows: bool = False,
) -> FoldResult:
    """`test` must be in an order that is independent of the labels. `check_rows` adds `check_row_independence`."""
    class_count = len(context.task.classes)
    trained_labels = np.unique(labels)
    if class_count and len(trained_labels) == 1 and context.task.commonest is None:
        predictions = np.full(len(test), trained_labels[0])  # nothing to learn, and most estimators would raise
        return FoldResult(Outputs(predictions, predictions, np.eye(class_count)[:, predictions]))

    def predict(rows: Array) -> Outputs:
        return predict_outputs(model, model_input.take(rows), len(rows), trained_labels, class_count)

    with warnings.catch_warnings(record=True) as caught_warnings:
        _seed_global_generators(context.seed)
        model = build(context)
        assign_inner_folds(model, context, labels)
        model.fit(model_input.take(train), labels)
        outputs = predict(test)
    details = model.details_ if hasattr(model, "details_") else get_best_parameters(model)
    details = json.loads(json.dumps(details, default=_convert_to_json))
    if check_rows:
        with warnings.catch_warnings(action="ignore"):
            check_row_independence(predict, test, outputs)
    messages = sorted(
        {f"{warning.category.__name__}: {warning.message}".splitlines()[0] for warning in caught_warnings}
    )
    order = np.argsort(test)
    return FoldResult(Outputs(*(values[..., order] for values in outputs)), details, messages)


def _seed_global_generators(seed: int) -> None:
    """Otherwise an unseeded model's results would depend on the folds that the worker ran before."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def _convert_to_json(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else describe_object(value)
