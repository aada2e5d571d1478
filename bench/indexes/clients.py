"""A server's own batched rates, with its own client: the yardstick for the HBase, Redis and MySQL indexes.

Requests are written to a file beforehand, so the time is that of the client and the server alone. They go to the
entries of an index whose prefix is NAME and a colon, or whose table is NAME.
"""

import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import TypeVar
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.compute as pc

from bench.servers import NAME
from bench.workload import KEY, PARTITION, with_column
from tests.support.hbase import Cluster, Peer
from tests.support.servers import MariaDB, Redis, Server

COLUMNS = "record_key, partition_path, file_id"
BATCH_SIZE = 1000
WARM_UP_ROUNDS = 3
BATCHES_IN_TRANSACTION = 32  # As in the MySQL index.
HBASE_THREADS = 6  # As many requests as the HBase index keeps in flight to two servers.

Entry = tuple[str, str, str]  # Record key, partition path and file id.
T = TypeVar("T")


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def entries_of(rows: pa.Table, file_id: str) -> list[Entry]:
    pairs = zip(rows[KEY].to_pylist(), rows[PARTITION].to_pylist(), strict=True)
    return [(key, f"{PARTITION}={day}", file_id) for key, day in pairs]


class Client:
    """`update` and `look_up` give the seconds that they took, which include the client's start."""

    command: list[str]

    def __init__(self, batch_size: int) -> None:
        self.batch_size = batch_size

    def run(self, requests: Iterable[bytes]) -> tuple[float, bytes]:
        """The seconds that the client takes over the requests, and what it prints."""
        with tempfile.TemporaryFile() as file, tempfile.TemporaryFile() as output:
            file.writelines(requests)
            file.seek(0)
            start = time.perf_counter()
            subprocess.run(self.command, stdin=file, stdout=output, check=True)
            seconds = time.perf_counter() - start
            output.seek(0)
            return seconds, output.read()

    def update(self, entries: Sequence[Entry]) -> float:
        raise NotImplementedError

    def look_up(self, entries: Sequence[Entry]) -> float:
        raise NotImplementedError


class HBaseClient:
    """`Table.batch` of the Java client, in a JVM that is already running. The keys are sorted and the requests made
    before the clock starts."""

    def __init__(self, peer: Peer, batch_size: int) -> None:
        self.peer, self.batch_size = peer, batch_size

    def run(self, command: str, entries: Sequence[Entry]) -> float:
        with tempfile.NamedTemporaryFile("w") as file:
            file.writelines("\t".join([*entry, "20260101000000000\n"]) for entry in sorted(entries))
            file.flush()
            ((seconds, rows),) = self.peer.call(command, NAME, file.name, self.batch_size, HBASE_THREADS)
        if int(rows) != len(entries):
            raise RuntimeError(f"the Java client got through {int(rows)} of {len(entries)} rows")
        return float(seconds)

    def update(self, entries: Sequence[Entry]) -> float:
        return self.run("time_puts", entries)

    def look_up(self, entries: Sequence[Entry]) -> float:
        return self.run("time_gets", entries)


class RedisClient(Client):
    """`redis-cli --pipe`, which never waits for a reply before it sends."""

    def __init__(self, url: str, batch_size: int) -> None:
        super().__init__(batch_size)
        self.command = ["redis-cli", "-u", url, "--pipe"]

    @staticmethod
    def request(*words: str) -> bytes:
        return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(w), w) for w in map(str.encode, words))

    def by_hash(self, entries: Sequence[Entry]) -> Iterator[tuple[str, list[Entry]]]:
        for partition, group in groupby(sorted(entries, key=lambda entry: entry[1]), lambda entry: entry[1]):
            yield from ((f"{NAME}:{partition}", batch) for batch in batches(group, self.batch_size))

    def update(self, entries: Sequence[Entry]) -> float:
        return self.run(
            self.request("HSET", name, *(word for key, _, file_id in batch for word in (key, file_id)))
            for name, batch in self.by_hash(entries)
        )[0]

    def look_up(self, entries: Sequence[Entry]) -> float:
        requests = (self.request("HMGET", name, *(e[0] for e in batch)) for name, batch in self.by_hash(entries))
        return self.run(requests)[0]


class MariaDBClient(Client):
    """`mariadb`, with statements of many rows in the order of the keys, which is the server's quickest."""

    def __init__(self, url: str, batch_size: int) -> None:
        super().__init__(batch_size)
        parts = urlsplit(url)
        login = [f"--host={parts.hostname}", f"--port={parts.port or 3306}", f"--user={parts.username}"]
        manner = ["--protocol=tcp", "--skip-ssl", "--default-character-set=binary", "--batch", "--skip-column-names"]
        self.command = ["mariadb", "--no-defaults", *login, *manner, parts.path[1:]]

    @staticmethod
    def quoted(texts: Iterable[str]) -> str:
        return ",".join("'" + text.replace("\\", "\\\\").replace("'", "''") + "'" for text in texts)

    def update(self, entries: Sequence[Entry]) -> float:
        insert = f"INSERT INTO {NAME} ({COLUMNS}) VALUES"
        replace = "ON DUPLICATE KEY UPDATE partition_path = VALUES(partition_path), file_id = VALUES(file_id)"
        statements = (
            f"{insert} {','.join(f'({self.quoted(entry)})' for entry in batch)} {replace};\n"
            for batch in batches(sorted(entries), self.batch_size)
        )
        transactions = batches(statements, BATCHES_IN_TRANSACTION)
        return self.run(f"BEGIN;\n{''.join(group)}COMMIT;\n".encode() for group in transactions)[0]

    def look_up(self, entries: Sequence[Entry]) -> float:
        # By default the server makes a join of a long list, which is slower.
        setting = b"SET in_predicate_conversion_threshold = 0;\n"
        statements = (
            f"SELECT {COLUMNS} FROM {NAME} WHERE record_key IN ({self.quoted(batch)});\n".encode()
            for batch in batches(sorted(entry[0] for entry in entries), self.batch_size)
        )
        return self.run([setting, *statements])[0]


class Yardstick:
    """The server's own client, working on the index's own entries."""

    def __init__(self, server: Server | Cluster) -> None:
        self.server = server
        self.client: Client | HBaseClient
        if isinstance(server, Cluster):
            self.client, self.start_up = HBaseClient(server.peer, BATCH_SIZE), 0.0
        else:
            self.client = (RedisClient if isinstance(server, Redis) else MariaDBClient)(server.url, BATCH_SIZE)
            self.start_up = min(self.client.run([])[0] for _ in range(3))

    def refresh_size(self) -> None:
        if isinstance(self.server, MariaDB):
            self.server.sql(f"ANALYZE TABLE {NAME}")

    def warm_up(self, rows: pa.Table) -> None:
        """HBase and its client are compiled as they run, and the servers cache what they have read."""
        if isinstance(self.client, HBaseClient):
            for _ in range(WARM_UP_ROUNDS):
                self.client.look_up(entries_of(rows, ""))
                self.client.update(entries_of(with_column(rows, KEY, pc.utf8_reverse(rows[KEY])), ""))

    def rate(self, count: int, seconds: float) -> float:
        """Only a tiny run can seem to take less than the client's start."""
        return count / (seconds - self.start_up if seconds > self.start_up else seconds)
