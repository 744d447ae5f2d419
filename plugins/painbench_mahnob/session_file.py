"""Read one session.xml."""

import re
from collections.abc import Collection
from pathlib import PureWindowsPath
from xml.etree import ElementTree

import numpy as np

from painbench import Array, File
from painbench_mahnob.constants import EMOTIONS

MAX_FILE_BYTES = 1_000_000
UNRATED = -1

_VALID_RATINGS = range(1, 10)
_VALID_IDS = range(10**9)


def read_session_file(file: File) -> dict[str, Array]:
    """Return one row: the session id, subject, ratings, stimulus flag, and the file names of the clip and the BDF."""
    try:
        root = ElementTree.fromstring(file.read(MAX_FILE_BYTES))
    except (ElementTree.ParseError, LookupError, ValueError) as error:  # the last two mean an unsupported encoding
        raise file.unreadable(f"it is not well-formed XML ({error})") from error
    subject = root.find("subject")
    if root.tag != "session" or subject is None:
        raise file.unreadable("expected a <session> element that contains a <subject> element")
    row = {
        "session": _parse_integer(file, root, "sessionId", _VALID_IDS),
        "subject": _parse_integer(file, subject, "id", _VALID_IDS),
        "is_stimulus": root.get("isStim") == "1",
        **_parse_ratings(file, root),
    }
    track = root.find(".//track[@type='Physiological']")
    bdf_path = "" if track is None else track.get("filename", "")
    arrays = {column: np.array([value]) for column, value in row.items()}
    arrays["clip"] = np.array([PureWindowsPath(root.get("mediaFile", "")).name], dtype="U255")
    arrays["bdf_filename"] = np.array([PureWindowsPath(bdf_path).name], dtype="U255")
    return arrays


def _parse_ratings(file: File, root: ElementTree.Element) -> dict[str, int]:
    is_rated = any(root.get(attribute, "").strip() for attribute in ("feltVlnc", "feltArsl", "feltEmo"))
    if not is_rated:
        return {"valence": UNRATED, "arousal": UNRATED, "emotion": UNRATED}
    return {
        "valence": _parse_integer(file, root, "feltVlnc", _VALID_RATINGS),
        "arousal": _parse_integer(file, root, "feltArsl", _VALID_RATINGS),
        "emotion": _parse_integer(file, root, "feltEmo", EMOTIONS),
    }


def _parse_integer(file: File, element: ElementTree.Element, attribute: str, valid_values: Collection[int]) -> int:
    text = element.get(attribute, "").strip()
    if not text:
        raise file.unreadable(f"<{element.tag}> has no attribute {attribute}")
    if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) not in valid_values:
        if valid_values is _VALID_IDS:
            expected = "a non-negative integer of at most 9 digits"
        else:
            expected = f"one of {', '.join(map(str, valid_values))}"
        raise file.unreadable(f"<{element.tag}> has {attribute}={text[:40]!r}, expected {expected}")
    return int(text)
