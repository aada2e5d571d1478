"""Real Redis and MariaDB servers on 127.0.0.1, and a proxy that makes the way to them unreliable.

with Redis(folder) as server:
    table.upsert(rows, *server.flags())
"""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

HOST = "127.0.0.1"
PATIENCE_SECONDS = 60


def _program(name: str) -> str:
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    assert found, f"{name} is not installed: run scripts/setup.sh test"
    return found


def _run(*words: object, stdin: bytes = b"") -> bytes:
    result = subprocess.run([_program(str(words[0])), *map(str, words[1:])], input=stdin, capture_output=True)
    assert result.returncode == 0, f"{words[0]}: {(result.stderr or result.stdout).decode(errors='replace')}"
    return result.stdout


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


class Certificate:
    """A new self-signed certificate for one name, such as `IP:127.0.0.1`. It is its own authority."""

    def __init__(self, stem: Path, name: str = f"IP:{HOST}") -> None:
        self.path, self.key = stem.with_suffix(".crt"), stem.with_suffix(".key")
        kind = ["-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", 2]
        names = ["-subj", f"/CN={stem.name}", "-addext", f"subjectAltName={name}"]
        _run("openssl", "req", *kind, *names, "-out", self.path, "-keyout", self.key)


class Server:
    """Runs within a `with` block. It keeps its port and its data from one start to the next.
    `settings` are more words for its command line. With a certificate it also speaks TLS, at `tls_url`."""

    kind: str  # As --index names it.
    ready_line: str

    def __init__(self, folder: Path, settings: Sequence[str] = (), certificate: Certificate | None = None) -> None:
        self.folder, self.settings, self.certificate = folder, settings, certificate
        self.port = self.tls_port = 0
        self.process: subprocess.Popen[bytes] | None = None
        folder.mkdir(parents=True, exist_ok=True)

    def _command(self) -> list[str]:
        raise NotImplementedError

    def _choose_ports(self) -> None:
        self.port = self.tls_port = free_port()

    def url_at(self, port: int, scheme_suffix: str = "") -> str:
        raise NotImplementedError

    def empty(self) -> None:
        """Removes all that any index has stored."""
        raise NotImplementedError

    def snapshot(self) -> bytes:
        raise NotImplementedError

    def restore(self, snapshot: bytes) -> None:
        raise NotImplementedError

    @property
    def url(self) -> str:
        return self.url_at(self.port)

    @property
    def tls_url(self) -> str:
        return self.url_at(self.tls_port, "s")

    def flags(self) -> list[str]:
        return ["--index", self.kind, "--index-url", self.url]

    def _comes_up(self, log: Path) -> bool:
        with log.open("wb") as output:
            command = [*self._command(), *self.settings]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            if self.ready_line in log.read_text(errors="replace"):
                return True
            time.sleep(0.005)
        self.kill()
        return False

    def start(self) -> None:
        """Does nothing if it is running. Another process may take a free port first, so it tries a few times."""
        log, is_first = self.folder / "server.log", self.port == 0
        for _ in range(3):
            if is_first:
                self._choose_ports()
            if self.process or self._comes_up(log):
                return
        raise AssertionError(f"{self.kind} did not start:\n{log.read_text(errors='replace')}")

    def _signal(self, number: int) -> None:
        if self.process:
            self.process.send_signal(number)

    def _end(self, number: int) -> None:
        self._signal(number)
        self.thaw()
        if self.process:
            self.process.wait(PATIENCE_SECONDS)
        self.process = None

    def stop(self) -> None:
        """Shuts down in good order, keeping the data."""
        self._end(signal.SIGTERM)

    def kill(self) -> None:
        """A crash. Redis comes back with what it held at its last stop or snapshot."""
        self._end(signal.SIGKILL)

    def freeze(self) -> None:
        """Connections stay open and new ones are accepted, but nothing answers."""
        assert self.process
        self._signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WNOWAIT)

    def thaw(self) -> None:
        self._signal(signal.SIGCONT)

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        self.freeze()
        try:
            yield
        finally:
            self.thaw()

    def reset(self) -> None:
        """Running and empty, whatever the last test did to it."""
        self.thaw()
        self.start()
        self.empty()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


class Redis(Server):
    kind = "redis"
    ready_line = "Ready to accept connections"

    def _choose_ports(self) -> None:
        self.port, self.tls_port = free_port(), free_port()

    def _command(self) -> list[str]:
        # The save point is never reached, but having one makes the server save when it stops.
        words = [_program("redis-server"), "--bind", HOST, "--port", self.port, "--dir", self.folder]
        words += ["--save", "1000000", "1"]
        if self.certificate:
            words += ["--tls-port", self.tls_port, "--tls-auth-clients", "no"]
            words += ["--tls-cert-file", self.certificate.path, "--tls-key-file", self.certificate.key]
        return list(map(str, words))

    def url_at(self, port: int, scheme_suffix: str = "") -> str:
        return f"redis{scheme_suffix}://{HOST}:{port}/0"

    def call(self, *words: str | bytes | int, database: int = 0) -> Any:
        """The reply to one command, through redis-cli. A hash is a dictionary. Bytes that are not UTF-8 are surrogate
        escapes, both ways."""
        exact = (word if isinstance(word, bytes) else str(word).encode(errors="surrogateescape") for word in words)
        line = " ".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"' for word in exact)
        reply = _run("redis-cli", "-h", HOST, "-p", self.port, "-n", database, "--json", stdin=line.encode())
        text = reply.decode(errors="surrogateescape")
        assert not text.startswith("error:"), text
        return text if words[0] == "INFO" else json.loads(text)

    def hashes(self, database: int = 0) -> dict[str, dict[str, str]]:
        """Every hash by name, apart from the marks."""
        names = [name for name in self.call("KEYS", "*", database=database) if "\udcff" not in name]
        return {name: self.call("HGETALL", name, database=database) for name in names}

    def empty(self) -> None:
        self.call("FLUSHALL")

    def snapshot(self) -> bytes:
        self.call("SAVE")
        return (self.folder / "dump.rdb").read_bytes()

    def restore(self, snapshot: bytes) -> None:
        self.kill()
        (self.folder / "dump.rdb").write_bytes(snapshot)
        self.start()


class MariaDB(Server):
    """The user `grebe` has no password, and every right to the database `grebe`. The first start takes seconds."""

    kind = "mysql"
    ready_line = "ready for connections"

    def _common_settings(self) -> list[str]:
        user = ["--user=root"] if os.geteuid() == 0 else []
        places = [f"--datadir={self.folder / 'data'}", f"--tmpdir={self.folder}"]
        return ["--no-defaults", *user, *places, "--skip-name-resolve", "--innodb-log-file-size=16M"]

    def _command(self) -> list[str]:
        # The path of a socket must be short, and this one is taken to be within the data folder.
        words = [_program("mariadbd"), *self._common_settings(), "--socket=socket"]
        words += [f"--bind-address={HOST}", f"--port={self.port}", "--innodb-flush-log-at-trx-commit=2"]
        if self.certificate:
            words += [f"--ssl-cert={self.certificate.path}", f"--ssl-key={self.certificate.key}"]
        return words

    def start(self) -> None:
        is_new = not (self.folder / "data").exists()
        if is_new:
            accounts = ["--auth-root-authentication-method=normal", "--skip-test-db"]
            _run("mariadb-install-db", *self._common_settings(), *accounts, "--debug-no-sync")
        super().start()
        if is_new:
            self._client("mariadb", stdin=b"CREATE DATABASE grebe; CREATE USER grebe; GRANT ALL ON grebe.* TO grebe")

    def url_at(self, port: int, scheme_suffix: str = "") -> str:
        return f"mysql{scheme_suffix}://grebe@{HOST}:{port}/grebe"

    def _client(self, program: str, *words: str, stdin: bytes = b"") -> bytes:
        login = ["--no-defaults", f"--host={HOST}", f"--port={self.port}", "--user=root", "--skip-ssl"]
        return _run(program, *login, "--default-character-set=utf8mb4", *words, stdin=stdin)

    def batch_output(self, statements: str, *flags: str) -> bytes:
        """What the server's own client prints for statements in the database `grebe`, as root."""
        return self._client("mariadb", "--batch", *flags, "grebe", stdin=statements.encode())

    def sql(self, statements: str) -> list[tuple[str, ...]]:
        """The rows that the statements give."""
        output = self.batch_output(statements, "--skip-column-names")
        return [tuple(line.split("\t")) for line in output.decode(errors="surrogateescape").split("\n")[:-1]]

    def tables(self) -> list[str]:
        return [name for (name,) in self.sql("SHOW TABLES")]

    def empty(self) -> None:
        self.sql("DROP DATABASE grebe; CREATE DATABASE grebe")

    def snapshot(self) -> bytes:
        return self._client("mariadb-dump", "--hex-blob", "grebe")

    def restore(self, snapshot: bytes) -> None:
        self.empty()
        self._client("mariadb", "grebe", stdin=snapshot)


SERVERS: dict[str, type[Server]] = {server.kind: server for server in (Redis, MariaDB)}


class Proxy:
    """Passes connections on to a server, within a `with` block. Each trap springs once, on the first request that
    holds its `marker`, and sets the event `sprung`. `requests` is all that clients have sent."""

    def __init__(self, server: Server, tls: bool = False) -> None:
        self.kind = server.kind
        self.requests = bytearray()
        self.sprung = threading.Event()
        self._target = server.tls_port if tls else server.port
        self._listener = socket.create_server((HOST, 0))
        self.port = self._listener.getsockname()[1]
        self.url = server.url_at(self.port, "s" if tls else "")
        self._sockets: list[socket.socket] = []
        self._threads: list[threading.Thread] = []
        self._lock = threading.Lock()
        self._trap: tuple[str, bytes, int] | None = None
        self._released, self._delivered = threading.Event(), threading.Event()

    def flags(self) -> list[str]:
        return ["--index", self.kind, "--index-url", self.url]

    def _set_trap(self, action: str, marker: bytes, skip: int) -> None:
        for event in (self.sprung, self._released, self._delivered):
            event.clear()
        self._trap = action, marker, skip

    def hold(self, marker: bytes, skip: int = 0) -> None:
        """Keeps back that request and the rest of its connection, which stays open towards the server even when the
        client gives up. The first `skip` matches pass."""
        self._set_trap("hold", marker, skip)

    def deliver(self) -> None:
        """Sends on what was held, and waits until the server has finished with that connection."""
        assert self.sprung.is_set(), "no request was held"
        self._released.set()
        assert self._delivered.wait(PATIENCE_SECONDS)

    def release(self) -> None:
        """Sends on what was held without waiting, for a client that is still there."""
        self._released.set()

    def cut_at(self, marker: bytes, skip: int = 0) -> None:
        """Closes the connection instead of passing that request on."""
        self._set_trap("cut", marker, skip)

    def cut(self) -> None:
        """Closes every connection now. New ones are still accepted."""
        for each in list(self._sockets):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _action_for(self, request: bytes) -> str | None:
        with self._lock:
            self.requests += request
            if not self._trap or self._trap[1] not in request:
                return None
            action, marker, skip = self._trap
            self._trap = (action, marker, skip - 1) if skip else None
            return None if skip else action

    def _spawn(self, work: Any, *args: object) -> threading.Thread:
        thread = threading.Thread(target=work, args=args, daemon=True)
        thread.start()
        self._threads.append(thread)
        return thread

    @staticmethod
    def _pass_replies(server: socket.socket, client: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while reply := server.recv(1 << 16):
                with contextlib.suppress(OSError):
                    client.sendall(reply)
        with contextlib.suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)

    def _pass_requests(self, client: socket.socket, server: socket.socket) -> None:
        replies, was_held = self._spawn(self._pass_replies, server, client), False
        with contextlib.suppress(OSError):
            while request := client.recv(1 << 20):
                if action := self._action_for(request):
                    self.sprung.set()
                    if action == "cut":
                        break
                    was_held = self._released.wait()
                server.sendall(request)
        with contextlib.suppress(OSError):
            server.shutdown(socket.SHUT_WR)
        replies.join()
        if was_held:
            self._delivered.set()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, server = self._listener.accept()[0], socket.socket()
                self._sockets += (client, server)
                for each in (client, server):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if server.connect_ex((HOST, self._target)) == 0:
                    self._spawn(self._pass_requests, client, server)
                else:
                    client.close()

    def __enter__(self) -> Self:
        self._spawn(self._accept)
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._threads[0].join()
        self.cut()
        self.release()
        for thread in self._threads:
            thread.join()
        for each in (self._listener, *self._sockets):
            each.close()
