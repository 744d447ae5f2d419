"""Checks for inputs that are flat (constant), missing, black or duplicated."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import combinations

import numpy as np
import pandas as pd

from painbench import Array, DataError, Images, Landmarks, Samples, Section, Session, Signals, Table, first_few
from painbench.toolkit.images import decode
from painbench_analyses.audit.duplicates import Duplicates, InputItems, summarize_duplicates
from painbench_analyses.audit.near_duplicates import IMAGE_SIZE, find_near_duplicates

BATCH_SIZE = 256
MIN_VARYING_FEATURES = 3  # with fewer, rows can be equal by chance
MAX_IMAGES = 100_000  # the near-duplicate search is quadratic
EXCLUDED_DUPLICATES_PREFIX = "exact copies"  # of the key in `Samples.left_out`, if a loader removes duplicates
MAX_BLACK_INTENSITY = 16  # of 255
MAX_FLAT_INTENSITY_RANGE = 4  # of 255


@dataclass
class Findings:
    defect_counts: dict[str, dict[str, int]] = field(default_factory=dict)
    defect_notes: list[str] = field(default_factory=list)
    duplicates: list[Duplicates] = field(default_factory=list)
    duplicate_notes: list[str] = field(default_factory=list)

    def record_defects(self, input_name: str, masks: Mapping[str, Array]) -> None:
        item_count = len(next(iter(masks.values())))
        counts = {defect: int(mask.sum()) for defect, mask in masks.items()}
        self.defect_counts[input_name] = {"Total": item_count, **counts}


def build_input_sections(
    session: Session,
    samples: Samples,
    splits: Mapping[str, pd.DataFrame],
    *,
    check_images: bool,
    min_correlation: float,
) -> Iterator[Section]:
    findings = Findings()
    for kind in samples.kinds:
        if kind == "images" and not check_images:
            findings.defect_notes.append("The images were not checked, because images=false.")
            continue
        try:
            source = samples.input(kind)
        except DataError as error:  # a local copy of the dataset may lack a lazily loaded input
            session.progress.warn(str(error))
            findings.defect_notes.append(f"The {kind} were not checked: they are missing, or some are unreadable.")
            continue
        spans = source.spans
        if spans is None:
            starts = np.arange(len(samples)) if source.rows is None else source.rows
            spans = np.column_stack([starts, starts + 1])
        items = InputItems(samples.index, spans)
        findings.defect_notes += source.notes
        match source:
            case Table():
                _check_table(findings, items, source)
            case Signals():
                _check_signals(findings, items, source)
            case Landmarks():
                _check_series(findings, items, "landmarks", source.points)
            case Images():
                pixels = _decode_greyscale_images(session, source, items.used_indices)
                _check_images(findings, items, source, pixels=pixels, min_correlation=min_correlation)

    excluded_count = sum(
        count for reason, count in samples.left_out.items() if reason.startswith(EXCLUDED_DUPLICATES_PREFIX)
    )
    if excluded_count:
        note = f"Exact duplicates that were excluded during loading, and are not in this table: {excluded_count:,}."
        findings.duplicate_notes.append(note)

    defect_table = pd.DataFrame.from_dict(findings.defect_counts, orient="index").astype("Int64")
    defect_table = defect_table.rename_axis("Input").reset_index()
    yield Section("Flat, missing and black inputs", [defect_table, *findings.defect_notes])
    if not findings.duplicates:
        explanation = "No input has enough varying values to distinguish duplicates from chance matches."
        yield Section("Copies", [*findings.duplicate_notes, explanation])
        return
    explanation = (
        "An item crosses a split if it is in the test set of any fold whose training set contains its duplicate. "
        "Flat and missing inputs are not counted as duplicates."
    )
    yield Section("Copies", [summarize_duplicates(findings.duplicates, splits), explanation, *findings.duplicate_notes])


def _check_series(findings: Findings, items: InputItems, name: str, values: Array) -> pd.Series:
    """Record the defects and duplicates among the items' series. Return the fingerprints of the non-constant ones."""
    constant_masks = []
    missing_fraction_batches = []
    fingerprints: list[str] = []
    for start in range(0, len(items.used_indices), BATCH_SIZE):
        batch = values[items.used_indices[start : start + BATCH_SIZE]].astype(float)
        batch[~np.isfinite(batch)] = np.nan
        is_varying = np.fmax.reduce(batch, axis=1) > np.fmin.reduce(batch, axis=1)
        constant_masks.append(~is_varying.reshape(len(batch), -1).any(axis=1))
        missing_fraction_batches.append(np.isnan(batch).reshape(len(batch), -1).mean(axis=1))
        fingerprints.extend(map(_compute_fingerprint, batch))
    is_constant = np.concatenate(constant_masks)
    missing_fractions = np.concatenate(missing_fraction_batches)
    findings.record_defects(
        name,
        {
            "Flat": is_constant & (missing_fractions < 1),
            "Partly missing": (missing_fractions > 0) & (missing_fractions < 1),
            "Missing": missing_fractions == 1,
        },
    )
    varying_fingerprints = pd.Series(fingerprints, index=items.used_indices)[~is_constant]
    duplicates = Duplicates.from_fingerprints(
        f"{name}, identical", items, varying_fingerprints.index.to_numpy(), varying_fingerprints.to_numpy()
    )
    findings.duplicates.append(duplicates)
    return varying_fingerprints


def _check_signals(findings: Findings, items: InputItems, signals: Signals) -> None:
    fingerprints = pd.DataFrame(
        {channel.name: _check_series(findings, items, channel.name, channel.values) for channel in signals.channels}
    )
    duplicate_channels = []
    for first, second in combinations(fingerprints.columns, 2):
        match_count = (fingerprints[first] == fingerprints[second]).sum()
        if match_count:
            duplicate_channels.append(f"{first} and {second} in {match_count:,} of {len(items.used_indices):,}")
    findings.duplicate_notes.append(f"Channels with identical values: {first_few(duplicate_channels, 20) or 'none'}.")


def _check_table(findings: Findings, items: InputItems, table: Table) -> None:
    values = table.values[items.used_indices].reshape(len(items.used_indices), -1).astype(float)
    is_missing = ~np.isfinite(values)
    values[is_missing] = np.nan
    is_varying = np.fmax.reduce(values) > np.fmin.reduce(values)
    is_empty_column = is_missing.all(axis=0)
    is_empty_row = is_missing.all(axis=1)
    findings.record_defects("features", {"Flat": ~is_varying & ~is_empty_column, "Missing": is_empty_column})
    findings.record_defects("rows", {"Partly missing": is_missing.any(axis=1) & ~is_empty_row, "Missing": is_empty_row})

    column_names = list(table.columns) or [f"feature_{column_index}" for column_index in range(values.shape[1])]
    column_fingerprints = np.array([_compute_fingerprint(column) for column in values.T[is_varying]])
    names_by_fingerprint = pd.Series(column_names)[is_varying].groupby(column_fingerprints, sort=False)
    duplicate_columns = [" = ".join(names) for _, names in names_by_fingerprint if len(names) > 1]
    findings.duplicate_notes.append(f"Features with identical values: {first_few(duplicate_columns, 20) or 'none'}.")

    is_comparable = (~is_missing[:, is_varying]).sum(axis=1) >= MIN_VARYING_FEATURES
    if is_comparable.any():
        row_fingerprints = np.array([_compute_fingerprint(row) for row in values[is_comparable]])
        row_indices = items.used_indices[is_comparable]
        findings.duplicates.append(
            Duplicates.from_fingerprints("rows, identical", items, row_indices, row_fingerprints)
        )


def _check_images(
    findings: Findings, items: InputItems, images: Images, *, pixels: Array, min_correlation: float
) -> None:
    is_black = pixels.max(axis=(1, 2)) <= MAX_BLACK_INTENSITY
    is_flat = ~is_black & (np.ptp(pixels, axis=(1, 2)) <= MAX_FLAT_INTENSITY_RANGE)
    findings.record_defects("images", {"Black": is_black, "Flat": is_flat})

    is_valid = ~is_black & ~is_flat
    valid_indices = items.used_indices[is_valid]
    fingerprints = np.array([_compute_fingerprint(checksum) for checksum in images.checksums[valid_indices]])
    identical_files = Duplicates.from_fingerprints("images, identical files", items, valid_indices, fingerprints)
    findings.duplicates.append(identical_files)

    if len(valid_indices) > MAX_IMAGES:
        findings.duplicate_notes.append(f"The near-duplicate search was skipped: the limit is {MAX_IMAGES:,} images.")
        return
    groupings = []
    for column in ("trial", "subject"):
        codes = items.encode_column(column)
        if codes.max() >= 0:
            groupings.append(codes[valid_indices])
    pairs = valid_indices[find_near_duplicates(pixels[is_valid], groupings, min_correlation)]
    findings.duplicates.append(Duplicates.from_pairs("images, near or identical", items, pairs))
    findings.duplicate_notes.append(
        "Two images are near-duplicates if, after band-pass filtering and alignment, their correlation is at least "
        f"likeness={min_correlation:g}. Each image is compared only with its nearest candidates, so these counts are "
        "lower bounds. Frames of one video are often near-duplicates."
    )


def _decode_greyscale_images(session: Session, images: Images, indices: Array) -> Array:
    pixels = np.empty((len(indices), IMAGE_SIZE, IMAGE_SIZE), np.uint8)

    def decode_batch(start: int) -> None:
        rgb_pixels = decode(images.take(indices[start : start + BATCH_SIZE]), IMAGE_SIZE)
        pixels[start : start + BATCH_SIZE] = np.einsum("...c->...", rgb_pixels, dtype=np.uint16) // 3
        advance_progress(len(rgb_pixels))

    with (
        session.progress.bar("Decoding images", len(indices)) as advance_progress,
        ThreadPoolExecutor(session.jobs) as executor,
    ):
        list(executor.map(decode_batch, range(0, len(indices), BATCH_SIZE)))
    return pixels


def _compute_fingerprint(values: Array) -> str:
    return blake2b(values.tobytes(), digest_size=16).hexdigest()
