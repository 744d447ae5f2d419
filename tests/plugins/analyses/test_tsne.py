import numpy as np
import pytest

from painbench import DataError, Target, UsageError
from tests.plugins.analyses.reports import get_section_table, get_section_text
from tests.plugins.analyses.trial_data import (
    analyze_dataset,
    build_dataset,
    build_index,
    generate_noise,
    generate_shuffled_labels,
)

AGREEMENT_TITLE = "Nearest-neighbour agreement"


def get_legend_labels(section):
    (figure,) = section.parts
    return [text.get_text() for text in figure.legends[0].get_texts()]


@pytest.mark.parametrize("effect", ["label", "subject", "trial"])
def test_neighbours_agree_on_the_injected_effect_unless_it_is_per_trial(session, effect):
    index = build_index(trials_per_subject=12, windows_per_trial=2)
    labels = generate_shuffled_labels(index)
    codes_by_effect = {"label": labels, "subject": index["subject_code"], "trial": index["trial_code"]}
    cluster_centres = np.random.RandomState(4).normal(0, 10, (120, 8))
    features = generate_noise(index, feature_count=8) + cluster_centres[codes_by_effect[effect]]

    sections = analyze_dataset(session, "tsne", build_dataset(index, labels, features))
    expected_excess = {name: float(name == effect) for name in ("label", "subject")}
    assert get_section_table(sections[AGREEMENT_TITLE])["Excess"].to_dict() == pytest.approx(expected_excess, abs=0.15)
    assert get_legend_labels(sections["Coloured by label"]) == ["no", "yes"]
    pseudonyms = [f"subject {letter}" for letter in "ABCDEFG"]
    assert get_legend_labels(sections["Coloured by subject"]) == [*pseudonyms, "others"]


def test_columns_that_identify_subjects_are_pseudonymized(session):
    index = build_index(subject_count=3, trials_per_subject=4)
    index["video"] = index["trial"]
    index["ward"] = index["subject"]
    dataset = build_dataset(index, None, generate_noise(index))
    sections = analyze_dataset(session, "tsne:colour=video,marker=ward", dataset)
    assert get_legend_labels(sections["Coloured by video"])[-5:] == ["video G", "others", "ward A", "ward B", "ward C"]


def test_colour_defaults_to_tag_and_marker_defaults_to_period(session):
    index = build_index(subject_count=4, trials_per_subject=4)
    index["tag"] = np.take(["fear", "joy", None, "joy"], index["trial_position"])
    index["period"] = np.resize(["baseline", "stimulus", "stimulus"], len(index))
    sections = analyze_dataset(session, "tsne", build_dataset(index, None, generate_noise(index)))
    assert get_legend_labels(sections["Coloured by tag"]) == ["fear", "joy", "unknown", "stimulus", "baseline"]
    (figure,) = sections["Coloured by tag"].parts
    point_counts = [len(collection.get_offsets()) for collection in figure.axes[0].collections]
    assert point_counts == [8, 24, 4, 12]
    assert "no plot by label" in get_section_text(sections[AGREEMENT_TITLE])


def test_subsampling_keeps_labels_aligned_and_missing_values_are_imputed(session):
    index = build_index()
    informative_features = generate_noise(index, feature_count=2) * 0.01 + index[["trial_code"]].to_numpy()
    constant_features = np.full((len(index), 2), [1, np.nan])
    features = np.column_stack([informative_features, constant_features])
    features[::50, 0] = np.nan
    dataset = build_dataset(index, Target.of_numbers(index["trial_code"]), features)
    section = analyze_dataset(session, "tsne:most=100", dataset)[AGREEMENT_TITLE]
    assert "100 of 240 samples, from 2 standardized features" in get_section_text(section)
    assert get_section_table(section)["Excess"].iloc[0] > 0.8


@pytest.mark.parametrize(
    ("analysis", "feature_count", "error_type", "message"),
    [
        ("tsne", 1, DataError, "and 1 non-constant feature"),
        ("tsne:colour=trial_positon", 4, UsageError, "Did you mean trial_position"),
        ("tsne:marker=subject", 4, UsageError, "Use colour=subject"),
    ],
)
def test_invalid_request_is_rejected(session, analysis, feature_count, error_type, message):
    index = build_index()
    with pytest.raises(error_type, match=message):
        analyze_dataset(session, analysis, build_dataset(index, None, generate_noise(index, feature_count)))
