"""The self-test, and what a board's service runs."""

import json
import shutil
from types import SimpleNamespace

import pytest

from autopilot.cli import board, main
from autopilot.drivers import archive
from autopilot.drivers.archive import next_run
from autopilot.trials import selftest
from kernels import SlidingWindowRegressor
from tests.autopilot.serving import live, served


def test_the_self_test_notices_a_wrong_kernel_and_a_slow_board(monkeypatch, capsys):
    monkeypatch.setattr(
        selftest, "SlidingWindowRegressor", lambda n, window, ridge: SlidingWindowRegressor(n, window - 1)
    )
    monkeypatch.setattr(selftest, "TICK_S", 1e-5)
    monkeypatch.setattr(selftest.gc, "freeze", lambda: None)
    assert main(["selftest", "--json"]) == 1
    readings = json.loads(capsys.readouterr().out)["readings"]
    assert [each["value"] <= each["most"] for each in readings] == [
        False,
        True,
        True,
        True,
        True,
        False,
        False,
    ]


def record(folder, size_bytes, most_bytes):
    (run := next_run(folder, most_bytes).folder).mkdir()
    with (run / "flight.tlog").open("wb") as file:
        file.truncate(size_bytes)


def endings(folder):
    return sorted(path.name[-2:] for path in folder.iterdir())


def test_the_oldest_runs_make_room_and_nothing_else_is_deleted(tmp_path):
    (tmp_path / "mine.tlog").write_bytes(bytes(500))
    for _ in range(5):
        record(tmp_path, 100, most_bytes=500)
    assert endings(tmp_path) == ["03", "04", "05", "og"]
    for size_bytes in (400, 0, 0):  # a long flight, and then starts that fail
        record(tmp_path, size_bytes, most_bytes=500)
    assert endings(tmp_path) == ["06", "08", "og"]


def test_recordings_give_way_on_a_disk_that_is_nearly_full(tmp_path, monkeypatch):
    for _ in range(4):
        record(tmp_path, 100 * 10**6, most_bytes=2 * 10**9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    assert next_run(tmp_path, 2 * 10**9).room_bytes == 350 * 10**6
    assert endings(tmp_path) == ["04"]


@live
@pytest.mark.parametrize(("standby", "file_share"), [("false", 0.2), ("true", archive.FILE_SHARE)])
def test_the_service_never_arms_and_ends_when_its_recording_is_large_or_has_stopped(
    tmp_path, monkeypatch, standby, file_share
):
    monkeypatch.setattr(archive, "FILE_SHARE", file_share)
    monkeypatch.setattr(board, "RETRY_RECORDING_S", 0.0)
    with served(speed=6) as server:
        lines = (
            f'url = "{server.url}"',
            f"standby = {standby}",
            "cockpit = true",
            'listen = "localhost:0"',
            "recordings_mb = 1",
            'out = "kept"',
        )
        (path := tmp_path / "autopilot.toml").write_text("\n".join(lines))
        assert main(["serve", "--config", str(path), "--speed=6"]) == 0
    (tlog,) = tmp_path.glob("kept/run-00000001/*.tlog")
    assert 200e3 <= tlog.stat().st_size <= file_share * 1e6
    assert not [
        m for m in server.heard if m.get_type().startswith("SET_") or getattr(m, "command", 0) in (176, 400)
    ]
