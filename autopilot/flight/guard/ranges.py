"""Reads OBSTACLE_DISTANCE and DISTANCE_SENSOR into the guard's sight."""

import math

import numpy as np

from autopilot.flight.guard.detour import Plans
from autopilot.flight.guard.shapes import DOWN, HALF_HEIGHT, RADIUS
from autopilot.flight.guard.sight import FRESH_S, SECTORS, sectors_in_view, see_beam, see_sectors
from autopilot.knowledge.learner import Learner
from autopilot.knowledge.memory import Memories
from autopilot.mavlink import Message, mavlink
from autopilot.telemetry.decoder import Decoder
from kernels.geometry import Vector, to_world
from kernels.jit import kernel
from kernels.records import Floats

UNKNOWN_CM = 0xFFFF
INVALID_QUALITY = 1
USUAL_AGE_S, MAX_AGE_S = 0.05, 0.4  # a stamp that is older than that is on another clock
MIN_SECTOR_DEG = 0.1
ALL_ROUND_SHARE = 0.75
FACINGS: dict[int, Vector] = {
    **{i: (math.cos(i * math.tau / 8), math.sin(i * math.tau / 8), 0.0) for i in range(8)},
    mavlink.MAV_SENSOR_ROTATION_PITCH_90: (0.0, 0.0, -1.0),
    mavlink.MAV_SENSOR_ROTATION_PITCH_270: (0.0, 0.0, 1.0),
}


class Ranges:
    """A sensor counts as fitted from its first message."""

    def __init__(self, plans: Plans, learner: Learner, decoder: Decoder) -> None:
        self.fitted = False  # with one that looks sideways
        self._plans, self._memories, self._clock = plans, learner.memories, decoder.clock
        self._sight = plans[0].sight
        self._sight.seen_s[:] = self._sight.below.seen_s = self._sight.above.seen_s = -math.inf
        decoder.handlers[mavlink.MAVLink_obstacle_distance_message] = self._on_scan
        decoder.handlers[mavlink.MAVLink_distance_sensor_message] = self._on_beam

    @property
    def must_face_ahead(self) -> bool:
        return self.fitted and self._sight.widest < ALL_ROUND_SHARE * SECTORS

    def silent(self, time_s: float) -> str | None:
        return "the range sensor gives no readings" if _is_dark(self._plans, time_s, self.fitted) else None

    def boxes_m(self) -> Floats:
        """What it remembers, in the form of a `Space`'s boxes."""
        posts = self._sight.posts[self._sight.posts[:, RADIUS] > 0.0]
        radius_m, top_m = posts[:, RADIUS, np.newaxis], posts[:, HALF_HEIGHT] - posts[:, DOWN]
        low_m = np.column_stack((posts[:, :DOWN] - radius_m, np.zeros(len(posts))))
        return np.stack((low_m, np.column_stack((posts[:, :DOWN] + radius_m, top_m))), axis=1)

    def _on_scan(self, m: Message) -> None:
        step_deg = m.increment_f or m.increment
        if not (
            self._clock.running and MIN_SECTOR_DEG <= abs(step_deg) <= 360 and abs(m.angle_offset) <= 720
        ):
            return
        self.fitted = True
        distances_cm = np.array(m.distances[: round(360 / abs(step_deg))], float)
        angles_rad = math.radians(m.angle_offset), math.radians(step_deg)
        time_s, is_body_frame = self._time_s(m.time_usec * 1e-6), m.frame == mavlink.MAV_FRAME_BODY_FRD
        _take_scan(
            self._plans,
            self._memories,
            time_s,
            *angles_rad,
            is_body_frame,
            distances_cm,
            m.max_distance / 100,
        )

    def _on_beam(self, m: Message) -> None:
        facing = FACINGS.get(m.orientation)
        if (
            m.orientation == mavlink.MAV_SENSOR_ROTATION_CUSTOM
            and abs(math.hypot(*m.quaternion) - 1.0) < 0.01
        ):
            w, x, y, z = map(float, m.quaternion)  # integers would compile a kernel in flight
            facing = to_world((w, x, y, z), (1.0, 0.0, 0.0))
        if facing is None or not self._clock.running:
            return
        self.fitted |= abs(facing[2]) <= 0.5
        # A reading below the range says nothing: that is also how some sensors report no echo.
        is_valid = (
            m.signal_quality != INVALID_QUALITY and max(m.min_distance, 1) <= m.current_distance < UNKNOWN_CM
        )
        distance_m = m.current_distance / 100 if is_valid else math.nan
        time_s = self._time_s(m.time_boot_ms * 1e-3)
        _take_beam(self._plans, self._memories, time_s, facing, distance_m, m.max_distance / 100)

    def _time_s(self, stamp_s: float) -> float:
        now_s = self._clock.prompt_s
        return stamp_s if -USUAL_AGE_S < now_s - stamp_s < MAX_AGE_S else now_s - USUAL_AGE_S


@kernel
def _take_scan(
    plans: Plans,
    memories: Memories,
    time_s: float,
    first_rad: float,
    step_rad: float,
    is_body_frame: bool,
    distances_cm: Floats,
    range_m: float,
) -> None:
    for i in range(len(distances_cm)):
        distances_cm[i] = math.nan if distances_cm[i] == UNKNOWN_CM else distances_cm[i] / 100.0
    see_sectors(
        plans[0].sight, memories[0].senses, time_s, first_rad, step_rad, is_body_frame, distances_cm, range_m
    )


@kernel
def _take_beam(
    plans: Plans, memories: Memories, time_s: float, facing: Vector, distance_m: float, range_m: float
) -> None:
    see_beam(plans[0].sight, memories[0].senses, time_s, facing, distance_m, range_m)


@kernel
def _is_dark(plans: Plans, time_s: float, looks_sideways: bool) -> bool:
    sight = plans[0].sight
    is_below_dark = sight.below.is_close and time_s - sight.below.seen_s > FRESH_S
    return is_below_dark or (looks_sideways and sectors_in_view(sight, time_s, FRESH_S) == 0)
