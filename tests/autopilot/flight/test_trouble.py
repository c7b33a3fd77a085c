"""Whole flights in which something goes wrong. Comments name the public report that a test answers."""

import numpy as np
import pytest

from autopilot import AttitudeCommand, Target
from autopilot.mavlink import mavlink
from autopilot.mission.requests import Land, TakeOff
from autopilot.status import Phase
from kernels.geometry import to_euler
from tests.autopilot.flying import (
    ATTITUDE,
    UNWATCHED_MOTORS,
    Flight,
    QuickFlight,
    all_firmwares,
    both_firmwares,
    tilts_deg,
)

FAST = {"path": "figure8-fast", "height_m": 10, "duration_s": 20}
HOVER = {"path": "hover", "duration_s": 25}


def modes_asked(flight, after_s):
    return flight.commands(mavlink.MAV_CMD_DO_SET_MODE, after_s)


@both_firmwares
def test_a_hit_is_reported_survived_and_kept_out_of_the_fit(firmware):
    hit = {"t_s": 8, "kind": "hit", "delta_v_mps": [3, 0, -1], "delta_rate_dps": [600, 0, 0]}
    flight = Flight(firmware, mission=FAST, event=[hit]).into_path(7.9)
    before = flight.loop.estimates()
    after = flight.run(2).loop.estimates()
    assert flight.loop.status().verdicts["hit"] >= 9
    for name in ("hover_throttle", "drag_per_s"):
        assert after[name].value == pytest.approx(before[name].value, rel=0.05)
    result = flight.result()
    assert result["outcome"] == "landed"
    assert [event["t_s"] for event in result["events"] if event["kind"] == "impact"] == pytest.approx(
        [8], abs=0.3
    )


@both_firmwares
@pytest.mark.parametrize("controller", ["learned", "firmware"])
def test_an_estimator_reset_moves_the_target_and_is_no_hit(firmware, controller):  # PX4 issue 19830
    reset = {"t_s": 6, "kind": "estimator_reset", "delta_position_m": [5, -3, 2], "delta_yaw_deg": 30}
    flight = Flight(firmware, {"controller": controller}, mission=HOVER, event=[reset]).into_path(5)
    start_s = flight.simulator.time_s
    truth = flight.run(8).truth(start_s)
    yaws_rad = np.unwrap([to_euler(tuple(attitude))[2] for attitude in truth.attitude])
    assert abs(yaws_rad[-1] - yaws_rad[0]) < 0.2
    state = flight.loop.status().state  # "forward" and the range sensors go by one heading
    assert state.yaw_rad == pytest.approx(to_euler(state.attitude)[2])
    assert np.linalg.norm(truth.position_m - truth.position_m[0], axis=1).max() < 0.8
    assert flight.kinds().count("estimator_reset") == 1
    assert "impact" not in flight.kinds()
    assert flight.loop.status().verdicts["estimator_reset"] >= 9


@both_firmwares
def test_height_holds_through_a_payload_and_a_draining_battery(firmware):  # PX4 issue 12439
    payload = {"t_s": 5, "kind": "payload", "delta_kg": 0.45}
    flight = Flight(firmware, mission=HOVER, vehicle={"endurance_s": 250}, event=[payload])
    result = flight.path_result()
    assert result["learned_fraction"] == 1
    assert np.abs(flight.path_errors_m()[:, 2]).max() < 0.25
    assert result["estimates"]["hover_throttle"]["value"] == pytest.approx(
        result["true_hover_throttle"], rel=0.05
    )


@both_firmwares
def test_failure_to_lift_off_has_a_reason_and_disarms(firmware):  # mavros issue 906
    flight = Flight(firmware, event=[{"kind": "payload", "delta_kg": 5, "since": "start"}])
    result = flight.result()
    assert result["outcome"] == "aborted"
    assert "did not lift off" in result["failure"]
    assert not flight.simulator.verdict().armed


@both_firmwares
def test_without_a_position_estimate_it_never_arms(firmware):
    loss = {"kind": "position_loss", "since": "start"}
    flight = Flight(firmware, UNWATCHED_MOTORS, plan=False, event=[loss]).run(20)
    flight.requests = [TakeOff(height_m=5, arm=True)]
    assert "no position estimate" in flight.result()["failure"]
    assert not flight.commands(mavlink.MAV_CMD_COMPONENT_ARM_DISARM)


@all_firmwares
def test_a_lost_position_estimate_ends_in_a_controlled_descent(firmware):
    result = QuickFlight(
        firmware, mission=FAST, wind={"speed_mps": 0}, event=[{"t_s": 5, "kind": "position_loss"}]
    ).result()
    assert result["outcome"] == "aborted"
    assert result["touchdown_mps"] is not None


@all_firmwares
@pytest.mark.parametrize("mode", ["position", "return"])
def test_a_pilot_who_changes_mode_keeps_the_vehicle(firmware, mode):
    events = [{"t_s": 4, "kind": "pilot", "mode": mode}, {"t_s": 7, "kind": "pilot", "mode": "companion"}]
    flight = QuickFlight(firmware, event=events).into_path(4)
    changed_s = flight.simulator.time_s
    flight.run(8)
    assert flight.loop.outcome == "taken_over"
    assert not flight.setpoints(changed_s + (1.1 if firmware == "px4-legacy" else 0.2))
    assert not modes_asked(flight, changed_s)


def test_px4_is_not_allowed_to_resume_offboard_after_its_failsafe():
    flight = QuickFlight(event=[{"t_s": 4, "kind": "link_loss", "duration_s": 1.2}]).into_path(5.2)
    back_s = flight.simulator.time_s
    result = flight.result()
    assert result["outcome"] == "aborted"
    assert not flight.setpoints(back_s + 0.1)
    assert not flight.simulator.verdict().armed


@all_firmwares
def test_a_pilot_who_takes_over_during_a_silence_is_not_overruled(firmware):
    events = [
        {"t_s": 4, "kind": "link_loss", "duration_s": 1.5},
        {"t_s": 4.8, "kind": "pilot", "mode": "position"},
    ]
    flight = QuickFlight(firmware, event=events).into_path(4)
    cut_s = flight.simulator.time_s
    assert flight.result()["outcome"] == "taken_over"
    assert not modes_asked(flight, cut_s)


@all_firmwares
@pytest.mark.parametrize("transmitter", [False, True])
def test_a_silent_link_leaves_the_vehicle_neither_falling_nor_flying_away(firmware, transmitter):
    flight = QuickFlight(
        firmware, mission=FAST, transmitter=transmitter, event=[{"t_s": 7, "kind": "link_loss"}]
    )
    cut_s = flight.into_path(7).simulator.time_s
    assert flight.learned
    assert flight.result()["outcome"] == "aborted"
    truth = flight.truth(cut_s)
    assert truth.velocity_mps[:, 2].max() < 2.0
    assert np.linalg.norm((truth.position_m - truth.position_m[0])[:, :2], axis=1).max() < 25
    assert np.linalg.norm(truth.velocity_mps[-1]) < 0.7


def test_a_take_over_into_direct_throttle_is_warned_of():  # PX4 issue 21497
    flight = QuickFlight().into_path(2)
    flight.loop.session.vehicle.mode = flight.loop.session.vehicle.intended_mode = 7 << 16  # Stabilized
    flight.loop.decider.sequencer.watch_control(silent_s=0.0)
    assert "Stabilized, where the stick sets the thrust directly" in flight.loop.status().failure


@both_firmwares
@pytest.mark.parametrize(("stick", "warned"), [(0.0, True), (0.5, False)])
def test_a_low_throttle_stick_is_warned_of_and_ignored(firmware, stick, warned):  # mrs_uav_system issue 58
    flight = QuickFlight(firmware, transmitter=True, throttle_stick=stick, mission={"duration_s": 3})
    assert flight.result()["outcome"] == "landed"
    assert ("low_stick" in flight.kinds()) == warned


@both_firmwares
def test_stock_parameters_withhold_the_learned_loop(firmware):
    flight = Flight(firmware, UNWATCHED_MOTORS, stock=True)
    result = flight.result()
    assert (result["outcome"], result["learned_fraction"]) == ("landed", 0)
    assert "autopilot check" in flight.texts()
    assert not flight.setpoints(kind=ATTITUDE)


@pytest.mark.parametrize(
    ("firmware", "parameters"),
    [("px4", {"COM_OBL_RC_ACT": 7}), ("px4", {"MPC_THR_MIN": 0.45}), ("ardupilot", {"GUID_OPTIONS": 8 | 32})],
)
def test_dangerous_parameters_are_refused_before_arming(firmware, parameters):
    flight = Flight(firmware, parameters=parameters)
    assert next(iter(parameters)) in flight.result()["failure"]
    assert not flight.commands(mavlink.MAV_CMD_COMPONENT_ARM_DISARM)
    assert not flight.setpoints()


@both_firmwares
@pytest.mark.parametrize(
    "phase", [Phase.CHECKING, Phase.ARMING, Phase.TAKING_OFF, Phase.EXCITING, Phase.ON_PATH]
)
@pytest.mark.parametrize("delay_s", [0.9, 3.1])
def test_an_interruption_at_any_moment_ends_on_the_ground_disarmed(firmware, phase, delay_s):
    flight = Flight(firmware, UNWATCHED_MOTORS, mission=FAST | {"height_m": 5})
    flight.until(lambda: flight.phase == phase).run(delay_s)
    flight.requests = [Land(interrupt="test")]
    result = flight.result()
    assert result["outcome"] == "landed" or result["failure"] == "stopped before take-off"
    assert (result["touchdown_mps"] or 0) < 0.7
    assert not flight.simulator.verdict().armed


@both_firmwares
def test_it_does_not_take_a_vehicle_that_is_already_flying(firmware):
    flight = QuickFlight(firmware, event=[{"t_s": 2, "kind": "pilot", "mode": "position"}]).into_path(4)
    asked_s = flight.simulator.time_s
    flight.requests = [TakeOff(height_m=5, arm=True)]
    assert "already in the air" in flight.run(3).loop.status().failure
    assert not flight.setpoints(asked_s)
    assert not modes_asked(flight, asked_s)


@all_firmwares
def test_stepping_down_in_mid_manoeuvre_makes_no_lurch(firmware):
    flight = Flight(firmware, wind={"speed_mps": 6}).into_path(6)
    assert flight.learned
    flight.loop.session.vehicle.firmware.parameters.update(COM_OF_LOSS_T=3, GUID_TIMEOUT=3)
    down_s = flight.until(lambda: not flight.learned, 1.2).simulator.time_s
    flight.path_result()
    errors_m = flight.path_errors_m(6)[:40]
    assert np.abs(errors_m[:, 2]).max() < 0.3
    assert np.linalg.norm(errors_m, axis=1).max() < 1.0
    assert np.linalg.norm(flight.truth(down_s).rate_rps[:150], axis=1).max() < 1.5
    assert "Back on the firmware's loop: if setpoints stop" in flight.texts()


def test_oscillation_backs_the_gains_off():
    # A heavy vehicle whose acceleration limit we are not told of: large steps lag far more than small ones.
    parameters = {"ATC_ACCEL_R_MAX": 20000, "ATC_ACCEL_P_MAX": 20000, "ATC_INPUT_TC": 0.06}
    push = {"t_s": 1, "kind": "hit", "delta_v_mps": [2, 0, 0]}
    flight = Flight("ardupilot", parameters=parameters, mission=HOVER, event=[push])
    flight.until(lambda: flight.phase == Phase.TAKING_OFF)
    flight.loop.session.vehicle.firmware.parameters.update(ATC_ACCEL_R_MAX=0, ATC_ACCEL_P_MAX=0)
    calm_s = flight.into_path(15).simulator.time_s
    assert flight.run(5).learned
    assert tilts_deg(flight.truth(calm_s)).max() < 15


def test_a_users_controller_flies_in_place_of_the_learned_one():
    def beside_the_path(situation):
        assert situation.model.linear_drag_per_s > 0
        target = situation.target(situation.state.time_s)
        return Target(np.add(target.position_m, (0.6, 0, 0)), *target[1:])

    flight = QuickFlight(controller=beside_the_path, mission=HOVER)
    assert flight.result()["outcome"] == "landed"
    assert flight.path_errors_m(10)[:, 0].mean() == pytest.approx(0.6, abs=0.15)


@pytest.mark.parametrize(
    ("controller", "cause"),
    [
        (lambda _: 1 / 0, "ZeroDivisionError"),
        (lambda _: None, "not NoneType"),
        (lambda _: AttitudeCommand((1, 0, 0, 0), float("nan")), "thrust"),
        (lambda _: AttitudeCommand((0, 1, 0, 0), 0.5), "tilt"),
        (lambda _: AttitudeCommand((1, 0, 0, 0), 1.0), "could not follow"),
        (lambda _: AttitudeCommand((1, 0, 0, 0), 0.05), "could not follow"),
    ],
)
def test_a_failing_controller_means_hold_then_land(controller, cause):
    flight = QuickFlight(controller=controller, mission={"height_m": 10})
    result = flight.result()
    assert result["outcome"] == "aborted"
    assert cause in result["failure"]
    assert -flight.trial.series["position_m"][:, 2].min() < 18
    assert result["touchdown_mps"] < 0.7
    assert not flight.simulator.verdict().armed


@both_firmwares
def test_a_model_gone_to_nan_is_never_sent_and_ends_the_flight(firmware):
    flight = QuickFlight(firmware).into_path(3)
    flight.loop.learner.memory.model.wind_mps[:] = np.nan
    result = flight.result()
    assert result["outcome"] == "aborted"
    assert "refused" in result["failure"]


@both_firmwares
@pytest.mark.parametrize("delay_s", [0.1, 0.5, 0.7])
def test_it_does_not_arm_in_a_mode_that_the_pilot_has_just_chosen(firmware, delay_s):
    flight = Flight(firmware, transmitter=True)
    flight.until(lambda: flight.phase == Phase.ARMING).run(delay_s)
    flight.simulator._script.firmware.obey_pilot("altitude")
    assert "someone else chose" in flight.result()["failure"]
    assert not flight.commands(mavlink.MAV_CMD_COMPONENT_ARM_DISARM)


def test_a_battery_failsafe_is_not_blamed_on_a_person():
    flight = Flight(parameters={"BAT_CRIT_THR": 0.6}, vehicle={"endurance_s": 60}, mission={"path": "hover"})
    flight.until(lambda: flight.loop.outcome).run(0.3)
    assert flight.result()["failure"] == "the firmware's failsafe chose Land"
    assert "Battery" in flight.texts()


def test_a_moment_without_a_position_does_not_end_the_flight():
    flight = QuickFlight("ardupilot").into_path(2)
    flight.loop.session.vehicle.has_position = False
    assert flight.result()["outcome"] == "landed"


def test_a_landing_that_the_firmware_never_finishes_does_not_hang():
    flight = QuickFlight(
        "ardupilot", parameters={"LAND_SPEED": 0}, event=[{"t_s": 1, "kind": "link_loss", "duration_s": 0.6}]
    )
    flight.until(lambda: flight.loop.outcome is not None)
    assert flight.loop.outcome == "aborted"
    assert flight.simulator.verdict().armed


@both_firmwares
def test_height_holds_on_a_fresh_pack_with_the_model_of_an_empty_one(firmware):  # PX4 issue 12439
    flight = Flight(firmware, UNWATCHED_MOTORS, mission=HOVER)
    flight.simulator.state.body.charge = 0.26
    empty = flight.result()["estimates"]["hover_throttle"]["value"]
    flight.simulator.state.body.charge = 1.0
    flight.run(3).requests = flight.scenario.plan()  # once the gauge has told of the new pack
    result = flight.until(lambda: flight.loop.outcome is None).result()
    assert result["true_hover_throttle"] < 0.92 * empty
    assert result["estimates"]["hover_throttle"]["value"] == pytest.approx(
        result["true_hover_throttle"], rel=0.03
    )
    assert np.abs(flight.path_errors_m()[:, 2]).max() < 0.15
