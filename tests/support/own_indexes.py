"""Indexes in Python."""

from grebe import ConflictError, Index


class EveryFile(Index):
    """Any key may be in any file. `paths` are those that it was last shown."""

    name = "every-file"
    is_implicit = True

    def __init__(self, is_global=False):
        self.is_global = is_global
        self.paths = []

    def tag_location(self, lookup):
        self.paths = sorted(lookup.files.values())
        return [(key, location) for key in lookup.keys for location in lookup.files]


class Dictionary(Index):
    """A stored index that remembers what it is told."""

    name = "dictionary"

    def __init__(self, is_global=True, wants_all_updates=False):
        self.is_global, self.wants_all_updates = is_global, wants_all_updates
        self.entries, self.mark, self.changes, self.rolled_back = {}, Index.Mark(), [], set()
        self.is_open = False

    def take_changes(self):
        """Those since the last call, as (key, partition before, partition after)."""
        taken, self.changes = self.changes, []
        return sorted(((key, *(at and at.partition for at in places)) for key, *places in taken), key=repr)

    def require(self, token):
        assert self.is_open
        if token != self.mark.token:
            raise ConflictError("the token is not the store's")

    def open(self, host):
        assert not self.is_open
        self.is_open = True

    def close(self):
        self.is_open = False

    def tag_location(self, lookup):
        for key in lookup.keys:
            if (lookup.partition, key) in self.entries:
                yield key, self.entries[lookup.partition, key]

    def update_location(self, update):
        self.require(update.token)
        self.changes += update.changes
        for key, before, after in update.changes:
            address = None if self.is_global else (after or before).partition, key
            self.entries.pop(address, None)
            if after:
                self.entries[address] = after

    def scan(self):
        return ((key, location) for (_, key), location in self.entries.items())

    def get_mark(self):
        return self.mark

    def set_mark(self, expected, mark):
        self.require(expected)
        self.mark = mark

    def clear(self, token):
        self.require(token)
        self.entries.clear()

    def rollback(self, instant):
        self.rolled_back.add(instant)

    def size(self):
        return sum(len(key) for _, key in self.entries)
