"""Loads all frames with their pain levels."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from painbench import Array, DataError, Images, Samples, Source, Target
from painbench.toolkit.images import are_copies, read_images
from painbench_ifepi.layout import LEVELS, find_layout
from painbench_ifepi.subject_ids import Patterns, read_ids

PUBLISHED_TOTALS = {"subjects": 120, "samples": 25_000}
REMEDIES = {
    "subject": "Specify each image's infant: add subjects.csv (columns: file, subject) to the data directory, "
    "or set a file name pattern, as in --dataset 'ifepi:subject=^(\\d+)_'. "
    "To evaluate without subject IDs, use --protocol random-kfold.",
    "trial": "Specify each image's video: add subjects.csv (columns: file, subject, clip) to the data directory, "
    "or set a file name pattern, as in --dataset 'ifepi:clip=^(.+)_\\d+'. "
    "To evaluate without clip IDs, use --protocol random-kfold.",
}


@dataclass(frozen=True)
class Frames:
    index: pd.DataFrame
    levels: Array
    images: Images
    excluded_counts: Mapping[str, int]

    def build_samples(self, *, binary: bool) -> Samples:
        classes = (LEVELS[0], "pain") if binary else LEVELS
        target = Target(np.minimum(self.levels, len(classes) - 1), classes, ordered=True)
        missing_classes = [name for code, name in enumerate(classes) if code not in target.values]
        if missing_classes:
            message = f"Found no IFEPI images of class '{missing_classes[0]}'."
            raise DataError(message, remedy="Set --data to the directory that contains all class directories.")
        return Samples(
            self.index,
            target,
            [self.images],
            left_out=self.excluded_counts,
            remedies=REMEDIES,
            totals=PUBLISHED_TOTALS,
        )


def read_frames(source: Source, patterns: Patterns) -> Frames:
    layout = find_layout(source)
    ids = read_ids(source, layout.images, layout.subjects_file, patterns)
    files, images = read_images(source, layout.images)
    subjects = ids["subject"].loc[[file.name for file in files]]
    is_duplicate = are_copies(files, images.checksums, subjects)
    names = [file.name for file in compress(files, ~is_duplicate)]

    index = ids.loc[names].assign(trial=lambda rows: rows["clip"])
    # Without the common prefix, the leaderboard id is the same for any ancestor directory passed as --data.
    common_prefix = posixpath.commonpath(names) + "/"
    index["sample"] = [name.removeprefix(common_prefix) for name in names]
    return Frames(
        index=index,
        levels=np.array([layout.levels[name] for name in names]),
        images=replace(images.take(~is_duplicate), description="frames"),
        excluded_counts={
            "files in class directories that are not JPEG or PNG": layout.unsupported_file_count,
            "exact copies": int(is_duplicate.sum()),
        },
    )
