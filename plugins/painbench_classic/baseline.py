"""The baseline model."""

from typing import Self

import numpy as np

from painbench import Array, TaskInfo


class ConstantPredictor:
    """Predicts one constant for the whole task.

    A constant fitted per fold would be biased away from the labels of the test subject, and score below chance.
    """

    def __init__(self, task: TaskInfo) -> None:
        self._prediction = task.commonest if task.classes else task.median

    def fit(self, _inputs: Array, _labels: Array) -> Self:
        return self

    def predict(self, inputs: Array) -> Array:
        return np.full(len(inputs), self._prediction)
