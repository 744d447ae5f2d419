"""The analysis `episodes`: the time course and the distribution of PSPI."""

from collections.abc import Iterator, Mapping
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from painbench import Request, Section, Session, counted
from painbench_unbc.frame_index import load_frame_index

PHASES = ["Rise", "Hold", "Decay", "Whole episode"]


def build_sections(
    session: Session, request: Request, *, threshold: int, plateau: float, top_count: int
) -> Iterator[Section]:
    frames = load_frame_index(session, request, ["trial", "frame"])
    frames = frames.sort_values(["trial", "frame"], ignore_index=True)
    episodes = find_episodes(frames, threshold=threshold, plateau=plateau)
    yield _build_top_sequences_section(frames, threshold=threshold, top_count=top_count)
    yield _build_phase_section(episodes, threshold=threshold, plateau=plateau)
    yield _build_histogram_section(frames["pspi"])


def find_episodes(frames: pd.DataFrame, *, threshold: int, plateau: float) -> pd.DataFrame:
    """Return one row per run of consecutive frames whose PSPI is at least `threshold`.

    An episode is `censored` if the frame before or after it is not in `frames`.
    """
    is_painful = frames["pspi"] >= threshold
    has_previous = (frames["trial"] == frames["trial"].shift()) & (frames["frame"].diff() == 1)
    has_next = has_previous.shift(-1, fill_value=False)
    continues_episode = has_previous & is_painful.shift(fill_value=False)
    episode_ids = (~continues_episode).cumsum()[is_painful]

    painful_frames = frames.assign(is_boundary=~(has_previous & has_next))[is_painful]
    episodes = painful_frames.groupby(episode_ids)
    is_plateau = painful_frames["pspi"] >= plateau * episodes["pspi"].transform("max")
    plateau_frames = painful_frames["frame"].where(is_plateau).groupby(episode_ids)
    return pd.DataFrame(
        {
            "Rise": plateau_frames.min() - episodes["frame"].min(),
            "Hold": plateau_frames.max() - plateau_frames.min() + 1,
            "Decay": episodes["frame"].max() - plateau_frames.max(),
            "Whole episode": episodes.size(),
            "trial": episodes["trial"].first(),
            "peak": episodes["pspi"].max(),
            "censored": episodes["is_boundary"].any(),
        }
    )


def _build_top_sequences_section(frames: pd.DataFrame, *, threshold: int, top_count: int) -> Section:
    title = "Sequences with the highest PSPI"
    sequence_statistics = frames[frames["pspi"] > 0].groupby("trial")["pspi"].agg(["max", "sum"])
    top_sequences = sequence_statistics.nlargest(top_count, ["max", "sum"])
    if top_sequences.empty:
        return Section(title, ["No frame has a PSPI above 0."])

    column_count = min(len(top_sequences), 3)
    row_count = ceil(len(top_sequences) / column_count)
    figure = Figure((8, 0.9 + 1.9 * row_count), layout="constrained")
    for rank, trial in enumerate(top_sequences.index, start=1):
        axes = figure.add_subplot(row_count, column_count, rank)
        pspi = frames[frames["trial"] == trial].set_index("frame")["pspi"]
        frame_range = range(pspi.index[0], pspi.index[-1] + 1)
        axes.plot(pspi.reindex(frame_range), drawstyle="steps-mid")  # missing frames become NaN, and are not drawn
        axes.axhline(threshold, color="grey", linestyle="--", linewidth=1)
        axes.set_title(f"Rank {rank}: peak {pspi.max():g}", size=10)
        axes.set(ylim=(-0.3, top_sequences["max"].max() + 0.5))
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    figure.suptitle(f"PSPI over time in the {counted(len(top_sequences), 'sequence')} with the highest peak")
    figure.supxlabel("Frame", size=10)
    figure.supylabel("PSPI", size=10)
    text = (
        f"Sequences are ranked by peak PSPI, then by total PSPI. The dashed line marks threshold={threshold}. "
        "These are extreme cases, not typical ones; the next section counts every episode."
    )
    return Section(title, [text, figure])


def _build_phase_section(episodes: pd.DataFrame, *, threshold: int, plateau: float) -> Section:
    title = "Rise, hold and decay"
    text = (
        f"An episode is a run of consecutive frames with a PSPI of at least {threshold}. Its hold phase extends from "
        f"the first to the last frame with at least {plateau:.0%} of its peak; the rise precedes it and the decay "
        f"follows it. Found {counted(len(episodes), 'episode')} in {counted(episodes['trial'].nunique(), 'sequence')}."
    )
    uncensored = episodes[~episodes["censored"]]
    censored_count = len(episodes) - len(uncensored)
    if censored_count:
        text += (
            f" Excluded {counted(censored_count, 'episode')} of unknown duration, truncated by a sequence boundary or "
            "a missing frame. Long episodes are truncated more often, so the durations below are biased downward."
        )
    if uncensored.empty:
        return Section(title, [text])

    # Episodes that peak near the threshold cannot rise, so pooling them would mask the rise of the other episodes.
    peak_cutoff = threshold + 2
    episode_groups = {
        f"below {peak_cutoff}": uncensored[uncensored["peak"] < peak_cutoff],
        f"{peak_cutoff} or more": uncensored[uncensored["peak"] >= peak_cutoff],
    }
    episode_groups = {label: group for label, group in episode_groups.items() if len(group)}
    table = pd.DataFrame(
        {"Peak PSPI": label, "Episodes": len(group), **{phase: _format_quartiles(group[phase]) for phase in PHASES}}
        for label, group in episode_groups.items()
    )
    caption = "Durations are in frames: the median, with the quartiles in parentheses."
    return Section(title, [text, caption, table, _plot_phase_durations(episode_groups)])


def _format_quartiles(durations: pd.Series) -> str:
    lower_quartile, median, upper_quartile = durations.quantile([0.25, 0.5, 0.75])
    return f"{median:g} ({lower_quartile:g} to {upper_quartile:g})"


def _plot_phase_durations(episode_groups: Mapping[str, pd.DataFrame]) -> Figure:
    figure = Figure((8, 2.8), layout="constrained")
    for axes, phase in zip(figure.subplots(1, len(PHASES), sharey=True), PHASES, strict=True):
        for linestyle, (label, group) in zip(["--", "-"], episode_groups.items(), strict=False):
            axes.ecdf(group[phase], linestyle=linestyle, label=f"Peak PSPI {label}")
        axes.set(xlabel=f"{phase} (frames)")
        axes.grid(axis="y")
    first_axes = figure.axes[0]
    first_axes.set(ylabel="Cumulative fraction")
    figure.legend(*first_axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.suptitle("Duration of each episode phase")
    return figure


def _build_histogram_section(pspi: pd.Series) -> Section:
    frame_counts = np.bincount(pspi.round().astype(int))
    levels = np.arange(len(frame_counts))
    figure = Figure((8, 3), layout="constrained")
    for axes, scale in zip(figure.subplots(1, 2), ["linear", "log"], strict=True):
        is_log = scale == "log"
        axes.bar(levels, frame_counts, log=is_log)
        axes.set(xlabel="PSPI", ylabel=f"Frames ({scale} axis)", ylim=(0.5 if is_log else 0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.minorticks_off()
    figure.suptitle("Frames at each PSPI level")
    fractions = frame_counts / len(pspi)
    text = f"Of {counted(len(pspi), 'frame')}, {fractions[0]:.1%} have PSPI 0."
    table = pd.DataFrame({"PSPI": levels, "Frames": frame_counts, "Fraction": fractions})
    return Section("PSPI distribution", [text, figure, table])
