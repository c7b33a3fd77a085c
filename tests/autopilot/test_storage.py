import os
from unittest import mock

import pytest

from autopilot.storage import write_private


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    write_private(path := tmp_path / "new" / "pairing.json", b"old")
    with mock.patch.object(os, "fsync", side_effect=OSError("no space")), pytest.raises(OSError):
        write_private(path, b"new")
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"old"]
    assert path.stat().st_mode & 0o077 == 0
