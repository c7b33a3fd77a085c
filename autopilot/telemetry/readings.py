"""Readings: what every source of telemetry, live or logged, is reduced to before it is aligned.

A reading is a row of `READING_WIDTH` floats: its kind, its vehicle time, then that kind's values.
"""

READING_WIDTH = 9

IMU = 0  # specific force x, y, z in m/s2; body rates in rad/s
ATTITUDE = 1  # quaternion; body rates in rad/s
POSITION = 2  # north, east, down in m; velocity in m/s; whether it is too coarse to show resets
# 0 to 1; whether it holds until the next; whether angle boost, and what filter in s, is still to be applied
THROTTLE = 3
TILT_COMMAND = 4  # the quaternion given to the attitude loop; whether it holds until the next
STATUS = 5  # whether it is airborne; whether it is disarmed; whether its position is good
CLIPPING = 6  # the accelerometer has met the end of its range since the last report
# From 0 to 1, by motor number: the commands of the first OUTPUTS_PER_READING motors, and of the rest.
OUTPUTS, MORE_OUTPUTS = 7, 8
ROTOR = 9  # how many there are, or 0 if that is unknown; which this is, from 0; forward; right; spin

OUTPUTS_PER_READING = READING_WIDTH - 2
