"""The features of a dataset, and the sensor that each is computed from."""

from collections.abc import Sequence

import pandas as pd

from painbench import Data, Session, Signals, UsageError, suggest

OTHER_SENSOR = "other"


def compute_feature_table(session: Session, data: Data, features: str | None) -> pd.DataFrame:
    return session.featurize(data, features).iloc[:, 3:]  # drops the columns sample, subject and label


def find_signals(data: Data) -> Signals | None:
    return next((source for source in data.samples.inputs if isinstance(source, Signals)), None)


def assign_sensors(columns: Sequence[str], data: Data, requested_sensors: Sequence[str]) -> list[str]:
    """Return the sensor of each column.

    By default this is the column's channel or, without channels, its name up to the first underscore. With
    `requested_sensors`, it is the one that prefixes the column name or equals the channel's kind, else OTHER_SENSOR.
    """
    signals = find_signals(data)
    channel_kinds = {channel.name: channel.kind for channel in signals.channels} if signals else {}
    channel_names = list(channel_kinds)
    default_sensors = [_find_longest_prefix(column, channel_names) or column.partition("_")[0] for column in columns]
    if not requested_sensors:
        return default_sensors

    requested_kinds = {channel: kind for channel, kind in channel_kinds.items() if kind in requested_sensors}
    sensors = [
        _find_longest_prefix(column, requested_sensors) or requested_kinds.get(default_sensor, OTHER_SENSOR)
        for column, default_sensor in zip(columns, default_sensors, strict=True)
    ]
    for name in requested_sensors:
        if name not in sensors:
            known_sensors = dict.fromkeys([*default_sensors, *channel_kinds.values()])
            message = f"The option `sensors` includes '{name}', but no feature is assigned to that sensor."
            raise UsageError(message, remedy=suggest(name, known_sensors))
    return sensors


def _find_longest_prefix(column: str, names: Sequence[str]) -> str | None:
    prefixes = [name for name in names if f"{column}_".startswith(f"{name}_")]
    return max(prefixes, key=len, default=None)
