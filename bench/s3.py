"""What each batch asks of an S3 server. A proxy counts, so there are no times: they would be the proxy's."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from bench.engines.command import Grebe
from bench.invocation import Invocation
from bench.process import installed
from bench.report import mebibytes, print_table
from tests.support.s3 import Bucket, MinIO, inherited_settings
from tests.support.s3_relay import Exchange, Relay

KINDS = ["GET", "HEAD", "LIST", "PUT", "POST", "DELETE"]


@dataclass
class Traffic:
    """The bytes are those of bodies."""

    requests: dict[str, int]
    bytes_read: int
    bytes_written: int

    def cells(self) -> list[str]:
        counts = [sum(self.requests.values()), *self.requests.values()]
        return [*map(str, counts), mebibytes(self.bytes_read), mebibytes(self.bytes_written)]


def total(exchanges: list[Exchange]) -> Traffic:
    kinds = Counter(exchange.kind for exchange in exchanges)
    return Traffic(
        {kind: kinds[kind] for kind in KINDS}, sum(e.received for e in exchanges), sum(e.sent for e in exchanges)
    )


def count_write(engine: Grebe, server: MinIO, table: str, file: Path, load: bool) -> Traffic:
    with Relay(server) as relay, mock.patch.dict(os.environ):
        for name in inherited_settings():
            del os.environ[name]
        os.environ.update(relay.environment)
        engine.write(table, file, load)
    return total(relay.exchanges)


def measure_traffic(engine: Grebe, data: Path, scratch: Path, workloads: list[str]) -> dict[str, Traffic]:
    """Each batch goes to a copy of the loaded table, which is then downloaded and checked."""
    base, results = data / "base.parquet", {}
    with MinIO(scratch / "server") as server:
        loaded = Bucket(server)
        results["load"] = count_write(engine, server, f"{loaded.url}/orders", base, load=True)
        for workload in filter("load".__ne__, workloads):
            bucket, file = loaded.copy(), data / f"{workload}.parquet"
            results[workload] = count_write(engine, server, f"{bucket.url}/orders", file, load=False)
            engine.check_rows(bucket.download("orders", scratch / "orders"), [base, file])
    return {workload: results[workload] for workload in workloads}


def print_traffic(results: dict[str, dict[str, Traffic]]) -> None:
    rows = [
        [engine, workload, *traffic.cells()]
        for engine, by_workload in results.items()
        for workload, traffic in by_workload.items()
    ]
    print_table(["engine", "workload", "requests", *KINDS, "read MiB", "written MiB"], rows)


def run(asked: Invocation) -> None:
    if not installed("s3"):
        print("## s3: NOT RUN: the server could not be installed\n")
        return
    results = {}
    for engine in asked.copy_on_write(), asked.merge_on_read():
        with asked.scratch() as scratch:
            results[engine.name] = measure_traffic(engine, asked.workload(), scratch, asked.workloads)
    print(f"## s3: the requests and bytes of each batch, on {asked.rows:,} rows\n")
    print_traffic(results)
    asked.figures["s3"] = results
