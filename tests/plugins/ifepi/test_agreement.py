import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from painbench_ifepi.kappa import compute_image_kappas, compute_kappa_interval

LEVEL_BY_SCORE = np.array([0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 3])
RATINGS_CSV = "image,anna,ben,cara\nsecret1.jpg,0,0,0\nsecret2.jpg,1,3,2\nsecret3.jpg,3,4,7\nsecret4.jpg,7,10,6\n"


def run_agreement(cli, csv_text, options=""):
    """Return the report's tables, after asserting that its page contains no image name."""
    Path("raters.csv").write_text(csv_text)
    report = json.loads(cli(f"analyze agreement{options} --json --data raters.csv").out)
    assert "secret" not in Path(report["page"]).read_text()
    return [table for section in report["sections"] for table in section["tables"]]


def make_wide_table(scores):
    image_names = [f"secret{index}.jpg" for index in range(len(scores))]
    return pd.DataFrame(scores).add_prefix("rater ").assign(image=image_names)


def count_levels(levels):
    counts, _ = aggregate_raters(levels, n_cat=4)
    return counts


@given(arrays(int, st.tuples(st.integers(2, 30), st.integers(2, 16)), elements=st.integers(0, 3)))
def test_kappa_matches_statsmodels(levels):
    assume(np.ptp(levels))
    counts = count_levels(levels)
    assert compute_image_kappas(counts).mean() == pytest.approx(fleiss_kappa(counts), abs=1e-12)


def test_kappa_interval_has_nominal_coverage():
    rng = np.random.RandomState(0)
    covered_count = 0
    for _ in range(100):
        # If each rating is the true level with probability 0.8, and otherwise uniformly random, kappa is 0.8 ** 2.
        is_true_level = rng.rand(100, 4) < 0.8
        true_levels = rng.randint(4, size=(100, 1))
        random_levels = rng.randint(4, size=(100, 4))
        levels = np.where(is_true_level, true_levels, random_levels)
        low, high = compute_kappa_interval(count_levels(levels))
        covered_count += low < 0.64 < high
        assert high - low < 0.25
    assert covered_count >= 88


def test_unanimous_images_are_kept_in_wide_and_long_format(cli):
    rng = np.random.RandomState(0)
    scores = rng.randint(11, size=(60, 16))
    unanimous_scores = [rng.randint(low, high + 1, 16) for low, high in [(0, 0), (1, 3), (4, 6), (7, 10)]]
    scores[:40] = np.repeat(unanimous_scores, 10, axis=0)
    wide_table = make_wide_table(scores)

    tables = run_agreement(cli, wide_table.to_csv(index=False), ":save=true")
    kappa_rows, level_rows, _ = tables
    assert kappa_rows[0]["Kappa"] == pytest.approx(fleiss_kappa(count_levels(LEVEL_BY_SCORE[scores])))
    assert [row["Kept"] for row in level_rows] == [10] * 4
    saved_table = pd.read_csv("raters-agreement.csv")
    assert saved_table["kept"].tolist() == [True] * 40 + [False] * 20
    assert saved_table["level"][:40:10].tolist() == ["no pain", "mild", "moderate", "severe"]

    long_table = wide_table.melt("image", var_name="Rater", value_name="Score")
    assert run_agreement(cli, long_table.to_csv(index=False)) == tables


def test_random_scores_have_zero_kappa_and_keep_no_image(cli):
    scores = np.random.RandomState(0).randint(11, size=(100, 16))
    (kappa_row,), level_rows, _ = run_agreement(cli, make_wide_table(scores).to_csv(index=False))
    assert kappa_row["95% from"] < 0 < kappa_row["To"]
    assert not any(row["Kept"] for row in level_rows)


def test_missing_scores_are_ignored_and_image_with_one_score_is_excluded(cli):
    csv_text = "image,a,b,c\nw,0,0,\nx,8,8,0\ny,9,9,9\nz,,2,\n"
    kappa_rows, _, measure_rows = run_agreement(cli, csv_text, ":threshold=0.3,measure=pairs")
    observed_agreement = (1 + 1 / 3 + 1) / 3
    chance_agreement = (4 / 9) ** 2 + (5 / 9) ** 2
    assert kappa_rows[0]["Count"] == 3
    assert kappa_rows[0]["Kappa"] == pytest.approx((observed_agreement - chance_agreement) / (1 - chance_agreement))
    assert [(row["Used here"], row["Images kept"]) for row in measure_rows] == [(False, 2), (True, 3)]


@pytest.mark.parametrize(
    ("csv_text", "message"),
    [
        (RATINGS_CSV.replace(",10,", ",11,"), "Row 5 of raters.csv has 11 in column 'ben'"),
        (RATINGS_CSV.replace(",10,", ",2.5,"), "an integer from 0 to 10"),
        (RATINGS_CSV.replace("secret4", "secret1"), "Row 5 of raters.csv duplicates the image"),
        (RATINGS_CSV.replace("cara", "Median score"), "Column 'Median score' of raters.csv does not appear"),
        ("image,anna\nx,1\ny,5\n", "only one rater"),
        ("image\nx\ny\n", "no rater"),
        ("image,a,b\nx,1,2\ny,3,3\n", "Kappa is undefined"),
        ("image,rater,score\nx,a,1\nx,b,1\nx,A,5\n", "duplicates the image and rater"),
    ],
)
def test_invalid_table_is_rejected_with_cause(cli, csv_text, message):
    Path("raters.csv").write_text(csv_text)
    assert message in cli("analyze agreement --json --data raters.csv", status=2).err


def test_raters_option_ignores_other_columns(cli):
    kappa_rows, _, _ = run_agreement(cli, RATINGS_CSV.replace("cara", "age"), ":raters=Anna+ben")
    levels = LEVEL_BY_SCORE[[[0, 0], [1, 3], [3, 4], [7, 10]]]
    assert kappa_rows[0]["Kappa"] == pytest.approx(fleiss_kappa(count_levels(levels)))


def test_table_is_read_from_dataset_directory_and_linked_from_dataset_page(cli, session):
    directory = session.synthesize("ifepi", Path("copy"), subjects=2)
    command = "analyze agreement --dataset ifepi --out pages --data"
    assert "has no raters.csv" in " ".join(cli(command, directory, status=2).err.split())
    (directory / "raters.csv").write_text(RATINGS_CSV)
    assert "--data must be the dataset's path" in cli(command, directory / "raters.csv", status=2).err
    cli(command, directory)
    assert "[agreement](analyses/" in Path("pages/synthetic/ifepi/README.md").read_text()


def test_missing_table_error_names_data_option(cli):
    assert "Set --data to a file" in cli("analyze agreement", status=2).err
