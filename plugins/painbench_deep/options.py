"""The option types of the neural models. `painbench list` imports this module, so it must not import torch or NumPy."""

from typing import Annotated, Literal

from annotated_types import Interval

EpochCount = Annotated[int, Interval(ge=1, le=10_000)]
FineTuningEpochCount = Annotated[int, Interval(ge=0, le=10_000)]
BatchSize = Annotated[int, Interval(ge=2, le=65_536)]
LearningRate = Annotated[float, Interval(gt=0, le=1)]
LayerWidth = Annotated[int, Interval(ge=1, le=4096)]
LayerCount = Annotated[int, Interval(ge=1, le=16)]
ImageSize = Annotated[int, Interval(ge=4, le=512)]
FusionMode = Literal["early", "intermediate", "late"]
