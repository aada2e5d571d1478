"""Hudi's releases spell a complex key of one field in two ways, and a table's properties do not say which."""

import shutil

import pytest

from support import layout
from support.command import options
from support.rows import tuples
from support.samples import BARE_KEYS, counts

ADOPTING = ("--index", "bloom")


@pytest.mark.parametrize("kind", ["cow", "mor"])
@pytest.mark.parametrize(("bare", "spelling"), [(False, "id:7"), (True, "7")])
def test_another_writers_key_spelling_is_read_from_its_rows(table, kind, bare, spelling):
    def disown():
        shutil.rmtree(table.path / ".hoodie/.aux/grebe")
        layout.set_properties(table.path, {BARE_KEYS: None})

    row = {"id": 7, "other": 8, "a": "x", "b": "y"}
    table.upsert([row], "--key", "id", "--partition", "a,b", "--type", kind, *options({BARE_KEYS: bare}))
    disown()
    twin = table.clone()
    layout.set_properties(twin.path, {"hoodie.table.recordkey.fields": "other"})
    assert f"it stores the key '{spelling}' where its settings give '8'" in twin.refuses([row], *ADOPTING)

    assert counts(table.upsert([row], *ADOPTING)) == {"updated": 1}
    assert tuples(table.stored(), "_hoodie_record_key") == [(spelling,)]
    assert counts(table.delete([row])) == {"deleted": 1}
    table.compact()
    disown()
    assert f"no row to show whether its keys are 'id:7' or '7': give -o {BARE_KEYS}" in table.refuses([row], *ADOPTING)
