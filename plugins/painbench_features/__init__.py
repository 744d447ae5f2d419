"""The built-in featurizers. Each imports its implementation when called, so that listing them stays fast."""

from typing import TYPE_CHECKING, Annotated

from annotated_types import Interval

from painbench import Featurizer, hookimpl

if TYPE_CHECKING:
    from painbench import Images, Landmarks, Signals, Table

PixelCount = Annotated[int, Interval(ge=4, le=512)]


def _extract_statistical(signals: Signals) -> Table:
    from painbench_features.statistical import extract_features

    return extract_features(signals)


def _extract_autonomic(signals: Signals) -> Table:
    from painbench_features.autonomic import extract_features

    return extract_features(signals)


def _extract_campbell(signals: Signals) -> Table:
    from painbench_features.campbell import extract_features

    return extract_features(signals)


def _extract_pixels(images: Images, *, size: PixelCount = 64) -> Table:
    from painbench_features.images import extract_pixels

    return extract_pixels(images, size)


def _extract_hog(images: Images, *, size: PixelCount = 128, cell: PixelCount = 16) -> Table:
    from painbench_features.images import extract_hog

    return extract_hog(images, size, cell)


def _extract_geometry(landmarks: Landmarks) -> Table:
    from painbench_features.geometry import extract_features

    return extract_features(landmarks)


@hookimpl
def painbench_featurizers() -> list[Featurizer]:
    return [
        Featurizer(
            "statistical",
            _extract_statistical,
            "signals",
            "Max, min, mean, median, variance and range of each channel and of its first and second differences.",
        ),
        Featurizer(
            "autonomic",
            _extract_autonomic,
            "signals",
            "Heart rate and its variability, tonic and phasic skin conductance, and respiration, by channel kind.",
        ),
        Featurizer(
            "campbell",
            _extract_campbell,
            "signals",
            "Amplitude, spectral and entropy features of EMG and skin conductance, and RR intervals (Campbell 2019).",
        ),
        Featurizer(
            "pixels", _extract_pixels, "images", "The image as square RGB pixels; flattened for tabular models."
        ),
        Featurizer("hog", _extract_hog, "images", "Histograms of oriented gradients of the grayscale image."),
        Featurizer(
            "geometry",
            _extract_geometry,
            "landmarks",
            "Face landmarks normalized for translation, scale and rotation, with brow, eye and mouth distances.",
        ),
    ]
