"""Conformance rules for protocols."""

from functools import partial

from painbench._utils.hashing import digest
from painbench.api.session import Session
from painbench.core.folds import Fold, find_fold_error
from painbench.core.specs import Protocol
from painbench.evaluation.executors.local import LocalExecutor
from painbench.evaluation.splitting import substitute_options
from painbench.registry.component import Component
from painbench.testing import sample_data
from painbench.testing.rules import Rule, assert_true


def _create_folds(protocol: Component[Protocol]) -> list[Fold]:
    held_out_column = substitute_options(protocol.spec.holds_out, protocol)
    return list(protocol(sample_data.create_index(held_out_column)))


def _hash_folds(protocol: Component[Protocol]) -> str:
    return digest(_create_folds(protocol))


def check_column_is_held_out(protocol: Component[Protocol], _session: Session) -> None:
    column = substitute_options(protocol.spec.holds_out, protocol)
    error_message = find_fold_error(_create_folds(protocol), sample_data.create_index(column), column)
    assert_true(
        not error_message,
        f"The protocol declares holds_out='{column}', but {error_message}.",
        "Correct the folds, or the value of holds_out.",
    )


def check_folds_are_deterministic(protocol: Component[Protocol], session: Session) -> None:
    # Also run in another process, because the iteration order of a set of strings differs only between processes.
    executor = LocalExecutor(1, {}, session.registry.files)
    [(_, worker_hash)] = executor.run_calls([(None, partial(_hash_folds, protocol))])
    assert_true(
        _hash_folds(protocol) == _hash_folds(protocol) == worker_hash,
        "The folds differ between calls, so no two runs would share a leaderboard.",
        "Shuffle with painbench.hash_ranks and a seed option, and sort any set before iterating over it.",
    )


RULES = [
    Rule("claim-holds", check_column_is_held_out),
    Rule("same-input-gives-same-folds", check_folds_are_deterministic),
]
