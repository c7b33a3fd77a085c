"""The vehicle's own fence and a geographic site, from the simulator's bytes to a space."""

import numpy as np
import pytest

from autopilot.link.gate import refusal
from autopilot.mavlink import mavlink
from autopilot.mission.vehicle_fence import read_shapes
from sim.firmware.earth import to_global
from tests.autopilot.flying import Flight, all_firmwares, both_firmwares

L_SHAPE = [(-10, -10), (-10, 30), (10, 30), (10, 10), (30, 10), (30, -10)]
FENCE = [
    {"polygon": L_SHAPE},
    {"kind": "exclusion", "centre": (0, 20), "radius_m": 3},
    {"kind": "exclusion", "polygon": [(18, -2), (22, -2), (22, 2), (18, 2)]},
]
MISSION_MESSAGES = (mavlink.MAVLink_mission_request_list_message, mavlink.MAVLink_mission_request_int_message)


def unready(flight):
    return flight.loop.session.unready(0.0) if flight.loop.session else "no vehicle"


def space_of(flight, timeout_s=8):
    flight.until(lambda: unready(flight) is None, timeout_s)
    return flight.loop.session.space(flight.simulator.state.takeoff_point_m)


def edge_m(space, start, direction):
    """How far it is allowed to go."""
    points = np.add(start, np.outer(np.arange(0, 60, 0.02), direction))
    return 0.02 * space.trespasses(points).any(axis=1).argmax()


@both_firmwares
@pytest.mark.parametrize("link", [{}, {"loss": 0.25, "jitter_ms": 100, "duplicate": 0.1, "reorder": 0.1}])
def test_the_stored_fence_bounds_the_space(firmware, link):
    flight = Flight(firmware, plan=False, vehicle_fence=FENCE, link=link)
    space, margin_m = space_of(flight, 40 if link else 6), 2 * (firmware == "ardupilot")
    assert edge_m(space, (0, 0), (-1, 0)) == pytest.approx(10 - margin_m, abs=0.05)
    assert edge_m(space, (0, 0), (1, 0)) == pytest.approx(18 - margin_m, abs=0.05)
    assert 16.7 < edge_m(space, (0, 0), (0, 1)) + margin_m < 17.05
    assert "meets the vehicle's fence" in space.objection(np.array([(15.0, 15.0, 5.0)]))
    assert not any(refusal(message, may_fly=True) for _, message in flight.sent)
    assert link or "vehicle_warning" not in flight.run(6).kinds()


@pytest.mark.parametrize(
    ("firmware", "parameters", "reach_m", "ceiling_m"),
    [
        ("px4", {"GF_MAX_HOR_DIST": 8, "GF_MAX_VER_DIST": 12}, 8, 12),
        ("px4-legacy", {"GF_MAX_HOR_DIST": 8}, 8, 30),
        ("px4", {"GF_MAX_HOR_DIST": 8, "GF_ACTION": 0}, 50, 30),
        ("ardupilot", {"FENCE_RADIUS": 8, "FENCE_ALT_MAX": 12, "FENCE_MARGIN": 1}, 7, 11),
        ("ardupilot", {"FENCE_RADIUS": 8, "FENCE_ALT_MAX": 12, "FENCE_TYPE": 1}, 50, 10),
        ("ardupilot", {"FENCE_ALT_MAX": 12, "FENCE_ENABLE": 0}, 50, 30),
        ("ardupilot", {"FENCE_ENABLE": 0, "FENCE_AUTOENABLE": 3}, 8, 30),
    ],
)
def test_the_parameters_say_what_applies(firmware, parameters, reach_m, ceiling_m):
    space = space_of(Flight(firmware, plan=False, vehicle_fence=FENCE[:1], parameters=parameters))
    assert reach_m - 0.35 < edge_m(space, (0, 0), (-1, 0)) < reach_m + 0.1
    assert space.ceiling_m == ceiling_m


def test_of_a_union_the_largest_part_around_the_vehicle_is_kept():
    discs = [{"radius_m": 6}, {"radius_m": 12}, {"centre": (40, 0), "radius_m": 20}]
    space = space_of(Flight("ardupilot", plan=False, vehicle_fence=discs, parameters={"FENCE_OPTIONS": 2}))
    assert edge_m(space, (0, 0), (1, 0)) == pytest.approx(10, abs=0.1)


def test_a_change_that_nobody_announces_is_found_before_the_next_take_off():
    flight = Flight("ardupilot", plan=False, vehicle_fence=FENCE)
    assert len(space_of(flight).zones) == 5
    del flight.simulator.firmware.equipment.fence[6:]
    flight.simulator.firmware.set_parameters({"FENCE_ALT_MAX": 9})
    space = space_of(flight.run(4))
    assert (len(space.zones), space.ceiling_m) == (3, 7)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (
            lambda vehicle: vehicle.equipment.fence.pop(),
            "cannot be read: the polygon at item 8 lacks corners",
        ),
        (lambda vehicle: vehicle.equipment.fence.extend(vehicle.equipment.fence * 30), "the limit is 300"),
        (
            lambda vehicle: vehicle.handlers.pop(mavlink.MAVLINK_MSG_ID_MISSION_REQUEST_INT),
            "has not been read",
        ),
        (lambda vehicle: vehicle.messages.update({33: lambda: None}) or vehicle.boot(), "no latitude"),
    ],
)
def test_a_fence_that_cannot_be_used_keeps_it_on_the_ground(spoil, reason):
    flight = Flight(plan=False, vehicle_fence=FENCE)
    spoil(flight.simulator.firmware)
    with pytest.raises(AssertionError, match="still waiting"):
        space_of(flight, 9)
    assert reason in unready(flight)


@pytest.mark.parametrize(("command", "size"), [(5001, np.nan), (5001, 1), (5003, 0), (5004, np.inf), (16, 1)])
def test_nonsense_is_not_a_fence(command, size):
    item = mavlink.MAVLink_mission_item_int_message(1, 191, 0, 0, command, 0, 0, size, *[0] * 6, 1)
    with pytest.raises(ValueError, match="item 1"):
        read_shapes([item])


def test_px4_on_mavlink_1_flies_and_says_what_it_cannot_read():
    flight = Flight("px4-legacy", plan=False, vehicle_fence=FENCE)
    flight.wire.codec.version_1 = True
    assert len(space_of(flight).zones) == 1
    assert any("MAVLink 2" in finding.reason for finding in flight.loop.session.findings())


def test_a_watcher_leaves_the_mission_protocol_alone():
    flight = Flight(plan=False, vehicle_fence=FENCE, settings={"watch_only": True}).run(5)
    assert not flight.setpoints(kind=MISSION_MESSAGES)
    fence, mission = (mavlink.MAVLink_mission_request_list_message(1, 1, kind) for kind in (1, 0))
    assert refusal(fence, may_fly=False)
    assert refusal(mission, may_fly=True)
    assert refusal(mavlink.MAVLink_mission_count_message(1, 1, 0, 1), may_fly=True)


def degrees(north_m, east_m):
    return tuple(1e-7 * e7 for e7 in to_global(north_m, east_m, 0)[:2])


@all_firmwares
def test_a_geographic_site_lies_where_the_simulator_has_it(firmware):
    flight = Flight(
        firmware,
        plan=False,
        fence={"polygon_deg": [degrees(*corner) for corner in L_SHAPE]},
        obstacle=[{"corners_deg": [degrees(5, 8), degrees(3, 9)], "height_m": 6}],
        landing={"spot_deg": degrees(-4, 2)},
    )
    space, origin_m = space_of(flight), flight.simulator.state.takeoff_point_m[:2]
    assert space.zones[0].corners_m + origin_m == pytest.approx(np.array(L_SHAPE), abs=0.04)
    assert space.boxes_m[0] + (*origin_m, 0) == pytest.approx(np.array([(3, 8, 0), (5, 9, 6)]), abs=0.04)
    assert space.landing_m + origin_m == pytest.approx((-4, 2), abs=0.04)
    clearance_m = np.hypot(*((3, 8) - origin_m)) - flight.simulator.reach_m
    assert flight.simulator.verdict().min_clearance_m == pytest.approx(clearance_m, abs=0.04)


def test_swapped_coordinates_are_noticed():
    flight = Flight(plan=False, obstacle=[{"corners_deg": [degrees(5, 8)[::-1]], "height_m": 6}])
    flight.until(lambda: "km from it: coordinates go latitude first" in unready(flight), 8)
