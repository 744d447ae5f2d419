"""The analysis `subgroups`: distances between groups in the latent space of a VAE trained without labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from painbench import Array, Data, Dataset, Request, Section, Session, Signals, counted
from painbench_analyses.sensors import compute_feature_table
from painbench_analyses.subgroups_distances import Grouping, PermutationResult, run_permutation_test
from painbench_analyses.subgroups_figures import (
    ALPHA,
    plot_dimension_distances,
    plot_mean_distances,
    plot_pairwise_distances,
)
from painbench_analyses.subgroups_groupings import build_groupings
from painbench_analyses.subgroups_vae import Encoding, compute_vae_encoding

MAX_SEGMENTS = 16
QUANTIZATION_STEP = 0.02
"""Latent codes are rounded to this, so that a permutation's cost depends on the grid size, not the sample count."""


@dataclass(frozen=True)
class Settings:
    latent_size: int
    step_count: int
    permutation_count: int
    seed: int


def build_sections(
    session: Session, request: Request, *, group_columns: Sequence[str], settings: Settings
) -> Iterator[Section]:
    tasks = session.get_component(Dataset, request.dataset).spec.tasks if request.dataset else ()
    unlabelled_task = next((task.name for task in tasks if task.kind is None), None)
    data = request.load(session, request.task or unlabelled_task)
    groupings = build_groupings(data.samples, group_columns)
    inputs, input_description = _build_vae_inputs(session, data, request.features)
    encoding, results = _compare_groups(session, inputs, groupings, settings)
    yield Section(
        "Group distances compared with chance",
        [
            f"A VAE was trained on {counted(len(inputs), 'sample')}, without labels. Its input is {input_description}, "
            f"and it reconstructs {encoding.explained_variance:.0%} of the input variance from "
            f"{counted(settings.latent_size, 'latent dimension')}. The distance between two groups is the Wasserstein "
            "distance between their latent codes, averaged over dimensions. The distance of a grouping is the mean "
            "over its pairs of groups.",
            f"Small groups differ by chance, so each distance is compared with {settings.permutation_count:,} "
            "permutations that preserve group sizes and do not split trials. Compare groupings by their excess over "
            f"chance. Beyond chance means p ≤ {ALPHA} / {len(groupings)}, which corrects for the number of groupings. "
            "It does not identify the cause: groups recorded at different times also differ if a sensor drifts.",
            _summarize_results(results),
            plot_mean_distances(results),
            plot_dimension_distances(results),
            pd.DataFrame(
                {"Grouped by": grouping.title, "Permutation scheme": grouping.description} for grouping in groupings
            ),
        ],
    )
    for result in results:
        if len(result.pair_distances) > 1:
            parts = (_describe_significant_pairs(result), plot_pairwise_distances(result))
            yield Section(f"By {result.grouping.title}", parts)
    yield _build_digits_section(session, settings)


def _build_vae_inputs(session: Session, data: Data, features: str | None) -> tuple[Array, str]:
    """Return one row per sample, and a description of the columns. Signals are used unless `features` is given."""
    windowed_signals = (
        source for source in data.samples.inputs if isinstance(source, Signals) and source.spans is None
    )
    signals = next(windowed_signals, None)
    if features or signals is None:
        table = compute_feature_table(session, data, features)
        return table.to_numpy(), counted(table.shape[1], "feature")
    columns = []
    for channel in signals.channels:
        segment_count = min(MAX_SEGMENTS, channel.values.shape[1])
        for segment in np.array_split(channel.values, segment_count, axis=1):
            columns.append(np.mean(segment, axis=1, dtype=float))
            # The SD keeps the amplitude of a high-frequency signal, whose mean is near 0.
            columns.append(np.std(segment, axis=1, dtype=float))
    inputs = np.column_stack(columns)
    if signals.rows is not None:
        inputs = inputs[signals.rows]
    return inputs, f"each channel's mean and SD in up to {MAX_SEGMENTS} segments of the window"


def _compare_groups(
    session: Session, inputs: Array, groupings: Sequence[Grouping], settings: Settings
) -> tuple[Encoding, list[PermutationResult]]:
    with session.progress.bar(f"Training a VAE on {counted(len(inputs), 'sample')}"):
        encoding = compute_vae_encoding(
            inputs,
            latent_size=settings.latent_size,
            step_count=settings.step_count,
            seed=settings.seed,
            device=session.device,
        )
    codes = (encoding.codes / QUANTIZATION_STEP).round() * QUANTIZATION_STEP
    with session.progress.bar("Permuting groups"):
        results = [
            run_permutation_test(codes, grouping, permutation_count=settings.permutation_count, seed=settings.seed)
            for grouping in groupings
        ]
    return encoding, results


def _summarize_results(results: Sequence[PermutationResult]) -> pd.DataFrame:
    rows = []
    for result in results:
        chance_distance = result.null_mean_distances.mean()
        is_testable = np.ptp([result.mean_distance, *result.null_mean_distances]) > 1e-9
        is_significant = result.p_value <= ALPHA / len(results)
        rows.append(
            {
                "Grouped by": result.grouping.title,
                "Groups": len(result.grouping.group_names),
                "Samples": result.grouping.unit_rows.size,
                "Distance": result.mean_distance,
                "Chance": chance_distance,
                "Excess": result.mean_distance - chance_distance,
                "p": result.p_value if is_testable else np.nan,
                "Beyond chance": is_significant if is_testable else "invariant under permutation",
            }
        )
    return pd.DataFrame(rows)


def _describe_significant_pairs(result: PermutationResult) -> str:
    distances = result.pair_distances
    significant_count = (result.pair_p_values <= ALPHA).sum()
    return (
        f"Distances range from {distances.min():.3f} to {distances.max():.3f}. Of {len(distances):,} pairs, "
        f"{significant_count:,} are significantly more distant than chance (p ≤ {ALPHA}, adjusted for all pairs)."
    )


def _build_digits_section(session: Session, settings: Settings) -> Section:
    pixels, digits = load_digits(return_X_y=True)
    grouping = Grouping(
        title="digit",
        unit_rows=np.arange(len(digits))[:, None],
        group_codes=digits,
        block_codes=np.zeros_like(digits),
        group_names=list("0123456789"),
    )
    _, results = _compare_groups(session, pixels, [grouping], settings)
    (result,) = results
    explanation = (
        f"The same method on scikit-learn's {len(digits):,} handwritten digits shows the distances between clearly "
        "distinct classes. The digits use a separate VAE, so this is only an approximate reference."
    )
    return Section(
        "Reference: handwritten digits",
        [
            explanation,
            _summarize_results(results),
            _describe_significant_pairs(result),
            plot_pairwise_distances(result),
        ],
    )
