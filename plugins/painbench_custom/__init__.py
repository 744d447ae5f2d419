"""The datasets `table` and `manifest`, which read a user's own files."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from annotated_types import Interval

from painbench import Dataset, Task, hookimpl

if TYPE_CHECKING:
    from painbench import Samples, Source

ChannelKind = Literal["eda", "ecg", "emg", "eeg", "respiration", "temperature", "heart-rate", "other"]
PositiveFloat = Annotated[float, Interval(gt=0, le=1_000_000)]


@dataclass(frozen=True)
class TableRequest:
    """The source and options of the dataset `table`."""

    source: Source
    subject: str
    label: str
    trial: str | None
    classes: tuple[str, ...]
    features: tuple[str, ...]
    drop: tuple[str, ...]
    decimal: Literal["point", "comma"] | None


def _open_table(
    source: Source,
    *,
    subject: str,
    label: str,
    trial: str | None = None,
    classes: tuple[str, ...] = (),
    features: tuple[str, ...] = (),
    drop: tuple[str, ...] = (),
    decimal: Literal["point", "comma"] | None = None,
) -> TableRequest:
    return TableRequest(
        source=source,
        subject=subject,
        label=label,
        trial=trial,
        classes=classes,
        features=features,
        drop=drop,
        decimal=decimal,
    )


def _load_table(is_regression: bool, request: TableRequest) -> Samples:
    from painbench_custom.table import load_samples

    return load_samples(request, is_regression=is_regression)


@dataclass(frozen=True)
class SignalOptions:
    rate: float | None = None
    channels: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    window: float | None = None
    stride: float | None = None
    header: bool = True


@dataclass(frozen=True)
class ManifestRequest:
    """The source and options of the dataset `manifest`."""

    source: Source
    subject: str
    label: str
    trial: str | None
    classes: tuple[str, ...]
    decimal: Literal["point", "comma"] | None
    signals: SignalOptions


def _open_manifest(
    source: Source,
    *,
    subject: str = "subject",
    label: str = "label",
    trial: str | None = None,
    classes: tuple[str, ...] = (),
    rate: PositiveFloat | None = None,
    channels: tuple[str, ...] = (),
    kinds: tuple[ChannelKind, ...] = (),
    window: PositiveFloat | None = None,
    stride: PositiveFloat | None = None,
    header: bool = True,
    decimal: Literal["point", "comma"] | None = None,
) -> ManifestRequest:
    signals = SignalOptions(rate=rate, channels=channels, kinds=kinds, window=window, stride=stride, header=header)
    return ManifestRequest(
        source=source, subject=subject, label=label, trial=trial, classes=classes, decimal=decimal, signals=signals
    )


def _load_manifest(is_regression: bool, request: ManifestRequest) -> Samples:
    from painbench_custom.manifest import load_samples

    return load_samples(request, is_regression=is_regression)


@hookimpl
def painbench_datasets() -> list[Dataset]:
    return [
        Dataset(
            "table",
            [
                Task("classes", partial(_load_table, False), "The label column holds classes."),
                Task("regression", partial(_load_table, True), "The label column holds numbers.", kind="regression"),
            ],
            "Your own table of features: CSV, TSV, Parquet or xlsx.",
            title="Feature table",
            access="It is one file with a row per sample: a subject, a label and numeric features.",
            notes=["The features were computed outside painbench, which cannot verify that no test data was used."],
            lineup=[(None, "logistic"), (None, "rbf-svm"), (None, "random-forest")],
            open=_open_table,
        ),
        Dataset(
            "manifest",
            [
                Task("classes", partial(_load_manifest, False), "The label column holds classes."),
                Task("regression", partial(_load_manifest, True), "The label column holds numbers.", kind="regression"),
            ],
            "Your own images or signal files, listed in a table.",
            title="Own recordings",
            access="It is a table with the columns file, subject and label, and a row per image or signal file.",
            notes=["Subjects and trials come from the manifest: painbench cannot detect one person with two IDs."],
            lineup=[
                ("hog", "logistic"),
                ("pixels:size=16", "knn"),
                ("statistical", "logistic"),
                ("statistical", "random-forest"),
            ],
            open=_open_manifest,
        ),
    ]
