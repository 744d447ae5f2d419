"""The results of a run, as DataFrames, JSON and LaTeX."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from painbench.evaluation.cross_validation import CrossValidationRun
from painbench.evaluation.experiment import RecordedRun
from painbench.evaluation.failures import Failure
from painbench.records.comparison import Comparison, compare_entries, find_leaderboard
from painbench.records.leaderboard import Leaderboard, LeaderboardEntry, build_leaderboards
from painbench.records.schema import Record
from painbench.reporting import footnotes, formatting
from painbench.reporting.latex import render_latex_table
from painbench.scoring.resampling import Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """Leaderboards, with the predictions and failures of the run that produced them.

    ``first + second`` merges two results: entries that were tested on the same folds share a leaderboard.

    Attributes
    ----------
    leaderboards : sequence of Leaderboard
        The leaderboards. Once published, each also has the entries of earlier runs.
    runs : sequence of RecordedRun
        Each completed cross-validation of one model with one seed, and its record.
    failures : sequence of Failure
        The models that failed, each with its ``model``, ``package``, ``protocol`` and ``cause``.
    out : pathlib.Path or None
        The output directory of the pages, or None if none were written.

    Examples
    --------
    >>> import pandas as pd
    >>> from painbench import Session
    >>> frame = pd.DataFrame({"person": list("aabbcc"), "pain": ["no", "yes"] * 3, "eda": [1, 7, 2, 9, 3, 8]})
    >>> session = Session(jobs=1, cache="cache", quiet=True)
    >>> data = session.load("table:subject=person,label=pain,classes=no+yes", data=frame)
    >>> results = session.evaluate(data, "loso", "dummy")
    >>> results.scores["balanced_accuracy"].tolist()
    [0.5]
    >>> results.predictions.groupby("subject").size().to_dict()
    {'a': 2, 'b': 2, 'c': 2}
    >>> results.failures
    []
    """

    leaderboards: Sequence[Leaderboard]
    runs: Sequence[RecordedRun] = ()
    failures: Sequence[Failure] = ()
    out: Path | None = None

    def __add__(self, other: Self) -> Self:
        leaderboards = [*self.leaderboards, *other.leaderboards]
        records = [record for leaderboard in leaderboards for record in leaderboard.records]
        return self._from_records(records, [*self.runs, *other.runs], [*self.failures, *other.failures])

    def __repr__(self) -> str:
        paragraphs = []
        for leaderboard, statement in zip(self.leaderboards, self.statements, strict=True):
            metric = leaderboard.info.primary
            columns = ["rank", "label", metric, f"{metric}_low", f"{metric}_high", "tied_with_best"]
            ranking = self.only(leaderboard.info.id).scores[columns].to_string(index=False)
            paragraphs.append("\n".join([statement, ranking, *footnotes.describe_ranking(leaderboard)]))
        return "\n\n".join([*paragraphs, *map(str, self.failures)])

    @property
    def scores(self) -> pd.DataFrame:
        """A table with a row for each entry of each leaderboard, best first.

        Each metric has a column, and two more with the suffixes ``_low`` and ``_high`` for its confidence interval.
        """
        rows = [
            _flatten_entry(leaderboard, entry)
            for leaderboard in self.as_json()["boards"]
            for entry in leaderboard["rows"]
        ]
        return pd.DataFrame(rows)

    @property
    def predictions(self) -> pd.DataFrame:
        """A table of every test prediction of this run.

        It contains labels and subject IDs, so the dataset's licence applies to it.
        """
        tables = [self._tabulate_predictions(run, record) for run, record in dict(self.runs).items()]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    @property
    def details(self) -> pd.DataFrame:
        """A table of the ``details_`` attribute of each fold's fitted model, such as its tuned hyperparameters."""
        rows = [
            (record.board.protocol.text, run.pipeline.model.text, run.seed, fold_index, result.details)
            for run, record in dict(self.runs).items()
            for fold_index, result in sorted(run.fold_results.items())
        ]
        return pd.DataFrame(rows, columns=["protocol", "model", "seed", "fold", "details"])

    @property
    def statements(self) -> list[str]:
        """For each leaderboard, a description of its split, caveats and size, to report with its scores."""
        return [_describe_split(leaderboard) for leaderboard in self.leaderboards]

    def only(self, board: str) -> Self:
        """Select one leaderboard.

        Parameters
        ----------
        board : str
            The leaderboard's id, a prefix of its id, or the path of its page.

        Returns
        -------
        Results
            That leaderboard and its runs.

        Raises
        ------
        UsageError
            Unless exactly one leaderboard matches.
        """
        leaderboard = find_leaderboard(self.leaderboards, board)
        runs = [run for run in self.runs if run.record.board.id == leaderboard.info.id]
        return replace(self, leaderboards=[leaderboard], runs=runs)

    def compare(self, first: str, second: str, *, metric: str | None = None) -> Comparison:
        """Compare two entries, paired by subject.

        Parameters
        ----------
        first, second : str
            Each entry's label, or its model if that is unique.
        metric : str, optional
            The metric. By default, the leaderboard's primary metric.

        Returns
        -------
        Comparison
            The score of ``first`` minus that of ``second``, with its confidence interval and p-values.

        Raises
        ------
        UsageError
            If an entry or the metric is unknown, or there are several leaderboards: select one with ``only``.
        """
        leaderboard = find_leaderboard(self.leaderboards, None)
        comparison = compare_entries(leaderboard, first, second, metric)
        return replace(comparison, note=footnotes.explain_comparison(leaderboard, comparison))

    def as_json(self) -> dict[str, Any]:
        """Convert the results to what ``painbench run --json`` prints.

        Returns
        -------
        dict
            The leaderboards under the key ``boards``, and the failures under ``failures``.
        """
        return {
            "boards": [self._serialize_leaderboard(leaderboard) for leaderboard in self.leaderboards],
            "failures": [_serialize_failure(failure) for failure in self.failures],
        }

    def as_latex(self) -> str:
        """Render the leaderboards as LaTeX.

        Returns
        -------
        str
            A table for each leaderboard, with its split in the caption.
        """
        return "\n\n".join(map(render_latex_table, self.leaderboards)) + "\n"

    @classmethod
    def _from_records(cls, records: Sequence[Record], runs: Sequence[RecordedRun], failures: Sequence[Failure]) -> Self:
        """The leaderboards are in order of their first occurrence in `records`."""
        leaderboard_ids = dict.fromkeys(record.board.id for record in records)
        positions = {leaderboard_id: index for index, leaderboard_id in enumerate(leaderboard_ids)}
        unique_records = {record.path: record for record in records}.values()
        leaderboards = build_leaderboards(unique_records)
        return cls(sorted(leaderboards, key=lambda leaderboard: positions[leaderboard.info.id]), runs, failures)

    def _attach_published_leaderboards(self, published: Sequence[Leaderboard], output_directory: Path) -> Self:
        published_by_id = {leaderboard.info.id: leaderboard for leaderboard in published}
        leaderboards = [published_by_id[leaderboard.info.id] for leaderboard in self.leaderboards]
        return replace(self, leaderboards=leaderboards, out=output_directory)

    def _tabulate_predictions(self, run: CrossValidationRun, record: Record) -> pd.DataFrame:
        split = run.split
        target = split.target
        table = split.list_rows([fold.test for fold in split.folds]).drop(columns="trial")
        subjects = table.pop("subject")
        class_scores = {f"score_{name}": run.outputs.scores[code] for code, name in enumerate(target.classes)}
        table = table.assign(
            prediction=target.labels(run.outputs.predictions),
            **class_scores,
            model=self._get_entry_label(record),
            subject=subjects,
            truth=target.labels(target.values[split.tested]),
            protocol=record.board.protocol.text,
            seed=run.seed,
            task=record.board.task.text,
            features=record.row.features,
        )
        if len(target.classes) == 2:
            table["margin"] = run.outputs.margins
        return table

    def _get_entry_label(self, record: Record) -> str:
        leaderboard = next(candidate for candidate in self.leaderboards if candidate.info.id == record.board.id)
        entries = [*leaderboard.entries, *leaderboard.superseded_entries]
        entry = next(entry for entry in entries if any(member.path == record.path for member in entry.records))
        return leaderboard.get_label(entry)

    def _serialize_leaderboard(self, leaderboard: Leaderboard) -> dict[str, Any]:
        info = leaderboard.info
        runs_by_path = {record.path: run for run, record in self.runs}
        return {
            "id": info.id,
            "dataset": info.dataset.name,
            "variant": info.variant,
            "task": info.task.text,
            "protocol": info.protocol.text,
            "holds_out": info.holds_out,
            "split": _describe_split(leaderboard),
            "subjects": info.subjects,
            "samples": info.samples,
            "folds": info.folds,
            "synthetic": info.synthetic,
            "caveats": info.caveats,
            "declarations": info.declarations,
            "notes": footnotes.describe_ranking(leaderboard),
            "left_out": info.left_out,
            "primary": info.primary,
            "page": (self.out / leaderboard.page).as_posix() if self.out else None,
            "rows": [_serialize_entry(leaderboard, entry, runs_by_path) for entry in leaderboard.entries],
        }


def _describe_split(leaderboard: Leaderboard) -> str:
    return " ".join(formatting.list_header_lines(leaderboard))


def _serialize_entry(
    leaderboard: Leaderboard, entry: LeaderboardEntry, runs_by_path: Mapping[Path, CrossValidationRun]
) -> dict[str, Any]:
    runs = [runs_by_path[record.path] for record in entry.records if record.path in runs_by_path]
    groups = {
        name: _serialize_estimates({leaderboard.fold_metric: Estimate(None if np.isnan(score) else score)})
        for name, score in leaderboard.group_scores.get(entry.key, {}).items()
    }
    return {
        "model": entry.info.model,
        "label": leaderboard.get_label(entry),
        "features": entry.info.features,
        "inputs": entry.info.inputs,
        "package": entry.records[0].provenance.package,
        "external": entry.info.external,
        "earlier_code": entry.version.is_outdated,
        "seeds": [record.seed for record in entry.records],
        "seed_scores": entry.seed_scores,
        "rank": leaderboard.get_rank(entry),
        "tied_with_best": leaderboard.is_tied_with_best(entry),
        "folds_fitted": sum(run.fitted_fold_count for run in runs),
        "folds_cached": sum(len(run.cache_keys) - run.fitted_fold_count for run in runs),
        "metrics": _serialize_estimates(entry.estimates),
        "slices": _serialize_estimates(entry.slices),
        "groups": {leaderboard.info.holds_out: groups} if groups else {},
    }


def _serialize_estimates(estimates: Mapping[str, Estimate]) -> dict[str, Any]:
    return {
        name: {"value": estimate.value, "low": estimate.low, "high": estimate.high}
        for name, estimate in estimates.items()
    }


def _serialize_failure(failure: Failure) -> dict[str, Any]:
    return {name: value for name, value in vars(failure).items() if name != "traceback"}


def _flatten_entry(leaderboard: Mapping[str, Any], entry: Mapping[str, Any]) -> dict[str, Any]:
    """Convert a serialized entry of a serialized leaderboard to a row of `Results.scores`."""
    row = {"board": leaderboard["id"]}
    for key in ("dataset", "task", "protocol", "holds_out", "synthetic", "variant"):
        row[key] = leaderboard[key]
    row["caveats"] = " ".join(leaderboard["caveats"])
    row["split"] = leaderboard["split"]
    row |= {key: value for key, value in entry.items() if key not in ("seed_scores", "metrics", "slices", "groups")}
    row["seeds"] = len(entry["seeds"])
    row["range_over_seeds"] = np.ptp(entry["seed_scores"])
    for name, estimate in (entry["metrics"] | entry["slices"]).items():
        for field, value in estimate.items():
            column = name if field == "value" else f"{name}_{field}"
            row[column] = np.nan if value is None else value
    return row
