"""grebe.Table, held against the command."""

import pyarrow as pa
import pytest

from grebe import InvalidError, Table
from support.readers import check_table
from support.rows import assert_same_rows
from support.samples import counts, keyed


def test_rows_go_in_and_come_out(table):
    own = Table(table.path, key="id", partition="part", order_by="ts")
    assert counts(own.upsert(keyed(["a", "b"]))) == {"inserted": 2}
    with pytest.raises(InvalidError, match="row 2"):
        own.upsert(keyed(["c", None]))
    assert_same_rows(pa.table(own.read()), keyed(["a", "b"]))
    check_table(table, keyed(["a", "b"]))
