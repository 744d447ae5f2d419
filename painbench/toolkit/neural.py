"""An estimator for any ``nn.Module``. Scaling, weights and early stopping are fitted on the training set only."""

import math
import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from painbench._utils.types import Array
from painbench.core.context import Context
from painbench.core.inputs import Signals
from painbench.toolkit.hardware import Hardware, full_precision
from painbench.toolkit.tensors import Rows, Scaler, stacked
from painbench.toolkit.training import Loss, Schedule, explain_memory_errors, infer, measure, seeded, train

MAX_FINE_TUNING_BATCH_SIZE = 16
MAX_TRAINING_SCORE_SAMPLES = 512


@dataclass(frozen=True)
class Layout:
    """The input and output dimensions that a network must have.

    Attributes
    ----------
    shape : tuple of int
        The shape of one sample: ``(features,)``, ``(steps, features)``, ``(steps, channels)`` or
        ``(3, height, width)``.
    outputs : int
        The number of outputs: one logit per class in the training set, or 1 for regression.
    kinds : tuple of str
        The kind of each channel if the input is signals, and otherwise empty.
    """

    shape: tuple[int, ...]
    outputs: int
    kinds: tuple[str, ...] = ()


@dataclass(eq=False)
class NeuralModel:
    """A classifier or regressor that trains a PyTorch network, with input scaling and early stopping.

    Parameters
    ----------
    context : Context
        The context of the fold.
    make : callable
        Builds the network from a ``Layout``. The network returns the shape ``(n, outputs)``, or
        ``(n, heads, outputs)`` for heads that are trained independently and averaged at prediction time.
    schedule : Schedule, optional
        The training hyperparameters.
    augment : callable, optional
        Transforms each scaled training batch. It is not applied in validation or prediction.
    centre : bool, default True
        Whether to subtract each signal window's own channel means.
    adapt : int, default 5
        The number of fine-tuning epochs on the test subject's training samples. It applies only if the fold tests
        one subject, and trains on that subject and others.

    Attributes
    ----------
    network_ : torch.nn.Module
        The trained network.
    classes_ : ndarray
        The class codes in the training set. Classification only.
    details_ : dict
        The learning curves, the selected epoch, the hardware, the training score and the fine-tuning sample count.
    """

    context: Context
    make: Callable[[Layout], nn.Module]
    schedule: Schedule = Schedule()  # noqa: RUF009
    augment: Callable[[Tensor], Tensor] | None = None
    centre: bool = True
    adapt: int = 5

    def fit(self, inputs: Rows | Signals, labels: Array) -> Self:
        """Build and train the network, with early stopping on an inner validation fold.

        Parameters
        ----------
        inputs : Rows or Signals
            The training samples.
        labels : ndarray of shape (n_samples,)
            The class codes or regression targets.

        Returns
        -------
        NeuralModel
            The fitted model.

        Raises
        ------
        UsageError
            If training diverges or runs out of memory.
        """
        self._hardware = Hardware(full_precision(self.context.device).device, self.context.precision)
        targets = self._encode_labels(labels)
        train_indices, validation_indices = self._split_for_validation(targets)
        with seeded(self.context.seed, self.context.threads), explain_memory_errors(self.schedule.batch):
            rows = self._convert_to_rows(inputs)
            self._scaler = Scaler.from_rows(rows, self._hardware.device)
            layout = Layout(
                shape=tuple(self._scaler(rows[train_indices[:1]]).shape[1:]),
                outputs=len(self.classes_) if self.context.task.classes else 1,
                kinds=tuple(channel.kind for channel in inputs.channels) if isinstance(inputs, Signals) else (),
            )
            self.network_ = self.make(layout)
            loss = self._build_loss(rows, targets, train_indices, validation_indices)
            history = train(self.network_, loss, train_indices, validation_indices, self.schedule, self._hardware)
            training_metrics = self._score_training_subset(rows, targets, train_indices)
            fine_tuning_count = self._fine_tune(rows, targets, labels)
        self.details_ = {
            **asdict(history),
            **self._hardware._asdict(),
            "trained": training_metrics,
            "adapted_on": fine_tuning_count,
        }
        return self

    def predict(self, inputs: Rows | Signals) -> Array:
        """Predict class codes or regression targets.

        Parameters
        ----------
        inputs : Rows or Signals
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
            The most probable class code, or the target in its original unit.
        """
        outputs = self.predict_proba(inputs)
        if self.context.task.classes:
            return np.asarray(self.classes_[outputs.argmax(axis=1)])
        return np.asarray(outputs[:, 0].astype(float) * self._target_std + self._target_mean)

    def predict_proba(self, inputs: Rows | Signals) -> Array:
        """Predict class probabilities, averaged over the network's heads.

        Parameters
        ----------
        inputs : Rows or Signals
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_outputs)
            One column per element of ``classes_``. For regression, the z-scored prediction.
        """

        def average_heads(outputs: Tensor) -> Tensor:
            if self.context.task.classes:
                outputs = outputs.softmax(dim=2)
            return outputs.mean(dim=1)

        return self._run_inference(inputs, average_heads)

    def predict_log_proba(self, inputs: Rows | Signals) -> Array:
        """Predict log probabilities, which preserve the ranking for AUC where probabilities round to 0 or 1.

        Parameters
        ----------
        inputs : Rows or Signals
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            One column per element of ``classes_``.
        """

        def average_heads(outputs: Tensor) -> Tensor:
            head_count = outputs.shape[1]
            return outputs.log_softmax(dim=2).logsumexp(dim=1) - math.log(head_count)

        return self._run_inference(inputs, average_heads)

    def _encode_labels(self, labels: Array) -> Array:
        """Return indices into `classes_`, or z-scored regression targets."""
        if self.context.task.classes:
            self.classes_, class_indices = np.unique(labels, return_inverse=True)
            return class_indices
        self._target_mean = labels.mean()
        self._target_std = labels.std() or 1.0
        z_scores: Array = (labels - self._target_mean) / self._target_std
        return z_scores.astype(np.float32)

    def _split_for_validation(self, targets: Array) -> tuple[Array, Array | None]:
        """Return the first inner fold that trains on every class and validates on more than one label."""
        if self.context.groups.any():
            for fold_count in (5, 3, 2):
                for train_indices, validation_indices in self.context.inner_folds(fold_count):
                    has_all_classes = not self.context.task.classes or np.isin(targets, targets[train_indices]).all()
                    if has_all_classes and np.ptp(targets[validation_indices]) != 0 and len(train_indices) > 1:
                        return train_indices, validation_indices
        warnings.warn("some folds had too few groups for validation, and trained without early stopping", stacklevel=1)
        return np.arange(len(targets)), None

    def _score_training_subset(self, rows: Rows, targets: Array, train_indices: Array) -> dict[str, float]:
        permutation = torch.randperm(len(train_indices)).numpy()
        subset = train_indices[permutation[:MAX_TRAINING_SCORE_SAMPLES]]
        loss = self._build_loss(rows, targets, subset)
        return measure(self.network_, loss, subset, self.schedule.batch, self._hardware)

    def _fine_tune(self, rows: Rows, targets: Array, labels: Array) -> int:
        """Fine-tune on the test subject's training samples if that applies, and return how many were used."""
        subject_indices = np.flatnonzero(self.context.own)
        has_other_subjects = len(subject_indices) < len(labels)
        if not (self.adapt and self.context.personal and has_other_subjects):
            return 0
        # With a single label the network would learn to predict it, and it is probably the test set's only label too.
        if len(set(labels[subject_indices])) <= 1:
            return 0
        batch_size = min(self.schedule.batch, MAX_FINE_TUNING_BATCH_SIZE)
        schedule = replace(self.schedule, epochs=self.adapt, batch=batch_size)
        loss = self._build_loss(rows, targets, subject_indices)
        train(self.network_, loss, subject_indices, None, schedule, self._hardware, freeze_statistics=True)
        return len(subject_indices)

    def _run_inference(self, inputs: Rows | Signals, combine_heads: Callable[[Tensor], Tensor]) -> Array:
        with seeded(self.context.seed, self.context.threads):
            rows = self._convert_to_rows(inputs)

            def predict_batch(batch_indices: Array) -> Tensor:
                return combine_heads(self._compute_outputs(rows[batch_indices]))

            return infer(predict_batch, len(rows), self.schedule.batch, self._hardware)

    def _convert_to_rows(self, inputs: Rows | Signals) -> Rows:
        return stacked(inputs, centre=self.centre) if isinstance(inputs, Signals) else inputs

    def _compute_outputs(self, batch: Array) -> Tensor:
        """Return the network's outputs in the shape (samples, heads, outputs)."""
        scaled_batch = self._scaler(batch)
        if self.augment and self.network_.training:
            scaled_batch = self.augment(scaled_batch)
        outputs: Tensor = self.network_(scaled_batch)
        output_count = outputs.shape[-1] if outputs.ndim > 1 else 1
        return outputs.float().reshape(len(batch), -1, output_count)

    def _build_loss(self, rows: Rows, targets: Array, *subsets: Array | None) -> Loss:
        """Return a loss function that weights the classes equally within each of `subsets`."""
        if not self.context.task.classes:
            return lambda indices: _compute_regression_metrics(
                self._compute_outputs(rows[indices]), targets[indices], self._target_std
            )
        weights = _compute_balanced_weights(targets, subsets)
        return lambda indices: _compute_classification_metrics(
            self._compute_outputs(rows[indices]), targets[indices], weights[indices]
        )


def _compute_balanced_weights(targets: Array, subsets: tuple[Array | None, ...]) -> Array:
    weights = np.ones(len(targets), np.float32)
    for subset in subsets:
        if subset is not None:
            _, class_indices, class_counts = np.unique(targets[subset], return_inverse=True, return_counts=True)
            weights[subset] = len(subset) / (len(class_counts) * class_counts[class_indices])
    return weights


def _compute_regression_metrics(outputs: Tensor, targets: Array, target_std: float) -> dict[str, Tensor]:
    y_true = torch.as_tensor(targets, device=outputs.device)
    errors = outputs[..., 0] - y_true[:, None]
    return {"loss": errors.square().mean(), "mae": errors.detach().mean(dim=1).abs().mean() * target_std}


def _compute_classification_metrics(logits: Tensor, targets: Array, weights: Array) -> dict[str, Tensor]:
    y_true = torch.as_tensor(targets, device=logits.device)
    sample_weight = torch.as_tensor(weights, device=logits.device)
    head_count = logits.shape[1]
    head_losses = functional.cross_entropy(logits.mT, y_true[:, None].expand(-1, head_count), reduction="none")
    y_pred = logits.detach().softmax(dim=2).mean(dim=1).argmax(dim=1)
    is_correct = y_pred == y_true
    return {
        "loss": (head_losses.mean(dim=1) * sample_weight).mean(),
        "balanced_accuracy": (is_correct * sample_weight).mean(),
    }
