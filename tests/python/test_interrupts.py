"""The GIL, Ctrl-C and progress."""

import _thread
import fcntl
import operator
import signal
import subprocess
import sys
import threading

import pyarrow as pa
import pytest

from grebe import Table
from support import layout
from support.command import TIMEOUT_SECONDS
from support.rows import assert_same_rows
from support.samples import KEYWORDS, counts, keyed, numbered

OLD = keyed(numbered(0, 5000))
WAITER = """
import sys, grebe
def announce(stage, done, total):
    print(stage, flush=True)
try:
    grebe.Table(sys.argv[1]).clean(progress=announce)
except KeyboardInterrupt:
    sys.exit(42)
"""


@pytest.fixture
def own(table):
    own = Table(table.path, **KEYWORDS)
    own.upsert(OLD)
    return own


@pytest.fixture
def held_lock(own, table):
    """Makes writers wait, until it is closed."""
    with (table.path / ".hoodie/.aux/grebe/writer.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock


def test_other_threads_run_during_a_call(own, table):
    """The write reads a pipe that this process fills, and opening one waits for the other end."""
    pipe = table.grebe.new_path(".csv")
    subprocess.run(["mkfifo", pipe], check=True)
    filler = threading.Thread(target=pipe.write_text, args=["id,part,ts,v\n" + "new,p,1,x\n" * 100_000])
    filler.start()
    assert counts(own.upsert(pipe)) == {"inserted": 1}
    filler.join()


def test_ctrl_c_ends_a_wait_for_another_writer(table, held_lock):
    with subprocess.Popen([sys.executable, "-c", WAITER, table.path], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "waiting for another writer\n" in process.stdout
            process.send_signal(signal.SIGINT)
            assert process.wait(TIMEOUT_SECONDS) == 42
        finally:
            process.kill()


def test_a_signal_whose_handler_returns_cancels_nothing(own, held_lock):
    earlier = signal.signal(signal.SIGUSR1, lambda *_: held_lock.close())
    timer = threading.Timer(0.05, signal.pthread_kill, [threading.get_ident(), signal.SIGUSR1])
    try:
        timer.start()
        assert counts(own.upsert(keyed(["new"]))) == {"inserted": 1}
    finally:
        timer.join()
        signal.signal(signal.SIGUSR1, earlier)


def test_ctrl_c_at_each_stage_leaves_the_old_rows(own, table):
    seen = []
    own.upsert(OLD, progress=lambda *progress: seen.append((*progress, threading.get_ident())), threads=4)
    assert all(thread == threading.get_ident() and (total == 0 or done <= total) for _, done, total, thread in seen)
    stages = {stage for stage, *_ in seen}
    assert len(stages) > 2
    for last in stages:
        with pytest.raises(KeyboardInterrupt):
            own.upsert(
                keyed(numbered(0, 6000), ts=2),
                progress=lambda stage, *_, last=last: stage == last and signal.raise_signal(signal.SIGINT),
            )
        assert_same_rows(table.stored(), OLD)
        assert layout.pending_instants(table.path) == []


def test_an_exception_of_the_progress_callback_cancels_and_is_raised(own, table):
    before = layout.fingerprint(table.path)
    with pytest.raises(ZeroDivisionError):
        Table(table.path, progress=lambda *_: 1 / 0).upsert(keyed(["new"]))
    assert layout.fingerprint(table.path) == before


def test_ctrl_c_in_a_generator_of_batches_is_not_taken_for_bad_rows(own, table):
    def batches():
        yield from keyed(["new"]).to_batches()
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        own.upsert(pa.RecordBatchReader.from_batches(OLD.schema, batches()))
    assert_same_rows(table.stored(), OLD)


def test_ctrl_c_stops_a_consumer_of_rows(own):
    """No code of Python's runs between the two calls, so it is the stream that meets the signal."""
    reader, results = pa.RecordBatchReader.from_stream(own.read()), []

    def consume():
        try:
            results.extend(map(operator.call, [_thread.interrupt_main, reader.read_all]))
        except OSError as error:
            results.append(error)

    with pytest.raises(KeyboardInterrupt):
        consume()
    assert not any(isinstance(result, pa.Table) for result in results)
