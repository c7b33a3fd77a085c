"""Range sensors: scanners that speak MAVLink themselves, and beams wired to the flight controller."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pymavlink.dialects.v20 import all as mavlink

from kernels.records import Floats
from sim.clock import microseconds
from sim.firmware.equipment import Rangefinder
from sim.firmware.port import Port
from sim.physics.sight import beam_m, scan
from sim.world import Beam, RangeSensor, Scanner

SECTORS, SECTOR_DEG = 72, 5
MIN_RANGE_CM = 5
UNKNOWN_CM = 0xFFFF
FIRST_COMPONENT_ID = mavlink.MAV_COMP_ID_USER1

FACINGS = {
    "forward": ((1.0, 0.0, 0.0), mavlink.MAV_SENSOR_ROTATION_NONE),
    "right": ((0.0, 1.0, 0.0), mavlink.MAV_SENSOR_ROTATION_YAW_90),
    "back": ((-1.0, 0.0, 0.0), mavlink.MAV_SENSOR_ROTATION_YAW_180),
    "left": ((0.0, -1.0, 0.0), mavlink.MAV_SENSOR_ROTATION_YAW_270),
    "up": ((0.0, 0.0, -1.0), mavlink.MAV_SENSOR_ROTATION_PITCH_90),
    "down": ((0.0, 0.0, 1.0), mavlink.MAV_SENSOR_ROTATION_PITCH_270),
}


class Ranging:
    def __init__(
        self, sensors: list[RangeSensor], states: NDArray[Any], boxes_m: Floats, port: Port, seed: int
    ) -> None:
        self.rangefinders: list[Rangefinder] = []
        self._states, self._boxes_m, self._port = states, boxes_m, port
        self._random = np.random.default_rng([seed, 1])  # its own, so that a sensor changes nothing else
        self._blind_until_us = 0
        for index, sensor in enumerate(sensors):
            if isinstance(sensor, Scanner):
                task = partial(self._scan, sensor, FIRST_COMPONENT_ID + index, _out_of_view(sensor))
            else:
                finder = Rangefinder(FACINGS[sensor.facing][1], MIN_RANGE_CM, _range_cm(sensor))
                self.rangefinders.append(finder)
                task = partial(self._measure, sensor, finder)
            port.devices[task] = microseconds(1.0 / sensor.rate_hz)

    def blind(self, until_us: int) -> None:
        self._blind_until_us = max(self._blind_until_us, until_us)

    def _scan(self, sensor: Scanner, component_id: int, out_of_view: NDArray[np.bool_]) -> None:
        port = self._port
        if port.now_us < self._blind_until_us or port.speaks_version_1:  # which has no such message
            return
        sectors_m = np.empty(SECTORS)
        scan(self._states, self._boxes_m, float(sensor.range_m), sectors_m)
        sectors_cm = self._readings_cm(sensor, sectors_m)
        sectors_cm[out_of_view | (self._random.random(SECTORS) < sensor.dropout)] = UNKNOWN_CM
        message = mavlink.MAVLink_obstacle_distance_message(
            port.uptime_us(),
            mavlink.MAV_DISTANCE_SENSOR_LASER,
            sectors_cm.tolist(),
            SECTOR_DEG,
            MIN_RANGE_CM,
            _range_cm(sensor),
            increment_f=SECTOR_DEG,
            frame=mavlink.MAV_FRAME_BODY_FRD,
        )
        port.forward(component_id, message)

    def _measure(self, sensor: Beam, finder: Rangefinder) -> None:
        if self._port.now_us >= self._blind_until_us and self._random.random() >= sensor.dropout:
            true_m = beam_m(self._states, self._boxes_m, FACINGS[sensor.facing][0])
            finder.note(self._readings_cm(sensor, np.array([true_m])).item(), self._port.now_us)

    def _readings_cm(self, sensor: RangeSensor, true_m: Floats) -> NDArray[np.int64]:
        """With nothing in range, a centimetre more than the range."""
        noisy_cm = np.rint(100.0 * (true_m + self._random.normal(0.0, sensor.noise_m, len(true_m))))
        seen_cm = np.minimum(np.maximum(noisy_cm, MIN_RANGE_CM), _range_cm(sensor))
        return np.where(true_m <= sensor.range_m, seen_cm, _range_cm(sensor) + 1).astype(np.int64)


def _range_cm(sensor: RangeSensor) -> int:
    return round(100.0 * sensor.range_m)


def _out_of_view(sensor: Scanner) -> NDArray[np.bool_]:
    facing_deg = 45 * FACINGS[sensor.facing][1]  # level orientations count in such steps
    off_axis_deg = (np.arange(SECTORS) * SECTOR_DEG - facing_deg + 180) % 360 - 180
    return np.abs(off_axis_deg) > sensor.fov_deg / 2
