"""Finds the records of a leaderboard whose code was edited later, or that a rerun superseded."""

from collections.abc import Collection, Iterable

from painbench.records.schema import Record


def find_outdated_code(records: Collection[Record]) -> set[str]:
    """Return the outdated code digests. Code that is restored and rerun gets a higher revision, so it is current."""
    run_revisions: dict[str | None, int] = {}
    outdated_revisions: dict[str, int] = {}
    for record in sorted(records, key=lambda record: record.revision):
        run_revisions[record.code] = record.revision
        outdated_revisions |= dict.fromkeys(record.outdated_code, record.revision)
    return {code for code, revision in outdated_revisions.items() if revision > run_revisions.get(code, revision)}


def find_rejected_results(records: Collection[Record]) -> set[str]:
    """Return the rejected result IDs. A result that later passes the guards gets a higher revision, so it is valid."""
    revisions = {record.result_id: record.revision for record in records}
    return {
        result_id
        for record in records
        for result_id in record.rejected_results
        if record.revision > revisions.get(result_id, record.revision)
    }


def find_latest_revisions(records: Iterable[Record]) -> dict[object, int]:
    """Return the highest revision per `get_rerun_key`. A lower one was superseded by a rerun with different results."""
    sorted_records = sorted(records, key=lambda record: record.revision)
    return {get_rerun_key(record): record.revision for record in sorted_records}


def get_rerun_key(record: Record) -> object:
    # Two sets of external predictions may come from different models, so neither counts as a rerun of the other.
    return record.path if record.row.external else (record.run_key, record.code)
