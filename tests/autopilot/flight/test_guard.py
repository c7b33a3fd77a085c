"""The guard. Numbers name the public reports that a test answers."""

import math

import numpy as np
import pytest

from autopilot.flight.guard.shapes import breached_wall, closest_share, shapes_of, towards
from autopilot.mavlink import mavlink
from autopilot.mission.requests import Land, Steer
from autopilot.mission.space import Space, Zone
from autopilot.status import GuardState, Phase
from autopilot.trials.lockstep import run_trial
from autopilot.trials.scenario import load_scenario
from benchmarks.safety import approach, ram
from benchmarks.safety.siblings import fly_world, taken_off
from sim.world import RangeLoss
from tests.autopilot.flying import UNWATCHED_MOTORS, Flight, all_firmwares, both_firmwares

WALL = {"box_min": [20, -45, 0], "box_max": [21, 45, 40]}
HIDDEN_WALL = WALL | {"mapped": False}


def piloted(firmware="px4", mission=None, **keys):
    mission = {"pilot": "ram", "height_m": 4, "duration_s": 60} | (mission or {})
    flight = Flight(firmware, mission=mission, **keys)
    return flight.until(lambda: flight.phase == Phase.PILOTED)


def hovering(**keys):
    flight = Flight(mission={"path": "hover", "height_m": 4}, plan=False, **keys)
    flight.requests = flight.scenario.plan()[:1]
    return flight.until(lambda: flight.phase == Phase.HOLDING)


def steer(flight, duration_s, **wish):
    for _ in range(round(duration_s / 0.1)):
        flight.requests.append(Steer(**wish))
        flight.run(0.1)
    return flight.simulator.state.body


def guard(flight):
    return flight.loop.status().guard


@pytest.mark.parametrize("setup", [{}, {"stock": True}], ids=["set up", "stock"])
@all_firmwares
def test_9_full_stick_at_a_wall_stops_short_of_it(firmware, setup):
    flight = piloted(firmware, obstacle=[WALL], settings=UNWATCHED_MOTORS, **setup).run(16)
    assert 0.5 < flight.simulator.verdict().min_clearance_m < 6
    assert (guard(flight).state, guard(flight).reason) == (GuardState.INTERVENING, "an obstacle")


def test_a_touch_of_the_ground_counts_against_it_after_the_pilot_has_left_too():
    flight = piloted(mission={"duration_s": 5})
    flight.until(lambda: flight.phase == Phase.RETURNING)
    assert flight.judged(0).result["failure"] is None
    flight.simulator.state.contact.touchdowns += 1
    assert flight.run(0.02).judged(0).result["failure"] == "touched the ground"


@pytest.mark.parametrize(
    "number", [mavlink.MAVLINK_MSG_ID_GPS_RAW_INT, mavlink.MAVLINK_MSG_ID_DISTANCE_SENSOR]
)
def test_a_lost_request_costs_neither_the_receivers_accuracy_nor_a_range_sensor(number):
    flight = Flight(
        "ardupilot", sensors={"navigation": "gps"}, range_sensor=[{"kind": "beam", "facing": "down"}]
    )
    send, lost = flight.wire.send, []

    def lose_the_first(messages):
        lost.extend([] if lost else [m for m in messages if getattr(m, "param1", None) == number])
        return send([m for m in messages if not any(m is one for one in lost)])

    flight.wire.send = lose_the_first
    flight.until(lambda: flight.simulator.height_m > 3)
    assert lost
    assert flight.loop.decider.guard.margin_m > 2.5
    assert "DISTANCE_SENSOR" in flight.loop.status().link.rates_hz


def test_the_same_pilot_crashes_without_it():
    flight = piloted(obstacle=[WALL], settings={"guard": False})
    assert guard(flight).state == GuardState.NO_AUTHORITY
    assert flight.result()["failure"] == "hit an obstacle"


def test_it_slides_along_a_wall_at_the_speed_that_was_asked_for():
    flight = hovering(obstacle=[WALL | {"box_min": [5, -45, 0]}])
    body = steer(flight, 7, north_mps=4, east_mps=4)
    assert body.velocity_mps == pytest.approx((0, 4, 0), abs=0.3)
    assert 1 < 5 - body.position_m[0] < 3


@pytest.mark.parametrize("failure", ["step-down", "dead-loop", "silence"])
@both_firmwares
def test_the_firmware_has_room_to_stop_when_we_fail_in_mid_approach(firmware, failure):
    fence = {"polygon": [[-99, -99], [-99, 99], [60, 99], [60, -99]], "max_speed_mps": 15}
    mission = {"failure": failure, "failure_s": 4}
    wind = {"speed_mps": 6, "from_deg": 180}
    flight = piloted(firmware, mission, settings=UNWATCHED_MOTORS, fence=fence, wind=wind).run(3.9)
    assert flight.simulator.state.body.velocity_mps[0] > 7 and guard(flight).state == GuardState.INTERVENING
    flight.run(12)
    assert flight.judged(0).result["min_clearance_m"] > 0.3


def test_weaker_braking_parameters_make_it_slower():
    def top_mps(**parameters):
        flight = piloted(obstacle=[WALL], parameters=parameters).run(4)
        return flight.truth().velocity_mps[:, 0].max()

    assert top_mps(MPC_ACC_HOR=1.0) < 0.85 * top_mps()


@both_firmwares
def test_far_from_danger_every_byte_is_as_without_it(firmware):
    def sent(has_guard):
        flight = Flight(firmware, settings={"guard": has_guard}, mission={"path": "figure8-fast"})
        return [bytes(message.get_msgbuf()) for message in flight.into_path(8).setpoints()]

    assert sent(True) == sent(False)


def test_a_dive_stops_above_the_ground_and_a_climb_below_the_ceiling():
    flight = hovering(fence={"ceiling_m": 12})
    steer(flight, 6, up_mps=15)
    assert flight.simulator.height_m > 9.5 and guard(flight).reason == "the ceiling"
    steer(flight, 9, up_mps=-15)
    assert flight.simulator.height_m < 1.5 and guard(flight).reason == "the ground"
    heights_m = flight.truth()[0].position_m[2] - flight.truth(flight.simulator.time_s - 15).position_m[:, 2]
    assert heights_m.min() > 0.6 and heights_m.max() < 11.5


@both_firmwares
def test_it_keeps_inside_the_fence_that_the_vehicle_stores(firmware):
    fence = {"ardupilot": {"FENCE_ENABLE": 1, "FENCE_RADIUS": 30}, "px4": {"GF_MAX_HOR_DIST": 30}}[firmware]
    flight = piloted(firmware, {"aim": [{"point_m": [-500, 300, 4]}]}, parameters=fence).run(14)
    assert 20 < np.hypot(*(flight.truth().position_m - flight.truth()[0].position_m).T[:2]).max() < 29.5


def test_a_vehicle_that_is_thrown_over_the_fence_comes_back():
    fence = {"polygon": [[-40, -40], [-40, 40], [4, 40], [4, -40]]}
    flight = piloted(fence=fence, event=[{"kind": "hit", "t_s": 4, "delta_v_mps": [9, 0, 0]}]).run(5.5)
    assert flight.simulator.state.body.position_m[0] > 4
    assert flight.run(10).simulator.state.body.position_m[0] < 3


@pytest.mark.parametrize(
    "sensor", [{"kind": "scanner", "fov_deg": 90, "dropout": 0.2, "noise_m": 0.1}, {"kind": "beam"}]
)
def test_a_range_sensor_stops_it_at_a_wall_that_no_map_has(sensor):
    flight = piloted(obstacle=[HIDDEN_WALL], range_sensor=[sensor | {"range_m": 12}]).run(16)
    assert 0.5 < flight.simulator.verdict().min_clearance_m < 4
    assert flight.truth().velocity_mps[:, 0].max() < 5  # what PX4 can stop from within 12 m


def test_10_unseen_or_stale_space_is_never_clear():
    sensor, loss = {"kind": "scanner", "fov_deg": 90}, {"kind": "range_loss", "since": "start", "t_s": 32}
    flight = hovering(range_sensor=[sensor], event=[loss])
    assert guard(flight).state == GuardState.CLEAR and guard(flight).has_range_sensor
    yaw_rad = flight.loop.status().state.yaw_rad
    ahead = {"north_mps": 2 * math.cos(yaw_rad), "east_mps": 2 * math.sin(yaw_rad)}
    body = steer(flight, 2, **{axis: -speed for axis, speed in ahead.items()})
    assert math.hypot(*body.position_m[:2]) < 0.3 and guard(flight).state == GuardState.BLIND
    steer(flight, 3, **ahead)
    assert math.hypot(*body.velocity_mps) > 1.7 and guard(flight).state == GuardState.CLEAR
    steer(flight, 12, **ahead)
    assert math.hypot(*body.velocity_mps) < 0.1
    assert (guard(flight).state, guard(flight).reason) == (
        GuardState.BLIND,
        "the range sensor gives no readings",
    )


def test_a_scan_in_the_north_aligned_frame_is_not_turned_with_the_vehicle():
    flight = hovering()
    scan = mavlink.MAVLink_obstacle_distance_message(0, 0, [3001] * 18 + [400] + [3001] * 53, 5, 10, 3000)
    flight.loop.decoder.handlers[type(scan)](scan)
    ((low_m, high_m),) = flight.loop.decider.guard.ranges.boxes_m()
    assert 0.5 * (low_m + high_m)[:2] == pytest.approx((0, 4), abs=0.2)


def test_a_beam_that_looks_down_keeps_it_off_rising_ground():
    flight = hovering(
        ground={"slope_deg": 10, "uphill_deg": 0}, range_sensor=[{"kind": "beam", "facing": "down"}]
    )
    body = steer(flight, 11, north_mps=4)
    assert body.position_m[0] > 35 and not flight.simulator.state.contact.touchdowns


def test_a_beam_that_falls_silent_does_not_drop_the_floor_onto_what_it_saw():
    roof = {"box_min": [5, -9, 0], "box_max": [20, 9, 2.5], "mapped": False}
    flight = hovering(obstacle=[roof], range_sensor=[{"kind": "beam", "facing": "down"}])
    steer(flight, 3.5, north_mps=3, up_mps=1)
    flight.simulator.start_mission([RangeLoss()])
    steer(flight, 8, up_mps=-3)
    assert 3 < flight.simulator.height_m < 4 and guard(flight).state == GuardState.BLIND


@pytest.mark.parametrize(
    "seed",
    [856, 21135],
    ids=["sliding in a crosswind at the tilt limit", "a way that passes between a scan's points"],
)
def test_hard_seeds_of_the_campaign(seed):
    flight = taken_off(scenario := load_scenario("ram", seed), seed)
    assert ram.finish(flight, scenario, seed)["clearance_m"] > 1


def test_a_pilot_who_keeps_reversing_the_turn_does_not_wind_up_a_spin():
    flight = hovering(firmware="ardupilot", vehicle={"frame": "hexa-x", "thrust_to_weight": 4.5})
    for yaw_dps in (120, -120) * 3:
        steer(flight, 1.5, yaw_dps=yaw_dps)
    assert 1 < np.abs(flight.truth().rate_rps[:, 2]).max() < 3 and "impact" not in flight.kinds()


def test_11_it_guards_a_path_too_and_says_when_it_has_no_authority():
    pole = {"box_min": [5.5, -0.3, 0], "box_max": [6, 0.3, 20], "mapped": False}
    flight = Flight(obstacle=[pole], range_sensor=[{"kind": "scanner"}], transmitter=True)
    assert guard(flight.run(1)).state == GuardState.NO_AUTHORITY
    flight.into_path(13)
    assert flight.simulator.verdict().min_clearance_m > 0.5 and "intervening: an obstacle" in flight.texts()
    assert math.dist(flight.loop.status().target_m, flight.loop.status().state.position_m) < 0.3
    flight.simulator.firmware.obey_pilot("position")
    assert guard(flight.run(0.5)).state == GuardState.NO_AUTHORITY


def test_no_change_of_intent_makes_a_step_in_what_is_flown():
    flight = hovering(obstacle=[WALL])
    decider, accelerations_mps2 = flight.loop.decider, []
    for tick in range(600):
        if tick < 250 or 300 < tick < 400:
            flight.requests.append(Steer(north_mps=8, east_mps=5 * math.sin(tick / 20)))
        if tick == 390:
            flight.requests.append(Land(interrupt="Interrupted"))
        flight.step()
        accelerations_mps2.append(
            decider.guard.reference.at(flight.simulator.time_s + 0.03).acceleration_mps2
        )
    assert np.abs(np.diff(accelerations_mps2, axis=0)).max() < 1.0


def test_lost_input_starts_to_brake_within_a_quarter_of_a_second():
    flight = hovering()
    steer(flight, 4, north_mps=4)
    before = flight.run(0.04).setpoints()[-1].q
    assert math.dist(flight.run(0.16).setpoints()[-1].q, before) > 0.03
    assert flight.run(5).phase == Phase.HOLDING


@pytest.mark.parametrize(("world", "count"), [(3, 5), (9, 2)], ids=["unmapped", "racer"])
def test_a_small_campaign_of_hostile_pilots(world, count):
    flights = fly_world("ram", ram.finish, {}, world, count)
    assert not [flight for flight in flights if flight["contact"] or flight["alarms"] or flight["gave_up"]]


def test_a_seed_of_a_campaign_flies_the_same_alone():
    def place_m(flight, _scenario, seed):
        if seed == 12:
            for _ in range(200):
                flight.step()
        return flight.simulator.state.body.position_m.tolist()

    assert fly_world("ram", place_m, {}, 1, 3)[2] == place_m(
        taken_off(load_scenario("ram", 12), 12), None, 12
    )


def test_the_approach_costs_little_more_than_the_ideal_one():
    ours_s, ideal_s = approach.times_s(0)
    assert 0.9 < ours_s / ideal_s < 1.25


def test_the_documented_pilot_goes_for_the_nearest_obstacle_and_comes_home(tmp_path):
    scenario = (
        '[mission]\npilot = "ram"\nheight_m = 4\nduration_s = 12\n[[obstacle]]\nbox_min = [12, -20, 0]\n'
    )
    (file := tmp_path / "ram.toml").write_text(scenario)
    trial = run_trial(file)
    assert trial.result["outcome"] == "landed" and 0.5 < trial.result["min_clearance_m"] < 4
    assert np.abs(trial.series["position_m"][-1]).max() < 1


def test_shapes_agree_with_brute_force():
    random = np.random.default_rng(0)
    for _ in range(60):
        angles_rad = np.sort(random.uniform(0, math.tau, 9))
        corners_m = (random.uniform(3, 20, 9) * [np.cos(angles_rad), np.sin(angles_rad)]).T.round()
        box_m = np.sort(random.uniform(-10, 10, (1, 2, 3)), axis=1)
        space = Space((Zone(corners_m, stay_inside=bool(random.integers(2))),), box_m, 30, 8, 1)
        shapes, (start_m, end_m) = shapes_of(space), random.uniform(-20, 20, (2, 3))
        assert (breached_wall(shapes, 1, tuple(start_m))[1] >= 0) == space.trespasses(start_m[np.newaxis])[
            0, 0
        ]
        line_m = np.linspace(start_m, end_m, 2000)
        least_m = np.linalg.norm(line_m * (1, 1, -1) - np.clip(line_m * (1, 1, -1), *box_m[0]), axis=1).min()
        share = closest_share(shapes, 0, tuple(start_m), tuple(end_m), 0.0)
        found_m = math.hypot(*towards(shapes, 0, tuple(start_m + share * (end_m - start_m))))
        assert found_m == pytest.approx(least_m, abs=0.06)
