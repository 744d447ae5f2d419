"""Conformance rules for analyses."""

from tempfile import TemporaryDirectory
from unittest import SkipTest

from painbench._utils.errors import DataError, UsageError
from painbench.api.analysis import Request, analyze
from painbench.api.session import Session
from painbench.core.samples import Samples, Target
from painbench.core.specs import Analysis, Dataset, Model, Task
from painbench.data.source import Source
from painbench.registry.component import Component
from painbench.testing import sample_data
from painbench.testing.rules import Rule, assert_true

SUBJECT_ID_PREFIX = "private-"


def _load_samples(_source: Source) -> Samples:
    index = sample_data.create_index()
    index["subject"] = SUBJECT_ID_PREFIX + index["subject"]
    labels = index["stratum"].to_numpy()
    target = Target(labels, ("low", "high"), ordered=True)
    return Samples(index, target, [sample_data.create_input("table", labels / 3)])


def check_page_omits_subject_ids(analysis: Component[Analysis], session: Session) -> None:
    table_models = [model.spec for model in session.registry.list_components(Model) if "table" in model.spec.accepts]
    dataset = Dataset("toy", [Task("toy", _load_samples)], lineup=[(None, model.name) for model in table_models[:1]])
    plugin_files = [origin.file for origin in session.registry.files if origin.file]
    with TemporaryDirectory() as directory:
        try:
            isolated_session = Session(out=directory, plugins=plugin_files, quiet=True)
            report = analyze(isolated_session, analysis.text, Request(dataset, data=directory))
        except (UsageError, DataError) as error:
            raise SkipTest(f"The analysis does not apply to a feature table: {error.fault}") from error
        assert_true(
            SUBJECT_ID_PREFIX not in report.page.read_text(encoding="utf-8"),
            "The page contains subject IDs, which the datasets' licenses forbid.",
            "Report subject counts, or replace the IDs with sequence numbers.",
        )


RULES = [Rule("page-is-written-and-names-no-subject", check_page_omits_subject_ids)]
