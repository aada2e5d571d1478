"""Eight writers, two readers and a cleaner share a table, and are killed at random."""

import csv
import itertools
import random
import signal
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import layout
from support.command import TIMEOUT_SECONDS, options
from support.interrupt import start_doomed
from support.rows import tuples
from support.samples import SETTINGS, THOROUGH

WRITERS = 8
BATCHES = 30 if THOROUGH else 8  # For each writer.
OWN_KEYS = 3
SERVICES = options(
    {
        "hoodie.compact.inline.max.delta.commits": 3,
        "hoodie.clean.commits.retained": 2,
        "hoodie.archive.automatic": True,
        "hoodie.keep.min.commits": 4,
        "hoodie.keep.max.commits": 5,
    }
)


class Crowd:
    """Batches are numbered across all writers. One adds a receipt, stamps its number on the writer's own keys and on a
    key that all share, and deletes the writer's earlier drafts. So the receipts in a snapshot imply all its rows."""

    def __init__(self, grebe, table, moves):
        self.grebe, self.table, self.moves = grebe, table, moves
        self.numbers = itertools.count(1)
        self.writer_of = {}
        self.settled = set()  # The batches that were acknowledged, or that a reader has seen.
        self.counts = Counter()
        self.lock = threading.Lock()
        self.done = threading.Event()

    def rows_of(self, number):
        writer = self.writer_of[number]
        shift = number if self.moves else 0
        own = [(f"own-{writer}-{i}", f"p{(i + shift) % OWN_KEYS}") for i in range(OWN_KEYS)]
        keys = [(f"receipt-{number}", "p0"), (f"draft-{number}", "p1"), ("shared", f"p{shift % 2}"), *own]
        return [(key, part, number) for key, part in keys]

    def drafts_before(self, number):
        return [f"draft-{n}" for n in range(number) if self.writer_of.get(n) == self.writer_of[number]]

    def check(self, rows, settled):
        receipts = sorted(number for key, _, number in rows if key.startswith("receipt-"))
        assert settled <= {*receipts}, "an acknowledged or visible batch is lost"
        expected = {}
        for number in receipts:
            expected |= {row[0]: row for row in self.rows_of(number)}
            for key in self.drafts_before(number):
                expected.pop(key, None)
        assert sorted(rows) == sorted(expected.values())
        self.note("snapshots checked", receipts)

    def note(self, event, settled=()):
        with self.lock:
            self.counts[event] += 1
            self.settled.update(settled)

    def risk(self, chance, *words):
        """Whether the command succeeded. A kill from outside mostly finds it waiting, so some come from within."""
        fate = chance.random()
        with start_doomed(self.grebe, chance.randrange(120) if fate < 0.3 else 10**9, *words, *SERVICES) as process:
            try:
                process.wait(chance.uniform(0, 0.2) if fate > 0.8 else TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                assert fate > 0.8, "it hangs"
            finally:
                process.kill()
            message = process.communicate()[1].decode()
        assert process.returncode in (0, -signal.SIGKILL), message
        assert "left for later" not in message and "behind" not in message, message
        self.note("kills" if process.returncode else "commands finished")
        return process.returncode == 0

    def file_of(self, writer):
        with self.lock:
            number = next(self.numbers)
            self.writer_of[number] = writer
        lines = [f"{key},{part},{ts},false" for key, part, ts in self.rows_of(number)]
        lines += [f"{key},p1,{number},true" for key in self.drafts_before(number)]
        return number, self.grebe.text_file("\n".join(["id,part,ts,_hoodie_is_deleted", *lines]))

    def write(self, writer):
        chance = random.Random(writer)
        for _ in range(BATCHES):
            number, file = self.file_of(writer)
            if self.risk(chance, "upsert", self.table.path, file):
                self.note("batches", [number])

    def clean(self):
        chance = random.Random("cleaner")
        while not self.done.is_set():
            self.risk(chance, chance.choice(["clean", "clean", "compact", "rollback"]), self.table.path)

    def read(self, by_key):
        """A reader that cleaning overtakes may fail, and must then say so."""
        while not self.done.wait(0.02):
            with self.lock:
                settled = set(self.settled)
            words = ("get", self.table.path, *self.every_key()) if by_key else ("read", self.table.path)
            with self.grebe.start(*words, "--columns", "id,part,ts") as process:
                out, message = (stream.decode() for stream in process.communicate(timeout=TIMEOUT_SECONDS))
            if process.returncode == 0:
                self.check([(key, part, int(ts)) for key, part, ts in list(csv.reader(out.split()))[1:]], settled)
            else:
                assert process.returncode == 1 and self.table.path.name in message, message
                self.note("reads overtaken")

    def every_key(self):
        numbered = (f"{kind}-{n}" for kind in ("receipt", "draft") for n in range(WRITERS * BATCHES + 3))
        return "shared", *numbered, *(f"own-{writer}-{i}" for writer in range(WRITERS) for i in range(OWN_KEYS))


@pytest.mark.parametrize(
    ("kind", "version", "index"), [("cow", 6, "bloom"), ("cow", 9, "record"), ("mor", 6, "record"), ("mor", 9, "bloom")]
)
def test_a_crowd_with_random_kills(grebe, table, kind, version, index):
    crowd = Crowd(grebe, table, moves=index == "record")

    def write_in_peace(*flags):
        number, file = crowd.file_of(0)
        table.upsert(file, *flags)
        crowd.settled.add(number)

    write_in_peace(*SETTINGS, "--type", kind, "--table-version", version, "--index", index)
    with ThreadPoolExecutor(WRITERS + 3) as pool:
        others = [pool.submit(crowd.clean), pool.submit(crowd.read, False), pool.submit(crowd.read, True)]
        try:
            list(pool.map(crowd.write, range(WRITERS)))
        finally:
            crowd.done.set()
        for other in others:
            other.result()
    assert crowd.counts["kills"] > 0 and crowd.counts["batches"] > 0 and crowd.counts["snapshots checked"] > 0
    print(dict(crowd.counts))

    write_in_peace()
    for rows in (table.stored(), table.read()):
        crowd.check(tuples(rows, "id", "part", "ts"), set(crowd.settled))
    assert layout.pending_instants(table.path) == [] and table.index("verify")["clean"]
