"""The specifications that plugins return. The keyword-only parameters of their functions are the options."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from painbench.core.folds import Fold
    from painbench.core.inputs import Table
    from painbench.core.samples import Samples
    from painbench.core.sections import Section

TaskKind = Literal["classes", "regression"]
InputKind = Literal["table", "signals", "landmarks", "images"]
Form = InputKind | Literal["sequence"]
HardwareResolver = Callable[[str], tuple[str, str]]
"""Resolves --device to a device and a precision on this machine, as `painbench.toolkit.hardware` does."""


@dataclass(frozen=True)
class Slice:
    """A subset of the samples that is scored in a separate leaderboard column.

    Attributes
    ----------
    label : str
        The heading of the leaderboard column.
    column : str
        The column of ``Samples.index`` that selects the samples.
    value : str
        The value of ``column`` that the selected samples have.
    metric : str
        The metric to report. By default, "false_alarms".
    """

    label: str
    column: str
    value: str
    metric: str = "false_alarms"


@dataclass(frozen=True)
class Task:
    """A prediction problem on a dataset.

    Attributes
    ----------
    name : str
        The value of ``--task``.
    load : callable
        ``load(source, *, options)`` returns ``Samples``. If the dataset sets ``open``, the first argument is the
        result of ``open`` instead of the ``Source``.
    summary : str
        The description that ``painbench list`` shows.
    kind : {"classes", "regression"} or None
        The type of the target, or None for unlabelled samples. By default, "classes".
    primary : str or None
        The metric that ranks the entries. By default, "balanced_accuracy" for classes and "mae" for regression.
    slices : sequence of Slice
        Subsets of the samples that are also scored separately.
    """

    name: str
    load: Callable[..., Samples]
    summary: str = ""
    _: KW_ONLY
    kind: TaskKind | None = "classes"
    primary: str | None = None
    slices: Sequence[Slice] = ()


@dataclass(frozen=True)
class Published:
    """A score from the literature. It is listed on the dataset's page, and is never ranked.

    Attributes
    ----------
    task : str
        The task that the study evaluated.
    protocol : str
        The study's validation protocol.
    subjects : int or None
        The number of subjects, if it is known.
    inputs : str
        The signals or features that the study used.
    study : str
        A short reference to the study.
    metric : str
        The name of the metric.
    value : float
        The score.
    source : str
        Where the score is reported.
    note : str
        A remark that is shown with the score.
    """

    task: str
    protocol: str
    subjects: int | None
    inputs: str
    study: str
    metric: str
    value: float
    source: str
    note: str = ""


@dataclass(frozen=True)
class Dataset:
    """The specification of a dataset, returned by the hook ``painbench_datasets``.

    Attributes
    ----------
    name : str
        The value of ``--dataset``.
    tasks : sequence of Task
        The tasks. The first is the default.
    summary : str
        The description that ``painbench list`` shows.
    title : str
        The name that pages show.
    citation : str
        The publication to cite.
    access : str
        How to obtain the data and where to store it. It is shown when the data is missing.
    notes : sequence of str
        Sentences that are shown on each of the dataset's pages.
    lineup : sequence of tuple
        The default models, as ``(featurizer, model)`` pairs. Pairs that do not support the task are skipped.
    published : sequence of Published
        Scores from the literature.
    open : callable
        ``open(source, *, options)`` reads the data that all tasks share. Its options are the dataset's options. By
        default, it returns ``source``.
    synthesize : callable or None
        ``synthesize(directory, subject_count, full, *, options)`` writes a synthetic dataset in the real layout.
        ``subject_count`` may be None, and ``full`` requests the size of the real dataset. It receives those options
        of ``open`` that it declares.
    download : callable or None
        ``download(directory)`` downloads openly licensed data.
    """

    name: str
    tasks: Sequence[Task]
    summary: str = ""
    _: KW_ONLY
    title: str = ""
    citation: str = ""
    access: str = ""
    notes: Sequence[str] = ()
    lineup: Sequence[tuple[str | None, str]] = ()
    published: Sequence[Published] = ()
    open: Callable[..., Any] = lambda source: source
    synthesize: Callable[..., None] | None = None
    download: Callable[[Path], None] | None = None


@dataclass(frozen=True)
class Protocol:
    """The specification of a validation protocol, returned by the hook ``painbench_protocols``.

    In ``holds_out``, ``summary`` and ``caveat``, ``$name`` is replaced by the value of the option ``name``.

    Attributes
    ----------
    name : str
        The value of ``--protocol``.
    split : callable
        ``split(index, *, options)`` returns an iterable of ``Fold``.
    holds_out : str
        The index column whose values never occur in both the training and test sets of a fold. painbench verifies it.
    summary : str
        One sentence on what the scores do and do not show.
    caveat : str
        One sentence on the test subject's data that the protocol deliberately gives to the model, if any.

    Examples
    --------
    >>> from painbench import Fold
    >>> def split_by_site(index):
    ...     for site in sorted(index["site"].unique()):
    ...         yield Fold.testing_on(index["site"] == site)
    >>> protocol = Protocol("by-site", split_by_site, holds_out="site", summary="Tests on an unseen site.")
    """

    name: str
    split: Callable[..., Iterable[Fold]]
    holds_out: str
    summary: str
    _: KW_ONLY
    caveat: str = ""


@dataclass(frozen=True)
class Model:
    """The specification of a model, returned by the hook ``painbench_models``.

    Attributes
    ----------
    name : str
        The value of ``--model``.
    build : callable
        ``build(context, *, options)`` returns an estimator with scikit-learn's ``fit`` and ``predict`` methods.
    summary : str
        The description that ``painbench list`` shows.
    accepts : sequence of {"table", "sequence", "signals", "landmarks", "images"}
        The supported input forms, in order of preference. By default, ``("table",)``. If it is empty, the model
        receives a table without columns.
    tasks : sequence of {"classes", "regression"}
        The supported task kinds. By default, ``("classes",)``.
    features : str or None
        The default featurizer. ``$name`` is replaced by the value of the option ``name``.
    counterpart : str or None
        The model that is run instead, under its own name, on the other task kind.
    baseline : bool
        Whether this is the baseline model, which is added to every leaderboard.
    hardware : callable or None
        ``hardware(device)`` resolves ``--device`` to a ``(device, precision)`` pair, which becomes part of the
        context, the cache key and the record.
    lazy : bool
        Whether the estimator accesses images and sequences only through ``len(inputs)`` and ``inputs[rows]``, so that
        they need not be copied.
    transductive : bool
        Whether a prediction may depend on other test rows. If so, its leaderboard has that caveat.
    reads_baselines : bool
        False for a model on signals that ignores the channels' baselines, so that their caveat does not apply.
    max_default_samples : int or None
        The sample count above which the model runs only on request, and not as one of a dataset's default models.

    Examples
    --------
    >>> def build_tree(context, *, depth: int = 3):
    ...     from sklearn.tree import DecisionTreeClassifier
    ...
    ...     return DecisionTreeClassifier(max_depth=depth, random_state=context.seed)
    >>> model = Model("tree", build_tree, "A decision tree.")
    >>> model.accepts
    ('table',)
    """

    name: str
    build: Callable[..., Any]
    summary: str = ""
    _: KW_ONLY
    accepts: Sequence[Form] = ("table",)
    tasks: Sequence[TaskKind] = ("classes",)
    features: str | None = None
    counterpart: str | None = None
    baseline: bool = False
    hardware: HardwareResolver | None = None
    lazy: bool = False
    transductive: bool = False
    reads_baselines: bool = True
    max_default_samples: int | None = None


@dataclass(frozen=True)
class Featurizer:
    """The specification of a feature extractor, returned by the hook ``painbench_featurizers``.

    Attributes
    ----------
    name : str
        The value of ``--features``.
    extract : callable
        ``extract(items, *, options)`` returns a ``Table`` with one row per item, computed from that item alone. It
        is called on batches of items, from several threads.
    accepts : {"table", "signals", "landmarks", "images"}
        The supported input kind.
    summary : str
        The description that ``painbench list`` shows.
    hardware : callable or None
        As for ``Model``. If it is set, the signature is ``extract(items, device, precision, *, options)``.

    Examples
    --------
    >>> from painbench import Table
    >>> def extract_squares(table):
    ...     return Table(table.values**2, [f"{column}_squared" for column in table.columns])
    >>> featurizer = Featurizer("squares", extract_squares, accepts="table")
    """

    name: str
    extract: Callable[..., Table]
    accepts: InputKind
    summary: str = ""
    _: KW_ONLY
    hardware: HardwareResolver | None = None


@dataclass(frozen=True)
class Analysis:
    """The specification of an analysis, returned by the hook ``painbench_analyses``.

    Attributes
    ----------
    name : str
        The argument of ``painbench analyze``.
    run : callable
        ``run(session, request, *, options)`` returns an iterable of ``Section``.
    summary : str
        The description that ``painbench list`` shows.
    """

    name: str
    run: Callable[..., Iterable[Section]]
    summary: str = ""
