"""The MAHNOB-HCI database of responses to emotional film clips."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from annotated_types import Interval, MinLen

from painbench import Dataset, Task, hookimpl
from painbench_mahnob.constants import ChannelName
from painbench_mahnob.published import PUBLISHED_SCORES

if TYPE_CHECKING:
    from painbench import Samples, Source
    from painbench_mahnob.loading import Recordings

Channels = Annotated[tuple[ChannelName, ...], MinLen(1)]
Seconds = Annotated[int, Interval(ge=1, le=117)]  # the longest clip
Rating = Annotated[int, Interval(ge=2, le=9)]
DEFAULT_WINDOW_SECONDS = 10


def _open_recordings(source: Source, *, channels: Channels = ("ecg", "gsr", "resp", "temp")) -> Recordings:
    from painbench_mahnob.loading import Recordings

    return Recordings.from_source(source, channels)


def _synthesize_dataset(directory: Path, subject_count: int | None, full: bool) -> None:
    from painbench_mahnob.synthetic import write_dataset

    write_dataset(directory, subject_count=subject_count, full=full)


def _load_rating_task(
    scale: str, recordings: Recordings, *, high: Rating = 5, window: Seconds = DEFAULT_WINDOW_SECONDS
) -> Samples:
    return recordings.build_rating_samples(scale, min_high_rating=high, window_seconds=window)


def _load_keyword_task(scale: str, recordings: Recordings, *, window: Seconds = DEFAULT_WINDOW_SECONDS) -> Samples:
    return recordings.build_keyword_samples(scale, window_seconds=window)


def _load_unlabelled_task(recordings: Recordings, *, window: Seconds = DEFAULT_WINDOW_SECONDS) -> Samples:
    return recordings.build_unlabelled_samples(window_seconds=window)


TASKS = [
    Task("valence", partial(_load_rating_task, "valence"), "Classify the subject's valence rating as low or high."),
    Task("arousal", partial(_load_rating_task, "arousal"), "Classify the subject's arousal rating as low or high."),
    Task(
        "valence-3",
        partial(_load_keyword_task, "valence"),
        "Classify the subject's emotion keyword as unpleasant, neutral or pleasant.",
    ),
    Task(
        "arousal-3",
        partial(_load_keyword_task, "arousal"),
        "Classify the subject's emotion keyword as calm, medium or excited.",
    ),
    Task(
        "emotion", partial(_load_keyword_task, "keyword"), "Predict which of nine emotion keywords the subject chose."
    ),
    Task(
        "unlabelled", _load_unlabelled_task, "Every period of every recording, rated or not, for analyses.", kind=None
    ),
]


@hookimpl
def painbench_datasets() -> list[Dataset]:
    return [
        Dataset(
            "mahnob",
            TASKS,
            "ECG, skin conductance, respiration, temperature and EEG of adults who watch film clips and rate them.",
            title="MAHNOB-HCI",
            citation="Soleymani et al. 2012, IEEE Trans. Affective Computing 3(1), doi:10.1109/T-AFFC.2011.25.",
            access="It requires a signed agreement; mahnob-db.eu has been reported down, so write to the authors of "
            "doi:10.1109/T-AFFC.2011.25. painbench needs the directory Sessions, zipped or not.",
            notes=[
                "The labels are self-reported emotions, not pain. Each window has the label of its clip.",
                "Ratings range from 1 to 9, and high=N counts N or more as high. Papers use both 5 and 6.",
                "All subjects watched the same 20 clips, so holding out subjects does not hold out clips.",
            ],
            lineup=[
                ("autonomic", "logistic"),
                ("autonomic", "lda"),
                ("autonomic", "random-forest"),
                ("statistical", "logistic"),
            ],
            published=PUBLISHED_SCORES,
            open=_open_recordings,
            synthesize=_synthesize_dataset,
        )
    ]
