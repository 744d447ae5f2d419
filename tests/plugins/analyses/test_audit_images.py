import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter, shift

from painbench_analyses.audit.input_checks import build_input_sections
from painbench_analyses.audit.near_duplicates import IMAGE_SIZE, find_near_duplicates
from tests.plugins.analyses.reports import get_section_table, get_section_text
from tests.plugins.analyses.trial_data import analyze_dataset

NEAR_DUPLICATE_ROW = "images, near or identical"


def generate_images(image_count, seed=0):
    noise = np.random.RandomState(seed).normal(size=(image_count, IMAGE_SIZE, IMAGE_SIZE))
    return (128 + 200 * gaussian_filter(noise, 2, axes=(1, 2))).clip(0, 255).astype(np.uint8)


def save_images(images):
    for image_index, image in enumerate(images):
        Image.fromarray(image).save(f"{image_index}.png")


def write_manifest(rows):
    lines = [f"{file_name},secret-{subject},{label}" for file_name, subject, label in rows]
    Path("images.csv").write_text("\n".join(["file,subject,label", *lines]))
    return "images.csv"


def save_shifted_image(source_path, output_path, *, x_shift, y_shift, quality):
    with Image.open(source_path) as image:
        image.rotate(0, translate=(x_shift, y_shift)).save(output_path, quality=quality)


@given(st.floats(-3, 3), st.floats(-3, 3), st.floats(0.5, 1))
def test_shifted_and_dimmed_duplicate_matches_only_its_original(y_shift, x_shift, gain):
    images = generate_images(20)
    images[19] = gain * shift(images[4].astype(float), (y_shift, x_shift)).clip(0, 255)
    assert find_near_duplicates(images, groupings=[], min_correlation=0.98).tolist() == [[4, 19]]


def test_duplicate_in_another_subject_is_found_despite_many_identical_frames():
    original, unrelated = generate_images(2)
    near_duplicate = (0.9 * original + 0.1 * unrelated).astype(np.uint8)
    images = np.array([original] * 10 + [near_duplicate] * 10)
    subjects = np.repeat([0, 1], 10)
    pairs = find_near_duplicates(images, groupings=[subjects], min_correlation=0.98)
    cross_subject_pairs = [pair for pair in pairs if np.ptp(subjects[pair])]
    assert set(np.ravel(cross_subject_pairs)) == set(range(20))


def test_black_flat_identical_and_near_duplicate_images_are_distinguished(session):
    constant_images = [np.full((IMAGE_SIZE, IMAGE_SIZE), intensity, np.uint8) for intensity in (0, 3, 200)]
    save_images([*generate_images(12), *constant_images])
    shutil.copy("0.png", "same.png")
    save_shifted_image("1.png", "near.jpg", x_shift=2, y_shift=-1, quality=60)
    rows = [(f"{image_index}.png", image_index % 3, image_index % 2) for image_index in range(15)]
    rows += [("same.png", 0, 0), ("near.jpg", 2, 1)]
    data = session.load("manifest", data=write_manifest(rows))

    defect_section, duplicate_section = build_input_sections(
        session, data.samples, splits={"loso": session.splits(data, "loso")}, check_images=True, min_correlation=0.98
    )
    assert get_section_table(defect_section).loc["images"].to_dict() == {"Total": 16, "Black": 2, "Flat": 1}
    counts = get_section_table(duplicate_section)[["Have a duplicate", "In another subject", "Cross loso"]]
    assert counts.to_numpy().tolist() == [[0, 0, 0], [2, 2, 2]]
    assert "excluded during loading, and are not in this table: 1." in get_section_text(duplicate_section)


def test_identical_files_that_a_loader_keeps_are_counted(session):
    save_images(generate_images(6))
    rows = [(f"{image_index}.png", image_index // 2, image_index % 2) for image_index in range(6)]
    samples = session.load("manifest", data=write_manifest(rows)).samples
    images_with_duplicate = samples.input("images").take(np.array([0, 1, 2, 3, 4, 0]))
    _, duplicate_section = build_input_sections(
        session, replace(samples, inputs=[images_with_duplicate]), splits={}, check_images=True, min_correlation=0.98
    )
    assert get_section_table(duplicate_section)["In another subject"].tolist() == [2, 2]


@pytest.mark.slow
def test_synthetic_ifepi_frames_leak_under_random_kfold_but_never_match_across_subjects(session):
    protocols = ["loso", "random-kfold"]
    sections = analyze_dataset(session, "audit", "ifepi", synthetic=True, protocols=protocols, features="pixels:size=8")
    counts = get_section_table(sections["Copies"]).loc[NEAR_DUPLICATE_ROW]
    assert counts["In another subject"] == counts["Cross loso"] == 0
    assert counts["Cross random-kfold"] > counts["Total"] / 2


@pytest.mark.slow
@pytest.mark.parametrize("duplicate_count", [0, 30])
def test_duplicates_of_real_portraits_are_found_without_matching_different_subjects(
    session, real_data, duplicate_count
):
    portrait_paths = sorted((real_data / "london-faces").glob("*/*.jpg"))
    duplicated_paths = portrait_paths[:duplicate_count]
    rng = np.random.RandomState(0)
    rows = [(path, path.name[:3], path.parent.name) for path in portrait_paths]
    for image_index, path in enumerate(duplicated_paths):
        x_shift, y_shift = rng.randint(-10, 11, 2).tolist()
        quality = int(rng.randint(25, 80))
        save_shifted_image(path, f"{image_index}.jpg", x_shift=x_shift, y_shift=y_shift, quality=quality)
        rows.append((f"{image_index}.jpg", f"new-{image_index}", "neutral"))
    sections = analyze_dataset(session, "audit", "manifest", data=write_manifest(rows), features="pixels:size=8")
    # Each duplicate has a new subject ID. It matches its original, and may match that subject's smiling portrait.
    cross_subject_count = get_section_table(sections["Copies"]).loc[NEAR_DUPLICATE_ROW, "In another subject"]
    assert 2 * duplicate_count <= cross_subject_count <= 3 * duplicate_count

    images = np.array([Image.open(path).resize((IMAGE_SIZE, IMAGE_SIZE)).convert("L") for path, _, _ in rows])
    subjects = np.array([path.name[:3] for path in [*portrait_paths, *duplicated_paths]])
    pairs = find_near_duplicates(images, groupings=[], min_correlation=0.98)
    expected_pairs = {(image_index, 204 + image_index) for image_index in range(duplicate_count)}
    assert expected_pairs <= set(map(tuple, pairs.tolist()))
    assert (subjects[pairs[:, 0]] == subjects[pairs[:, 1]]).all()
