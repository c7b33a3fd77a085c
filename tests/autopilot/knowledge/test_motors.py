"""Weak motors are named by the vehicle's own numbers, and nothing else is taken for one."""

import math

import pytest

from autopilot.drivers.logs import read_log
from autopilot.firmware.ardupilot import FRAME_CLASSES, FRAME_TYPES, ArduCopter
from autopilot.firmware.motors import DSHOT_RANGE, FRAMES, Unread
from autopilot.firmware.px4 import Px4
from autopilot.knowledge.learner import Learner
from autopilot.mavlink import mavlink
from autopilot.status import Phase
from autopilot.telemetry.decoder import Decoder
from autopilot.telemetry.readings import OUTPUTS
from autopilot.telemetry.tlog import read_tlog
from autopilot.trials.scenario import load_scenario
from benchmarks.safety import hits
from benchmarks.safety.siblings import taken_off
from sim.firmware.frame_parameters import ardupilot_frame, px4_frame
from tests.autopilot.flying import SHARED_DATA, Flight, all_firmwares, needs_shared_data

NOISY = {"noise": "px4-sih"}


def fault(motor, efficiency, t_s=2.0):
    return {"kind": "motor", "t_s": t_s, "motor": motor, "efficiency": efficiency}


def reports(flight):
    return [event.details for event in flight.trace.events if event.kind == "motor_fault"]


def named(flight):
    return [report["motor"] for report in reports(flight) if report["motor"]]


@all_firmwares
def test_a_dead_motor_of_a_quad_is_named_at_once(firmware):
    flight = Flight(firmware, sensors=NOISY, event=[fault(3, 0.0)]).into_path(1.9)
    assert flight.loop.learner.motor_fault is None
    assert named(flight.run(0.24)) == [3]
    assert flight.loop.learner.motor_fault.effectiveness < 0.3


@pytest.mark.parametrize(("frame", "motor", "left"), [("quad-plus", 2, 0.8), ("octo-x", 8, 0.7)])
def test_a_slight_loss_is_named_and_measured(frame, motor, left):
    vehicle = {"frame": frame, "off_centre": 0, "motor_scatter": 0}
    flight = Flight(sensors=NOISY, vehicle=vehicle, event=[fault(motor, left)]).into_path(4.0)
    assert named(flight) == [motor]
    shares = flight.run(1.0).loop.learner.motor_effectiveness()
    assert shares == pytest.approx([left if i == motor else 1 for i in range(1, len(shares) + 1)], abs=0.08)


def test_the_motor_that_was_already_working_hard_is_not_blamed():
    """ArduPilot issue 10504: motor 1 of a hexa was cut, and motor 4 was blamed."""
    load = {"kind": "payload", "since": "start", "delta_kg": 0.25, "offset_arms": (-0.87, 0.5)}
    flight = Flight("ardupilot", vehicle={"frame": "hexa-x"}, event=[load, fault(1, 0.0)]).into_path(1.9)
    shares = flight.loop.learner.motor_effectiveness()
    assert shares.index(min(shares)) == 3
    assert named(flight.run(0.5)) == [1]


def test_partial_esc_telemetry_raises_no_fault():
    """PX4 issue 23734: only one ESC of four reported its current."""
    flight = Flight().into_path(0.0)
    receive, sender = flight.wire.receive, mavlink.MAVLink(None, 1, 1)
    partial = mavlink.MAVLink_esc_telemetry_1_to_4_message(*[[40, 0, 0, 0]] * 6)
    partial.pack(sender)
    flight.wire.receive = lambda data: [*receive(data), partial]
    assert not reports(flight.run(4.0))
    assert flight.loop.decoder.counts[type(partial)] > 100
    assert min(flight.loop.learner.motor_effectiveness()) > 0.9


def test_a_fault_is_named_during_our_own_sway():
    """ArduPilot issue 11929: a failure during autotune went unannounced."""
    flight = Flight("ardupilot", sensors=NOISY, vehicle={"frame": "hexa-x"}, mission={"height_m": 10})
    flight.until(lambda: flight.phase == Phase.EXCITING).run(2.0)
    flight.simulator.state.airframe.efficiency[4] = 0.5
    assert named(flight.run(0.5)) == [5]


def test_a_load_under_a_motor_hits_and_wind_are_no_fault():
    load = {"kind": "payload", "delta_kg": 0.15, "offset_arms": (math.sqrt(0.5), math.sqrt(0.5))}
    events = [
        load | {"t_s": 1},
        {"kind": "wind", "t_s": 6, "speed_mps": 10},
        {"kind": "hit", "t_s": 9, "delta_rate_dps": (-150, 150, 6)},  # as motor 2 would, but only briefly
        {"kind": "hit", "t_s": 13, "delta_v_mps": (3, 0, -2), "delta_rate_dps": (700, 0, 500)},
        load | {"t_s": 18, "delta_kg": -0.15},
    ]
    flight = Flight(event=events, mission={"height_m": 15, "duration_s": 30}).into_path(23.0)
    assert not reports(flight)
    assert flight.loop.learner.motor_effectiveness() is not None


def test_a_knock_that_twists_as_a_dead_motor_would_is_no_fault():
    seed = 23553
    flight = taken_off(scenario := load_scenario("hit", seed), seed)
    outcome = hits.finish(flight, scenario, seed)
    assert outcome["recovered"]
    assert not outcome["motor_fault"]


def test_a_fault_is_forgotten_on_disarming():
    flight = Flight(event=[fault(1, 0.75)], mission={"duration_s": 6}).into_path(4.5)
    assert flight.loop.learner.motor_fault.motor == 1
    flight.until(lambda: not flight.loop.session.vehicle.armed)
    assert flight.loop.learner.motor_fault is None


@pytest.mark.parametrize("keys", [{"parameters": {"FRAME_TYPE": 4}}, {"link": {"baud": 57600}}])
def test_an_unknown_frame_or_a_slow_link_gives_no_guess(keys):
    flight = Flight("ardupilot", event=[fault(1, 0.7)], **keys).into_path(4.0)
    assert not reports(flight)
    assert flight.loop.learner.motor_effectiveness() is None
    assert flight.loop.session.streams.rates_hz.get("SERVO_OUTPUT_RAW", 0) < 2


def test_every_known_frame_is_balanced():
    numbers = {name: number for names in (FRAME_CLASSES, FRAME_TYPES) for number, name in names.items()}
    for frame in FRAMES:
        frame_class, frame_type = map(numbers.get, frame)
        firmware = ArduCopter((1, 1))
        firmware.parameters = ardupilot_frame("octo-x") | {
            "FRAME_CLASS": frame_class,
            "FRAME_TYPE": frame_type,
        }
        rotors = firmware.motor_layout().rotors
        assert len(rotors) == 2 + 2 * frame_class
        around = sorted(rotors, key=lambda rotor: math.atan2(rotor.right, rotor.forward))
        assert all(one.spin == -other.spin for one, other in zip(around, around[1:] + around[:1]))
        assert [sum(column) for column in zip(*rotors)] == pytest.approx([0, 0, 0], abs=1e-9)


def test_px4_outputs_are_followed_to_their_pins():
    firmware = Px4((1, 1))
    firmware.parameters = px4_frame("quad-x") | {
        "PWM_MAIN_FUNC1": 0,
        "PWM_MAIN_FUNC7": 101,
        "PWM_MAIN_TIM0": -3,
    }
    assert firmware.motor_layout()[1:] == ((7, 2, 3, 4), DSHOT_RANGE)
    firmware.parameters["PWM_MAIN_FUNC7"] = 0
    assert firmware.motor_layout() == Unread(("PWM_MAIN_FUNC9",))
    firmware.parameters["CA_AIRFRAME"] = 2
    assert firmware.motor_layout() == Unread()


@needs_shared_data
@pytest.mark.parametrize(("name", "frame"), [("arducopter", ardupilot_frame), ("px4_sih", px4_frame)])
def test_real_firmware_raises_no_fault_until_a_motor_needs_more(name, frame):
    """The captures lack the frame's parameters. Raising a logged command makes that motor look weak."""
    decoder, learner, batch, events = Decoder(), Learner(), [], []
    weak_s = math.inf
    for log_s, message in read_tlog(SHARED_DATA / "firmware-sitl" / f"{name}.tlog"):
        batch.append(message)
        if message.get_type() != "HIGHRES_IMU":
            continue
        if decoder.vehicle:
            decoder.vehicle.firmware.parameters |= frame("quad-x")
            if weak_s == math.inf and decoder.clock.running:
                weak_s = decoder.clock.newest_s + 45.0
                batch.append(mavlink.MAVLink_param_value_message(b"ANY", 0.0, 9, 1, 0))
                batch[-1].pack(mavlink.MAVLink(None, *decoder.vehicle.address))
        readings, batch = decoder.decode(log_s, batch), []
        readings[(readings[:, 0] == OUTPUTS) & (readings[:, 1] > weak_s), 3] *= 1.2
        events += [event for event in learner.learn(readings) if event.kind == "motor_fault"]
        if decoder.clock.newest_s > weak_s + 2.0:
            break
    assert events[0].time_s > weak_s
    assert events[-1].details["motor"] == 2


@needs_shared_data
def test_a_slow_public_log_cannot_tell():
    log = read_log(SHARED_DATA / "tlog" / "copter4_20211202.tlog")
    assert "motor_fault" not in [event.kind for event in log.events]
    assert log.learner.motor_effectiveness() is None
