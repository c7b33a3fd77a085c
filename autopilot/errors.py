"""The two ways a command ends badly. Each carries one line that names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager

NEVER_FLEW = "stopped before take-off"


class BadInput(ValueError):
    """A file, address or value that cannot be used. Exit status 2."""


class FlightFailed(RuntimeError):
    """The vehicle could not do what was asked. Exit status 1."""


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Puts the subject, such as a file, in front of any BadInput."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{subject}: {error}") from error
