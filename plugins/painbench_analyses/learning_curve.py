"""The analysis `learning-curve`: the score as a function of the number of training subjects."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from painbench import Data, Fold, Protocol, Request, Results, Section, Session, UsageError, counted, hash_ranks
from painbench_analyses.evaluation import get_protocols

MIN_TRAINING_SUBJECTS = 2


def build_sections(session: Session, request: Request, *, point_count: int, draw_count: int) -> Iterator[Section]:
    data = request.load(session)
    if data.samples.target is None:
        raise UsageError(f"The task {data.task.text} has no labels.", remedy="Choose another --task.")
    subjects = data.samples.index["subject"]
    labels = data.samples.target.values
    models = request.models or ["logistic"]
    for protocol in get_protocols(request):
        folds = _load_folds(session, data, protocol)
        max_size = min(subjects.iloc[fold.train].nunique() for fold in folds)
        sizes = np.geomspace(MIN_TRAINING_SUBJECTS, max_size, point_count).round().astype(int)
        results_by_size = {}
        notes = []
        for size in np.unique(sizes).tolist():
            subsampled_folds = list(subsample_folds(folds, subjects, size=size, draw_count=draw_count))
            if not all(np.ptp(labels[fold.train]) for fold in subsampled_folds):
                notes.append(f"With {size} subjects there is no score: some training sets have only one label.")
                continue
            subsampled_protocol = _build_protocol(protocol, size, subsampled_folds)
            results = session.evaluate(data, subsampled_protocol, models, features=request.features)
            results_by_size[size] = results
            for failure in results.failures:
                notes.append(f"With {size} subjects, {failure.model} could not be fitted.")
        if not results_by_size:
            message = f"Cannot compute a learning curve with --protocol {protocol}."
            raise UsageError(message, notes[-1], "Use more subjects.")
        yield _build_curve_section(protocol, results_by_size, draw_count=draw_count, notes=notes)


def subsample_folds(folds: Sequence[Fold], subjects: pd.Series, *, size: int, draw_count: int) -> Iterator[Fold]:
    """Yield `draw_count` versions of each fold, with the same test rows and `size` of its training subjects.

    The draws are nested: the subjects for one `size` include those for any smaller one.
    """
    subject_codes, subject_names = subjects.factorize()
    for fold_index, fold in enumerate(folds):
        training_codes = np.unique(subject_codes[fold.train])
        for draw_index in range(draw_count):
            ranks = hash_ranks(list(subject_names[training_codes]), "learning-curve", fold_index, draw_index)
            is_selected = np.isin(subject_codes[fold.train], training_codes[ranks < size])
            yield Fold(fold.train[is_selected], fold.test, repeat=fold.repeat * draw_count + draw_index)


def _load_folds(session: Session, data: Data, protocol: str) -> list[Fold]:
    splits = session.splits(data, protocol)
    splits["row"] = pd.Index(data.samples.index["sample"]).get_indexer(pd.Index(splits["sample"]))
    folds = []
    for _, fold in splits.groupby(["repeat", "fold"]):
        train = fold[fold["role"] == "train"]
        test = fold[fold["role"] == "test"]
        if fold["subject"].isna().any() or test["subject"].isin(train["subject"].unique()).any():
            raise UsageError(
                f"A learning curve varies the training subjects, but --protocol {protocol} does not hold out subjects.",
                remedy="Use --protocol group-kfold or loso, on data whose subjects are known.",
            )
        subject_count = train["subject"].nunique()
        if subject_count <= MIN_TRAINING_SUBJECTS:
            raise UsageError(
                f"With --protocol {protocol}, a fold trains on {counted(subject_count, 'subject')}, "
                "which is too few for a learning curve.",
                remedy=f"Use data or a protocol with at least {MIN_TRAINING_SUBJECTS + 1} training subjects per fold.",
            )
        folds.append(Fold(train["row"].to_numpy(), test["row"].to_numpy(), repeat=int(fold["repeat"].iloc[0])))
    return folds


def _build_protocol(name: str, size: int, folds: Sequence[Fold]) -> Protocol:
    return Protocol(
        name=f"{name} with {size} training subjects",
        split=partial(_get_predefined_folds, folds),
        holds_out="subject",
        summary=f"The test subjects are those of {name}, but each model is trained on only {size} of the others.",
    )


def _get_predefined_folds(folds: Sequence[Fold], _index: pd.DataFrame) -> Sequence[Fold]:
    return folds


def _build_curve_section(
    protocol: str, results_by_size: Mapping[int, Results], *, draw_count: int, notes: Sequence[str]
) -> Section:
    max_size = max(results_by_size)
    max_size_results = results_by_size[max_size]
    primary = max_size_results.leaderboards[0].primary_metric
    metric_label = max_size_results.leaderboards[0].metric.label
    points = []
    for size, results in results_by_size.items():
        for leaderboard in results.leaderboards:
            for row in leaderboard.entries:
                estimate = row.get_estimate(primary)
                points.append(
                    (row.is_baseline, leaderboard.get_label(row), size, estimate.value, estimate.low, estimate.high)
                )
    table = pd.DataFrame(points, columns=["is_baseline", "Model", "Training subjects", metric_label, "Low", "High"])
    table = table.astype({"Low": float, "High": float}).sort_values(["is_baseline", "Model", "Training subjects"])

    figure = _plot_curves(table, protocol=protocol, metric_label=metric_label, sizes=list(results_by_size))
    explanation = (
        f"Every point has the same test subjects. Each fold's training subjects are drawn "
        f"{counted(draw_count, 'time')}, and a larger draw contains the smaller ones. Low and High bound a 95% "
        "jackknife interval over test subjects. It applies to the mean over these draws: the score of a single study "
        "with so few training subjects can be far outside it. A curve that is still improving at the largest size "
        "suggests that more subjects would help."
    )
    is_displayed = ~table["is_baseline"] | (table["Training subjects"] == max_size)
    displayed_table = table[is_displayed].drop(columns="is_baseline")
    title = f"Learning curve under {protocol}"
    return Section(title, [explanation, figure, *notes, displayed_table, *max_size_results.statements])


def _plot_curves(table: pd.DataFrame, *, protocol: str, metric_label: str, sizes: Sequence[int]) -> Figure:
    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    for (model, curve), marker in zip(table.groupby("Model", sort=False), cycle("os^Dv")):
        curve_sizes = curve["Training subjects"]
        if curve["is_baseline"].all():
            axes.plot(curve_sizes, curve[metric_label], color="grey", linestyle="--", label=f"{model} (baseline)")
        else:
            (line,) = axes.plot(curve_sizes, curve[metric_label], marker=marker, label=model)
            axes.fill_between(curve_sizes, curve["Low"], curve["High"], color=line.get_color(), alpha=0.15)
    axes.set(xscale="log", xlabel="Training subjects (log scale)", ylabel=f"{metric_label}, with 95% interval")
    axes.set_title(f"Score on unseen subjects by number of training subjects ({protocol})")
    axes.set_xticks(sizes, [str(size) for size in sizes])
    axes.minorticks_off()
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=4)
    return figure
