import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from painbench import Channel, Section, Session, Signals, Table, Target, UsageError
from painbench_analyses.audit import input_checks, probes, subject_shortcut, summary
from tests.plugins.analyses.reports import get_section_table, get_section_text
from tests.plugins.analyses.trial_data import (
    analyze_dataset,
    build_dataset,
    build_index,
    generate_noise,
    generate_shuffled_labels,
)

DEFECTS_TITLE = "Flat, missing and black inputs"
IDENTIFICATION_TITLE = "Can a model tell who the subject is?"
SHORTCUTS_TITLE = "Does the label follow from length or time alone?"
PROTOCOL = "group-kfold:folds=2"


@pytest.fixture
def session():
    return Session(jobs=1, quiet=True)


def load_data(session, index, labels, source, **sample_fields):
    return session.load(build_dataset(index, labels, source, **sample_fields), data=".")


def compute_subject_shortcut(data):
    _, table = subject_shortcut.build_subject_shortcut_section(data.samples).parts
    return table.iloc[0]


def run_input_checks(session, data, *protocols):
    """Return the nonzero defect counts by input and defect, and the section on duplicates."""
    splits = {protocol: session.splits(data, protocol) for protocol in protocols}
    defect_section, duplicate_section = input_checks.build_input_sections(
        session, data.samples, splits, check_images=True, min_correlation=0.98
    )
    counts = get_section_table(defect_section).drop(columns="Total").rename(columns=str.lower).fillna(0).stack()
    return counts[counts > 0].to_dict(), duplicate_section


def test_counts_are_compared_with_published_totals(session):
    index = build_index()
    data = load_data(session, index, None, generate_noise(index), totals={"subjects": 10, "trials": 83})
    section = summary.build_size_section(data.samples)
    table = get_section_table(section)
    assert table["Actual"].to_dict() == {"subjects": 10, "trials": 80, "samples": 240}
    assert table["Difference"].dropna().to_dict() == {"subjects": 0, "trials": -3}
    assert "differ from the published ones: trials." in get_section_text(section)


def test_subject_with_missing_class_is_counted(session):
    index = build_index()
    labels = generate_shuffled_labels(index)
    labels[index["subject_code"] == 0] = 0
    section = summary.build_label_section(load_data(session, index, labels, generate_noise(index)).samples)
    assert get_section_table(section).loc["yes"].tolist() == [108, 0.45, 0, 0.5, 1]
    assert "one class only: 1 of 10" in get_section_text(section)


@pytest.mark.parametrize("shortcut", ["the subject", "recording length", "time into the session", None])
def test_only_the_injected_shortcut_is_detected(session, shortcut):
    trials = build_index(windows_per_trial=1)
    labels_by_shortcut = {
        "the subject": trials["subject_code"] % 2,
        "time into the session": trials["trial_position"] // 4,
    }
    trial_labels = np.asarray(labels_by_shortcut.get(shortcut, generate_shuffled_labels(trials)))
    if shortcut == "recording length":
        index = build_index(windows_per_trial=2 + 2 * trial_labels)
    else:
        index = build_index(windows_per_trial=np.random.RandomState(3).randint(2, 5, 80))
    # Each session has its own start time, which must not count as time into the session.
    index["timestamp"] = 10_000 * index["subject_code"] + index["trial_position"]
    data = load_data(session, index, trial_labels[index["trial_code"]], generate_noise(index))

    section = probes.build_shortcut_section(session, data, [PROTOCOL], "timestamp")
    table = get_section_table(section)
    table.loc["the subject"] = compute_subject_shortcut(data)
    assert len(table) == 3
    assert list(table.index[table["Above chance"].astype(bool)]) == ([shortcut] if shortcut else [])
    assert shortcut is None or table["Score"][shortcut] > 0.95
    assert f"Split: {PROTOCOL}" in get_section_text(section)


def test_shortcut_to_numeric_label_is_detected(session):
    index = build_index()
    features = generate_noise(index)
    target = Target.of_numbers(index["trial_position"] + features[:, 0])
    data = load_data(session, index, target, features)
    table = get_section_table(probes.build_shortcut_section(session, data, [PROTOCOL], "trial_position"))
    assert table["Above chance"].to_dict() == {"time into the session": True}

    labels = data.samples.target.values
    subject_means = pd.Series(labels).groupby(index["subject_code"]).transform("mean")
    result = compute_subject_shortcut(data)
    assert result["Score"] == pytest.approx(np.corrcoef(subject_means, labels)[0, 1])
    assert not result["Above chance"]


def test_subject_shortcut_is_detected_with_few_trials_and_partial_class_bias(session):
    index = build_index(subject_count=30, trials_per_subject=6)
    pain_probabilities = 0.25 + 0.5 * (index["subject_code"] % 2)
    labels = (np.random.RandomState(0).rand(180)[index["trial_code"]] < pain_probabilities).astype(int)
    result = compute_subject_shortcut(load_data(session, index, labels.to_numpy(), generate_noise(index)))
    predictions = labels.groupby(index["subject_code"]).transform("mean") > labels.mean()
    assert result["Score"] == pytest.approx(balanced_accuracy_score(labels, predictions))
    assert result["Above chance"]


def test_subject_shortcut_has_few_false_positives_on_long_trials_with_random_labels(session):
    index = build_index(trials_per_subject=4, windows_per_trial=10)
    rng = np.random.RandomState(0)
    false_positive_count = 0
    for _ in range(20):
        labels = rng.randint(2, size=40)[index["trial_code"]]
        data = load_data(session, index, labels, generate_noise(index))
        false_positive_count += compute_subject_shortcut(data)["Above chance"]
    assert false_positive_count <= 3


@pytest.mark.parametrize(("effect_column", "is_identifiable"), [("subject_code", True), ("trial_code", False)])
def test_subjects_are_identified_by_subject_effects_but_not_by_trial_effects(session, effect_column, is_identifiable):
    index = build_index()
    effects = np.random.RandomState(4).normal(0, 10, (80, 4))
    data = load_data(session, index, None, generate_noise(index) + effects[index[effect_column]])
    section = probes.build_subject_identification_section(session, data, ["logistic"], features=None)
    row = get_section_table(section).loc["logistic"]
    assert row["Chance"] == 0.1
    assert row["Above chance"] == is_identifiable
    assert (row["Score"] > 0.9) == is_identifiable


@pytest.mark.parametrize("has_defects", [True, False])
def test_defective_and_duplicate_signals_are_detected(session, has_defects):
    index = build_index()
    channel_a, channel_b = np.random.RandomState(5).normal(size=(2, len(index), 20))
    expected_defects = {}
    expected_duplicate_counts = [0, 0, 0, 0]
    expected_channels = "none"
    if has_defects:
        channel_a[[3, 4]] = 7
        channel_a[5, 2] = np.inf
        channel_b[6] = np.nan
        channel_a[30] = channel_a[0]  # in another subject
        channel_a[61] = channel_a[60]  # in the same trial
        channel_b[100:105] = channel_a[100:105]
        expected_defects = {("a", "flat"): 2, ("a", "partly missing"): 1, ("b", "missing"): 1}
        expected_duplicate_counts = [4, 2, 2, 2]
        expected_channels = "a and b in 5 of 240"
    signals = Signals([Channel("a", "eda", 4, channel_a), Channel("b", "eda", 4, channel_b)])
    data = load_data(session, index, generate_shuffled_labels(index), signals)

    defects, duplicate_section = run_input_checks(session, data, "loso")
    assert defects == expected_defects
    duplicate_counts = get_section_table(duplicate_section).to_numpy().tolist()
    assert duplicate_counts == [[240, *expected_duplicate_counts], [240, 0, 0, 0, 0]]
    assert f"identical values: {expected_channels}." in get_section_text(duplicate_section)


def test_defective_and_duplicate_features_are_detected_in_the_rows_that_the_task_uses(session):
    index = build_index()
    values = np.random.RandomState(6).normal(size=(250, 6))
    values[:, 0] = 1
    values[:, 1] = np.nan
    values[:, 5] = values[:, 4]
    values[:10] = 0
    values[249] = values[10]
    table = Table(values, list("abcdef"), rows=np.arange(10, 250))
    data = load_data(session, index, generate_shuffled_labels(index), table)

    defects, duplicate_section = run_input_checks(session, data, "loso", "within-subject")
    assert defects == {("features", "flat"): 1, ("features", "missing"): 1, ("rows", "partly missing"): 240}
    assert get_section_table(duplicate_section).to_numpy().tolist() == [[240, 2, 2, 2, 2, 0]]
    assert "identical values: e = f." in get_section_text(duplicate_section)


def test_duplicate_frame_leaks_through_the_windows_that_span_it(session):
    index = build_index(windows_per_trial=1)
    frames = np.random.RandomState(7).normal(size=(400, 4))
    frames[7] = frames[3]  # within the first subject
    frames[399] = frames[42]  # across two subjects
    spans = 5 * np.arange(80)[:, None] + [0, 5]
    data = load_data(session, index, generate_shuffled_labels(index), Table(frames, spans=spans))
    _, duplicate_section = run_input_checks(session, data, "loso")
    assert get_section_table(duplicate_section).to_numpy().tolist() == [[400, 4, 4, 2, 2]]


def test_page_reports_skipped_checks_and_includes_dataset_checks(session):
    index = build_index()
    checks = [lambda: Section("Custom check", ["Passed."])]
    dataset = build_dataset(index[["sample"]], generate_shuffled_labels(index), generate_noise(index), checks=checks)
    sections = analyze_dataset(session, "audit", dataset)
    assert "the subjects are unknown" in get_section_text(sections[IDENTIFICATION_TITLE])
    assert "the subjects are unknown" in get_section_text(sections[subject_shortcut.TITLE])
    assert "the trials are unknown" in get_section_text(sections[SHORTCUTS_TITLE])
    assert "declares no time column" in get_section_text(sections[SHORTCUTS_TITLE])
    assert get_section_text(sections["Custom check"]) == "Passed."


def test_time_option_requires_numeric_column(session):
    index = build_index()
    message = r"time=trial_positon is not a numeric index column of .*\.\nDid you mean trial_position"
    with pytest.raises(UsageError, match=message):
        analyze_dataset(session, "audit:time=trial_positon", build_dataset(index, None, generate_noise(index)))


@pytest.mark.slow
def test_unbc_audit_detects_black_frames_and_compares_pspi_with_action_units(session, tmp_path):
    data_directory = session.synthesize("unbc", tmp_path / "unbc", subjects=2)
    pspi_title = "PSPI against the FACS files"
    sections = analyze_dataset(session, "audit", "unbc", data=data_directory)
    assert get_section_table(sections[DEFECTS_TITLE]).loc["images", "Black"] == 7
    assert get_section_table(sections["Copies"])["In another subject"].eq(0).all()
    assert "No frame differs" in get_section_text(sections[pspi_title])

    for path in sorted((data_directory / "Frame_Labels/PSPI").rglob("*_facs.txt"))[:3]:
        path.write_text(f"{float(path.read_text()) + 2}\n")
    shutil.rmtree(data_directory / "Images")
    sections = analyze_dataset(session, "audit", "unbc", data=data_directory)
    assert get_section_table(sections[pspi_title]).loc["The PSPI file is higher"].tolist() == [3, 1, 1]
    assert "differ in 3 frames, by up to 2." in get_section_text(sections[pspi_title])
    assert "The images were not checked" in get_section_text(sections[DEFECTS_TITLE])


@pytest.mark.slow
def test_stress_predict_label_is_predictable_from_time_and_length(session, real_data):
    sections = analyze_dataset(session, "audit", "stress-predict", data=real_data / "stress-predict")
    assert get_section_table(sections["Size"])["Actual"].tolist() == [34, 238, 3607]
    scores = get_section_table(sections[SHORTCUTS_TITLE])["Score"]
    # The expected scores were computed without painbench, by a random forest under LOSO.
    assert scores["time into the session"] == pytest.approx(0.88, abs=0.03)
    assert scores["recording length"] == pytest.approx(0.80, abs=0.03)
