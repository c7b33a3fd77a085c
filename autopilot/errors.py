"""The two ways a command ends badly. Each carries one line that names the cause."""

NEVER_FLEW = "stopped before take-off"


class BadInput(ValueError):
    """A file, address or value that cannot be used. Exit status 2."""


class FlightFailed(RuntimeError):
    """The vehicle could not do what was asked. Exit status 1."""
