"""What a small batch must not pay for in a large table. These count files and bytes, not seconds."""

import fastavro
import pyarrow as pa
import pytest
from hudi import HudiTable

from support.indexes import RECORD_FOLDER
from support.samples import counts

SETTINGS = ("--key", "id", "--partition", "day")
# Long paths make a commit of few files large.
PARTITIONS = 400
PADDING = "x" * 240


def one_row_a_partition(count):
    return pa.table({"id": range(count), "day": [f"{i}{PADDING}" for i in range(count)]})


@pytest.mark.parametrize("version", ["6", "9"])
def test_the_files_of_a_large_commit_are_not_parsed_to_open_the_table(table, version):
    rows = one_row_a_partition(PARTITIONS)
    table.upsert(rows, *SETTINGS, "--table-version", version, "--checkpoint", "load")
    (commit,) = table.path.glob(".hoodie/**/*.commit")
    whole = commit.read_bytes()
    assert len(HudiTable(str(table.path)).get_file_slices()) == PARTITIONS
    if version == "9":
        with commit.open("rb") as file:
            assert len(next(fastavro.reader(file))["partitionToWriteStats"]) == PARTITIONS
    assert table.log()[0]["files_written"] == PARTITIONS

    # Only a reader that parses the list of files can stumble over this.
    middle = len(whole) // 10
    commit.write_bytes(whole[:middle] + b"\xff" * 2000 + whole[middle + 2000 :])
    assert commit.name in table.grebe.fails("log", table.path)
    assert table.get("7")["id"].to_pylist() == [7]

    commit.write_bytes(whole[:-40])
    assert commit.name in table.grebe.fails("get", table.path, "7")


def test_an_exact_index_leaves_other_partitions_alone(table):
    rows = one_row_a_partition(100)
    table.upsert(rows, *SETTINGS, "--index", "record")
    assert (table.path / RECORD_FOLDER / "manifest").stat().st_size < 500
    # A folder that cannot be listed: a link to itself, where the partition was.
    for folder in table.path.glob("day=*"):
        if folder.name != f"day=7{PADDING}":
            folder.rename(table.grebe.new_path(""))
            folder.symlink_to(folder.name)
    assert counts(table.upsert(rows.slice(7, 1))) == {"updated": 1}
    assert table.get("7")["id"].to_pylist() == [7]
    assert "day=8" in table.refuses(rows.slice(8, 1))
