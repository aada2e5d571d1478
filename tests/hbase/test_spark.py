"""Hudi on Spark and Grebe take turns on one table and one index, both configured by one properties file.
GREBE_HBASE_HUDI_RELEASE chooses the release: 0.15.0 or 1.0.2. GREBE_HBASE_TABLE_TYPE may be MERGE_ON_READ."""

import os

import pyarrow as pa
import pytest

from interop.test_rollback import FAILING_VALIDATOR
from scripts.hudi_spark import WRITE_OPTIONS
from support import layout
from support.executors import SparkCluster
from support.hbase_index import laid_out
from support.interrupt import has_written_data, kill_upsert
from support.model import SHAPES
from support.readers import check_rows
from support.rows import tuples
from support.samples import SETTINGS, counts, keyed, varied_keys
from support.spark import Spark, table_options

RELEASE = os.environ.get("GREBE_HBASE_HUDI_RELEASE", "0.15.0")
TABLE_TYPE = os.environ.get("GREBE_HBASE_TABLE_TYPE", "COPY_ON_WRITE")
SHAPE = SHAPES["simple"]
# The HBase client in Hudi's bundle asks for its cell codec by a relocated name, which no server knows. So it must use
# none, and Hadoop takes an empty value only from a substitution.
CORE_SITE = """<configuration>
<property><name>hbase.client.default.rpc.codec</name><value>${env.NO_SUCH_VARIABLE:-}</value></property>
</configuration>
"""


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    (folder / "core-site.xml").write_text(CORE_SITE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HADOOP_CONF_DIR", str(folder))
        spark = Spark(RELEASE, folder)
    yield spark
    spark.session.stop()


class Job:
    """After each write, every key must be in the table once, with the time stamp that it was last given."""

    def __init__(self, spark, table, settings):
        self.spark, self.table, self.stamps = spark, table, {}
        hbase = {"zkquorum": "127.0.0.1", "zkport": table.cluster.port, "table": table.name, "zknode.path": "/hbase"}
        hbase |= {"get.batch.size": 500, "put.batch.size": 500, "rollback.sync": "false", "dynamic_qps": "false"}
        self.settings = WRITE_OPTIONS | table_options(table, SHAPE) | settings
        self.settings |= {f"hoodie.index.hbase.{name}": value for name, value in hbase.items()}
        # With packing on, Spark would merge a key that its index missed into the same small file, and hide the fault.
        self.settings |= {"hoodie.index.type": "HBASE", "hoodie.parquet.small.file.limit": 0}
        self.settings["hoodie.datasource.write.table.type"] = TABLE_TYPE
        if TABLE_TYPE == "MERGE_ON_READ":
            # Under this index Spark puts new keys in logs without a base file, which the tests' own reader passes over.
            table.stored = lambda: table.read("--meta")
            self.settings["hoodie.compact.inline.max.delta.commits"] = 7
        lines = "".join(f"{name}={value}\n" for name, value in self.settings.items())
        self.config = ("--config", table.grebe.text_file(lines, ".properties"))

    def rows(self, keys, part):
        return keyed(list(keys), part, ts=max(self.stamps.values(), default=0) + 1)

    def wrote(self, rows):
        self.stamps |= dict(tuples(rows, "id", "ts"))
        assert tuples(self.table.stored(), "id", "ts") == tuples(self.expected(), "id", "ts")

    def expected(self):
        return pa.table({"id": list(self.stamps), "ts": list(self.stamps.values())})

    def spark_upserts(self, keys, part="p"):
        rows = self.rows(keys, part)
        self.spark.write(self.table, SHAPE, rows, settings=self.settings)
        self.wrote(rows)

    def spark_fails(self, keys, operation):
        """After it has changed the index, just before its commit."""
        before = self.table.entries()
        with pytest.raises(Exception, match=r"(?i)validat"):
            self.spark.write(self.table, SHAPE, self.rows(keys, "p"), operation, self.settings | FAILING_VALIDATOR)
        assert self.table.entries().keys() != before.keys()

    def grebe_upserts(self, keys, part="p"):
        """Gives its notes."""
        rows = self.rows(keys, part)
        notes = self.table.notes_of_upsert(rows, *self.config)
        self.wrote(rows)
        self.table.check_index()
        self.table.check_entries()
        return notes


@laid_out(("hudi", 0))
def test_a_table_and_an_index_that_spark_began(spark, table, peer):
    peer.call("create", table.name, "_s")
    job = Job(spark, table, {})
    job.spark_upserts("abc")
    assert "--take-over" in table.grebe.fails("upsert", table.path, table.file_of(keyed(["a"])), *job.config)
    assert table.index("repair", "--take-over", *job.config)["entries_changed"] == 0
    assert "repaired" not in job.grebe_upserts("ade", "q")
    assert ("a", "part=p") in tuples(table.stored(), "id", "_hoodie_partition_path")  # Hudi's default: no move.
    job.spark_upserts("adf")
    by_spark = table.entries()
    assert "repaired" not in job.grebe_upserts("fg")
    assert by_spark.items() < table.entries().items()

    job.spark_fails("ab", "delete")
    assert table.index("stats")["mark"] == "unusable"
    assert tuples(table.get("a"), "id") == [("a",)]
    assert "another writer's failed write" in job.grebe_upserts("ah")
    assert "repaired" not in job.grebe_upserts("b")

    job.spark_fails("xy", "upsert")
    job.spark_upserts("bx")
    assert layout.pending_instants(table.path) == []
    assert "another writer's failed write" in job.grebe_upserts("xy")

    kill_upsert(table, job.rows("aij", "p"), has_written_data, *job.config)
    job.spark_upserts("ai")
    job.grebe_upserts("ij")

    # Killed between its commit and its entries, which Spark cannot know.
    rows, commits = job.rows("ak", "p"), len(layout.commits(table.path))
    kill_upsert(table, rows, lambda base: len(layout.commits(base)) > commits, *job.config)
    job.wrote(rows)
    assert table.index("repair")["entries_changed"] == 1
    job.spark_upserts(job.stamps)
    assert tuples(spark.read(table), "id", "ts") == tuples(job.expected(), "id", "ts")


@laid_out(("hudi", 3))
def test_a_rebalanced_index_that_grebe_began(spark, table, peer):
    rebalanced = {"hoodie.index.class": "org.apache.hudi.index.hbase.RebalancedSparkHoodieHBaseIndex"}
    rebalanced |= {"hoodie.index.hbase.bucket.number": 3, "hoodie.hbase.index.update.partition.path": "true"}
    job = Job(spark, table, rebalanced)
    keys = ["polygenelubricants", *varied_keys(39)]
    job.grebe_upserts(keys[:20])
    job.grebe_upserts(keys[15:25], "q")
    job.spark_upserts(keys[:30], "q")
    job.grebe_upserts(keys[10:])

    # Entries that are made afresh must outlive the newest commit.
    undone = table.upsert(job.rows([*keys[:5], "undone"], "r"))["instant"]
    peer.call("truncate", table.name)
    assert table.index("rebuild")["entries_changed"] == 41
    table.rollback(undone)
    table.check_entries()
    job.spark_upserts(keys)
    assert counts(table.upsert(job.rows(keys, "p"))) == {"updated": 40}
    assert spark.read(table).num_rows == 40
    table.check_entries()


def test_grebes_own_tasks_on_spark_share_the_sending(spark, table, tmp_path):
    table.grebe = SparkCluster(tmp_path, spark.session)
    keys = varied_keys(60)
    table.upsert(keyed(keys[:40]), *SETTINGS)
    changes = pa.concat_tables([keyed(keys[:10], v="gone"), keyed(keys[10:20], "q", 2), keyed(keys[20:], ts=2)])
    assert counts(table.upsert(changes, "--delete-when", "v=gone")) == {"updated": 30, "inserted": 20, "deleted": 10}
    check_rows(table, changes[10:])
    table.check_entries()
