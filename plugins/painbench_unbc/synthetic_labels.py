"""Generates synthetic labels with the published distributions of the real labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from painbench import Array, digest

PAIN_FREE_SUBJECT = "mg101"
# For PSPI 6 and above, only the total frame count of 653 is published.
_FRAME_COUNTS_BY_PSPI = (40_029, 2_909, 2_351, 1_412, 802, 242, 230, 130, 90, 65, 50, 35, 25, 15, 8, 5)
_SEQUENCE_COUNTS_BY_VAS = (35, 42, 24, 20, 21, 11, 11, 6, 18, 10, 2)
_SEQUENCE_COUNTS_BY_OPR = (92, 25, 26, 34, 16, 7)


@dataclass(frozen=True)
class SequenceLabels:
    pspi: Array
    vas: int
    opr: int


def create_rng(*keys: str) -> np.random.RandomState:
    return np.random.RandomState(int(digest(*keys)[:8], 16))  # RandomState's stream is stable across NumPy versions


def generate_smooth_noise(rng: np.random.RandomState, length: int, knot_spacing: int = 25) -> Array:
    """Return standard normal values, drawn every `knot_spacing` frames and linearly interpolated."""
    knots = rng.standard_normal(length // knot_spacing + 2)
    return np.interp(np.arange(length) / knot_spacing, np.arange(len(knots)), knots)


def generate_labels(lengths: Mapping[str, int]) -> dict[str, SequenceLabels]:
    """Return the labels of each sequence, given its number of frames."""
    first_affected_sequences: dict[str, str] = {}
    for sequence in lengths:
        if not sequence.endswith("unaff"):
            first_affected_sequences.setdefault(sequence[:5], sequence)
    latent_pain = np.concatenate(
        [
            _generate_latent_pain(sequence, length, force_episode=sequence in first_affected_sequences.values())
            for sequence, length in lengths.items()
        ]
    )
    pspi = np.where(latent_pain > 0, _quantize_by_rank(latent_pain, _FRAME_COUNTS_BY_PSPI), 0)
    sequence_ends = np.cumsum(list(lengths.values()))
    pspi_by_sequence = np.split(pspi, sequence_ends[:-1])

    peaks = np.array([sequence_pspi.max() for sequence_pspi in pspi_by_sequence])
    subject_bias = np.array([create_rng(sequence[:5], "stoicism").normal() for sequence in lengths])
    rating_noise = np.array([create_rng(sequence, "ratings").normal(size=2) for sequence in lengths])
    patient_noise, observer_noise = rating_noise.T
    vas = _quantize_by_rank(peaks + 2.2 * (subject_bias + patient_noise), _SEQUENCE_COUNTS_BY_VAS)
    opr = _quantize_by_rank(peaks + 2.0 * observer_noise, _SEQUENCE_COUNTS_BY_OPR)
    return {
        sequence: SequenceLabels(pspi=pspi_by_sequence[index], vas=vas[index], opr=opr[index])
        for index, sequence in enumerate(lengths)
    }


def _generate_latent_pain(sequence: str, length: int, *, force_episode: bool) -> Array:
    """Return each frame's pain on an arbitrary scale: zero, or one episode that rises, holds and decays."""
    if sequence.startswith(PAIN_FREE_SUBJECT):
        return np.zeros(length)
    rng = create_rng(sequence, "pain")
    episode_probability = 0.1 if sequence.endswith("unaff") else 0.8
    has_episode = force_episode or rng.uniform() < episode_probability
    if not has_episode:
        return np.zeros(length)

    onset = rng.uniform(0.1, 0.45) * length
    rise_duration = rng.uniform(20, 40)
    hold_duration = rng.uniform(0.05, 0.35) * length
    decay_duration = 25
    amplitude = rng.lognormal(0, 0.45) * (0.5 + episode_probability)
    if force_episode:
        amplitude = max(amplitude, 1.2)
    breakpoints = np.cumsum([onset, rise_duration, hold_duration, decay_duration])
    envelope: Array = np.interp(np.arange(length), breakpoints, [0, amplitude, amplitude, 0])
    return envelope * np.exp(0.15 * generate_smooth_noise(rng, length))


def _quantize_by_rank(values: Array, level_counts: Sequence[int]) -> Array:
    """Map `values` monotonically to levels whose frequencies are proportional to `level_counts`."""
    ranks = values.argsort(kind="stable").argsort()
    cumulative_fractions = np.cumsum(level_counts) / sum(level_counts)
    return np.searchsorted(cumulative_fractions, (ranks + 0.5) / len(values))
