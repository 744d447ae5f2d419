"""Adds a run's records to an output directory, and migrates the records that its leaderboards already have."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import inf

from painbench._utils.hashing import digest
from painbench.cache.source_hashing import SourceHasher
from painbench.cache.store import Cache
from painbench.core.samples import Samples
from painbench.core.specs import Featurizer, Model
from painbench.evaluation.cache_keys import compute_source_digest
from painbench.evaluation.failures import Failure
from painbench.evaluation.pipelines import format_pipeline_name
from painbench.evaluation.record_builder import migrate_record
from painbench.records.schema import FORMAT, Record
from painbench.records.storage import RecordDirectory, write_record
from painbench.records.versions import find_outdated_code, find_rejected_results, get_rerun_key
from painbench.registry.component import Component, Spec
from painbench.registry.registry import Registry

_REVISION_FIELDS = ("revision", "outdated_code", "rejected_results")


@dataclass(frozen=True)
class CodeHistory:
    """Determines whether a record was made by earlier code of a plugin that is loaded now."""

    registry: Registry
    hasher: SourceHasher
    cache: Cache

    def register_code(self, record: Record) -> None:
        if key := self._get_file_key(record, self._find_plugins(record)):
            self.cache.write("code", key, True)

    def is_outdated(self, record: Record) -> bool:
        plugins = self._find_plugins(record)
        if not plugins or record.code == compute_source_digest(plugins, self.hasher):
            return False
        # Another lab's plugin file can have the same name, so a file must be known to have held this code.
        key = self._get_file_key(record, plugins)
        return key is None or bool(self.cache.read("code", key))

    def is_from_loaded_plugins(self, record: Record) -> bool:
        """Whether any version of the loaded plugins made it, and not another lab's plugins with the same names."""
        plugins = self._find_plugins(record)
        return bool(plugins) and (
            record.code == compute_source_digest(plugins, self.hasher) or self.is_outdated(record)
        )

    def _get_file_key(self, record: Record, plugins: Sequence[Component[Spec]]) -> str | None:
        modules = [plugin.origin.module for plugin in plugins if plugin.origin.file]
        return digest(modules, record.code) if modules else None

    def _find_plugins(self, record: Record) -> list[Component[Spec]]:
        """Return its model and featurizer, or [] unless both are loaded from packages with the recorded names."""
        entry = record.row
        plugins = [self._find_plugin(Model, entry.model_name, record.provenance.package)]
        if entry.features:
            name = entry.features.partition(":")[0]
            plugins.append(self._find_plugin(Featurizer, name, record.provenance.featurizer_package or ""))
        loaded = [plugin for plugin in plugins if plugin]
        return loaded if len(loaded) == len(plugins) and not entry.external else []

    def _find_plugin(self, kind: type[Spec], name: str, package: str) -> Component[Spec] | None:
        """`package` may end in a version."""
        for component in self.registry.list_components(kind):
            if component.spec.name == name and component.origin.package in (package, package.rpartition(" ")[0]):
                return component
        return None


def store_records(
    records: Sequence[Record],
    failures: Sequence[Failure],
    samples: Samples,
    directory: RecordDirectory,
    history: CodeHistory,
) -> None:
    """A file is rewritten only with the results that it already holds, so no result is lost."""
    files = directory.read_files(problems={})
    for leaderboard in {record.board.id: record.board for record in records}.values():
        stored = {path: record for path, record in files.items() if record.board.id == leaderboard.id}
        for path, record in stored.items():
            if record.format < FORMAT:
                stored[path] = migrate_record(record, samples, leaderboard)
                write_record(stored[path], path)
        paths = {record.path: path for path, record in sorted(stored.items(), key=lambda item: item[1].revision)}
        new_records = [record for record in records if record.board.id == leaderboard.id]
        for record in new_records:
            history.register_code(record)
        new_records = _drop_partial_confirmations(new_records, stored.values())
        revision = _describe_revision(new_records, stored.values(), failures, history)
        for record in new_records:
            path = paths.get(record.path, directory.path / record.path)
            previous = stored.get(path)
            if previous and previous.path != record.path:  # a file of this name holds other results
                path = path.with_name(f"{record.results[:12]}-{path.name}")
                previous = None
            previous_revision = previous.model_dump(include=set(_REVISION_FIELDS)) if previous else {}
            updated = record.model_copy(update=revision or previous_revision)
            if not previous or not _is_equivalent(updated, previous):
                write_record(updated, path)


def _drop_partial_confirmations(new_records: Sequence[Record], stored: Collection[Record]) -> list[Record]:
    """Edited code that repeats the results of some of an entry's seeds must not split those from the others."""
    rerun_keys = {record.run_key for record in new_records}
    unfinished = {(record.row, record.data, record.code) for record in stored if record.run_key not in rerun_keys}
    stored_codes = {record.path: record.code for record in stored}

    def would_split_entry(record: Record) -> bool:
        stored_code = stored_codes.get(record.path, record.code)
        return stored_code != record.code and (record.row, record.data, stored_code) in unfinished

    # The baseline is always written, since it carries the revision of a run that writes nothing else.
    return [record for record in new_records if record.row.baseline or not would_split_entry(record)]


def _describe_revision(
    new_records: Collection[Record], stored: Collection[Record], failures: Sequence[Failure], history: CodeHistory
) -> dict[str, object]:
    """The fields that make `new_records` the latest of their leaderboard. Empty if they already are."""
    new_paths = {record.path for record in new_records}
    other_records = [record for record in stored if record.path not in new_paths]
    outdated = {record.code for record in other_records if record.code and history.is_outdated(record)}
    known_outdated = find_outdated_code(stored)
    known_rejected = find_rejected_results(stored)
    leak_keys = {(failure.model, failure.protocol) for failure in failures if failure.is_leak}
    rejected = {
        record.result_id
        for record in other_records
        if record.result_id in known_rejected
        or (_get_failure_key(record) in leak_keys and history.is_from_loaded_plugins(record))
    }
    revisions = {record.path: record.revision for record in stored}
    new_revisions = {get_rerun_key(record): revisions.get(record.path, -1) for record in new_records}
    has_later_result = any(record.revision >= new_revisions.get(get_rerun_key(record), inf) for record in other_records)
    is_restored = any(record.code in known_outdated or record.result_id in known_rejected for record in new_records)
    if outdated <= known_outdated and rejected <= known_rejected and not has_later_result and not is_restored:
        return {}
    return {
        "revision": max(revisions.values()) + 1,
        "outdated_code": sorted(outdated),
        "rejected_results": sorted(rejected),
    }


def _get_failure_key(record: Record) -> tuple[str, str]:
    """Return the `model` and `protocol` that a `Failure` of this record's run would have."""
    return format_pipeline_name(record.row.model, record.row.features), record.board.protocol.text


def _is_equivalent(first: Record, second: Record) -> bool:
    """Compare two records with the same results. Provenance is ignored: it does not justify rewriting a file."""
    return all(getattr(first, field) == getattr(second, field) for field in ("board", "code", *_REVISION_FIELDS))
