"""Identifiers that released versions wrote. A change here separates new results from every stored record."""

import numpy as np
import pandas as pd
import pytest

from painbench import Channel, Images, Landmarks, Signals, Table
from tests import sample_data

VALUES = np.arange(12.0).reshape(4, 3)
ROW_INDICES = np.arange(48)
FRAME = pd.DataFrame(
    {
        "person": [f"p{row // 8}" for row in ROW_INDICES],
        "pain": np.where(ROW_INDICES % 8 < 4, "no", "yes"),
        "site": np.where(ROW_INDICES < 24, "a", "b"),
        "x": np.sin(ROW_INDICES * ROW_INDICES).round(3),
        "row": ROW_INDICES,
        "temp": np.where(ROW_INDICES % 8 < 4, 32, 47),
    }
)


def get_leaderboard_id(session, data, protocol="loso", **options):
    return session.evaluate(data, protocol, "dummy", **options).as_json()["boards"][0]["id"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (Table(VALUES, ["a", "b", "c"], description="ignored", notes=["ignored"]), "3102ee274571"),
        (Table(VALUES, rows=np.array([3, 1])), "5a4e8b9953f1"),
        (Table(VALUES, spans=np.array([[0, 2], [2, 4]])), "5f9fd40a9771"),
        (Signals([Channel("gsr", "eda", 512, VALUES)], raw=True), "6221bda43cee"),
        (Signals([Channel("gsr", "eda", 4.0, VALUES, VALUES[:2], np.array([0, 0, 1, 1]))]), "6191c682c0ab"),
        (Landmarks(VALUES.reshape(2, 3, 2)), "1992fe09b0db"),
        (Images(np.array([None, None]), np.array([[1, 2], [3, 4]], np.uint8), VALUES.reshape(2, 2, 3)), "ca3c1afb664b"),
    ],
)
def test_input_digest_is_stable(source, expected):
    assert source.digest[:12] == expected


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [
        ("loso", "309f343eb81a"),
        ("group-kfold", "12a1478c4102"),
        ("subject-holdout", "30e05e9f56e8"),
        ("leave-group-out:by=site", "ab082d3b3c38"),
        ("personalized", "4dd6817eafef"),
        ("within-subject", "88aef36a8db8"),
        ("trial-split", "e328fb2aad6a"),
        ("random-kfold", "36c8ca3cda51"),
    ],
)
def test_leaderboard_id_of_each_protocol_is_stable(session, protocol, expected):
    assert get_leaderboard_id(session, session.load(sample_data.TABLE, data=FRAME), protocol) == expected


def test_cohort_and_regression_ids_are_stable(session):
    results = session.evaluate(session.load(sample_data.TABLE, data=FRAME, task="regression"), "loso", "dummy")
    info = results.leaderboards[0].info
    assert (info.id, info.cohort) == ("d5cc64ba1517", "68b1da26a40b")


@pytest.mark.parametrize(
    ("options", "normalize", "expected"),
    [
        ("", "subject", "4776bf9cd1e3"),
        (",features=x+row", None, "f32e6e8b52b1"),
        (",features=x+temp", None, "f4aa6a7c7d6b"),
    ],
)
def test_leaderboard_id_with_a_caveat_is_stable(session, options, normalize, expected):
    data = session.load(sample_data.TABLE + options, data=FRAME)
    assert get_leaderboard_id(session, data, normalize=normalize) == expected


def test_leaderboard_id_with_a_skipped_file_is_stable(session):
    directory = session.synthesize("biovid:signals=filtered", "copy", subjects=3)
    min(directory.rglob("*-BL1-*.csv")).write_text("")
    data = session.load("biovid", data=directory, skip_unreadable=True)
    assert get_leaderboard_id(session, data) == "6989843ac41b"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dataset", "expected"),
    [
        ("biovid", "5afc1c77ded6"),
        ("biovid-table", "f5af8fbfa22c"),
        ("biovid-table:similarity=true", "0505d9fa3eec"),
        ("unbc", "62016302e3ef"),
        ("ifepi", "49fab8239c2f"),
        ("mahnob", "1d7e1ecf123e"),
    ],
)
def test_leaderboard_id_of_each_synthetic_dataset_is_stable(session, dataset, expected):
    assert get_leaderboard_id(session, session.load(dataset, synthetic=True)) == expected


@pytest.mark.slow
def test_leaderboard_id_with_calibration_is_stable(session):
    data = session.load("biovid:calibration=2", synthetic=True)
    results = session.evaluate(data, "loso", "lda", features="campbell")
    assert results.as_json()["boards"][0]["id"] == "0948245b27aa"
