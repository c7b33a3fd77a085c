"""The real processes, over real sockets and serial ports, against the simulator."""

import signal
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest

import autopilot
from autopilot.drivers.live import LiveFlight
from autopilot.drivers.replay import replay
from autopilot.firmware import ardupilot, px4
from autopilot.link.transport import Endpoint
from autopilot.mission.paths import load_path
from autopilot.mission.plan import plan_flight
from autopilot.mission.requests import Settings
from autopilot.status import Phase
from tests.autopilot.serving import LOOPBACK, SPEED, free_port, live, serial_port, served, wait_for

pytestmark = live


@contextmanager
def connected(url, folder, **settings):
    with LiveFlight(Endpoint.parse(url), Settings(**{"speed": SPEED} | settings), folder) as flight:
        wait_for(lambda: flight.status.phase != Phase.STARTING, 200)
        yield flight


def test_a_script_flies_over_signed_tcp_and_its_recording_replays(tmp_path):
    (key := tmp_path / "key").write_text("a passphrase\n")
    with (
        served("tcpin", firmware="ardupilot", signing_key="a passphrase") as server,
        autopilot.connect(server.url, out=tmp_path, speed=SPEED, signing_key=key) as drone,
    ):
        with pytest.raises(autopilot.FlightFailed, match="takeoff"):
            drone.goto(1, 1, 3)
        drone.takeoff(height_m=3, arm=True)
        with pytest.raises(autopilot.BadInput, match="limit is 50 m"):
            drone.goto(north=80, east=0, up=3)
        drone.goto(north=3, east=0, up=3)
        assert drone.state.position_m == pytest.approx((3, 0, -3), abs=0.5)
        assert drone.follow("figure8-slow", duration_s=8).rms_m < 0.5
        assert any("has earned control" in event.text for event in drone.events)  # a busy machine may end it
        assert drone.model["hover_throttle"].value == pytest.approx(
            server.simulator.hover_throttle(), rel=0.03
        )
        drone.steer(east=2, duration_s=2)
        assert drone.state.velocity_mps[1] > 1
        drone.land()
        assert not server.simulator.verdict().armed
    result = drone.result()
    assert result["outcome"] == "landed"
    (recording,) = tmp_path.glob("*.tlog")
    assert b"passphrase" not in recording.with_suffix(".inputs").read_bytes()
    replayed = replay(recording)
    assert (replayed.first_difference_s, replayed.status.outcome) == (None, "landed")
    from_log = autopilot.read_log(recording).estimates["hover_throttle"].value
    assert from_log == pytest.approx(result["estimates"]["hover_throttle"]["value"], rel=0.02)


def test_the_second_flight_starts_from_what_the_first_saved_and_replays_without_it(tmp_path):
    for number, expected in enumerate((["knowledge_saved"], ["knowledge_loaded", "knowledge_saved"])):
        options = {"out": tmp_path / str(number), "knowledge": tmp_path / "kept", "speed": SPEED}
        with served() as server, autopilot.connect(server.url, **options) as drone:
            drone.takeoff(height_m=3, arm=True)
            drone.follow("figure8-slow", duration_s=3)
        assert [event.kind for event in drone.events if "knowledge" in event.kind] == expected
    (saved,) = tmp_path.glob("kept/simulated/*")
    saved.unlink()
    assert replay(*tmp_path.glob("1/*.tlog")).first_difference_s is None


def test_an_exception_in_a_script_means_hold_then_land(tmp_path):
    with served() as server:
        with pytest.raises(KeyError), autopilot.connect(server.url, out=tmp_path, speed=SPEED) as drone:
            drone.takeoff(height_m=1.5, arm=True)
            raise KeyError
        verdict = server.simulator.verdict()
    assert not (verdict.armed or verdict.crashed)
    assert verdict.touchdown_mps < 0.7


@pytest.mark.parametrize(
    ("firmware", "hold_mode", "stop", "over_serial"),
    [("px4", px4.HOLD, signal.SIGKILL, False), ("ardupilot", ardupilot.BRAKE, signal.SIGSTOP, True)],
    ids=["killed on UDP", "frozen on serial"],
)
def test_when_the_loop_stops_the_watchdog_has_the_vehicle_hold(
    tmp_path, firmware, hold_mode, stop, over_serial
):
    # The firmware's own timeout is made long, so that only the watchdog can have done it.
    slow = {"px4": {"COM_OF_LOSS_T": 5}, "ardupilot": {"GUID_TIMEOUT": 3}}[firmware]
    with ExitStack() as stack:
        server = stack.enter_context(served(firmware=firmware, parameters=slow))
        url = stack.enter_context(serial_port(server, tmp_path / "tty")) if over_serial else server.url
        flight = stack.enter_context(connected(url, tmp_path, excitation=False))
        flight.submit(*plan_flight(load_path("figure8-slow", (0, 0, 4)), Settings().site, arm=True))
        wait_for(
            lambda: (
                flight.status.phase == Phase.ON_PATH and np.hypot(*flight.status.state.velocity_mps[:2]) > 1.5
            )
        )
        flight.loop_process.send_signal(stop)
        stopped_s = server.simulator.time_s
        wait_for(lambda: server.simulator.time_s > stopped_s + 8)
        assert "the watchdog asked the firmware to hold" in flight.result()["failure"]
        held_s = next(time_s for time_s, mode in server.modes if mode == hold_mode and time_s > stopped_s)
        assert held_s - stopped_s < 0.5 * SPEED
        assert server.modes[-1][1] == hold_mode
        assert np.linalg.norm(server.simulator.truth().velocity_mps[-1]) < 0.5


def test_a_serial_port_that_is_unplugged_is_opened_again(tmp_path):  # MAVProxy issue 78
    with served() as server, ExitStack() as plug:
        url = plug.enter_context(serial_port(server, tmp_path / "tty"))
        with connected(url, tmp_path, watch_only=True) as flight:
            wait_for(lambda: flight.status.link and flight.status.link.objection is None)
            plug.close()
            wait_for(lambda: flight.status.link.age_s > 1)
            plug.enter_context(serial_port(server, tmp_path / "tty"))
            wait_for(lambda: flight.status.link.age_s < 0.2 and flight.status.link.objection is None)
            assert not flight.over


def test_two_vehicles_with_one_system_id_are_refused(tmp_path):
    port = free_port()
    with connected(f"udpin:{LOOPBACK}:{port}", tmp_path, timeout_s=30) as flight:
        flight.submit(*plan_flight(load_path("hover"), Settings().site, arm=True))
        with served("udpout", port=port) as first, served("udpout", port=port) as second:
            wait_for(lambda: flight.over)
            time.sleep(3)
            assert "same system id" in flight.failure
            assert not (first.simulator.verdict().armed or second.simulator.verdict().armed)


def test_setpoints_that_waited_in_a_frozen_supervisor_are_not_sent(tmp_path):
    with served() as server, connected(server.url, tmp_path, excitation=False) as flight:
        flight.submit(*plan_flight(load_path("hover", (0, 0, 2)), Settings().site, arm=True))
        wait_for(lambda: flight.status.phase == Phase.ON_PATH)
        flight.supervisor_process.send_signal(signal.SIGSTOP)
        wait_for(lambda: server.modes[-1][1] == px4.HOLD)
        time.sleep(0.3)
        heard = len(server.heard)
        flight.supervisor_process.send_signal(signal.SIGCONT)
        wait_for(lambda: flight.done)
        assert flight.result()["outcome"] == "aborted"
        assert not [message for message in server.heard[heard:] if message.get_type().startswith("SET_")]
