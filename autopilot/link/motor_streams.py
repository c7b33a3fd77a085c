"""When to ask for the fast streams that the motors' watch needs: the first to go from a crowded link."""

import math

from autopilot.mavlink import mavlink

MOTOR_HZ = {mavlink.MAVLINK_MSG_ID_SERVO_OUTPUT_RAW: 100.0, mavlink.MAVLINK_MSG_ID_ATTITUDE_QUATERNION: 100.0}
MIN_MOTOR_BAUD = 460800
MIN_KEPT_SHARE = 0.8  # of the accelerometer's rate from before the motors' streams were added
# Before they are tried again. It doubles each time, and fades while the link carries them.
MIN_MOTOR_PAUSE_S, MAX_MOTOR_PAUSE_S, MOTOR_PAUSE_FADE = 4.0, 32.0, 0.9


class MotorStreams:
    def __init__(self, baud: int | None) -> None:
        self.are_wanted = False
        self._from_s = math.inf if baud is not None and baud < MIN_MOTOR_BAUD else -math.inf
        self._pause_s, self._plain_imu_hz = MIN_MOTOR_PAUSE_S, 0.0

    def review(self, now_s: float, has_room: bool, imu_hz: float) -> None:
        """After each measurement of the link."""
        if not self.are_wanted:
            self.are_wanted, self._plain_imu_hz = has_room and now_s >= self._from_s, imu_hz
        elif not has_room or imu_hz < MIN_KEPT_SHARE * self._plain_imu_hz:
            self.are_wanted, self._from_s = False, now_s + self._pause_s
            self._pause_s = min(2.0 * self._pause_s, MAX_MOTOR_PAUSE_S)
        else:
            self._pause_s = max(MOTOR_PAUSE_FADE * self._pause_s, MIN_MOTOR_PAUSE_S)
