"""Duplicates of training samples among the test samples are rejected; chance ties are not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from painbench import Channel, DataError, Signals, Table, Target
from painbench.evaluation.guards.duplicates import find_duplicates
from tests import sample_data

SUBJECTS = np.arange(400) // 20
LABELS = np.arange(400) % 2


def plan_experiment(session, source, protocol="loso", labels=LABELS):
    rows = np.arange(len(labels))
    index = {"sample": rows, "subject": rows // 20, "trial": rows}
    data = sample_data.load_samples(session, index, Target(labels, ("no", "yes")), [source])
    return session.plan(data, protocol, "dummy")


def create_values(column_count, row_count=400):
    return np.random.RandomState(0).normal(size=(row_count, column_count)).round(4)


def create_signals(values):
    return Signals([Channel("gsr", "eda", 10, values)])


@pytest.mark.parametrize(("create_input", "column_count"), [(Table, 1), (Table, 2), (Table, 30), (create_signals, 500)])
def test_subject_under_two_ids_is_rejected(session, create_input, column_count):
    values = create_values(column_count)
    values[-20:] = values[:20]
    with pytest.raises(DataError, match=r"(?s)duplicates of training samples.*subject 0.*subject 19"):
        plan_experiment(session, create_input(values))


def test_one_duplicated_subject_among_many_is_rejected(session):
    values = create_values(5, 4000)
    values[-20:] = values[:20]
    with pytest.raises(DataError, match="40 of its 4,000 test samples"):
        plan_experiment(session, Table(values), "group-kfold:folds=200", np.arange(4000) % 2)


def test_duplicates_within_a_subject_are_rejected_only_where_the_split_separates_them(session):
    values = create_values(3)
    values[:, 0][::7] = np.nan
    values = values[SUBJECTS * 20 + np.arange(400) % 10]
    assert plan_experiment(session, Table(values), "loso").leaderboards
    with pytest.raises(DataError, match="duplicates of training samples"):
        plan_experiment(session, Table(values), "trial-split")


def test_oversampled_table_is_rejected(cli):
    frame = sample_data.create_table(subjects=10, trials=20)
    sample_data.save_table(pd.concat([frame, frame.query("pain == 'yes'").sample(200, replace=True, random_state=0)]))
    assert "duplicates of training samples" in sample_data.run_table(cli, protocol="random-kfold", status=2).err


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(
            Table(np.maximum(create_values(1) + 2 * LABELS[:, None] - 1, 0).round(2)), id="rounded, with zeros"
        ),
        pytest.param(Table((create_values(4) + 2 * LABELS[:, None]).round()), id="ordinal scales"),
        pytest.param(Table(create_values(17) * (np.arange(400) % 10 == 1)[:, None]), id="mostly all zero"),
        pytest.param(Table(np.exp((create_values(1) + 3 * LABELS[:, None]).round(1) * [1, 2, -1])), id="derived"),
        pytest.param(
            create_signals(np.tile((create_values(1) + 3 * LABELS[:, None]).round(1), 100)), id="flat signals"
        ),
        pytest.param(create_signals(np.where(LABELS[:, None], create_values(100), np.nan)), id="missing signals"),
    ],
)
@pytest.mark.parametrize("protocol", ["loso", "trial-split"])
def test_chance_ties_are_accepted(session, source, protocol):
    values = source.values if source.kind == "table" else source.channels[0].values
    assert len(np.unique(np.nan_to_num(values), axis=0)) < 390
    assert plan_experiment(session, source, protocol).leaderboards


def test_few_duplicates_are_included_and_reported(cli):
    frame = sample_data.create_table(subjects=20, trials=20).assign(third=create_values(1))
    frame.iloc[[20, 40], 2:] = frame.iloc[[0, 1], 2:]
    sample_data.save_table(frame)
    assert "4 test samples equal a training sample" in sample_data.run_table(cli, "--model", "dummy").err


@given(st.lists(st.integers(0, 199), min_size=200, max_size=260))
def test_duplicates_of_continuous_rows_are_found_exactly(extra_rows):
    rows = np.array([*range(200), *extra_rows])
    codes = find_duplicates(Table(create_values(6, 200), rows=rows), rows % 5)
    assert ((codes >= 0) == (np.bincount(rows)[rows] > 1)).all()
    assert pd.Series(rows).groupby(codes).nunique().drop(-1, errors="ignore").eq(1).all()


@pytest.mark.parametrize(
    "perturb_values",
    [
        pytest.param(lambda values: values.astype(np.float32), id="float32"),
        pytest.param(lambda values: values.round(6), id="fewer digits"),
        pytest.param(lambda values: values + np.eye(6)[0], id="another age"),
    ],
)
def test_near_duplicate_is_rejected(session, perturb_values):
    values = np.random.RandomState(0).normal(size=(400, 6))
    values[:, 0] = 20 + SUBJECTS
    values[200:] = perturb_values(values[:200])
    with pytest.raises(DataError, match="duplicates of training samples"):
        plan_experiment(session, Table(values))


def test_duplicated_rare_class_is_rejected(session):
    values = create_values(5, 3000)
    labels = (np.arange(3000) % 100 == 0).astype(int)
    values[1500::100] = values[:1500:100]
    with pytest.raises(DataError, match="30 of its 3,000"):
        plan_experiment(session, Table(values), labels=labels)


def test_columns_derived_from_two_counts_are_not_evidence_of_duplicates(session):
    rng = np.random.RandomState(0)
    beats = rng.poisson(10 + 8 * LABELS)
    peaks = rng.poisson(1 + 4 * LABELS)
    values = np.column_stack(
        [beats, peaks, beats + 0.37 * peaks, peaks / beats, beats * peaks + 0.1, beats / (1 + peaks)]
    )
    assert plan_experiment(session, Table(values)).leaderboards
