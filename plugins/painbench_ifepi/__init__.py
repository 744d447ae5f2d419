"""IFEPI: Infant Facial Expressions of Pain Intensity."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from annotated_types import Interval

from painbench import Analysis, Dataset, Section, Task, hookimpl
from painbench_ifepi.published import PUBLISHED

if TYPE_CHECKING:
    from painbench import Request, Samples, Session, Source
    from painbench_ifepi.loading import Frames


def _open_dataset(
    source: Source, *, subject: re.Pattern[str] | None = None, clip: re.Pattern[str] | None = None
) -> Frames:
    from painbench_ifepi.loading import read_frames

    return read_frames(source, patterns={"subject": subject, "clip": clip})


def _synthesize_dataset(directory: Path, subjects: int | None, full: bool) -> None:
    from painbench_ifepi.synthetic import write_dataset

    write_dataset(directory, subject_count=subjects, full=full)


def _load_four_level_task(frames: Frames) -> Samples:
    return frames.build_samples(binary=False)


def _load_pain_task(frames: Frames) -> Samples:
    return frames.build_samples(binary=True)


def _analyze_agreement(
    session: Session,
    request: Request,
    *,
    image: str = "image",
    raters: tuple[str, ...] = (),
    threshold: Annotated[float, Interval(ge=0, le=1)] = 0.61,
    measure: Literal["kappa", "pairs"] = "kappa",
    save: bool = False,
) -> Iterator[Section]:
    from painbench_ifepi.agreement import build_sections

    return build_sections(
        session, request, image_column=image, raters=raters, threshold=threshold, measure=measure, save=save
    )


@hookimpl
def painbench_analyses() -> list[Analysis]:
    summary = "Inter-rater agreement of NFCS scores, and the images that an agreement threshold keeps."
    return [Analysis("agreement", _analyze_agreement, summary)]


@hookimpl
def painbench_datasets() -> list[Dataset]:
    return [
        Dataset(
            "ifepi",
            [
                Task("four-level", _load_four_level_task, "Classify pain as none, mild, moderate or severe."),
                Task("pain", _load_pain_task, "Classify no pain against pain of any level."),
            ],
            "25,000 frames from phone videos of 120 infants, at four levels of pain.",
            title="IFEPI",
            citation="A comprehensive dataset of Infant Facial Expressions of Pain Intensity, PeerJ Computer Science.",
            access="It is reportedly at zenodo.org/records/14011791; check its licence there. painbench requires one "
            "image directory per class, zipped or not, and subjects.csv to hold out infants.",
            notes=[
                "The labels are observers' ratings of the face (NFCS). The dataset excludes frames on which the "
                "observers disagreed, so it is easier than unfiltered video.",
                "The directory layout is unconfirmed. Subject and clip IDs are supplied by the user.",
            ],
            lineup=[("hog", "logistic"), ("pixels:size=16", "knn")],
            published=PUBLISHED,
            open=_open_dataset,
            synthesize=_synthesize_dataset,
        )
    ]
