import os
import shutil
import time
from pathlib import Path

import pytest

from autopilot.drivers import recording
from autopilot.drivers.recording import Recorder, reserve
from autopilot.drivers.replay import replay
from autopilot.errors import BadInput
from autopilot.link.wire import Wire
from autopilot.loop import Loop
from autopilot.mission.requests import REQUEST, Settings
from autopilot.trials.scenario import load_scenario
from sim import Simulator

TICKS = 1500


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Half a minute over a bad link, into the learned loop."""
    scenario, settings = load_scenario("bad-link", link={"loss": 0.05, "corrupt": 0.02}), Settings()
    path, simulator, loop, wire = (
        reserve(tmp_path_factory.mktemp("recorded"), "test"),
        Simulator(scenario, 0),
        Loop(settings),
        Wire(settings),
    )
    recorder, requests, sent = Recorder(path, settings, 1.8e9), scenario.plan(), []
    for request in requests:
        recorder.add_request(REQUEST.dump_json(request))
    for tick in range(TICKS):
        received = wire.receive(simulator.step(b"".join(sent), 0.02))
        sent, requests = wire.send(loop.tick(tick * 0.02, received, requests)), []
        recorder.add_tick(tick * 0.02, received, sent)
    recorder.close()
    assert loop.status().authority == "learned"
    return path


@pytest.fixture
def tlog(recorded, tmp_path):
    """A copy to spoil."""
    return shutil.copytree(recorded.parent, tmp_path / "copy") / recorded.name


def test_a_recording_replays_to_the_same_bytes(tlog):
    replayed = replay(tlog)
    assert (replayed.ticks, replayed.first_difference_s) == (TICKS, None)


def test_other_settings_make_a_difference_that_is_found(tlog):
    inputs = tlog.with_suffix(".inputs")
    inputs.write_bytes(inputs.read_bytes().replace(b'"excitation":true', b'"excitation":false'))
    assert 10 < replay(tlog).first_difference_s < 30


@pytest.mark.parametrize("suffix", [".tlog", ".inputs"])
def test_a_recording_that_was_cut_off_replays_as_far_as_it_goes(tlog, suffix):
    os.truncate(path := tlog.with_suffix(suffix), path.stat().st_size - 1003)
    replayed = replay(tlog)
    assert TICKS - 100 < replayed.ticks < TICKS
    assert replayed.first_difference_s is None


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "a.inputs").write_text('{"format":2,"settings":{}}\n')
    with pytest.raises(BadInput, match="format"):
        replay(tmp_path / "a.tlog")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        pytest.param(b" " * recording.MAX_LINE_BYTES, "limit of 16 MB", id="long"),
        (b"[0,99999999999999999999,0]", "line 2 is damaged"),
        (b'{"kind":"follow","path":{"name":"","has_yaw":false,"packed":"AAAA"}}', "line 2 is damaged"),
    ],
)
def test_an_impossible_line_is_refused(tmp_path, line, cause):
    (tmp_path / "a.inputs").write_bytes(b'{"format":1,"settings":{}}\n' + line + b"\n")
    with pytest.raises(BadInput, match=cause):
        list(recording.read_recording(tmp_path / "a.tlog")[1])


def test_no_recording_replaces_another(tmp_path):
    assert len({reserve(tmp_path, "flight") for _ in range(3)}) == 3


def keep_recording(recorder):
    """Until it gives up. Blocking would end in the test's time running out."""
    for tick in range(100_000):
        recorder.add_tick(float(tick), [], [bytes(50)])
        if recorder.failure:
            return
        if tick % 100 == 0:
            time.sleep(0.001)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_ends_the_recording_and_nothing_else(tmp_path):
    (path := tmp_path / "full.tlog").symlink_to("/dev/full")
    keep_recording(recorder := Recorder(path, Settings(), 0.0))
    recorder.close()
    assert recorder.failure == "No space left on device"


def test_a_stuck_disk_ends_the_recording_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "CLOSE_TIMEOUT_S", 0.01)
    os.mkfifo(path := tmp_path / "stuck.tlog")  # opening it never returns
    keep_recording(recorder := Recorder(path, Settings(), 0.0))
    recorder.close()
    assert recorder.failure == "the disk is too slow"
