"""What the tiny tables of test_faults.py never reach: a batch that spills to scratch files, tasks on two threads, and
files so large that other threads write them. Such runs do not repeat exactly, so the steps are drawn at random."""

import random
import re
import shutil
from collections import Counter

import pyarrow as pa
import pyarrow.csv
import pytest

from support import layout
from support.interrupt import Kind, run_with_journal
from support.samples import KEEPING_LOGS, SETTINGS, THOROUGH, keyed, numbered, random_text
from support.sweep import FAULTS, draw_steps

TRIES = 15 if THOROUGH else 1
NAMES = ["no memory", "no memory from then on", "I/O error", "no space from then on"]
TWO_THREADS = ("--threads", 2, "--memory", "65MiB")


def rows(count, ts):
    return pa.concat_tables(keyed(numbered(0, count), part, ts, random_text(count, 1000, ts)) for part in "pq")


@pytest.mark.parametrize("creating", [(), KEEPING_LOGS], ids=["cow", "mor"])
def test_a_fault_on_any_thread(grebe, table, creating):
    old, new = rows(7000, 1), rows(14_000, 2)
    file = grebe.new_path(".csv")
    pyarrow.csv.write_csv(new, file)
    table.upsert(old, *SETTINGS, *creating)

    def upsert(cause=None, **variables):
        copy = table.clone()
        status, message, journal = run_with_journal(grebe, "upsert", copy.path, file, *TWO_THREADS, **variables)
        assert status == 0 or (status == 1 and re.search(cause, message)), f"{variables}: {message}"
        found = copy.stored().select(new.column_names).sort_by([("part", "ascending"), ("id", "ascending")])
        may_stand = status == 0 or re.search("(is|may be) complete", message)
        assert (may_stand and found == new) or (status == 1 and found == old), f"{variables}: {message}"
        copy.upsert(keyed(["next"], "r"))
        assert layout.pending_instants(copy.path) == []
        shutil.rmtree(copy.path)
        return status, [record for record in journal if record.what == "step"]

    chance, statuses = random.Random(0), Counter()
    census = upsert(STEP_KINDS=Kind.ALLOCATES | Kind.USES_STORAGE, STEP_CENSUS=1)[1]
    for fault in map(FAULTS.get, NAMES):
        steps = [record for record in census if int(record.detail.split()[0]) & fault.kinds]
        for step in draw_steps(steps, TRIES, chance):
            statuses[upsert(fault.cause, **fault.variables(step))[0]] += 1
    print({"succeeded": statuses[0], "failed": statuses[1]})
    assert statuses[1] > 0
