"""Conformance rules for models."""

from dataclasses import dataclass, field, replace
from typing import Any
from unittest import SkipTest

import numpy as np

from painbench._utils.hashing import digest
from painbench._utils.types import Array
from painbench.api.session import Session
from painbench.core.specs import Model
from painbench.evaluation.model_inputs import ModelInput
from painbench.registry.component import Component
from painbench.testing.model_cases import SIGNAL_LEVELS, TEST_INDICES, generate_cases, limit_image_options
from painbench.testing.rules import Rule, assert_true

MIN_ACCURACY = 0.8
MAX_DEVIATION_FROM_CHANCE = 0.25


@dataclass(frozen=True, eq=False)
class _SpyModelInput(ModelInput):
    """A model input that records every batch that it returns, with the batch's hash at that time."""

    recorded_batches: list[tuple[Any, str]] = field(default_factory=list)

    def take(self, samples: Array) -> Any:
        batch = super().take(samples)
        self.recorded_batches.append((batch, digest(batch)))
        return batch


def check_output_is_deterministic(model: Component[Model], session: Session) -> None:
    for case in generate_cases(model, session):
        assert_true(
            np.allclose(case.fit_predict(), case.fit_predict(), rtol=0, atol=1e-9),
            "Two fits with the same seed produced different outputs, so the scores are not reproducible.",
            "Seed every random number generator from context.seed, and keep no state between fits.",
        )


def check_inputs_are_not_modified(model: Component[Model], session: Session) -> None:
    for case in generate_cases(model, session):
        spy = _SpyModelInput(case.model_input.items, case.model_input.rows, case.model_input.form)
        replace(case, model_input=spy).fit_predict()
        assert_true(
            all(digest(batch) == original_hash for batch, original_hash in spy.recorded_batches),
            "The model modified its inputs in place, so its predictions and scores would come from different values.",
            "Operate on a copy: write `x = x - mean`, not `x -= mean`.",
        )


def check_predictions_are_independent(model: Component[Model], session: Session) -> None:
    if model.spec.transductive:
        raise SkipTest("The model declares transductive=True, which its leaderboards state as a caveat.")
    subset = np.flatnonzero(SIGNAL_LEVELS[TEST_INDICES] > 0)[:7]
    for case in generate_cases(model, session):
        full_outputs = case.fit_predict()
        subset_outputs = case.fit_predict(TEST_INDICES[subset])
        assert_true(
            np.allclose(full_outputs[:, subset], subset_outputs, rtol=0.01, atol=0.01),
            "A sample's output depends on the other test samples, so the model learns from the test subject's data.",
            "Compute means, scales and thresholds in fit, and only apply them in predict.",
        )


def check_signal_is_learned(model: Component[Model], session: Session) -> None:
    if model.spec.baseline:
        raise SkipTest("A baseline is not expected to learn.")
    for case in generate_cases(model, session):
        accuracy = case.compute_accuracy()
        # The failure may be due only to the limit on epochs.
        model_without_epoch_limit = limit_image_options(model, ["size"])
        if accuracy < MIN_ACCURACY and model_without_epoch_limit.options != case.model.options:
            accuracy = replace(case, model=model_without_epoch_limit).compute_accuracy()
        assert_true(
            accuracy >= MIN_ACCURACY,
            f"Accuracy on easily separable data is {accuracy:.0%} for task kind '{case.task.kind}'; "
            f"expected at least {MIN_ACCURACY:.0%}.",
            "Check that fit uses its inputs, and that predict returns labels in the encoding that fit received.",
        )


def check_shuffled_labels_give_chance(model: Component[Model], session: Session) -> None:
    for case in generate_cases(model, session):
        # A permutation correlates with the signal by chance. Averaging with its complement cancels that bias.
        shuffled_labels = np.random.RandomState(0).permutation(case.labels)
        accuracies = [
            replace(case, labels=labels).compute_accuracy() for labels in (shuffled_labels, 1 - shuffled_labels)
        ]
        accuracy = np.mean(accuracies)
        assert_true(
            abs(accuracy - 0.5) <= MAX_DEVIATION_FROM_CHANCE,
            f"Accuracy after training on shuffled labels is {accuracy:.0%}, so labels leak from another source.",
            "Learn only from the arguments of fit: keep no state from other folds, and read no files.",
        )


def check_missing_class_is_handled(model: Component[Model], session: Session) -> None:
    if "classes" not in model.spec.tasks:
        raise SkipTest("The model does not support classification.")
    scenario = "With three classes, of which the training set has only 0 and 2"
    remedy = "A training set may lack a class. Predict only the codes that fit received, and list them in classes_."
    for case in generate_cases(model, session):
        if case.task.kind != "classes":
            continue
        three_class_task = replace(case.task, classes=("a", "b", "c"))
        try:
            predictions = replace(case, task=three_class_task, labels=SIGNAL_LEVELS).fit_predict()[0]
        except Exception as error:
            raise AssertionError(f"{scenario}, the model failed: {error}\n{remedy}") from error
        assert_true((predictions != 1).all(), f"{scenario}, the model predicted class 1.", remedy)


RULES = [
    Rule("same-seed-gives-same-output", check_output_is_deterministic),
    Rule("inputs-are-left-unchanged", check_inputs_are_not_modified),
    Rule("prediction-ignores-other-test-rows", check_predictions_are_independent),
    Rule("planted-signal-is-learnt", check_signal_is_learned),
    Rule("shuffled-labels-give-chance", check_shuffled_labels_give_chance),
    Rule("missing-class-is-survived", check_missing_class_is_handled),
]
