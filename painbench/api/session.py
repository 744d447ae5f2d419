"""The entry point of the Python API."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pandas as pd

from painbench._utils.errors import PluginError, UsageError
from painbench._utils.progress import Progress
from painbench.api import adapters
from painbench.api.adapters import Models, ensure_list
from painbench.api.results import Results
from painbench.cache.source_hashing import SourceHasher
from painbench.cache.store import Cache
from painbench.core.export_marks import ExportMarks
from painbench.core.specs import Dataset, Featurizer, Protocol
from painbench.data.label_guessing import GUESSABLE_LABELS, are_labels_guessable
from painbench.data.loading import Data, DataRequest, PathLike, load_data
from painbench.data.synthetic import write_new_dataset
from painbench.evaluation import pipelines
from painbench.evaluation.applied_caveats import does_featurizer_read_baselines, list_data_caveats
from painbench.evaluation.executors.base import FoldExecutor
from painbench.evaluation.executors.dask import DaskExecutor, validate_address
from painbench.evaluation.executors.local import LocalExecutor, count_cores
from painbench.evaluation.experiment import Experiment, filter_available_models, plan_experiment, run_experiment
from painbench.evaluation.failures import Failure
from painbench.evaluation.preprocessing import prepare_input
from painbench.evaluation.publishing import CodeHistory, store_records
from painbench.evaluation.record_builder import RecordBuilder
from painbench.evaluation.runtime import Runtime
from painbench.evaluation.splitting import create_split
from painbench.records.schema import Record, get_dataset_directory
from painbench.records.storage import RecordDirectory
from painbench.registry import catalog
from painbench.registry.component import Component, Spec
from painbench.registry.options import split_request
from painbench.registry.registry import Registry, configure_task
from painbench.reporting import site

MAX_JOBS = 512

Normalize = Literal["subject"] | None
Protocols = str | Protocol | Sequence[str | Protocol]
Features = str | Featurizer | Sequence[str | Featurizer] | None
OnError = Literal["report", "raise"]


class Session:
    """Loads datasets, evaluates models and writes leaderboards.

    Datasets, tasks, protocols, models and featurizers are named as on the command line: ``NAME:key=value``.

    Parameters
    ----------
    out : str or path-like, default="leaderboards"
        The output directory for records and pages.
    jobs : int, optional
        The number of worker processes, from 1 to 512. By default, the number of CPU cores.
    device : {"auto", "cpu", "cuda", "mps"}, default="auto"
        The device for models and featurizers that support an accelerator.
    cluster : str, optional
        The address of a Dask scheduler whose workers fit the folds, such as ``tcp://127.0.0.1:8786``.
    cache : str or path-like, optional
        The cache directory. By default, ``$PAINBENCH_CACHE`` or the user's cache directory.
    plugins : sequence of str or path-like, default=()
        Single-file plugins to load in addition to the installed ones.
    quiet : bool, default=False
        Whether to suppress progress output.

    Raises
    ------
    UsageError
        If ``jobs`` is out of range or ``cluster`` is malformed.

    Examples
    --------
    >>> import pandas as pd
    >>> from painbench import Session
    >>> frame = pd.DataFrame({"person": list("aabbcc"), "pain": ["no", "yes"] * 3, "eda": [1, 7, 2, 9, 3, 8]})
    >>> session = Session(jobs=1, cache="cache", quiet=True)
    >>> data = session.load("table:subject=person,label=pain,classes=no+yes", data=frame)
    >>> results = session.evaluate(data, "loso", "dummy")
    >>> results.scores[["model", "protocol", "balanced_accuracy"]]
       model protocol  balanced_accuracy
    0  dummy     loso                0.5
    """

    def __init__(
        self,
        *,
        out: PathLike = "leaderboards",
        jobs: int | None = None,
        device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
        cluster: str | None = None,
        cache: PathLike | None = None,
        plugins: Sequence[PathLike] = (),
        quiet: bool = False,
    ) -> None:
        if jobs is not None and not 1 <= jobs <= MAX_JOBS:
            raise UsageError(f"jobs={jobs} is out of range.", remedy=f"Use 1 to {MAX_JOBS}, or omit it.")
        if cluster is not None:
            validate_address(cluster)
        self.out = Path(out)
        self.jobs = jobs or count_cores()
        self.device = device
        self.cluster = cluster
        self.cache = Cache(Path(cache) if cache else None)
        self.progress = Progress(quiet=quiet)
        self.registry = Registry([Path(file) for file in ensure_list(plugins)], self.progress.warn)

    def add_plugin(self, file: PathLike) -> None:
        """Load a single-file plugin.

        Parameters
        ----------
        file : str or path-like
            The plugin's Python file.
        """
        self.registry.add_file(Path(file))

    def installed(self) -> pd.DataFrame:
        """List the installed components, as ``painbench list`` does.

        Returns
        -------
        pandas.DataFrame
            Every dataset, protocol, model, featurizer and analysis, with its package and options.
        """
        return pd.DataFrame(catalog.describe_components(self.registry))

    def get_component[S: Spec](self, kind: type[S], request: str | S) -> Component[S]:
        """Look up a component and apply its options.

        Parameters
        ----------
        kind : type
            ``Dataset``, ``Protocol``, ``Model``, ``Featurizer`` or ``Analysis``.
        request : str or instance of ``kind``
            The component, as ``NAME:key=value`` or as an object.

        Returns
        -------
        Component
            The configured component.

        Raises
        ------
        UsageError
            If the name or an option is invalid.
        """
        return self.registry.configure(kind, request)

    def check_names(
        self, dataset: str, task: str | None, protocols: Sequence[str], models: Sequence[str], features: str | None
    ) -> None:
        """Validate names and options without reading any data.

        Parameters
        ----------
        dataset : str
            The dataset.
        task : str or None
            The task, or None for the dataset's default task.
        protocols : sequence of str
            The protocols.
        models : sequence of str
            The models. If empty, the dataset's default models.
        features : str or None
            The featurizer, if any.

        Raises
        ------
        UsageError
            If a name or an option is invalid, or a model does not support the task.
        """
        dataset_component = self.registry.configure(Dataset, dataset)
        available_models = filter_available_models(self.registry, models)
        task_spec = configure_task(dataset_component, task).spec
        pipelines.select_pipelines(
            self.registry, dataset_component.spec, task_spec, models=available_models, features=features
        )
        for protocol in protocols:
            self.registry.configure(Protocol, protocol)

    def load(
        self,
        dataset: str | Dataset,
        *,
        task: str | None = None,
        data: PathLike | pd.DataFrame | None = None,
        synthetic: bool = False,
        skip_unreadable: bool = False,
    ) -> Data:
        """Load one task of a dataset.

        Parameters
        ----------
        dataset : str or Dataset
            The dataset.
        task : str, optional
            The task. By default, the dataset's default task.
        data : str, path-like or pandas.DataFrame, optional
            The location of the data, or a table in memory. By default, the dataset's default locations are searched,
            and an open dataset is downloaded.
        synthetic : bool, default=False
            Whether to load the synthetic dataset instead of real data.
        skip_unreadable : bool, default=False
            Whether to exclude unreadable files, with a caveat, instead of raising an error.

        Returns
        -------
        Data
            The loaded task, whose ``samples`` has the index, the target and the inputs.

        Raises
        ------
        UsageError
            If a name or an option is invalid, or both ``data`` and ``synthetic`` are given.
        DataError
            If the data is missing or malformed.
        """
        if isinstance(data, pd.DataFrame):
            with adapters.save_temporary_table(data) as file:
                loaded = self.load(dataset, task=task, data=file, synthetic=synthetic)
            # Later error messages quote `path`, and the temporary file no longer exists.
            return replace(loaded, path=Path(adapters.DATAFRAME_NAME))
        request = DataRequest(dataset, task=task, data=data, synthetic=synthetic, skip_unreadable=skip_unreadable)
        return load_data(request, self.registry, self.cache, self.progress, self.jobs)

    def splits(self, data: Data, protocol: str | Protocol) -> pd.DataFrame:
        """Create and validate a protocol's folds.

        Parameters
        ----------
        data : Data
            The result of ``load``.
        protocol : str or Protocol
            The protocol.

        Returns
        -------
        pandas.DataFrame
            A row for each sample of each fold, with the columns ``repeat``, ``fold``, ``sample``, ``subject``,
            ``trial`` and ``role`` ("train" or "test").

        Raises
        ------
        DataError
            If the data does not support the protocol.
        PluginError
            If the folds do not hold out what the protocol declares.
        """
        return create_split(data, self.registry.configure(Protocol, protocol)).list_roles()

    def featurize(
        self, data: Data, features: str | Featurizer | None = None, *, normalize: Normalize = None
    ) -> pd.DataFrame:
        """Compute the feature table that a tabular model receives.

        Parameters
        ----------
        data : Data
            The result of ``load``.
        features : str or Featurizer, optional
            The featurizer. By default, the data's own table or else the dataset's default featurizer.
        normalize : {"subject"}, optional
            Z-score each feature within each subject.

        Returns
        -------
        pandas.DataFrame
            The columns ``sample``, ``subject`` and ``label``, then the features. Its ``attrs`` hold the synthetic
            flag and the caveats, which ``load`` reads back.

        Raises
        ------
        UsageError
            If the data has no input that the featurizer accepts.
        PluginError
            If the featurizer fails.
        """
        source, featurizer = pipelines.resolve_table_input(self.registry, data.dataset.spec, data.samples, features)
        should_normalize = _validate_normalize(normalize)
        runtime = self._create_runtime()
        model_input = prepare_input(runtime, data, source, featurizer, form="table", normalize=should_normalize)

        target = data.samples.target
        labels = target.labels(target.values) if target else None
        metadata = data.samples.index[["sample", "subject"]].assign(label=labels)
        table = pd.concat([metadata, model_input.to_frame()], axis=1)

        reads_baselines = does_featurizer_read_baselines(runtime, data, source, featurizer)
        caveats = list_data_caveats(data, normalize=should_normalize, reads_baselines=reads_baselines)
        ExportMarks.from_caveats(caveats, synthetic=data.synthetic).attach(table)
        return table

    def plan(
        self,
        data: Data,
        protocols: Protocols,
        models: Models = (),
        *,
        features: Features = None,
        normalize: Normalize = None,
        seeds: int | Sequence[int] = 0,
    ) -> Experiment:
        """Validate an experiment and its folds without fitting any model.

        Parameters
        ----------
        data, protocols, models, features, normalize, seeds
            As in ``evaluate``.

        Returns
        -------
        Experiment
            The validated experiment, to pass to ``carry_out``.

        Raises
        ------
        UsageError, DataError, PluginError
            As in ``evaluate``.
        """
        return plan_experiment(
            self.registry,
            self._create_runtime(),
            data,
            protocols=ensure_list(protocols),
            models=adapters.adapt_models(models),
            features=ensure_list(features),
            normalize=_validate_normalize(normalize),
            seeds=ensure_list(seeds),
        )

    def carry_out(self, planned: Sequence[Experiment], *, publish: bool, on_error: OnError = "report") -> Results:
        """Fit and score planned experiments.

        Parameters
        ----------
        planned : sequence of Experiment
            Results of ``plan``.
        publish : bool
            Whether to write each experiment's records and pages under ``out`` as soon as it finishes.
        on_error : {"report", "raise"}, default="report"
            As in ``evaluate``.

        Returns
        -------
        Results
            The leaderboards of all experiments.

        Raises
        ------
        PluginError
            If a model fails and ``on_error="raise"``.
        """
        if on_error not in ("report", "raise"):
            raise UsageError(f"Cannot use on_error={on_error!r}.", remedy='Use "report" or "raise".')
        if publish:
            for experiment in planned:
                data = experiment.data
                site.check_writable(self.out, get_dataset_directory(data.dataset.spec.name, data.synthetic))
        results = Results([])
        directory = RecordDirectory(self.out)
        for experiment in planned:
            runtime = self._create_runtime()
            runs, failures = run_experiment(experiment, runtime, self._create_executor(experiment, runtime.hasher))
            if failures and on_error == "raise":
                raise PluginError(str(failures[0]), failures[0].traceback)
            records = [run.record for run in runs]
            results += Results._from_records(records, runs, failures)
            if publish:
                self._store_records(records, failures, experiment.data, runtime, directory)
                contents = site.update_site(directory, self.progress.warn)
                results = results._attach_published_leaderboards(contents.leaderboards, self.out)
        return results

    def evaluate(
        self,
        data: Data,
        protocols: Protocols,
        models: Models = (),
        *,
        features: Features = None,
        normalize: Normalize = None,
        seeds: int | Sequence[int] = 0,
        on_error: OnError = "report",
    ) -> Results:
        """Validate the folds, then fit and score models. Predictions are cached, but no record is written.

        Parameters
        ----------
        data : Data
            The result of ``load``.
        protocols : str, Protocol or sequence of them
            The protocols. Each has its own leaderboard.
        models : str, Model, estimator, callable, or a sequence or dict of them, default=()
            The models. An estimator must be unfitted, and is cloned for each fold; a callable must return a new
            estimator. Their predictions are not cached. A dict maps names to estimators or callables. If empty, the
            dataset's default models are used. The baseline is always included.
        features : str, Featurizer or sequence of them, optional
            The featurizers, each of which is combined with each model. By default, those of the model or the dataset.
        normalize : {"subject"}, optional
            Z-score each feature within each subject. This adds a caveat, and so creates a separate leaderboard.
        seeds : int or sequence of int, default=0
            The random seeds. An entry's score is the mean over its seeds.
        on_error : {"report", "raise"}, default="report"
            Whether a model that fails is listed in ``Results.failures`` or raises ``PluginError``.

        Returns
        -------
        Results
            The leaderboards, predictions and failures.

        Raises
        ------
        UsageError
            If a name, an option or a combination of them is invalid.
        DataError
            If the data does not support a protocol, or test samples duplicate training samples.
        PluginError
            If a protocol's folds are invalid, or a model fails and ``on_error="raise"``.
        """
        experiment = self.plan(data, protocols, models, features=features, normalize=normalize, seeds=seeds)
        return self.carry_out([experiment], publish=False, on_error=on_error)

    def run(
        self,
        data: Data,
        protocols: Protocols,
        models: Models = (),
        *,
        features: Features = None,
        normalize: Normalize = None,
        seeds: int | Sequence[int] = 0,
        on_error: OnError = "report",
    ) -> Results:
        """Evaluate models, and write their records and pages under ``out``.

        Parameters
        ----------
        data, protocols, models, features, normalize, seeds, on_error
            As in ``evaluate``.

        Returns
        -------
        Results
            The leaderboards, including the entries of earlier runs.

        Raises
        ------
        UsageError, DataError, PluginError
            As in ``evaluate``.
        """
        experiment = self.plan(data, protocols, models, features=features, normalize=normalize, seeds=seeds)
        return self.carry_out([experiment], publish=True, on_error=on_error)

    def score(
        self,
        data: Data,
        protocol: str | Protocol,
        predictions: PathLike | pd.DataFrame,
        name: str,
        *,
        normalize: Normalize = None,
        seed: int = 0,
    ) -> Results:
        """Score predictions that were made outside painbench, and publish them as an external entry.

        Parameters
        ----------
        data : Data
            The result of ``load``.
        protocol : str or Protocol
            The protocol whose folds, from ``splits``, the predictions were made on.
        predictions : str, path-like or pandas.DataFrame
            A row for each test sample of each fold, with the columns ``fold``, ``sample`` and ``prediction``, and
            ``repeat`` if the protocol has several repeats. For two classes, AUC is computed from the optional column
            ``margin`` or ``score_CLASS``, where CLASS is the second class.
        name : str
            The entry's name.
        normalize : {"subject"}, optional
            Declares that the features were z-scored within each subject.
        seed : int, default=0
            The seed of the training run. An entry's score is the mean over its seeds.

        Returns
        -------
        Results
            The leaderboard with the new entry.

        Raises
        ------
        DataError
            If the predictions do not match the folds or the classes.
        """
        from painbench.api.external_predictions import read_predictions

        if isinstance(predictions, pd.DataFrame):
            with adapters.save_temporary_table(predictions) as file:
                return self.score(data, protocol, file, name, normalize=normalize, seed=seed)
        baselines = pipelines.list_baselines(self.registry)
        experiment = self.plan(data, protocol, baselines, normalize=normalize, seeds=seed)
        (leaderboard,) = experiment.leaderboards
        predicted, margins = read_predictions(Path(predictions), leaderboard.split)
        builder = RecordBuilder(leaderboard.split, leaderboard.info)
        record = builder.build_external_record(name, seed, predicted, margins)
        site.check_writable(self.out, leaderboard.info.directory)
        self._store_records([record], [], data, self._create_runtime(), RecordDirectory(self.out))
        return self.carry_out([experiment], publish=True)

    def leaderboard(self, *, write: bool = True) -> Results:
        """Read every leaderboard that has records under ``out``.

        Parameters
        ----------
        write : bool, default=True
            Whether to regenerate every page.

        Returns
        -------
        Results
            The leaderboards. Records store no predictions, so ``predictions`` and ``details`` are empty.
        """
        contents = site.read_site(RecordDirectory(self.out), self.progress.warn, required=True)
        if write:
            site.write_pages(self.out, contents, thorough=True)
        return Results(contents.leaderboards, out=self.out)

    def stale_pages(self) -> list[Path]:
        """List the files at which ``painbench leaderboard --check`` would fail.

        Returns
        -------
        list of pathlib.Path
            The pages that ``leaderboard`` would change, and the records that it cannot use.
        """
        contents = site.read_site(RecordDirectory(self.out), self.progress.warn, required=True)
        return site.find_stale_pages(self.out, contents)

    def synthesize(self, dataset: str, folder: PathLike, *, subjects: int | None = None, full: bool = False) -> Path:
        """Write a synthetic dataset in the file layout of the real one.

        Parameters
        ----------
        dataset : str
            The dataset.
        folder : str or path-like
            The output directory, which must be new or empty.
        subjects : int, optional
            The number of subjects. The default depends on the dataset.
        full : bool, default=False
            Whether to match the size of the real dataset.

        Returns
        -------
        pathlib.Path
            The output directory.
        """
        name, options = split_request(dataset)
        directory = Path(folder)
        with self.progress.bar(f"Writing a synthetic {name} dataset"):
            write_new_dataset(self.registry.get_component(Dataset, name), options, directory, subjects, full)
        return directory

    def _store_records(
        self,
        records: Sequence[Record],
        failures: Sequence[Failure],
        data: Data,
        runtime: Runtime,
        directory: RecordDirectory,
    ) -> None:
        if not data.synthetic and are_labels_guessable(data.samples):
            self.progress.warn(GUESSABLE_LABELS)
        history = CodeHistory(self.registry, runtime.hasher, self.cache)
        store_records(records, failures, data.samples, directory, history)

    def _create_executor(self, experiment: Experiment, hasher: SourceHasher) -> FoldExecutor:
        if not self.cluster:
            return LocalExecutor(self.jobs, hasher.edits, self.registry.files)
        origins = [pipeline.model.origin for pipeline in experiment.pipelines if pipeline.model.origin.module]
        return DaskExecutor(self.cluster, {origin: hasher.compute_key(origin.module) for origin in origins})

    def _create_runtime(self) -> Runtime:
        """Each request needs a new instance, because its hasher reads each source file only once."""
        return Runtime(
            cache=self.cache,
            hasher=SourceHasher(self.cache),
            progress=self.progress,
            thread_count=self.jobs,
            device=self.device,
        )


def _validate_normalize(normalize: Normalize) -> bool:
    """Return whether to normalize by subject."""
    if normalize not in (None, "subject"):
        raise UsageError(f"Cannot use normalize={normalize!r}.", remedy='Use "subject", or omit it.')
    return normalize is not None
