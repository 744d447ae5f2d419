"""Neural models, embeddings from pretrained networks, and the analysis of a network's training."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from painbench import Analysis, Featurizer, Model, Section, hookimpl
from painbench.toolkit.hardware import full_precision, mixed_precision
from painbench_deep.architectures import ARCHITECTURES
from painbench_deep.builders import build_cnn1d, build_fusion, build_lstm, build_mlp, build_timm, make_image_builder
from painbench_deep.options import BatchSize, ImageSize

if TYPE_CHECKING:
    from painbench import Images, Request, Session, Table

_define_model = partial(
    Model, tasks=("classes", "regression"), hardware=full_precision, lazy=True, reads_baselines=False
)
_define_image_model = partial(
    _define_model, accepts=("images",), features="pixels:size=$size", hardware=mixed_precision
)


def _extract_embeddings(
    images: Images,
    device: str,
    precision: str,
    *,
    name: str = "efficientnet_b0.ra_in1k",
    size: ImageSize = 224,
    weights: Path | None = None,
    batch: BatchSize = 16,
) -> Table:
    from painbench_deep.embedding import embed_images

    return embed_images(
        images, name=name, size=size, weights=weights, batch_size=batch, device=device, precision=precision
    )


def _analyze_training(session: Session, request: Request) -> Iterator[Section]:
    from painbench_deep.analysis import analyze_training

    return analyze_training(session, request)


@hookimpl
def painbench_models() -> list[Model]:
    image_models = [
        _define_image_model(name, make_image_builder(architecture), architecture.summary)
        for name, architecture in ARCHITECTURES.items()
    ]
    return [
        _define_model("mlp", build_mlp, "A multilayer perceptron on features."),
        _define_model("cnn1d", build_cnn1d, "A convolutional network on raw signals.", accepts=("signals",)),
        _define_model("fusion", build_fusion, "Early, intermediate or late fusion of sensors.", accepts=("signals",)),
        _define_model("lstm", build_lstm, "An LSTM over the features of a window's frames.", accepts=("sequence",)),
        *image_models,
        _define_image_model("timm", build_timm, "Any image network of the timm library, by name."),
    ]


@hookimpl
def painbench_featurizers() -> list[Featurizer]:
    summary = "The pooled last layer of a frozen, pretrained timm network."
    return [Featurizer("embedding", _extract_embeddings, "images", summary, hardware=mixed_precision)]


@hookimpl
def painbench_analyses() -> list[Analysis]:
    return [Analysis("training", _analyze_training, "The training curves, overfitting and calibration of a network.")]
