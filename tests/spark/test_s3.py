"""A table on S3, which executors reach with the credentials of their own environment."""

from unittest import mock

import pyarrow as pa

import grebe as package
from support.executors import killing_an_executor
from support.rows import assert_same_rows
from support.samples import KEYWORDS, counts, keyed, numbered


def test_a_write_that_loses_an_executor_leaves_no_stray_object(grebe, session, s3, hudi, tmp_path):
    url, witness = f"{s3.url}/orders", tmp_path / "killed"
    first = pa.concat_tables([keyed(numbered(0, 40)), keyed(numbered(40, 60), "q")])
    second = pa.concat_tables([keyed(numbered(20, 40), ts=2), keyed(numbered(50, 70), "q", 2)])
    with mock.patch.dict(session.sparkContext.environment, s3.environment):  # Where spark.executorEnv goes.
        package.spark.upsert(grebe.frame(first), url, index="record", **KEYWORDS)
        with killing_an_executor("merge", witness):
            report = package.spark.upsert(grebe.frame(second), url)
        found = grebe.collect(package.spark.read(session, url))
    assert witness.exists() and counts(report) == {"updated": 30, "inserted": 10}
    expected = pa.concat_tables([first[:20], first[40:50], second])
    assert_same_rows(found, expected)
    assert package.Table(url).index_verify()["clean"]
    names = s3.etags("orders")
    assert sum(name.endswith(".parquet") for name in names) == 4
    assert not [name for name in names if "/drafts/" in name]
    copy = s3.download("orders", tmp_path / "copy")
    assert_same_rows(hudi(copy).select(expected.column_names), expected, "Hudi")
