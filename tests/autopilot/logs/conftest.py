import pytest

from autopilot import read_log


@pytest.fixture
def learn(tmp_path):
    """From a file's bytes. Its name says nothing of its format."""

    def learn(content):
        (path := tmp_path / "FLIGHT.DAT").write_bytes(content)
        return read_log(path)

    return learn
