"""Every format gives the planted physics, whatever has happened to the file."""

import codecs
import random
from functools import cache

import numpy as np
import pytest
from pymavlink.DFReader import DFReader_binary, DFReader_text

from autopilot import BadInput, read_log
from autopilot.mavlink import mavlink
from autopilot.telemetry.logs import dataflash as reader
from autopilot.telemetry.tlog import MAX_LOG_BYTES
from tests.autopilot.logs.made_up import MadeUp
from tests.autopilot.logs.writers import dataflash, tlog, ulog

FLIGHT, SHORT = MadeUp(effectiveness=(1.0, 0.9, 1.0, 1.0)), MadeUp(duration_s=20.0)
WRITERS = {
    "ulg": lambda: ulog(FLIGHT),
    "old ulg": lambda: ulog(FLIGHT, old=True),
    "bin": lambda: dataflash(FLIGHT),
    "old bin": lambda: dataflash(FLIGHT, old=True),
    "log": lambda: dataflash(FLIGHT, text=True),
    "tlog": lambda: tlog(MadeUp(effectiveness=FLIGHT.effectiveness, firmware_curve=0.0, hover_signal=0.44)),
}
HOVER = 0.44  # of each, with its weak motor


@cache
def written(name):
    return WRITERS[name]()


@pytest.mark.parametrize("name", WRITERS)
def test_the_planted_physics(learn, name):
    log = learn(written(name))
    planted = {
        "hover_throttle": (0.448 if name == "tlog" else 0.435, 0.004),
        "thrust_curve": (0.7, 0.05),
        "motor_lag_s": (0.06, 0.008),
        "linear_drag_per_s": (0.3, 0.02),
        "quadratic_drag_per_m": (0.03, 0.003),
        "wind_north_mps": (2.0, 0.2),
        "wind_east_mps": (-3.0, 0.2),
    }
    for quantity, (value, tolerance) in planted.items():
        assert log.estimates[quantity].value == pytest.approx(value, abs=tolerance), quantity
        assert log.estimates[quantity].low < value < log.estimates[quantity].high, quantity
    shares = np.array([motor.value for motor in log.motors])
    assert shares / shares[0] == pytest.approx(FLIGHT.effectiveness, abs=0.01)
    assert [(flight.start_s - log.start_s, flight.end_s - log.start_s) for flight in log.flights] == [
        pytest.approx((3, 47), abs=1.1)
    ]
    assert log.events == []
    assert log.learner.estimates()["drag_per_s"].value == pytest.approx(0.5, rel=0.2)


@pytest.mark.parametrize("name", ["ulg", "bin", "log", "tlog"])
def test_a_damaged_and_cut_off_file_gives_much_the_same(learn, name, capsys):
    data, chance = bytearray(written(name)[:-20_001]), random.Random(0)
    for _ in range(100):
        data[chance.randrange(2000, len(data))] = chance.randrange(256)
    log = learn(data)
    assert log.estimates["hover_throttle"].value == pytest.approx(HOVER, abs=0.015)
    assert log.estimates["drag_per_s"].value == pytest.approx(0.5, rel=0.15)
    assert log.flown_s > (15 if name == "ulg" else 35)  # pyulog believes a damaged length
    assert log.events == []
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["bin", "log", "tlog"])
def test_a_reboot_parts_two_flights(learn, name):
    log = learn(written(name) * 2)
    assert [event.kind for event in log.events] == ["reboot"]
    first, second = log.flights
    assert first.end_s < log.events[0].time_s < second.start_s
    assert first.hover_throttle.value == pytest.approx(second.hover_throttle.value, abs=0.002)


@pytest.mark.parametrize("events", [[(1.0, 10)], [(1.0, 10), (18.0, 28)]])
def test_idling_while_the_height_drifts_is_no_flight(learn, events):
    """The log ends before a take-off, or just after one."""
    flight = MadeUp(duration_s=20.0, height_m=2.0, sway=0.0)
    flight.throttle[:] = np.where(flight.t < events[-1][0], 0.06, 0.4 if len(events) > 1 else 0.06)
    with pytest.raises(BadInput, match="no flight"):
        learn(dataflash(flight, events=events))


def test_a_text_log_as_notepad_saves_it(learn):
    assert learn(codecs.BOM_UTF8 + written("log")).estimates == learn(written("log")).estimates


def test_one_damaged_timestamp_is_no_reboot(learn):
    log = learn(written("log").replace(b"IMU, 50000000,", b"IMU, 53000000,"))
    assert (len(log.flights), log.events) == (1, [])


def test_a_hole_in_a_flight_is_left_out(learn):
    data = written("bin")
    log = learn(data[: len(data) * 2 // 5] + data[len(data) // 2 :])
    assert (len(log.flights), log.events) == (1, [])
    assert log.flown_s == pytest.approx(learn(data).flown_s - 5, abs=0.6)


@pytest.mark.parametrize(
    ("name", "ours", "theirs"),
    [("bin", reader.read_binary, DFReader_binary), ("log", reader.read_text, DFReader_text)],
)
def test_dataflash_is_read_as_pymavlink_reads_it(tmp_path, name, ours, theirs):
    (path := tmp_path / "x").write_bytes(written(name))
    table, reference = ours(path, ["ATT"])["ATT"], theirs(str(path))
    rows = list(iter(lambda: reference.recv_match(type="ATT"), None))
    assert len(rows) == 500
    for column in ("TimeUS", "Roll", "Yaw"):
        assert table[column].tolist() == [getattr(row, column) for row in rows]


def test_an_on_board_log_is_of_the_vehicle_that_a_link_shows(learn):
    assert learn(written("ulg")).vehicle.identity == "PX4-0600000000303736303532511100290025"
    log = learn(dataflash(SHORT, banner="CubeOrange 0025001E 31385115 35333837"))
    assert log.vehicle.identity == "ArduCopter-1e0025001551383137383335"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "empty file"),
        (lambda: b"t,north\n1,2\n", "not a MAVLink telemetry log, a ULog or a DataFlash log"),
        (lambda: random.Random(0).randbytes(99_999), "not a MAVLink"),
        (lambda: written("ulg")[:10], "the ULog is damaged"),
        (lambda: written("ulg")[:16] + b"\1\0?." * 9 + b"\x15\0\0", "its definitions have no end"),
        (lambda: written("bin")[:200], "no accelerometer"),
        (lambda: ulog(SHORT, MAV_TYPE=1), r"not a multirotor \(fixed wing\)"),
        (lambda: dataflash(SHORT, banner="ArduPlane V4.5.7"), r"not a multirotor \(fixed wing\)"),
        (lambda: dataflash(SHORT, FRAME_CLASS=6.0), r"not a multirotor \(helicopter\)"),
        (lambda: tlog(SHORT, mav_type=mavlink.MAV_TYPE_GROUND_ROVER), r"not a multirotor \(ground rover\)"),
        (lambda: ulog(MadeUp(duration_s=20.0, height_m=0.0, sway=0.0)), "no flight"),
        (lambda: ulog(SHORT, without=["vehicle_thrust_setpoint"]), "no throttle"),
        (lambda: dataflash(SHORT, without=["ATT", "XKF1"]), "no attitude, no velocity or height"),
        (lambda: tlog(SHORT, without=["HIGHRES_IMU"]), "no accelerometer"),
        (lambda: tlog(SHORT, without=["HEARTBEAT"]), "no heartbeat"),
    ],
)
def test_a_refusal_is_one_line_with_the_file_and_the_cause(learn, content, cause):
    with pytest.raises(BadInput, match=rf"\A[^\n]*FLIGHT.DAT: [^\n]*{cause}[^\n]*\Z"):
        learn(content())


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (path := tmp_path / "huge.ulg").open("wb") as file:
        file.write(written("ulg"))
        file.truncate(MAX_LOG_BYTES + 1)
    with pytest.raises(BadInput, match="larger than 4 GB"):
        read_log(path)
