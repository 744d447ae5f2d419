"""Oversized input is rejected before it is loaded, and no file is written outside the output and cache directories."""

import itertools
import json
import os
import resource
import struct
import subprocess
import sys
import zlib
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pyarrow as pa
import pytest
from PIL import Image
from pyarrow import parquet

from painbench import Fold, Protocol, Session, UsageError
from tests import sample_data

MAX_ADDRESS_SPACE_BYTES = 2_000_000_000  # the libraries reserve nearly half
TABLE_ARGUMENTS = f"--dataset {sample_data.TABLE} --data"


def append_zero_filled_member(path, member, megabytes):
    with (
        ZipFile(path, "a", ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(member, "w", force_zip64=True) as stream,
    ):
        for _ in range(megabytes):
            stream.write(bytes(10**6))


def create_sparse_file(path, size):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).touch()
    os.truncate(path, size)


def create_oversized_image():
    Image.new("1", (1, 1)).save("large.png")
    content = bytearray(Path("large.png").read_bytes())
    content[16:24] = struct.pack(">II", 60_000, 60_000)  # the width and height in the IHDR chunk
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))  # the chunk's checksum
    Path("large.png").write_bytes(content)
    Image.new("1", (1, 1)).save("small.png")
    Path("list.csv").write_text("file,subject,label\nlarge.png,a,no\nsmall.png,b,yes\n")
    return "--dataset manifest --data list.csv", "more than 80 megapixels"


def create_oversized_zip_member():
    append_zero_filled_member("biosignals_filtered.zip", "071309_w_21/071309_w_21-BL1-081_bio.csv", megabytes=2_000)
    return "--dataset biovid --data .", "2,000,000,000 bytes, and the limit for such a file is 10,000,000"


def create_oversized_xml():
    create_sparse_file("Sessions/2/session.xml", 3 * 10**9)
    return "--dataset mahnob --data .", "the limit for such a file is 1,000,000"


def create_oversized_label_file():
    Session(quiet=True).synthesize("unbc", "unbc", subjects=2)
    os.truncate(next(Path("unbc").glob("**/PSPI/**/*facs.txt")), 1_900_000_000)
    return "--dataset unbc --data unbc", "the limit for such a file is 100,000"


def create_oversized_workbook():
    sample_data.create_table().to_excel("table.xlsx", index=False)
    append_zero_filled_member("table.xlsx", "xl/worksheets/sheet2.xml", megabytes=1_001)
    return f"{TABLE_ARGUMENTS} table.xlsx", "bytes once unpacked"


def create_workbook_with_distant_cell():
    sample_data.create_table().to_excel("table.xlsx", index=False)
    workbook = openpyxl.load_workbook("table.xlsx")
    workbook.active["XFD1048576"] = "value"
    workbook.save("table.xlsx")
    return f"{TABLE_ARGUMENTS} table.xlsx", "Delete the stray cells"


def create_oversized_parquet():
    row_group = pa.table({name: pa.repeat(1.0, 10**7) for name in ("person", "pain", "signal")})
    with parquet.ParquetWriter("table.parquet", row_group.schema) as writer:
        for _ in range(14):
            writer.write_table(row_group)
    return f"{TABLE_ARGUMENTS} table.parquet", "420,000,000 cells"


def create_oversized_study():
    create_sparse_file("study.toml", 1_900_000_000)
    return "--study study.toml", "the limit for such a file is 1,000,000"


def create_option_case(option, expected_message):
    def create_input():
        return f"{TABLE_ARGUMENTS} {sample_data.save_table()} {option}", expected_message

    return pytest.param(create_input, id=option)


def limit_address_space():
    resource.setrlimit(resource.RLIMIT_AS, (MAX_ADDRESS_SPACE_BYTES, MAX_ADDRESS_SPACE_BYTES))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
@pytest.mark.parametrize(
    "create_input",
    [
        create_oversized_image,
        create_oversized_zip_member,
        create_oversized_xml,
        create_oversized_label_file,
        create_oversized_workbook,
        create_workbook_with_distant_cell,
        create_oversized_parquet,
        create_oversized_study,
        create_option_case("--protocol group-kfold:repeats=1000000000", "1000"),
        create_option_case("--protocol random-kfold:folds=1000000000", "96 samples"),
        create_option_case("--model random-forest:trees=1000000000", "100000"),
        create_option_case("--jobs 100000", "1 to 512"),
    ],
)
def test_oversized_input_is_rejected_within_memory_limit(create_input):
    command_line, expected_message = create_input()
    arguments = command_line.split()
    if "--study" not in arguments:
        arguments += ["--protocol", "loso"]
    if "--jobs" not in arguments:
        arguments += ["--jobs", "1"]
    process = subprocess.run(
        [sys.executable, "-m", "painbench", "run", *arguments],
        capture_output=True,
        text=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"},
        preexec_fn=limit_address_space,
    )
    assert process.returncode == 2, process.stderr
    assert expected_message in " ".join(process.stderr.split())


def test_protocol_with_infinite_folds_is_rejected(session):
    fold = Fold([0], [1])
    protocol = Protocol("infinite", lambda _index: itertools.repeat(fold), holds_out="sample", summary="")
    data = session.load(sample_data.TABLE, data=sample_data.create_table())
    with pytest.raises(UsageError, match="more than 100,000 folds"):
        session.splits(data, protocol)


def test_path_traversal_in_record_cannot_escape_output_directory(cli):
    sample_data.run_table(cli, "--model", "lda", "--out", "a/b/out")
    for path in Path("a").rglob("*.record.json"):
        record = json.loads(path.read_text())
        record["board"]["dataset"]["name"] = "../../up"
        record["row"]["model"] = "../../up"
        for component in ("task", "protocol"):
            record["board"][component] |= {"text": "../../../up", "full_text": "../../../up"}
        path.write_text(json.dumps(record))
    cli("leaderboard --out a/b/out")
    assert Path("a/b/out/up/README.md").exists()
    paths_outside_output = [path for path in sample_data.read_files(".") if "out" not in path.parts]
    assert paths_outside_output == [Path("table.csv")]


def test_archive_members_are_not_extracted_to_their_stored_paths(session):
    session.synthesize("mahnob", "synthetic", subjects=1)
    Path("a/b").mkdir(parents=True)
    with ZipFile("a/b/sessions.zip", "w") as archive:
        for path in sorted(Path("synthetic").rglob("session.xml"))[:4]:
            for file in path.parent.iterdir():
                archive.write(file)
                archive.writestr(f"../{file}", file.read_bytes())
    paths_before = sample_data.read_files(".").keys()
    assert len(session.load("mahnob", task="unlabelled", data="a/b/sessions.zip").samples)
    assert sample_data.read_files(".").keys() == paths_before
