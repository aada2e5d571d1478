"""Lets tests that were written for a local table run on S3."""

import contextlib

from support.command import Grebe

READERS = ("read", "get", "locate", "info", "log", "cat")


class MirroringGrebe(Grebe):
    """Where a command names the path of a mirror, it is given that of the folder on S3. When it has ended, boto3 brings
    the mirror up to date. `start` must be used in a `with` block."""

    def __init__(self, folder, bucket):
        super().__init__(folder)
        self.bucket = bucket
        self._mirrors = {}

    def mirror(self, name):
        self._mirrors[self.folder / name] = name
        return self.folder / name

    def url_of(self, path):
        return f"{self.bucket.url}/{self._mirrors[path]}"

    @contextlib.contextmanager
    def start(self, *args, **settings):
        with super().start(*(self.url_of(a) if a in self._mirrors else a for a in args), **settings) as process:
            yield process
        for path in self._mirrors.keys() & args if args[0] not in READERS else ():
            self.bucket.download(self._mirrors[path], path)
