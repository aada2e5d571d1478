"""Stands between Grebe and a real region server, to record requests and to spoil replies."""

import contextlib
import socket
import socketserver
import threading

from support.servers import HOST
from support.thrift import varint

PARENT = "/relayed"
PREAMBLE_SIZE = 6


def field(number, value):
    """One field of a protocol buffer: a number or bytes."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def framed(content):
    return len(content).to_bytes(4) + content


def reply_to(request, header=b"", body=None):
    """A reply with the call number of a request, which must be among the first 127 of its connection."""
    parts = [field(1, request[6]) + header, *([] if body is None else [body])]
    return framed(b"".join(varint(len(part)) + part for part in parts))


def exception(name, message):
    """The part of a reply's header that reports one."""
    return field(2, field(1, name.encode()) + field(2, f"{name}: {message}".encode()))


def read_frame(stream):
    size = stream.read(4)
    return size + stream.read(int.from_bytes(size))


class Relay(socketserver.ThreadingTCPServer):
    """Within a `with` block, a client that is given PARENT as HBase's node reaches the server of hbase:meta through
    here. `spoil(request, reply)` gives what to send instead of a reply; None closes the connection."""

    daemon_threads = True

    def __init__(self, cluster):
        super().__init__((HOST, 0), None)
        self.port, self.target = self.server_address[1], cluster.peer.regions("hbase:meta")[0].port
        self.greeting, self.requests = b"", []
        self.spoil = lambda _request, reply: reply
        assert len(str(self.port)) == len(str(self.target))
        server = field(1, field(1, b"localhost") + field(2, self.port))
        cluster.peer.call("set_node", PARENT, b"")
        cluster.peer.call("set_node", f"{PARENT}/meta-region-server", b"\xff" + framed(b"") + b"PBUF" + server)
        threading.Thread(target=self.serve_forever, args=(0.05,)).start()

    @contextlib.contextmanager
    def _connection(self):
        with socket.create_connection((HOST, self.target)) as server, server.makefile("rb") as replies:

            def ask(request):
                server.sendall(request)
                return read_frame(replies)

            server.sendall(self.greeting)
            yield ask

    def finish_request(self, client, _address):
        with contextlib.suppress(OSError), client.makefile("rb") as requests:
            self.greeting = requests.read(PREAMBLE_SIZE) + read_frame(requests)
            with self._connection() as ask:
                while request := read_frame(requests):
                    self.requests.append(request)
                    reply = ask(request).replace(b"localhost:%d" % self.target, b"localhost:%d" % self.port)
                    if (reply := self.spoil(request, reply)) is None:
                        return
                    client.sendall(reply)

    def replay(self, request):
        """Sends a request to the server once more, and gives the reply."""
        with self._connection() as ask:
            return ask(request)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
