"""Writes the synthetic dataset, with the archive's directory layout, names and edge cases."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from painbench import Array, UsageError
from painbench_unbc.constants import SEQUENCE_LENGTHS, get_subject_id
from painbench_unbc.layout import FILE_KINDS
from painbench_unbc.synthetic_faces import FaceModel
from painbench_unbc.synthetic_labels import SequenceLabels, create_rng, generate_labels

# Subjects with an edge case come first: no pain, black frames, ambiguous initials, only two sequences, no control limb.
DEFAULT_SUBJECTS = ("ll042", "tv095", "mg101", "aa048", "mg066", "th108", "fn059", "ch092", "jh043", "bn080")
DEFAULT_SEQUENCES_PER_SUBJECT = 4
_BLACK_FRAMES = {f"tv095t2aeunaff{frame_number:03}" for frame_number in range(1, 8)}
_WIDE_IMAGE_SUBJECT = "aa048"


def write_dataset(directory: Path, *, subject_count: int | None, full: bool) -> None:
    labels = generate_labels(_select_sequence_lengths(subject_count, full=full))
    with ThreadPoolExecutor(os.cpu_count()) as executor:
        list(executor.map(partial(_write_sequence, directory), labels.keys(), labels.values()))


def _select_sequence_lengths(subject_count: int | None, *, full: bool) -> dict[str, int]:
    """Return each sequence's frame count. Unless `full`, use each subject's first sequences, at half length."""
    subjects = list(dict.fromkeys([*DEFAULT_SUBJECTS, *(sequence[:5] for sequence in SEQUENCE_LENGTHS)]))
    if not subject_count:
        subject_count = len(subjects) if full else len(DEFAULT_SUBJECTS)
    if subject_count > len(subjects):
        message = f"Cannot synthesize {subject_count} subjects: UNBC-McMaster has {len(subjects)}."
        raise UsageError(message, remedy=f"Set --subjects to at most {len(subjects)}.")

    lengths: dict[str, int] = {}
    for subject in subjects[:subject_count]:
        sequences = [sequence for sequence in SEQUENCE_LENGTHS if sequence.startswith(subject)]
        if full:
            lengths |= {name: SEQUENCE_LENGTHS[name] for name in sequences}
        else:
            lengths |= {name: SEQUENCE_LENGTHS[name] // 2 for name in sequences[:DEFAULT_SEQUENCES_PER_SUBJECT]}
    return lengths


def _write_sequence(root: Path, sequence: str, labels: SequenceLabels) -> None:
    _write_ratings(root, sequence, labels)
    _write_frames(root, sequence, labels.pspi)


def _write_ratings(root: Path, sequence: str, labels: SequenceLabels) -> None:
    ratings = {"VAS": labels.vas, "OPR": labels.opr, "AFF": labels.vas, "SEN": labels.vas}
    for scale, rating in ratings.items():
        directory = root / "Sequence_Labels" / scale / get_subject_id(sequence)
        directory.mkdir(parents=True, exist_ok=True)
        (directory / f"{sequence}.txt").write_bytes(_format_rows([[rating]]))


def _write_frames(root: Path, sequence: str, pspi_scores: Array) -> None:
    subject = get_subject_id(sequence)
    directories = {
        kind: root / FILE_KINDS[kind].directory / subject / sequence for kind in ("pspi", "facs", "landmarks", "images")
    }
    for directory in directories.values():
        directory.mkdir(parents=True)

    face = FaceModel.from_rng(create_rng(subject))
    image_size = (352, 240) if sequence.startswith(_WIDE_IMAGE_SUBJECT) else (320, 240)
    rng = create_rng(sequence, "face")
    brightness = rng.uniform(0.8, 1.1)
    landmarks = face.generate_landmarks(pspi_scores, rng)
    for frame_number, (pspi, points) in enumerate(zip(pspi_scores, landmarks, strict=True), start=1):
        frame = f"{sequence}{frame_number:03}"
        paths = {kind: directory / (frame + FILE_KINDS[kind].suffix) for kind, directory in directories.items()}
        paths["pspi"].write_bytes(_format_rows([[pspi]]))
        facs_rows = _generate_facs_rows(face.intensities_by_pspi[pspi], rng)
        paths["facs"].write_bytes(_format_rows(facs_rows))
        coordinates = np.column_stack([points.real, points.imag]).tolist()
        paths["landmarks"].write_bytes(_format_rows(coordinates))
        image = face.render_image(points, image_size, brightness=0 if frame in _BLACK_FRAMES else brightness)
        image.save(paths["images"], bits=8, compress_level=1)


def _generate_facs_rows(action_intensities: Array, rng: np.random.RandomState) -> list[list[int]]:
    brow_lowering, lid_tightening, lip_raising, eye_closure = action_intensities.tolist()
    intensities = {
        4: brow_lowering,
        6: lid_tightening,
        7: rng.randint(lid_tightening + 1),
        9: rng.randint(lip_raising + 1),
        10: lip_raising,
    }
    rows = [[action_unit, intensity, 0, 0] for action_unit, intensity in intensities.items() if intensity]
    if eye_closure:
        rows.append([43, 0, 0, 0])
    # Drawn for every frame: drawing it inside the branch would change the random stream, and so the files.
    unrelated_action_unit = rng.choice([0, 12, 15, 25, 50])
    if rng.uniform() < 0.05:
        rows.append([unrelated_action_unit, 2, 0, 0])
    return rows


def _format_rows(rows: Iterable[Sequence[float]]) -> bytes:
    return b"".join((b"%16.7e" * len(row)) % tuple(row) + b"\r\n" for row in rows)
