"""The built-in analyses."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from annotated_types import Ge, Interval

from painbench import Analysis, Section, hookimpl

if TYPE_CHECKING:
    from painbench import Request, Session

PositiveInt = Annotated[int, Ge(1)]


def _run_audit(
    session: Session,
    request: Request,
    *,
    time: str | None = None,
    images: bool = True,
    likeness: Annotated[float, Interval(ge=0.5, lt=1)] = 0.98,
) -> Iterator[Section]:
    from painbench_analyses.audit.page import build_sections

    return build_sections(session, request, time_column=time, check_images=images, min_correlation=likeness)


def _run_tsne(
    session: Session,
    request: Request,
    *,
    colour: tuple[str, ...] = (),
    marker: str | None = None,
    most: Annotated[int, Interval(ge=10, le=5_000)] = 2_000,
    perplexity: Annotated[float, Interval(ge=2, le=100)] = 30,
) -> Iterator[Section]:
    from painbench_analyses.tsne import build_sections

    return build_sections(
        session, request, colour_columns=colour, marker_column=marker, max_samples=most, perplexity=perplexity
    )


def _run_split_luck(
    session: Session,
    request: Request,
    *,
    n: PositiveInt = 5,
    draws: Annotated[int, Interval(ge=2, le=1000)] = 50,
    deals: Annotated[int, Interval(ge=1, le=100)] = 5,
) -> Iterator[Section]:
    from painbench_analyses.split_luck import build_sections

    return build_sections(session, request, holdout_size=n, holdout_count=draws, seed_count=deals)


def _run_learning_curve(
    session: Session,
    request: Request,
    *,
    points: Annotated[int, Interval(ge=2, le=20)] = 6,
    draws: Annotated[int, Interval(ge=1, le=100)] = 3,
) -> Iterator[Section]:
    from painbench_analyses.learning_curve import build_sections

    return build_sections(session, request, point_count=points, draw_count=draws)


def _run_subgroups(
    session: Session,
    request: Request,
    *,
    by: tuple[str, ...] = (),
    latent: Annotated[int, Interval(ge=1, le=64)] = 8,
    steps: Annotated[int, Interval(ge=1, le=100_000)] = 1000,
    permutations: Annotated[int, Interval(ge=199, le=9999)] = 999,
    seed: Annotated[int, Interval(ge=0, lt=2**32)] = 0,
) -> Iterator[Section]:
    from painbench_analyses.subgroups import Settings, build_sections

    settings = Settings(latent_size=latent, step_count=steps, permutation_count=permutations, seed=seed)
    return build_sections(session, request, group_columns=by, settings=settings)


def _run_selection(
    session: Session,
    request: Request,
    *,
    tasks: tuple[str, ...] = (),
    limit: Annotated[int, Interval(ge=1, le=200)] = 10,
    top: Annotated[int, Interval(ge=1, le=50)] = 10,
) -> Iterator[Section]:
    from painbench_analyses.selection import build_sections

    return build_sections(session, request, task_names=tasks, max_features=limit, max_plotted_features=top)


def _run_mapper(
    session: Session,
    request: Request,
    *,
    intervals: Annotated[int, Interval(ge=1, le=20)] = 4,
    overlap: Annotated[float, Interval(gt=0, le=0.9)] = 0.5,
    cut: Annotated[float, Interval(gt=0, lt=1)] = 0.2,
    pairs: PositiveInt = 15,
    sensors: tuple[str, ...] = (),
) -> Iterator[Section]:
    from painbench_analyses.mapper import build_sections
    from painbench_analyses.mapper_graph import Resolution

    resolution = Resolution(interval_count=intervals, overlap=overlap, distance_threshold=cut)
    return build_sections(session, request, resolution=resolution, max_pairs=pairs, requested_sensors=sensors)


def _run_ablation(session: Session, request: Request, *, sensors: tuple[str, ...] = ()) -> Iterator[Section]:
    from painbench_analyses.ablation import build_sections

    return build_sections(session, request, requested_sensors=sensors)


@hookimpl
def painbench_analyses() -> list[Analysis]:
    return [
        Analysis("audit", _run_audit, "Dataset size, invalid and duplicate inputs, and shortcuts to the label."),
        Analysis("tsne", _run_tsne, "A t-SNE embedding of the features, coloured by label and by subject."),
        Analysis("split-luck", _run_split_luck, "How scores and rankings vary with the held-out subjects."),
        Analysis("learning-curve", _run_learning_curve, "The score as a function of the number of training subjects."),
        Analysis("subgroups", _run_subgroups, "Distances between subjects, ratings and stimuli in VAE latent space."),
        Analysis("selection", _run_selection, "Which features are selected, how stably, and how many are needed."),
        Analysis("mapper", _run_mapper, "A Mapper graph that groups redundant features."),
        Analysis("ablation", _run_ablation, "The score with each sensor alone, and with each sensor removed."),
    ]
