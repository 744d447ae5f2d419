"""Load the windows of all recordings, with the labels of each task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, get_args

import numpy as np
import pandas as pd

from painbench import Array, Channel, DataError, Samples, Signals, Source, Target, counted
from painbench_mahnob.constants import (
    ELECTRODES,
    EMOTIONS,
    PERIPHERAL_CHANNEL_KINDS,
    RATED_TRIAL_COUNT,
    SAMPLING_RATE,
    SUBJECTS,
    THREE_CLASSES,
    ChannelName,
)
from painbench_mahnob.layout import find_sessions
from painbench_mahnob.windows import PERIODS, read_windows

_SESSION_COLUMNS = ["subject", "recording", "clip", "tag", "tag_valence", "valence", "arousal", "keyword"]
_CHANNEL_KINDS = PERIPHERAL_CHANNEL_KINDS | dict.fromkeys(ELECTRODES, "eeg")


@dataclass(frozen=True)
class Recordings:
    source: Source
    sessions: pd.DataFrame
    """The sessions that have a BDF file."""
    channels: Sequence[str]
    exclusion_counts: dict[str, int]

    @classmethod
    def from_source(cls, source: Source, channels: Sequence[str]) -> Self:
        sessions = find_sessions(source)
        is_rated = sessions["recording"] == "rated"
        has_bdf = sessions["bdf_file"].notna()
        _report_missing_bdf_files(source, sessions[is_rated & ~has_bdf])
        _report_unexpected_counts(source, sessions[is_rated])
        is_stimulus = sessions["is_stimulus"][~is_rated & ~has_bdf]
        return cls(
            source=source,
            sessions=sessions[has_bdf],
            channels=[name for name in get_args(ChannelName) if name in channels],
            exclusion_counts={
                "stimulus sessions without ratings or signals": int(is_stimulus.sum()),
                "other sessions without signals": int((~is_stimulus).sum()),
            },
        )

    def build_rating_samples(self, scale: str, *, min_high_rating: int, window_seconds: int) -> Samples:
        samples = self._load_rated_windows(window_seconds)
        is_high = (samples.index[scale] >= min_high_rating).to_numpy()
        return _attach_target(samples, Target(is_high, ("low", "high"), ordered=True))

    def build_keyword_samples(self, scale: str, *, window_seconds: int) -> Samples:
        """Label each window with the field `scale` of its `Emotion`."""
        samples = self._load_rated_windows(window_seconds)
        classes_by_keyword = {emotion.keyword: getattr(emotion, scale) for emotion in EMOTIONS.values()}
        labels = samples.index["keyword"].map(classes_by_keyword)
        classes = THREE_CLASSES.get(scale, tuple(classes_by_keyword))
        return _attach_target(samples, Target.of_classes(labels, classes, ordered=scale in THREE_CLASSES))

    def build_unlabelled_samples(self, *, window_seconds: int) -> Samples:
        return self._load_windows(self.sessions, window_seconds, stimulus_only=False)

    def _load_rated_windows(self, window_seconds: int) -> Samples:
        rated_sessions = self.sessions[self.sessions["recording"] == "rated"]
        samples = self._load_windows(rated_sessions, window_seconds, stimulus_only=True)
        trial_indices = samples.index.groupby("subject")["trial"].transform(lambda trials: trials.factorize()[0])
        return replace(
            samples,
            index=samples.index.assign(turn=trial_indices),
            totals={"subjects": len(SUBJECTS), "trials": RATED_TRIAL_COUNT},
            clock="turn",
        )

    def _load_windows(self, sessions: pd.DataFrame, window_seconds: int, *, stimulus_only: bool) -> Samples:
        if sessions.empty:
            description = "rated session" if stimulus_only else "session"
            raise DataError(
                f"{self.source.path} has no {description} with a BDF file.",
                remedy="Obtain the emotion elicitation sessions, including their physiological signals.",
            )
        read_file = partial(
            read_windows, channels=self.channels, window_seconds=window_seconds, stimulus_only=stimulus_only
        )
        readable_files, arrays = self.source.read_each(sessions["bdf_file"].tolist(), read_file)

        notes = []
        faulty_count = int(arrays["is_faulty"].sum())
        if faulty_count:
            notes.append(f"Included {counted(faulty_count, 'window')} in which a channel is constant or incomplete.")
        channels = [
            Channel(name, kind, SAMPLING_RATE, arrays[name]) for name, kind in _CHANNEL_KINDS.items() if name in arrays
        ]
        signals = Signals(channels, description="+".join(self.channels), notes=notes)
        exclusion_counts = self.exclusion_counts | {
            "recordings without ratings": len(self.sessions) - len(sessions),
            "recordings without a complete window": int((arrays["window_count"] == 0).sum()),
            "windows that overlap the zero padding": int(arrays["padded_window_count"].sum()),
            "seconds in segments shorter than a window": round(arrays["remainder_seconds"].sum()),
        }
        index = _build_index(sessions[sessions["bdf_file"].isin(readable_files)], arrays, window_seconds)
        return Samples(index, None, [signals], left_out=exclusion_counts)


def _report_missing_bdf_files(source: Source, sessions: pd.DataFrame) -> None:
    for xml_file, bdf_filename in zip(sessions["xml_file"], sessions["bdf_filename"], strict=True):
        if bdf_filename:
            message = f"{xml_file} has ratings, but {bdf_filename} is missing from its directory."
        else:
            message = f"{xml_file} has ratings, but references no BDF file."
        source.unreadable(DataError(message, remedy="Obtain this session again, including its physiological signals."))


def _report_unexpected_counts(source: Source, rated_sessions: pd.DataFrame) -> None:
    trial_count = len(rated_sessions)
    subject_count = rated_sessions["subject"].nunique()
    is_expected = trial_count == RATED_TRIAL_COUNT and subject_count == len(SUBJECTS)
    if not is_expected and not source.synthetic:
        source.note(
            f"Found {counted(trial_count, 'rated trial')} of {counted(subject_count, 'subject')}; "
            f"expected {RATED_TRIAL_COUNT} rated trials of {len(SUBJECTS)} subjects."
        )


def _build_index(sessions: pd.DataFrame, arrays: dict[str, Array], window_seconds: int) -> pd.DataFrame:
    rows = sessions.loc[sessions.index.repeat(arrays["window_count"])]
    sample_names = [
        f"{session_id}/{start:g}..{start + window_seconds:g}"
        for session_id, start in zip(rows["session"], arrays["start"], strict=True)
    ]
    return rows[_SESSION_COLUMNS].assign(
        sample=sample_names,
        trial=rows["session"],
        period=np.take(PERIODS, arrays["period"]),
        start=arrays["start"],
    )


def _attach_target(samples: Samples, target: Target) -> Samples:
    index = samples.index.drop(columns="stratum")  # so that the strata are recomputed from the labels
    return replace(samples, index=index, target=target)
