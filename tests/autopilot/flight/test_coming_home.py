"""Routes, the battery, recovery from hits, and landings."""

import math

import numpy as np
import pytest

from autopilot.mavlink import mavlink
from autopilot.mission.requests import GoTo, Land, TakeOff
from autopilot.status import Phase
from benchmarks.safety import hits, landings
from benchmarks.safety.siblings import fly_world
from tests.autopilot.flying import UNWATCHED_MOTORS, Flight, both_firmwares, tilts_deg

WALL = {"box_min": [8, -6, 0], "box_max": [9, 6, 40]}


def flown(*requests, **keys):
    flight = Flight(plan=False, settings=UNWATCHED_MOTORS | {"excitation": False}, **keys)
    flight.requests = [TakeOff(height_m=3, arm=True), *requests]
    return flight, flight.result()


def place_m(flight):
    return flight.simulator.state.body.position_m[:2]


def warnings(flight):
    return [message.text for message in flight.setpoints(kind=mavlink.MAVLink_statustext_message)]


def test_it_goes_round_a_wall_and_back_to_the_landing_spot():
    keys = {"obstacle": [WALL], "landing": {"spot": [-2, 3]}}
    flight, result = flown(GoTo(north=15, east=0, up=3), Land(home=True), **keys)
    assert result["outcome"] == "landed" and result["min_clearance_m"] > 1
    assert flight.trial.series["position_m"][:, 0].max() == pytest.approx(15, abs=0.5)
    assert place_m(flight) == pytest.approx((-2, 3), abs=0.4)


def test_it_moves_off_a_roof_before_it_lands():
    flight, result = flown(
        GoTo(north=8, east=0, up=6), Land(), obstacle=[{"box_min": [6, -9, 0], "box_max": [14, 9, 2]}]
    )
    assert result["outcome"] == "landed" and "clear_spot" in flight.kinds()
    assert 3 < place_m(flight)[0] < 5


def test_with_a_narrow_view_it_faces_where_it_goes_and_gives_up_where_it_is_blocked():
    wall, sensor = {"box_min": [-11, -45, 0], "box_max": [-10, 45, 40], "mapped": False}, {"fov_deg": 90}
    flight, result = flown(
        GoTo(north=-25, east=0, up=3),
        obstacle=[wall],
        range_sensor=[sensor | {"kind": "scanner", "range_m": 8}],
    )
    assert result["failure"] == "the way is blocked: an obstacle" and not result["armed"]
    assert -9 < place_m(flight)[0] < -6


def test_it_finds_a_way_round_what_it_meets_on_the_way():
    pillar = {"box_min": [12, -2, 0], "box_max": [13, 2, 40], "mapped": False}
    keys = {"obstacle": [pillar], "range_sensor": [{"kind": "scanner", "range_m": 8}]}
    flight, result = flown(GoTo(north=20, east=0, up=3), Land(), **keys)
    assert result["outcome"] == "landed" and place_m(flight) == pytest.approx((20, 0), abs=0.5)


def test_a_low_ceiling_does_not_press_a_route_down():
    flight, _ = flown(GoTo(north=12, east=0, up=3), Land(), fence={"ceiling_m": 4.4})
    north_m, _, down_m = flight.trial.series["position_m"].T
    assert -down_m[(north_m > 1) & (north_m < 11)].max() > 2.7


def test_a_path_that_is_blocked_is_a_failure():
    wall = {"box_min": [2, -45, 0], "box_max": [3, 45, 40], "mapped": False}
    keys = {"obstacle": [wall], "range_sensor": [{"kind": "scanner"}], "wind": {"speed_mps": 0}}
    result = Flight(mission={"duration_s": 4}, **keys).result()
    assert result["failure"] == "figure8-slow is blocked: an obstacle" and not result["armed"]


def test_it_lands_on_the_way_home_if_the_battery_will_not_last():
    flight = Flight(plan=False, settings={"excitation": False})
    flight.requests = [TakeOff(height_m=3, arm=True), GoTo(north=30, east=0, up=3), Land(home=True)]
    flight.until(lambda: flight.phase == Phase.RETURNING).simulator.state.body.charge = 0.08
    assert "will not last" in flight.result()["failure"] and place_m(flight)[0] > 20


def test_a_vehicle_that_stays_at_full_throttle_lands():
    flight = Flight(
        vehicle={"thrust_to_weight": 1.6},
        mission={"path": "hover", "height_m": 12, "duration_s": 30},
        event=[{"kind": "payload", "t_s": 1, "delta_kg": 0.8}],
    )
    flight.until(lambda: flight.phase == Phase.LANDING)
    assert "thrust_loss" in flight.kinds() and flight.simulator.height_m > 2


def test_a_path_beyond_the_vehicles_own_fence_is_refused_on_the_ground():
    flight = Flight(parameters={"GF_MAX_HOR_DIST": 5})
    assert "figure8-slow meets" in flight.result()["failure"]
    assert not flight.commands(mavlink.MAV_CMD_COMPONENT_ARM_DISARM)


def test_it_turns_back_while_the_battery_still_brings_it_home():
    fence = {"polygon": [[-500, -500], [-500, 500], [500, 500], [500, -500]]}
    keys = {"fence": fence, "vehicle": {"endurance_s": 200}, "wind": {"speed_mps": 5, "from_deg": 180}}
    flight, result = flown(GoTo(north=400, east=0, up=3), **keys)
    assert "battery" in result["failure"] and "Learner: low battery, turning back" in warnings(flight)
    assert flight.trial.series["position_m"][:, 0].max() > 100 and math.hypot(*place_m(flight)) < 1
    assert 0.15 < flight.simulator.state.body.charge < 0.35 and not result["armed"]


@both_firmwares
def test_it_comes_back_from_upside_down_stops_and_goes_on_with_the_path(firmware):
    blow = {"kind": "hit", "t_s": 3, "delta_v_mps": [3, 0, -1], "delta_rate_dps": [1700, 0, 300]}
    flight = Flight(firmware, mission={"height_m": 10, "duration_s": 16}, event=[blow]).into_path(15)
    assert tilts_deg(flight.truth()).max() > 90
    kinds = [kind for kind in flight.kinds() if kind in ("recovering", "recovered", "failure", "motor_fault")]
    assert kinds == ["recovering", "recovered"] and "Learner: hit, recovering" in warnings(flight)
    status = flight.loop.status()
    assert math.dist(status.state.position_m, status.target_m) < 0.3


def test_a_spin_on_a_heavy_vehicle_costs_far_less_height_than_on_the_firmwares_loop():
    def lost_m(controller):
        blow = {"kind": "hit", "t_s": 1, "delta_v_mps": [3, 0, 0], "delta_rate_dps": [-100, -150, -750]}
        vehicle = {"mass_kg": 8, "arm_m": 0.57, "motor_lag_s": 0.057, "attitude_lag_s": 0.22}
        keys = {"mission": {"path": "hover", "height_m": 15}, "event": [blow], "vehicle": vehicle}
        flight = Flight("ardupilot", {"controller": controller}, **keys).into_path(7)
        return np.ptp(np.maximum.accumulate(flight.truth(flight.simulator.time_s - 6.2).position_m[:, 2]))

    assert lost_m("learned") < 1.5 and lost_m("firmware") > 4


def test_a_hit_suspends_the_pilot_until_the_vehicle_has_stopped():
    mission = {"pilot": "ram", "speed_mps": 3, "height_m": 4}
    flight = Flight(mission=mission, event=[{"kind": "hit", "t_s": 3, "delta_v_mps": [0, 1.5, 0]}])
    flight.until(lambda: "recovered" in flight.kinds())
    assert math.hypot(*flight.simulator.state.body.velocity_mps) < 0.8
    assert math.hypot(*flight.run(2.5).simulator.state.body.velocity_mps) > 2.5


def test_the_third_upset_ends_the_flight():
    blows = [{"kind": "hit", "t_s": t_s, "delta_rate_dps": [800, 0, 0]} for t_s in (1, 5, 9)]
    result = Flight(mission={"path": "hover", "duration_s": 30}, event=blows).result()
    assert result["failure"] == "the vehicle was upset 3 times" and not result["armed"]


def test_a_small_campaign_of_hits():
    assert all(flight["recovered"] for flight in fly_world("hit", hits.finish, {}, 1))


@pytest.mark.parametrize("seed", [0, 1, 3])
def test_a_small_campaign_of_landings(seed):
    flight = landings.land(False, seed)
    assert flight["is_whole"] and flight["touchdown_mps"] < 0.7


@pytest.mark.parametrize(("firmware", "frame"), [("px4", "octo-x"), ("ardupilot", "hexa-x")])
def test_with_a_dead_motor_it_warns_and_lands(firmware, frame):
    vehicle, fault = (
        {"frame": frame, "thrust_to_weight": 3},
        {"kind": "motor", "t_s": 2, "motor": 5, "efficiency": 0},
    )
    flight = Flight(firmware, vehicle=vehicle, event=[fault])
    result = flight.result()
    assert (result["outcome"], result["failure"]) == ("aborted", "motor 5 is failing")
    assert result["touchdown_mps"] < 0.7 and result["upright"] and not result["armed"]
    assert "Learner: motor 5 is failing, landing" in warnings(flight)


def test_17_a_motor_that_fails_during_our_own_sway_ends_it():
    flight = Flight()
    flight.until(lambda: flight.phase == Phase.EXCITING).run(3)
    flight.simulator.state.airframe.efficiency[1] = 0.6
    assert flight.run(1.5).phase == Phase.LANDING
    assert flight.result()["failure"] == "motor 2 is failing"
