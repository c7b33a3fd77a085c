"""PX4 issue 27622: no setpoint with a wrong mask or an unbounded thrust may leave, whatever made it."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autopilot.link.codec import Codec
from autopilot.link.connection import Connection
from autopilot.link.transport import Endpoint
from autopilot.mavlink import command, mavlink
from autopilot.mission.requests import Settings
from kernels.geometry import from_euler, z_axis

seeded = settings(max_examples=400, derandomize=True, deadline=None, database=None)


def usually(plausible):
    return st.one_of(plausible, plausible, plausible, plausible, plausible, st.floats())


ANGLES = st.floats(-1.5, 1.5)
QUATERNIONS = st.one_of(st.builds(from_euler, ANGLES, ANGLES, ANGLES), st.tuples(*[usually(ANGLES)] * 4))


def on_the_wire(message, **options):
    """What the supervisor's connection would write."""
    written = []
    with Connection(Endpoint("udpin", "127.0.0.1", 0), Settings(**options), None) as connection:
        connection.write = written.append
        connection.send([message])
    return Codec().decode(written[0])


def attitude(mask=7, q=(1, 0, 0, 0), rates=(0, 0, 0), thrust=0.5):
    return mavlink.MAVLink_set_attitude_target_message(0, 1, 1, mask, q, *rates, thrust)


def position(mask=2048, frame=1, values=(0,) * 10):
    return mavlink.MAVLink_set_position_target_local_ned_message(0, 1, 1, frame, mask, *values, 0)


@seeded
@given(
    st.just(7) | st.integers(0, 255),
    QUATERNIONS,
    st.just((0, 0, 0)) | st.tuples(*[st.floats()] * 3),
    usually(ANGLES),
)
def test_every_attitude_that_passes_is_safe(mask, q, rates, thrust):
    for sent in on_the_wire(attitude(mask, q, rates, thrust)):
        assert sent.type_mask == 7
        assert abs(np.dot(sent.q, sent.q) - 1) < 1e-3
        assert z_axis(tuple(sent.q))[2] > math.cos(math.radians(60))
        assert 0 < sent.thrust <= 1
        assert (sent.body_roll_rate, sent.body_pitch_rate, sent.body_yaw_rate) == (0, 0, 0)


@seeded
@given(
    st.just(2048) | st.integers(0, 4095),
    st.sampled_from([1, 1, 1, 7, 8]),
    st.tuples(*[usually(st.floats(-6, 6))] * 10),
)
def test_every_position_that_passes_is_safe(mask, frame, values):
    for sent in on_the_wire(position(mask, frame, values)):
        assert (sent.type_mask & 0b10_0011_1111, sent.coordinate_frame) == (0, 1)
        assert np.isfinite([getattr(sent, name) for name in sent.fieldnames]).all()
        assert math.hypot(sent.vx, sent.vy, sent.vz) < 41
        assert math.hypot(sent.afx, sent.afy, sent.afz) < 31


@pytest.mark.parametrize(
    "message", [attitude(), position(), command((1, 1), mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1)]
)
def test_what_flies_passes_unless_we_only_watch(message):
    assert on_the_wire(message)
    assert not on_the_wire(message, watch_only=True)


@pytest.mark.parametrize(
    "message",
    [
        attitude(mask=7 | 64),
        mavlink.MAVLink_param_set_message(1, 1, b"COM_OF_LOSS_T", 9.0, 9),
        command((1, 1), mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 0, 21196),
        command((1, 1), mavlink.MAV_CMD_DO_FLIGHTTERMINATION, 1),
    ],
)
def test_what_flying_never_needs_is_refused(message):
    assert not on_the_wire(message)


def test_only_a_cockpit_may_disarm_by_force_and_nothing_may_arm_so():
    disarm, arm = (command((1, 1), mavlink.MAV_CMD_COMPONENT_ARM_DISARM, armed, 21196) for armed in (0, 1))
    assert on_the_wire(disarm, pilot_timeout_s=60)
    assert not on_the_wire(arm, pilot_timeout_s=60)
    assert not on_the_wire(disarm, pilot_timeout_s=60, watch_only=True)
