"""Entering modes, arming, taking off, stopping, landing and disarming."""

import pytest
from pymavlink.dialects.v20 import all as mavlink

from tests.conformance.vehicle import ACCEPTED, FAILED, IN_AIR, ON_GROUND, POSITION, REJECTED, VELOCITY

FORCE = 21196


def refusal(vehicle):
    return REJECTED if vehicle.is_px4 else FAILED


def test_offboard_without_setpoints_cannot_be_armed(px4):
    assert px4.ready().select("companion") == ACCEPTED
    px4.wait(0.5)
    assert px4.mode == "companion"
    assert px4.arm() == REJECTED
    px4.target(VELOCITY)
    px4.wait(1)
    assert px4.arm() == ACCEPTED


def test_in_flight_only_offboard_needs_setpoints_first(vehicle):
    assert vehicle.hovering(3).select("hold") == ACCEPTED
    vehicle.fall_silent()
    vehicle.wait(2)
    assert vehicle.select("companion") == (REJECTED if vehicle.is_px4 else ACCEPTED)
    vehicle.wait(0.5)
    assert vehicle.mode == ("hold" if vehicle.is_px4 else "companion")


def test_px4_accepts_every_mode_command_before_it_gives_the_true_result(px4):
    px4.hovering(3)
    assert px4.mode_results(3) == [ACCEPTED, REJECTED]  # Position, with no transmitter
    assert px4.mode_results(4, 99) == [ACCEPTED, REJECTED]
    assert px4.mode_results(99) == [ACCEPTED, ACCEPTED]
    assert px4.mode == "companion"


def test_arducopter_answers_a_mode_command_once(copter):
    assert copter.ready().mode_results(99) == [FAILED]
    assert copter.mode_results(4) == [ACCEPTED]


def test_it_does_not_arm_in_land_mode(vehicle):
    assert vehicle.ready().select("land") == ACCEPTED
    vehicle.wait(0.5)
    assert vehicle.arm() == refusal(vehicle)


def test_it_does_not_arm_without_a_position(vehicle):
    vehicle.ready().peer.cut_gps(vehicle)
    vehicle.wait(15)
    assert vehicle.select("hold" if vehicle.is_px4 else "companion") == ACCEPTED
    assert vehicle.arm() == refusal(vehicle)


def test_it_disarms_when_left_idle(vehicle):
    vehicle.armed_on_ground()
    assert vehicle.until(lambda: not vehicle.armed, 15) == pytest.approx(10.5, abs=1.7)


def test_only_force_disarms_in_flight(vehicle):
    assert vehicle.hovering().command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 0) == refusal(vehicle)
    assert vehicle.command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 0, FORCE) == ACCEPTED
    assert vehicle.within(1.5, lambda: vehicle.velocity[2] > 4)


def test_takeoff_altitude_is_above_sea_level_and_leaves_offboard(px4):
    altitude_m = px4.armed_on_ground().request("GLOBAL_POSITION_INT").alt / 1000
    assert px4.command_takeoff(altitude_m + 5) == ACCEPTED
    px4.until(lambda: px4.mode == "hold", 25)
    px4.wait(4)
    assert px4.height_m == pytest.approx(5, abs=1)


def test_an_upward_setpoint_lifts_it_after_a_ramp(px4):
    px4.armed_on_ground().wait(1.5)
    assert px4.landed_state == ON_GROUND
    px4.target(VELOCITY, velocity=(0, 0, -1))
    assert 1.2 < px4.until(lambda: px4.velocity[2] < -0.5, 6) < 3.5


def test_takeoff_needs_guided_armed_and_landed_and_is_above_home(copter):
    assert copter.ready().command_takeoff(5) == FAILED
    copter.select("companion")
    assert copter.command_takeoff(5) == FAILED
    copter.arm()
    assert copter.command_takeoff(5) == ACCEPTED
    assert 2 < copter.until(lambda: copter.height_m > 0.3, 8) < 5
    copter.wait(8)
    assert copter.height_m == pytest.approx(5, abs=0.3)
    assert copter.command_takeoff(10) == FAILED


def test_position_targets_do_not_lift_it_and_cancel_a_takeoff(copter):
    copter.armed_on_ground().target(POSITION, position=copter.home - (0, 0, 5))
    assert not copter.within(4, lambda: copter.landed_state != ON_GROUND)
    copter.fall_silent()
    assert copter.command_takeoff(20) == ACCEPTED
    copter.until(lambda: copter.height_m > 1, 10)
    copter.send_target(VELOCITY)
    copter.wait(8)
    assert copter.height_m < 6


def test_any_thrust_starts_a_takeoff(copter):
    copter.armed_on_ground(GUID_OPTIONS=8).steer(0.05)
    assert copter.within(4, lambda: copter.landed_state == IN_AIR)


def test_the_hold_mode_stops_it(vehicle):
    vehicle.hovering().target(VELOCITY, velocity=(5, 0, 0))
    vehicle.until(lambda: vehicle.speed_mps > 4.7, 8)
    assert vehicle.select("hold") == ACCEPTED
    assert (1.5 if vehicle.is_px4 else 3) < vehicle.until(lambda: vehicle.speed_mps < 0.5, 6) < 4
    vehicle.wait(6)
    assert vehicle.speed_mps < 0.4
    assert vehicle.height_m == pytest.approx(10, abs=1)


def test_loiter_obeys_a_throttle_stick_that_is_down(copter):
    assert copter.hovering(20).select("position") == ACCEPTED
    copter.wait(4)
    assert copter.velocity[2] == pytest.approx(2.5, abs=0.3)


def test_land_mode_lands_and_disarms(vehicle):
    assert vehicle.hovering(4).select("land") == ACCEPTED
    vehicle.until(lambda: vehicle.height_m < 3, 10)
    sinking_mps = [message.vz for message in vehicle.collect("LOCAL_POSITION_NED", 2)]
    # PX4 asks for 0.7 m/s, but stretches its trajectory's time while the vehicle is off to one side.
    least_mps, most_mps = (0.4, 0.85) if vehicle.is_px4 else (0.35, 0.65)
    assert least_mps < sum(sinking_mps) / len(sinking_mps) < most_mps
    assert vehicle.landed_state == mavlink.MAV_LANDED_STATE_LANDING
    vehicle.until(lambda: vehicle.landed_state == ON_GROUND, 15)
    disarmed_s = vehicle.until(lambda: not vehicle.armed, 5)
    assert 1.8 < disarmed_s < 3.3 if vehicle.is_px4 else disarmed_s < 1
    vehicle.wait(1)
    assert vehicle.mode == ("companion" if vehicle.is_px4 else "land")


def test_only_a_commanded_descent_counts_as_a_landing(px4):
    px4.hovering(2).target(POSITION, position=px4.home + (0, 0, 1))
    assert not px4.within(15, lambda: px4.landed_state == ON_GROUND)
    px4.target(VELOCITY, velocity=(0, 0, 0.5))
    assert px4.within(6, lambda: px4.landed_state == ON_GROUND)


def test_a_descent_in_guided_is_noticed_as_a_landing(copter):
    copter.hovering(2).target(VELOCITY, velocity=(0, 0, 0.5))
    copter.until(lambda: copter.height_m < 0.1, 8)
    assert 1 < copter.until(lambda: copter.landed_state == ON_GROUND, 8) < 4
    assert not copter.within(3, lambda: not copter.armed)
