"""Damage to any file of a table is named or harmless. It never becomes wrong rows, nor does a write hide it.

These sweeps go through the package, since they make thousands of calls."""

import collections
import re

import pyarrow as pa
import pytest

import grebe
from support.damage import Saved, damages
from support.samples import KEYWORDS

PLACES_A_FILE = 160
WRITES_EVERY = 5
OPTIONS = {"grebe.parquet.page.rows": 8, "hoodie.parquet.small.file.limit": "1MiB", "hoodie.compact.inline": False}
KINDS = {
    "data": r"\.parquet$",
    "logs": r"\.log\.",
    "timeline": r"/\d{17}[^/]*$",
    "properties": r"\.properties$",
    "index": r"/indexes/",
}


def row(number, ts):
    tags = None if number % 5 == 0 else [number] * (number % 3)
    return {"id": f"key-{number:02}", "part": "p", "ts": ts, "kind": f"kind {(number + ts) % 3}", "tags": tags}


def by_key(rows):
    return sorted(pa.table(rows).to_pylist(), key=lambda row: str(row.get("id")))


class Subject:
    """A table of a few commits, the last of which adds a column; and a change to come."""

    def __init__(self, path, **settings):
        self.table = table = grebe.Table(path, **KEYWORDS, **settings, options=OPTIONS, threads=1)
        table.upsert(pa.Table.from_pylist([row(n, 1) for n in range(30)]))
        table.upsert(pa.Table.from_pylist([row(n, 2) for n in (3, 30)]))
        table.delete(pa.table({"id": ["key-04", "key-12"], "part": ["p"] * 2}))
        late = [row(n, 3) | {"more": n, "_hoodie_is_deleted": n == 7} for n in (5, 7, 20)]
        table.upsert(pa.Table.from_pylist(late))
        rows = {n: row(n, 2 if n in (3, 30) else 1) | {"more": None} for n in range(31) if n not in (4, 7, 12)}
        rows |= {n: row(n, 3) | {"more": n} for n in (5, 20)}
        self.before = list(rows.values())
        changes = {n: row(n, 4) | {"more": -n} for n in (0, 4, 17, *range(30, 50))}
        self.change = pa.Table.from_pylist([*changes.values(), row(9, 0) | {"more": 0}])  # The last is stale.
        self.after = [found for _, found in sorted((rows | changes).items())]
        self.saved = Saved(path)

    def check_read(self):
        assert by_key(self.table.read()) == self.before

    def check_get(self):
        """The key is found by the bounds of pages, and its row is read after pages that are passed over."""
        assert by_key(self.table.get([self.before[-3]["id"]])) == [self.before[-3]]

    def check_write(self):
        self.table.upsert(self.change)
        if self.table.info()["type"] == "mor":
            self.table.compact()
        assert by_key(self.table.read()) == self.after
        assert by_key(self.table.get([row["id"] for row in self.after])) == self.after


def outcome(check, name):
    try:
        check()
    except (grebe.Error, OSError, pa.ArrowException) as error:  # PyArrow raises its own for a stream that fails.
        assert name in str(error)
        return "named"
    return "harmless"


def sweep(subject, path):
    found = collections.Counter()
    # A copied page takes its damage to the next file of its group, and compaction reads a log.
    group = path.name.split("_")[0] if path.suffix == ".parquet" else path.name
    for number, (how, content) in enumerate(damages(subject.saved.files[path], PLACES_A_FILE)):
        try:
            path.write_bytes(content)
            found["read", outcome(subject.check_read, path.name)] += 1
            found["get", outcome(subject.check_get, path.name)] += 1
            if number % WRITES_EVERY == 0:
                found["write", outcome(subject.check_write, group)] += 1
                subject.saved.restore()
        except BaseException as error:
            error.add_note(f"{path}: {how}")
            raise
    subject.saved.restore()
    return found


@pytest.mark.parametrize(
    ("kind", "type", "version", "index"),
    [
        ("data", "cow", 6, "bloom"),
        ("data", "mor", 9, "record"),
        ("logs", "mor", 6, "bloom"),
        ("logs", "mor", 9, "record"),
        ("timeline", "cow", 6, "record"),
        ("timeline", "mor", 9, "bloom"),
        ("properties", "mor", 6, "record"),
        ("index", "cow", 6, "record"),
    ],
)
def test_damage_is_named_or_harmless(tmp_path, kind, type, version, index):
    subject = Subject(tmp_path / "table", type=type, table_version=version, index=index)
    for check in (subject.check_read, subject.check_get, subject.check_write):
        check()
    subject.saved.restore()
    paths = [path for path, content in subject.saved.files.items() if content and re.search(KINDS[kind], str(path))]
    if kind == "data":
        paths = [max(paths, key=lambda path: path.name.split("_")[-1])]
    if kind == "timeline":
        paths = paths[-3:]
    found = sum((sweep(subject, path) for path in paths), collections.Counter())
    print(dict(found))
    if kind == "index":
        assert {result for _, result in found} == {"harmless"}
    else:
        assert found["read", "named"] > found.total() / 8 and found["write", "named"] > 0
