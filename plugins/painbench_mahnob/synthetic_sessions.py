"""Generate the subject, clip and ratings of each synthetic session. Only the counts and durations are real."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, count, islice
from typing import NamedTuple

import numpy as np

from painbench import Array
from painbench_mahnob.constants import CLIPS_BY_TAG, EMOTIONS, SUBJECTS, TAG_BY_CLIP


class _TypicalResponse(NamedTuple):
    valence: float
    arousal: float
    keywords: list[str]


DEFAULT_SUBJECT_COUNT = 6

_DURATION_BY_CLIP = {clip: seconds for clips in CLIPS_BY_TAG.values() for clip, seconds in clips.items()}
# Short clips that cover every tag.
_DEFAULT_CLIPS = ("58.avi", "79.avi", "90.avi", "69.avi", "earworm_f.avi", "107.avi", "55.avi", "dallas_f.avi")
# Trials without ratings or signals, by subject. The real 38 include those of subjects 3, 9 and 16; the rest is assumed.
_MISSING_TRIAL_COUNTS = {3: 3, 9: 6, 16: 4, 12: 20, 15: 5}
_RESPONSE_BY_TAG = {
    "amusement": _TypicalResponse(valence=6.5, arousal=4.8, keywords=["amusement", "amusement", "joy", "surprise"]),
    "joy": _TypicalResponse(valence=7.0, arousal=5.0, keywords=["joy", "joy", "amusement"]),
    "disgust": _TypicalResponse(valence=2.7, arousal=5.6, keywords=["disgust", "disgust", "surprise"]),
    "fear": _TypicalResponse(valence=3.2, arousal=6.6, keywords=["fear", "fear", "anxiety"]),
    "sadness": _TypicalResponse(valence=2.7, arousal=4.2, keywords=["sadness", "sadness", "anxiety", "anger"]),
    "neutral": _TypicalResponse(valence=4.8, arousal=2.2, keywords=["neutral"]),
}
_CODE_BY_KEYWORD = {emotion.keyword: code for code, emotion in EMOTIONS.items()}


@dataclass(frozen=True, kw_only=True)
class SessionSpec:
    subject: int
    cut_number: int
    """The attribute cutNr of session.xml."""
    clip: str | None
    duration_seconds: int = 0
    bdf_filename: str | None = None
    ratings: dict[str, int] = field(default_factory=dict)
    is_stimulus: bool = True

    @property
    def session_id(self) -> int:
        return 130 * (self.subject - 1) + self.cut_number


def generate_sessions(subject_count: int | None, *, full: bool) -> list[SessionSpec]:
    default_count = len(SUBJECTS) if full else DEFAULT_SUBJECT_COUNT
    all_subjects = chain(SUBJECTS, count(max(SUBJECTS) + 1))
    subjects = list(islice(all_subjects, subject_count or default_count))
    sessions = [session for subject in subjects for session in _generate_subject_sessions(subject, full=full)]
    for unrated_subject in _MISSING_TRIAL_COUNTS.keys() - SUBJECTS:
        if unrated_subject < subjects[-1]:
            clips = [*islice(TAG_BY_CLIP, _MISSING_TRIAL_COUNTS[unrated_subject] - 1), None]
            for trial, clip in enumerate(clips, start=1):
                sessions.append(SessionSpec(subject=unrated_subject, cut_number=2 * trial, clip=clip))
    return sessions


def _generate_subject_sessions(subject: int, *, full: bool) -> Iterator[SessionSpec]:
    rng = np.random.RandomState([subject])  # the stream of RandomState is the same in every NumPy version
    clips = rng.permutation(list(TAG_BY_CLIP) if full else _DEFAULT_CLIPS).tolist()
    missing_count = _MISSING_TRIAL_COUNTS.get(subject, 0) * len(clips) // len(TAG_BY_CLIP)
    rated_count = len(clips) - missing_count
    rating_biases = rng.normal(0, 0.6, 2)
    for trial, clip in enumerate(clips, start=1):
        if trial > rated_count:
            yield SessionSpec(subject=subject, cut_number=2 * trial, clip=clip)
            continue
        if full or trial == 1:
            yield SessionSpec(
                subject=subject,
                cut_number=2 * trial - 1,
                clip="neutral.avi",
                duration_seconds=15,
                bdf_filename=f"Part_{subject}_N_Trial{trial}_emotion.bdf",
                is_stimulus=False,
            )
        yield SessionSpec(
            subject=subject,
            cut_number=2 * trial,
            clip=clip,
            duration_seconds=_DURATION_BY_CLIP[clip],
            bdf_filename=f"Part_{subject}_S_Trial{trial}_emotion.bdf",
            ratings=_generate_ratings(TAG_BY_CLIP[clip], rating_biases, rng),
        )
    if full or subject == 1:
        yield SessionSpec(
            subject=subject,
            cut_number=41,
            clip=None,
            duration_seconds=5,
            bdf_filename=f"Part_{subject}_Trial1_taggingImages1.bdf",
            is_stimulus=False,
        )


def _generate_ratings(tag: str, rating_biases: Array, rng: np.random.RandomState) -> dict[str, int]:
    response = _RESPONSE_BY_TAG[tag]
    valence_bias, arousal_bias = rating_biases
    means = [response.valence + valence_bias, response.arousal + arousal_bias, 5, 5]
    values = rng.normal(means, 1.4).round().clip(1, 9).astype(int).tolist()
    ratings = dict(zip(["feltVlnc", "feltArsl", "feltCtrl", "feltPred"], values, strict=True))
    keyword = rng.choice([*response.keywords, *response.keywords, "neutral"])
    return {"feltEmo": _CODE_BY_KEYWORD[keyword], **ratings}
