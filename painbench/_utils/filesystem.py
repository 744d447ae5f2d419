"""Finds and reads data files, including zip members, and writes files atomically."""

import os
import shutil
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BufferedReader, FileIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from uuid import uuid4
from zipfile import BadZipFile, ZipFile

from painbench._utils.errors import DataError, UsageError, is_disk_full_error

MAX_FILE_BYTES = 2_000_000_000
TEMPORARY_PREFIX = ".painbench-draft-"
UNREADABLE_FILE_REMEDY = "Replace it with an intact copy."


@dataclass(frozen=True, slots=True)
class File:
    """A data file on disk or in a zip archive.

    Attributes
    ----------
    name : str
        The path relative to the data directory, with forward slashes. The archive ``signals.zip`` is treated as the
        directory ``signals``.
    path : str
        The path on disk of the file, or of the archive that contains it.
    archive : zipfile.ZipFile or None
        The open archive, if the file is in one.
    member : str
        The file's name within ``archive``.
    """

    name: str
    path: str
    archive: ZipFile | None = None
    member: str = ""

    def __str__(self) -> str:
        return f"{self.member} in {self.path}" if self.archive else self.path

    def size(self, limit: int = MAX_FILE_BYTES) -> int:
        """Return the uncompressed size, without reading the content.

        Parameters
        ----------
        limit : int, optional
            The maximum size in bytes. By default, 2 GB.

        Returns
        -------
        int
            The size in bytes.

        Raises
        ------
        DataError
            If the file is missing, inaccessible or larger than ``limit``.
        """
        try:
            size = self.archive.getinfo(self.member).file_size if self.archive else os.stat(self.path).st_size
        except FileNotFoundError as error:
            raise DataError(f"There is no file {self}.", remedy="Check the path.") from error
        except OSError as error:
            raise self.unreadable(str(error.strerror)) from error
        if size > limit:
            message = f"Cannot read {self}: it has {size:,} bytes, and the limit for such a file is {limit:,}."
            raise DataError(message, remedy="Check that it is the correct file.")
        return size

    def read(self, limit: int = MAX_FILE_BYTES) -> bytes:
        """Read the content as bytes.

        Parameters
        ----------
        limit : int, optional
            The maximum size in bytes. By default, 2 GB.

        Returns
        -------
        bytes
            The uncompressed content.

        Raises
        ------
        DataError
            If the file is missing, corrupt or larger than ``limit``.
        """
        size = self.size(limit)
        try:
            with self._open() as stream:
                # Bounded, because an archive may understate a size and a device file may be infinite.
                return stream.read(size)
        except (OSError, EOFError, BadZipFile, zlib.error, RuntimeError) as error:
            cause = getattr(error, "strerror", None) or str(error) or "it is truncated"
            raise self.unreadable(cause) from error

    def text(self, limit: int = MAX_FILE_BYTES) -> str:
        """Read the content as text, decoded from UTF-8, UTF-16 or Windows-1252.

        Parameters
        ----------
        limit : int, optional
            The maximum size in bytes. By default, 2 GB.

        Returns
        -------
        str
            The text, without a byte order mark.

        Raises
        ------
        DataError
            If the file is missing, corrupt, binary or larger than ``limit``.
        """
        from charset_normalizer import from_bytes

        matches = from_bytes(self.read(limit), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
        # Prefer UTF-8 even for an unusual mix of scripts: other encodings are rarely valid UTF-8 by chance.
        best_match = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
        if best_match is None or "\0" in str(best_match):
            raise DataError(f"Cannot read {self}: it is not text.", remedy="Check the path, or save it as UTF-8.")
        return str(best_match).removeprefix("\ufeff")

    def unreadable(self, cause: str) -> DataError:
        """Create the error to raise if this file is malformed.

        Parameters
        ----------
        cause : str
            A clause that states the defect, such as "it has no header".

        Returns
        -------
        DataError
            An error that names the file and the cause.
        """
        return DataError(f"Cannot read {self}: {cause.rstrip('.')}.", remedy=UNREADABLE_FILE_REMEDY)

    def get_fingerprint(self) -> str:
        """Return a string that changes whenever the file is modified.

        Returns
        -------
        str
            The name, size and timestamps, for use in a cache key.
        """
        try:
            status = os.stat(self.path)
        except OSError:
            return self.name  # reading the file will report the cause
        return f"{self.name}|{status.st_size}|{status.st_mtime_ns}|{status.st_ctime_ns}"

    def _open(self) -> IO[bytes]:
        if self.archive:
            return self.archive.open(self.member)
        return BufferedReader(FileIO(self.path), buffer_size=1)


def find_files(root: Path, excluded_names: Collection[str] = ()) -> list[File]:
    """List the files at or under `root` by name, except hidden ones and excluded directories and archives."""
    if root.is_dir():
        files = _walk_directory(str(root), "", excluded_names, ancestors=set())
    elif root.suffix.lower() == ".zip":
        files = _walk_archive(str(root), "", excluded_names)
    else:
        return [File(root.name, str(root))]
    return sorted(files, key=lambda file: file.name)


def _is_included(name: str, excluded_names: Collection[str]) -> bool:
    return not name.startswith((".", "__MACOSX")) and name.removesuffix(".zip") not in excluded_names


def _walk_directory(
    directory: str, prefix: str, excluded_names: Collection[str], ancestors: set[str]
) -> Iterator[File]:
    real_path = os.path.realpath(directory)
    if real_path in ancestors:  # a symlink cycle
        return
    entries = [entry for entry in os.scandir(directory) if _is_included(entry.name, excluded_names)]
    subdirectory_names = {entry.name for entry in entries if entry.is_dir()}
    for entry in entries:
        if entry.name in subdirectory_names:
            yield from _walk_directory(entry.path, f"{prefix}{entry.name}/", excluded_names, ancestors | {real_path})
        elif entry.name.lower().endswith(".zip"):
            stem = entry.name[: -len(".zip")]
            if stem not in subdirectory_names:  # users often keep an archive next to its extracted content
                yield from _walk_archive(entry.path, f"{prefix}{stem}/", excluded_names)
        else:
            yield File(prefix + entry.name, entry.path)


def _walk_archive(path: str, prefix: str, excluded_names: Collection[str]) -> Iterator[File]:
    try:
        archive = ZipFile(path)
    except BadZipFile as error:
        raise File(prefix, path).unreadable("it is not a valid zip file") from error
    for member in archive.namelist():
        parts = [part for part in member.replace("\\", "/").split("/") if part != "."]
        is_file = bool(parts[-1])
        if is_file and all(_is_included(part, excluded_names) for part in parts):
            yield File(prefix + "/".join(parts), path, archive, member)


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or directory, which atomically replaces `path` on success."""
    temporary_path = path.with_name(f"{TEMPORARY_PREFIX}{uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary_path
        os.replace(temporary_path, path)
    except BaseException as error:
        shutil.rmtree(temporary_path, ignore_errors=True)
        with suppress(OSError):
            temporary_path.unlink()
        if is_disk_full_error(error):
            remedy = "Free disk space and run again: completed results are kept. Set PAINBENCH_CACHE to move the cache."
            raise UsageError(f"Cannot write in {path.parent}: the disk is full.", remedy=remedy) from error
        raise


def check_writable_directory(directory: Path, remedy: str) -> None:
    """Raise UsageError unless `directory` is writable or can be created."""
    candidates = (directory, *directory.absolute().parents)
    existing_path = next(path for path in candidates if os.path.exists(path))
    if not existing_path.is_dir() or not os.access(existing_path, os.W_OK | os.X_OK):
        message = f"Cannot write in {directory}: {existing_path} is not a directory with write permission."
        raise UsageError(message, remedy=remedy)


def write_bytes(path: Path, content: bytes) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)


@contextmanager
def fill_empty_directory(path: Path) -> Iterator[Path]:
    """Yield a temporary directory whose content is moved on success into `path`, which must be new or empty."""
    for stale_path in path.glob(f"{TEMPORARY_PREFIX}*"):  # from a process that was killed
        shutil.rmtree(stale_path, ignore_errors=True)
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UsageError(
            f"{path} is not an empty directory.",
            reason="Generated files must not be mixed with existing ones.",
            remedy="Specify a new directory.",
        )
    path.mkdir(parents=True, exist_ok=True)
    # `path` itself is not replaced, because it may be the working directory of the user's shell.
    with TemporaryDirectory(prefix=TEMPORARY_PREFIX, dir=path) as temporary_directory:
        yield Path(temporary_directory)
        for entry in list(Path(temporary_directory).iterdir()):
            entry.rename(path / entry.name)
