"""The examples of docs/ that need HBase."""

import pytest

from support.examples import pages_needing, run_examples


@pytest.mark.parametrize("page", pages_needing("hbase"))
def test_examples(page, tmp_path, cluster):
    host, port = cluster.quorum.split(",")[0].split(":")
    job = {"type": "HBASE", "hbase.zkquorum": host, "hbase.zkport": port, "hbase.table": "orders_index"}
    (tmp_path / "job.properties").write_text("".join(f"hoodie.index.{name}={value}\n" for name, value in job.items()))
    run_examples(page, tmp_path, "hbase", {"zk1.example:2181,zk2.example:2181": cluster.quorum})
