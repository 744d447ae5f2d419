"""Reads and writes record files. An unusable file is reported, and the others are still read."""

import json
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from painbench._utils.errors import DataError
from painbench._utils.filesystem import File, write_bytes
from painbench.records.schema import FORMAT, SUFFIX, FrozenModel, Record


class RecordDirectory:
    """The records at any depth under an output directory. A file is parsed again only after it has changed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._record_cache: dict[tuple[Path, str], Record] = {}

    def read_files(self, problems: dict[Path, str]) -> dict[Path, Record]:
        """Return the record of each usable file, and add an error message to `problems` for each other file."""
        records = {}
        for path in find_record_files(self.path, SUFFIX):
            cache_key = (path, File(path.name, str(path)).get_fingerprint())
            try:
                if cache_key not in self._record_cache:
                    self._record_cache[cache_key] = read_record(path, Record)
                records[path] = self._record_cache[cache_key]
            except DataError as error:
                problems[path] = str(error)
        return records

    def read_unique_records(self, problems: dict[Path, str]) -> list[Record]:
        """Return one record per result. Among copies, prefer the highest revision, then the canonical path."""
        records_by_path = self.read_files(problems)

        def get_precedence(path: Path) -> tuple[int, bool]:
            record = records_by_path[path]
            return -record.revision, path != self.path / record.path

        unique_records: dict[Path, Record] = {}
        for path in sorted(records_by_path, key=get_precedence):
            record = records_by_path[path]
            unique_records.setdefault(record.path, record)
        current_records = {record.run_key: record for record in unique_records.values() if record.format == FORMAT}
        return [
            record
            for record in unique_records.values()
            if not _is_unmigrated_copy(record, current_records.get(record.run_key))
        ]


def find_record_files(directory: Path, suffix: str) -> list[Path]:
    return sorted(directory.rglob(f"[!.]*{suffix}"), key=str)


def write_record(record: Record, path: Path) -> None:
    # One line per field keeps both the file and its diffs short.
    fields = record.model_dump(mode="json").items()
    lines = [f"{json.dumps(name)}: {json.dumps(value, separators=(',', ':'))}" for name, value in fields]
    write_bytes(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def read_record[R: FrozenModel](path: Path, record_type: type[R]) -> R:
    message = f"The record {path} is damaged and was excluded."
    remedy = "Restore the file, repeat its run, or delete it."
    try:
        content = json.loads(path.read_bytes())
        format_version = content.get("format") if isinstance(content, dict) else None
        if isinstance(format_version, int) and format_version > FORMAT:
            raise DataError(
                f"The record {path} is in format {format_version} and was excluded.",
                f"This version of painbench reads formats up to {FORMAT}.",
                remedy="Upgrade painbench.",
            )
        return record_type.model_validate(content)
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"])) or "Record"
        raise DataError(message, f"{location}: {first_error['msg']}.", remedy=remedy) from error
    except (OSError, ValueError, RecursionError) as error:
        raise DataError(message, f"{error}.", remedy=remedy) from error


def read_record_files[R: FrozenModel](
    directory: Path, suffix: str, record_type: type[R], problems: dict[Path, str]
) -> dict[Path, R]:
    """Read each `suffix` file under `directory`, and add an error message to `problems` for each unusable one."""
    records = {}
    for path in find_record_files(directory, suffix):
        try:
            records[path] = read_record(path, record_type)
        except DataError as error:
            problems[path] = str(error)
    return records


def _is_unmigrated_copy(record: Record, current: Record | None) -> bool:
    """Return whether `record` contains the results of `current` in the subject order of format 1."""
    if current is None or record.format == FORMAT or record.statistics.keys() != current.statistics.keys():
        return False
    return all(
        np.array_equal(np.sort(values, axis=0), np.sort(current.statistics[name], axis=0), equal_nan=True)
        for name, values in record.statistics.items()
    )
