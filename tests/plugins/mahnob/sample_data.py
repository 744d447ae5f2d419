"""Write small MAHNOB-HCI sessions from the format description, independently of the synthetic dataset generator."""

from typing import NamedTuple

import numpy as np


class Scaling(NamedTuple):
    unit: str
    physical_min: int = -262144
    physical_max: int = 262143


SAMPLING_RATE = 256
EEG_LABELS = """
    Fp1 AF3 F3 F7 FC5 FC1 C3 T7 CP5 CP1 P3 P7 PO3 O1 Oz Pz Fp2 AF4 Fz F4 F8 FC6 FC2 Cz C4 T8 CP6 CP2 P4 P8 PO4 O2
    """.split()
LABELS = EEG_LABELS + "EXG1 EXG2 EXG3 EXG4 EXG5 EXG6 EXG7 EXG8 GSR1 GSR2 Erg1 Erg2 Resp Temp Status".split()
DEFAULT_SCALINGS = dict.fromkeys(LABELS, Scaling("uV")) | {
    "GSR1": Scaling("Ohm"),
    "Temp": Scaling("Celcius", -8389, 8388),
    "Status": Scaling("Boolean", 0, 999999),
}


def make_bdf(
    *,
    seconds=81,
    marker_times=(30, 50.5),
    recorded_interval=(0, np.inf),
    labels=LABELS,
    scalings=None,
    sampling_rate=SAMPLING_RATE,
    **signal_functions,
):
    """Return the bytes of a BDF file that is zero-padded outside `recorded_interval`.

    `signal_functions` maps a label to a function of the time in seconds.
    """

    def make_status(times):
        status = np.zeros(len(times))
        for marker_time in marker_times:
            status[(times >= marker_time) & (times < marker_time + 50 / sampling_rate)] = 15.97
        return status

    signal_functions = {
        "EXG1": lambda t: 30_000 - 100 * np.sin(2 * np.pi * 8 * t),
        "EXG2": lambda t: 10_000 + 900 * np.sin(2 * np.pi * 5 * t),
        "EXG3": lambda t: -20_000 + 200 * np.sin(2 * np.pi * 8 * t),
        "GSR1": lambda t: 100_000 - 100 * t,
        "Resp": lambda t: 5000 + 1000 * np.sin(2 * np.pi * t / 4),
        "Temp": lambda t: 30 + t / 100,
        "Status": make_status,
    } | signal_functions
    scalings = DEFAULT_SCALINGS | (scalings or {})
    times = np.arange(seconds * sampling_rate) / sampling_rate
    start_time, stop_time = recorded_interval
    is_recorded = (times >= start_time) & (times < stop_time)

    records = np.empty((seconds, len(labels), sampling_rate, 3), np.uint8)
    for signal_index, label in enumerate(labels):
        if label in signal_functions:
            physical = np.where(is_recorded, signal_functions[label](times), 0)
        else:
            physical = np.zeros(sampling_rate)
        scaling = scalings[label]
        fraction = (physical - scaling.physical_min) / (scaling.physical_max - scaling.physical_min)
        digital = np.round(fraction * (2**24 - 1) - 2**23).astype(int).reshape(-1, sampling_rate)
        for byte_index in range(3):
            records[:, signal_index, :, byte_index] = (digital >> (8 * byte_index)) & 0xFF
    return make_bdf_header(labels, scalings, seconds, sampling_rate) + records.tobytes()


def make_bdf_header(labels, scalings, seconds, sampling_rate):
    signal_count = len(labels)
    header = f"BIOSEMI{'':80}{'Startdate 09-JUL-0009':80}09.07.0917.53.46{256 * (signal_count + 1):<8}{'':44}"
    header += f"{seconds:<8}{1:<8}{signal_count:<4}"
    signal_fields = [
        (labels, 16),
        ([""] * signal_count, 80),  # transducer type
        ([scalings[label].unit for label in labels], 8),
        ([scalings[label].physical_min for label in labels], 8),
        ([scalings[label].physical_max for label in labels], 8),
        ([-8388608] * signal_count, 8),  # digital minimum
        ([8388607] * signal_count, 8),  # digital maximum
        ([""] * signal_count, 80),  # prefiltering
        ([sampling_rate] * signal_count, 8),
        ([""] * signal_count, 32),  # reserved
    ]
    for values, width in signal_fields:
        header += "".join(f"{value:<{width}}" for value in values)
    return b"\xff" + header.encode()


class DatasetBuilder:
    """A dataset directory to which a test adds sessions."""

    def __init__(self, root, default_bdf, session):
        self.root = root
        self._default_bdf = default_bdf
        self._session = session

    def add_rated_session(self, subject=1, trial=1, content=None, **attributes):
        defaults = {"feltEmo": 4, "feltArsl": 3, "feltVlnc": 7, "feltCtrl": 5, "feltPred": 5, "mediaFile": "80.avi"}
        bdf_filename = f"Part_{subject}_S_Trial{trial}_emotion.bdf"
        return self.add_session(subject, 2 * trial, bdf_filename, content, isStim=1, **(defaults | attributes))

    def add_session(self, subject, cut_number, bdf_filename, content=None, **attributes):
        """Return the path of the BDF file, or of the session directory if `bdf_filename` is None."""
        session_id = 130 * (subject - 1) + cut_number
        directory = self.root / "Sessions" / str(session_id)
        directory.mkdir(parents=True)
        attribute_text = " ".join(f'{key}="{value}"' for key, value in attributes.items() if value is not None)
        track = f'<track filename="{bdf_filename}" id="3" type="Physiological"/>' if bdf_filename else ""
        (directory / "session.xml").write_text(
            '<?xml version="1.0" encoding="UTF-8"?>\n'
            f'<session sessionId="{session_id}" cutNr="{cut_number}" cutLenSec="164.2"'
            f' experimentType="emotion elicitation" {attribute_text}>\n<subject id="{subject}"/>\n'
            f'<track filename="not-in-this-copy.avi" id="1" type="Video"/>\n{track}\n</session>'
        )
        if not bdf_filename:
            return directory
        (directory / bdf_filename).write_bytes(self._default_bdf if content is None else content)
        return directory / bdf_filename

    def load_samples(self, task=None, dataset="mahnob", data=None, **options):
        return self._session.load(dataset, task=task, data=data or self.root, **options).samples


def get_channel_values(samples):
    return {channel.name: channel.values for channel in samples.inputs[0].channels}
