"""Runs the experiments of a TOML study file, all of which are validated before any model is fitted."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from painbench._utils.errors import PainbenchError, UsageError, suggest
from painbench._utils.filesystem import File
from painbench.api.adapters import ensure_list
from painbench.api.results import Results
from painbench.api.session import Session
from painbench.data.loading import PathLike
from painbench.evaluation.experiment import Experiment

MAX_STUDY_BYTES = 1_000_000
_FORMAT_HINT = 'Start each run with a line [[run]], then lines such as dataset = "shock-scr" and protocol = ["loso"].'

type OneOrMore[T] = Annotated[list[T], BeforeValidator(ensure_list), Field(min_length=1)]


class StudyRun(BaseModel):
    """One [[run]] table. Its keys are the options of `painbench run`."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    dataset: str
    protocol: OneOrMore[str]
    task: OneOrMore[str | None] = [None]
    model: OneOrMore[str] = []
    features: OneOrMore[str | None] = [None]
    data: str | None = None
    synthetic: bool = False
    normalize: Literal["subject"] | None = None
    seed: OneOrMore[int] = [0]
    skip_unreadable: bool = False
    plugin: OneOrMore[str] = []


def run_study(session: Session, file: PathLike, *, data: PathLike | None = None, synthetic: bool = False) -> Results:
    '''Run every task of every ``[[run]]`` table of a study file, and write the records and pages.

    All runs are validated before any model is fitted.

    Parameters
    ----------
    session : Session
        The session that runs the study. Records and pages are written under its ``out``.
    file : str or path-like
        The TOML file. Its keys are the options of ``painbench run``, and top-level keys are defaults for every run.
        Paths are relative to the file's directory.
    data : str or path-like, optional
        The location of the data. It overrides the file's ``data`` and ``synthetic``.
    synthetic : bool, default=False
        Whether to use synthetic datasets. If true, it overrides the file's ``data`` and ``synthetic``.

    Returns
    -------
    Results
        The leaderboards of all runs.

    Raises
    ------
    UsageError
        If the file is not valid TOML, or a key, a name or an option is invalid.
    DataError
        If a run's data is missing or malformed, or does not support its protocol.

    Examples
    --------
    >>> from pathlib import Path
    >>> from painbench import Session, run_study
    >>> _ = Path("trials.csv").write_text("person,pain,eda\\na,no,1\\na,yes,7\\nb,no,2\\nb,yes,9\\n")
    >>> _ = Path("study.toml").write_text("""
    ... [[run]]
    ... dataset = "table:subject=person,label=pain"
    ... data = "trials.csv"
    ... protocol = "loso"
    ... model = "dummy"
    ... """)
    >>> session = Session(out="study-results", jobs=1, cache="cache", quiet=True)
    >>> results = run_study(session, "study.toml")
    >>> results.scores[["model", "protocol", "balanced_accuracy"]]
       model protocol  balanced_accuracy
    0  dummy     loso                0.5
    '''
    path = Path(file)
    runs = _read_study(path)
    for plugin in dict.fromkeys(name for run in runs for name in run.plugin):
        session.add_plugin(path.parent / plugin)
    for run_number, run in enumerate(runs, 1):
        with _add_error_location(path, run_number):
            _check_names(session, run)
    experiments = []
    for run_number, run in enumerate(runs, 1):
        with _add_error_location(path, run_number):
            if data or synthetic:
                experiments += _plan_run(session, run, data=data, synthetic=synthetic)
            else:
                data_path = path.parent / Path(run.data).expanduser() if run.data else None
                experiments += _plan_run(session, run, data=data_path, synthetic=run.synthetic)
    return session.carry_out(experiments, publish=True)


def _check_names(session: Session, run: StudyRun) -> None:
    for task in run.task:
        for features in run.features:
            session.check_names(run.dataset, task, run.protocol, run.model, features)


def _plan_run(session: Session, run: StudyRun, *, data: PathLike | None, synthetic: bool) -> list[Experiment]:
    experiments = []
    for task in run.task:
        loaded = session.load(
            run.dataset, task=task, data=data, synthetic=synthetic, skip_unreadable=run.skip_unreadable
        )
        for features in run.features:
            experiment = session.plan(
                loaded, run.protocol, run.model, features=features, normalize=run.normalize, seeds=run.seed
            )
            experiments.append(experiment)
    return experiments


def _read_study(path: Path) -> list[StudyRun]:
    try:
        document = tomllib.loads(File(path.name, str(path)).text(MAX_STUDY_BYTES))
    except tomllib.TOMLDecodeError as error:
        remedy = "Put strings in straight quotes, and Windows paths in single quotes."
        raise UsageError(f"Cannot read {path}: it is not valid TOML.", f"{error}.", remedy) from error
    defaults = {key: value for key, value in document.items() if key.lower() != "run"}
    tables = [table for key, value in document.items() if key.lower() == "run" for table in ensure_list(value)]
    if not tables or not all(isinstance(table, dict) for table in tables):
        raise UsageError(f"{path} has no [[run]] table.", remedy=_FORMAT_HINT)
    runs = []
    for run_number, table in enumerate(tables, 1):
        settings = {key.lower().replace("-", "_"): value for key, value in (defaults | table).items()}
        with _add_error_location(path, run_number):
            runs.append(_validate_run(settings))
    return runs


def _validate_run(settings: dict[str, Any]) -> StudyRun:
    for key in settings:
        if key not in StudyRun.model_fields:
            raise UsageError(f"Unknown key {key!r}.", remedy=suggest(key, StudyRun.model_fields))
    try:
        return StudyRun.model_validate(settings)
    except ValidationError as error:
        first_error = error.errors()[0]
        raise UsageError(f"{first_error['loc'][0]}: {first_error['msg']}.", remedy=_FORMAT_HINT) from None


@contextmanager
def _add_error_location(path: Path, run_number: int) -> Iterator[None]:
    try:
        yield
    except PainbenchError as error:
        message = f"In run {run_number} of {path} (no run was started):\n{error.fault}"
        raise type(error)(message, error.reason, error.remedy) from error
