"""Where two limits meet, or the vehicle cannot do what it is told."""

import numpy as np
import pytest

from autopilot.mission.requests import GoTo, Land, TakeOff
from autopilot.status import Phase
from tests.autopilot.flying import Flight, QuickFlight, both_firmwares

CALM, GPS = {"speed_mps": 0}, {"navigation": "gps"}
LOW_PILOT = {"pilot": "ram", "height_m": 2, "duration_s": 5, "speed_mps": 1}
BLOCK = {"box_min": [3, -9, 0], "box_max": [14, 9, 2]}


def roof(height_m, **keys):
    return {"box_min": [-20, -20, height_m], "box_max": [20, 20, height_m + 1], **keys}


def sent(*requests, height_m=5, **keys):
    flight = QuickFlight(plan=False, wind=CALM, **keys)
    flight.requests += [TakeOff(height_m=height_m, arm=True), *requests]
    return flight


def take_off_again(flight):
    flight.requests = [TakeOff(height_m=3, arm=True)]
    return flight.run(2).loop.status()


@both_firmwares
def test_a_vehicle_that_has_sunk_under_its_load_disarms(firmware):
    load = {"t_s": 1, "kind": "payload", "delta_kg": 1.0}
    keys = {
        "vehicle": {"thrust_to_weight": 1.6},
        "mission": {"path": "hover", "height_m": 3, "duration_s": 30},
    }
    flight = Flight(firmware, {"excitation": False}, wind=CALM, event=[load], **keys).into_path(0)
    flight.until(lambda: flight.is_over, timeout_s=20)
    assert "too little thrust" in flight.loop.status().failure and not flight.simulator.verdict().armed


@pytest.mark.parametrize(
    "keys",
    [
        {"obstacle": [roof(3.5, mapped=False)], "range_sensor": [{"kind": "beam", "facing": "up"}]},
        {"obstacle": [roof(5.0)]},
        {"fence": {"ceiling_m": 5.0}},
    ],
)
def test_under_a_low_roof_a_pilot_is_kept_midway(keys):
    mission = LOW_PILOT | {"aim": [{"point_m": [10, 0, 2]}]}
    flight = QuickFlight(wind=CALM, sensors=GPS, mission=mission, **keys)
    start_s = flight.until(lambda: flight.phase == Phase.PILOTED).simulator.time_s
    heights_m = -flight.run(5).truth(start_s).position_m[:, 2]
    assert 1.2 < heights_m.min() <= heights_m.max() < 2.9


@pytest.mark.parametrize("keys", [{"obstacle": [roof(4.0)]}, {"fence": {"ceiling_m": 4.0}}])
def test_it_does_not_take_off_without_headroom_for_its_error_in_height(keys):
    flight = sent(height_m=2, sensors=GPS, **keys)
    assert "4 m of headroom" in flight.result()["failure"] and "take_off" not in flight.kinds()


def test_it_lands_under_a_roof():
    flight = sent(Land(), height_m=1.2, obstacle=[roof(2.5)])
    assert flight.result()["outcome"] == "landed" and "clear_spot" not in flight.kinds()


def test_it_turns_back_from_a_clear_spot_that_it_cannot_reach():
    wall = {"box_min": [14, -60, 0], "box_max": [14.5, 60, 40]}
    flight = sent(GoTo(north=11, east=0, up=5), Land(), obstacle=[BLOCK, wall])
    assert flight.result()["outcome"] == "landed" and flight.simulator.state.body.position_m[0] < 2


def test_a_dead_scanner_soon_ends_a_move_and_it_creeps_off_what_is_mapped():
    flight = sent(
        GoTo(north=45, east=0, up=5),
        obstacle=[BLOCK],
        range_sensor=[{"kind": "scanner"}],
        event=[{"kind": "range_loss", "t_s": 0}],
    )
    flight.until(lambda: flight.simulator.state.body.position_m[0] > 1).simulator.start_mission(
        flight.scenario.event
    )
    start_s = flight.until(lambda: "clear_spot" in flight.kinds(), timeout_s=40).simulator.time_s
    assert flight.result()["outcome"] == "aborted" and flight.simulator.verdict().upright
    assert np.hypot(*flight.truth(start_s).velocity_mps[:, :2].T).max() < 1.4


def test_a_bounce_in_the_descent_is_not_the_ground():
    hit = {"kind": "hit", "t_s": 0, "delta_v_mps": [0, 0, 5]}
    flight = sent(Land(), height_m=10, event=[hit])
    flight.until(lambda: flight.phase == Phase.LANDING).run(3).simulator.start_mission(flight.scenario.event)
    flight.until(lambda: flight.loop.decider.procedures.unguarded)
    assert "impact" in flight.kinds() and flight.simulator.height_m < 3.5


def test_a_motor_that_fades_grounds_the_vehicle():
    fade = [
        {"kind": "motor", "t_s": 0.8 * step, "motor": 2, "efficiency": 0.98**step} for step in range(1, 36)
    ]
    flight = Flight(mission={"path": "hover", "height_m": 3, "duration_s": 40}, event=fade)
    result = flight.result()
    assert result["failure"] == "the motors are out of balance" and result["touchdown_mps"] < 0.7
    status = take_off_again(flight)
    assert "restart the flight controller" in status.failure and not status.armed


def test_it_does_not_take_off_again_on_a_spent_battery():
    flight = QuickFlight(
        mission={"path": "hover", "height_m": 2, "duration_s": 200}, vehicle={"endurance_s": 120}
    )
    assert "battery" in flight.result()["failure"]
    status = take_off_again(flight)
    assert "the battery is at" in status.failure and not status.armed


def test_a_dash_into_the_wind_is_no_payload():
    mission = {"pilot": "ram", "height_m": 10, "aim": [{"point_m": [1e4, 0, 10]}]}
    vehicle = {"quadratic_drag_per_m": 0.03, "axial_drag_per_s": 0.55, "thrust_to_weight": 3.5}
    fence = {"polygon": [[-50, -50], [-50, 50], [400, 50], [400, -50]], "max_speed_mps": 15}
    flight = Flight(mission=mission, vehicle=vehicle, fence=fence, wind={"speed_mps": 6, "from_deg": 0})
    before = flight.until(lambda: flight.phase == Phase.PILOTED).loop.estimates()["thrust_gain_mps2"]
    assert flight.run(8).loop.estimates()["thrust_gain_mps2"].value == pytest.approx(before.value, rel=0.25)
    assert flight.learned and flight.kinds().count("authority") == 1


def test_a_swerve_on_the_firmwares_loop_allows_for_the_drag_in_its_integrator():
    aims = [{"point_m": [1000, 0, 5]}, {"t_s": 8, "point_m": [1000, 1000, 5]}]
    keys = {
        "vehicle": {"linear_drag_per_s": 0.5, "attitude_lag_s": 0.25},
        "fence": {"polygon": [[-10, -90], [-10, 90], [50, 90], [50, -90]], "max_speed_mps": 15},
        "mission": {"pilot": "ram", "duration_s": 16, "aim": aims},
    }
    flight = QuickFlight("ardupilot", {"controller": "firmware"}, wind=CALM, **keys)
    flight.until(lambda: flight.mission_s > 16, timeout_s=60)
    assert 1.05 < flight.judged(0).result["min_clearance_m"] < 2.0
