"""Read selected signals of a BDF file.

`edfio.read_bdf` decodes every signal of a file and only warns about truncation. This module therefore checks the file
size itself, and passes each requested signal to edfio as a single-signal BDF.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import edfio
import numpy as np

from painbench import Array, File

MAX_FILE_BYTES = 250_000_000  # nearly two hours; the file of a rated clip is under 7 MB

_MAGIC_NUMBER = b"\xffBIOSEMI"
_BYTES_PER_SAMPLE = 3
_BLOCK_BYTES = 256  # the header has one block for the file and one per signal
_HEADER_SIZE_FIELD = slice(184, 192)
_RESERVED_FIELD = slice(192, 236)
_RECORD_COUNT_FIELD = slice(236, 244)
_RECORD_DURATION_FIELD = slice(244, 252)
_SIGNAL_COUNT_FIELD = slice(252, 256)

SIGNAL_FIELD_WIDTHS = {
    "label": 16,
    "transducer_type": 80,
    "physical_dimension": 8,
    "physical_min": 8,
    "physical_max": 8,
    "digital_min": 8,
    "digital_max": 8,
    "prefiltering": 80,
    "samples_per_record": 8,
    "reserved": 32,
}


@dataclass(frozen=True)
class _SignalLayout:
    header: bytes
    """The header of a BDF that contains only this signal."""
    record_slice: slice
    """The bytes of each data record that belong to this signal."""


@dataclass(frozen=True)
class _FileLayout:
    header_size: int
    record_count: int
    record_size: int
    signals: dict[str, _SignalLayout]


def read_signals(file: File, labels: Sequence[str]) -> dict[str, edfio.BdfSignal]:
    """Return the signals with the given `labels`. No other signal is decoded."""
    content = _map_file(file)
    try:
        layout = _parse_header(content)
    except ValueError as error:
        raise file.unreadable(f"its {len(content):,} bytes do not begin with a valid BDF header ({error})") from error
    expected_size = layout.header_size + layout.record_count * layout.record_size
    if len(content) < expected_size:
        raise file.unreadable(
            f"it is truncated, with {len(content):,} of the {expected_size:,} bytes that its header declares"
        )
    records = content[layout.header_size : expected_size].reshape(layout.record_count, layout.record_size)
    signals = {}
    for label in dict.fromkeys(labels):
        if label not in layout.signals:
            raise file.unreadable(f"it has no channel {label}")
        try:
            signals[label] = _decode_signal(layout.signals[label], records)
        except ValueError as error:
            raise file.unreadable(f"the header of channel {label} is invalid ({error})") from error
    return signals


def _map_file(file: File) -> Array:
    """Return the bytes of `file`, memory-mapped if possible, so that unused signals are not copied."""
    size = file.size(MAX_FILE_BYTES)
    if file.archive or size == 0:
        return np.frombuffer(file.read(MAX_FILE_BYTES), dtype=np.uint8)
    try:
        return np.memmap(file.path, dtype=np.uint8, mode="r")
    except OSError as error:
        raise file.unreadable(str(error.strerror)) from error


def _parse_header(content: Array) -> _FileLayout:
    file_block = content[:_BLOCK_BYTES].tobytes()
    if not file_block.startswith(_MAGIC_NUMBER):
        raise ValueError("the BIOSEMI magic number is missing")
    if file_block[_RESERVED_FIELD].startswith(b"BDF+D"):
        raise ValueError("discontinuous BDF+D recordings are not supported")
    record_duration = float(file_block[_RECORD_DURATION_FIELD].decode("ascii", errors="replace"))
    if record_duration <= 0:
        raise ValueError(f"the record duration is {record_duration:g} s, not positive")
    record_count = _parse_count(file_block[_RECORD_COUNT_FIELD], "record count")
    signal_count = _parse_count(file_block[_SIGNAL_COUNT_FIELD], "signal count")
    header_size = _BLOCK_BYTES * (1 + signal_count)
    if _parse_count(file_block[_HEADER_SIZE_FIELD], "header size") != header_size:
        raise ValueError(f"the header size does not match the signal count {signal_count}")
    if len(content) < header_size:
        raise ValueError(f"the {header_size:,}-byte header is truncated")

    single_signal_block = bytearray(file_block)
    single_signal_block[_HEADER_SIZE_FIELD] = b"%-8d" % (2 * _BLOCK_BYTES)
    single_signal_block[_SIGNAL_COUNT_FIELD] = b"%-4d" % 1
    signals = {}
    record_size = 0
    for fields in _split_signal_fields(content[_BLOCK_BYTES:header_size].tobytes(), signal_count):
        label = fields["label"].decode("ascii", errors="replace").strip()
        signal_size = _BYTES_PER_SAMPLE * _parse_count(fields["samples_per_record"], f"sample count of {label}")
        signals[label] = _SignalLayout(
            header=b"".join([single_signal_block, *fields.values()]),
            record_slice=slice(record_size, record_size + signal_size),
        )
        record_size += signal_size
    return _FileLayout(header_size=header_size, record_count=record_count, record_size=record_size, signals=signals)


def _parse_count(field: bytes, field_name: str) -> int:
    text = field.decode("ascii", errors="replace").strip()
    if not text.isdigit() or int(text) == 0:
        raise ValueError(f"the {field_name} is {text!r}, not a positive integer")
    return int(text)


def _split_signal_fields(signal_blocks: bytes, signal_count: int) -> list[dict[str, bytes]]:
    """Group the header fields by signal. The file stores them by field: all labels first, and so on."""
    signals: list[dict[str, bytes]] = [{} for _ in range(signal_count)]
    offset = 0
    for field_name, width in SIGNAL_FIELD_WIDTHS.items():
        for fields in signals:
            fields[field_name] = signal_blocks[offset : offset + width]
            offset += width
    return signals


def _decode_signal(layout: _SignalLayout, records: Array) -> edfio.BdfSignal:
    (signal,) = edfio.read_bdf(layout.header + records[:, layout.record_slice].tobytes()).signals
    # Given an invalid range, edfio would return unscaled values.
    if signal.digital_min >= signal.digital_max:
        raise ValueError(f"digital_min={signal.digital_min} is not less than digital_max={signal.digital_max}")
    if signal.physical_min == signal.physical_max:
        raise ValueError(f"physical_min and physical_max are both {signal.physical_min:g}")
    return signal
