from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests import sample_data

BASE_DATASET = "table:subject=person,label=pain"


def get_features(session, frame, dataset=sample_data.TABLE, **options):
    return list(session.load(dataset, data=frame, **options).samples.inputs[0].columns)


@pytest.mark.parametrize(
    "create_column",
    [
        lambda frame: np.arange(len(frame)),
        lambda frame: np.arange(len(frame)) ** 2,
        lambda frame: frame.groupby("person").cumcount() + 1,
        lambda frame: frame.groupby("person").cumcount() * 5.5,
        lambda frame: np.random.RandomState(0).permutation(len(frame)),
        lambda frame: frame["pain"].map({"no": 32.0, "yes": 47.5}),
        lambda frame: frame["pain"].map({"yes": 47.5}),
        lambda frame: frame["pain"].map({"no": 32.0, "yes": 47.5}).mask(frame.index % 9 == 0),
        lambda frame: frame.index.to_series().mask(frame.index == 7),
        lambda frame: np.maximum(frame.index, 1),
        lambda frame: np.random.RandomState(0).permutation(130)[:96],
    ],
)
def test_leaking_column_is_excluded(session, create_column):
    assert get_features(session, sample_data.create_table().assign(leak=create_column)) == ["signal", "noise"]


def test_rescaled_copy_of_numeric_label_is_excluded(session):
    frame = sample_data.create_table().assign(
        pain=lambda frame: frame["signal"] + frame["noise"], leak=lambda frame: 100 - 10 * frame["pain"]
    )
    assert get_features(session, frame, BASE_DATASET, task="regression") == ["signal", "noise"]


def test_valid_integer_and_constant_columns_are_included(session):
    rng = np.random.RandomState(0)
    frame = sample_data.create_table().assign(
        peaks=rng.poisson(3, 96), age=np.repeat(rng.randint(20, 60, 8), 12), one=1
    )
    assert get_features(session, frame) == ["signal", "noise", "peaks", "age", "one"]


def test_biovid_trial_numbers_are_excluded(session):
    rng = np.random.RandomState(0)
    trial_numbers = np.concatenate([np.r_[81:101, np.sort(rng.permutation(80)[:20]) + 1] for _ in range(8)])
    assert get_features(session, sample_data.create_table(trials=40).assign(number=trial_numbers)) == [
        "signal",
        "noise",
    ]


def test_increasing_measurement_is_included_and_date_is_excluded(session):
    frame = sample_data.create_table(subjects=20, trials=2)
    pulse = np.random.RandomState(0).randint(1, 9, (20, 2)).cumsum(axis=1).ravel() + 60
    frame = frame.assign(pulse=pulse, day="05.01.2027", band=pd.cut(frame["noise"], 3))
    assert get_features(session, frame) == ["signal", "noise", "pulse"]


def test_run_reports_included_and_excluded_columns(cli):
    sample_data.create_table().assign(site="Bern").to_csv("table.csv")
    run = sample_data.run_table(cli, "--model", "lda")
    for text in (run.err, Path(run.boards[0]["page"]).read_text()):
        assert "Using 2 features: signal, noise." in text
        assert "Excluded column 'column 1': it only counts rows" in text
        assert "Excluded non-numeric columns: site." in text


def test_explicitly_requested_leaking_column_adds_caveat(session):
    data = session.load(sample_data.TABLE + ",features=row+sig*", data=sample_data.create_table().assign(row=range(96)))
    assert data.samples.inputs[0].columns == ["signal", "row"]
    assert data.samples.caveats == ["The feature row only counts rows, which leaks the label."]


def test_positive_class_is_last_listed_class_or_undefined(cli):
    forward, reverse, unordered = (
        sample_data.run_table(cli, "--model", "lda", dataset=BASE_DATASET + classes)
        for classes in (",classes=no+yes", ",classes=YES+no", "")
    )
    assert forward.score("lda", "recall") == reverse.score("lda", "specificity") != reverse.score("lda", "recall")
    assert "recall" not in unordered.rows["lda"]["metrics"]
    assert unordered.score("lda", "auc") == pytest.approx(forward.score("lda", "auc"))


def test_rows_of_unlisted_class_are_excluded_and_counted(session):
    frame = sample_data.create_table()
    frame.loc[:4, "pain"] = "unsure"
    samples = session.load(sample_data.TABLE, data=frame).samples
    assert len(samples) == 91
    assert list(samples.left_out.values()) == [5]


def test_trial_names_are_scoped_to_subject(session):
    frame = sample_data.create_table().assign(recording=np.arange(96) % 12 // 3)
    samples = session.load(BASE_DATASET + ",trial=recording", data=frame).samples
    assert samples.index["trial"].nunique() == 8 * 4
    assert "recording" not in samples.inputs[0].columns


def test_regression_substitutes_ridge_for_logistic(cli):
    frame = sample_data.create_table()
    frame["pain"] = 3 * frame["signal"] + np.random.RandomState(1).normal(0, 0.3, 96)
    sample_data.save_table(frame)
    run = sample_data.run_table(cli, "--task", "regression", "--model", "logistic", dataset=BASE_DATASET)
    assert run.score("ridge", "mae") < 0.35 < 2 < run.score("dummy", "mae")


@pytest.mark.parametrize(
    ("modify_table", "dataset", "protocol", "expected_fragments"),
    [
        (lambda frame: frame.drop(columns="pain"), BASE_DATASET, "loso", ["bad.csv has no column called pain"]),
        (
            lambda frame: frame.assign(noise=["oops", *frame["noise"][1:]]),
            BASE_DATASET,
            "loso",
            ["Row 2 of bad.csv has 'oops'"],
        ),
        (lambda frame: frame.assign(person="p"), BASE_DATASET, "loso", ["bad.csv", "1 subject"]),
        (lambda frame: frame, BASE_DATASET, "group-kfold:folds=9", ["bad.csv", "8 subjects, and 9 are needed"]),
        (lambda frame: frame, BASE_DATASET, "trial-split", ["bad.csv", "trial=each-row"]),
        (lambda frame: frame.assign(pain="no"), BASE_DATASET, "loso", ["bad.csv has 1 class"]),
        (lambda frame: frame.assign(pain=frame["noise"]), BASE_DATASET, "loso", ["--task regression"]),
        (lambda frame: frame[["person", "pain"]], BASE_DATASET, "loso", ["no column that can be a feature"]),
        (lambda frame: frame, BASE_DATASET + ",classes=no+yse", "loso", ["Did you mean yes"]),
        (lambda frame: frame, BASE_DATASET + ",drop=nosie", "loso", ["Did you mean noise"]),
        (lambda frame: frame, BASE_DATASET + ",features=pain", "loso", ["pain cannot be a feature"]),
        (lambda frame: frame, "table:label=pain", "loso", ["needs a value for subject"]),
    ],
)
def test_invalid_data_exits_with_2_and_preserves_results(cli, modify_table, dataset, protocol, expected_fragments):
    sample_data.run_table(cli, "--model", "dummy")
    original_files = sample_data.read_files("leaderboards")
    path = sample_data.save_table(modify_table(sample_data.create_table()), "bad.csv")
    run = sample_data.run_table(cli, data=path, dataset=dataset, protocol=protocol, status=2)
    assert all(fragment in run.err for fragment in expected_fragments), run.err
    assert sample_data.read_files("leaderboards") == original_files


@pytest.mark.parametrize("statistic", ["sum", "mean"])
def test_totals_row_in_any_language_is_rejected(cli, statistic):
    table = sample_data.create_table().assign(pain=np.random.RandomState(1).randint(0, 10, 96))
    totals = table[["pain", "signal", "noise"]].agg(statistic).round(2)
    footer = totals.to_frame().T.assign(person="Gesamt")
    sample_data.save_table(pd.concat([table, footer]))
    stderr = sample_data.run_table(cli, "--task", "regression", dataset=BASE_DATASET, status=2).err
    assert f"Row 98 of table.csv looks like a totals row: it is the {statistic}" in stderr


def test_last_subject_with_one_row_is_not_a_totals_row(session):
    path = sample_data.save_table(sample_data.create_table()[:85])
    assert len(session.load(BASE_DATASET, data=path).samples) == 85


@pytest.mark.parametrize("spelling", ["p 00", "p-00", "P_0", "'p00", "p00.", "p0\u200b0"])
def test_split_rejects_subject_ids_that_differ_only_in_separators(cli, spelling):
    table = sample_data.create_table()
    table.loc[0, "person"] = spelling
    sample_data.save_table(table)
    assert "it has both the subject" in sample_data.run_table(cli, status=2).err


def test_subject_ids_ignore_invisible_characters_but_not_separators_between_digits(cli):
    table = sample_data.create_table().replace({"p01": "1-11", "p02": "11-1", "p03": "1 - 12", "p04": "112"})
    table.loc[:1, "person"] = ["p00\u200e", "\ufeffp00"]
    sample_data.save_table(table)
    assert sample_data.run_table(cli).boards[0]["subjects"] == 8
