"""The UNBC-McMaster Shoulder Pain Expression Archive."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from annotated_types import Interval, MinLen

from painbench import Analysis, Dataset, Section, Slice, Task, hookimpl
from painbench_unbc.constants import MAX_SCORES, LabelSource, WindowRule
from painbench_unbc.published import PUBLISHED

if TYPE_CHECKING:
    from painbench import Request, Samples, Session, Source
    from painbench_unbc.sampling import Sampler

Threshold = Annotated[int, Interval(ge=1, le=MAX_SCORES["pspi"])]
FrameCount = Annotated[int, Interval(ge=1, le=10_000)]


def _open_dataset(source: Source, *, labels: LabelSource = "pspi") -> Sampler:
    from painbench_unbc.loading import read_archive
    from painbench_unbc.sampling import Sampler

    return Sampler(read_archive(source, labels))


def _synthesize_dataset(directory: Path, subjects: int | None, full: bool) -> None:
    from painbench_unbc.synthetic import write_dataset

    write_dataset(directory, subject_count=subjects, full=full)


def _load_window_task(
    sampler: Sampler,
    *,
    length: FrameCount = 32,
    stride: FrameCount = 16,
    threshold: Threshold = 1,
    rule: WindowRule = "max",
) -> Samples:
    return sampler.build_window_samples(length=length, stride=stride, threshold=threshold, rule=rule)


def _load_frame_task(sampler: Sampler, *, threshold: Threshold = 1) -> Samples:
    return sampler.build_level_samples({"no-pain": 0, "pain": threshold})


def _load_four_level_task(sampler: Sampler) -> Samples:
    return sampler.build_level_samples({"0": 0, "1": 1, "2": 2, "3+": 3})


def _load_six_level_task(sampler: Sampler) -> Samples:
    return sampler.build_level_samples({"0": 0, "1": 1, "2": 2, "3": 3, "4-5": 4, "6+": 6})


def _load_pspi_task(sampler: Sampler) -> Samples:
    return sampler.build_pspi_samples()


def _load_rating_task(scale: str, sampler: Sampler) -> Samples:
    return sampler.build_sequence_samples(scale)


# A model that responds to arm movement instead of pain also produces false alarms on the control limb.
_LIMB_SLICES = [
    Slice("False alarms: control limb", column="limb", value="unaff"),
    Slice("False alarms: painful limb", column="limb", value="aff"),
]

TASKS = [
    Task(
        "window",
        _load_window_task,
        "Detect pain in a window of frames: PSPI at or above the threshold in any frame (rule=max), "
        "or in at least half of the frames (rule=sustained).",
        primary="auc",
        slices=_LIMB_SLICES,
    ),
    Task(
        "frame",
        _load_frame_task,
        "Detect pain in one frame: PSPI at or above the threshold.",
        primary="auc",
        slices=_LIMB_SLICES,
    ),
    Task("four-level", _load_four_level_task, "Classify a frame into four PSPI levels."),
    Task("six-level", _load_six_level_task, "Classify a frame into six PSPI levels."),
    Task("pspi", _load_pspi_task, "Estimate a frame's PSPI, from 0 to 16.", kind="regression", primary="icc"),
    Task(
        "vas",
        partial(_load_rating_task, "vas"),
        "Estimate the patient's self-reported rating of a sequence, from 0 to 10.",
        kind="regression",
        primary="icc",
    ),
    Task(
        "opr",
        partial(_load_rating_task, "opr"),
        "Estimate a trained observer's rating of a sequence, from 0 to 5.",
        kind="regression",
        primary="icc",
    ),
]


@hookimpl
def painbench_datasets() -> list[Dataset]:
    return [
        Dataset(
            "unbc",
            TASKS,
            "Face video of 25 patients with shoulder pain who move the affected and the unaffected arm.",
            title="UNBC-McMaster",
            citation="Lucey et al. 2011, Painful data: the UNBC-McMaster shoulder pain expression archive database, "
            "IEEE FG.",
            access="The University of Pittsburgh distributes it under a signed agreement. painbench requires the "
            "directory that contains Frame_Labels, Sequence_Labels, AAM_landmarks and Images, zipped or not.",
            notes=[
                "PSPI measures facial expression, not perceived pain: a sequence's peak PSPI correlates with the "
                "patient's self-report at only r = 0.59.",
                "There is no standard PSPI threshold for pain, and scores at different thresholds are not comparable.",
            ],
            lineup=[
                ("geometry", "logistic"),
                ("geometry", "linear-svm"),
                ("geometry", "random-forest"),
                ("hog", "logistic"),
            ],
            published=PUBLISHED,
            open=_open_dataset,
            synthesize=_synthesize_dataset,
        )
    ]


def _analyze_episodes(
    session: Session,
    request: Request,
    *,
    threshold: Threshold = 1,
    plateau: Annotated[float, Interval(gt=0, le=1)] = 0.75,
    top: Annotated[int, Interval(ge=1, le=24)] = 6,
) -> Iterator[Section]:
    from painbench_unbc.time_course import build_sections

    return build_sections(session, request, threshold=threshold, plateau=plateau, top_count=top)


def _analyze_thresholds(
    session: Session, request: Request, *, levels: Annotated[tuple[Threshold, ...], MinLen(1)] = (1, 2, 3, 4, 5)
) -> Iterator[Section]:
    from painbench_unbc.thresholds import build_sections

    return build_sections(session, request, thresholds=sorted(set(levels)))


def _analyze_self_report(session: Session, request: Request) -> Iterator[Section]:
    from painbench_unbc.self_report import build_sections

    return build_sections(session, request)


@hookimpl
def painbench_analyses() -> list[Analysis]:
    return [
        Analysis("episodes", _analyze_episodes, "Rise, hold and decay of pain episodes, and the PSPI distribution."),
        Analysis("thresholds", _analyze_thresholds, "Effect of the PSPI threshold on labels and model scores."),
        Analysis("self-report", _analyze_self_report, "Correlation of peak PSPI with patient and observer ratings."),
    ]
