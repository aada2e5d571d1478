"""A folder's contents as a value, and what a power cut could leave of them.

A tree is a dictionary from each relative path to the file's bytes, or to None for a folder.

The disk promises no more than POSIX does. A file's contents are safe once the file is synced, and a name once its
folder is. Until then each name may have any of its meanings since that sync, whatever became of the others: even the
two halves of a rename are separate."""

import os


def read_tree(root, inside=""):
    tree = {}
    with os.scandir(f"{root}/{inside}") as entries:
        for entry in entries:
            name = inside + entry.name
            if entry.is_dir():
                tree[name] = None
                tree |= read_tree(root, f"{name}/")
            else:
                file = os.open(entry.path, os.O_RDONLY)
                tree[name] = os.read(file, os.fstat(file).st_size)
                os.close(file)
    return tree


def change_tree(root, present, wanted):
    """Makes a folder that holds the tree `present` hold `wanted`."""
    for name, content in sorted(present.items() - wanted.items(), reverse=True):
        (os.rmdir if content is None else os.unlink)(f"{root}/{name}")
    for name, content in sorted(wanted.items() - present.items()):
        if content is None:
            os.mkdir(f"{root}/{name}")
        else:
            with open(f"{root}/{name}", "wb", buffering=0) as file:
                file.write(content)


# What may become of a file's contents, given what was synced and what was written.
def _whole(synced, written):
    return written


def _dropped(synced, written):
    return synced


def _torn(synced, written):
    return written[: (len(synced) + len(written)) // 2]


def _zeroed(synced, written):
    """Its size was stored, but only some of its blocks."""
    return _torn(synced, written).ljust(len(written), b"\0")


class Disk:
    """Follows the journals of commands, from an empty `root`. Files and folders are numbered, and the root is 0."""

    def __init__(self, root):
        self._root = os.path.realpath(root)
        self._files = {}  # Their synced and written bytes.
        self._folders = {0: {}}  # The meanings of each name since the folder was synced. None is its absence.
        self._recent = set()  # The names that have changed since `copy(aged=True)`.

    def copy(self, aged=False):
        other = Disk(self._root)
        other._files = dict(self._files)
        other._folders = {number: dict(names) for number, names in self._folders.items()}
        other._recent = set() if aged else set(self._recent)
        return other

    def _find(self, parts):
        number = 0
        for name in parts:
            number = self._folders[number][name][-1]
        return number

    def _parts(self, path):
        """None for a path outside the root."""
        path = os.path.realpath(path) + "/"
        return path[len(self._root) :].split("/")[1:-1] if path.startswith(f"{self._root}/") else None

    def _name(self, parts, number):
        folder = self._find(parts[:-1])
        names = self._folders[folder]
        names[parts[-1]] = (*names.get(parts[-1], (None,)), number)
        self._recent.add((folder, parts[-1]))

    def apply(self, record):
        if not record.is_change or (parts := self._parts(record.path)) is None:
            return
        if record.what in ("create", "mkdir"):
            number = len(self._files) + len(self._folders)
            if record.what == "create":
                self._files[number] = (b"", b"")
            else:
                self._folders[number] = {}
            self._name(parts, number)
            return
        number = self._find(parts)
        if record.what == "rename":
            self._name(self._parts(record.detail), number)
        if record.what in ("rename", "remove"):
            self._name(parts, None)
        elif record.what == "write":
            (synced, written), at = self._files[number], int(record.detail)
            self._files[number] = synced, written[:at].ljust(at, b"\0") + record.data + written[at + len(record.data) :]
        elif number in self._files:
            self._files[number] = (self._files[number][1],) * 2
        else:
            self._folders[number] = {name: meanings[-1:] for name, meanings in self._folders[number].items()}

    def _tree(self, choose, fate, folder=0, inside=""):
        tree = {}
        for name, meanings in self._folders[folder].items():
            number = meanings[0] if len(meanings) == 1 else choose((folder, name), meanings)
            if number in self._files:
                tree[inside + name] = fate(*self._files[number])
            elif number is not None:
                tree[inside + name] = None
                tree |= self._tree(choose, fate, number, f"{inside}{name}/")
        return tree

    def tree(self):
        """As programs see it."""
        return self._tree(lambda _, meanings: meanings[-1], _whole)

    def worst_cuts(self):
        """Trees in which all unsynced names are lost, or all unsynced contents."""
        yield self._tree(lambda _, meanings: meanings[0], _dropped)
        for fate in (_dropped, _torn, _zeroed):
            yield self._tree(lambda _, meanings: meanings[-1], fate)

    def random_cut(self, random):
        return self._tree(
            lambda _, meanings: random.choice(meanings),
            lambda *contents: random.choice((_whole, _dropped, _torn, _zeroed))(*contents),
        )

    def cuts(self, random):
        """The worst; trees in which one recent change of a name alone is lost, or alone is kept; and random ones."""
        yield from self.worst_cuts()
        for folder, name in sorted(self._recent):
            meanings = self._folders[folder][name]
            for odd in dict.fromkeys(meanings) if len(meanings) > 1 else ():
                for rest, fate in ((0, _dropped), (-1, _whole)):
                    if odd != meanings[rest]:
                        chosen = {(folder, name): odd}
                        yield self._tree(lambda entry, each, c=chosen, r=rest: c.get(entry, each[r]), fate)
        yield from (self.random_cut(random) for _ in range(2))
