"""Groups a leaderboard's records into entries, marks the superseded ones, and labels each."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from painbench.records.schema import EntryInfo, Record
from painbench.records.versions import find_latest_revisions, find_outdated_code, find_rejected_results, get_rerun_key


class EntryKey(NamedTuple):
    """The identity that the seeds of one entry share."""

    info: EntryInfo
    data: str | None
    code: str | None
    result: str | None = None
    """Set if one seed has several results. Each of those records then forms its own entry."""


@dataclass(frozen=True)
class EntryVersion:
    """An entry's records, sorted by seed."""

    key: EntryKey
    records: Sequence[Record]
    is_outdated: bool
    """Whether its plugin was edited after the run."""
    is_superseded: bool
    """Whether a later run gave different results or detected leakage."""


class _ModelFamily(NamedTuple):
    """Entries of one family have one code digest, unless a plugin was edited or two labs chose the same name."""

    package: str
    model_name: str
    featurizer_name: str


def group_by[T, K: Hashable](items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def group_versions(records: Sequence[Record]) -> list[EntryVersion]:
    outdated_code = find_outdated_code(records)
    latest_revisions = find_latest_revisions(records)
    rejected_results = find_rejected_results(records)
    up_to_date_entries = {record.row for record in records if record.code not in outdated_code}

    def get_group_key(record: Record) -> tuple[EntryKey, bool]:
        is_replaced = record.revision < latest_revisions[get_rerun_key(record)] or record.result_id in rejected_results
        return EntryKey(record.row, record.data, record.code), is_replaced

    versions = []
    sorted_records = sorted(records, key=lambda record: record.seed)
    for (key, is_replaced), group in group_by(sorted_records, get_group_key).items():
        is_outdated = key.code in outdated_code
        is_superseded = is_replaced or (is_outdated and key.info in up_to_date_entries)
        has_duplicate_seeds = len({record.seed for record in group}) < len(group)
        if is_replaced or has_duplicate_seeds:
            records_by_key = {
                key._replace(result=f"{record.results:.6}, seed {record.seed}"): [record] for record in group
            }
        else:
            records_by_key = {key: group}
        for entry_key, entry_records in records_by_key.items():
            versions.append(EntryVersion(entry_key, entry_records, is_outdated, is_superseded))
    return versions


def count_versions(versions: Sequence[EntryVersion]) -> dict[str, int]:
    """Return the version count of each model that has several. Different options or seeds are not versions."""
    version_counts: dict[str, int] = {}
    for family_versions in group_by(versions, lambda version: _get_family(version.key)).values():
        info = family_versions[0].key.info
        code_count = len({version.key.code for version in family_versions})
        result_counts = Counter(record.run_key for version in family_versions for record in version.records)
        version_count = max(code_count, *result_counts.values())
        if version_count > version_counts.get(info.model_name, 1) and not info.baseline:
            version_counts[info.model_name] = version_count
    return dict(sorted(version_counts.items()))


def label_versions(versions: Sequence[EntryVersion]) -> dict[EntryKey, str]:
    """Return, for each entry, the shortest label that distinguishes it from the others."""
    keys = [version.key for version in versions]
    keys_with_input = [key for key in keys if key.info.inputs]
    varying_fields = [
        name for name in ("features", "inputs") if len({getattr(key.info, name) for key in keys_with_input}) > 1
    ]
    input_copies = {(key.info.inputs, key.data) for key in keys_with_input}
    copy_counts = Counter(inputs for inputs, _ in input_copies)
    model_packages = {(key.info.model, key.info.package) for key in keys if not key.info.external}
    package_counts = Counter(model for model, _ in model_packages)
    family_codes = {(_get_family(version.key), version.key.code) for version in versions if not version.is_outdated}
    code_counts = Counter(family for family, _ in family_codes)

    def build_label(version: EntryVersion) -> str:
        key = version.key
        info = key.info
        qualifiers = [getattr(info, name) for name in varying_fields if getattr(info, name)]
        if package_counts[info.model] > 1 and not info.external:
            qualifiers.append(info.package)
        if info.inputs and copy_counts[info.inputs] > 1:
            qualifiers.append(f"copy {key.data:.6}")
        if version.is_outdated:
            qualifiers.append(f"earlier code {key.code:.6}")
        elif code_counts[_get_family(key)] > 1:
            qualifiers.append(f"code {key.code:.6}")
        if key.result:
            qualifiers.append(f"result {key.result}")
        if info.files:
            qualifiers.append(f"file {info.files:.6}")
        if info.external:
            qualifiers.append("external")
        return f"{info.model} ({'; '.join(qualifiers)})" if qualifiers else info.model

    return {version.key: build_label(version) for version in versions}


def _get_family(key: EntryKey) -> _ModelFamily:
    featurizer_name = (key.info.features or "").partition(":")[0]
    return _ModelFamily(key.info.package, key.info.model_name, featurizer_name)
