"""A rewrite copies the pages that it need not change, and files stay as good as fresh ones."""

from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import bloom, layout
from support.command import options
from support.pages import Layout
from support.readers import check_table
from support.samples import SETTINGS, keyed, numbered, random_text, write_times
from support.table import Table

PAGE_ROWS = 100
SMALL_PAGES = options({"grebe.parquet.page.rows": PAGE_ROWS})


def only_file(table):
    (file,) = table.live_files()
    return file.path


def page_bodies(table):
    bodies = {}
    for chunk in Layout(only_file(table)).chunks():
        bodies.setdefault(chunk.name, []).extend(page.body for page in chunk.data_pages)
    return bodies


def new_pages(before, after):
    """For each column but the file's name, how many pages hold bytes that were not there before."""
    changed = {name: sum(body not in before[name] for body in bodies) for name, bodies in after.items()}
    return {name: count for name, count in changed.items() if count and name != "_hoodie_file_name"}


@pytest.fixture
def rows():
    return keyed(numbered(0, 2000), v=random_text(2000)).append_column("other", random_text(2000, seed=1))


def test_an_update_encodes_only_the_pages_whose_values_differ(table, rows):
    table.upsert(rows, *SETTINGS, *SMALL_PAGES)
    before = page_bodies(table)
    changed = rows.slice(1234, 1).set_column(3, "v", [["changed"]])
    report = table.upsert(changed)
    assert new_pages(before, page_bodies(table)) == {"v": 1, "_hoodie_commit_time": 1, "_hoodie_commit_seqno": 1}
    # The two columns that hold one value for the whole file are made afresh, not copied.
    constant = len(before["_hoodie_file_name"]) + len(before["_hoodie_partition_path"])
    assert 3 <= report["pages_encoded"] <= 3 + constant
    assert report["pages_copied"] >= sum(map(len, before.values())) - 3 - constant
    check_table(table, pa.concat_tables([rows.slice(0, 1234), changed, rows.slice(1235)]))


def test_a_delete_encodes_one_page_of_each_column(table, rows):
    table.upsert(rows, *SETTINGS, *SMALL_PAGES)
    before = page_bodies(table)
    table.delete(rows.slice(150, 1))
    assert set(new_pages(before, page_bodies(table)).values()) == {1}
    check_table(table, pa.concat_tables([rows.slice(0, 150), rows.slice(151)]))


def test_inserts_go_to_the_end_and_leave_full_pages_alone(table, rows):
    table.upsert(rows.slice(0, 1950), *SETTINGS, *SMALL_PAGES)
    before = page_bodies(table)
    table.upsert(rows.slice(1950))
    assert set(new_pages(before, page_bodies(table)).values()) == {1}
    assert sorted(bloom.keys_of(only_file(table))[1950:]) == numbered(1950, 2000)
    check_table(table, rows)


@pytest.mark.parametrize("gone", [(0, 100), (500, 1000), (450, 1550), (1900, 2000)], ids=str)
def test_whole_pages_and_row_groups_can_go(table, rows, gone):
    table.upsert(rows, *SETTINGS, *SMALL_PAGES, "-o", "grebe.parquet.row.group.rows=500")
    table.delete(rows[gone[0] : gone[1]])
    check_table(table, pa.concat_tables([rows[: gone[0]], rows[gone[1] :]]))


def test_bounds_shrink_when_the_extreme_value_goes(table):
    rows = pa.table({"id": numbered(0, 1000), "n": [10**9 if n == 555 else n % 5 for n in range(1000)]})
    table.upsert(rows, "--key", "id", *SMALL_PAGES)
    table.upsert([{"id": rows["id"][555].as_py(), "n": None}])
    statistics = pq.read_metadata(only_file(table)).row_group(0).column(6).statistics
    assert (statistics.min, statistics.max, statistics.null_count) == (0, 4, 1)


@pytest.mark.parametrize("start", [0, 900, 1800])
def test_a_dictionary_that_overflows_during_an_update(table, start):
    values = ["common"] * 2000
    table.upsert(keyed(numbered(0, 2000), v=values), *SETTINGS, *SMALL_PAGES, "-o", "grebe.parquet.dictionary.size=500")
    values[start : start + 200] = random_text(200).to_pylist()
    table.upsert(keyed(numbered(start, start + 200), v=values[start : start + 200]))
    check_table(table, keyed(numbered(0, 2000), v=values))


@pytest.mark.parametrize(
    "settings",
    [
        {"data_page_version": "2.0", "compression": "zstd", "write_page_index": True},
        {"data_page_version": "1.0", "compression": "zstd", "write_page_index": True, "write_page_checksum": True},
        {"data_page_version": "1.0", "compression": "gzip", "write_page_index": False, "write_statistics": False},
        {"data_page_version": "1.0", "compression": "zstd", "write_page_index": True, "dictionary_pagesize_limit": 99},
    ],
    ids=["version 2 pages", "like ours", "no indexes", "overflowed dictionary"],
)
def test_another_writers_file_is_merged_and_from_then_on_spliced(table, rows, settings):
    table.upsert(rows, *SETTINGS, *SMALL_PAGES)
    path = only_file(table)
    entries, stored = bloom.footer(path), pq.ParquetFile(path).read()
    with pq.ParquetWriter(path, stored.schema, max_rows_per_page=130, store_schema=False, **settings) as writer:
        writer.write_table(stored)
        writer.add_key_value_metadata(entries)
    table.upsert(rows.slice(700, 1))
    check_table(table, rows)
    report = table.upsert(rows.slice(900, 1))
    assert report["pages_copied"] > 3 * report["pages_encoded"]
    check_table(table, rows)


def test_a_file_stays_compact_after_many_commits(grebe, table):
    """Each commit adds a row, deletes one, and gives a few a value that is new to the dictionary."""
    random = Random(5)
    rows = {key: {"id": key, "state": "new", "_hoodie_is_deleted": False} for key in numbered(0, 3000)}
    table.upsert(list(rows.values()), "--key", "id", *SMALL_PAGES)
    busy = numbered(0, 3000)[::300]
    for step, (added, gone) in enumerate(zip(numbered(3000, 3250), numbered(1, 251), strict=True)):
        changes = [{"id": key, "state": random.randbytes(20).hex(), "_hoodie_is_deleted": False} for key in busy]
        changes.append(changes[0] | {"id": added, "state": "new"})
        rows |= {row["id"]: row for row in changes}
        table.upsert([*changes, rows.pop(gone) | {"_hoodie_is_deleted": True}])
        if step % 50 == 0:
            for file in set(layout.base_files(table.path)) - set(table.live_files()):
                file.path.unlink()

    expected = pa.Table.from_pylist(list(rows.values()))
    check_table(table, expected)
    fresh = Table(grebe, grebe.folder / "fresh")
    fresh.upsert(expected, "--key", "id", *SMALL_PAGES)
    assert only_file(table).stat().st_size <= 1.3 * only_file(fresh).stat().st_size
    assert sum(map(len, page_bodies(table).values())) <= 1.3 * sum(map(len, page_bodies(fresh).values()))
    assert len(Layout(only_file(table)).row_groups) == 1


def test_our_own_zstd_frames(table):
    rows = write_times(table)
    assert Layout(only_file(table)).strided_columns() >= {"at", "counter"}
    check_table(table, rows)
