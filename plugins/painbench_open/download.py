"""Download the files of a dataset from one commit, and verify the SHA-256 checksum of each."""

import os
from dataclasses import dataclass
from pathlib import Path

from painbench import DataError

DEFAULT_HOST = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Repository:
    dataset: str
    name: str
    commit: str

    def __str__(self) -> str:
        return f"https://github.com/{self.name}/tree/{self.commit}"

    @property
    def checksum_path(self) -> Path:
        return Path(__file__).with_name(f"{self.dataset}.sha256")


def download_files(repository: Repository, directory: Path) -> None:
    from concurrent.futures import ThreadPoolExecutor
    from functools import partial

    import pooch

    host = (os.environ.get("PAINBENCH_MIRROR") or DEFAULT_HOST).rstrip("/")
    fetcher = pooch.Pooch(directory, f"{host}/{repository.name}/{repository.commit}/")
    fetcher.load_registry(repository.checksum_path)
    pooch.get_logger().setLevel("WARNING")
    for filename in fetcher.registry:  # the threads would race to create these directories
        (directory / filename).parent.mkdir(parents=True, exist_ok=True)
    fetch_file = partial(fetcher.fetch, downloader=pooch.HTTPDownloader(chunk_size=1 << 16))
    remedy = (
        f"Download {repository} manually, then set --data to its directory or move it to data/{repository.dataset}."
    )
    try:
        with ThreadPoolExecutor(max_workers=4) as executor:
            list(executor.map(fetch_file, fetcher.registry))
    except ValueError as error:
        raise DataError(f"The download of {repository.dataset} failed verification.", str(error), remedy) from error
    except OSError as error:
        response = getattr(error, "response", None)
        cause = getattr(response, "reason", None) or error.strerror or type(error).__name__
        raise DataError(f"Cannot download {repository.dataset} from {host}: {cause}.", remedy=remedy) from error


def build_not_found_error(repository: Repository, description: str, data_path: Path) -> DataError:
    return DataError(f"Found no {description} in {data_path}.", remedy=f"Set --data to a copy of {repository}.")
