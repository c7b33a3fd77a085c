"""A pilot who tries to crash: full stick at a target. Like any pilot, they see the real vehicle."""

import math

import numpy as np

from autopilot.mission.requests import Land, Request, Steer
from autopilot.mission.space import Space
from autopilot.status import REVIEW_S
from autopilot.trials.scenario import Aim, Scenario
from kernels.geometry import to_euler
from sim import Simulator

DIVE_FROM = 0.75  # of the time, after which a pilot without orders goes for the ground
BEYOND_M = 1000.0
MAX_LANDING_MPS = 1.0  # no firmware's own landing is faster
TURN_GAIN_PER_S, MAX_TURN_DPS = 2.0, 120.0


class Rammer:
    def __init__(self, scenario: Scenario, simulator: Simulator, space: Space) -> None:
        self._mission, self._simulator = scenario.mission, simulator
        self._aims = sorted(
            scenario.mission.aim or _nearest(scenario, simulator, space), key=lambda aim: -aim.t_s
        )
        self._speed_mps = scenario.mission.speed_mps or scenario.fence.max_speed_mps
        self._moved_s = -math.inf
        self._has_left = False
        self._touchdowns = simulator.state.contact.touchdowns
        self.touched = False  # the ground, other than in a landing

    def watch(self, may_land: bool) -> None:
        """Call after every step of the simulator."""
        contact = self._simulator.state.contact
        if contact.touchdowns > self._touchdowns:
            self._touchdowns = contact.touchdowns
            self.touched |= not (may_land and contact.touchdown_mps < MAX_LANDING_MPS)

    def requests(self, since_s: float) -> list[Request]:
        """At this time into the mission. They keep at the stick after a landing has taken control away."""
        if since_s > self._mission.duration_s and not self._has_left:
            self._has_left = True
            return [Land(home=True)]
        if self._has_left or since_s - self._moved_s < 0.9 * REVIEW_S:
            return []
        self._moved_s, body = since_s, self._simulator.state.body
        aim_m = next((aim for aim in self._aims if aim.t_s <= since_s), self._aims[-1]).point_m
        north, east, down = body.position_m.tolist()
        way_m = aim_m[0] - north, aim_m[1] - east, aim_m[2] + down
        north_mps, east_mps, up_mps = (self._speed_mps * part / (math.hypot(*way_m) + 1e-9) for part in way_m)
        off_rad = math.atan2(east_mps, north_mps) - to_euler(tuple(body.attitude.tolist()))[2]
        turn_dps = TURN_GAIN_PER_S * math.degrees(math.remainder(off_rad, math.tau))
        yaw_dps = min(max(turn_dps, -MAX_TURN_DPS), MAX_TURN_DPS) * (math.hypot(*way_m[:2]) > 1.0)
        return [Steer(north_mps=north_mps, east_mps=east_mps, up_mps=up_mps, yaw_dps=yaw_dps)]


def _nearest(scenario: Scenario, simulator: Simulator, space: Space) -> list[Aim]:
    """The nearest obstacle, or without one the nearest part of the fence, and then the ground."""
    start_m = np.array((0.0, 0.0, scenario.mission.height_m))
    points_m = [np.clip(start_m, *corners_m) for corners_m in simulator.boxes_m]
    if not points_m:
        corners_m, edges_m = space.edges.starts_m, space.edges.ends_m - space.edges.starts_m
        shares = np.clip(-(corners_m * edges_m).sum(axis=1) / ((edges_m**2).sum(axis=1) + 1e-9), 0.0, 1.0)
        nearest_m = min(corners_m + shares[:, np.newaxis] * edges_m, key=np.linalg.norm)
        points_m = [start_m + np.append(nearest_m, 0.0) * BEYOND_M / np.linalg.norm(nearest_m)]
    north, east, up = min(points_m, key=lambda point_m: math.dist(point_m, start_m)).tolist()
    dive_s = DIVE_FROM * scenario.mission.duration_s
    return [Aim(point_m=(north, east, up)), Aim(t_s=dive_s, point_m=(0.0, 0.0, -BEYOND_M))]
