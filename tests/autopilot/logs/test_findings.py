"""What is given, what is withheld, what is recommended, and what is found to have happened."""

from dataclasses import replace

import numpy as np
import pytest

from autopilot.knowledge.hindsight.regression import Problem, regress
from tests.autopilot.logs.made_up import MadeUp, on_curve
from tests.autopilot.logs.writers import dataflash, tlog, ulog

FLIGHT = MadeUp()


def happenings(log):
    return [(event.kind, pytest.approx(event.time_s - log.start_s, abs=0.6)) for event in log.events]


def test_a_hover_determines_its_throttle_and_says_what_the_rest_needs(learn):
    """User report 12."""
    log = learn(ulog(replace(FLIGHT, sway=0.0, height_m=0.8)))
    assert {name for name, estimate in log.estimates.items() if estimate} == {
        "hover_throttle",
        "vibration_mps2",
    }
    assert log.estimates["hover_throttle"].value == pytest.approx(FLIGHT.hover_throttle, abs=0.01)
    assert log.needs["drag_per_s"] == "changes of speed"
    assert "climbs and descents" in log.needs["thrust_curve"]
    assert (list(log.recommended(thrust_curve=True)), log.wind) == (["MPC_THR_HOVER"], None)


def test_a_fit_that_fails_on_unseen_rows_is_not_used(learn):
    """User report 12. The throttle moves briskly here, but the force does not follow."""
    flight = MadeUp()
    steps = np.random.default_rng(0).uniform(0.4, 0.6, 250)
    flight.signals[flight.flying] = steps[(5 * flight.t[flight.flying]).astype(int), None]
    log = learn(ulog(flight))
    assert log.skills["thrust"] == 0 < log.skills["drag"]
    assert [log.estimates[name] for name in ("thrust_gain_mps2", "thrust_curve", "motor_lag_s")] == [None] * 3


@pytest.mark.parametrize(
    ("content", "withheld", "need"),
    [
        (lambda: ulog(FLIGHT, has_velocity=False), "drag_per_s", "a valid velocity"),
        (lambda: ulog(FLIGHT, without=["actuator_motors"]), "thrust_curve", "motor outputs"),
        (
            lambda: ulog(FLIGHT, without=["battery_status", "sensor_combined"]),
            "battery_effect",
            "battery voltage",
        ),
        (lambda: tlog(FLIGHT, hertz=2), "motor_lag_s", "10 Hz"),
    ],
)
def test_a_missing_or_slow_stream_gives_a_partial_result(learn, content, withheld, need):
    """User report 13."""
    log = learn(content())
    assert log.estimates[withheld] is None
    assert need in log.needs[withheld]
    assert log.estimates["hover_throttle"].value == pytest.approx(FLIGHT.hover_throttle, abs=0.015)
    assert ("EKF2_MCOEF" in log.recommended()) == (withheld != "drag_per_s")


def test_drag_in_wind_gives_px4_s_coefficients(learn):
    """User report 14."""
    recommended = learn(ulog(replace(FLIGHT, wind_mps=(6.0, 2.0)))).recommended()
    ballistic = 1.225 / (2 * FLIGHT.quadratic_per_m)
    planted = {
        "MPC_THR_HOVER": FLIGHT.hover_throttle,
        "EKF2_MCOEF": 0.3,
        "EKF2_BCOEF_X": ballistic,
        "EKF2_BCOEF_Y": ballistic,
    }
    assert recommended == pytest.approx(planted, rel=0.08)


def test_a_ballistic_coefficient_that_slow_flight_cannot_show_is_withheld(learn):
    """User report 14. The one in the vehicle stays, and the total is right with it."""
    slow = replace(FLIGHT, sway=0.25, wind_mps=(0.5, 0.0), quadratic_per_m=0.004)
    recommended = learn(ulog(slow, EKF2_BCOEF_X=20.0, EKF2_BCOEF_Y=20.0)).recommended()
    assert set(recommended) == {"MPC_THR_HOVER", "EKF2_MCOEF"}
    assert recommended["EKF2_MCOEF"] == pytest.approx(0.3 + (0.004 - 1.225 / 40) * 1.5, abs=0.015)


@pytest.mark.parametrize(
    ("writer", "curve", "hover"),
    [(ulog, "THR_MDL_FAC", "MPC_THR_HOVER"), (dataflash, "MOT_THST_EXPO", "MOT_THST_HOVER")],
)
def test_a_new_curve_comes_only_on_request_and_with_its_hover_throttle(learn, writer, curve, hover):
    log = learn(writer(FLIGHT))
    assert curve not in log.recommended()
    assert log.recommended()[hover] == pytest.approx(FLIGHT.hover_throttle, abs=0.004)
    asked = log.recommended(thrust_curve=True)
    assert asked[curve] == pytest.approx(FLIGHT.curve, abs=0.05)
    assert asked[hover] == pytest.approx(on_curve(FLIGHT.hover_signal, asked[curve]), abs=0.004)
    assert log.advice.present[curve] == FLIGHT.firmware_curve


def test_no_curve_without_the_one_that_px4_flew_with(learn):
    log = learn(tlog(replace(FLIGHT, firmware_curve=0.7), hertz=10))
    assert (log.estimates["thrust_curve"], log.advice.with_curve) == (None, {})
    assert "parameters" in log.needs["thrust_curve"]


@pytest.mark.parametrize(("least", "is_recommended"), [(0.12, False), (0.05, True)])
def test_no_curve_under_which_px4_could_not_descend(learn, least, is_recommended):
    log = learn(ulog(MadeUp(hover_signal=0.25, firmware_curve=0.0), imu_hz=50, MPC_THR_MIN=least))
    assert log.estimates["thrust_curve"]
    assert bool(log.advice.with_curve) == is_recommended


def test_firmware_from_before_those_parameters_gets_its_own(learn):
    assert learn(dataflash(FLIGHT, old=True, THR_MID=500.0)).recommended(True) == {
        "THR_MID": pytest.approx(425, abs=4)
    }


def test_the_battery_and_the_vibration(learn):
    log = learn(ulog(replace(FLIGHT, voltage_drop=0.15, vibration_mps2=1.0)))
    battery, vibration = log.estimates["battery_effect"], log.estimates["vibration_mps2"]
    assert 0.5 < battery.low < 1.0 < battery.high < 2.0
    assert 1.6 < vibration.low < 3**0.5 < vibration.high < 1.9
    assert learn(ulog(FLIGHT)).estimates["battery_effect"] is None


@pytest.mark.parametrize("motor", [1, 4])
def test_a_weak_motor_is_named_from_outputs_at_10_hz(learn, motor):
    log = learn(ulog(replace(FLIGHT, effectiveness=(1.0, 0.85, 1.0, 1.0), fault=(28.0, motor, 0.7))))
    assert happenings(log) == [("motor_fault", 28.0)]
    assert log.events[0].details == {"motor": motor, "effectiveness": pytest.approx(0.7, abs=0.06)}
    assert np.argmin([share.value for share in log.motors]) == motor - 1
    assert log.estimates["hover_throttle"].value == pytest.approx(0.44, abs=0.01)  # from before the fault


def test_a_payload_starts_a_new_hover_throttle(learn):
    log = learn(ulog(replace(FLIGHT, payload=(24.0, 0.8))))
    assert happenings(log) == [("payload_change", 24.0)]
    assert log.estimates["hover_throttle"].value == pytest.approx(0.36, abs=0.01)


def test_the_hover_throttle_is_from_before_a_loss_of_thrust(learn):
    flight = MadeUp(hover_signal=0.4, payload=(24.0, 1.6))
    log = learn(ulog(flight, imu_hz=50))
    assert happenings(log) == [("thrust_loss", 24.0)]
    assert log.recommended()["MPC_THR_HOVER"] == pytest.approx(flight.hover_throttle, abs=0.01)


def test_thrust_that_a_fast_climb_takes_is_no_fault(learn):
    flight = MadeUp()
    climbing = (flight.t > 30.0) & (flight.t < 31.0)
    flight.force[climbing, 2] = -4.0
    flight.signals[climbing] = flight.hover_signal
    flight.velocity[:, 2] -= 12.0 * np.exp(-(((flight.t - 30.0) / 2.0) ** 2))
    assert "thrust_loss" not in [event.kind for event in learn(ulog(flight, imu_hz=50)).events]


def test_a_log_that_ends_in_a_dive_shows_no_cut(learn):
    flight = MadeUp(sway=0.0)
    flight.force[flight.t > 30.0] *= 0.3
    flight.throttle[flight.t > 30.0] *= 0.7
    data = dataflash(flight)
    assert learn(data[: len(data) * 31 // 50]).events == []


def test_a_fall_and_its_impact(learn):
    flight = MadeUp()
    flight.force[(flight.t > 30.0) & (flight.t < 31.2)] *= 0.1
    flight.force[(flight.t >= 31.2) & (flight.t < 31.26)] += (40.0, 0.0, -90.0)
    assert happenings(learn(ulog(flight))) == [("thrust_loss", 30.0), ("impact", 31.2)]


def test_a_dead_motor_is_named_from_its_command(learn):
    flight = MadeUp()
    falling = (flight.t > 30.0) & (flight.t < 31.2)
    flight.force[falling] *= 0.3
    flight.signals[falling] = (0.6, 0.6, 1.0, 0.1)
    log = learn(ulog(flight))
    assert sorted(happenings(log), key=lambda event: event[0]) == [
        ("motor_fault", 30.0),
        ("thrust_loss", 30.0),
    ]
    assert [event.details["motor"] for event in log.events if event.details] == [3]


def test_a_tumble_at_full_throttle_does_not_hide_the_motors(learn):
    flight = MadeUp(sway=0.1)
    falling = flight.t > 44.0
    flight.force[falling] *= 0.3
    flight.signals[falling] = (0.1, 0.0, 1.0, 0.1)
    flight.throttle[falling] = 1.0
    log = learn(dataflash(flight))
    assert [event.details["motor"] for event in log.events if event.kind == "motor_fault"] == [3]


def test_a_burst_of_vibration_is_no_impact(learn):
    flight = MadeUp()
    burst = (flight.t > 30.0) & (flight.t < 31.0)
    flight.force[burst, 1] += 25.0 * np.sin(2 * np.pi * 17.0 * flight.t[burst])
    assert learn(ulog(flight)).events == []


def test_the_regression_s_intervals_hold_under_drift_and_feedback():
    """The input answers the error of the row before, which misleads a plain fit."""
    chance, rows, misses, plain = np.random.default_rng(0), 400, [], []
    every = np.ones(rows, bool)
    for _ in range(100):
        errors = np.convolve(chance.normal(size=rows + 59), 0.9 ** np.arange(60), "valid")
        inputs = chance.normal(size=rows) - 0.5 * np.roll(errors, 1)
        targets = 2.0 * inputs + 5.0 + errors
        times_s, stretches = 0.1 * np.arange(rows), np.zeros(rows, np.intp)
        problem = Problem(
            times_s,
            stretches,
            every,
            inputs[:, None, None],
            targets[:, None],
            np.ones(rows),
            np.zeros(1),
            np.full(1, 10.0),
            every,
            1,
        )
        found = regress(problem, np.ones(1))
        misses.append(abs(found.coefficients[0] - 2.0) / found.sigma([1.0]))
        plain.append(np.polyfit(inputs, targets, 1)[0])
    assert np.mean(np.array(misses) < 1.96) >= 0.9
    assert np.median(misses) > 0.3  # nor are they far too wide
    assert np.mean(plain) < 1.3
