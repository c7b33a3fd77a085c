"""What a pilot with no transmitter relies on the loop for."""

import math

import numpy as np
import pytest

from autopilot.mission.requests import Hold, Land, Steer, StopMotors, TakeOff
from autopilot.status import TICK_S, Outcome, Phase
from kernels.geometry import z_axis
from sim.world import Hit, LinkLoss, MotorFault, Pilot, Reboot
from tests.autopilot.flying import UNWATCHED_MOTORS, Flight, both_firmwares

TAKE_OFF = TakeOff(height_m=4, arm=True)
LAND = Land(interrupt="asked")


def holding(firmware="px4", timeout_s=60, controller="learned", watches_motors=False, **keys):
    settings = {"pilot_timeout_s": timeout_s, "controller": controller}
    flight = Flight(firmware, settings if watches_motors else settings | UNWATCHED_MOTORS, plan=False, **keys)
    flight.requests = [TAKE_OFF]
    return flight.until(lambda: flight.phase == Phase.HOLDING)


def steer(flight, duration_s, **wish):
    for _ in range(round(duration_s / TICK_S)):
        flight.requests.append(Steer(**wish))
        flight.step()
    return flight.simulator.state.body


def ask(flight, request, duration_s=0.2):
    flight.requests.append(request)
    return flight.run(duration_s)


@both_firmwares
def test_left_alone_it_comes_home_and_the_next_flight_needs_no_restart(firmware):
    flight = holding(firmware, timeout_s=5)
    assert steer(flight, 7, east_mps=2).position_m[1] > 10  # for longer than it would wait
    flight.until(lambda: flight.phase == Phase.HOLDING).run(3)
    assert flight.loop.status().returns_in_s == pytest.approx(2, abs=0.3)
    assert ask(flight, Hold(), 3).phase == Phase.HOLDING  # the pilot is there after all
    flight.until(lambda: flight.loop.outcome)
    assert (flight.loop.outcome, flight.simulator.verdict().armed) == (Outcome.LANDED, False)
    assert math.hypot(*flight.simulator.state.body.position_m[:2]) < 1
    ask(flight, TAKE_OFF).until(lambda: flight.phase == Phase.HOLDING)
    assert steer(flight, 3, north_mps=2).velocity_mps[0] == pytest.approx(2, abs=0.4)


def test_forward_is_where_the_nose_points():
    flight = holding()
    steer(flight, 2, yaw_dps=45)
    north, east, _ = steer(flight, 4, forward_mps=2, right_mps=1).velocity_mps
    heading_rad = flight.loop.status().state.yaw_rad
    assert heading_rad > 1
    assert math.atan2(east, north) - heading_rad == pytest.approx(math.atan2(1, 2), abs=0.15)


def change_hands(flight):
    steer(flight, 0.5)
    steer(flight, 3, north_mps=6)
    flight.run(0.6)  # lost
    steer(flight, 1.5, east_mps=6)  # back, while it brakes
    assert ask(flight, Land(home=True, interrupt="asked"), 9).phase == Phase.RETURNING  # from speed
    ask(flight, Hold(), 0.4)
    steer(flight, 1)


def test_no_change_of_authority_makes_a_step_in_the_commands():
    flight = holding(controller="firmware")
    start_s = flight.simulator.time_s
    change_hands(flight)
    assert ask(ask(flight.run(4), LAND, 7), Hold(), 2).phase == Phase.HOLDING  # from the last metres
    names = ("x", "y", "z", "vx", "vy", "vz", "afx", "afy", "afz")
    rows = np.array([[getattr(setpoint, name) for name in names] for setpoint in flight.setpoints(start_s)])
    assert np.abs(rows[:, 3:6]).max() > 4
    # What 6 m/s, 4 m/s2 and 10 m/s3 make of the 40 ms between two setpoints.
    assert (np.abs(np.diff(rows, axis=0)).max(axis=0) < np.repeat((0.24, 0.16, 0.4), 3)).all()


def test_on_the_learned_loop_it_is_no_more_abrupt_than_a_move_of_the_stick():
    def largest_steps(fly):
        start_s = flight.simulator.time_s
        fly()
        axes = np.array([z_axis(tuple(setpoint.q)) for setpoint in flight.setpoints(start_s - 0.03)])
        return np.linalg.norm(np.diff(axes, axis=0), axis=1).max()

    flight = holding(wind={"speed_mps": 0}, sensors={"navigation": "mocap", "vibration": 0}).run(3)
    in_hover = largest_steps(lambda: flight.run(4))
    assert largest_steps(lambda: (steer(flight, 1), flight.run(1))) < 1.5 * in_hover
    by_the_stick = largest_steps(lambda: (steer(flight, 1), steer(flight, 1, east_mps=6), steer(flight, 3)))
    assert largest_steps(lambda: change_hands(flight)) < 1.5 * by_the_stick


def test_input_changes_the_setpoint_of_its_own_tick_and_its_loss_brakes_within_a_quarter_second():
    steady, moved, lost = flights = [holding(wind={"speed_mps": 0}) for _ in range(3)]
    for flight in flights:
        steer(flight, 4, north_mps=3)
    start_s = steady.simulator.time_s
    steer(steady, 0.24, north_mps=3)
    steer(moved, TICK_S, east_mps=3)
    lost.run(0.24)
    assert moved.setpoints(start_s)[0].q != steady.setpoints(start_s)[0].q
    assert z_axis(tuple(lost.setpoints()[-1].q))[0] > z_axis(tuple(steady.setpoints()[-1].q))[0] + 0.02


@both_firmwares
def test_hold_stops_a_landing_even_in_its_last_metres_but_not_once_it_is_down(firmware):
    flight = ask(holding(firmware), LAND)
    flight.until(lambda: flight.simulator.height_m < 1)
    ask(flight, Hold(), 5)
    assert (flight.phase, flight.simulator.verdict().touchdown_mps) == (Phase.HOLDING, None)
    assert flight.simulator.height_m > 0.6
    assert steer(flight, 4, east_mps=1).velocity_mps[1] > 0.6
    ask(flight, LAND).until(lambda: flight.simulator.verdict().touchdown_mps is not None).run(1)
    ask(flight, Hold())
    assert flight.result()["outcome"] == "landed"
    assert "hold_refused" in flight.kinds()


@pytest.mark.parametrize(
    ("phase", "after_s", "flies_on"), [(Phase.ARMING, 0.6, False), (Phase.EXCITING, 1, True)]
)
def test_hold_calls_off_a_take_off(phase, after_s, flies_on):
    flight = Flight(settings={"pilot_timeout_s": 60}, plan=False)
    ask(flight, TAKE_OFF).until(lambda: flight.phase == phase).run(after_s)
    ask(flight, Hold(), 4)
    assert flight.phase == (Phase.HOLDING if flies_on else Phase.IDLE)
    assert flight.simulator.verdict().armed == flies_on


def test_a_landing_that_cannot_wait_is_put_off_once_and_briefly():
    flight = holding(watches_motors=True)
    flight.simulator.start_mission([MotorFault(motor=1, efficiency=0.75)])
    flight.until(lambda: flight.phase == Phase.LANDING)
    ask(flight, Hold())
    assert steer(flight, 8, east_mps=1).position_m[1] > 4
    steer(flight, 3, east_mps=1)
    assert ask(flight, Hold()).phase == Phase.LANDING
    assert "motor" in flight.result()["failure"]
    assert not flight.simulator.verdict().armed


def test_the_way_home_and_the_way_down_can_each_be_held_once_even_after_ctrl_c():
    flight = holding()
    steer(flight, 3, east_mps=3)
    flight.loop.decider.sequencer.turn_back("the battery is low")
    for phase in (Phase.RETURNING, Phase.LANDING):
        flight.until(lambda phase=phase: flight.phase == phase).run(0.5)
        assert ask(flight, Hold(), 4).loop.status().resumes_in_s == pytest.approx(6, abs=0.3)
        assert (flight.run(7).phase, flight.loop.status().can_hold) == (phase, False)
    flight = ask(ask(holding(), Land(interrupt="Ctrl-C", final=True), 1), Hold())
    steer(flight, 11, east_mps=1)
    assert flight.phase == Phase.LANDING


def test_home_is_obeyed_from_the_end_of_a_landing_and_is_flown_above_heads():
    flight = holding()
    steer(flight, 4, north_mps=3)
    ask(flight, LAND).until(lambda: flight.simulator.height_m < 0.8)
    start_s = flight.simulator.time_s
    assert ask(flight, Land(home=True, interrupt="asked")).result()["outcome"] == "landed"
    north_m, _, down_m = flight.truth(start_s).position_m.T
    assert abs(north_m[-1]) < 1
    assert down_m[(north_m > 1.5) & (north_m < north_m[0] - 1)].max() < -3.5


@both_firmwares
def test_a_change_of_battery_does_not_move_the_site(firmware):
    flight = holding(firmware, obstacle=[{"box_min": [20, -45, 0], "box_max": [21, 45, 40]}])
    steer(flight, 4, north_mps=2.5)
    ask(flight, LAND).until(lambda: flight.loop.outcome)
    flight.simulator.start_mission([Reboot()])
    flight.run(4).until(lambda: flight.loop.status().lacking is None)
    ask(flight, TAKE_OFF).until(lambda: flight.phase == Phase.HOLDING)
    assert steer(flight, 8, north_mps=4).position_m[0] > 13
    assert flight.simulator.verdict().min_clearance_m > 0.5


def test_without_a_place_on_earth_a_restart_elsewhere_forbids_a_take_off_and_promptly():
    flight = Flight(settings={"pilot_timeout_s": 60}, plan=False)
    receive = flight.wire.receive
    flight.wire.receive = lambda data: [m for m in receive(data) if m.get_type() != "GLOBAL_POSITION_INT"]
    ask(flight, TAKE_OFF).until(lambda: flight.phase == Phase.HOLDING)
    steer(flight, 2, north_mps=2.5)
    ask(flight, LAND).until(lambda: flight.loop.outcome)
    flight.simulator.start_mission([Reboot()])
    assert "lost the site" in flight.run(20).loop.status().lacking
    assert "lost the site" in ask(flight, TAKE_OFF, 6).loop.status().failure


def test_a_hit_suspends_the_sticks_until_it_has_recovered():
    flight = holding(watches_motors=True)
    steer(flight, 2, north_mps=2)
    flight.simulator.start_mission([Hit(delta_v_mps=(0, 3, 0), delta_rate_dps=(600, 0, 0))])
    steer(flight, 0.3, north_mps=2)
    assert flight.loop.status().recovering
    while flight.loop.status().recovering:
        body = steer(flight, 0.1, north_mps=2)
    assert np.linalg.norm(body.velocity_mps) < 1
    assert steer(flight, 3, north_mps=2).velocity_mps[0] > 1.5


@both_firmwares
def test_a_motor_stop_is_immediate(firmware):
    flight = ask(holding(firmware), StopMotors())
    assert not flight.simulator.verdict().armed
    assert (flight.loop.outcome, flight.loop.status().failure) == (
        Outcome.CRASHED,
        "the pilot stopped the motors",
    )
    assert flight.run(2).loop.idle


def test_the_motors_of_a_safety_pilot_are_not_ours_to_stop():
    flight = holding(transmitter=True)
    flight.simulator.start_mission([Pilot(mode="position")])
    flight.until(lambda: flight.loop.outcome == Outcome.TAKEN_OVER)
    assert ask(flight, StopMotors(), 1).simulator.verdict().armed
    assert "stop_refused" in flight.kinds()
    assert "already in the air" in ask(flight, TAKE_OFF, 6).loop.status().failure
    assert ask(flight, StopMotors(), 1).simulator.verdict().armed  # a refused take-off gives no claim


@pytest.mark.parametrize("is_taken", [False, True])
def test_after_a_lost_link_they_are_ours_only_if_nobody_took_over_meanwhile(is_taken):
    flight = holding(transmitter=True)
    steer(flight, 3, up_mps=2.5)
    flight.simulator.start_mission([LinkLoss(duration_s=12), *[Pilot(t_s=5, mode="position")] * is_taken])
    assert ask(flight.run(11), StopMotors(), 3).simulator.verdict().armed  # nobody can tell yet
    assert ask(flight, StopMotors(), 0.5).simulator.verdict().armed == is_taken
