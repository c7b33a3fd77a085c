"""Sloping ground, off-centre loads and range sensors."""

import math

import numpy as np
import pytest

from kernels.geometry import from_euler, z_axis
from sim import Simulator, World, trim
from sim.physics.sight import scan
from tests.sim.pilot import CALM, Pilot

WALL = {"box_min": (6, -50, -5), "box_max": (7, 50, 20)}
EXACT = {"noise_m": 0, "range_m": 15}


def held(pilot, up_m, roll_deg=0.0, pitch_deg=0.0, yaw_deg=0.0):
    """Hangs the vehicle in the air: a wreck does not move."""
    state = pilot.sim.state
    state.contact.damage = 1
    state.body.position_m[2] = -up_m
    state.body.attitude[:] = from_euler(*np.radians((roll_deg, pitch_deg, yaw_deg)))
    return pilot


@pytest.mark.parametrize("firmware", ["px4", "ardupilot"])
def test_it_stands_on_a_slope_and_lands_further_up(firmware):
    pilot = Pilot(firmware, ground={"slope_deg": 10, "uphill_deg": 90}).prepare()
    normal = (0, math.sin(math.radians(10)), math.cos(math.radians(10)))
    assert z_axis(tuple(pilot.sim.state.body.attitude)) == pytest.approx(normal, abs=0.01)
    assert np.linalg.norm(pilot.position) < 0.02
    pilot.take_off(4).goto(0, 10, 4)
    pilot.run(7)
    verdict = pilot.land()
    assert not verdict.crashed
    assert verdict.upright
    assert pilot.sim.height_m == pytest.approx(pilot.position[1] * math.tan(math.radians(10)), abs=0.02)
    assert pilot.sim.height_m > 1.5


def test_level_flight_into_a_slope_is_a_crash():
    pilot = Pilot(ground={"slope_deg": 20}).take_off(3)
    pilot.goto(40, 0, 3)
    pilot.run_until(lambda: pilot.sim.crashed, 10)
    assert pilot.position[0] == pytest.approx(pilot.sim.height_m / math.tan(math.radians(20)), abs=1)


@pytest.mark.parametrize(("pitch_deg", "upright"), [(0, False), (6, True), (34, True), (36, False)])
def test_upright_is_measured_from_the_ground(pitch_deg, upright):
    pilot = held(Pilot(ground={"slope_deg": 20}), 0, pitch_deg=pitch_deg)
    assert pilot.sim.verdict().upright == upright


def test_an_off_centre_load_is_carried_by_the_motors_beside_it_until_dropped():
    events = [
        {"kind": "payload", "t_s": t_s, "delta_kg": delta_kg, "offset_arms": (0, 0.6), "since": "start"}
        for t_s, delta_kg in ((0.1, 0.5), (0.3, -0.5))
    ]
    vehicle = {"frame": "quad-plus", "motor_scatter": 0, "off_centre": 0}
    simulator = Simulator(World(vehicle=vehicle, wind=CALM, event=events), 1)
    for difference in (0.6 * 0.5 / 2.0, 0.0):  # the load's moment over the weight and the arm
        simulator.step(b"", 0.2)
        right, left, front, back = thrusts = trim.hover_speeds(simulator.state) ** 2
        assert (right - left) / thrusts.sum() == pytest.approx(difference, abs=1e-9)
        assert front == pytest.approx(back)


def test_each_sector_has_the_nearest_of_all_points_in_it():
    random, pilot, sectors_m = np.random.default_rng(0), Pilot(), np.empty(72)
    for _ in range(20):
        yaw_deg = random.uniform(-180, 180)
        held(pilot, 5, roll_deg=30, pitch_deg=20, yaw_deg=yaw_deg)
        low = np.append(random.uniform(2, 12, 2) * random.choice((-1, 1), 2), -9)
        high = low + np.append(random.choice((0.02, 1.9), 2), 9)
        scan(pilot.sim.states, np.array([(low, high)]), 30.0, sectors_m)
        north, east = (axis.ravel() for axis in np.meshgrid(*np.linspace(low[:2], high[:2], 200).T))
        sector = np.rint((np.degrees(np.arctan2(east, north)) - yaw_deg) / 5).astype(int) % 72
        expected_m = np.full(72, np.inf)
        np.minimum.at(expected_m, sector, np.hypot(north, east))
        assert sectors_m == pytest.approx(expected_m, abs=0.1)


def test_a_scanner_reports_as_a_component_of_its_own():
    below = {"box_min": (1, -1, 0), "box_max": (2, 1, 4)}
    scanner = {"kind": "scanner", "fov_deg": 180, "facing": "left"} | EXACT
    pilot = held(Pilot(obstacle=[WALL, below], range_sensor=[scanner]), 5, roll_deg=30, yaw_deg=90)
    pilot.run(1.1)
    last = pilot.inbox["OBSTACLE_DISTANCE"][9]
    assert (last.get_srcSystem(), last.get_srcComponent(), last.get_seq(), last.frame) == (1, 25, 9, 12)
    assert last.distances[54] == 600
    assert last.distances[0] == last.distances[36] == last.max_distance + 1 == 1501
    assert set(last.distances[1:36]) == {65535}


@pytest.mark.parametrize("firmware", ["px4", "ardupilot"])
def test_beams_turn_with_the_body_and_outlive_a_reboot(firmware):
    beams = [{"kind": "beam", "facing": facing} | EXACT for facing in ("right", "down", "up", "left")]
    reboot = {"kind": "reboot", "since": "start"}
    pilot = Pilot(firmware, obstacle=[WALL], range_sensor=beams, event=[reboot])
    held(pilot, 5, roll_deg=30, yaw_deg=-90).run(3.5)
    assert bool(pilot.inbox["DISTANCE_SENSOR"]) == (firmware == "px4")
    assert pilot.stream("DISTANCE_SENSOR", 10) == 0
    pilot.run(0.5)
    readings = {m.orientation: m.current_distance for m in pilot.inbox["DISTANCE_SENSOR"]}
    slant = 100 / math.cos(math.radians(30))
    assert readings == {2: round(6 * slant), 25: round((5 + 0.45 * 0.25) * slant), 24: 1200, 6: 1501}


def test_noise_dropouts_and_the_loss_of_range_data():
    faults = {"noise_m": 0.1, "dropout": 0.3, "rate_hz": 10}
    sensors = [{"kind": "scanner"} | faults, {"kind": "beam"} | faults]
    loss = {"kind": "range_loss", "duration_s": 1}
    pilot = held(Pilot(obstacle=[WALL], range_sensor=sensors, event=[loss]), 5)
    pilot.silence()
    pilot.run(15)
    scans = np.array([m.distances for m in pilot.inbox["OBSTACLE_DISTANCE"]])
    assert np.mean(scans == 65535) == pytest.approx(0.3, abs=0.02)
    beam_cm = [m.current_distance for m in pilot.inbox["DISTANCE_SENSOR"]]
    assert len(beam_cm) == pytest.approx(105, abs=15)
    assert (np.mean(beam_cm), np.std(beam_cm)) == pytest.approx((600, 10), abs=3)
    pilot.sim.start_mission()
    pilot.run(0.2)
    for expected in (False, True):
        pilot.inbox.clear()
        pilot.run(0.7)
        assert bool(pilot.inbox["OBSTACLE_DISTANCE"]) == bool(pilot.inbox["DISTANCE_SENSOR"]) == expected
