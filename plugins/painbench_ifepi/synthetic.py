"""Writes the synthetic dataset: clips of generated infant faces, in one directory per class."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageDraw

from painbench import Array, digest

CLASS_DIRECTORIES = ("No Pain", "Mild Pain", "Moderate Pain", "Severe Pain")
DEFAULT_SUBJECT_COUNT = 12
DEFAULT_FRAMES_PER_SUBJECT_AND_CLASS = 8
FULL_SUBJECT_COUNT = 120
FULL_FRAMES_PER_CLASS = 6_250
CLIPS_PER_SUBJECT_AND_CLASS = 2
IMAGE_WIDTH = 180
IMAGE_HEIGHT = 240
_SKIN_COLORS = np.array([[245, 205, 180], [110, 70, 50]])

# Phone cameras differ: one writes an uppercase suffix, one writes PNG, and one stores its images rotated.
_CAMERA_COUNT = 6
_SUFFIX_BY_CAMERA = {1: ".JPG", 2: ".png"}
_ROTATED_CAMERA = 3
_EXIF_ROTATE_90_CLOCKWISE = 6


@dataclass(frozen=True)
class _Appearance:
    scales: Array
    """Scale factors of the face width, face height, eye spacing, eye size and mouth size."""
    skin_color: Array


def write_dataset(directory: Path, *, subject_count: int | None, full: bool) -> None:
    if not subject_count:
        subject_count = FULL_SUBJECT_COUNT if full else DEFAULT_SUBJECT_COUNT
    for class_directory in CLASS_DIRECTORIES:
        (directory / class_directory).mkdir()
    lines = ["file,subject,clip\n"]
    with ThreadPoolExecutor(os.cpu_count()) as executor:
        for subject_lines in executor.map(partial(_write_subject, directory, full=full), range(subject_count)):
            lines += subject_lines
    (directory / "subjects.csv").write_text("".join(lines))


def _write_subject(directory: Path, subject_index: int, *, full: bool) -> list[str]:
    """Write one subject's images, and return their lines of subjects.csv."""
    subject = f"infant{subject_index + 1:03}"
    rng = np.random.RandomState(int(digest(subject)[:8], 16))  # RandomState's stream is stable across NumPy versions
    appearance = _Appearance(scales=rng.uniform(0.8, 1.2, 5), skin_color=rng.dirichlet([2, 2]) @ _SKIN_COLORS)
    baseline_distress = rng.normal(0.1, 0.1)
    expressiveness = rng.uniform(0.6, 1)
    if full:
        frame_count = len(range(subject_index % FULL_SUBJECT_COUNT, FULL_FRAMES_PER_CLASS, FULL_SUBJECT_COUNT))
    else:
        frame_count = DEFAULT_FRAMES_PER_SUBJECT_AND_CLASS
    frames_by_clip = np.array_split(np.arange(frame_count), CLIPS_PER_SUBJECT_AND_CLASS)

    lines = []
    for level, class_directory in enumerate(CLASS_DIRECTORIES):
        for clip_index, frame_indices in enumerate(frames_by_clip):
            clip = f"clip{level * CLIPS_PER_SUBJECT_AND_CLASS + clip_index + 1}"
            clip_distress = baseline_distress + expressiveness * level / 3 + rng.normal(0, 0.1)
            clip_pose = rng.normal(0, [6, 5, 7])
            background_color = tuple(rng.randint(60, 230, 3).tolist())
            for frame_index in frame_indices:
                distress = clip_distress + rng.normal(0, 0.015)
                pose = clip_pose + rng.normal(0, 0.4, 3)
                image = _render_face(appearance, background_color=background_color, distress=distress, pose=pose)
                stem = f"{class_directory}/{subject}_{clip}_{frame_index + 1}"
                path = _save_image(image, directory, stem, camera=subject_index % _CAMERA_COUNT)
                lines.append(f"{path},{subject},{clip}\n")
    return lines


def _render_face(
    appearance: _Appearance, *, background_color: tuple[int, ...], distress: float, pose: Array
) -> Image.Image:
    """Render a face. `distress` lowers the brows, closes the eyes and opens the mouth.

    `pose` is the rotation in degrees, followed by the x and y translation in pixels.
    """
    width_scale, height_scale, spacing_scale, eye_scale, mouth_scale = appearance.scales
    skin_color = tuple(appearance.skin_color.astype(int).tolist())
    feature_color = tuple((appearance.skin_color * 0.3).astype(int).tolist())
    distress = float(np.clip(distress, 0, 1.2))
    center_x = IMAGE_WIDTH / 2
    center_y = IMAGE_HEIGHT / 2
    image = Image.new("RGB", (IMAGE_WIDTH, IMAGE_HEIGHT), background_color)
    canvas = ImageDraw.Draw(image)

    def draw_ellipse(x: float, y: float, *, x_radius: float, y_radius: float, color: tuple[int, ...]) -> None:
        canvas.ellipse((x - x_radius, y - y_radius, x + x_radius, y + y_radius), fill=color)

    draw_ellipse(center_x, center_y, x_radius=68 * width_scale, y_radius=88 * height_scale, color=skin_color)
    for side in (-1, 1):
        eye_x = center_x + side * 27 * spacing_scale
        eye_opening = (8 - 6 * distress) * eye_scale
        draw_ellipse(eye_x, center_y - 16, x_radius=12 * eye_scale, y_radius=eye_opening, color=feature_color)
        inner_brow = (center_x + side * 12, center_y - 38 + 12 * distress)
        outer_brow = (center_x + side * 42 * spacing_scale, center_y - 36)
        canvas.line([inner_brow, outer_brow], fill=feature_color, width=3)
        furrow_start = (center_x + side * 12, center_y + 10)
        furrow_end = (center_x + side * (13 + 20 * distress), center_y + 11 + 24 * distress)
        canvas.line([furrow_start, furrow_end], fill=feature_color, width=2)
    draw_ellipse(
        center_x,
        center_y + 44,
        x_radius=(16 + 8 * distress) * mouth_scale,
        y_radius=(2 + 17 * distress) * mouth_scale,
        color=feature_color,
    )
    angle, x_offset, y_offset = pose.tolist()
    return image.rotate(angle, Image.Resampling.BILINEAR, translate=(x_offset, y_offset), fillcolor=background_color)


def _save_image(image: Image.Image, directory: Path, stem: str, *, camera: int) -> str:
    """Save `image` in the format of `camera`, and return its path relative to `directory`."""
    relative_path = stem + _SUFFIX_BY_CAMERA.get(camera, ".jpg")
    exif = Image.Exif()
    if camera == _ROTATED_CAMERA:
        image = image.transpose(Image.Transpose.ROTATE_90)
        exif[ExifTags.Base.Orientation] = _EXIF_ROTATE_90_CLOCKWISE
    image.save(directory / relative_path, exif=exif)
    return relative_path
