import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from painbench import DataError

TABLE_NAME = "Table_Step2_159Features-85Subs-5Levels-z"
LABELS = ["level_zero_one", "level_one", "level_two", "level_three", "level_four"]
FEATURES = ["CH22_A-PEAK", "CH22_Sim-corr", "CH23_L-pldf", "CH24_V-var", "CH25_rmssd", "CH26_S-areapond"]
EXPECTED_COLUMNS = [
    "emg_zygomaticus_A-PEAK",
    "emg_corrugator_L-pldf",
    "emg_trapezius_V-var",
    "ecg_rmssd",
    "gsr_S-areapond",
]


@pytest.fixture
def frame():
    """Two subjects with each level twice. A feature value is the row index plus the feature index divided by 8."""
    rows = np.arange(20)
    metadata = {
        "Nr": rows,
        "Filename": np.repeat(["20120713-09_w_21", "20121120-09_w_43"], 10),
        "Label": LABELS * 4,
        "Start_Wnd (Sec)": rows % 10 * 14.5,
    }
    return pd.DataFrame(metadata | {name: rows + index / 8 for index, name in enumerate(FEATURES)})


def load_as_csv(session, frame, options="", **load_options):
    frame.to_csv("export.csv", index=False)
    return session.load(f"biovid-table:{options}", data="export.csv", **load_options)


def write_workbook(frame, path, sheet="ALL_CH_&_FEATS"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with pd.ExcelWriter(path) as writer:
        frame.iloc[:3, :5].to_excel(writer, sheet_name="CH22", index=False)
        frame.to_excel(writer, sheet_name=sheet, index=False)


def test_each_row_has_correct_subject_label_and_features(session, frame):
    features = session.featurize(load_as_csv(session, frame.replace({"Label": {"level_zero_one": "level_zero"}})))
    assert list(features.columns[3:]) == EXPECTED_COLUMNS
    assert features["subject"].tolist() == ["071309_w_21"] * 4 + ["112009_w_43"] * 4
    assert features["label"].tolist() == ["BL1", "PA4"] * 4
    assert np.array_equal(
        features[EXPECTED_COLUMNS], np.add.outer([0, 4, 5, 9, 10, 14, 15, 19], np.array([0, 2, 3, 4, 5]) / 8)
    )


def test_workbook_and_exports_give_identical_samples(session, frame):
    expected = session.featurize(load_as_csv(session, frame, task="five-level"))
    workbook_path = f"BioVid/PartB_PLOS_ONE_2015_biofeatures/{TABLE_NAME}.xlsx"
    write_workbook(frame, workbook_path)
    for sibling_name in (f"~${TABLE_NAME}.xlsx", f"{TABLE_NAME}.csv", "notes.csv"):
        Path(workbook_path).with_name(sibling_name).touch()
    frame.sample(frac=1, random_state=0).to_csv("german.csv", sep=";", decimal=",", encoding="utf-16", index=False)
    archive_path = shutil.make_archive("archive", "zip", "BioVid")
    for data_path in ("BioVid", workbook_path, archive_path, "german.csv"):
        features = session.featurize(session.load("biovid-table", task="five-level", data=data_path))
        pd.testing.assert_frame_equal(features, expected)


def test_z_scoring_and_similarity_columns_add_caveats(session, frame):
    default = load_as_csv(session, frame).samples
    leaking = load_as_csv(session, frame, "similarity=true").samples
    assert (len(default.caveats), len(leaking.caveats)) == (1, 2)
    assert "z-scored" in default.caveats[0]
    assert "leak the label" in leaking.caveats[1]
    assert set(leaking.inputs[0].columns) - set(default.inputs[0].columns) == {"emg_zygomaticus_Sim-corr"}


@pytest.mark.parametrize("name", ["CH22_Sim.corr", "ch22_sim_corr", "CH22_SimCorr"])
def test_similarity_column_is_excluded_in_any_spelling(session, frame, name):
    assert (
        load_as_csv(session, frame.rename(columns={"CH22_Sim-corr": name})).samples.inputs[0].columns
        == EXPECTED_COLUMNS
    )


def test_channels_option_selects_columns(session, frame):
    assert load_as_csv(session, frame, "channels=gsr+ecg").samples.inputs[0].columns == EXPECTED_COLUMNS[-2:]
    with pytest.raises(DataError, match="no feature of channel 'ecg'"):
        load_as_csv(session, frame.drop(columns="CH25_rmssd"), "channels=ecg")


def test_empty_infinite_and_out_of_range_cells_are_missing_and_counted(session, frame):
    frame.loc[:3, "CH23_L-pldf"] = np.nan, np.inf, -1e300, 90
    table = load_as_csv(session, frame).samples.inputs[0]
    assert np.argwhere(np.isnan(table.values)).tolist() == [[0, 1], [1, 1], [2, 1]]
    assert [note.rpartition(": ")[2] for note in table.notes] == ["1.", "1.", "2."]


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("Label", "level_five", "Row 5 of .* has 'level_five' in column 'Label'"),
        ("Label", "", "Row 5 of .* has no Label"),
        ("Filename", "Anna", "Row 5 of .* has 'Anna' in column 'Filename'"),
        ("CH25_rmssd", "high", "Row 5 of .* 'high' in the column CH25_rmssd"),
    ],
)
def test_invalid_cell_error_names_row_and_column(session, frame, column, cell, message):
    frame = frame.astype(object)
    frame.loc[3, column] = cell
    with pytest.raises(DataError, match=message):
        load_as_csv(session, frame)


def test_table_without_biovid_features_is_rejected(session, frame):
    with pytest.raises(DataError, match="no feature column"):
        load_as_csv(session, frame.drop(columns=FEATURES))
    with pytest.raises(DataError, match="CH27_x"):
        load_as_csv(session, frame.assign(CH27_x=1))


def test_ambiguous_file_or_missing_sheet_is_rejected(session, frame):
    write_workbook(frame, "data/one.xlsx", sheet="Mine")
    with pytest.raises(DataError, match="no sheet called ALL_CH"):
        session.load("biovid-table", data="data")
    assert len(session.load("biovid-table:sheet=Mine", data="data").samples) == 8
    frame.to_csv("data/two.csv")
    with pytest.raises(DataError, match=r"2 tables: one\.xlsx, two\.csv"):
        session.load("biovid-table", data="data")


def test_synthetic_table_has_published_columns_and_label_leak(cli, session):
    command = "run --json --synthetic --task bl1-vs-pa1 --protocol loso --model logistic --dataset"
    default = cli(command, "biovid-table")
    leaking = cli(command, "biovid-table:similarity=true")
    assert default.score("logistic") < 0.6 < 0.7 < leaking.score("logistic")
    assert default.boards[0]["id"] != leaking.boards[0]["id"]
    assert session.load("biovid-table:similarity=true", synthetic=True).samples.inputs[0].values.shape == (1200, 159)
