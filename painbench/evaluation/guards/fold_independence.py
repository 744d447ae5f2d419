"""Finds a model that carries state from one fit to the next, by a few small fits on training rows."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from painbench._utils.types import Array
from painbench.core.context import Context
from painbench.evaluation.fitting import fit_fold
from painbench.evaluation.guards.side_effects import get_file_time, is_checkpoint, record_file_reads, snapshot_globals
from painbench.evaluation.model_inputs import ModelInput
from painbench.evaluation.outputs import Outputs, compute_tolerance

STATE_MESSAGE = (
    "The model carries state between folds: a fit's result depends on the fits before it.\n"
    "Earlier folds train on this fold's test subject, so its score would not be that of a new person.\n"
    "Create the estimator and its random generators inside build, from context.seed. Keep nothing in a global, a "
    "class attribute or a file, and delete any checkpoint file that the model has written."
)
MIN_PROBE_SIZE = 24
MAX_PROBE_SIZE = 96
FALLBACK_PROBE_SIZE = 512
"""For a model that fails on a small probe, or learns nothing from it."""
MEMORY_ROUND_COUNT = 12
"""A model without memory passes every round by chance once in 4,096 times."""

Verdict = Literal["independent", "dependent", "undecided"]


@dataclass(frozen=True, eq=False)
class StateProbe:
    """Two disjoint parts of one fold's training rows: one to fit on, and one to predict."""

    build: Callable[[Context], Any]
    context: Context
    model_input: ModelInput
    train: Array
    labels: Array
    size: int
    """The maximum row count of each part."""

    def predict_held_out(self) -> Outputs:
        fit_indices, _ = self._split_rows()
        return self._fit_and_predict(fit_indices, self.labels)

    def fit_all(self, labels: Array) -> Outputs:
        """Fit on the held-out part too, as another fold would, and predict it."""
        return self._fit_and_predict(np.concatenate(self._split_rows()), labels)

    def fit_all_reversed(self) -> Outputs:
        return self.fit_all(reverse_labels(self.labels))

    def measure_memory(self) -> float:
        """Positive if a fit is biased toward the labels that the fit before it saw for the held-out part."""
        reversed_labels = reverse_labels(self.labels)
        self.fit_all(self.labels)
        after_true = self.predict_held_out()
        self.fit_all(reversed_labels)
        after_reversed = self.predict_held_out()
        held_out = np.sort(self._split_rows()[1])
        y_true = self.labels[held_out]
        y_reversed = reversed_labels[held_out]
        if not self.context.task.classes:
            return float((after_true.predictions - after_reversed.predictions) @ (y_true - y_reversed))
        with np.errstate(invalid="ignore"):  # a class that was not trained on scores minus infinity
            shift = after_true.scores - after_reversed.scores
        rows = np.arange(len(held_out))
        return float(np.nansum(shift[y_true, rows] - shift[y_reversed, rows]))

    def _split_rows(self) -> tuple[Array, Array]:
        """Return two arrays of indices into the training rows. In each, the classes are interleaved."""
        order = np.random.RandomState(0).permutation(len(self.labels))
        strata = self.labels[order] if self.context.task.classes else np.zeros(len(order))
        by_stratum = np.argsort(strata, kind="stable")
        ranks = np.arange(len(order)) - np.searchsorted(strata[by_stratum], strata[by_stratum])
        interleaved = np.argsort(ranks, kind="stable")
        rows = order[by_stratum][interleaved]
        is_even = ranks[interleaved] % 2 == 0
        return rows[is_even][: self.size], rows[~is_even][: self.size]

    def _fit_and_predict(self, indices: Array, labels: Array) -> Outputs:
        indices = np.sort(indices)
        groups = np.unique(self.context.groups[indices], return_inverse=True)[1].astype(np.int32)
        context = replace(self.context, groups=groups, own=self.context.own[indices])
        test = self.train[self._split_rows()[1]]
        return fit_fold(self.build, context, self.model_input, self.train[indices], labels[indices], test).outputs


@dataclass(frozen=True)
class ProbeResult:
    verdict: Verdict
    size: int
    outputs: Outputs
    """Of `fit_all_reversed`, in a process that had fitted the model on other labels before."""


def choose_probe_size(training_row_count: int) -> int:
    """The probe trains on four parts, which come to 2% of the rows that all folds train on."""
    return min(max(training_row_count // 200, MIN_PROBE_SIZE), MAX_PROBE_SIZE)


def run_probe(probe: StateProbe) -> ProbeResult:
    try:
        result = _compare_fits(probe)
        if np.ptp(result.outputs.margins) or result.verdict == "dependent":
            return result
    except Exception:
        pass  # the small size may be the cause; if not, the larger probe raises it again
    return _compare_fits(replace(probe, size=FALLBACK_PROBE_SIZE))


def is_dependent_on_process(outputs: Outputs, predict_in_new_process: Callable[[], Outputs | None]) -> bool:
    """Resolve an undecided probe: whether new processes agree with each other, but not with the worker.

    That distinguishes a model that is fitted only once from a fixed rule, and a stateful model from a random one.
    """
    first = predict_in_new_process()
    if first is None or are_outputs_close(first, outputs):
        return False
    second = predict_in_new_process()
    return second is not None and are_outputs_close(first, second)


def reverse_labels(labels: Array) -> Array:
    values, ranks = np.unique(labels, return_inverse=True)
    return values[::-1][ranks]


def are_outputs_close(first: Outputs, second: Outputs) -> bool:
    stacked = first.stack()
    return bool(np.isclose(stacked, second.stack(), rtol=0, atol=compute_tolerance(stacked)).all())


def _compare_fits(probe: StateProbe) -> ProbeResult:
    start_time = get_file_time()
    globals_before = snapshot_globals(probe.build)
    before = probe.predict_held_out()
    reversed_outputs = probe.fit_all_reversed()
    last_fit_time = time.time()
    with record_file_reads() as read_paths:
        after = probe.predict_held_out()
    globals_after = snapshot_globals(probe.build)
    has_stored_state = any(globals_after.get(name) != state for name, state in globals_before.items())
    verdict: Verdict = "undecided"
    if not are_outputs_close(before, after):
        if all(probe.measure_memory() > 0 for _ in range(MEMORY_ROUND_COUNT)):
            verdict = "dependent"
    elif are_outputs_close(reversed_outputs, after):  # a fixed rule, or a model that was fitted only the first time
        has_checkpoint = any(is_checkpoint(path, start_time, last_fit_time) for path in read_paths)
        if has_checkpoint and np.ptp(after.margins):
            verdict = "dependent"
    elif not has_stored_state:
        verdict = "independent"
    return ProbeResult(verdict, probe.size, reversed_outputs)
