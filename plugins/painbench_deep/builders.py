"""The builder of each neural model. Its keyword-only parameters are the model's options.

torch is imported only when a builder is called, so that listing the models stays fast.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from painbench import Context
from painbench_deep.architectures import Architecture
from painbench_deep.options import (
    BatchSize,
    EpochCount,
    FineTuningEpochCount,
    FusionMode,
    ImageSize,
    LayerCount,
    LayerWidth,
    LearningRate,
)


def build_mlp(
    context: Context,
    *,
    width: LayerWidth = 64,
    layers: LayerCount = 2,
    epochs: EpochCount = 100,
    patience: EpochCount = 10,
    batch: BatchSize = 64,
    rate: LearningRate = 1e-3,
    adapt: FineTuningEpochCount = 5,
) -> Any:
    from painbench_deep.networks import build_perceptron

    build_network = partial(build_perceptron, width=width, layer_count=layers)
    return _build_model(context, build_network, epochs=epochs, patience=patience, batch=batch, rate=rate, adapt=adapt)


def build_fusion(
    context: Context,
    *,
    mode: FusionMode = "intermediate",
    width: LayerWidth = 16,
    centre: bool = True,
    epochs: EpochCount = 30,
    patience: EpochCount = 5,
    batch: BatchSize = 64,
    rate: LearningRate = 3e-3,
    adapt: FineTuningEpochCount = 5,
) -> Any:
    from painbench_deep.networks import FusionNetwork

    build_network = partial(FusionNetwork, mode=mode, width=width)
    return _build_model(
        context, build_network, epochs=epochs, patience=patience, batch=batch, rate=rate, adapt=adapt, centre=centre
    )


build_cnn1d = partial(build_fusion, mode="early")


def build_lstm(
    context: Context,
    *,
    width: LayerWidth = 64,
    layers: LayerCount = 1,
    epochs: EpochCount = 50,
    patience: EpochCount = 8,
    batch: BatchSize = 32,
    rate: LearningRate = 3e-3,
    adapt: FineTuningEpochCount = 5,
) -> Any:
    from painbench_deep.networks import RecurrentNetwork

    build_network = partial(RecurrentNetwork, width=width, layer_count=layers)
    return _build_model(context, build_network, epochs=epochs, patience=patience, batch=batch, rate=rate, adapt=adapt)


def build_timm(
    context: Context,
    *,
    name: str = "resnet18.a1_in1k",
    size: ImageSize = 224,
    pretrained: bool = True,
    weights: Path | None = None,
    augment: bool = True,
    epochs: EpochCount = 50,
    patience: EpochCount = 8,
    batch: BatchSize = 16,
    rate: LearningRate = 1e-3,
    adapt: FineTuningEpochCount = 5,
) -> Any:
    """Build any timm network. The harness reads `size`, and passes it to the featurizer `pixels`."""
    return _build_image_model(
        context,
        Architecture("timm", name),
        pretrained=pretrained,
        weights=weights,
        augment=augment,
        epochs=epochs,
        patience=patience,
        batch=batch,
        rate=rate,
        adapt=adapt,
    )


def make_image_builder(architecture: Architecture) -> Callable[..., Any]:
    """Return the builder of `architecture`, which provides the defaults of the options `size` and `rate`."""

    def build_architecture(
        context: Context,
        *,
        size: ImageSize = architecture.default_size,
        pretrained: bool = False,
        weights: Path | None = None,
        augment: bool = True,
        epochs: EpochCount = 50,
        patience: EpochCount = 8,
        batch: BatchSize = 16,
        rate: LearningRate = architecture.learning_rate,
        adapt: FineTuningEpochCount = 5,
    ) -> Any:
        return _build_image_model(
            context,
            architecture,
            pretrained=pretrained,
            weights=weights,
            augment=augment,
            epochs=epochs,
            patience=patience,
            batch=batch,
            rate=rate,
            adapt=adapt,
        )

    if architecture.library == "painbench":  # it has no pretrained weights, and a bound keyword is not an option
        return partial(build_architecture, pretrained=False, weights=None)
    return build_architecture


def _build_image_model(
    context: Context,
    architecture: Architecture,
    *,
    pretrained: bool,
    weights: Path | None,
    augment: bool,
    **training_options: Any,
) -> Any:
    from painbench.toolkit.tensors import distort
    from painbench_deep.vision import build_image_network

    build_network = partial(build_image_network, architecture=architecture, pretrained=pretrained, weights=weights)
    return _build_model(context, build_network, augment=distort if augment else None, **training_options)


def _build_model(
    context: Context,
    build_network: Callable[..., Any],
    *,
    epochs: int,
    patience: int,
    batch: int,
    rate: float,
    **model_options: Any,
) -> Any:
    from painbench.toolkit.neural import NeuralModel
    from painbench.toolkit.training import Schedule

    schedule = Schedule(epochs=epochs, batch=batch, rate=rate, patience=patience)
    return NeuralModel(context, build_network, schedule, **model_options)
