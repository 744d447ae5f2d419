"""The interface through which loaders list files and parse them, in parallel and with caching."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from painbench._utils.errors import DataError
from painbench._utils.filesystem import UNREADABLE_FILE_REMEDY, File, find_files
from painbench._utils.hashing import digest
from painbench._utils.progress import Progress
from painbench._utils.types import Array
from painbench.cache.store import Arrays, Cache
from painbench.core.export_marks import SIDECAR_SUFFIX, read_marks

SYNTHETIC_MARKER_FILE = "SYNTHETIC.txt"
MAX_BULK_FILE_BYTES = 100_000  # per file, because an entire batch is held in memory
MAX_BULK_BATCH_SIZE = 1024
MAX_BATCH_SIZE = 32
_BATCHES_PER_THREAD = 16

FileReader = Callable[[File], Arrays]
BulkParser = Callable[[Sequence[bytes]], Arrays]


class Source:
    """A dataset's files, as ``Dataset.open`` and ``Task.load`` receive them.

    painbench creates the instance. A function that is passed to one of the read methods is part of the cache key, so
    it must be a function or a ``functools.partial`` of values that ``digest`` accepts.

    Attributes
    ----------
    path : pathlib.Path
        The directory or file that contains the data.
    synthetic : bool
        Whether the data is marked as synthetic.
    skips_unreadable : bool
        Whether ``--skip-unreadable`` is set.
    """

    def __init__(
        self, path: Path, *, cache: Cache, code_key: str, thread_count: int, skip_unreadable: bool, progress: Progress
    ) -> None:
        self.path = path
        self.export_marks = read_marks(path)
        self.synthetic = _has_synthetic_marker(path) or self.export_marks.synthetic
        self.skips_unreadable = skip_unreadable
        self.skipped_file_messages: list[str] = []
        self.listed_paths: list[str] = []
        self._cache = cache
        self._code_key = code_key
        self._thread_count = thread_count
        self._progress = progress

    def files(self, skip: Collection[str] = ()) -> list[File]:
        """List the files at any depth, including the members of zip archives.

        Parameters
        ----------
        skip : collection of str, optional
            The names of directories to exclude.

        Returns
        -------
        list of File
            The files, sorted by name, without hidden files and painbench's metadata files.
        """
        all_files = find_files(self.path, skip)
        if any(file.name.endswith(SYNTHETIC_MARKER_FILE) for file in all_files):
            self.synthetic = True
        return [file for file in all_files if not file.name.endswith((SYNTHETIC_MARKER_FILE, SIDECAR_SUFFIX))]

    def unreadable(self, error: DataError) -> None:
        """Report an unreadable file. With ``--skip-unreadable``, it is counted and loading continues.

        Parameters
        ----------
        error : DataError
            The error for one file, such as the result of ``File.unreadable``.

        Raises
        ------
        DataError
            Unless ``--skip-unreadable`` is set.
        """
        if not self.skips_unreadable:
            remedy = f"{error.remedy} To continue without it, on a separate leaderboard, add --skip-unreadable."
            raise DataError(error.fault, error.reason, remedy.strip()) from error
        self.skipped_file_messages.append(error.fault)

    def note(self, text: str) -> None:
        """Print a message for the user. It does not appear on published pages.

        Parameters
        ----------
        text : str
            The message.
        """
        self._progress.note(text)

    def read_once(self, file: File, read: FileReader) -> dict[str, Array]:
        """Parse one file, and cache the result until the file or a value bound to ``read`` changes.

        Parameters
        ----------
        file : File
            The file to parse.
        read : callable
            ``read(file)`` returns a mapping of names to arrays.

        Returns
        -------
        dict of str to ndarray
            The read-only arrays.
        """
        key = self._compute_cache_key([file], read)
        return self._cache.get_arrays("parsed", key, lambda: [read(file)])

    def read_each(self, files: Sequence[File], read: FileReader) -> tuple[list[File], dict[str, Array]]:
        """Parse many files on several threads, and cache the result like ``read_once``.

        Parameters
        ----------
        files : sequence of File
            The files to parse.
        read : callable
            ``read(file)`` returns a mapping of names to arrays, or raises ``file.unreadable(cause)``.

        Returns
        -------
        files : list of File
            The readable files.
        arrays : dict of str to ndarray
            Their read-only arrays, concatenated along the first axis.

        Raises
        ------
        DataError
            If no file is readable, or if any is unreadable and ``--skip-unreadable`` is not set.
        """
        if self.path.is_file():  # such as a manifest, which may list files in any directory
            self.listed_paths += [file.path for file in files]
            directories = {os.path.dirname(file.path) for file in files}
            if any(_has_synthetic_marker(Path(directory)) for directory in directories):
                self.synthetic = True
        return self._read_files(files, read, parse=None)

    def read_in_bulk(self, files: Sequence[File], parse: BulkParser) -> tuple[list[File], dict[str, Array]]:
        """Parse many small files like ``read_each``, with one call per batch, which is faster.

        Parameters
        ----------
        files : sequence of File
            The files to parse, of at most 100 kB each.
        parse : callable
            ``parse(contents)`` takes the bytes of each file in a batch, and returns a mapping of names to arrays. If
            it raises ``ValueError(cause)``, it is called on each file separately, and the malformed file is reported
            with that cause.

        Returns
        -------
        files : list of File
            The readable files.
        arrays : dict of str to ndarray
            Their read-only arrays, concatenated along the first axis.

        Raises
        ------
        DataError
            If no file is readable, or if any is unreadable and ``--skip-unreadable`` is not set.
        """
        return self._read_files(files, partial(_parse_single_file, parse), parse)

    def _read_files(
        self, files: Sequence[File], read: FileReader, parse: BulkParser | None
    ) -> tuple[list[File], dict[str, Array]]:
        if not files:
            raise DataError(f"Found none of the dataset's files in {self.path}.", remedy="Check --data.")
        key = self._compute_cache_key(files, read)
        arrays = self._cache.get_arrays("parsed", key, lambda: self._generate_batches(files, read, parse))
        unreadable_indices = set(arrays.pop("_unreadable_indices").tolist())
        messages = arrays.pop("_error_messages").tolist()
        for message in messages:
            self.unreadable(DataError(message, remedy=UNREADABLE_FILE_REMEDY))
        if len(unreadable_indices) == len(files):
            raise DataError(f"None of the files in {self.path} could be read.", messages[0], "Check --data.")
        readable_files = [file for index, file in enumerate(files) if index not in unreadable_indices]
        return readable_files, arrays

    def _generate_batches(self, files: Sequence[File], read: FileReader, parse: BulkParser | None) -> Iterator[Arrays]:
        """Yield the arrays of each batch, and then the errors, so that they are cached too."""
        max_batch_size = MAX_BULK_BATCH_SIZE if parse else MAX_BATCH_SIZE
        batch_size = min(max_batch_size, len(files) // (_BATCHES_PER_THREAD * self._thread_count) + 1)
        batches = _create_batches(files, batch_size, prefetch=parse is not None)
        parse_batch = partial(_parse_batch, files=files, read=read, parse=parse)
        messages: dict[int, str] = {}
        with self._progress.bar("Reading files", len(files)) as advance, ThreadPoolExecutor(self._thread_count) as pool:
            for result in pool.map(parse_batch, batches, buffersize=2 * self._thread_count):
                for index, error in result.errors.items():
                    if not self.skips_unreadable:
                        self.unreadable(error)
                    messages[index] = error.fault
                yield result.arrays
                advance(result.file_count)
        yield {
            "_unreadable_indices": np.array(list(messages), dtype=int),
            "_error_messages": np.array(list(messages.values()), dtype=str),
        }

    def _compute_cache_key(self, files: Sequence[File], read: FileReader) -> str:
        return digest(self._code_key, read, [file.get_fingerprint() for file in files])


@dataclass(frozen=True)
class _Batch:
    file_indices: range
    contents: list[bytes]
    """Empty unless every file was prefetched."""


@dataclass(frozen=True)
class _BatchResult:
    arrays: Arrays
    errors: dict[int, DataError]
    """By file index."""
    file_count: int


def _create_batches(files: Sequence[File], batch_size: int, *, prefetch: bool) -> Iterator[_Batch]:
    for start in range(0, len(files), batch_size):
        file_indices = range(start, min(start + batch_size, len(files)))
        contents = []
        if prefetch:
            # On the calling thread, because contention for the GIL would cost more than reading small files.
            with suppress(DataError):
                contents = [files[index].read(MAX_BULK_FILE_BYTES) for index in file_indices]
        yield _Batch(file_indices, contents)


def _parse_batch(batch: _Batch, files: Sequence[File], read: FileReader, parse: BulkParser | None) -> _BatchResult:
    file_count = len(batch.file_indices)
    if parse and batch.contents:
        with suppress(ValueError):
            return _BatchResult(arrays=parse(batch.contents), errors={}, file_count=file_count)
    results = []
    errors = {}
    for index in batch.file_indices:
        try:
            results.append(read(files[index]))
        except DataError as error:
            errors[index] = error
    names = list(results[0]) if results else []
    arrays = {name: np.concatenate([result[name] for result in results]) for name in names}
    return _BatchResult(arrays=arrays, errors=errors, file_count=file_count)


def _parse_single_file(parse: BulkParser, file: File) -> Arrays:
    try:
        return parse([file.read(MAX_BULK_FILE_BYTES)])
    except ValueError as error:
        raise file.unreadable(str(error)) from error


def _has_synthetic_marker(path: Path) -> bool:
    directories = (path, *path.resolve().parents)
    return any((directory / SYNTHETIC_MARKER_FILE).is_file() for directory in directories)
