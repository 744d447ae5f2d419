"""Find the sessions, and match each to its BDF file."""

import posixpath

import pandas as pd

from painbench import DataError, File, Source
from painbench_mahnob.constants import EMOTIONS, TAG_BY_CLIP, VALENCE_BY_TAG
from painbench_mahnob.session_file import UNRATED, read_session_file

_LAYOUT_HINT = (
    "The expected layout is Sessions/<n>/session.xml, with the BDF file in the same directory. "
    "Set --data to Sessions or its parent."
)


def find_sessions(source: Source) -> pd.DataFrame:
    """Return one row per session.xml, sorted by subject and time. `bdf_file` is null if the BDF file is missing."""
    files = source.files()
    xml_files = [file for file in files if posixpath.basename(file.name) == "session.xml"]
    if not xml_files:
        raise DataError(f"Found no MAHNOB-HCI sessions in {source.path}.", remedy=_LAYOUT_HINT)
    readable_files, columns = source.read_each(xml_files, read_session_file)
    sessions = pd.DataFrame(columns).assign(xml_file=pd.Series(readable_files))
    _check_unique_sessions(sessions)

    unmatched_bdf_files = {file.name: file for file in files if file.name.lower().endswith(".bdf")}
    bdf_paths = [
        posixpath.join(_get_directory(xml_file), bdf_filename)
        for xml_file, bdf_filename in zip(readable_files, sessions["bdf_filename"], strict=True)
    ]
    sessions["bdf_file"] = pd.Series([unmatched_bdf_files.pop(path, None) for path in bdf_paths])
    # An unreadable session.xml has been reported already, so its BDF file must not be counted again.
    reported_directories = set(map(_get_directory, xml_files)) - set(map(_get_directory, readable_files))
    for file in unmatched_bdf_files.values():
        if _get_directory(file) not in reported_directories:
            message = f"Cannot identify {file}: no session.xml in its directory references it."
            remedy = "Restore its session.xml or its file name, or move it out of the data directory."
            source.unreadable(DataError(message, remedy=remedy))
    return _add_metadata_columns(sessions).sort_values(["subject", "session"], ignore_index=True)


def _check_unique_sessions(sessions: pd.DataFrame) -> None:
    duplicates = sessions[sessions["session"].duplicated(keep=False)].sort_values("session", kind="stable")
    if not duplicates.empty:
        first_file, second_file = duplicates["xml_file"][:2]
        raise DataError(
            f"{first_file} and {second_file} are the same session.",
            "It would be counted twice.",
            "Move one copy out of the data directory.",
        )


def _get_directory(file: File) -> str:
    return posixpath.dirname(file.name)


def _add_metadata_columns(sessions: pd.DataFrame) -> pd.DataFrame:
    is_rated = sessions["emotion"] != UNRATED
    tags = sessions["clip"].map(TAG_BY_CLIP).astype("str")
    keywords_by_code = {code: emotion.keyword for code, emotion in EMOTIONS.items()}
    recording_cases = [
        (is_rated, "rated"),
        (sessions["bdf_filename"].str.contains("_N_Trial"), "neutral"),
        (sessions["bdf_filename"].str.contains("tagging"), "tagging"),
    ]
    return sessions.assign(
        recording=pd.Series("unrated", index=sessions.index).case_when(recording_cases),
        clip=sessions["clip"].where(sessions["clip"] != ""),
        tag=tags,
        tag_valence=tags.map(VALENCE_BY_TAG).astype("str"),
        valence=sessions["valence"].where(is_rated).astype(float),
        arousal=sessions["arousal"].where(is_rated).astype(float),
        keyword=sessions["emotion"].map(keywords_by_code).astype("str"),
    )
