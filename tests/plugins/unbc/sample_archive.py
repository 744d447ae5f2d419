"""Writes small archives in the documented layout, independently of the plugin's code."""

import numpy as np
from PIL import Image

SUBJECT_DIRECTORIES = {
    "ll042": "042-ll042",
    "aa048": "048-aa048",
    "mg066": "066-mg066",
    "tv095": "095-tv095",
    "mg101": "101-mg101",
    "th108": "108-th108",
}
PATH_TEMPLATES = {
    "pspi": "Frame_Labels/PSPI/{}_facs.txt",
    "facs": "Frame_Labels/FACS/{}_facs.txt",
    "aam": "AAM_landmarks/{}_aam.txt",
    "png": "Images/{}.png",
}


def get_frame_path(root, kind, frame):
    subject_directory = SUBJECT_DIRECTORIES[frame[:5]]
    sequence = frame[:-3]
    return root / PATH_TEMPLATES[kind].format(f"{subject_directory}/{sequence}/{frame}")


def get_rating_path(root, scale, sequence):
    return root / "Sequence_Labels" / scale / SUBJECT_DIRECTORIES[sequence[:5]] / f"{sequence}.txt"


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def make_landmarks(pspi=0):
    """Return landmarks with point i at (i, 2i + 100), except that the brows are lowered by `pspi`."""
    points = np.array([[index, 2 * index + 100] for index in range(66)], dtype=float)
    points[17:27, 1] += pspi
    return points


def format_rows(rows):
    return "".join("".join(f"   {value:.7e}" for value in row) + "\n" for row in rows)


def write_sequence(root, sequence, pspi_scores, *, vas=3, opr=2, landmarks=None):
    for scale, rating in {"VAS": vas, "OPR": opr, "AFF": 13}.items():
        write_file(get_rating_path(root, scale, sequence), format_rows([[rating]]))
    for frame_number, pspi in enumerate(pspi_scores, start=1):
        frame = f"{sequence}{frame_number:03}"
        facs_rows = [[4, min(pspi, 5), 0, 0]] if pspi else []
        points = make_landmarks(pspi) if landmarks is None else landmarks[frame_number - 1]
        write_file(get_frame_path(root, "pspi", frame), format_rows([[pspi]]))
        write_file(get_frame_path(root, "facs", frame), format_rows(facs_rows))
        write_file(get_frame_path(root, "aam", frame), format_rows(points))
        image_path = get_frame_path(root, "png", frame)
        image_path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (32, 24), (frame_number, 10 * pspi, 0)).save(image_path)
