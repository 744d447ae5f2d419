"""Validation and decoding of image files."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from io import BytesIO

import numpy as np
import pandas as pd
from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import Base as ExifTag

from painbench._utils.errors import DataError
from painbench._utils.filesystem import File
from painbench._utils.types import Array
from painbench.core.inputs import Images
from painbench.data.source import Source

MAX_PIXELS = 80_000_000
MAX_FILE_BYTES = 500_000_000

_JPEG_MARKER_PATTERN = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # excludes escaped bytes, restart markers and padding
_JPEG_END_MARKER = b"\xff\xd9"
_MAX_UINT16 = 65535

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # such images exceed MAX_PIXELS anyway


def read_images(source: Source, files: Sequence[File]) -> tuple[list[File], Images]:
    """Validate image files, and create an input from them.

    Parameters
    ----------
    source : Source
        The source of the dataset, which reads the files in parallel and caches the result.
    files : sequence of File
        The image files.

    Returns
    -------
    readable_files : list of File
        The valid files. Without ``--skip-unreadable``, these are all of ``files``.
    images : Images
        An input with one item per valid file.

    Raises
    ------
    DataError
        If a file is truncated, corrupt, too large or not an image, and ``--skip-unreadable`` is not set.
    """
    readable_files, arrays = source.read_each(files, _validate_image)
    return readable_files, Images(np.fromiter(readable_files, dtype=object), arrays["checksum"])


def decode(images: Images, size: int) -> Array:
    """Decode images, apply their EXIF orientation and their crops, and resize them to squares.

    Crop coordinates refer to the image after orientation. Transparent areas and areas outside the image are black.

    Parameters
    ----------
    images : Images
        The images.
    size : int
        The width and height of the output. The aspect ratio is not preserved.

    Returns
    -------
    ndarray of shape (n_images, size, size, 3)
        The RGB pixels, as uint8.

    Raises
    ------
    DataError
        If a file cannot be decoded.
    """
    pixels = np.empty((len(images), size, size, 3), np.uint8)
    for index, file in enumerate(images.files):
        crop = None if images.crops is None else images.crops[index]
        with _open_image(file, file.read(MAX_FILE_BYTES)) as image:
            pixels[index] = _decode_to_square(image, crop, size)
    return pixels


def compute_checksum(content: bytes) -> Array:
    """Compute the SHA-256 checksum of a file's content.

    Parameters
    ----------
    content : bytes
        The content.

    Returns
    -------
    ndarray of shape (1, 32)
        The checksum as uint8, shaped as one row of the ``checksums`` that ``are_copies`` takes.
    """
    return np.frombuffer(sha256(content).digest(), np.uint8)[None]


def are_copies(files: Sequence[File], checksums: Array, subjects: pd.Series) -> Array:
    """Find the files that are exact duplicates of an earlier file.

    Parameters
    ----------
    files : sequence of File
        The files.
    checksums : ndarray of shape (n_files, n_bytes)
        The checksum of each file.
    subjects : pandas.Series
        The subject of each file.

    Returns
    -------
    ndarray of shape (n_files,)
        ``True`` for every occurrence of a checksum after the first.

    Raises
    ------
    DataError
        If identical files belong to different subjects.
    """
    checksum_keys = checksums.view(f"V{checksums.shape[1]}")
    _, first_indices, checksum_codes = np.unique(checksum_keys, return_index=True, return_inverse=True)
    original_indices = first_indices[checksum_codes.ravel()]
    subject_codes, _ = subjects.factorize()
    conflicts = np.flatnonzero(subject_codes != subject_codes[original_indices])
    if len(conflicts):
        duplicate_file = files[conflicts[0]]
        original_file = files[original_indices[conflicts[0]]]
        raise DataError(
            f"{duplicate_file} is a copy of {original_file}, but they belong to different subjects.",
            "The same recording could be in both the training and test sets.",
            "Correct the subject, or remove one of the files.",
        )
    is_duplicate: Array = original_indices != np.arange(len(files))
    return is_duplicate


@contextmanager
def _open_image(file: File, content: bytes) -> Iterator[Image.Image]:
    """Yield the image with only its header parsed. Any exception in the block becomes an error about `file`."""
    try:
        with Image.open(BytesIO(content)) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        message = f"Cannot read {file}: it has more than {MAX_PIXELS // 10**6} megapixels."
        raise DataError(message, remedy="Save it at a lower resolution.") from error
    except UnidentifiedImageError as error:
        cause = "it is not an image that Pillow opens, or its header is damaged" if content else "it is empty"
        raise file.unreadable(cause) from error
    except Exception as error:  # Pillow's decoders raise many exception types on corrupt files
        is_truncated = "truncated" in str(error).lower() or "not enough" in str(error)
        cause = "the image is truncated" if is_truncated else f"the image is damaged ({error})"
        raise file.unreadable(cause) from error


def _validate_image(file: File) -> dict[str, Array]:
    content = file.read(MAX_FILE_BYTES)
    with _open_image(file, content) as image:
        if image.format in ("JPEG", "MPO"):
            _validate_jpeg(content, scan_offset=image.fp.tell())  # type: ignore[attr-defined]
        elif image.format == "PNG":
            if b"IEND" not in content[-12:] and b"IEND\xaeB`\x82" not in content:
                raise EOFError("truncated")
            image.verify()  # every chunk has a checksum
        else:
            image.load()
    return {"checksum": compute_checksum(content)}


def _validate_jpeg(content: bytes, scan_offset: int) -> None:
    marker = _JPEG_MARKER_PATTERN.search(content, scan_offset)
    if not marker or content.find(_JPEG_END_MARKER, marker.start()) < 0:
        raise EOFError("truncated")
    # A decoder accepts any bytes between two markers, so the data of a single scan need not be decoded.
    if marker.group() == _JPEG_END_MARKER:
        content = content[:scan_offset] + _JPEG_END_MARKER
    with Image.open(BytesIO(content)) as image:
        image.draft("L", (1, 1))
        image.load()


def _decode_to_square(image: Image.Image, crop: Array | None, size: int) -> Array:
    full_size = np.array(image.size)
    region_size = full_size if crop is None else np.hypot(*crop[:, :2])
    # A JPEG can decode at 1/2, 1/4 or 1/8 scale. That is a coarse filter, so the last factor of 2 is left to resize.
    reduction_factor = max(min(region_size) / (2 * size), 1)
    draft_size = (full_size / reduction_factor).astype(int).clip(1)
    draft = image.draft(None, tuple(draft_size.tolist()))
    image.load()
    if draft:
        _, box = draft
    else:
        box = (0, 0, *image.size)
    orientation = image.getexif().get(ExifTag.Orientation)  # read after loading, which already orients a TIFF
    transpose = orientation in (5, 6, 7, 8)
    flip_x = orientation in (2, 3, 7, 8)
    flip_y = orientation in (3, 4, 6, 7)
    rgb_image = _convert_to_rgb(image)
    if crop is None:
        pixels = np.asarray(rgb_image.resize((size, size), box=box))
        if flip_x:
            pixels = pixels[:, ::-1]
        if flip_y:
            pixels = pixels[::-1]
        return pixels.swapaxes(0, 1) if transpose else pixels

    # Convert the crop from the coordinates of the oriented image to those of the decoded image.
    _, _, decoded_width, decoded_height = box
    scale = decoded_width / full_size[0] if draft else 1.0
    matrix = (crop[::-1] if transpose else crop) * scale
    if flip_x:
        matrix[0] = [0, 0, decoded_width] - matrix[0]
    if flip_y:
        matrix[1] = [0, 0, decoded_height] - matrix[1]
    return _extract_crop(rgb_image, matrix, size)


def _extract_crop(image: Image.Image, matrix: Array, size: int) -> Array:
    # An affine transform does not antialias, so crop at the image's own resolution, and then resize, which does.
    crop_size = np.hypot(*matrix[:, :2]).round()
    width, height = np.clip(crop_size, size, max(size, *image.size)).astype(int).tolist()
    coefficients = (matrix / [width, height, 1]).ravel().tolist()
    cropped = image.transform((width, height), Image.Transform.AFFINE, coefficients, Image.Resampling.BILINEAR)
    return np.asarray(cropped.resize((size, size)))


def _convert_to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Image.convert would clip these modes at 255
        image = _rescale_to_uint8(image)
    elif image.has_transparency_data:
        background = Image.new("RGBA", image.size, "black")
        image = Image.alpha_composite(background, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _rescale_to_uint8(image: Image.Image) -> Image.Image:
    values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0, neginf=0)
    minimum = float(values.min())
    maximum = float(values.max())
    if image.mode != "F" and minimum >= 0 and maximum <= _MAX_UINT16:
        minimum = 0
        maximum = _MAX_UINT16
    scale = 255 / (maximum - minimum or 1)
    return Image.fromarray(((values - minimum) * scale).round().astype(np.uint8))
