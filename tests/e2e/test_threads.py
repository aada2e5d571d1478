"""Every command on four threads, with several partitions, files and row groups for them to share. `make test-threads`
runs this under ThreadSanitizer."""

import pyarrow.csv
import pytest

from support.command import options
from support.indexes import GLOBAL
from support.rows import tuples
from support.samples import SETTINGS, batch, counts, keyed, numbered, random_text

FOUR = ("--threads", 4, "--memory", "256MiB")
SMALL_FILES = options(
    {
        "hoodie.parquet.max.file.size": "32KiB",
        "hoodie.compact.inline": False,
        "hoodie.bucket.index.num.buckets": 3,
        "grebe.parquet.row.group.rows": 200,
        "grebe.parquet.page.rows": 50,
    }
)
KEYS = 6000


@pytest.mark.parametrize(
    ("kind", "index"),
    [("cow", "bloom"), ("cow", "record"), ("cow", "simple"), ("mor", "global-bloom"), ("mor", "bucket")],
)
def test_a_tables_life(grebe, table, kind, index):
    keys, expected = numbered(0, KEYS + 500), {}

    def rows(numbers, ts, moves=False):
        values = random_text(len(numbers), seed=ts).to_pylist()
        made = [(keys[n], f"p{(n + moves) % 4}", ts, value) for n, value in zip(numbers, values, strict=True)]
        expected.update((row[0], row) for row in made)
        return batch(*made)

    def write(command, rows, *flags):
        return table.write(command, grebe.parquet_file(rows, row_group_size=500), *flags, *FOUR)

    def check():
        for found in (table.read(*FOUR), table.stored()):
            assert sorted(tuples(found, "id", "part", "ts", "v")) == sorted(expected.values())
        assert table.index("verify", *FOUR)["clean"]

    write("insert", rows(range(KEYS), 1), *SETTINGS, *SMALL_FILES, "--type", kind, "--index", index)
    assert len(table.live_files()) >= 8
    assert write("upsert", rows(range(0, KEYS + 500, 3), 2))["updated"] == KEYS // 3
    moved = rows(range(0, KEYS, 7), 3, moves=index in GLOBAL)
    assert counts(write("upsert", moved, "--partial", "--skip-unchanged")) == {"updated": len(moved)}
    gone = batch(*(expected.pop(key) for key in keys[:KEYS:11]))
    assert counts(write("delete", gone)) == {"deleted": len(gone)}
    check()

    asked = keys[:KEYS:5]
    found = table.get("--keys", table.file_of(keyed(asked)), *FOUR)
    assert sorted(found["id"].to_pylist()) == [key for key in asked if key in expected]
    assert grebe.json("info", table.path, *FOUR) and table.index("stats", *FOUR) and table.index("advise", *FOUR)
    table.rollback(write("upsert", gone)["instant"], *FOUR)
    table.compact(*FOUR)
    table.index("rebuild", *FOUR)
    table.clean(*FOUR, "-o", "hoodie.clean.commits.retained=1")
    check()


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_text_of_many_blocks_and_a_file_of_many(grebe, table, suffix):
    """The types are inferred, a row in each block is rejected, and the table's one file has a thread to write it."""
    count = 12_000
    keys = [None if n % 1000 == 7 else key for n, key in enumerate(numbered(0, count))]
    rows, text, rejects = keyed(keys, v=random_text(count, 1000)), grebe.new_path(suffix), grebe.new_path(".csv")
    grebe.run("cat", grebe.parquet_file(rows, row_group_size=1000), "--output", text, *FOUR)
    assert table.upsert(text, *SETTINGS, "--rejects", rejects, *FOUR)["rejected"] == 12
    assert table.read(*FOUR).sort_by("id") == rows.drop_null()
    assert len(pyarrow.csv.read_csv(rejects)) == 12


def test_the_check_of_a_plug_in(grebe):
    assert grebe.json("index", "check", "record", *FOUR)["passed"]
