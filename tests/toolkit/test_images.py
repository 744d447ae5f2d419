import struct
import zlib
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from painbench import DataError, Dataset, Samples, Session, Task
from painbench.toolkit.images import are_copies, decode, read_images

RED = (255, 0, 0)
GREEN = (0, 255, 0)
BLUE = (0, 0, 255)
WHITE = (255, 255, 255)


def encode_image(image, image_format, **options):
    buffer = BytesIO()
    image.save(buffer, image_format, **options)
    return buffer.getvalue()


def create_quadrant_image(width=403, height=301):
    quadrants = np.array([[RED, GREEN], [BLUE, WHITE]], np.uint8)
    return Image.fromarray(quadrants).resize((width, height), Image.Resampling.NEAREST)


def create_noise_image(size=96):
    return Image.fromarray(np.random.RandomState(0).randint(0, 256, (size, size, 3), np.uint8))


def create_exif(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif


def create_jpeg_with_invalid_huffman_table():
    content = encode_image(create_noise_image(), "JPEG")
    offset = content.index(b"\xff\xc4") + 5
    return content[:offset] + b"\xff\xff" + content[offset + 2 :]


def create_png_with_corrupt_chunk():
    content = encode_image(create_noise_image(), "PNG")
    return content[:900] + bytes(9) + content[909:]


def create_png_with_declared_size(width, height):
    content = encode_image(create_noise_image(4), "PNG")
    header = b"IHDR" + struct.pack(">II5B", width, height, 8, 2, 0, 0, 0)
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


def load_samples(source):
    files, images = read_images(source, source.files())
    return Samples(pd.DataFrame({"sample": [file.name for file in files]}), None, [images])


def load_images(*contents, **options):
    Path("images").mkdir(exist_ok=True)
    for index, content in enumerate(contents):
        Path(f"images/{index}.img").write_bytes(content)
    dataset = Dataset("images", [Task("all", load_samples, kind=None)])
    return Session(quiet=True).load(dataset, data="images", **options).samples.inputs[0]


def decode_pixels(content, size=8, crop=None):
    images = load_images(content)
    if crop is not None:
        images = replace(images, crops=np.array([crop], float))
    return decode(images, size)[0].astype(int)


@pytest.mark.parametrize(
    ("mode", "image_format"),
    [("RGB", "JPEG"), ("CMYK", "JPEG"), ("P", "PNG"), ("RGBA", "PNG"), ("P", "GIF"), ("RGB", "BMP"), ("CMYK", "TIFF")],
)
def test_colors_are_preserved_in_every_mode(mode, image_format):
    pixels = decode_pixels(encode_image(create_quadrant_image().convert(mode), image_format))
    assert np.abs(pixels[1::5, 1::5] - [[RED, GREEN], [BLUE, WHITE]]).max() <= 6


@pytest.mark.parametrize(
    ("image", "image_format", "expected_value"),
    [
        (Image.new("L", (20, 20), 100), "JPEG", 100),
        (Image.new("1", (20, 20), 1), "PNG", 255),
        (Image.new("I;16", (20, 20), 25700), "PNG", 100),
        (Image.new("I;16B", (20, 20), 25700), "TIFF", 100),
        (Image.new("I", (20, 20), 25700), "PPM", 100),
        (Image.new("LA", (20, 20), (200, 128)), "PNG", 100),
        (Image.new("RGBA", (20, 20), (200, 9, 9, 0)), "PNG", 0),
    ],
)
def test_brightness_is_preserved_at_every_bit_depth_and_transparency_is_black(image, image_format, expected_value):
    assert (decode_pixels(encode_image(image, image_format)) == expected_value).all()


def test_float_image_is_min_max_scaled():
    temperatures = Image.fromarray(np.array([[30, 31], [32, 35]], np.float32))
    pixels = decode_pixels(encode_image(temperatures, "TIFF"), size=2)
    assert pixels[..., 0].tolist() == [[0, 51], [102, 255]]


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_applies_to_image_and_crop(orientation, image_format):
    options = {"subsampling": 0} if image_format == "JPEG" else {}
    content = encode_image(create_quadrant_image(), image_format, exif=create_exif(orientation), **options)
    oriented_image = ImageOps.exif_transpose(Image.open(BytesIO(content)))
    assert np.abs(decode_pixels(content, size=16) - oriented_image.resize((16, 16))).max() <= 12
    expected_crop = oriented_image.crop((20, 60, 280, 260)).resize((16, 16))
    actual_crop = decode_pixels(content, size=16, crop=[[260, 0, 20], [0, 200, 60]])
    assert np.abs(actual_crop - expected_crop).max() <= 16


def test_crop_supports_rotation_and_is_black_outside_image():
    content = encode_image(create_quadrant_image(400, 400), "PNG")
    rotated = decode_pixels(content, crop=[[0, 400, 0], [-400, 0, 400]])
    np.testing.assert_array_equal(rotated[1::5, 1::5], [[BLUE, RED], [WHITE, GREEN]])
    assert not decode_pixels(content, crop=[[100, 0, -200], [0, 100, 0]]).any()


def test_downscaled_crop_is_antialiased():
    stripes = Image.fromarray(np.tile(np.array([0, 0, 255, 255], np.uint8), (400, 100)))
    pixels = decode_pixels(encode_image(stripes, "PNG"), size=16, crop=[[250, 20, 50], [-20, 250, 70]])
    assert np.abs(pixels - 127.5).max() < 12


def test_large_jpeg_is_decoded_at_reduced_resolution(monkeypatch):
    content = encode_image(create_quadrant_image(1920, 1080), "JPEG")
    allocated_sizes = []
    allocate_image = Image.core.new

    def record_allocation(mode, size):
        allocated_sizes.append(size)
        return allocate_image(mode, size)

    monkeypatch.setattr(Image.core, "new", record_allocation)
    decode_pixels(content, size=64)
    assert max(allocated_sizes) == (240, 135)


@pytest.mark.parametrize(
    ("image_format", "options"),
    [("JPEG", {}), ("JPEG", {"progressive": True}), ("PNG", {}), ("BMP", {}), ("GIF", {}), ("TIFF", {})],
)
@pytest.mark.parametrize("retained_fraction", [0.2, 0.6, 0.98])
def test_truncated_image_is_reported_at_load_time(image_format, options, retained_fraction):
    content = encode_image(create_noise_image(), image_format, **options)
    truncated_content = content[: int(len(content) * retained_fraction)]
    with pytest.raises(DataError, match=r"Cannot read images.1\.img: the image is truncated"):
        load_images(content, truncated_content)


def test_truncation_is_detected_despite_thumbnail_end_marker_and_zero_padding():
    thumbnail = encode_image(create_noise_image(8), "JPEG")
    content = encode_image(create_noise_image(), "JPEG", comment=thumbnail)
    with pytest.raises(DataError, match="truncated"):
        load_images(content[:4000].ljust(len(content), b"\0"))


@pytest.mark.parametrize("image_format", ["JPEG", "PNG"])
def test_trailing_data_is_ignored(image_format):
    content = encode_image(create_noise_image(), image_format)
    assert (decode_pixels(content + b"a motion photo's video \xff\xc4") == decode_pixels(content)).all()


@pytest.mark.parametrize(
    ("content", "expected_cause"),
    [
        pytest.param(b"", "it is empty", id="empty"),
        pytest.param(b"<html>Sign in</html>", "it is not an image", id="html"),
        pytest.param(create_jpeg_with_invalid_huffman_table(), "the image is damaged", id="jpeg"),
        pytest.param(create_png_with_corrupt_chunk(), "the image is damaged", id="png"),
        pytest.param(create_png_with_declared_size(10_000, 10_000), "it has more than 80 megapixels", id="large"),
        pytest.param(create_png_with_declared_size(60_000, 60_000), "it has more than 80 megapixels", id="huge"),
    ],
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")  # pytest resets the filters
def test_invalid_image_is_reported_at_load_time(content, expected_cause):
    with pytest.raises(DataError, match=rf"0\.img: {expected_cause}"):
        load_images(content)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
@given(st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.sampled_from([0, 1, 0xC4, 0xFF])), max_size=3))
def test_corrupt_jpeg_that_passes_validation_also_decodes(options, mutations):
    content = bytearray(encode_image(create_noise_image(32), "JPEG", **options))
    assert decode(load_images(bytes(content)), 8).shape == (1, 8, 8, 3)
    for relative_offset, byte_value in mutations:
        content[int(relative_offset * len(content))] = byte_value
    images = None
    with suppress(DataError):
        images = load_images(bytes(content))
    assert images is None or decode(images, 8).shape == (1, 8, 8, 3)


def test_skip_unreadable_keeps_valid_images():
    content = encode_image(create_noise_image(), "JPEG")
    images = load_images(content[:-500], content, skip_unreadable=True)
    assert [file.name for file in images.files] == ["1.img"]


def test_duplicate_is_flagged_within_subject_and_rejected_across_subjects():
    images = load_images(*(encode_image(create_noise_image(size), "PNG") for size in (8, 9, 8)))
    assert are_copies(images.files, images.checksums, pd.Series(["a", "b", "a"])).tolist() == [False, False, True]
    with pytest.raises(DataError, match=r"2\.img is a copy of .*0\.img"):
        are_copies(images.files, images.checksums, pd.Series(["a", "a", "b"]))
