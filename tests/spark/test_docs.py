"""The examples of docs/ that need Spark."""

import sys

import pytest

from support.examples import pages_needing, run_examples
from support.executors import QUICK_START


@pytest.mark.parametrize("page", pages_needing("spark"))
def test_examples(page, tmp_path):
    options = f"--master local[1] --conf spark.ui.enabled=false --driver-java-options '{QUICK_START}' pyspark-shell"
    environment = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable, "PYSPARK_SUBMIT_ARGS": options}
    run_examples(page, tmp_path, "spark", env=environment)
