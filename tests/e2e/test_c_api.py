"""libgrebe through its public header, with PyArrow at the other end of the streams."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_char_p
from random import Random

import pyarrow as pa
import pytest

from support import generate, layout
from support.library import CANCELLED, INVALID, LIBRARY, NOT_FOUND, USAGE, Failure, Query, Stream, needs_preloading
from support.model import SHAPES, Model
from support.paths import ROOT
from support.readers import check_table
from support.rows import assert_same_rows, tuples
from support.samples import counts, keyed, numbered

if needs_preloading():

    def test_under_address_sanitizer():
        """The sanitizer must be a process's first library, and needs the C++ one at hand for PyArrow's exceptions."""
        libraries = re.findall(
            r"=> (\S+/lib(?:asan|stdc\+\+)\.so\S*)", subprocess.check_output(["ldd", LIBRARY], text=True)
        )
        environment = os.environ | {
            "LD_PRELOAD": " ".join(sorted(libraries, key=os.path.basename)),
            "ASAN_OPTIONS": "detect_leaks=0",
        }
        result = subprocess.run(
            [sys.executable, "-m", "pytest", "-s", "-m", "library", ROOT / "tests/e2e", ROOT / "tests/python"],
            env=environment,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0 and "skipped" not in result.stdout, result.stdout + result.stderr


def test_the_library_exports_its_header_and_nothing_else():
    headers = "".join(path.read_text() for path in (ROOT / "include/grebe").glob("*.h"))
    symbols = subprocess.check_output(
        ["nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY], text=True
    )
    exported = {name for name in symbols.split() if not name.startswith("_")}
    declared = set(re.findall(r"^GREBE_API [^(]*?(\w+)\(", headers, re.MULTILINE))
    assert exported == declared - {"grebe_index_plugin"}  # That one is for a plug-in to define.


def test_every_type_in_and_out(library, table):
    model = Model(Random(2), SHAPES["simple"], generate.ALL_FIELDS)
    with library.open(table.path) as handle:
        for operation, make in (
            ("insert", lambda: model.new_rows(300)),
            ("upsert", lambda: model.changed(model.some_rows(50)) + model.new_rows(20)),
            ("delete", lambda: model.some_rows(30)),
        ):
            rows = make()
            # Batches that are slices of one array have offsets at every level.
            sliced = pa.Table.from_batches(model.table(rows).to_batches(max_chunksize=13))
            expected = model.apply(rows, deleting=operation == "delete")
            assert counts(library.write(operation, handle, sliced)) == {k: n for k, n in expected.items() if n}
            found = library.stream("table_read", handle, None).read_all()
            found.validate(full=True)
            assert found.schema.types == model.schema.types
            assert_same_rows(found, model.table())
        assert library.json("table_info", handle)["rows"] == len(model.rows)
        assert library.json("table_log", handle)["instants"] == table.log()
    check_table(table, model.table())


def test_a_query(library, table):
    with library.open(table.path) as handle:
        library.write("upsert", handle, pa.concat_tables([keyed(["a", "b", "c"], "p"), keyed(["d", "e", "f"], "q")]))
        query = Query(1, False, (c_char_p * 2)(b"part", b"id"), 2, b"part=q", 2)
        rows = library.stream("table_read", handle, byref(query)).read_all()
        assert rows.column_names == ["part", "id"] and rows["part"].to_pylist() == ["q", "q"]
        rows = library.stream("table_read", handle, byref(Query(1, True, None, 0, None, 2**64 - 1))).read_all()
        assert_same_rows(rows, table.stored())


@pytest.mark.parametrize("column", ["id", "_hoodie_record_key"])
def test_get_and_locate(library, table, column):
    keys = pa.table({column: ["b", "absent"]})
    with library.open(table.path) as handle:
        library.write("upsert", handle, keyed(["a", "b"]))
        assert_same_rows(library.stream("table_get", handle, byref(Stream.of(keys)), None).read_all(), keyed(["b"]))
        places = library.stream("table_locate", handle, byref(Stream.of(keys)), None).read_all()
    assert tuples(places, "key", "partition", "file_id") == [("b", "part=p", table.live_files()[0].file_id)]


def test_a_stream_is_a_snapshot_that_outlives_its_handle(library, table):
    with library.open(table.path) as handle:
        library.write("upsert", handle, keyed(["a"]))
        early = library.stream("table_read", handle, None)
        table.upsert(keyed(["a"], v="later"))
        late = library.stream("table_read", handle, None)
    assert_same_rows(early.read_all(), keyed(["a"]))
    assert_same_rows(late.read_all(), keyed(["a"], v="later"))


def test_failures_have_a_status_and_a_message(library, table):
    with (
        pytest.raises(Failure, match=rf"^\({USAGE}, .*no\.such\.option"),
        library.open(table.path, {"no.such.option": "1"}),
    ):
        pass
    with library.open(table.path) as handle:
        with pytest.raises(Failure, match=rf"^\({NOT_FOUND}, "):
            library.stream("table_read", handle, None)
        with pytest.raises(Failure, match=rf"^\({INVALID}, .*row 2"):
            library.write("upsert", handle, keyed(["a", None]))
        assert library.c.grebe_table_upsert(handle, byref(Stream.of(keyed([None]))), None, None) == INVALID
        assert library.c.grebe_table_upsert(handle, byref(Stream.of(keyed(["a"]))), None, None) == 0
    check_table(table, keyed(["a"]))


def test_a_stream_that_fails_midway_commits_nothing(library, table):
    def batches():
        yield from keyed(["b"]).to_batches()
        raise OSError("the source went away")

    with library.open(table.path) as handle:
        library.write("upsert", handle, keyed(["a"]))
        before = layout.fingerprint(table.path)
        with pytest.raises(Failure, match="the source went away"):
            library.write("upsert", handle, pa.RecordBatchReader.from_batches(keyed([]).schema, batches()))
    assert layout.fingerprint(table.path) == before


def test_cancelling_at_each_stage_leaves_the_old_rows(library, table):
    old, stages = keyed(numbered(0, 5000)), []

    def listen(_context, stage, done, total):
        stages.append((stage, total == 0 or done <= total))
        return True

    with library.open(table.path, progress=listen) as handle:
        library.write("upsert", handle, old)
        library.write("upsert", handle, old)
    assert stages and all(sane for _, sane in stages)
    for last, _ in set(stages):
        with library.open(table.path, progress=lambda _c, stage, _d, _t, last=last: stage != last) as handle:
            with pytest.raises(Failure, match=rf"^\({CANCELLED}, "):
                library.write("upsert", handle, keyed(numbered(0, 6000), ts=2))
            assert_same_rows(table.stored(), old)
            assert layout.pending_instants(table.path) == []


def test_handles_in_several_threads_take_turns(library, table):
    def write(key):
        with library.open(table.path) as handle:
            return counts(library.write("upsert", handle, keyed([key, "shared"])))["inserted"]

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(write, numbered(0, 6))) == 7
    check_table(table, keyed([*numbered(0, 6), "shared"]))
