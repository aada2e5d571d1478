import pytest

from support.indexes import SERVED, IndexedTable
from support.s3_relay import Relay
from support.s3_table import MirroringGrebe, RemoteTable


@pytest.fixture
def grebe(s3, tmp_path):
    return MirroringGrebe(tmp_path, s3)


@pytest.fixture
def table(request, grebe, servers):
    """As in the other suites, but on S3. Its `path` is a copy for the tests' own readers."""
    if not hasattr(request, "param"):
        return RemoteTable(grebe, "table")
    if request.param in SERVED:
        servers(request.param).reset()
    return IndexedTable(grebe, grebe.mirror("table"), request.param, servers)


@pytest.fixture
def relay(s3):
    with Relay(s3.server) as relay:
        yield relay
