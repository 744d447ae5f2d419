import shutil
from pathlib import Path

import numpy as np
import pytest

from painbench import DataError
from tests.plugins.biovid.sample_data import SUBJECTS, TRIALS, get_trial_path, make_signals, write_signals, write_trial

FILTERED_DIRECTORY = "BioVid/PartA/biosignals_filtered"
RUN_COMMAND = "run --json --protocol loso --model logistic --dataset biovid --data"


@pytest.fixture
def signal_directory():
    return write_signals(FILTERED_DIRECTORY)


def load_biovid(session, options="", data="BioVid", **load_options):
    samples = session.load(f"biovid:{options}", data=data, **load_options).samples
    return samples, samples.inputs[0].take(samples.inputs[0].rows)


def test_each_trial_has_correct_values_label_and_subject(session, signal_directory):
    write_trial(get_trial_path(signal_directory), make_signals(SUBJECTS[0], TRIALS[0]), newline="\r\n")
    samples, inputs = load_biovid(session, task="three-level")
    assert [(channel.name, channel.kind, channel.rate) for channel in inputs.channels] == [
        ("gsr", "eda", 512),
        ("ecg", "ecg", 512),
        ("emg_trapezius", "emg", 512),
    ]
    assert (len(samples), samples.variant, samples.target.classes) == (15, "Part A", ("BL1", "PA1", "PA4"))
    for row, (name, subject) in enumerate(samples.index[["sample", "subject"]].to_numpy()):
        level = samples.target.classes[samples.target.values[row]]
        assert name.startswith(f"{subject}-{level}-")
        expected = make_signals(subject, name.removeprefix(f"{subject}-")).T[:3]
        assert np.array_equal([channel.values[row] for channel in inputs.channels], expected)


def test_intensity_target_is_numeric_level(session, signal_directory):
    samples, _ = load_biovid(session, task="intensity")
    assert dict(zip(samples.index["level"], samples.target.values, strict=True)) == {"BL1": 0, "PA1": 1, "PA4": 4}


@pytest.mark.slow
def test_results_are_independent_of_directory_layout_and_job_count(cli, signal_directory, monkeypatch):
    def run_with_empty_cache(data, *arguments):
        monkeypatch.setenv("PAINBENCH_CACHE", str(Path(f"cache-{len(list(Path().iterdir()))}").resolve()))
        leaderboard = cli(RUN_COMMAND, data, "--predictions", "predictions.csv", *arguments).boards[0]
        return leaderboard["id"], leaderboard["rows"], Path("predictions.csv").read_text()

    expected = run_with_empty_cache("BioVid")
    shutil.copytree(signal_directory, "nested/PartA/biosignals_filtered/biosignals_filtered")
    Path("nested/PartA/biosignals_filtered/.DS_Store").touch()
    write_trial(get_trial_path("nested/PartA/biosignals_filtered/__MACOSX"), np.zeros((1, 5)))
    shutil.make_archive("zipped/PartA/biosignals_filtered", "zip", signal_directory.parent, signal_directory.name)
    shutil.copytree(signal_directory, "moved/biosignals_filtered")
    for data_path in ("nested", "zipped/PartA", "zipped/PartA/biosignals_filtered.zip", "moved"):
        assert run_with_empty_cache(data_path) == expected, data_path
    assert run_with_empty_cache("BioVid/PartA", "--jobs", "1") == expected


def test_part_is_detected_and_defaults_to_a(session):
    write_signals("BioVid/PartB/biosignals_filtered", facial_emg=True)
    samples, inputs = load_biovid(session)
    assert (samples.variant, len(inputs.channels)) == ("Part B", 5)
    with pytest.raises(DataError, match="has no Part A"):
        load_biovid(session, "part=a")
    write_signals(FILTERED_DIRECTORY)
    assert [load_biovid(session, options)[0].variant for options in ("", "part=b")] == ["Part A", "Part B"]


def test_raw_signals_are_not_loaded_as_filtered(session):
    write_signals("BioVid/PartA/biosignals_raw")
    with pytest.raises(DataError, match="signals=raw"):
        load_biovid(session)
    assert load_biovid(session, "signals=raw,channels=ecg+gsr")[1].description == "raw gsr+ecg"
    Path("BioVid/PartA/biosignals_raw").rename("BioVid/PartA/signals")
    with pytest.raises(DataError, match="raw or filtered"):
        load_biovid(session)


def test_channels_option_creates_entry_and_subjects_option_creates_leaderboard(cli, signal_directory):
    default = cli(RUN_COMMAND, "BioVid").boards[0]
    gsr_only = cli(RUN_COMMAND.replace("biovid", "biovid:channels=gsr"), "BioVid").boards[0]
    responders = cli(RUN_COMMAND.replace("biovid", "biovid:subjects=67"), "BioVid").boards[0]
    assert default["id"] == gsr_only["id"] != responders["id"]
    assert {entry["inputs"] for entry in gsr_only["rows"]} == {"filtered gsr", "filtered gsr+ecg+emg_trapezius", None}
    assert (responders["subjects"], list(responders["left_out"].values())) == (2, [4])


def test_missing_values_are_nan_and_counted(session, signal_directory):
    values = make_signals(SUBJECTS[0], "PA4-001").astype(object)
    values[:3, 0] = ["", "NaN", "Inf"]
    write_trial(get_trial_path(signal_directory, trial="PA4-001"), values)
    _, inputs = load_biovid(session)
    assert np.flatnonzero(np.isnan(inputs.channels[0].values)).tolist() == [0, 1, 2]
    assert "1 with missing values in channel 'gsr'" in inputs.notes[-1]


def test_channel_duplicated_across_classes_is_excluded(session):
    signal_directory = write_signals("BioVid/PartB/biosignals_filtered", facial_emg=True)
    values = make_signals(SUBJECTS[0], "BL1-081")
    values[:, 3:] = make_signals(SUBJECTS[0], "PA1-003", facial_emg=True)[:, 3:]
    write_trial(get_trial_path(signal_directory), values)
    _, inputs = load_biovid(session)
    assert inputs.description == "filtered gsr+ecg+emg_trapezius"
    assert "signals=raw" in inputs.notes[0]
    with pytest.raises(DataError, match="have identical values"):
        load_biovid(session, "channels=emg_corrugator")


@pytest.mark.parametrize(
    ("corrupt_text", "cause"),
    [
        (lambda text: "".join(text.splitlines(keepends=True)[:100]), "it has 99 data rows, expected 2,816"),
        (lambda text: text.removesuffix("\t0.0\t0.0\n"), "line 2817 has 4 values, expected 6"),
        (lambda text: text.replace("ecg", "ekg"), "it has no column 'ecg'"),
        (lambda text: text.replace("\n1953\t0.125", "\n1953\tlost"), "line 3 has 'lost' in column 'gsr'"),
        (lambda text: text.replace("\t", ","), "not separated by tabs"),
        (lambda text: "", "it is empty"),
    ],
)
def test_invalid_file_error_names_path_and_cause(cli, signal_directory, corrupt_text, cause):
    path = get_trial_path(signal_directory)
    path.write_text(corrupt_text(path.read_text()))
    message = cli(RUN_COMMAND, "BioVid", status=2).err
    assert str(path) in message
    assert cause in message


def test_skip_unreadable_creates_separate_leaderboard_and_does_not_persist(cli, signal_directory):
    complete = cli(RUN_COMMAND, "BioVid").boards[0]
    get_trial_path(signal_directory).write_text("")
    partial = cli(RUN_COMMAND, "BioVid", "--skip-unreadable").boards[0]
    assert (partial["samples"], partial["left_out"]) == (complete["samples"] - 1, {"unreadable files": 1})
    assert "--skip-unreadable" in Path(partial["page"]).read_text()
    assert "it is empty" in cli(RUN_COMMAND, "BioVid", status=2).err


def test_file_listed_in_sample_index_must_exist(session, signal_directory):
    index_path = Path("BioVid/PartA/starting_point/samples.csv")
    index_path.parent.mkdir()
    header = "subject_id\tsubject_name\tclass_id\tclass_name\tsample_id\tsample_name\n"
    index_path.write_text(header + "1\t071309_w_21\t2\tPA2\t1\t071309_w_21-PA2-009\n")
    with pytest.raises(DataError, match="lists 071309_w_21-PA2-009"):
        load_biovid(session)


def test_duplicate_trial_is_rejected(session, signal_directory):
    shutil.copytree(signal_directory / SUBJECTS[0], signal_directory / "copy")
    with pytest.raises(DataError, match="are the same trial"):
        load_biovid(session)


def test_errors_name_empty_directory_and_suggest_synthetic_dataset(cli):
    Path("empty").mkdir()
    assert "no BioVid signal files in empty" in cli(RUN_COMMAND, "empty", status=2).err
    message = cli("run --dataset biovid --data missing --protocol loso", status=2).err
    assert "nit.ovgu.de" in message
    assert "painbench run --dataset biovid --protocol loso --synthetic" in message
