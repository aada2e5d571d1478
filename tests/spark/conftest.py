"""One cluster serves every test here."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest

from support.executors import SparkCluster, read_with_hudi, start_cluster


@pytest.fixture(scope="session")
def session(tmp_path_factory):
    session = start_cluster(tmp_path_factory.mktemp("spark"))
    yield session
    session.stop()


@pytest.fixture
def grebe(tmp_path, session):
    return SparkCluster(tmp_path, session)


@pytest.fixture(scope="session")
def hudi(tmp_path_factory):
    """Reads the table at a path with Hudi."""
    scratch = tmp_path_factory.mktemp("hudi")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        yield lambda path: process.submit(read_with_hudi, path, scratch).result()
