from contextlib import nullcontext

import numpy as np
import pytest
from matplotlib.path import Path as Polygon

from autopilot.errors import BadInput
from autopilot.mission.paths import load_path
from autopilot.mission.plan import check_route, plan_flight
from autopilot.mission.plane import Anchor
from autopilot.mission.site import Site, load_site
from autopilot.mission.space import Space, Zone

L_SHAPE = [(-5, -5), (-5, 20), (5, 20), (5, 5), (20, 5), (20, -5)]
WALL = {"box_min": (3, -1, 0), "box_max": (3.1, 1, 8)}


def test_the_fence_agrees_with_an_independent_polygon_test():
    space, polygon = Site(fence={"polygon": L_SHAPE}).space(), Polygon([*L_SHAPE, L_SHAPE[0]])
    around = 0.5 * np.column_stack((np.cos(angles := np.linspace(0, 7, 200)), np.sin(angles)))
    points = np.random.default_rng(0).uniform(-8, 23, (400, 2))
    allowed = [space.objection(np.array([(*point, 5.0)])) is None for point in points]
    assert allowed == [bool(polygon.contains_points(point + around).all()) for point in points]


@pytest.mark.parametrize(
    ("site", "corners", "cause"),
    [
        ({}, [(0, 0, 5), (40, 40, 5)], "without a fence the limit is 50 m"),
        ({}, [(0, 0, 0), (0, 0, 31)], "the ceiling is at 30 m"),
        ({"fence": {"polygon": L_SHAPE}}, [(0, 15, 5), (15, 0, 5)], "meets the fence"),
        ({"obstacle": [WALL]}, [(0, 0, 5), (30, 0, 5)], "meets an obstacle at north 3"),
    ],
)
def test_a_route_is_refused_with_its_cause(site, corners, cause):
    with pytest.raises(BadInput, match=cause):
        check_route(Site(**site), "the route", *corners)


def test_a_route_may_go_right_up_to_the_cautious_radius():
    angles = np.linspace(0, 7, 500)
    check_route(
        Site(), "the route", np.column_stack((49.99 * np.cos(angles), 49.99 * np.sin(angles), angles))
    )


@pytest.mark.parametrize(
    ("site", "cause"),
    [
        ({"obstacle": [WALL]}, None),
        ({"obstacle": [{"box_min": (3, -60, 0), "box_max": (4, 60, 40)}]}, "the way to the start of"),
        ({"obstacle": [{"box_min": (7, 2, 0), "box_max": (9, 3, 9)}]}, "behind.csv meets an obstacle"),
        ({"obstacle": [WALL], "landing": {"spot": (3, 0)}}, "the landing meets an obstacle"),
        ({"fence": {"polygon_deg": L_SHAPE}, "landing": {"spot_deg": (47, 8)}}, None),
    ],
)
def test_a_flight_may_start_with_a_detour_and_ends_at_home(tmp_path, site, cause):
    (path := tmp_path / "behind.csv").write_text("t,north,east,up\n0,8,0,5\n4,8,5,5\n")
    with pytest.raises(BadInput, match=cause) if cause else nullcontext():
        _, _, land = plan_flight(load_path(path), Site(**site), True)
        assert land.home


@pytest.mark.parametrize("stay_inside", [True, False])
def test_a_tightened_zone_forbids_its_margin_and_little_more(stay_inside):
    random, counts = np.random.default_rng(0), set()
    for corners in range(3, 25):
        angles = (np.arange(corners) + random.uniform(0, 0.4, corners)) * 2 * np.pi / corners
        outline = random.uniform(3, 20, corners) * np.exp(1j * angles * (-1) ** corners)
        corners_m = np.column_stack((outline.real, outline.imag))
        zones = Zone(np.vstack((corners_m, corners_m[:1])), stay_inside).tightened(1.0)
        points = random.uniform(-23, 23, (1000, 2))
        edge = np.linspace(outline, np.roll(outline, 1), 40).ravel()
        room_m = abs(points @ [[1], [1j]] - edge).min(axis=1)
        room_m[Polygon(corners_m).contains_points(points) != stay_inside] = 0
        barred = Space(tuple(zones), np.zeros((0, 2, 3)), 30, 8, 1).trespasses(points).any(axis=1)
        assert barred[room_m < 1].all()
        assert not barred[room_m > 1.5].any()
        counts.add(len(zones) == 1)
    assert counts == {True, False}  # moved edges, and strips where it is too narrow for that


def test_degrees_become_metres_across_the_date_line():
    points_m = Anchor((60.0, 179.9995), (1.0, 2.0)).to_plane([(60.001, -179.9995)])
    assert points_m[0] == pytest.approx((1 + 111.195, 2 + 55.597), abs=0.01)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[fence]\nceiling = 20", "fence.ceiling: unknown key"),
        ("[fence]\nceiling_m = nan", "fence.ceiling_m: "),
        ("[fence]\npolygon = [[0, 0], [1, 1]]", "at least 3"),
        ("[[obstacle]]\nbox_min = [1, 1, 1]\nbox_max = [0, 2, 2]", "obstacle.1: box_min must be below"),
        ("[[obstacle]]\ncorners_deg = [[47, 8]]", "obstacle.1: give either box_min and box_max, or"),
        ("[landing]\nspot_deg = [122.1, 37.4]", "landing.spot_deg.1: .* 90"),
        ("[landing]\nspot = [0, 0]\nspot_deg = [47, 8]", "landing: give spot or spot_deg, not both"),
        ("\n", "empty file"),
        ("[fence]\npolygon = [[-9, -9], [-9, 9], [50, -9], [50, 9]]", "sides after corners 2 and 4 cross"),
        ("[fence]\npolygon_deg = [[47, 8], [47.0001, 8.0001], [47, 8.0001], [47.0001, 8]]", "1 and 3 cross"),
        ("[fence]\npolygon = [[47.397, 8.544], [47.397, 8.546], [47.398, 8.546]]", "call it polygon_deg"),
        ("[[obstacle]]\nbox_min = [47.398, 8.545, 0]\nbox_max = [47.399, 8.546, 9]", "1: .* like degrees"),
        ("[fence]\nceiling_m = 12,5", r"line 2, column 15\), at ','"),
        pytest.param("a = " + "1" * 5000, "not valid TOML", id="digits"),
        pytest.param("a" + ". 'a'.a" * 16 + " = 1", "limit of 32 parts", id="deep"),
        ("[fence", "not valid TOML"),
        pytest.param("#" * (2 << 20), "larger than the limit", id="huge"),
    ],
)
def test_a_bad_site_file_names_its_fault(tmp_path, text, cause):
    (path := tmp_path / "site.toml").write_text(text)
    with pytest.raises(BadInput, match=cause):
        load_site(path)


def test_a_fence_may_be_closed_and_touch_itself(tmp_path):
    keyhole = [[-9, -9], [-9, 9], [9, 9], [5, 5], [3, 5], [5, 3], [5, 5], [9, 9], [9, -9], [-9, -9]]
    (path := tmp_path / "site.toml").write_text(f"[fence]\npolygon = {keyhole}")
    assert len(load_site(path).fence.polygon) == len(keyhole)


def test_a_site_file_from_windows(tmp_path):
    (path := tmp_path / "site.toml").write_bytes(b"\xef\xbb\xbf[fence]\r\nceiling_m = 12 # H\xf6he\r\n")
    assert load_site(path).fence.ceiling_m == 12
