"""The analysis `ablation`: each sensor alone and each sensor removed, compared with all sensors on the same folds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import compress
from math import ceil
from operator import add

import pandas as pd
from matplotlib.figure import Figure

from painbench import Data, Model, Request, Section, Session, Signals, Table, UsageError, first_few, format_interval
from painbench_analyses.evaluation import evaluate_models, get_protocols
from painbench_analyses.sensors import OTHER_SENSOR, assign_sensors, compute_feature_table, find_signals

MAX_SENSORS = 12
ALL_SENSORS = "all sensors"
ACRONYM_METRICS = ("mae", "rmse", "mcc", "auc", "icc")
EXPLANATION = (
    "The model is refitted on each subset of sensors, including any feature selection or tuning, and tested on the "
    "same folds. Difference is the subset's score minus the score with all sensors, paired by subject.",
    "p applies to a single planned comparison. For a comparison chosen after seeing the table, use the adjusted p, "
    "which corrects for all pairs of rows and the baseline. A large p does not show that a sensor is unnecessary: "
    "the confidence interval bounds the possible loss.",
)
UNKNOWN_SUBJECTS_WARNING = (
    "The subjects are unknown, so these confidence intervals are too narrow and these p-values too small."
)


@dataclass(frozen=True)
class AblationInput:
    """A model's input, from which feature columns or channels can be removed."""

    component_type: str
    """Either "Features" or "Channels"."""
    component_names: Sequence[str]
    select_components: Callable[[Sequence[bool]], Table | Signals]
    featurizer: str | None
    """The featurizer that must still be applied to the selected components."""


def build_sections(session: Session, request: Request, *, requested_sensors: Sequence[str]) -> Iterator[Section]:
    data = request.load(session)
    protocols = get_protocols(request)
    yield Section("Interpretation", EXPLANATION)
    for model in request.models or ["logistic"]:
        session.plan(data, protocols, model, features=request.features)  # reports usage errors before any fitting
        ablation_input = _prepare_input(session, data, model, request.features)
        sensors = assign_sensors(ablation_input.component_names, data, requested_sensors)
        masks = _build_subset_masks(sensors, ablation_input.component_type)
        for protocol in protocols:
            yield _compare_subsets(
                session, data, protocol=protocol, model=model, ablation_input=ablation_input, masks=masks
            )


def _prepare_input(session: Session, data: Data, model: str, features: str | None) -> AblationInput:
    """Ablate columns if `model` takes a table, so that the features are computed only once. Else ablate channels."""
    spec = session.get_component(Model, model).spec
    if "table" in spec.accepts[:1] and not spec.features:
        table = compute_feature_table(session, data, features)
        values = table.to_numpy()
        columns = list(table.columns)

        def select_columns(mask: Sequence[bool]) -> Table:
            return Table(values[:, mask], list(compress(columns, mask)))

        return AblationInput("Features", columns, select_columns, featurizer=None)

    signals = find_signals(data)
    if not spec.accepts or not signals:
        message = f"Cannot ablate sensors for --model {model}: its input is neither a given feature table nor signals."
        raise UsageError(message, remedy="Choose another --model, such as logistic.")

    def select_channels(mask: Sequence[bool]) -> Signals:
        return replace(signals, channels=list(compress(signals.channels, mask)))

    channel_names = [channel.name for channel in signals.channels]
    return AblationInput("Channels", channel_names, select_channels, featurizer=features)


def _build_subset_masks(component_sensors: Sequence[str], component_type: str) -> dict[str, list[bool]]:
    """Return, by subset name, a mask of the components in the subset."""
    sensors = sorted(set(component_sensors), key=lambda name: (name == OTHER_SENSOR, component_sensors.index(name)))
    if not 2 <= len(sensors) <= MAX_SENSORS:
        raise UsageError(
            f"Ablation requires 2 to {MAX_SENSORS} sensors, but the {component_type.lower()} come from "
            f"{len(sensors):,}: {first_few(sensors)}.",
            "A column's sensor is its channel, or else its name up to the first underscore.",
            "Set the option `sensors` to column prefixes or channel kinds, as in ablation:sensors=emg+eda.",
        )
    masks = {ALL_SENSORS: [True] * len(component_sensors)}
    for sensor in sensors:
        masks[f"only {sensor}"] = [name == sensor for name in component_sensors]
    if len(sensors) > 2:  # with 2 sensors, removing one equals keeping only the other
        for sensor in sensors:
            masks[f"without {sensor}"] = [name != sensor for name in component_sensors]
    return masks


def _compare_subsets(
    session: Session,
    data: Data,
    *,
    protocol: str,
    model: str,
    ablation_input: AblationInput,
    masks: Mapping[str, list[bool]],
) -> Section:
    subset_results = []
    for subset, mask in masks.items():
        source = replace(ablation_input.select_components(mask), description=subset)
        subset_data = replace(data, samples=replace(data.samples, inputs=[source], deferred={}))
        subset_results.append(evaluate_models(session, subset_data, protocol, [model], ablation_input.featurizer))
    results = reduce(add, subset_results)

    leaderboard = results.as_json()["boards"][0]
    scores = results.scores.set_index("inputs")
    metric = leaderboard["primary"]
    metric_label = metric.upper() if metric in ACRONYM_METRICS else metric.replace("_", " ")
    model_label = scores["model"][ALL_SENSORS]
    rows = []
    for subset, mask in masks.items():
        row = {
            "Sensors": subset,
            ablation_input.component_type: sum(mask),
            "Score": scores[metric][subset],
            "95% interval": format_interval(scores[f"{metric}_low"][subset], scores[f"{metric}_high"][subset]),
        }
        if subset != ALL_SENSORS:
            comparison = results.compare(f"{model_label} ({subset})", f"{model_label} ({ALL_SENSORS})")
            row |= {
                "Difference": comparison.difference,
                "95% interval of the difference": format_interval(comparison.low, comparison.high, signed=True),
                "p": _round_up_p_value(comparison.p),
                "Adjusted p": _round_up_p_value(comparison.p_adjusted),
                "low": comparison.low,
                "high": comparison.high,
            }
        rows.append(row)
    table = pd.DataFrame(rows)

    paragraphs = list(results.statements)
    if not leaderboard["subjects"]:
        paragraphs.append(UNKNOWN_SUBJECTS_WARNING)
    metric_note = f"The score is {metric_label}."
    for baseline_score in scores[metric][scores.index.isna()]:
        metric_note += f" The baseline scores {baseline_score:.3f}."
    title = f"{model_label} on {data.task.text} under {protocol}"
    figure = _plot_differences(table, title, metric_label)
    return Section(title, [*paragraphs, metric_note, table.drop(columns=["low", "high"]), figure])


def _round_up_p_value(p_value: float | None) -> float | None:
    """Round up to the page's 3 decimals, because 0.000 would overstate the evidence."""
    if p_value is None:
        return None
    return ceil(round(p_value * 1000, 6)) / 1000


def _plot_differences(table: pd.DataFrame, title: str, metric_label: str) -> Figure:
    reference_score = table["Score"].iloc[0]
    subsets = table.iloc[1:].astype({"Difference": float, "low": float, "high": float})
    figure = Figure((7.5, 1.6 + 0.32 * len(subsets)), layout="constrained")
    axes = figure.subplots()
    colours = ["C0" if name.startswith("only") else "C1" for name in subsets["Sensors"]]
    axes.axvline(0, color="black", linewidth=1)
    axes.scatter(subsets["Difference"], subsets["Sensors"], color=colours, zorder=3)
    axes.hlines(subsets["Sensors"], subsets["low"], subsets["high"], colors=colours)
    axes.set(
        title=f"Sensor ablation: {title}",
        xlabel=f"Change in {metric_label} from all sensors ({reference_score:.3f}), with 95% interval",
        ylabel="Sensors",
        ylim=(len(subsets) - 0.5, -0.5),
    )
    axes.grid(axis="x")
    return figure
