"""What the learner remembers and what it lets go of, in whole flights."""

import numpy as np
import pytest

from autopilot import AttitudeCommand
from autopilot.knowledge.recall import NEIGHBOURS, NETWORK
from autopilot.mission.paths import load_path
from autopilot.mission.plan import plan_flight
from autopilot.status import Phase
from kernels.geometry import from_z_axis, z_axis
from tests.autopilot.flying import UNWATCHED_MOTORS, Flight, both_firmwares, taught, tilts_deg

CALM = {"wind": {"speed_mps": 0}, "sensors": {"navigation": "mocap"}}
FAST = {"path": "figure8-fast", "duration_s": 40}
PANEL = {"thrust_to_weight": 3, "side_drag_per_m": 0.08}  # which the physical model cannot express


def rms_m(flight, duration_s):
    """Of the estimate's error, from now on."""
    errors_m = []
    for _ in range(round(duration_s / 0.1)):
        status = flight.run(0.1).loop.status()
        errors_m.append(np.subtract(status.state.position_m, status.target_m))
    return np.sqrt(np.mean(np.sum(np.square(errors_m), axis=1)))


def hover_in_use(flight):
    return flight.loop.learner.belief().hover_throttle[0]


def knowing(knowledge, **keys):
    flight = Flight(**keys)
    flight.requests.insert(0, knowledge)
    return flight


@both_firmwares
def test_a_fast_path_is_flown_to_within_two_centimetres(firmware):
    assert rms_m(Flight(firmware, mission=FAST, **CALM).into_path(10), 15) < 0.02


@both_firmwares
@pytest.mark.parametrize("delta_kg", [0.45, -0.35])
def test_a_payload_is_absorbed_within_two_seconds(firmware, delta_kg):
    event = {"t_s": 10, "kind": "payload", "delta_kg": delta_kg}
    flight = Flight(firmware, mission={"duration_s": 20}, event=[event], **CALM).into_path(12)
    assert hover_in_use(flight) == pytest.approx(flight.simulator.hover_throttle(), rel=0.04)
    assert rms_m(flight, 3) < 0.02
    assert flight.learned


def test_a_battery_that_sags_at_once_is_absorbed_within_two_seconds():
    flight = Flight(mission={"duration_s": 20}, **CALM).into_path(10)
    before = flight.simulator.hover_throttle()
    flight.simulator.state.body.charge = 0.3
    assert flight.run(2).simulator.hover_throttle() > 1.1 * before
    assert hover_in_use(flight) == pytest.approx(flight.simulator.hover_throttle(), rel=0.04)
    assert rms_m(flight, 3) < 0.02


def test_a_wind_that_springs_up_is_absorbed_within_two_seconds():
    keys = CALM | {"wind": {"speed_mps": 0, "gust_fraction": 0}}
    flight = Flight(mission={"duration_s": 20}, event=[{"t_s": 10, "kind": "wind", "speed_mps": 7}], **keys)
    assert rms_m(flight.into_path(12), 3) < 0.02
    assert flight.loop.estimates()["wind_east_mps"].value > 5


def test_ten_minutes_of_hover_do_not_erase_what_fast_flight_taught():
    vehicle = PANEL | {"endurance_s": 3000}
    flight = Flight(settings=UNWATCHED_MOTORS, plan=False, vehicle=vehicle, wind={"speed_mps": 2})
    *climb, fast, _ = plan_flight(load_path("figure8-fast"), flight.scenario.site(), arm=True)
    flight.requests = [*climb, fast]
    before = flight.until(lambda: "path_end" in flight.kinds()).loop.estimates()
    after = flight.run(600).loop.estimates()
    for name in ("thrust_gain_mps2", "attitude_lag_s", "drag_per_s"):
        assert after[name].value == pytest.approx(before[name].value, rel=0.12), name
    flight.requests = [fast]
    status = flight.into_path(4).loop.status()
    assert (status.familiarity > 0.8, status.correction) == (True, "recall")
    assert rms_m(flight, 20) < 0.025


def test_the_first_lap_is_strange_and_the_third_familiar():
    def least_familiar(duration_s):
        return min(flight.run(0.2).loop.status().familiarity for _ in range(5 * duration_s))

    flight = Flight(mission=FAST, **CALM).into_path(0)
    assert least_familiar(8) < 0.3
    assert least_familiar(10) < least_familiar(8) > 0.7


def test_each_correction_earns_its_place_where_the_physical_model_is_wrong():
    keys = {"vehicle": PANEL, "mission": FAST} | CALM
    knowledge = taught(**keys | {"mission": FAST | {"duration_s": 70}})

    def flown(*barred):
        flight = knowing(knowledge, **keys).into_path(0)
        flight.loop.learner.memory.recall.errors_m2ps4[list(barred)] = 1e300
        return rms_m(flight.run(10), 16), flight.loop.status().correction

    without_m, _ = flown(NEIGHBOURS, NETWORK)
    for barred, name in ((NETWORK, "recall"), (NEIGHBOURS, "network")):
        with_m, correction = flown(barred)
        assert (correction, with_m < 0.92 * without_m) == (name, True)


def test_a_network_that_mispredicts_is_not_used():
    keys = {"vehicle": PANEL, "mission": FAST} | CALM
    knowledge = taught(**keys)
    assert np.any(knowledge.first_layer)
    flight = knowing(knowledge.model_copy(update={"last_layer": [(300.0, -300.0, 300.0)] * 17}), **keys)
    flight.into_path(0)
    assert all(flight.run(0.1).loop.status().correction != "network" for _ in range(100))
    assert rms_m(flight, 5) < 0.02


def test_saved_knowledge_earns_control_in_the_climb_and_needs_no_swaying():
    flight = knowing(taught(mission=FAST), seed=1)
    assert flight.until(lambda: flight.learned).phase == Phase.TAKING_OFF
    assert flight.result()["outcome"] == "landed"
    assert "excitation" not in flight.kinds()


@both_firmwares
@pytest.mark.parametrize("step", [1, -1])
def test_a_flight_controller_moved_to_another_airframe_still_flies_well(firmware, step):
    old, new = [
        {"mass_kg": 0.4, "arm_m": 0.12, "thrust_to_weight": 6, "motor_lag_s": 0.02, "attitude_lag_s": 0.1},
        {"mass_kg": 8, "arm_m": 0.55, "thrust_to_weight": 1.9, "motor_lag_s": 0.07, "attitude_lag_s": 0.28},
    ][::step]
    knowledge = taught(firmware=firmware, vehicle=old, mission=FAST)
    flight = knowing(knowledge, firmware=firmware, vehicle=new, mission={"duration_s": 30})
    result = flight.result()
    assert (result["outcome"], result["learned_fraction"]) == ("landed", 1)
    assert np.abs(flight.path_errors_m()).max() < 0.5
    assert result["tracking_rms_m"] < 0.08


@both_firmwares
def test_saved_lags_that_are_far_too_short_are_learned_again(firmware):
    quick = {"mass_kg": 0.4, "arm_m": 0.12, "motor_lag_s": 0.02, "attitude_lag_s": 0.08}
    slow = {"mass_kg": 12, "arm_m": 0.65, "motor_lag_s": 0.11, "attitude_lag_s": 0.4}
    keys = {"firmware": firmware, "vehicle": slow, "mission": {"path": "hover", "duration_s": 20}}
    flight = knowing(taught(firmware=firmware, vehicle=quick, mission=FAST), **keys)
    assert flight.result()["estimates"]["attitude_lag_s"]["value"] > 0.28
    assert tilts_deg(flight.truth()).max() < 28


@pytest.mark.parametrize("seed", range(4))
def test_dropping_more_than_half_of_the_weight_does_not_upset_it(seed):
    keys = {
        "vehicle": {"mass_kg": 4, "thrust_to_weight": 1.7},
        "mission": {"height_m": 2.5, "duration_s": 22},
    }
    flight = Flight("ardupilot", seed=seed, event=[{"t_s": 12, "kind": "payload", "delta_kg": -2.4}], **keys)
    assert flight.result()["outcome"] == "landed"
    assert tilts_deg(flight.truth()).max() < 45


def test_a_loop_that_rings_is_backed_off_until_it_is_quiet():
    """The controller's tilt arrives 200 ms late, and nothing tells the learner so in time."""
    late = []

    def delayed(situation):
        attitude, throttle = situation.learned_command()
        late.append(z_axis(attitude))
        delayed.stiffness = situation.stiffness.value
        return AttitudeCommand(
            from_z_axis(late[-11 if delayed.on else -1], situation.state.yaw_rad), throttle
        )

    delayed.on = False
    flight = Flight(controller=delayed, mission={"path": "hover", "duration_s": 30}).into_path(5)
    assert delayed.stiffness > 0.8
    delayed.on = True
    assert rms_m(flight.run(8), 10) < 0.15
    assert flight.learned
    assert delayed.stiffness < 0.8


def test_flight_with_a_clipping_accelerometer_is_on_record_and_out_of_the_fit():
    flight = Flight(mission={"duration_s": 30}).into_path(5)
    good_s = []
    for _ in range(12):
        flight.simulator.state.imu.clips += 1
        good_s.append(flight.run(0.5).loop.learner.score()[0])
    assert good_s[3] == good_s[-1]
    assert flight.loop.status().verdicts["clipped"] > 40
    assert flight.run(5).loop.learner.score()[0] > good_s[-1] + 2
