"""Servers that die or freeze, regions that move or split, and addresses that lead nowhere."""

import contextlib
import signal
import socket
import time

import pytest

from support import layout
from support.command import TIMEOUT_SECONDS, options
from support.hbase import wait_until
from support.hbase_index import laid_out
from support.interrupt import frozen_upsert
from support.rows import tuples
from support.samples import SETTINGS, counts, keyed, numbered
from support.servers import HOST

OLD, NEW = numbered(0, 200), numbered(200, 2000)
# Some 300 rows a second to each server: slow enough to be caught halfway.
SLOW = {"hoodie.index.hbase.max.qps.per.region.server": 600, "grebe.index.batch.size": 100}
HASTY = {"grebe.index.timeout.ms": 2000, "hoodie.index.hbase.zk.connection_timeout_ms": 60_000}
DEADLINE = HASTY | {"grebe.index.deadline.ms": 2000}
pytestmark = laid_out(("grebe", 4))


@pytest.fixture
def ports(table, cluster):
    """Makes the table, with regions on both servers. The mark's is on the server of hbase:meta."""
    table.upsert(keyed(OLD), *SETTINGS)
    meta = cluster.peer.regions("hbase:meta")[0].port
    (other,) = cluster.region_servers.keys() - {meta}
    for index, port in enumerate((other, meta, other, meta)):
        cluster.move(table.name, index, port)
    return {"meta": meta, "other": other}


@contextlib.contextmanager
def upsert_caught_updating_the_index(table):
    """The block runs while an upsert stands still, with some but not all of its entries in HBase. It must then finish
    without a warning."""
    rows = table.file_of(keyed(OLD[:100] + NEW, ts=2))
    with table.grebe.start("upsert", table.path, rows, *options(SLOW)) as upsert:
        try:
            while (count := table.cluster.peer.count(table.name)) == len(OLD) and upsert.poll() is None:
                upsert.send_signal(signal.SIGCONT)
                time.sleep(0.3)
                upsert.send_signal(signal.SIGSTOP)
            assert len(OLD) < count < len(OLD + NEW)
            yield
            upsert.send_signal(signal.SIGCONT)
            check_finished(table, upsert)
        finally:
            upsert.kill()


def has_committed_twice(base):
    return len(layout.commits(base)) == 2


def check_finished(table, process):
    message = process.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert (process.returncode, message) == (0, b"")
    table.check_index()
    table.check_entries()


def test_regions_move_and_split_during_a_write(table, cluster, ports):
    with upsert_caught_updating_the_index(table):
        cluster.move(table.name, 0, ports["meta"])
        cluster.move(table.name, 3, ports["other"])
        cluster.peer.call("split", table.name, b"1" + NEW[900].encode())
        wait_until(lambda: len(cluster.peer.regions(table.name)) == 5, "the region has split")
    assert counts(table.upsert(keyed(OLD + NEW, ts=3))) == {"updated": 2000}
    assert [region["rows"] > 0 for region in table.index("stats")["regions"]] == [True] * 5


def test_the_first_quorum_addresses_lead_nowhere(table):
    """One refuses connections, and one takes them and stays silent."""
    with socket.socket() as closed, socket.create_server((HOST, 0)) as silent:
        closed.bind((HOST, 0))
        dead = ",".join(f"{HOST}:{each.getsockname()[1]}" for each in (closed, silent))
        flags = [word.replace("//", f"//{dead},") for word in map(str, table.flags())]
        table.upsert(keyed(OLD), *SETTINGS, *flags)
        assert counts(table.upsert(keyed(OLD, ts=2))) == {"updated": 200}
    table.check_entries()


def test_a_frozen_server(grebe, table, cluster, ports):
    rows = keyed(OLD[:20] + NEW[:40], ts=2)
    cluster.freeze(ports["other"])
    message = table.refuses(rows, *options(DEADLINE))
    assert "gave up at the deadline of 2000 ms" in message and "no answer within 2000 ms" in message
    reading = grebe.run("get", table.path, *OLD[:8], *options(DEADLINE))
    assert "using the Bloom filters" in reading.stderr and reading.stdout.count("key-") == 8

    cluster.thaw()
    with frozen_upsert(table, keyed(NEW[:20]), has_committed_twice, *options(DEADLINE)) as upsert:
        cluster.freeze(ports["other"])
        status, message = upsert.finish()
    assert status == 0 and "the index is behind" in message and "before Hudi next writes" in message

    with grebe.start("upsert", table.path, table.file_of(rows), *options(HASTY)) as upsert:
        time.sleep(3)
        assert upsert.poll() is None
        cluster.thaw()
        check_finished(table, upsert)
    assert tuples(table.stored(), "ts").count((2,)) == 60


@pytest.mark.parametrize("victim", ["other", "meta"])
def test_a_server_is_killed_during_a_write(table, cluster, ports, victim):
    with upsert_caught_updating_the_index(table):
        cluster.kill(ports[victim])
    assert {region.port for region in cluster.peer.regions(table.name)} == cluster.region_servers.keys()
