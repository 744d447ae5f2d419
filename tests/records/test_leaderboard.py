"""Which record describes a leaderboard when its records disagree."""

from itertools import permutations

import pytest

from painbench import Leaderboard
from tests import sample_data


def copy_record(record, *, is_baseline, caveat, **fields):
    entry_info = record.row.model_copy(update={"baseline": is_baseline})
    leaderboard_info = record.board.model_copy(update={"caveats": [caveat]})
    return record.model_copy(update={"row": entry_info, "board": leaderboard_info, **fields})


@pytest.mark.parametrize(
    ("preferred_fields", "other_fields"),
    [
        pytest.param(
            {"format": 2, "is_baseline": False, "revision": 0},
            {"format": 1, "is_baseline": True, "revision": 1},
            id="format before baseline and revision",
        ),
        pytest.param(
            {"format": 2, "is_baseline": True, "revision": 0},
            {"format": 2, "is_baseline": False, "revision": 1},
            id="baseline before revision",
        ),
        pytest.param(
            {"format": 2, "is_baseline": False, "revision": 1},
            {"format": 2, "is_baseline": False, "revision": 0},
            id="revision",
        ),
    ],
)
def test_info_comes_from_newest_format_then_baseline_then_highest_revision(session, preferred_fields, other_fields):
    data = session.load(sample_data.TABLE, data=sample_data.create_table())
    (record,) = session.evaluate(data, "loso", "dummy").leaderboards[0].records
    preferred_record = copy_record(record, caveat="preferred", **preferred_fields)
    other_record = copy_record(record, caveat="other", **other_fields)
    for records in permutations([preferred_record, other_record]):
        assert Leaderboard(records).info.caveats == ["preferred"]
