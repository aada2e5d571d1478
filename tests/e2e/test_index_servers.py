"""What the Redis and MySQL indexes have in common: URLs, passwords, TLS, deadlines and sharing a server."""

import contextlib
import signal
import socket
import threading
import time
from pathlib import Path

import pytest

from support.rows import tuples
from support.samples import SETTINGS, batch, counts, keyed, numbered
from support.servers import HOST, SERVERS, Certificate, Proxy
from support.table import Table

PASSWORD = "c0rrect h'orse é"
ONE_TRY = ("-o", "grebe.index.retries=0", "-o", "grebe.index.timeout.ms=300")
A = batch(("a", "p", 1, "x"))


@pytest.fixture(scope="module", params=SERVERS)
def running(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    with SERVERS[request.param](folder, certificate=Certificate(folder / "server")) as server:
        yield server


@pytest.fixture
def server(running):
    running.reset()
    return running


def with_login(server, url):
    """The URL for a user who has PASSWORD."""
    if server.kind == "redis":
        server.call("ACL", "SETUSER", "loader", "on", f">{PASSWORD}", "~*", "+@all")
        return url.replace("://", "://loader@")
    secret = PASSWORD.replace("'", "''")
    server.sql(f"CREATE OR REPLACE USER loader IDENTIFIED BY '{secret}'; GRANT ALL ON grebe.* TO loader")
    return url.replace("grebe@", "loader@")


def at(server, url):
    return (*SETTINGS, "--index", server.kind, "--index-url", url)


def trusting(certificate):
    return "-o", f"grebe.index.tls.ca={certificate.path}"


@pytest.mark.parametrize("batch_size", [1, 1000])
def test_it_passes_the_check_again_and_again(grebe, server, batch_size):
    for _ in range(2):
        flags = "--index-url", server.url, "-o", f"grebe.index.batch.size={batch_size}"
        report = grebe.json("index", "check", server.kind, *flags)
        assert report["passed"] and "clear_token" in [check["name"] for check in report["checks"]]
    if server.kind == "redis":
        assert (server.hashes(), server.call("DBSIZE")) == ({}, 1)
    else:
        assert [server.sql(f"SELECT COUNT(*) FROM {name}") for name in server.tables()] == [[("1",)]]


def test_the_check_leaves_a_table_s_store_alone(grebe, table, server):
    name = "-o", "grebe.index.redis.prefix=t:" if server.kind == "redis" else "grebe.index.mysql.table=t"
    table.upsert(A, *at(server, server.url), *name)
    assert "needs an empty one" in grebe.fails("index", "check", server.kind, "--index-url", server.url, *name)
    assert grebe.json("index", "verify", table.path)["entries"] == 1


def test_tables_of_one_name_share_a_server(grebe, tmp_path, server):
    tables = [Table(grebe, tmp_path / folder / "orders") for folder in ("one", "two")]
    for number, table in enumerate(tables):
        table.path.parent.mkdir()
        assert counts(table.upsert(keyed(numbered(0, 3 + number)), *at(server, server.url))) == {"inserted": 3 + number}
    grebe.run("index", "rebuild", tables[0].path)
    tables[0].delete(keyed(numbered(0, 1)))
    assert [grebe.json("index", "verify", table.path)["entries"] for table in tables] == [2, 4]


def test_stats_name_the_server_and_its_size(grebe, table, server):
    table.upsert(keyed(numbered(0, 100)), *at(server, server.url))
    stats = grebe.json("index", "stats", table.path)
    assert (stats["url"], stats["mark"], stats["global"]) == (server.url, "clean", server.kind == "mysql")
    assert stats["bytes"] > 100 * 38


def test_wrong_urls(table, server):
    address = f"{HOST}:{server.port}"
    cases = {f"http://{address}": f"{server.kind}[s]://", f"{server.kind}x://{address}": f"{server.kind}[s]://"}
    if server.kind == "redis":
        cases[f"redis://{address}/first"] = "'first' is not a number"
    else:
        cases |= dict.fromkeys([f"mysql://{address}/grebe", f"mysql://grebe@{address}"], "needs a user and a database")
    for url, says in cases.items():
        assert says in table.refuses(A, *at(server, url), status=2)
    assert "--index-url must be given" in table.refuses(A, *SETTINGS, "--index", server.kind, status=2)
    assert "uses TLS" in table.refuses(A, *at(server, server.url), *trusting(server.certificate), status=2)


def test_a_password_is_neither_stored_nor_printed(grebe, table, server):
    url = with_login(server, server.url)
    right, wrong = ({"GREBE_INDEX_PASSWORD": text} for text in (PASSWORD, PASSWORD + "!"))
    file = table.file_of(A)
    printed = [grebe.fails("upsert", table.path, file, *at(server, url), env=wrong)]
    assert url in printed[0] and ("WRONGPASS" in printed[0] or "Access denied" in printed[0])
    for words in (["upsert", table.path, file, *at(server, url)], ["index", "stats", table.path, "--index-url", url]):
        result = grebe.run(*words, env=right)
        printed += result.stdout, result.stderr
    printed.append(grebe.fails("upsert", table.path, file, "--index-url", url.replace("@", ":c0rrect@"), status=2))
    stored = [path.read_bytes() for path in table.path.rglob("*") if path.is_file()]
    assert not any("c0rrect" in text for text in printed) and not any(b"c0rrect" in content for content in stored)


def test_a_password_goes_only_to_the_server_that_the_user_named(grebe, table, server):
    with Proxy(server) as proxy:
        url = with_login(server, proxy.url)
        table.upsert(A, *at(server, url), env={"GREBE_INDEX_PASSWORD": PASSWORD})
        login = url.rpartition("/")[0]
        others = grebe.text_file(f"{login}0 {PASSWORD}\n{login.replace('loader', 'other')} {PASSWORD}\n")
        proxy.requests.clear()
        unnamed = {"GREBE_INDEX_PASSWORD": PASSWORD, "MYSQL_PWD": PASSWORD, "GREBE_PASSWORD_FILE": str(others)}
        message = grebe.fails("upsert", table.path, table.file_of(A), env=unnamed)
        assert "WRONGPASS" in message or "using password: NO" in message
        assert proxy.requests and b"c0rrect" not in proxy.requests

        named = grebe.text_file(f"{others.read_text()}{login} {PASSWORD}\n")
        assert counts(table.upsert(A, env={"GREBE_PASSWORD_FILE": str(named)})) == {"updated": 1}
        assert counts(table.upsert(A, "-o", f"grebe.index.password.file={named}")) == {"updated": 1}


def test_tls_hides_the_keys(grebe, table, server):
    with Proxy(server, tls=True) as proxy:
        table.upsert(keyed(numbered(0, 20000)), *at(server, proxy.url), *trusting(server.certificate))
        assert counts(table.upsert(keyed(numbered(19000, 21000)))) == {"inserted": 1000, "updated": 1000}
        assert grebe.json("index", "verify", table.path)["entries"] == 21000
        assert len(proxy.requests) > 21000 * 12 and b"key-0000" not in proxy.requests


def test_an_untrusted_certificate_is_refused(table, server, tmp_path):
    for authority in ((), trusting(Certificate(tmp_path / "other"))):
        message = table.refuses(A, *at(server, server.tls_url), *authority)
        assert server.tls_url in message and "certificate" in message
    assert "No such file" in table.refuses(A, *at(server, server.tls_url), "-o", "grebe.index.tls.ca=absent.pem")


@pytest.mark.parametrize("kind", SERVERS)
def test_a_certificate_for_another_host_is_refused(table, tmp_path, kind):
    certificate = Certificate(tmp_path / "elsewhere", "DNS:elsewhere.example")
    with SERVERS[kind](tmp_path / "server", certificate=certificate) as server:
        message = table.refuses(A, *at(server, server.tls_url), *trusting(certificate), *ONE_TRY)
    assert "mismatch" in message or "Validation of SSL server certificate failed" in message


@pytest.mark.parametrize("kind", SERVERS)
def test_tls_is_never_given_up_for_plain_text(table, tmp_path, kind):
    with SERVERS[kind](tmp_path / "server") as server, Proxy(server) as proxy:
        url = server.url_at(proxy.port, "s")
        assert url in table.refuses(A, *at(server, url), *ONE_TRY)
        assert b"grebe" not in proxy.requests


def test_a_stopped_server_is_named(table, server):
    table.upsert(A, *at(server, server.url))
    server.stop()
    message = table.refuses(A, *ONE_TRY)
    assert f"the {server.kind} index at {server.url}" in message and "connect" in message


@pytest.mark.parametrize("tls", [False, True])
def test_a_frozen_server_meets_the_deadline(table, server, tls):
    table.upsert(A, *(at(server, server.tls_url) + trusting(server.certificate) if tls else at(server, server.url)))
    with server.frozen():
        start = time.monotonic()
        assert "no answer within 300 ms" in table.refuses(A, *ONE_TRY)
        assert time.monotonic() - start < 4


def test_a_stalled_tls_handshake_ends(table, server):
    with Proxy(server, tls=True) as proxy:
        proxy.hold(b"\x16\x03\x01")  # The head of a ClientHello.
        start = time.monotonic()
        message = table.refuses(A, *at(server, proxy.url), *trusting(server.certificate), *ONE_TRY)
        assert "no answer within 300 ms" in message or "timed out" in message
        assert time.monotonic() - start < 4


def test_a_lookup_without_an_answer_meets_the_deadline(table, server):
    with Proxy(server) as proxy:
        table.upsert(A, *at(server, proxy.url))
        proxy.hold(b"HMGET" if server.kind == "redis" else b"FORCE INDEX")
        assert "no answer within 300 ms" in table.refuses(A, *ONE_TRY)
        assert proxy.sprung.is_set()


@pytest.mark.parametrize("tls", [False, True])
def test_a_connection_that_is_cut_raises_no_signal(table, server, tls):
    """A command that only reads leaves SIGPIPE fatal. The empty marker matches any request."""
    rows = keyed([key * 20 for key in numbered(0, 20000)])
    keys = table.file_of(rows)
    with Proxy(server, tls) as proxy:
        table.upsert(keys, *at(server, proxy.url), *(trusting(server.certificate) if tls else ()))
        for skip in (1, 4, 7, 10):
            proxy.cut_at(b"", skip)
            assert len(table.locate("--keys", keys)) == len(rows) and proxy.sprung.is_set()


def test_the_program_s_handling_of_sigpipe_is_kept(grebe, table, server):
    with Proxy(server) as proxy:
        table.upsert(A, *at(server, proxy.url))
        proxy.hold(b"mark")
        with grebe.start("get", table.path, "a") as process:
            assert proxy.sprung.wait(30)
            status = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
            proxy.release()
            process.communicate()
    assert process.returncode == 0 and not int(status["SigIgn"], 16) >> (signal.SIGPIPE - 1) & 1


@contextlib.contextmanager
def impostor(chunks, pause=0.0):
    """The port of a listener that sends these bytes to its first client, whatever that asks."""

    def serve():
        with contextlib.suppress(OSError), listener.accept()[0] as client:
            for chunk in chunks:
                client.sendall(chunk)
                time.sleep(pause)
            while client.recv(1 << 16):
                pass

    with socket.create_server((HOST, 0)) as listener:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield listener.getsockname()[1]
        thread.join()


def test_a_server_that_trickles_meets_the_deadline(table, server):
    head = b"$1000\r\n" if server.kind == "redis" else b"\xe8\x03\0\0"
    with impostor([head, *[b"x"] * 1000], pause=0.05) as port:
        assert "no answer within 300 ms" in table.refuses(A, *at(server, server.url_at(port)), *ONE_TRY)


@pytest.mark.parametrize(
    "reply",
    [b"HTTP/1.1 400 Bad Request\r\n\r\n", b"+PONG\r\n:1\r\n", b"+PONG\r\n$-1\r\n*2\r\n:0\r\n:0\r\n", b"\1\0\0\0\n"],
)
def test_replies_of_something_else_are_an_error(table, server, reply):
    with impostor([reply]) as port:
        assert server.url_at(port) in table.refuses(A, *at(server, server.url_at(port)), *ONE_TRY)


def test_long_and_odd_keys_in_a_table(grebe, table, server):
    keys = ["k" * 255, "k" * 256, "k" * 65535, "a\0b", "a", "A", "a ", "'; DROP TABLE t; --", "\r\n*1\r\n"]
    table.upsert(keyed(keys), *at(server, server.url))
    assert counts(table.upsert(keyed(keys, v="y"))) == {"updated": len(keys)}
    assert tuples(table.get("k" * 256), "id", "v") == [("k" * 256, "y")]
    assert grebe.json("index", "verify", table.path)["entries"] == len(keys)
