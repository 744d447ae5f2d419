"""Conversion of model inputs to scaled tensors on the device, and image augmentation."""

import math
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from painbench._utils.types import Array
from painbench.core.inputs import Signals

# Limits on the subset from which `Scaler` estimates its statistics.
MAX_SCALER_VALUES = 2**22
MIN_SCALER_SAMPLES = 512
MAX_SCALER_IMAGE_SIZE = 32


class Rows(Protocol):
    """Samples that can be indexed with an array of integers: an array, or a lazy view of a memory-mapped file."""

    def __len__(self) -> int: ...

    def __getitem__(self, indices: Array, /) -> Array: ...


@dataclass(frozen=True)
class Scaler:
    """A callable that z-scores a batch along its last axis: features, channels or colors.

    Missing values are imputed with the mean.

    Attributes
    ----------
    mean : torch.Tensor
        The mean of each feature, on the device that batches are moved to.
    spread : torch.Tensor
        The standard deviation of each feature. Infinity sets a feature to 0.
    """

    mean: Tensor
    spread: Tensor

    @classmethod
    def from_rows(cls, rows: Rows, device: str) -> Self:
        """Estimate the mean and standard deviation from training samples.

        Parameters
        ----------
        rows : Rows
            The training samples. If they are large, a random subset of at least 512 is used.
        device : str
            The device that batches are moved to.

        Returns
        -------
        Scaler
            The fitted scaler.
        """
        values_per_sample = rows[np.arange(1)].size
        sample_count = max(MAX_SCALER_VALUES // values_per_sample, MIN_SCALER_SAMPLES)
        indices = np.random.RandomState(0).permutation(len(rows))[:sample_count]
        subset = rows[np.sort(indices)]
        if subset.ndim == 4:
            row_stride = math.ceil(subset.shape[1] / MAX_SCALER_IMAGE_SIZE)
            column_stride = math.ceil(subset.shape[2] / MAX_SCALER_IMAGE_SIZE)
            subset = subset[:, ::row_stride, ::column_stride]
        values = torch.tensor(subset.reshape(-1, subset.shape[-1]), dtype=torch.float64)
        mean = values.nanmean(dim=0).nan_to_num()
        std = (values - mean).square().nanmean(dim=0).sqrt()
        # The network learns nothing about a constant feature, so that feature is set to 0 at test time too.
        std = torch.where(std > 1e-6 * mean.abs(), std, math.inf)
        return cls(mean.float().to(device), std.float().to(device))

    def __call__(self, batch: Array) -> Tensor:
        """Move a batch to the device, and z-score it.

        Parameters
        ----------
        batch : ndarray
            The samples. Images have the shape ``(n, height, width, 3)``.

        Returns
        -------
        torch.Tensor
            The z-scores. Images have the shape ``(n, 3, height, width)`` and the channels-last memory format; other
            inputs keep their shape.
        """
        # uint8 is transferred unconverted, at a quarter of the size of float32.
        transfer_dtype = torch.uint8 if batch.dtype == np.uint8 else torch.float32
        values = torch.as_tensor(batch, dtype=transfer_dtype, device=self.mean.device)
        z_scores = (values - self.mean).div_(self.spread).nan_to_num_(nan=0, posinf=0, neginf=0)
        return z_scores.permute(0, 3, 1, 2) if z_scores.ndim == 4 else z_scores


def stacked(signals: Signals, *, centre: bool) -> Array:
    """Stack the channels of signals into one array, upsampling low-rate channels by linear interpolation.

    Parameters
    ----------
    signals : Signals
        The windows.
    centre : bool
        Whether to subtract each window's own channel means.

    Returns
    -------
    ndarray of shape (n_windows, n_steps, n_channels)
        The values as float32, with NaN for non-finite values.
    """
    step_count = max(channel.values.shape[1] for channel in signals.channels)
    output = torch.empty(len(signals), step_count, len(signals.channels))
    for channel_index, channel in enumerate(signals.channels):
        values = torch.tensor(channel.values, dtype=torch.float64)
        values.nan_to_num_(nan=math.nan, posinf=math.nan, neginf=math.nan)
        if centre:
            values -= values.nanmean(dim=1, keepdim=True)
        if values.shape[1] < step_count:
            values = functional.interpolate(values[:, None], step_count, mode="linear")[:, 0]
        output[..., channel_index] = values
    return output.numpy()


def distort(
    images: Tensor, *, degrees: float = 15, shift: float = 0.1, shear: float = 0.1, zoom: float = 0.1
) -> Tensor:
    """Augment a batch of square images with random affine transforms and horizontal flips.

    Each image is transformed with probability 0.5, and independently flipped with probability 0.5. Resampling blurs
    an image, so the untransformed half exposes the network to images as sharp as the test images. Areas outside the
    original image are filled with the nearest pixel.

    Parameters
    ----------
    images : torch.Tensor of shape (n, channels, size, size)
        The batch.
    degrees : float, default 15
        The maximum rotation.
    shift : float, default 0.1
        The maximum translation along each axis, as a fraction of the image size.
    shear : float, default 0.1
        The maximum horizontal shear factor.
    zoom : float, default 0.1
        The maximum relative change in scale.

    Returns
    -------
    torch.Tensor of shape (n, channels, size, size)
        The augmented batch, in the channels-last memory format.
    """
    max_translation = 2 * shift  # grid coordinates range from -1 to 1
    limits = torch.tensor([math.radians(degrees), max_translation, max_translation, shear, zoom, 1])
    parameters = (2 * torch.rand(len(images), len(limits)) - 1) * limits
    is_flip_only = torch.rand(len(images)) < 0.5
    parameters[is_flip_only, :-1] = 0
    angle, shift_x, shift_y, shear_factor, scale_change, flip_value = parameters.T
    scaled_cos = angle.cos() * (1 + scale_change)
    scaled_sin = angle.sin() * (1 + scale_change)
    flip_sign = torch.where(flip_value < 0, -1, 1)
    x_coefficients = [scaled_cos * flip_sign, shear_factor * scaled_cos - scaled_sin, shift_x]
    y_coefficients = [scaled_sin * flip_sign, shear_factor * scaled_sin + scaled_cos, shift_y]
    matrices = torch.stack([*x_coefficients, *y_coefficients], dim=1).view(-1, 2, 3)
    with torch.autocast(images.device.type, enabled=False):  # bfloat16 is too imprecise for pixel coordinates
        grid = functional.affine_grid(matrices.to(images), list(images.shape), align_corners=False)
        # Clamping is equivalent to padding_mode="border", which not every device supports.
        max_coordinate = 1 - 1 / images.shape[-1]
        grid.clamp_(-max_coordinate, max_coordinate)
        augmented = functional.grid_sample(images, grid, align_corners=False)
    return augmented.contiguous(memory_format=torch.channels_last)
