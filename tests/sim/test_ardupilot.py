"""The habits of ArduCopter."""

import math
from functools import partial

import numpy as np
import pytest

from kernels.geometry import to_euler
from tests.sim.pilot import POSITION_ONLY, VELOCITY_ONLY, Pilot

Copter = partial(Pilot, "ardupilot")


def test_nothing_streams_unasked_and_a_ground_station_overwrites_rates():
    pilot = Copter()
    pilot.run(3)
    assert set(pilot.inbox) <= {"HEARTBEAT", "TIMESYNC"}
    assert pilot.stream("ATTITUDE", 500) == 2
    assert pilot.stream("ATTITUDE", 50) == 0
    pilot.mav.request_data_stream_send(1, 1, 0, 4, 1)
    pilot.run(2)
    assert np.diff([message.time_boot_ms for message in pilot.inbox["ATTITUDE"]])[-1] == 250


def test_integers_are_cast():
    assert Copter().set("GUID_OPTIONS", 24.7).param_value == 24


def test_position_targets_do_not_lift_it_and_cancel_a_takeoff():
    pilot = Copter().prepare()
    pilot.goto(0, 0, 5)
    pilot.run(4)
    assert pilot.sim.height_m < 0.01
    pilot.repeat = None
    assert pilot.command(22, 0, 0, 0, 0, 0, 0, 20) == 0
    pilot.run_until(lambda: pilot.sim.height_m > 1, 10)
    assert pilot.command(22, 0, 0, 0, 0, 0, 0, 20) == 4
    pilot.target(VELOCITY_ONLY)
    pilot.run(10)
    assert pilot.sim.height_m < 5


def test_any_thrust_starts_a_takeoff():
    pilot = Copter().prepare()
    pilot.steer(0.05)
    pilot.run(2.5)
    assert pilot.request("EXTENDED_SYS_STATE").landed_state == 2


def test_stock_thrust_is_a_climb_rate():
    pilot = Copter(stock=True).take_off(20)
    pilot.steer(0.25)
    pilot.run(5)
    assert pilot.velocity[2] == pytest.approx(0.75, abs=0.1)


def test_attitude_target_is_shaped_and_before_angle_boost():
    pilot = Copter(parameters={"ANGLE_MAX": 3000}).take_off(20)
    pilot.steer(0.33, roll_deg=45)
    assert math.degrees(to_euler(tuple(pilot.request("ATTITUDE_TARGET").q))[0]) < 10
    pilot.run(1)
    assert pilot.roll_deg == pytest.approx(45, abs=4)
    assert pilot.request("ATTITUDE_TARGET").thrust == pytest.approx(0.33)
    assert pilot.request("VFR_HUD").throttle == pytest.approx(33 / math.cos(pilot.euler[0]), abs=2)


def test_a_stale_rate_keeps_turning_then_it_levels_and_drifts():
    pilot = Copter(parameters={"GUID_TIMEOUT": 3}).take_off(30)
    pilot.steer(pilot.sim.hover_throttle(), mask=128, rates=(0.2, 0, 0))
    pilot.run(0.02)
    pilot.repeat = None
    pilot.run(3)
    assert pilot.roll_deg == pytest.approx(34, abs=4)
    pilot.run(1.5)
    assert abs(pilot.roll_deg) < 3
    assert np.linalg.norm(pilot.velocity[:2]) > 2
    assert pilot.mode == "companion"


def test_velocity_expires_and_position_does_not():
    pilot = Copter().take_off()
    pilot.repeat = None
    pilot.target(VELOCITY_ONLY, velocity=(3, 0, 0))
    pilot.run(5)
    assert np.linalg.norm(pilot.velocity) < 0.1 < pilot.position[0]
    pilot.target(POSITION_ONLY, pilot.home + (10, 0, -10))
    pilot.run(8)
    assert pilot.position[0] == pytest.approx(10, abs=0.2)


@pytest.mark.parametrize("bad", [{"mask": 3}, {"mask": 64 + 7}, {"attitude": (1.0, 0.2, 0.0, 0.0)}])
def test_an_ill_formed_attitude_target_stops_it(bad):
    pilot = Copter().take_off()
    pilot.goto(50, 0, 10)
    pilot.run(1)
    pilot.steer(0.9, roll_deg=20, **bad)
    pilot.run(0.02)
    pilot.repeat = None
    pilot.run(8)
    assert np.linalg.norm(pilot.velocity) < 0.2
    assert pilot.position[0] < 15
    assert pilot.sim.height_m == pytest.approx(10, abs=0.3)


def test_a_streamed_offset_never_arrives():
    pilot = Copter().take_off()
    pilot.repeat = lambda: pilot.target(POSITION_ONLY, (1, 0, 0), frame=7)
    pilot.run(6)
    assert pilot.position[0] > 3


def test_factory_limits_cannot_follow_a_fast_path():
    assert Copter(stock=True).take_off().fly_figure8(15) > 3 * Copter().take_off().fly_figure8(15)


@pytest.mark.parametrize(("system", "mode"), [(1, "land"), (255, "companion")])
def test_gcs_failsafe_watches_one_system_once_heard(system, mode):
    pilot = Copter().take_off()
    pilot.mav.srcSystem = system
    pilot.mav.heartbeat_send(18, 8, 0, 0, 4)
    pilot.run(1.8)
    assert pilot.mode == "companion"
    pilot.run(0.4)
    assert pilot.mode == mode


def test_sticks_never_take_over():
    pilot = Copter(event=[{"kind": "pilot", "mode": "sticks"}]).take_off()
    pilot.sim.start_mission()
    assert pilot.mode == "companion"


def test_crash_check_disarms_a_wreck():
    pilot = Copter(event=[{"kind": "motor", "efficiency": 0}]).take_off(2)
    pilot.sim.start_mission()
    pilot.run_until(lambda: not pilot.armed, 6)
    pilot.run(0.1)
    assert "Crash" in pilot.texts


@pytest.mark.parametrize(("firmware", "is_boosted"), [("ardupilot", True), ("px4", False)])
def test_only_it_stops_sparing_the_dead_motor_of_a_sinking_hexa(firmware, is_boosted):
    vehicle = {"frame": "hexa-x", "thrust_to_weight": 2.0}
    pilot = Pilot(firmware, vehicle=vehicle, event=[{"kind": "motor", "motor": 3, "efficiency": 0}]).take_off(
        25
    )
    pilot.sim.start_mission()
    pilot.run(4)
    assert ("Potential Thrust Loss (3)" in pilot.texts) == is_boosted
    assert (pilot.sim.state.control.demands[2] > 1.1) == is_boosted
    assert (pilot.sim.state.body.velocity_mps[2] < 1.0) == is_boosted
