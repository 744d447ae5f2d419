"""The sections of the audit, in order."""

from collections.abc import Iterator
from dataclasses import replace

from painbench import Request, Section, Session, UsageError, suggest
from painbench_analyses.audit.design import choose_strictest_protocol
from painbench_analyses.audit.input_checks import build_input_sections
from painbench_analyses.audit.probes import build_shortcut_section, build_subject_identification_section
from painbench_analyses.audit.subject_shortcut import build_subject_shortcut_section
from painbench_analyses.audit.summary import build_label_section, build_size_section


def build_sections(
    session: Session, request: Request, *, time_column: str | None, check_images: bool, min_correlation: float
) -> Iterator[Section]:
    data = replace(request.load(session), check_duplicates=False)  # the audit reports duplicates itself
    samples = data.samples
    if time_column:
        numeric_columns = samples.index.select_dtypes("number").columns.drop("stratum")
        if time_column not in numeric_columns:
            message = f"time={time_column} is not a numeric index column of {data}."
            raise UsageError(message, remedy=suggest(time_column, numeric_columns))
    protocols = list(request.protocols) or [choose_strictest_protocol(samples.index)]
    splits = {protocol: session.splits(data, protocol) for protocol in protocols}
    yield build_size_section(samples)
    yield build_label_section(samples)
    yield from build_input_sections(
        session, samples, splits, check_images=check_images, min_correlation=min_correlation
    )
    yield build_subject_identification_section(session, data, request.models or ["logistic"], request.features)
    yield build_subject_shortcut_section(samples)
    yield build_shortcut_section(session, data, protocols, time_column or samples.clock)
    for run_check in samples.checks:
        yield run_check()
