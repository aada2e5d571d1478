"""Memory follows --memory, and work follows the batch, whatever its size and shape."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from support.rows import assert_same_rows
from support.samples import KEEPING_LOGS, SETTINGS, THOROUGH, counts, keyed, random_text
from support.table import Table

MIB = 2**20
BUDGET = 64 * MIB
FEW_DESCRIPTORS = ("prlimit", "--nofile=256")


def within_budget(grebe, *args, under=()):
    with grebe.within_memory(BUDGET) as measured:
        return grebe.json(*args, "--memory", BUDGET, under=(*measured, *under))


def file_of_parts(grebe, count, part):
    """A Parquet file of so many row groups, which are never in memory together."""
    path, size = grebe.new_path(".parquet"), 0
    with pq.ParquetWriter(path, part(0).schema, use_dictionary=False) as writer:
        for rows in map(part, range(count)):
            writer.write_table(rows)
            size += rows.nbytes
    return path, size


@pytest.mark.parametrize("table_type", ["cow", *["mor"] * THOROUGH])
def test_a_batch_of_ten_times_the_budget(grebe, table, table_type):
    parts, rows_a_part = 25, 20_000
    values = random_text(rows_a_part, 1300) if THOROUGH else pc.utf8_rpad(random_text(rows_a_part), 1300, "x")

    def batch(ts):
        return file_of_parts(grebe, parts, lambda n: keyed(random_text(rows_a_part, seed=n), ts=ts, v=values))

    creating = (*SETTINGS, "--type", table_type)
    for ts, change in ((1, "inserted"), (2, "updated")):
        path, size = batch(ts)
        assert size > 10 * BUDGET
        assert counts(within_budget(grebe, "upsert", table.path, path, *creating)) == {change: parts * rows_a_part}
        path.unlink()
    found = table.read("--columns", "ts")
    assert (len(found), pc.min(found["ts"]).as_py()) == (parts * rows_a_part, 2)
    last = random_text(rows_a_part, seed=parts - 1)[-1].as_py()
    assert table.get(last)["v"][0] == values[-1]


def test_logs_with_more_keys_than_the_budget_holds(grebe, table):
    """One slice, whose logs update, delete and bring back keys. Every reader of them must work in shares."""
    count = 100_000
    keys = pc.utf8_rpad(random_text(count, 16), 300, "x")
    table.upsert(keyed(keys), *SETTINGS, *KEEPING_LOGS)
    for ts in (2, 3):
        assert counts(within_budget(grebe, "upsert", table.path, table.file_of(keyed(keys, ts=ts)))) == {
            "updated": count
        }
    gone = table.file_of(keyed(keys[: count // 2], ts=3))
    assert counts(within_budget(grebe, "delete", table.path, gone)) == {"deleted": count // 2}
    few = table.file_of(keyed(keys[-2:], ts=4))
    assert counts(within_budget(grebe, "upsert", table.path, few)) == {"updated": 2}
    assert len(table.live_files()) == 1
    expected = pa.table({"id": keys[count // 2 :], "ts": [3] * (count // 2 - 2) + [4] * 2}).sort_by("id")

    output = grebe.new_path(".csv")
    with grebe.within_memory(BUDGET) as measured:
        grebe.run("read", table.path, "--columns", "id,ts", "--memory", BUDGET, "--output", output, under=measured)
    assert grebe.rows("cat", output).sort_by("id").equals(expected)
    assert within_budget(grebe, "compact", table.path)["logs_folded"] == 4
    assert table.stored().select(["id", "ts"]).sort_by("id").equals(expected)


@pytest.mark.parametrize(("table_type", "index"), [("mor", "record"), *[("cow", "bloom")] * THOROUGH])
def test_the_budget_holds_for_5000_partitions_with_256_descriptors(grebe, table, table_type, index):
    partitions, count = 5000, 20_000

    def upsert(ts):
        rows = pa.table({"id": range(count), "part": [n % partitions for n in range(count)], "ts": [ts] * count})
        flags = (*SETTINGS, "--type", table_type, "--index", index)
        return within_budget(grebe, "upsert", table.path, table.file_of(rows), *flags, under=FEW_DESCRIPTORS)

    assert counts(upsert(1)) == {"inserted": count}
    report = upsert(2)
    assert (counts(report), report["files_written"]) == ({"updated": count}, partitions)
    if table_type == "mor":
        assert within_budget(grebe, "compact", table.path, under=FEW_DESCRIPTORS)["logs_folded"] == partitions
    found = grebe.rows("read", table.path, under=FEW_DESCRIPTORS)
    assert (sorted(found["id"].to_pylist()), set(found["ts"].to_pylist())) == (list(range(count)), {2})


def bytes_read(grebe, *args):
    """By the command, from any file."""
    counters = grebe.new_path(".txt")
    grebe.run(*args, under=("sh", "-c", f'"$@" && cat /proc/$$/io >{counters}', "sh"))
    return int(counters.read_text().split()[1])


@pytest.mark.parametrize("index", ["bloom", "record"])
def test_work_grows_in_step_with_the_batch(grebe, table, index):
    """Under so small a budget both batches are resolved in many shares. None of those may read all of the batch."""
    count, stored = 80_000, 200
    rows = keyed(random_text(count), v=random_text(count, 100))
    table.upsert(rows.slice(0, stored), *SETTINGS, "--index", index)

    def read_for(batch):
        return bytes_read(grebe, "upsert", table.clone().path, table.file_of(batch), "--memory", "2MiB")

    assert read_for(rows) < 5 * read_for(rows.slice(0, count // 4))


@pytest.mark.parametrize(
    ("flags", "writing"),
    [((), ()), (("--index", "record"), ()), (("--index", "record", "--type", "mor"), ("--partial",))],
    ids=str,
)
def test_a_batch_in_many_shares_gives_the_rows_of_one(grebe, table, flags, writing):
    """Keys repeat, tie, move, go and come late."""
    count, draw = 40_000, np.random.default_rng(1).integers

    def batch():
        keys = pc.take(random_text(count), draw(0, count, count))
        columns = {"part": draw(0, 2, count), "ts": draw(0, 3, count), "v": range(count)}
        return table.file_of(pa.table({"id": keys, **columns, "_hoodie_is_deleted": draw(0, 9, count) == 0}))

    roomy = Table(grebe, grebe.new_path(""))
    for path in (batch(), batch()):
        expected = counts(roomy.upsert(path, *SETTINGS, *flags, *writing))
        assert counts(table.upsert(path, *SETTINGS, *flags, *writing, "--memory", "1MiB")) == expected
        assert_same_rows(table.read(), roomy.read())
