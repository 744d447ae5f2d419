import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from painbench import DataError, Session, UsageError

SIGNALS = "manifest:rate=10,channels=gsr+ecg"
HEADER_WITH_TIMES = "file,subject,label,start,end,trial"


def write_image(name, seed):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.RandomState(seed).randint(0, 256, (16, 16, 3), np.uint8)).save(name)


def write_recording(name, first_value, row_count=100):
    """gsr increases by 1 from `first_value`, and ecg is its negative."""
    lines = [f"{step / 10},{-first_value - step},{first_value + step}\n" for step in range(row_count)]
    Path(name).write_text("time,ECG,gsr\n" + "".join(lines))


@pytest.fixture(autouse=True)
def _write_files(_change_to_tmp_path):
    for seed, name in enumerate(["a.png", "b.jpg", "sub/c.bmp"]):
        write_image(name, seed)
    write_recording("a.csv", 0)
    write_recording("b.csv", 1000)


def load_manifest(*rows, header="file,subject,label", dataset="manifest", **options):
    Path("list.csv").write_text("\n".join([header, *rows]))
    return Session(quiet=True).load(dataset, data="list.csv", **options).samples


def get_labels(samples):
    return samples.target.labels(samples.target.values).tolist()


def test_paths_may_be_relative_absolute_or_use_backslashes(tmp_path):
    samples = load_manifest("./a.png,007,low", f"{tmp_path / 'b.jpg'},8,high", "sub\\c.bmp,8,low")
    assert samples.index["sample"].tolist() == ["a.png", "b.jpg", "sub/c.bmp"]
    assert samples.index["subject"].tolist() == ["007", "8", "8"]
    assert get_labels(samples) == ["low", "high", "low"]


def test_extra_columns_are_added_to_index_with_normalized_spelling():
    rows = ["a.png,1,x,Oslo,A", "b.jpg,2,y,oslo ,B", "sub/c.bmp,3,x,Oslo,"]
    index = load_manifest(*rows, header="File,Subject,Label,Site,sample").index
    assert index["site"].tolist() == ["Oslo"] * 3
    assert index["own_sample"].fillna("").tolist() == ["A", "B", ""]


def test_listed_classes_are_ordered_and_others_are_excluded_without_reading():
    samples = load_manifest("missing.png,1,mid", "a.png,1,high", "b.jpg,2,low", dataset="manifest:classes=low+high")
    assert (samples.target.classes, samples.target.ordered) == (("low", "high"), True)
    assert get_labels(samples) == ["high", "low"]
    assert samples.left_out == {"rows whose class is not listed in classes=": 1, "exact copies of another image": 0}


def test_any_column_can_be_a_numeric_label():
    rows = ["a.png,1,2.5", "b.jpg,2,7"]
    samples = load_manifest(*rows, header="file,id,VAS", dataset="manifest:subject=id,label=vas", task="regression")
    assert get_labels(samples) == [2.5, 7]


def test_images_have_no_trials_unless_declared(cli):
    assert load_manifest("a.png,1,x", "b.jpg,1,y").index["trial"].isna().all()
    assert "trial=file" in cli("splits --dataset manifest --data list.csv --protocol trial-split", status=2).err
    samples = load_manifest("a.png,1,x", "b.jpg,1,y", dataset="manifest:trial=file")
    assert samples.index["trial"].tolist() == ["a.png", "b.jpg"]


def test_skipping_a_file_keeps_labels_aligned():
    Path("b.jpg").write_bytes(Path("b.jpg").read_bytes()[:-40])
    rows = ["b.jpg,1,x", "a.png,2,y", "missing.png,3,y", "sub/c.bmp,4,z"]
    with pytest.raises(DataError, match=r"b\.jpg: the image is truncated"):
        load_manifest(*rows[:2])
    samples = load_manifest(*rows, skip_unreadable=True)
    assert samples.index["subject"].tolist() == ["2", "4"]
    assert get_labels(samples) == ["y", "z"]
    assert samples.left_out["unreadable files"] == 2


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("sub/../a.png,2,y", r"Row 3 of list.csv lists a.png with a different subject"),
        ("copy.png,2,y", r"copy.png is a copy of a.png"),
        ("a.png,1,y", r"Row 3 of list.csv lists a.png a second time"),
        ("a.csv,2,y", r"either images or signal files"),
        ("missing.png,2,y", r"Row 3 of list.csv lists missing.png, but there is no file"),
        (",2,y", r"Row 3 of list.csv has no file"),
        ("b.jpg,2,", r"Row 3 of list.csv has no label"),
    ],
)
def test_error_identifies_invalid_row(row, message):
    shutil.copy("a.png", "copy.png")
    with pytest.raises(DataError, match=message):
        load_manifest("a.png,1,x", row)


def test_images_reject_times_and_signal_options():
    with pytest.raises(DataError, match="has a start or an end, but lists an image"):
        load_manifest("a.png,1,x,0,1,t", "b.jpg,2,y,0,1,t", header=HEADER_WITH_TIMES)
    with pytest.raises(UsageError, match="lists images"):
        load_manifest("a.png,1,x", "b.jpg,2,y", dataset="manifest:window=3")


def test_signal_file_is_one_sample_of_the_listed_channels():
    gsr, ecg = load_manifest("a.csv,1,x", "b.csv,2,y", dataset=SIGNALS).inputs[0].channels
    assert (gsr.name, gsr.kind, gsr.rate) == ("gsr", "eda", 10)
    assert (ecg.name, ecg.kind, ecg.rate) == ("ecg", "ecg", 10)
    assert gsr.values.tolist() == (-ecg.values).tolist() == [list(range(100)), list(range(1000, 1100))]


def test_kinds_option_overrides_inferred_kinds():
    channels = load_manifest("a.csv,1,x", "b.csv,2,y", dataset=SIGNALS + ",kinds=emg+other").inputs[0].channels
    assert [channel.kind for channel in channels] == ["emg", "other"]


def test_windows_are_within_intervals_in_time_order_and_remainders_are_counted():
    rows = ["b.csv,2,y,5,9.5,", "a.csv,1,x,0,1,", "b.csv,2,x,0.3,4.3,", "a.csv,1,y,8,,"]
    samples = load_manifest(*rows, header=HEADER_WITH_TIMES, dataset=SIGNALS + ",window=2")
    assert samples.inputs[0].channels[0].values[:, 0].tolist() == [1003, 1023, 1050, 1070, 80]
    assert get_labels(samples) == ["x", "x", "y", "y", "y"]
    assert samples.index["trial"].tolist() == ["b.csv"] * 4 + ["a.csv"]
    assert [count for reason, count in samples.left_out.items() if "shorter" in reason] == [1, 1]


@given(st.integers(0, 50), st.integers(20, 50), st.integers(1, 20), st.integers(1, 30))
@settings(max_examples=15)
def test_windows_match_slicing(start, length, window, stride):
    rows = [f"{name},{name},{name},{start / 10},{(start + length) / 10},t" for name in ("a.csv", "b.csv")]
    samples = load_manifest(
        *rows, header=HEADER_WITH_TIMES, dataset=f"{SIGNALS},window={window / 10},stride={stride / 10}"
    )
    offsets = range(start, start + length - window + 1, stride)
    first_values = [file_value + offset for file_value in (0, 1000) for offset in offsets]
    expected = [list(range(value, value + window)) for value in first_values]
    assert samples.inputs[0].channels[0].values.tolist() == expected


def test_trial_column_can_split_a_file():
    samples = load_manifest("a.csv,1,x,0,5,first", "a.csv,1,y,5,10,second", header=HEADER_WITH_TIMES, dataset=SIGNALS)
    assert samples.index["trial"].tolist() == ["first", "second"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a.csv,1,y,4,9,other", "Row 3 .* overlaps another trial"),
        ("a.csv,2,y,5,10,t", "Row 3 .* with a different subject"),
        ("b.csv,2,y,6,11,t", "(?s)Row 3 .* does not cover.*lasts 10 s"),
        ("b.csv,2,y,6,1,t", "Row 3 .* not before its end"),
        ("b.csv,2,y,0,4,t", "(?s)Row 3 .* lasts 4 s.*window=4"),
    ],
)
def test_error_identifies_invalid_interval(row, message):
    with pytest.raises(DataError, match=message):
        load_manifest("a.csv,1,x,0,5,t", row, header=HEADER_WITH_TIMES, dataset=SIGNALS)


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        ("manifest:rate=10", "rate= and channels= are required"),
        (SIGNALS + ",kinds=eda", "differ in length"),
        (SIGNALS + ",stride=1", "Add window"),
        (SIGNALS + ",window=0.01", "window=0.01 is shorter than one time step"),
        (SIGNALS + ",window=11", "the longest lasts 10 s"),
    ],
)
def test_invalid_options_are_rejected(dataset, message):
    with pytest.raises(UsageError, match=message):
        load_manifest("a.csv,1,x", "b.csv,2,y", dataset=dataset)


def test_windows_above_size_limit_are_rejected_before_allocation():
    np.save("long.npy", np.arange(100_000))
    with pytest.raises(UsageError, match="the limit is 400,000,000"):
        load_manifest("long.npy,1,1", dataset="manifest:rate=1,channels=x,window=50000,stride=1", task="regression")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Export of 3 May\n\nGSR;ECG\n1,5;2\nNaN;4\n", ""),
        ("time\tgsr\tecg\n0\t1.5\t2\n\n1\t\t4\n", ""),
        ("# 10 Hz\n1.5 2\nnan 4\n", ",header=false"),
        ("1.5,2\r\ninf,4\r\n", ",header=false"),
    ],
)
def test_common_signal_file_formats_are_read(text, options):
    Path("c.txt").write_bytes(text.encode())
    np.save("d.npy", [[5, 6], [7, 8]])
    signals = load_manifest("c.txt,1,x", "d.npy,2,y", dataset=SIGNALS + options).inputs[0]
    actual = [channel.values for channel in signals.channels]
    np.testing.assert_equal(actual, [[[1.5, np.nan], [5, 7]], [[2, 4], [6, 8]]])
    assert signals.notes == ["Samples with missing values, which are included: 1."]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("gsr,emg\n1,2\n", "", "c.csv has no column called ecg"),
        ("gsr,ecg\n1,2\n,\n3,4\n5,6\n", "", "Row 4 of c.csv follows an empty row"),
        ("time,gsr,ecg\n0,1,2\n1,3,4\nTotal,4,6\n", "", "Row 4 of c.csv .*Total"),
        ("time,gsr,ecg\n-,-,-\n0,1,2\n1,3,4\n", "", "Row 2 of c.csv has no time"),
        ("gsr,ecg\n1,2\n3", "", "Row 3 of c.csv has 1 cell"),
        ("1,2,3\n4,5,6\n", ",header=false", "names 2 columns"),
        ("1,2\n\n4,5\n", ",header=false", "c.csv: .* an empty row"),
        ("", ",header=false", "c.csv"),
    ],
)
def test_error_identifies_invalid_signal_file_and_cause(text, options, message):
    Path("c.csv").write_text(text)
    with pytest.raises(DataError, match=message):
        load_manifest("c.csv,1,x", "a.csv,2,y", dataset=SIGNALS + options)


@pytest.mark.parametrize(
    ("dataset", "write_file", "suffix", "expected_models"),
    [
        ("manifest", write_image, "png", {"logistic", "knn"}),
        (SIGNALS, write_recording, "csv", {"logistic", "random-forest"}),
    ],
)
def test_default_models_support_both_file_types(cli, dataset, write_file, suffix, expected_models):
    for index in range(4):
        write_file(f"{index}.{suffix}", index)
    rows = [f"{index}.{suffix},{index // 2},{index % 2}" for index in range(4)]
    Path("manifest.csv").write_text("\n".join(["file,subject,label", *rows]))
    run = cli(f"run --dataset {dataset} --data . --protocol loso --jobs 1 --json")
    assert set(run.rows) == {*expected_models, "dummy"}


def test_manifest_that_lists_synthetic_files_in_another_directory_is_synthetic(session):
    image_paths = sorted(session.synthesize("ifepi", "synthetic", subjects=2).resolve().rglob("*.jpg"))
    rows = [f"{path},infant,{index % 2}" for index, path in enumerate(image_paths[:4])]
    Path("manifest.csv").write_text("\n".join(["file,subject,label", *rows]))
    assert session.load("manifest", data="manifest.csv").synthetic


@pytest.mark.parametrize(
    ("output_path", "cause"),
    [
        ("a.csv", "it is the data"),
        ("list.csv", "it is the data"),
        ("d.csv", "a directory"),
        ("b.csv/x.csv", "not a directory"),
    ],
)
def test_export_rejects_invalid_output_path_and_preserves_data(cli, output_path, cause):
    Path("list.csv").write_text("file,subject,label\na.csv,1,low\nb.csv,2,high\n")
    Path("d.csv").mkdir()
    original_files = {path: path.read_bytes() for path in Path().glob("*.csv") if path.is_file()}
    assert cause in cli("features --data list.csv --dataset", SIGNALS, "--to", output_path, status=2).err
    assert {path: path.read_bytes() for path in original_files} == original_files
