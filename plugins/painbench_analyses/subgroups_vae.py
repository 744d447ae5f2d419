"""A variational autoencoder with a diagonal Gaussian posterior. It receives no labels and no identifiers."""

from dataclasses import dataclass
from math import ceil

import numpy as np
import torch
from torch import Tensor, nn

from painbench import Array, UsageError
from painbench.toolkit.hardware import full_precision
from painbench.toolkit.training import Schedule, infer, measure, seeded, train

HIDDEN_SIZE = 128
BATCH_SIZE = 128
INFERENCE_BATCH_SIZE = 1024
MAX_INPUT_VALUES = 200_000_000
DECODER_VARIANCE = 0.25
"""At 1, the variance of the inputs, the loss would not reward encoding a few uncorrelated inputs."""


@dataclass(frozen=True)
class Encoding:
    codes: Array
    """[rows, latent_size]: the posterior means, in standard deviations of the prior."""
    explained_variance: float
    """The fraction of the input variance that is reconstructed, on the training rows."""


def compute_vae_encoding(values: Array, *, latent_size: int, step_count: int, seed: int, device: str) -> Encoding:
    if values.size > MAX_INPUT_VALUES:
        raise UsageError(
            f"{len(values):,} samples of {values.shape[1]:,} inputs exceed the limit of {MAX_INPUT_VALUES:,} values.",
            "The VAE keeps all inputs in memory.",
            "Choose --features with fewer columns.",
        )
    hardware = full_precision(device)
    inputs = torch.from_numpy(_scale_robustly(values))
    row_count, input_size = inputs.shape
    with seeded(seed):
        encoder = _build_mlp(input_size, 2 * latent_size)
        decoder = _build_mlp(latent_size, input_size)
        network = nn.ModuleList([encoder, decoder])

        def compute_loss(rows: Array) -> dict[str, Tensor]:
            batch = inputs[rows].to(hardware.device)
            mean, log_variance = encoder(batch).chunk(2, dim=1)
            latent_sample = mean + torch.randn_like(mean) * (log_variance / 2).exp()
            squared_error = (decoder(latent_sample) - batch).square().sum(dim=1).mean()
            kl_divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(dim=1).mean() / 2
            return {"loss": squared_error / (2 * DECODER_VARIANCE) + kl_divergence, "error": squared_error}

        def compute_posterior_mean(rows: Array) -> Tensor:
            parameters: Tensor = encoder(inputs[rows].to(hardware.device))
            return parameters[:, :latent_size]

        all_rows = np.arange(row_count)
        steps_per_epoch = ceil(row_count / BATCH_SIZE)
        schedule = Schedule(epochs=ceil(step_count / steps_per_epoch), batch=BATCH_SIZE, rate=2e-3)
        train(network, compute_loss, all_rows, None, schedule, hardware)
        reconstruction_error = measure(network, compute_loss, all_rows, INFERENCE_BATCH_SIZE, hardware)["error"]
        codes = infer(compute_posterior_mean, row_count, INFERENCE_BATCH_SIZE, hardware)
    total_variance = float(inputs.var(dim=0, correction=0).sum())
    return Encoding(codes, explained_variance=1 - reconstruction_error / total_variance)


def _build_mlp(input_size: int, output_size: int) -> nn.Module:
    return nn.Sequential(nn.Linear(input_size, HIDDEN_SIZE), nn.SiLU(), nn.Linear(HIDDEN_SIZE, output_size))


def _scale_robustly(values: Array) -> Array:
    """Return the non-constant columns at about unit scale. Outliers are compressed, and NaN becomes the median."""
    is_varying = np.fmax.reduce(values) > np.fmin.reduce(values)
    if not is_varying.any():
        message = "Every input is constant across samples."
        raise UsageError(message, remedy="Check the data, or choose other --features.")
    scaled = values[:, is_varying]
    scaled -= np.nanmedian(scaled, axis=0)
    scaled /= np.nanmean(np.abs(scaled), axis=0)
    return np.nan_to_num(np.arcsinh(scaled, dtype=np.float32), copy=False)
