"""Runs an analysis, and writes its page."""

import shlex
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path

from painbench._utils.errors import UsageError
from painbench._utils.escaping import sanitize_file_name
from painbench._utils.hashing import digest
from painbench.api.session import Session
from painbench.core.caveats import requires_baselines
from painbench.core.export_marks import ATTRIBUTE, ExportMarks
from painbench.core.sections import Section
from painbench.core.specs import Analysis
from painbench.data.loading import Data, DataRequest
from painbench.records.analysis_schema import FORMAT, AnalysisRecord
from painbench.records.schema import DatasetInfo
from painbench.records.storage import RecordDirectory
from painbench.registry.component import Component
from painbench.reporting import site
from painbench.reporting.analysis_page import Report
from painbench.reporting.style import apply_figure_style


@dataclass(frozen=True)
class Request(DataRequest):
    """The arguments of an analysis. All are optional, and all but ``dataset`` are keyword-only.

    Attributes
    ----------
    dataset : str, Dataset or None
        The dataset.
    task : str or None
        The task, or None for the dataset's default task.
    data : str, path-like or None
        The location of the data, or None to search the dataset's default locations.
    synthetic : bool
        Whether to load the synthetic dataset instead of real data.
    skip_unreadable : bool
        Whether to exclude unreadable files instead of raising an error.
    protocols : sequence of str
        The protocols.
    models : sequence of str
        The models.
    features : str or None
        The featurizer.

    Examples
    --------
    >>> from pathlib import Path
    >>> from painbench import Request, Session
    >>> _ = Path("trials.csv").write_text("person,pain,eda\\na,no,1\\na,yes,7\\nb,no,2\\nb,yes,9\\n")
    >>> request = Request("table:subject=person,label=pain", data="trials.csv", protocols=["loso"])
    >>> len(request.load(Session(cache="cache", quiet=True)).samples)
    4
    """

    _: KW_ONLY
    protocols: Sequence[str] = ()
    models: Sequence[str] = ()
    features: str | None = None
    _loaded_data: list[Data] = field(default_factory=list, init=False, repr=False)

    def load(self, session: Session, task: str | None = None) -> Data:
        """Load the requested data.

        The analysis page is filed under this dataset, and is marked as synthetic if the data is.

        Parameters
        ----------
        session : Session
            The session that loads the data.
        task : str, optional
            The task to load instead of the requested one.

        Returns
        -------
        Data
            The loaded task.

        Raises
        ------
        UsageError
            If ``dataset`` is None.
        """
        if self.dataset is None:
            raise UsageError("This analysis needs a dataset.", remedy="Name one with --dataset.")
        data = session.load(
            self.dataset,
            task=task or self.task,
            data=self.data,
            synthetic=self.synthetic,
            skip_unreadable=self.skip_unreadable,
        )
        self._loaded_data.append(data)
        return data


def analyze(session: Session, analysis: str | Analysis, request: Request) -> Report:
    """Run an analysis, and write its page, figures and record under the session's ``out``.

    Parameters
    ----------
    session : Session
        The session that the analysis uses.
    analysis : str or Analysis
        The analysis, as ``NAME:key=value`` or as an object.
    request : Request
        The data, protocols, models and featurizer to analyze.

    Returns
    -------
    Report
        The report, with the path of its ``page`` and its ``sections``.

    Raises
    ------
    UsageError
        If a name or an option is invalid.
    PluginError
        If the analysis fails or produces no section.

    Examples
    --------
    >>> from painbench import Analysis, Request, Section, Session, analyze
    >>> def list_protocols(session, request):
    ...     yield Section("Protocols", list(request.protocols))
    >>> analysis = Analysis("protocols", list_protocols, "Lists the requested protocols.")
    >>> report = analyze(Session(out="reports", cache="cache", quiet=True), analysis, Request(protocols=["loso"]))
    >>> report.page.parent.as_posix()
    'reports/analyses'
    """
    component = session.registry.configure(Analysis, analysis)
    site.check_writable(session.out, Path())
    request._loaded_data.clear()
    with apply_figure_style():
        with component.wrap_plugin_errors():
            sections = list(component(session, request))
            if not sections or not all(isinstance(section, Section) for section in sections):
                raise TypeError("run must return or yield one or more painbench.Section")
        record = _build_record(session, component, request)
        report = Report(record, sections, session.out)
        site.check_writable(session.out, record.directory)
        with component.wrap_plugin_errors():
            files = report.files()
    report.write(files)
    site.update_site(RecordDirectory(session.out), session.progress.warn)
    return report


def _build_record(session: Session, analysis: Component[Analysis], request: Request) -> AnalysisRecord:
    data = request._loaded_data[0] if request._loaded_data else None
    arguments = _list_command_arguments(request, data)
    sample_names = data.samples.index["sample"].to_numpy() if data else None
    analysis_id = digest(analysis.options.get_cache_key(), arguments, sample_names)[:12]
    return AnalysisRecord(
        format=FORMAT,
        name=f"{sanitize_file_name(analysis.spec.name)}_{analysis_id}",
        analysis=analysis.text,
        summary=analysis.spec.summary,
        package=str(analysis.origin),
        command=shlex.join(["painbench", "analyze", analysis.text, *arguments]),
        dataset=DatasetInfo.from_dataset(data.dataset.spec) if data else None,
        task=data.task.text if data else None,
        protocols=list(request.protocols),
        caveats=_list_caveats(session, request, data) if data else [],
        synthetic=any(loaded.synthetic for loaded in request._loaded_data),
    )


def _list_caveats(session: Session, request: Request, data: Data) -> list[str]:
    # Without --features, the analysis chose its own input, which may have used the baselines.
    if not request.features or not any(map(requires_baselines, data.samples.caveats)):
        return list(data.samples.caveats)
    table = session.featurize(data, request.features)
    return ExportMarks(**table.attrs.get(ATTRIBUTE, {})).list_caveats()


def _list_command_arguments(request: Request, data: Data | None) -> list[str]:
    arguments = []
    if data:
        arguments += ["--dataset", data.dataset.text, "--task", data.task.text]
    if data and data.synthetic:
        arguments.append("--synthetic")
    elif data or request.data:
        arguments += ["--data", "PATH"]
    if data and data.skipped_files:
        arguments.append("--skip-unreadable")
    values_by_option = {"--protocol": request.protocols, "--model": request.models, "--features": [request.features]}
    for option, values in values_by_option.items():
        for value in values:
            if value:
                arguments += [option, value]
    return arguments
