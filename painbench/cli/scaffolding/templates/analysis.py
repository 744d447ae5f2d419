"""An analysis for painbench."""

from collections.abc import Iterator

import painbench
from painbench import Analysis, Section, hookimpl


def run_analysis(session: painbench.Session, request: painbench.Request, *, top: int = 10) -> Iterator[Section]:
    """Yield the sections of the page. Keyword-only parameters are options: painbench analyze example:top=20."""
    from matplotlib.figure import Figure  # imported lazily, so that other commands start fast

    table = session.featurize(request.load(session), request.features)
    features = table.drop(columns=["sample", "subject", "label"])
    subject_means = features.groupby(table["subject"]).transform("mean")
    variance_ratios = subject_means.var() / features.var()
    top_ratios = variance_ratios.nlargest(top).rename_axis("Feature").rename("Fraction of variance")

    figure = Figure(figsize=(7, 1 + 0.3 * len(top_ratios)), layout="constrained")
    axes = figure.subplots()
    axes.barh(top_ratios.index[::-1], top_ratios.to_numpy()[::-1])
    axes.set(title="Features that identify the subject", xlabel="Fraction of variance between subjects", xlim=(0, 1))
    text = "A feature with a value near 1 identifies the subject, and carries little information about pain."
    yield Section("The most subject-specific features", [text, top_ratios.reset_index(), figure])


@hookimpl
def painbench_analyses() -> list[Analysis]:
    return [Analysis("example", run_analysis, "The fraction of each feature's variance that the subject explains.")]
