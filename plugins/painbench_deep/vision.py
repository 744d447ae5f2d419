"""Image networks from timm and torchvision, and the errors for a missing library or missing weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

import torch
from torch import nn

from painbench import UsageError
from painbench.toolkit.neural import Layout
from painbench_deep.architectures import Architecture
from painbench_deep.networks import build_lenet


def build_image_network(
    layout: Layout, architecture: Architecture, pretrained: bool, weights: Path | None
) -> nn.Module:
    name = architecture.name
    size = layout.shape[-1]
    if size < architecture.min_size:
        message = f"Images of size={size} are too small for {name}."
        raise UsageError(message, remedy=f"Set the option size to {architecture.min_size} or more.")
    if architecture.library == "painbench":
        return build_lenet(layout)
    pretrained = pretrained or weights is not None
    if architecture.library == "timm":
        return build_timm_network(name, size=size, output_count=layout.outputs, pretrained=pretrained, weights=weights)
    return _build_torchvision_network(name, output_count=layout.outputs, pretrained=pretrained, weights=weights)


def build_timm_network(name: str, *, size: int, output_count: int, pretrained: bool, weights: Path | None) -> nn.Module:
    """Build the timm network `name`. With output_count=0, it outputs its pooled features."""
    with _wrap_import_errors(name):
        import timm

    known_names = {*timm.list_models(), *timm.list_pretrained()}
    if name not in known_names:
        remedy = "timm.list_pretrained() lists the valid names."
        close_matches = get_close_matches(name, known_names, n=1)
        if close_matches:
            remedy = f"Did you mean {close_matches[0]}? {remedy}"
        raise UsageError(f"timm has no network with name={name}.", remedy=remedy)

    config = timm.get_pretrained_cfg(name)
    if pretrained and not weights and not (config and config.has_weights):
        message = f"timm has no pretrained weights for name={name}."
        raise UsageError(message, remedy="Set name to one of timm.list_pretrained().")

    # A transformer is built for one image size. A convolutional network accepts any, and has no `img_size` parameter.
    size_arguments = {"img_size": size} if config and config.fixed_input_size else {}
    config_overlay = {"file": str(weights), "custom_load": False} if weights else None
    weights_source = None
    if config:
        weights_source = f"model.safetensors from huggingface.co/{config.hf_hub_id}" if config.hf_hub_id else config.url
    with _wrap_weight_errors(name, pretrained=pretrained, weights=weights, weights_source=weights_source):
        network: nn.Module = timm.create_model(
            name, pretrained, pretrained_cfg_overlay=config_overlay, num_classes=output_count, **size_arguments
        )
    return network


def _build_torchvision_network(name: str, *, output_count: int, pretrained: bool, weights: Path | None) -> nn.Module:
    with _wrap_import_errors(name):
        from torchvision import models

    network = models.get_model(name)
    default_weights = models.get_model_weights(name).DEFAULT
    if pretrained:
        with _wrap_weight_errors(name, pretrained=pretrained, weights=weights, weights_source=default_weights.url):
            if weights:
                state_dict = torch.load(weights, map_location="cpu")
            else:
                state_dict = default_weights.get_state_dict(progress=False, check_hash=True)
            network.load_state_dict(state_dict)
    network.classifier[-1] = nn.Linear(network.classifier[-1].in_features, output_count)
    return network  # type: ignore[no-any-return]


@contextmanager
def _wrap_import_errors(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"{name} requires the package {error.name}, which is not installed."
        raise UsageError(message, remedy="In your clone of painbench, run: pip install '.[vision]'") from error


@contextmanager
def _wrap_weight_errors(
    name: str, *, pretrained: bool, weights: Path | None, weights_source: str | None
) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each HTTP client and file format has its own exception types
        if not pretrained:
            raise
        if weights:
            message = f"Cannot load weights={weights} into {name}."
        else:
            message = f"Cannot download the pretrained weights of {name}."
        error_text = " ".join(str(error).split())
        reason = f"{type(error).__name__}: {error_text:.160}"
        source = weights_source or "its weights"
        remedy = f"On a machine with internet access, download {source}, and add the option weights=FILE."
        raise UsageError(message, reason, remedy) from error
