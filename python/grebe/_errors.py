"""One exception for each status of the library."""


class Error(Exception):
    """What every exception of Grebe's derives from. The message names the cause and the place."""


class UsageError(Error, ValueError):
    """A wrong argument or option."""


class InvalidError(Error, ValueError):
    """Rows or settings that do not fit the table. Nothing was committed."""


class UnsupportedError(Error):
    """A type or a table feature that Grebe cannot honour."""


class CorruptError(Error):
    """A damaged file."""


class NotFoundError(Error, FileNotFoundError):
    """There is no such table, file or commit."""


class ConflictError(Error):
    """Another writer got there first. Nothing was committed: try again."""


class StorageError(Error, OSError):
    """Reading or writing failed. A write may have been committed all the same: its table's log tells."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed."""


class UnavailableError(Error, ConnectionError):
    """A server did not answer, however often it was tried."""


IO = 7
# By grebe_status. GREBE_CANCELLED has none, since what cancelled the work is raised instead.
STATUSES: dict[int, type[Error]] = {
    1: UsageError,
    2: InvalidError,
    3: UnsupportedError,
    4: CorruptError,
    5: NotFoundError,
    6: ConflictError,
    IO: StorageError,
    8: OutOfMemoryError,
    10: UnavailableError,
}


def error_of(status: int, message: bytes) -> Error:
    return STATUSES.get(status, Error)(message.decode(errors="replace"))


def status_of(failure: BaseException) -> int:
    """What an exception of a user's index means to the engine."""
    transient = isinstance(failure, ConnectionError | TimeoutError)
    kind = UnavailableError if transient else type(failure) if isinstance(failure, Error) else StorageError
    return next((status for status, known in STATUSES.items() if issubclass(kind, known)), IO)
