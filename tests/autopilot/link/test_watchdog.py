"""PX4 issue 18242: when the loop stops, we ask for a holding mode ourselves."""

import pytest

from autopilot.firmware import px4
from autopilot.link.codec import Codec
from autopilot.link.watchdog import Watchdog
from autopilot.mavlink import mavlink
from autopilot.telemetry.vehicle import Vehicle

POSITION_MODE = 3 << 16


def from_vehicle(message):
    return Codec().decode(message.pack(mavlink.MAVLink(None, 1, 1)))[0]


def heartbeat(mode):
    return from_vehicle(mavlink.MAVLink_heartbeat_message(2, 12, 128, mode, 4, 3))


def result(value):
    return from_vehicle(mavlink.MAVLink_command_ack_message(mavlink.MAV_CMD_DO_SET_MODE, value))


def modes_asked(news=(), in_control=True, must_land=False):
    """The loop's last report is at 0. `news` has the hundredth of a second at which each message comes."""
    watchdog = Watchdog(Vehicle(heartbeat(px4.OFFBOARD)), must_land)
    watchdog.feed(0.0, in_control)
    asked = []
    for step in range(1600 if must_land else 400):
        for message in [message for when, message in news if when == step]:
            watchdog.hear(message)
        sets = [m for m in watchdog.review(step / 100) if m.command == mavlink.MAV_CMD_DO_SET_MODE]
        asked += [(step, int(m.param2) << 16 | int(m.param3) << 24) for m in sets]
    assert not watchdog.busy
    return asked


def test_it_asks_for_hold_as_soon_as_the_mode_is_confirmed_to_be_ours():
    assert modes_asked([(23, heartbeat(px4.OFFBOARD)), (26, heartbeat(px4.HOLD))]) == [(23, px4.HOLD)]


def test_unanswered_it_asks_in_time_and_insists_for_a_while():
    asked = modes_asked()
    assert asked[0][0] <= 31
    assert 20 < len(asked) < 31


@pytest.mark.parametrize("when", [5, 19, 29])
def test_a_pilot_who_takes_over_just_before_it_fires_is_left_alone(when):
    assert not modes_asked([(when, heartbeat(POSITION_MODE))])


def test_it_does_nothing_unless_we_hold_control():
    assert not modes_asked(in_control=False)


def test_once_accepted_it_does_not_ask_again():
    assert len(modes_asked([(33, result(mavlink.MAV_RESULT_ACCEPTED))])) == 1


def test_for_a_pilot_with_no_transmitter_it_goes_on_to_land_unless_someone_has_taken_over():
    held = [(23, heartbeat(px4.OFFBOARD)), (26, heartbeat(px4.HOLD))]
    asked = modes_asked([*held, (1225, heartbeat(px4.LAND))], must_land=True)
    assert [mode for _, mode in asked] == [px4.HOLD, px4.LAND]
    assert asked[1][0] >= 1200
    assert modes_asked([*held, (500, heartbeat(POSITION_MODE))], must_land=True) == [(23, px4.HOLD)]


def test_if_hold_is_refused_it_asks_for_land():
    news = [(33, result(0)), (35, result(mavlink.MAV_RESULT_TEMPORARILY_REJECTED)), (38, heartbeat(px4.LAND))]
    assert [mode for _, mode in modes_asked(news)] == [px4.HOLD, px4.LAND]
