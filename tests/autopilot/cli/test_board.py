"""The self-test, and what a board's service runs."""

import json

import pytest

from autopilot.cli import main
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


def test_the_oldest_runs_make_room_and_nothing_else_is_deleted(tmp_path):
    (tmp_path / "mine.tlog").write_bytes(bytes(500))
    for _ in range(5):
        (run := next_run(tmp_path, most_bytes=250)).mkdir()
        (run / "flight.tlog").write_bytes(bytes(100))
    assert sorted(path.name[-2:] for path in tmp_path.iterdir()) == ["03", "04", "05", "og"]


@live
@pytest.mark.parametrize("standby", ["false", "true"])
def test_the_service_never_arms_and_ends_when_its_recording_is_large(tmp_path, standby):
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
    assert 250e3 < sum(file.stat().st_size for file in tmp_path.glob("kept/run-00000001/*")) < 500e3
    assert not [
        m for m in server.heard if m.get_type().startswith("SET_") or getattr(m, "command", 0) in (176, 400)
    ]
