"""Finds images that are re-encoded or slightly shifted duplicates of each other.

Perceptual hashes match different people in uniform portraits. So low-frequency spectra only select candidate pairs,
and each candidate pair is then aligned and correlated.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft2
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from painbench import Array

IMAGE_SIZE = 64
MAX_SHIFT = 3  # pixels, in each direction
MARGIN = 6  # pixels that are not compared, because a shift changes the border
FREQUENCY_COUNT = 8
CANDIDATES_PER_IMAGE = 3
BATCH_SIZE = 256
PAIR_BATCH_SIZE = 32  # small enough to fit in the CPU cache

_SHIFT_COUNT = 2 * MAX_SHIFT + 1
_QUARTER_PIXEL_INTERPOLATION = CubicSpline(range(_SHIFT_COUNT), np.eye(_SHIFT_COUNT))(np.arange(8 * MAX_SHIFT + 1) / 4)
_NARROW_BLUR = gaussian_filter1d(np.eye(IMAGE_SIZE, dtype=np.float32), sigma=1, axis=0)
_WIDE_BLUR = gaussian_filter1d(np.eye(IMAGE_SIZE, dtype=np.float32), sigma=3, axis=0)


def find_near_duplicates(images: Array, groupings: Sequence[Array], min_correlation: float) -> Array:
    """Return [pairs, 2] indices of images whose band-pass correlation after alignment is at least `min_correlation`.

    `images` is greyscale, [images, IMAGE_SIZE, IMAGE_SIZE]. Each of `groupings` (trials, subjects) adds a search
    outside an image's own group. Otherwise adjacent frames would displace a duplicate in another group.
    """
    if len(images) < 2:
        return np.empty((0, 2), dtype=int)
    filtered_images = np.empty(images.shape, np.float16)
    spectra = []
    for start in range(0, len(images), BATCH_SIZE):
        batch = _normalize_images(images[start : start + BATCH_SIZE])
        filtered_images[start : start + BATCH_SIZE] = _apply_band_pass(batch)
        spectra.append(_compute_spectra(batch))

    candidates = _find_candidate_pairs(np.concatenate(spectra), groupings)
    correlations = []
    for pairs in np.array_split(candidates, len(candidates) // PAIR_BATCH_SIZE + 1):
        first_images, second_images = filtered_images[pairs.T].astype(np.float32)
        correlations.append(_compute_aligned_correlations(first_images, second_images))
    duplicate_pairs: Array = candidates[np.concatenate(correlations) >= min_correlation]
    return duplicate_pairs


def _apply_band_pass(images: Array) -> Array:
    """Remove the highest frequencies, which encoding changes, and the lowest, which all portraits share."""
    return _normalize_images(_NARROW_BLUR @ images @ _NARROW_BLUR.T - _WIDE_BLUR @ images @ _WIDE_BLUR.T)


def _compute_spectra(images: Array) -> Array:
    """Return the magnitudes of the low frequencies. Unlike a thumbnail, they are almost invariant to shifts."""
    row_frequencies = np.r_[:FREQUENCY_COUNT, -FREQUENCY_COUNT:0]
    column_frequencies = np.arange(FREQUENCY_COUNT)
    window = np.outer(np.hanning(IMAGE_SIZE), np.hanning(IMAGE_SIZE)).astype(np.float32)
    magnitudes = abs(rfft2(images * window)[:, row_frequencies, :FREQUENCY_COUNT])
    weighted_magnitudes = magnitudes * np.hypot(row_frequencies[:, None], column_frequencies)
    return _normalize_images(np.sqrt(weighted_magnitudes, dtype=np.float32)).reshape(len(images), -1)


def _find_candidate_pairs(spectra: Array, groupings: Sequence[Array]) -> Array:
    """Pair each image with its nearest neighbours. Only one batch of similarities is in memory at a time."""
    image_count = len(spectra)
    candidates = []
    for start in range(0, image_count, BATCH_SIZE):
        indices = np.arange(start, min(start + BATCH_SIZE, image_count))
        batch_rows = indices - start
        similarities = spectra[indices] @ spectra.T
        for group_codes in (np.arange(image_count), *groupings):
            np.putmask(similarities, group_codes[indices, None] == group_codes, -np.inf)
            for _ in range(CANDIDATES_PER_IMAGE):
                neighbours = similarities.argmax(axis=1)
                has_neighbour = np.isfinite(similarities[batch_rows, neighbours])
                candidates.append(np.column_stack([indices, neighbours])[has_neighbour])
                similarities[batch_rows, neighbours] = -np.inf
    return np.unique(np.sort(np.concatenate(candidates), axis=1), axis=0)


def _compute_aligned_correlations(first_images: Array, second_images: Array) -> Array:
    """Return, for each pair, the maximum over shifts of the correlation with the centre of the first image."""
    templates = _normalize_images(first_images[:, MARGIN:-MARGIN, MARGIN:-MARGIN])
    # Band-pass filtered images have a mean of about 0, so the windows need no centring.
    window_norms = np.sqrt(_cross_correlate(np.ones_like(templates[:1]), second_images**2).clip(1e-6))
    correlations = _cross_correlate(templates, second_images) / window_norms
    interpolated = _QUARTER_PIXEL_INTERPOLATION @ correlations @ _QUARTER_PIXEL_INTERPOLATION.T
    max_correlations: Array = interpolated.max(axis=(1, 2))
    return max_correlations


def _cross_correlate(templates: Array, images: Array) -> Array:
    """Return [pairs, row shift, column shift]. In a flattened image, each shift is a dot product at an offset."""
    template_size = IMAGE_SIZE - 2 * MARGIN
    window_length = (template_size - 1) * IMAGE_SIZE + template_size
    padded_templates = np.pad(templates, [(0, 0), (0, 0), (0, 2 * MARGIN)])
    flat_templates = padded_templates.reshape(-1, 1, 1, template_size * IMAGE_SIZE)[..., :window_length]
    windows = sliding_window_view(images.reshape(len(images), -1), window_length, axis=1)
    window_grid = windows[:, : 2 * MARGIN * IMAGE_SIZE].reshape(len(images), 2 * MARGIN, IMAGE_SIZE, window_length)
    shifts = slice(MARGIN - MAX_SHIFT, MARGIN + MAX_SHIFT + 1)
    dot_products: Array = np.vecdot(window_grid[:, shifts, shifts], flat_templates)
    return dot_products


def _normalize_images(images: Array) -> Array:
    """Scale each image to a mean of 0 and, unless it is constant, a norm of 1."""
    centred = images - images.mean(axis=(1, 2), keepdims=True, dtype=np.float32)
    norms = np.sqrt(np.einsum("nij,nij->n", centred, centred)).clip(1e-4)
    normalized: Array = centred / norms[:, None, None]
    return normalized
