"""Builds samples from the archive's frames: one per frame, per window or per sequence."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pandas as pd

from painbench import Array, Images, Landmarks, Samples, Target, UsageError
from painbench_unbc.constants import SEQUENCE_LENGTHS, SUBJECT_COUNT, WindowRule
from painbench_unbc.facs_audit import compare_pspi_with_facs
from painbench_unbc.layout import FILE_KINDS, build_missing_directory_error
from painbench_unbc.loading import Archive, read_ratings


@dataclass(frozen=True)
class Sampler:
    archive: Archive

    def build_pspi_samples(self) -> Samples:
        return self._build_samples(self.archive.frames, Target.of_numbers(self._get_pspi()))

    def build_level_samples(self, min_pspi_by_class: Mapping[str, int]) -> Samples:
        class_codes = np.digitize(self._get_pspi(), list(min_pspi_by_class.values())) - 1
        return self._build_samples(self.archive.frames, Target(class_codes, tuple(min_pspi_by_class), ordered=True))

    def build_window_samples(self, *, length: int, stride: int, threshold: int, rule: WindowRule) -> Samples:
        frames = self.archive.frames
        pspi = self._get_pspi()
        starts = _find_window_starts(frames, length=length, stride=stride)
        frame_indices = starts[:, None] + np.arange(length)
        painful_frame_counts = (pspi >= threshold)[frame_indices].sum(axis=1)
        min_painful_frames = 1 if rule == "max" else length / 2

        index = frames.iloc[starts].assign(pspi=pspi[frame_indices].max(axis=1))
        index["sample"] += [f"-{first_frame + length - 1:03}" for first_frame in index["frame"]]
        return self._build_samples(
            index,
            Target(painful_frame_counts >= min_painful_frames, ("no-pain", "pain"), ordered=True),
            spans=np.column_stack([starts, starts + length]),
            excluded_counts={"frames in no window": len(frames) - len(np.unique(frame_indices))},
        )

    def build_sequence_samples(self, scale: str) -> Samples:
        frames = self.archive.frames
        ratings = read_ratings(self.archive.source, scale, frames["trial"].unique().tolist())
        spans = _compute_spans(frames["trial"] != frames["trial"].shift())
        starts = spans[:, 0]
        peaks = np.maximum.reduceat(frames["pspi"].to_numpy(), starts)

        index = frames.iloc[starts].drop(columns="frame")
        index = index.assign(sample=index["trial"], pspi=peaks)
        index[scale] = index["trial"].map(ratings)
        has_rating = index[scale].notna().to_numpy()
        return self._build_samples(
            index[has_rating],
            Target.of_numbers(index[scale][has_rating]),
            spans=spans[has_rating],
            excluded_counts={
                "sequences without a rating": int((~has_rating).sum()),
                "rated sequences without frames": len(set(ratings.index) - set(index["trial"])),
            },
        )

    def _get_pspi(self) -> Array:
        archive = self.archive
        if archive.frames["pspi"].isna().any():
            other_source = "facs" if archive.label_source == "pspi" else "pspi"
            other_directory = FILE_KINDS[other_source].directory
            alternative = f"use --dataset unbc:labels={other_source} if {other_directory} exists, or --task vas"
            raise build_missing_directory_error(archive.source, archive.label_source, alternative)
        return archive.frames["pspi"].to_numpy(dtype=np.int8)

    def _build_samples(
        self,
        index: pd.DataFrame,
        target: Target,
        *,
        spans: Array | None = None,
        excluded_counts: Mapping[str, int] = {},
    ) -> Samples:
        archive = self.archive

        @cache
        def load_images() -> Images:
            return replace(archive.load_images(), spans=spans)

        default_input: Images | Landmarks
        deferred_inputs: dict[str, Callable[[], Images]] = {}
        if archive.landmarks is None:
            default_input = load_images()
        else:
            default_input = replace(archive.landmarks, spans=spans)
            deferred_inputs["images"] = load_images

        frame_total_key = "samples" if spans is None else "frames"
        return Samples(
            index,
            target,
            [default_input],
            deferred=deferred_inputs,
            left_out={"frames with a missing or unreadable file": archive.skipped_frame_count, **excluded_counts},
            totals={
                "subjects": SUBJECT_COUNT,
                "trials": len(SEQUENCE_LENGTHS),
                frame_total_key: sum(SEQUENCE_LENGTHS.values()),
            },
            checks=[partial(compare_pspi_with_facs, archive)],
        )


def _find_window_starts(frames: pd.DataFrame, *, length: int, stride: int) -> Array:
    # A skipped frame ends a segment, as the end of a sequence does, so that every window is contiguous in time.
    is_segment_start = (frames["trial"] != frames["trial"].shift()) | (frames["frame"].diff() != 1)
    segments = _compute_spans(is_segment_start)
    window_starts: list[int] = []
    for start, stop in segments:
        window_starts += range(start, stop - length + 1, stride)
    if not window_starts:
        max_length = np.diff(segments).max(initial=0)
        message = f"No window of length={length} fits: the longest sequence has {max_length} consecutive frames."
        raise UsageError(message, remedy="Decrease the length with --task window:length=N.")
    return np.array(window_starts, dtype=int)


def _compute_spans(is_start: pd.Series) -> Array:
    """Return [spans, 2]: the start and stop row of each span, which extends from one True value to the next."""
    boundaries = np.append(np.flatnonzero(is_start), len(is_start))
    return np.column_stack([boundaries[:-1], boundaries[1:]])
