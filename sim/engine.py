"""The whole state of the simulated world, and the kernels that advance it."""

from typing import Any, Protocol

from numpy.typing import NDArray

from kernels.geometry import add, quaternion, store, vector
from kernels.jit import kernel
from kernels.records import Floats, Floats3, Floats4, Record
from sim.avionics.attitude import control_attitude, control_rate
from sim.avionics.control import Control, Setpoint, Tuning
from sim.avionics.estimator import Estimate, Estimator, correct, predict
from sim.avionics.ground import detect_landing, learn_hover_throttle, wait_on_ground
from sim.avionics.position import control_position
from sim.avionics.sensors import Imu, sample
from sim.avionics.thrust_loss import watch_thrust
from sim.clock import ATTITUDE_TICKS, SLOW_TICKS, TICK_S, TRUTH_TICKS
from sim.physics.body import Airframe, Body, Surroundings, ground_height_m, move
from sim.physics.contact import INTACT, Contact, judge, press
from sim.physics.wind import Air, blow


class State(Record):
    tick: int  # since the flight controller first booted
    logged: int  # rows of truth so far
    takeoff_point_m: Floats3  # from the estimator's origin
    airframe: Airframe
    body: Body
    air: Air
    surroundings: Surroundings
    contact: Contact
    imu: Imu
    estimator: Estimator
    estimate: Estimate
    tuning: Tuning
    setpoint: Setpoint
    control: Control


class Truth(Record):
    """One row of the log. Vectors are NED from the estimator's origin, or FRD."""

    time_s: float
    position_m: Floats3
    velocity_mps: Floats3
    attitude: Floats4
    rate_rps: Floats3
    wind_mps: Floats3
    throttle: float  # the firmware's throttle field
    drag_mps2: Floats3


class Physics(Protocol):
    """Another model of the vehicle, to fly behind the same sensors, firmware and link."""

    def __call__(self, airframe: Airframe, body: Body, signals: Floats, surroundings: Surroundings) -> None:
        """Advance `body` by one tick, as `sim.physics.body.move` does."""


@kernel
def begin_tick(state: State) -> None:
    """Run the flight controller, and find what acts on the body."""
    body, estimate, control, tuning, setpoint = (
        state.body,
        state.estimate,
        state.control,
        state.tuning,
        state.setpoint,
    )
    if state.tick % SLOW_TICKS == 0:
        height_m = state.airframe.rotor_height_m + ground_height_m(body, state.surroundings)
        store(state.surroundings.wind_mps, blow(state.air, height_m))
        correct(state.estimator, estimate, body)
        if control.landed:
            wait_on_ground(control, tuning, setpoint, estimate, state.airframe.rotors)
        if not control.landed:
            control_position(control, tuning, setpoint, estimate)
            learn_hover_throttle(control, tuning, estimate, state.imu)
            if tuning.watches_thrust:
                watch_thrust(control, setpoint, estimate, state.airframe.rotors)
            detect_landing(control, tuning, setpoint, estimate)
    if not control.landed:
        if state.tick % ATTITUDE_TICKS == 0:
            control_attitude(control, tuning, setpoint, estimate)
        control_rate(control, tuning, setpoint, estimate, state.imu, state.airframe.rotors)
    press(state.contact, state.airframe, body, state.surroundings)


@kernel
def end_tick(state: State, boxes_m: Floats, log: NDArray[Any]) -> None:
    """Judge, sense and log the body's new state. The log is a ring of `Truth`."""
    body = state.body
    if state.contact.damage == INTACT:
        judge(state.contact, state.airframe, body, state.surroundings, boxes_m)
    sample(state.imu, state.airframe, body)
    predict(state.estimator, state.estimate, state.imu, body)
    state.tick += 1
    if state.tick % TRUTH_TICKS == 0 and len(log) > 0:
        row = log[state.logged % len(log)]
        state.logged += 1
        row.time_s = state.tick * TICK_S
        store(row.position_m, add(vector(body.position_m), vector(state.takeoff_point_m)))
        store(row.velocity_mps, vector(body.velocity_mps))
        store(row.attitude, quaternion(body.attitude))
        store(row.rate_rps, vector(body.rate_rps))
        store(row.wind_mps, vector(state.surroundings.wind_mps))
        row.throttle = state.setpoint.throttle
        store(row.drag_mps2, vector(body.drag_mps2))


@kernel
def advance(states: NDArray[Any], boxes_m: Floats, log: NDArray[Any], ticks: int) -> None:
    state = states[0]
    for _ in range(ticks):
        begin_tick(state)
        if state.contact.damage == INTACT:
            move(state.airframe, state.body, state.control.signals, state.surroundings)
        end_tick(state, boxes_m, log)


def advance_with(
    physics: Physics, states: NDArray[Any], boxes_m: Floats, log: NDArray[Any], ticks: int
) -> None:
    """`advance`, on other physics."""
    state = states[0]
    for _ in range(ticks):
        begin_tick(state)
        if state.contact.damage == INTACT:
            physics(state.airframe, state.body, state.control.signals, state.surroundings)
        end_tick(state, boxes_m, log)
