"""A ground station's telemetry log, through the decoder that flies."""

from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from autopilot.errors import BadInput
from autopilot.mavlink import Message, mavlink
from autopilot.telemetry.decoder import Decoder
from autopilot.telemetry.logs.log import Log, count_motors, density_ratio_at
from autopilot.telemetry.logs.series import Series, tidy
from autopilot.telemetry.readings import CLIPPING, POSITION, READING_WIDTH, STATUS
from autopilot.telemetry.tlog import read_tlog
from autopilot.telemetry.vehicle import Vehicle
from kernels.records import Floats

BATCH_S = 0.02  # of log time, as a live tick
PINS = [f"servo{pin}_raw" for pin in range(1, 17)]
UNKNOWN_MV = 0xFFFF


class Listener:
    """Keeps the decoder's readings, and what a flight has no use for."""

    def __init__(self) -> None:
        decoder = self.decoder = Decoder()
        self.reboots_s: list[float] = []
        self._readings, self._status, self._outputs = array("d"), array("d"), array("d")
        self._voltage, self._vibration, self._heights, self._altitudes = (
            array("d"),
            array("d"),
            array("d"),
            array("d"),
        )
        self._handlers = dict(decoder.handlers)
        decoder.handlers |= {
            mavlink.MAVLink_servo_output_raw_message: self._on_outputs,
            mavlink.MAVLink_sys_status_message: lambda m: self._note_voltage(m.voltage_battery),
            mavlink.MAVLink_battery_status_message: self._on_battery,
            mavlink.MAVLink_vibration_message: self._on_vibration,
            mavlink.MAVLink_vfr_hud_message: self._on_hud,
            mavlink.MAVLink_gps_raw_int_message: self._on_fix,
        }

    @property
    def message_ids(self) -> set[int]:
        """Those that are worth decoding."""
        anyone = Vehicle(mavlink.MAVLink_heartbeat_message(0, mavlink.MAV_AUTOPILOT_PX4, 0, 0, 0, 3))
        kinds: tuple[Message, ...] = (
            *self.decoder.handlers,
            *anyone.handlers,
            mavlink.MAVLink_set_attitude_target_message,
        )
        return {kind.id for kind in kinds}

    def hear(self, log_s: float, messages: list[Message]) -> None:
        clock = self.decoder.clock
        readings = self.decoder.decode(log_s, messages)
        self._readings.frombytes(readings.tobytes())
        if len(readings) and readings[-1, 0] == STATUS:
            self._status.extend((max(clock.newest_s, 0.0), readings[-1, 2], readings[-1, 4]))
        if clock.reboots > len(self.reboots_s):
            self.reboots_s.append(clock.newest_s)

    def log(self, vehicle: Vehicle) -> Log:
        readings = _table(self._readings, READING_WIDTH)
        streams = {}
        for kind in set(range(CLIPPING + 1)) - {STATUS}:
            rows = readings[readings[:, 0] == kind]
            rows = rows[np.argsort(rows[:, 1], kind="stable")]  # a link may reorder them
            streams[kind] = tidy(rows[:, 1], rows[:, 2:])
        times_s, may_fly, has_velocity = _table(self._status, 3).T
        if not len(streams[POSITION].times_s):
            rows = _table(self._heights, 7)
            streams[POSITION], has_velocity = tidy(rows[:, 0], rows[:, 1:]), np.zeros_like(times_s)
        outputs = _table(self._outputs, 1 + len(PINS))
        return Log(
            vehicle,
            count_motors(vehicle.mav_type),
            streams,
            may_fly=Series(times_s, may_fly),
            has_velocity=Series(times_s, has_velocity),
            outputs=[tidy(outputs[:, 0], outputs[:, 1:])],
            voltage_v=tidy(*_table(self._voltage, 2).T),
            vibration_mps2=tidy(*_table(self._vibration, 2).T),
            density_ratio=density_ratio_at(np.frombuffer(self._altitudes)),
            reboots_s=self.reboots_s,
        )

    def _on_outputs(self, m: Message) -> None:
        if m.port == 0 and (clock := self.decoder.clock).running:
            self._outputs.append(clock.unwrap(m.time_usec * 1e-6))
            self._outputs.extend([getattr(m, pin) for pin in PINS])

    def _on_battery(self, m: Message) -> None:
        if m.id == 0:
            self._note_voltage(sum(cell_mv for cell_mv in m.voltages if cell_mv != UNKNOWN_MV))

    def _note_voltage(self, voltage_mv: int) -> None:
        if voltage_mv not in (0, UNKNOWN_MV):
            self._voltage.extend((self.decoder.clock.newest_s, voltage_mv / 1e3))

    def _on_vibration(self, m: Message) -> None:
        self._handlers[type(m)](m)
        vehicle = self.decoder.vehicle
        if vehicle and vehicle.firmware.name == "ArduCopter":  # PX4 puts other measures in these fields
            size_mps2 = (m.vibration_x**2 + m.vibration_y**2 + m.vibration_z**2) ** 0.5
            self._vibration.extend((self.decoder.clock.newest_s, size_mps2))

    def _on_hud(self, m: Message) -> None:
        self._handlers[type(m)](m)
        self._heights.extend((self.decoder.clock.newest_s, 0.0, 0.0, -m.alt, 0.0, 0.0, -m.climb))

    def _on_fix(self, m: Message) -> None:
        if m.fix_type >= mavlink.GPS_FIX_TYPE_3D_FIX:
            self._altitudes.append(m.alt / 1e3)


def read_ground_station(path: Path) -> Log:
    listener = Listener()
    for log_s, messages in _batches(read_tlog(path, listener.message_ids)):
        is_first = listener.decoder.vehicle is None
        listener.hear(log_s, messages)
        if is_first and listener.decoder.vehicle:
            count_motors(listener.decoder.vehicle.mav_type)  # refuses a plane without reading on
    if listener.decoder.vehicle is None:
        raise BadInput("no heartbeat of a PX4 or ArduPilot vehicle")
    return listener.log(listener.decoder.vehicle)


def _table(values: "array[float]", width: int) -> Floats:
    return np.frombuffer(values).reshape(-1, width)


def _batches(entries: Iterator[tuple[float, Message]]) -> Iterator[tuple[float, list[Message]]]:
    batch: list[Message] = []
    start_s = 0.0
    for log_s, message in entries:
        if abs(log_s - start_s) >= BATCH_S:
            yield start_s, batch
            batch, start_s = [], log_s
        batch.append(message)
    yield start_s, batch
