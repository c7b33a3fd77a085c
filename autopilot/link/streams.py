"""Asks for the telemetry that we need, measures what comes, and asks again when it drops."""

from collections import Counter

from autopilot.firmware import Firmware
from autopilot.link.frame_query import FrameQuery
from autopilot.link.motor_streams import MOTOR_HZ, MotorStreams
from autopilot.mavlink import Message, command, mavlink

FAST_HZ = {
    mavlink.MAVLINK_MSG_ID_HIGHRES_IMU: 50.0,
    mavlink.MAVLINK_MSG_ID_ATTITUDE_QUATERNION: 50.0,
    mavlink.MAVLINK_MSG_ID_ATTITUDE_TARGET: 25.0,  # the learned loop knows its own commands
    # Out of step with our tick, so that some arrive just before one and show the link's least delay.
    mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED: 27.0,
}
SLOW_HZ = {mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: 4.0}
BACKGROUND_HZ = 0.5
# Where the vehicle has them.
OPTIONAL_HZ = {
    mavlink.MAVLINK_MSG_ID_RC_CHANNELS: BACKGROUND_HZ,
    mavlink.MAVLINK_MSG_ID_BATTERY_STATUS: BACKGROUND_HZ,
    mavlink.MAVLINK_MSG_ID_SERVO_OUTPUT_RAW: BACKGROUND_HZ,
    mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: BACKGROUND_HZ,
    mavlink.MAVLINK_MSG_ID_GPS_RAW_INT: BACKGROUND_HZ,
    mavlink.MAVLINK_MSG_ID_VIBRATION: 1.0,  # for its count of clipping
    mavlink.MAVLINK_MSG_ID_OBSTACLE_DISTANCE: 10.0,
    mavlink.MAVLINK_MSG_ID_DISTANCE_SENSOR: 10.0,
}

THIN_HZ = 10.0  # the most of any stream on a slow link: about half of 57600 baud in all
MIN_FAST_BAUD = 230400
MAX_FAST_DELAY_S = 0.3  # more than this means that messages are queueing
MIN_SHARE = 0.6  # of the rate asked for
MEASURE_S = 2.0
MAX_SHORTFALLS = 4  # measurements in a row, before we take the link to be slow


class Streams:
    def __init__(self, firmware: Firmware, counts: dict[type, int], baud: int | None) -> None:
        self.thin = baud is not None and baud < MIN_FAST_BAUD
        self.rates_hz: dict[str, float] = {}
        self.shortfall: str | None = "telemetry rates have not been measured yet"
        self._firmware = firmware
        self._counts = counts
        self._counted = Counter(counts)
        self._counted_s: float | None = None
        self._shortfalls = 0
        self._silences: Counter[int] = Counter()  # measurements in a row
        self._asked_hz: dict[int, float] = {}
        self._frame, self._motors = FrameQuery(firmware), MotorStreams(baud)

    def review(self, now_s: float, delay_s: float) -> list[Message]:
        """The requests that are due."""
        questions = self._frame.review(now_s)
        if self._counted_s is None:
            self._counted_s = now_s
        elif now_s - self._counted_s >= MEASURE_S:
            self._measure(now_s - self._counted_s, delay_s)
            self._review_motors(now_s)
            self._counted, self._counted_s = Counter(self._counts), now_s
        else:
            return questions
        wanted_hz = dict.fromkeys(self._firmware.busy_streams, BACKGROUND_HZ)
        wanted_hz |= OPTIONAL_HZ | self._needed_hz()
        due = {
            number: rate for number, rate in reversed(wanted_hz.items()) if self._asked_hz.get(number) != rate
        }
        self._asked_hz |= due
        return questions + [
            command(
                self._firmware.address, mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, number, round(1e6 / rate_hz)
            )
            for number, rate_hz in due.items()
        ]

    def _needed_hz(self) -> dict[int, float]:
        needed_hz = self._firmware.streams_hz() | SLOW_HZ | FAST_HZ
        needed_hz[self._imu()] = FAST_HZ[mavlink.MAVLINK_MSG_ID_HIGHRES_IMU]
        if self._motors.are_wanted:
            needed_hz |= MOTOR_HZ
        return {number: min(rate, THIN_HZ) if self.thin else rate for number, rate in needed_hz.items()}

    def _measure(self, span_s: float, delay_s: float) -> None:
        got_hz = {kind: count / span_s for kind, count in (Counter(self._counts) - self._counted).items()}
        self.rates_hz = {kind.msgname: rate_hz for kind, rate_hz in got_hz.items()}  # type: ignore[attr-defined]
        needed_hz, short = self._needed_hz(), {}
        for number, asked_hz in list(self._asked_hz.items()):
            rate_hz = got_hz.get(mavlink.mavlink_map[number], 0.0)
            least_hz = 0.0 if number in self._firmware.sent_on_change else MIN_SHARE * asked_hz
            too_slow = number in needed_hz and rate_hz <= least_hz
            self._silences[number] = 0 if rate_hz else self._silences[number] + 1
            # The vehicle may not have it, so ask ever more rarely: after 1, 2, 4, 8... silences.
            is_lacking = self._silences[number].bit_count() == 1
            is_per_sensor = number == mavlink.MAVLINK_MSG_ID_DISTANCE_SENSOR
            if too_slow or is_lacking or (MIN_SHARE * rate_hz > asked_hz + 1.0 and not is_per_sensor):
                del self._asked_hz[number]  # the request was lost, or someone else overrode it
            if too_slow and number in self._essential():
                short[mavlink.mavlink_map[number].msgname] = rate_hz

        # A crowded link slows the streams. One that is absent has another cause.
        crowded = delay_s > MAX_FAST_DELAY_S or (short and all(short.values()))
        self._shortfalls = self._shortfalls + 1 if crowded else 0
        self.thin = self.thin or self._shortfalls >= MAX_SHORTFALLS
        slowed = ", ".join(f"{name} at {rate_hz:.0f} Hz" for name, rate_hz in short.items())
        if self.thin:
            self.shortfall = "the link is too slow, or someone else keeps setting its rates"
        else:
            self.shortfall = f"too little telemetry: {slowed}" if short else None

    def _review_motors(self, now_s: float) -> None:
        imu_hz = self.rates_hz.get(mavlink.mavlink_map[self._imu()].msgname, 0.0)
        has_room = self._frame.knows_layout and not (self.shortfall or self._shortfalls)
        self._motors.review(now_s, has_room, min(imu_hz, FAST_HZ[mavlink.MAVLINK_MSG_ID_HIGHRES_IMU]))

    def _imu(self) -> int:
        """ArduCopter has HIGHRES_IMU only from 4.6, and on its larger boards."""
        absent = self.rates_hz and mavlink.MAVLink_highres_imu_message not in self._counts
        return mavlink.MAVLINK_MSG_ID_SCALED_IMU if absent else mavlink.MAVLINK_MSG_ID_HIGHRES_IMU

    def _essential(self) -> tuple[int, ...]:
        """Not ATTITUDE_TARGET, which PX4 sends only while a controller updates it."""
        always = (self._imu(), mavlink.MAVLINK_MSG_ID_ATTITUDE_QUATERNION)
        # ArduCopter sends no position until it has one, which is no fault of the link.
        has_position = mavlink.MAVLink_local_position_ned_message in self._counts
        return always + (mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED,) * has_position
