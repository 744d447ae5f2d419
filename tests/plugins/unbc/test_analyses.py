"""Tests of the PSPI analyses, on frames with known results."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from painbench import Dataset, Request, Samples, Table, Target, Task, UsageError, analyze
from painbench_unbc.self_report import compute_pearson, estimate_correlation
from painbench_unbc.time_course import find_episodes
from tests import sample_data
from tests.plugins.unbc.sample_archive import (
    SUBJECT_DIRECTORIES,
    get_rating_path,
    make_landmarks,
    write_file,
    write_sequence,
)

EPISODE_PSPI = [0, 1, 2, 3, 4, 8, 7, 5, 6, 8, 4, 1, 0]


def make_frame_index(*sequences):
    rows = [
        (f"secret{sequence_index}-{frame_number}", f"secret{sequence_index}", frame_number, pspi)
        for sequence_index, pspi_scores in enumerate(sequences)
        for frame_number, pspi in enumerate(pspi_scores, start=1)
    ]
    return pd.DataFrame(rows, columns=["sample", "trial", "frame", "pspi"])


def run_analysis(session, analysis, index):
    samples = Samples(index, Target.of_numbers(index["pspi"]), [Table(np.zeros((len(index), 1)))])
    dataset = Dataset("toy", [Task("toy", lambda _: samples, kind="regression")])
    return analyze(session, analysis, Request(dataset, data="."))


def get_tables(report):
    return [part for section in report.sections for part in section.parts if isinstance(part, pd.DataFrame)]


def generate_rating_pairs(rng, subject_count=25, sequences_per_subject=8, *, between_r=0.0, within_r=0.0):
    """Return pairs with half their variance between subjects, so their correlation is (between_r + within_r) / 2."""

    def sample_bivariate_normal(correlation, size):
        return rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], size)

    subject_effects = sample_bivariate_normal(between_r, subject_count).repeat(sequences_per_subject, axis=0)
    residuals = sample_bivariate_normal(within_r, subject_count * sequences_per_subject)
    pairs = pd.DataFrame(subject_effects + residuals, columns=["peak", "rating"])
    return pairs.assign(subject=np.arange(subject_count).repeat(sequences_per_subject))


def test_episode_is_split_into_rise_hold_and_decay():
    frames = make_frame_index(EPISODE_PSPI, [0, 0, 9, 0, 1, 1, 0])
    episodes = find_episodes(frames, threshold=1, plateau=0.75)
    durations = episodes[["Rise", "Hold", "Decay", "Whole episode"]].to_numpy().tolist()
    assert durations == [[4, 5, 2, 11], [0, 1, 0, 1], [0, 2, 0, 2]]
    assert not episodes["censored"].any()


def test_episode_is_censored_at_sequence_boundary_and_missing_frame():
    frames = make_frame_index([0, 2, 2], [2, 2, 0], [0, 3, 3, 3, 0]).query("sample != 'secret2-3'")
    episodes = find_episodes(frames.reset_index(drop=True), threshold=1, plateau=0.75)
    assert episodes["Whole episode"].tolist() == [2, 2, 1, 1]
    assert episodes["censored"].all()


def test_episodes_reports_top_peaks_and_durations_without_sequence_names(session):
    frames = make_frame_index([0, 0], EPISODE_PSPI, [0, 2, 0], [0, 0, 9])
    report = run_analysis(session, "episodes:top=2", frames)
    _, figure = report.sections[0].parts
    assert [max(axes.lines[0].get_ydata()) for axes in figure.axes] == [9, 8]
    phase_table, level_table = get_tables(report)
    high_peak_row = phase_table.set_index("Peak PSPI").loc["3 or more"]
    assert high_peak_row[["Episodes", "Rise", "Hold"]].tolist() == [1, "4 (4 to 4)", "5 (5 to 5)"]
    assert level_table["Frames"].tolist() == [8, 2, 2, 1, 2, 1, 1, 1, 2, 1]
    page = report.page.read_text()
    assert "Excluded 1 episode of unknown duration" in page
    assert "secret" not in page


def test_episodes_reports_zero_episodes_without_pain(session):
    page = run_analysis(session, "episodes", make_frame_index([0] * 9, [0] * 5)).page.read_text()
    assert "Found 0 episodes" in page
    assert "100.0% have PSPI 0" in page


def test_self_report_distinguishes_correlated_from_independent_rating(session):
    rng = np.random.RandomState(0)
    true_correlation = 0.8
    pairs = generate_rating_pairs(rng, 12, between_r=true_correlation, within_r=true_correlation)
    independent_ratings = generate_rating_pairs(rng, 12)["rating"]
    peak_frames = pairs.assign(trial=pairs.index, opr=pairs["rating"], vas=independent_ratings, pspi=pairs["peak"])
    frames = pd.concat([peak_frames.assign(pspi=-9), peak_frames], ignore_index=True).reset_index(names="sample")

    table = get_tables(run_analysis(session, "self-report", frames))[0].set_index(["Rating", "Correlation"])
    observer = table.loc["OPR (an observer)"]
    patient = table.loc["VAS (the patient)"]
    assert observer["r"]["Pearson"] == pytest.approx(stats.pearsonr(pairs["peak"], pairs["rating"]).statistic)
    assert observer["r"]["Spearman"] == pytest.approx(stats.spearmanr(pairs["peak"], pairs["rating"]).statistic)
    assert (observer["Low"] > 0).all()
    assert ((observer["Low"] < true_correlation) & (observer["High"] > true_correlation)).all()
    assert ((patient["Low"] < 0) & (patient["High"] > 0)).all()


def test_within_subject_correlation_excludes_between_subject_correlation(session):
    pairs = generate_rating_pairs(np.random.RandomState(0), 20, between_r=1.0)
    frames = pairs.reset_index(names="sample").assign(trial=pairs.index, pspi=pairs["peak"], vas=pairs["rating"])
    table = get_tables(run_analysis(session, "self-report", frames))[0].set_index("Correlation")
    assert table["Low"]["Pearson"] > 0 > table["Low"]["Pearson, within subjects"]


@pytest.mark.slow
def test_jackknife_interval_has_nominal_coverage_on_clustered_data_unlike_scipy_interval():
    rng = np.random.RandomState(0)
    datasets = [generate_rating_pairs(rng, between_r=0.6, within_r=0.6) for _ in range(300)]
    jackknife_intervals = [estimate_correlation(compute_pearson, pairs) for pairs in datasets]
    scipy_intervals = [stats.pearsonr(pairs["peak"], pairs["rating"]).confidence_interval() for pairs in datasets]
    assert np.mean([interval.low < 0.6 < interval.high for interval in jackknife_intervals]) > 0.92
    assert np.mean([interval.low < 0.6 < interval.high for interval in scipy_intervals]) < 0.85


def test_interval_is_nan_for_too_few_subjects_or_constant_rating():
    pairs = generate_rating_pairs(np.random.RandomState(0), 6)
    four_subject_pairs = pairs[pairs["subject"] < 4]
    assert np.isnan(estimate_correlation(compute_pearson, four_subject_pairs)).tolist() == [False, True, True]
    assert np.isnan(estimate_correlation(compute_pearson, pairs.assign(rating=3))).all()


@pytest.mark.parametrize(("control_brow_offset", "false_alarm_rate"), [(0, "0.000"), (3, "1.000")])
def test_thresholds_reports_positive_rates_and_control_limb_false_alarms(
    session, root, control_brow_offset, false_alarm_rate
):
    for subject in list(SUBJECT_DIRECTORIES)[:3]:
        write_sequence(root, f"{subject}t1aaaff", [0] * 8 + [0, 0, 0, 3] + [1, 1, 0, 0] + [3] * 16)
        write_sequence(root, f"{subject}t1aaunaff", [0] * 4, landmarks=[make_landmarks(control_brow_offset)] * 4)
    request = Request("unbc", task="window:length=4,stride=4", data=root, protocols=["loso"])
    report = analyze(session, "thresholds:levels=1+2+4", request)

    rates, scores = get_tables(report)
    expected_rates = [[1, 19 / 36, 6 / 9, 5 / 9], [2, 17 / 36, 5 / 9, 4 / 9], [4, 0, 0, 0]]
    assert rates.to_numpy() == pytest.approx(np.array(expected_rates))
    assert scores["Threshold"].tolist() == [1, 2]
    assert scores["Recall"].eq("1.000").all()  # a zero-width interval is omitted
    assert scores["False alarms: control limb"].str.startswith(false_alarm_rate).all()
    page = report.page.read_text()
    assert "Threshold 4 has no score" in page
    assert "is optimistic" in page
    assert "Split: loso" in page
    assert not any(subject in page for subject in SUBJECT_DIRECTORIES)


@pytest.mark.parametrize(
    ("analysis", "message"), [("episodes", "pspi and frame"), ("self-report", "pspi"), ("thresholds", "PSPI threshold")]
)
def test_dataset_without_pspi_is_rejected_with_missing_requirement(session, analysis, message):
    with pytest.raises(UsageError, match=message):
        analyze(session, analysis, Request(sample_data.TABLE, data=sample_data.save_table()))


def test_self_report_counts_unreadable_ratings(session, root):
    for peak, subject in enumerate(SUBJECT_DIRECTORIES):
        write_sequence(root, f"{subject}t1aaaff", [0, peak], vas=peak, opr=peak)
    write_file(get_rating_path(root, "VAS", "ll042t1aaaff"), "none")
    report = analyze(session, "self-report", Request("unbc", data=root))
    assert get_tables(report)[0]["Sequences"].tolist() == [5] * 3 + [6] * 3
    assert "Sequences whose VAS (the patient) is missing or unreadable: 1." in report.sections[0].parts


def test_self_report_rejects_dataset_without_ratings(session):
    with pytest.raises(UsageError, match="No sequence has a vas or an opr"):
        run_analysis(session, "self-report", make_frame_index(EPISODE_PSPI).assign(subject="a"))
