"""Whole flights against the simulator, with nothing going wrong."""

import numpy as np
import pytest

import autopilot
from autopilot.link.gate import refusal
from autopilot.mavlink import mavlink
from autopilot.mission.requests import GoTo, Land, TakeOff
from autopilot.status import Phase
from tests.autopilot.flying import (
    ATTITUDE,
    UNWATCHED_MOTORS,
    Flight,
    QuickFlight,
    both_firmwares,
    tilts_deg,
)


def on_one_worker(firmware):
    return pytest.param(firmware, marks=pytest.mark.xdist_group(f"usual-{firmware}"))


@pytest.fixture(scope="module", params=map(on_one_worker, ["px4", "px4-legacy", "ardupilot"]))
def usual(request):
    flight = Flight(request.param)
    flight.until(lambda: flight.phase == Phase.LANDING).until(lambda: flight.simulator.height_m < 0.05)
    flight.contact_s = flight.simulator.time_s
    flight.result()
    return flight


def test_takes_off_earns_the_learned_loop_and_lands_where_it_started(usual):
    flight, result = usual, usual.trial.result
    assert (result["outcome"], result["time_scale"], result["learned_fraction"]) == ("landed", 1.0, 1.0)
    assert result["tracking_rms_m"] < 0.12
    assert result["touchdown_mps"] < 0.7
    assert not flight.simulator.verdict().armed
    assert np.linalg.norm(flight.trial.series["position_m"][-1]) < 0.7
    assert not flight.setpoints(kind=mavlink.MAVLink_param_set_message)


def test_attitude_setpoints_never_go_out_near_the_ground(usual):
    truth = usual.truth()
    times_s = [time_s for time_s, message in usual.sent if isinstance(message, ATTITUDE)]
    assert np.interp(times_s, truth.time_s, truth.position_m[0, 2] - truth.position_m[:, 2]).min() > 1.3


def test_on_the_ground_there_is_no_upward_command(usual):  # PX4 pull request 19560
    assert not usual.setpoints(usual.contact_s, ATTITUDE)
    assert all(setpoint.vz > 0.275 and setpoint.afz > -1e-6 for setpoint in usual.setpoints(usual.contact_s))


@both_firmwares
def test_tracks_a_fast_path_better_than_the_firmware_does(firmware):
    mission = {"path": "figure8-fast", "duration_s": 20}
    learned = Flight(firmware, mission=mission).path_result()
    baseline = Flight(firmware, {"controller": "firmware"}, mission=mission)
    assert learned["tracking_rms_m"] < baseline.path_result()["tracking_rms_m"] / 2
    assert baseline.trial.result["learned_fraction"] == 0
    assert not baseline.setpoints(kind=ATTITUDE)


@pytest.mark.parametrize("seed", range(6))
def test_flies_and_learns_airframes_that_it_was_told_nothing_about(seed):
    result = autopilot.run_trial("random", seed).result
    assert result["outcome"] == "landed"
    assert result["learned_fraction"] >= 0.9
    assert result["touchdown_mps"] < 0.7
    assert result["estimates"]["hover_throttle"]["value"] == pytest.approx(
        result["true_hover_throttle"], rel=0.03
    )


def test_learns_the_planted_physics():
    vehicle = {
        "motor_lag_s": 0.07,
        "attitude_lag_s": 0.25,
        "linear_drag_per_s": 0.45,
        "quadratic_drag_per_m": 0,
    }
    flight = Flight(
        vehicle=vehicle,
        link={"delay_ms": 70},
        wind={"speed_mps": 4, "from_deg": 270, "gust_fraction": 0},
        sensors={"vibration": 0.3},
        mission={"path": "figure8-fast", "height_m": 10, "duration_s": 25},
    )
    learned = {
        name: estimate and estimate.value for name, estimate in flight.into_path(24).loop.estimates().items()
    }
    assert learned["motor_lag_s"] == pytest.approx(0.07, abs=0.02)
    assert learned["attitude_lag_s"] == pytest.approx(0.25, abs=0.06)
    assert learned["linear_drag_per_s"] == pytest.approx(0.45, rel=0.1)
    assert learned["link_delay_s"] == pytest.approx(0.07, abs=0.015)
    assert (learned["wind_north_mps"], learned["wind_east_mps"]) == pytest.approx((0, 4), abs=0.7)


def test_the_same_seed_gives_the_same_flight():
    first, again, other = (Flight(seed=seed).into_path(1).truth() for seed in (3, 3, 4))
    assert first.tobytes() == again.tobytes()
    assert first.tobytes() != other.tobytes()


def test_excitation_is_announced_and_gentle():
    flight = Flight(wind={"speed_mps": 0})
    start_s = flight.until(lambda: flight.phase == Phase.EXCITING).simulator.time_s
    swaying = flight.until(lambda: flight.phase != Phase.EXCITING).truth(start_s)
    assert "excitation" in flight.kinds()
    assert flight.setpoints(kind=mavlink.MAVLink_statustext_message)
    assert 0.3 < np.linalg.norm(swaying.position_m - swaying.position_m[0], axis=1).max() < 1.2
    assert tilts_deg(swaying).max() < 20


@pytest.mark.parametrize(
    "keys",
    [
        {"settings": {"excitation": False}},
        {"mission": {"path": "hover", "height_m": 1.5}},
        {"mission": {"path": "hover"}, "fence": {"polygon": [[-1, -1], [-1, 1], [1, 1], [1, -1]]}},
    ],
    ids=["switched off", "near the ground", "no room"],
)
def test_no_excitation_where_it_is_not_wanted(keys):
    flight = Flight(**keys)
    assert flight.result()["outcome"] == "landed"
    assert "excitation" not in flight.kinds()


def test_a_path_beyond_the_airframe_is_slowed_and_reported():
    flight = Flight(vehicle={"thrust_to_weight": 1.3}, mission={"path": "figure8-fast", "duration_s": 20})
    result = flight.result()
    assert result["outcome"] == "landed"
    assert 0.4 < result["time_scale"] < 1
    assert "path_slowed" in flight.kinds()
    assert result["tracking_rms_m"] < 0.3


def test_the_speed_limit_slows_a_path():
    flight = QuickFlight(fence={"max_speed_mps": 2})
    assert flight.result()["time_scale"] < 0.75
    assert np.linalg.norm(flight.truth().velocity_mps, axis=1).max() < 2.4


def test_a_path_file_sets_the_heading(tmp_path):
    path = tmp_path / "turn.csv"
    path.write_text("t,north,east,up,yaw_deg\n0,2,0,4,170\n6,6,0,4,-100\n12,6,4,5,-100\n")
    flight = QuickFlight(mission={"path": str(path)})
    flight.into_path(13.4)
    state = flight.loop.status().state
    assert state.position_m == pytest.approx((6, 4, -5), abs=0.5)
    assert np.degrees(state.yaw_rad) == pytest.approx(-100, abs=5)


@both_firmwares
def test_without_arm_it_waits_for_the_pilot(firmware):
    flight = Flight(
        firmware, plan=False, event=[{"kind": "pilot", "mode": "arm", "t_s": 15, "since": "start"}]
    )
    flight.requests = [TakeOff(height_m=3, arm=False), Land()]
    flight.run(14)
    assert flight.phase == Phase.WAITING
    assert not flight.setpoints()
    assert flight.result()["outcome"] == "landed"
    assert all(command.param1 == 0 for command in flight.commands(mavlink.MAV_CMD_COMPONENT_ARM_DISARM))


@both_firmwares
def test_a_second_flight_needs_no_restart_and_keeps_the_first_take_off_point(firmware):
    flight = Flight(firmware, UNWATCHED_MOTORS, plan=False)
    for _ in range(2):
        flight.requests = [TakeOff(height_m=3, arm=True), GoTo(north=8, east=0, up=3), Land()]
        flight.until(lambda: flight.simulator.height_m > 2.5)
        assert flight.result()["outcome"] == "landed"
        assert flight.trial.series["position_m"][-1] == pytest.approx((8, 0, 0), abs=0.7)


@both_firmwares
def test_watching_sends_only_questions(firmware):
    flight = Flight(firmware, {"watch_only": True}).run(20)  # even if asked to take off
    assert not any(refusal(message, may_fly=False) for _, message in flight.sent)
    assert not flight.simulator.verdict().armed
    # It would wake ArduCopter's failsafe, which would then act when we exit.
    assert bool(flight.setpoints(kind=mavlink.MAVLink_heartbeat_message)) == (firmware == "px4")


def test_one_sharp_step_slows_only_its_part_of_a_path(tmp_path):
    (path := tmp_path / "step.csv").write_text("t,north,east,up\n0,0,0,5\n20,0,0,5\n21,6,0,5\n60,6,0,5\n")
    flight = QuickFlight(mission={"path": str(path)})
    result = flight.path_result()
    assert result["time_scale"] < 0.7
    assert next(event["t_s"] for event in result["events"] if event["kind"] == "path_end") < 78
    assert result["tracking_rms_m"] < 0.2


def test_a_path_that_starts_on_the_firmwares_loop_says_why():
    flight = Flight(mission={"path": "hover", "height_m": 1.2})
    assert flight.path_result()["learned_fraction"] == 0
    assert "On the firmware's loop for now: near the ground" in flight.texts()


def test_arducopter_lands_and_disarms_in_a_wind_that_it_leans_into():
    flight = Flight(
        "ardupilot", wind={"speed_mps": 10}, vehicle={"linear_drag_per_s": 0.5}, mission={"path": "hover"}
    )
    assert flight.result()["outcome"] == "landed"
    assert not flight.simulator.verdict().armed
