"""Compares the PSPI files with the PSPI computed from the action units."""

from functools import partial

import numpy as np
import pandas as pd

from painbench import Section, Source, counted
from painbench_unbc.layout import FILE_KINDS, FilesByName, find_files
from painbench_unbc.loading import Archive
from painbench_unbc.parsing import compute_pspi, parse_action_units, parse_scores

TITLE = "PSPI against the FACS files"


def compare_pspi_with_facs(archive: Archive) -> Section:
    files_by_kind = find_files(archive.source, ["pspi", "facs"])
    missing_directories = [FILE_KINDS[kind].directory for kind, files in files_by_kind.items() if not files]
    if missing_directories:
        return Section(TITLE, [f"Not checked: the data directory has no {' and no '.join(missing_directories)}."])

    frames = archive.frames
    stored = frames["sample"].map(_read_pspi(archive.source, "pspi", files_by_kind["pspi"]))
    computed = frames["sample"].map(_read_pspi(archive.source, "facs", files_by_kind["facs"]))
    has_both = stored.notna() & computed.notna()
    outcomes = {
        "They agree": has_both & (stored == computed),
        "The PSPI file is higher": stored > computed,
        "The PSPI file is lower": stored < computed,
        "Only one of them shows pain": has_both & ((stored > 0) != (computed > 0)),
        "One of them is missing or unreadable": ~has_both,
    }
    table = pd.DataFrame(
        [(name, mask.sum(), *frames.loc[mask, ["trial", "subject"]].nunique()) for name, mask in outcomes.items()],
        columns=["Outcome", "Frames", "Sequences", "Subjects"],
    )
    differences = (stored - computed).abs()
    mismatch_count = int((differences > 0).sum())
    if mismatch_count:
        summary = (
            f"They differ in {counted(mismatch_count, 'frame')}, by up to {differences.max():g}. "
            "To compute the labels from the action units, use --dataset unbc:labels=facs."
        )
    else:
        summary = "No frame differs."
    return Section(TITLE, [f"PSPI is AU4 + max(AU6, AU7) + max(AU9, AU10) + AU43. {summary}", table])


def _read_pspi(source: Source, kind: str, files: FilesByName) -> pd.Series:
    """Return the PSPI according to the files of `kind`, indexed by frame name."""
    if kind == "facs":
        readable_files, arrays = source.read_in_bulk(list(files.values()), parse_action_units)
        pspi = compute_pspi(arrays["values"])
    else:
        readable_files, arrays = source.read_in_bulk(list(files.values()), partial(parse_scores, kind))
        pspi = arrays["values"]
    frame_by_path = {file.name: frame for frame, file in files.items()}
    return pd.Series(pspi, index=[frame_by_path[file.name] for file in readable_files], dtype=np.float64)
