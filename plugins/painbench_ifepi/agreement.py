"""The analysis `agreement`: inter-rater agreement on the four pain levels, and the images that a threshold keeps."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from painbench import Array, DataError, Request, Section, Session, UsageError, counted
from painbench_ifepi.kappa import compute_image_kappas, compute_kappa_interval, compute_pairwise_agreement
from painbench_ifepi.layout import LEVELS
from painbench_ifepi.ratings import read_ratings

MEASURE_LABELS = {"kappa": "Chance-corrected agreement (kappa)", "pairs": "Fraction of rater pairs that agree"}
SCORE_RANGES = ("0", "1 to 3", "4 to 6", "7 to 10")
TOLERANCE = 1e-12
BIN_WIDTH = 0.05
RATINGS_FILENAME = "raters.csv"
MISSING_TABLE_MESSAGE = "This analysis requires a table of raters' NFCS scores."


def build_sections(
    session: Session,
    request: Request,
    *,
    image_column: str,
    raters: Sequence[str],
    threshold: float,
    measure: str,
    save: bool,
) -> Iterator[Section]:
    path = _find_ratings_table(session, request, image_column)
    ratings = read_ratings(path, image_column, raters)
    is_comparable = ratings.counts.sum(axis=1).to_numpy() > 1
    counts = ratings.counts.to_numpy()[is_comparable]
    if len(counts) < 2 or np.count_nonzero(counts.sum(axis=0)) < 2:
        reason = "It requires at least 2 images with at least 2 scores each, and scores in at least 2 pain levels."
        raise DataError(f"Kappa is undefined for {path}.", reason, "Add more scores.")

    agreement = {"kappa": compute_image_kappas(counts), "pairs": compute_pairwise_agreement(counts)}
    masks = {name: values >= threshold - TOLERANCE for name, values in agreement.items()}
    is_kept = masks[measure]
    levels = counts.argmax(axis=1)
    if save:
        columns = {"level": np.take(LEVELS, levels), **agreement, "kept": is_kept}
        image_table = pd.DataFrame(columns, index=ratings.counts.index[is_comparable])
        image_table = image_table.reindex(ratings.counts.index).fillna({"kept": False})
        # The table has file names, so it is not stored with the page, which is meant to be published.
        _save_image_table(session, image_table, path.with_name(f"{path.stem}-agreement.csv"))

    yield _build_kappa_section(
        counts, is_kept, rater_count=ratings.rater_count, excluded_count=int((~is_comparable).sum())
    )
    yield Section(
        "Images kept by the threshold",
        [
            f"threshold={threshold:g} keeps {is_kept.sum():,} of {counted(len(is_kept), 'image')}. An image's level "
            "is the one that most raters chose; a tie resolves to the lower level.",
            _build_level_table(levels, is_kept),
            "The excluded images are the ambiguous ones, so a model scores higher on the kept images than on "
            "unfiltered video.",
            _build_measure_table(masks, selected_measure=measure, threshold=threshold),
            _plot_agreement(agreement[measure], is_kept, label=MEASURE_LABELS[measure], threshold=threshold),
        ],
    )


def _find_ratings_table(session: Session, request: Request, image_column: str) -> Path:
    """Return the table that --data names or, given a dataset, the table in its directory.

    Loading the dataset also places this page among the dataset's pages.
    """
    expected_columns = f"the column '{image_column}' and one column per rater"
    data_path = Path(request.data).expanduser() if request.data else None
    if request.dataset is None and not request.synthetic:
        if data_path is None or data_path.is_dir():
            raise UsageError(MISSING_TABLE_MESSAGE, remedy=f"Set --data to a file with {expected_columns}.")
        return data_path

    remedy = (
        f"Add {RATINGS_FILENAME}, with {expected_columns}, to the dataset directory, "
        "or set --data to the table and omit --dataset."
    )
    if data_path and data_path.name == RATINGS_FILENAME:
        raise UsageError(f"With --dataset, --data must be the dataset's path, not {data_path}.", remedy=remedy)
    data = request.load(session)
    directory = data.path if data.path.is_dir() else data.path.parent
    path = directory / RATINGS_FILENAME
    if not path.is_file():
        raise UsageError(MISSING_TABLE_MESSAGE, f"{data} has no {RATINGS_FILENAME}.", remedy)
    return path


def _build_kappa_section(counts: Array, is_kept: Array, *, rater_count: int, excluded_count: int) -> Section:
    rows = [
        (name, len(subset), compute_image_kappas(subset).mean(), *compute_kappa_interval(subset))
        for name, subset in (("all", counts), ("kept", counts[is_kept]))
        if np.count_nonzero(subset.sum(axis=0)) > 1
    ]
    scores_per_image = counts.sum(axis=1)
    count_range = f"{scores_per_image.min()}"
    if scores_per_image.max() > scores_per_image.min():
        count_range += f" to {scores_per_image.max()}"
    summary = (
        f"{counted(rater_count, 'rater')} scored {counted(len(counts), 'image')}, with {count_range} scores per image."
    )
    if excluded_count:
        summary += f" Excluded {counted(excluded_count, 'image')} with fewer than 2 scores."
    return Section(
        "Fleiss' kappa",
        [
            summary,
            pd.DataFrame(rows, columns=["Images", "Count", "Kappa", "95% from", "To"]),
            "Report the kappa of all images, because the kept images were selected for their agreement. The interval "
            "resamples images with the raters fixed, and is too narrow if many images are frames of one video.",
        ],
    )


def _build_level_table(levels: Array, is_kept: Array) -> pd.DataFrame:
    image_counts = np.bincount(levels, minlength=len(LEVELS))
    kept_counts = np.bincount(levels[is_kept], minlength=len(LEVELS))
    table = pd.DataFrame({"Level": LEVELS, "NFCS": SCORE_RANGES, "Images": image_counts, "Kept": kept_counts})
    return table.assign(Fraction=table["Kept"] / table["Images"])


def _build_measure_table(masks: Mapping[str, Array], *, selected_measure: str, threshold: float) -> pd.DataFrame:
    rows = [(MEASURE_LABELS[name], name == selected_measure, mask.sum(), mask.mean()) for name, mask in masks.items()]
    return pd.DataFrame(rows, columns=[f"At least {threshold:g} in", "Used here", "Images kept", "Fraction"])


def _save_image_table(session: Session, table: pd.DataFrame, path: Path) -> None:
    try:
        table.to_csv(path, index_label="image", float_format="%.4f")
    except OSError as error:
        remedy = "Copy the ratings table to a writable directory."
        raise UsageError(f"Cannot write {path}: {error.strerror}.", remedy=remedy) from error
    session.progress.note(f"Wrote each image's level and agreement to {path}.")


def _plot_agreement(agreement: Array, is_kept: Array, *, label: str, threshold: float) -> Figure:
    # The bins are aligned to the threshold, so that no bin contains both kept and excluded images.
    first_offset = (agreement.min() - threshold) // BIN_WIDTH - 1
    stop_offset = (1 - threshold) // BIN_WIDTH + 2
    bin_edges = threshold - TOLERANCE + BIN_WIDTH * np.arange(first_offset, stop_offset)

    figure = Figure((7, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.hist(
        [agreement[is_kept], agreement[~is_kept]],
        bins=bin_edges.tolist(),
        stacked=True,
        label=["kept", "excluded"],
        edgecolor="white",
    )
    axes.axvline(threshold, color="black", linestyle="--", label=f"threshold={threshold:g}")
    axes.set(title="Inter-rater agreement per image", xlabel=label, ylabel="Images")
    axes.legend()
    return figure
