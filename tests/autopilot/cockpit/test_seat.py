"""Who may fly, and when. Numbers name the public reports that a test answers."""

import math
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autopilot.cockpit.banner import banner
from autopilot.cockpit.messages import Input, Order, Pair
from autopilot.cockpit.pairing import Doorman, load_secrets
from autopilot.cockpit.seat import Seat, Visitor
from autopilot.errors import BadInput
from autopilot.firmware import Finding, Severity
from autopilot.mission.requests import Hold, Steer, StopMotors, TakeOff
from autopilot.status import Outcome, Phase, Status
from benchmarks.cockpit.page import input_at

FORWARD = (1, 0, 0, 0)
HANDS = [(0, 0, 0), (-0.2, -0.3, -0.3), (0.2, -0.3, -0.3)]
READY = Status(Phase.IDLE, {}, vehicle="PX4", findings=[], charge=0.9)
HOLDING = replace(READY, phase=Phase.HOLDING, armed=True)


class Rig:
    """A seat whose loop keeps reporting `status`, and a paired pilot whose input keeps the `usual` fields."""

    def __init__(self, status=HOLDING, **usual):
        self.now_s, self.status, self.usual, self.sent = 100.0, status, usual, []
        self.seat, self.pilot = Seat(self.sent.append, height_m=5), Visitor(paired=True)
        self.seat.max_speed_mps = 8

    def wait(self, duration_s):
        self.now_s += duration_s
        self.sent.clear()
        if self.status:
            self.seat.hear(self.status, self.now_s)

    def move(self, visitor=None, **changes):
        """Returns the forward speed that is asked for, or None if nothing is."""
        self.wait(0.02)
        said = Input(sequence=0, **input_at(self.now_s, **self.usual | changes))
        self.seat.move(self.now_s, visitor or self.pilot, said)
        return self.sent[-1].forward_mps if self.sent else None

    def order(self, command, visitor=None, age_s=0):
        self.wait(0.02)
        said = Order(kind="order", sequence=0, sent_s=self.now_s - age_s, command=command)
        self.seat.order(self.now_s, visitor or self.pilot, said)
        return [type(request) for request in self.sent]

    def engage(self, visitor=None):
        self.move(visitor)
        self.move(visitor, grip=True)
        return self.move(visitor, grip=True, sticks=FORWARD)

    def needs_a_new_grip(self):
        ignored = [self.move(grip=True, sticks=sticks) for sticks in (FORWARD, (0, 0, 0, 0), FORWARD)]
        return ignored == [None] * 3 and self.engage() == 8

    def told(self):
        return " | ".join(banner(self.now_s, self.seat, self.pilot, read_only=False))


def test_the_grip_gives_control_and_letting_go_brakes_at_once():
    rig = Rig()
    assert rig.move(sticks=FORWARD) is None
    assert rig.engage() == 8
    assert "You have control" in rig.told()
    assert (rig.move(sticks=FORWARD), rig.sent) == (0, [Steer()])
    assert rig.move(sticks=FORWARD) is None


@pytest.mark.parametrize("command", ["hold", "land", "home"])
def test_an_order_is_refused_aloud_once_someone_else_flies(command):
    rig = Rig(replace(READY, armed=True, mode="Position", outcome=Outcome.TAKEN_OVER))
    assert rig.order(command) == [] and "Only a safety pilot" in rig.pilot.notice
    assert "The safety pilot has control | Mode: Position" in rig.told()


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(st.tuples(*[st.floats(-1, 1)] * 4))
def test_no_stick_asks_for_more_than_the_site_allows_or_the_wrong_way(sticks):
    rig = Rig()
    rig.engage()
    rig.move(grip=True, sticks=sticks)
    (steer,) = rig.sent
    assert math.hypot(steer.forward_mps, steer.right_mps) <= 8 + 1e-9
    for stick, asked in zip(sticks, (steer.forward_mps, steer.right_mps, steer.up_mps, steer.yaw_dps)):
        assert stick * asked > 0 if abs(stick) > 0.13 else abs(asked) < 0.5


@pytest.mark.parametrize(
    ("stale", "told"),
    [("read_s", "stopped reporting"), ("video_s", "video has frozen"), ("seen_s", "picture has frozen")],
)
def test_18_packets_that_repeat_what_is_stale_brake_and_a_new_grip_needs_no_restart(stale, told):
    rig = Rig()
    rig.engage()
    frozen_s = rig.now_s
    while rig.move(grip=True, sticks=FORWARD, **{stale: frozen_s}) == 8:
        assert rig.now_s - frozen_s < {"read_s": 0.21, "video_s": 0.36, "seen_s": 0.61}[stale]
    assert rig.sent == [Steer()]
    assert told in rig.told()
    assert rig.needs_a_new_grip()


@pytest.mark.parametrize("change", [{"plugged": 1}, {"device": "gamepad"}])
def test_19_a_new_device_has_no_authority_until_it_is_seen_at_rest_and_then_gripped(change):
    rig = Rig()
    rig.engage()
    rig.usual = change
    extreme = (-1, -1, -1, -1)
    assert [rig.move(grip=grip, sticks=extreme) for grip in (True, False, True, True)] == [
        0,
        None,
        None,
        None,
    ]
    assert "Centre the sticks" in rig.told()
    assert rig.needs_a_new_grip()


def test_19_nor_has_a_page_that_arrives_gripping():
    assert Rig().needs_a_new_grip()


@pytest.mark.parametrize("change", [{"tracked": False}, {"poses_m": [*HANDS[:2], (0.2, -0.3, 0.43)]}])
def test_20_a_guessed_pose_or_a_jump_releases_the_clutch(change):
    rig = Rig(device="headset", poses_m=HANDS)
    rig.engage()
    assert rig.move(grip=True, sticks=FORWARD, poses_m=[*HANDS[:2], (0.2, -0.3, -0.2)]) == 8  # a quick hand
    assert rig.move(grip=True, sticks=FORWARD, **change) == 0
    assert "racking" in rig.told()
    assert rig.needs_a_new_grip()


@pytest.mark.parametrize("age_s", [0.25, -0.25, 1e9])
def test_late_input_is_not_obeyed_and_a_long_gap_takes_a_new_grip(age_s):
    rig = Rig()
    rig.engage()
    assert rig.move(grip=True, sticks=FORWARD, sent_s=rig.now_s - age_s) is None
    assert rig.move(grip=True, sticks=FORWARD) == 8
    rig.wait(0.6)
    assert rig.move(grip=True, sticks=FORWARD) == 0
    assert rig.needs_a_new_grip()


def test_after_a_hit_the_sticks_have_to_be_centred():
    rig = Rig()
    rig.engage()
    rig.status = replace(HOLDING, recovering=True)
    assert [rig.move(grip=True, sticks=sticks) for sticks in (FORWARD, (0, 0, 0, 0))] == [0, None]
    assert "Recovering from a hit" in rig.told()
    rig.status = HOLDING
    assert [rig.move(grip=True, sticks=sticks) for sticks in (FORWARD, (0, 0, 0, 0), FORWARD)] == [None, 0, 8]


@pytest.mark.parametrize("phase", [Phase.IDLE, Phase.TAKING_OFF, Phase.RETURNING, Phase.LANDING])
def test_a_grip_alone_interrupts_nothing(phase):
    assert Rig(replace(HOLDING, phase=phase)).engage() is None


def test_hold_takes_the_sticks_away_too():
    rig = Rig()
    rig.engage()
    assert rig.order("hold") == [Steer, Hold]
    assert rig.needs_a_new_grip()


def test_one_pilot_at_a_time_and_only_a_paired_one():
    rig, second, stranger = Rig(), Visitor(paired=True), Visitor()
    assert (rig.engage(stranger), rig.order("land", stranger)) == (None, [])
    rig.engage()
    assert (rig.engage(second), rig.order("land", second), rig.order("ask_stop", second)) == (None, [], [])
    assert second.notice == "Another pilot has control"
    rig.move()
    assert rig.engage(second) is None  # not while the first shifts their grip
    rig.wait(3)
    assert (rig.engage(second), rig.engage()) == (8, None)
    rig.seat.leave(second)
    assert rig.sent == [Steer()]
    assert rig.engage() == 8


def test_a_motor_stop_has_to_be_confirmed_in_time():
    rig = Rig()
    assert rig.order("stop") == []
    assert (rig.order("ask_stop"), rig.order("cancel_stop"), rig.order("stop")) == ([], [], [])
    rig.order("ask_stop")
    rig.wait(7)
    assert rig.order("stop") == []
    rig.order("ask_stop")
    assert (rig.order("stop", age_s=2), rig.order("stop"), rig.order("stop")) == ([], [StopMotors], [])


@pytest.mark.parametrize(
    ("change", "notice"),
    [
        ({"charge": 0.2}, "Battery: 20%"),
        ({"findings": None}, "Failsafes"),
        ({"findings": [Finding(Severity.DANGER, "it would fall")]}, "it would fall"),
        ({"lacking": "it has no position estimate"}, "no position"),
        ({"armed": True}, "already armed"),
        ({"phase": Phase.HOLDING}, "under way"),
    ],
)
def test_a_take_off_waits_for_the_checks_and_is_asked_for_once(change, notice):
    rig = Rig(replace(READY, **change))
    assert rig.order("take_off") == []
    assert notice in rig.pilot.notice
    rig.status = READY
    assert (rig.order("take_off"), rig.order("take_off")) == ([TakeOff], [])


def test_nothing_is_left_waiting_for_a_loop_that_has_frozen():
    rig = Rig(READY)
    rig.wait(0)
    rig.status = None
    rig.wait(1)
    assert rig.order("take_off") == []
    assert "The flight loop is silent" in rig.told()


def test_guessing_is_slowed_but_does_not_lock_out_a_paired_browser(tmp_path):
    known = load_secrets(tmp_path)
    doorman = Doorman(known)

    def refusal(now_s, **secret):
        return doorman.refusal(now_s, Pair(kind="pair", sequence=0, **secret))

    answers = [refusal(tenths / 10, code="é") for tenths in range(600)]
    assert answers.count("That is not the code") == 16
    assert "Too many" in refusal(59.9, code=known.code)
    assert refusal(59.9) and not refusal(59.9, token=known.token)
    assert not refusal(66, code=f" {known.code[:4]} {known.code[4:]}")


def test_the_code_lasts_is_private_and_can_be_renewed(tmp_path):
    first, (path,) = load_secrets(tmp_path), tmp_path.iterdir()
    assert (load_secrets(tmp_path), path.stat().st_mode & 0o077) == (first, 0)
    path.write_text("{")
    with pytest.raises(BadInput, match="--new-code"):
        load_secrets(tmp_path)
    assert load_secrets(tmp_path, renew=True).token != first.token
