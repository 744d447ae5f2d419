"""Write a synthetic dataset with the directory layout, file names and anomalies of MAHNOB-HCI."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from painbench import Array
from painbench_mahnob.bdf_reader import SIGNAL_FIELD_WIDTHS
from painbench_mahnob.constants import ELECTRODES, MARGIN_SECONDS, SAMPLING_RATE
from painbench_mahnob.simulation import SimulatedSubject
from painbench_mahnob.synthetic_sessions import SessionSpec, generate_sessions


class _Scaling(NamedTuple):
    unit: str
    physical_min: int = -262144
    physical_max: int = 262143


_LABELS = [*ELECTRODES, *"EXG1 EXG2 EXG3 EXG4 EXG5 EXG6 EXG7 EXG8 GSR1 GSR2 Erg1 Erg2 Resp Temp Status".split()]
_SCALING_BY_LABEL = dict.fromkeys(_LABELS, _Scaling("uV")) | {
    "GSR1": _Scaling("Ohm"),
    "Temp": _Scaling("Celcius", physical_min=-8389, physical_max=8388),
    "Status": _Scaling("Boolean", physical_min=0, physical_max=999999),
}
_DIGITAL_MIN = -8388608
_DIGITAL_MAX = 8388607
_PULSE_AMPLITUDE = 15.97
_PULSE_SAMPLE_COUNT = 50


def write_dataset(directory: Path, *, subject_count: int | None, full: bool) -> None:
    sessions = generate_sessions(subject_count, full=full)
    with ThreadPoolExecutor(os.cpu_count()) as executor:
        list(executor.map(partial(_write_session, directory / "Sessions"), sessions))


def _write_session(parent_directory: Path, session: SessionSpec) -> None:
    directory = parent_directory / str(session.session_id)
    directory.mkdir(parents=True)
    _build_session_xml(session).write(directory / "session.xml", encoding="UTF-8", xml_declaration=True)
    if session.bdf_filename:
        (directory / session.bdf_filename).write_bytes(_encode_bdf(_simulate_recording(session)))


def _build_session_xml(session: SessionSpec) -> ElementTree.ElementTree:
    is_tagging = "tagging" in (session.bdf_filename or "")
    attributes = {
        "sessionId": session.session_id,
        "experimentType": "implicit tagging" if is_tagging else "emotion elicitation",
        "isStim": int(session.is_stimulus),
        **session.ratings,
        "cutNr": session.cut_number,
        # The duration of the camera recording, which exceeds that of the clip.
        "cutLenSec": session.duration_seconds + 13 + session.session_id * 37 % 132,
        "mediaFile": session.clip,
    }
    root = ElementTree.Element("session", {name: str(value) for name, value in attributes.items() if value is not None})
    ElementTree.SubElement(root, "subject", id=str(session.subject))
    video_filename = f"P{session.subject}-Section_{session.cut_number}.avi"
    ElementTree.SubElement(root, "track", filename=video_filename, id="1", type="Video")
    if session.bdf_filename:
        ElementTree.SubElement(root, "track", filename=session.bdf_filename, id="2", type="Physiological")
    return ElementTree.ElementTree(root)


def _simulate_recording(session: SessionSpec) -> dict[str, Array]:
    rng = np.random.RandomState([session.subject, session.cut_number])
    indices = np.arange((session.duration_seconds + 2 * MARGIN_SECONDS + 1) * SAMPLING_RATE)
    clip_start = MARGIN_SECONDS * SAMPLING_RATE
    clip_stop = clip_start + session.duration_seconds * SAMPLING_RATE + rng.randint(SAMPLING_RATE)
    is_in_clip = (indices >= clip_start) & (indices < clip_stop)
    valence = np.where(is_in_clip, (session.ratings.get("feltVlnc", 5) - 5) / 4, 0)
    arousal = np.where(is_in_clip, (session.ratings.get("feltArsl", 5) - 5) / 4, 0)
    subject = SimulatedSubject.from_rng(np.random.RandomState([session.subject, 0]))
    signals = subject.simulate_signals(valence, arousal, rng)
    pulse_indices = np.add.outer([clip_start, clip_stop], range(_PULSE_SAMPLE_COUNT))
    signals["Status"] = np.where(np.isin(indices, pulse_indices), _PULSE_AMPLITUDE, 0)

    # The amplifier started late in the first sessions of a subject, and occasionally stopped early.
    leading_padding = 12 * SAMPLING_RATE if session.cut_number <= 2 else 0
    trailing_padding = 14 * SAMPLING_RATE if session.cut_number % 16 == 0 else 0
    is_recorded = (indices >= leading_padding) & (indices < len(indices) - trailing_padding)
    return {label: np.where(is_recorded, signals.get(label, 0), 0) for label in _LABELS}


def _encode_bdf(signals: dict[str, Array]) -> bytes:
    """Encode the file directly, because edfio would not reproduce the non-standard header of the real files."""
    record_count = len(signals["Status"]) // SAMPLING_RATE
    digital_values = np.empty((record_count, len(signals), SAMPLING_RATE), dtype="<i4")
    for index, (label, values) in enumerate(signals.items()):
        scaling = _SCALING_BY_LABEL[label]
        scaled = np.interp(values, (scaling.physical_min, scaling.physical_max), (_DIGITAL_MIN, _DIGITAL_MAX))
        digital_values[:, index] = scaled.round().reshape(record_count, SAMPLING_RATE)
    int24_bytes = digital_values.view(np.uint8).reshape(-1, 4)[:, :3]
    return _encode_bdf_header(list(signals), record_count) + int24_bytes.tobytes()


def _encode_bdf_header(labels: list[str], record_count: int) -> bytes:
    fields = [
        "BIOSEMI",
        "".ljust(80),  # patient
        "Startdate 01-JUL-0009".ljust(80),
        "01.07.09",
        "12.00.00",
        str(256 * (len(labels) + 1)).ljust(8),  # header size
        "".ljust(44),  # reserved
        str(record_count).ljust(8),
        "1".ljust(8),  # seconds per record
        str(len(labels)).ljust(4),
    ]
    signal_headers = [_build_signal_header(label) for label in labels]
    for field_name, width in SIGNAL_FIELD_WIDTHS.items():
        fields += [str(header.get(field_name, "")).ljust(width) for header in signal_headers]
    return b"\xff" + "".join(fields).encode()


def _build_signal_header(label: str) -> dict[str, str | int]:
    scaling = _SCALING_BY_LABEL[label]
    return {
        "label": label,
        "physical_dimension": scaling.unit,
        "physical_min": scaling.physical_min,
        "physical_max": scaling.physical_max,
        "digital_min": _DIGITAL_MIN,
        "digital_max": _DIGITAL_MAX,
        "samples_per_record": SAMPLING_RATE,
    }
