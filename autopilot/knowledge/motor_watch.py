"""Learns the motors' balance while all is calm, and holds an inquiry when a torque goes missing."""

import math
from typing import Annotated, Any, TypeAlias

from numpy.typing import NDArray

from autopilot.knowledge.experience import Verdict
from autopilot.knowledge.memory import Memories, Memory
from autopilot.knowledge.motor_balance import (
    LESSON_S,
    Balance,
    Gap,
    age_balance,
    compare,
    learn_balance,
    reopen_trim,
    start_balance,
)
from autopilot.knowledge.motor_evidence import calm_cost, load_cost, loss_of, motor_cost
from autopilot.knowledge.motor_history import HEAVE, THRUST, History, add_row, last_row_s, measure
from autopilot.telemetry.readings import MORE_OUTPUTS, OUTPUTS, OUTPUTS_PER_READING, ROTOR
from autopilot.telemetry.state import GRAVITY_MPS2
from autopilot.telemetry.tracks import DEPTH, Track, append, blend, blend_vector, locate, newest_s
from kernels.geometry import clamp, quaternion, store, to_body, vector
from kernels.jit import kernel
from kernels.records import Floats, Floats2, Record

Watches: TypeAlias = NDArray[Any]  # one Watch, in the form that is cheap to pass to a kernel

HEALTHY, IMBALANCE = 0, -1  # findings. Any other is a motor's number

MAX_OUTPUT_GAP_S = 0.03  # from a reading of the rates to the nearest of the outputs
OUTPUT_HOLD_S = 0.006  # rates that are newer than the outputs by more than this wait for the next
MAX_FORCE_GAP_S = 0.15
MIN_LAG_S = 0.01
BLOW_MPS2, BLOW_SIGMAS, BLOW_LAG_S = 6.0, 6.0, 0.2  # no motor pushes sideways like this
BLOW_S = 1.0  # nothing is judged for so long after one

LESSON_AGE_S = 0.3  # a lesson waits, in case a fault has begun in it
MIN_LESSONS = 8
ALARM_SPANS_S = (0.06, 0.25)
ALARM_COST = 14.0
QUIET_S = 0.4  # without an alarm, which ends an inquiry
INQUIRY_S = 3.0  # then it was no motor, and the balance is learned again

# The ages of a fault that are tried. The shortest outlasts a knock.
AGES_S = (0.07, 0.08, 0.09, 0.1, 0.12, 0.14, 0.17, 0.21, 0.26, 0.33, 0.42, 0.55, 0.75, 1.0, 1.4, 2.0, 2.8)
MAX_LEAD_IN_S = 0.3  # before the onset, which shows the rates that it started from
MIN_CALM_COST, MIN_LATE_CALM_COST = 25.0, 5.0  # over all of its age, and over the later half
MAX_MOTOR_COST = 16.0
MOTOR_MARGIN = 8.0  # over the next motor
# Over a load. Few loads are heavy and far out enough to pass for a dead motor, and that cannot wait.
LOAD_MARGIN, GRAVE_LOAD_MARGIN = 20.0, 7.0
MIN_LOSS, GRAVE_LOSS = 0.11, 0.7
EVEN_SHARES, EVEN_SIGMAS = (0.55, 1.6), 2.0  # of the loss, in each third of its age
FLAG_AGE_S, FLAG_MARGIN = 1.4, 9.0
TRACKING_SPAN_S, TRACKING_GAIN = 0.4, 0.3


class Watch(Record):
    outputs: Track
    more_outputs: Track
    aligned: Annotated[Floats, 2 * OUTPUTS_PER_READING]
    attitudes: int  # readings that have been taken in
    sideways_mps2: Floats2
    blow_s: float
    history: History
    balance: Balance
    gap: Gap
    lesson_s: float
    inquiry_s: float  # when the newest began
    alarm_s: float
    in_flight: bool
    finding: int
    loss: float  # the share of its thrust that the named motor has lost


@kernel
def watch_motors(watches: Watches, memories: Memories, readings: Floats) -> int:
    """Call with the readings that the memory has just absorbed. Returns the finding."""
    watch: Watch = watches[0]
    memory: Memory = memories[0]
    for row in range(readings.shape[0]):
        _take_reading(watch, readings[row])
    if memory.senses.disarmed or not watch.history.motors:
        watch.in_flight, watch.finding = False, HEALTHY
        return HEALTHY
    if not watch.in_flight:
        _start(watch)
    if _add_rows(watch, memory):
        _review(watch, last_row_s(watch.history))
    return watch.finding


@kernel
def _take_reading(watch: Watch, reading: Floats) -> None:
    kind = int(reading[0])
    if kind == ROTOR:
        watch.in_flight, watch.history.motors = False, int(reading[2])
        store(watch.history.factors[int(reading[3])], (-reading[5], reading[4], reading[6], 1.0))
    elif kind in (OUTPUTS, MORE_OUTPUTS):
        track = watch.outputs if kind == OUTPUTS else watch.more_outputs
        if reading[1] > newest_s(track):
            append(track, reading)


@kernel
def _start(watch: Watch) -> None:
    watch.in_flight, watch.finding = True, HEALTHY
    watch.history.count = watch.history.jitters = 0
    watch.history.mps2_per_thrust = 0.0
    watch.blow_s = watch.lesson_s = watch.inquiry_s = watch.alarm_s = -math.inf
    start_balance(watch.balance)


@kernel
def _add_rows(watch: Watch, memory: Memory) -> bool:
    """One for each new reading of the rates. True if there was any."""
    senses, history, added = memory.senses, watch.history, False
    watch.attitudes = max(watch.attitudes, senses.attitude.count - DEPTH)
    while watch.attitudes < senses.attitude.count:
        slot = watch.attitudes % DEPTH
        time_s, turning = senses.attitude.times_s[slot], senses.attitude.values[slot]
        if time_s > newest_s(watch.outputs) + OUTPUT_HOLD_S:
            break
        watch.attitudes += 1
        before, after, share, force_gap_s = locate(senses.imu, time_s)
        if memory.verdict == Verdict.NEAR_GROUND.value or force_gap_s > MAX_FORCE_GAP_S:
            history.count = 0
        elif _align_outputs(watch, time_s):
            force = blend_vector(senses.imu, before, after, share, 0)
            _feel_blow(watch, time_s, force[0], force[1], memory.judge.noise_mps2)
            sink_mps = to_body(quaternion(turning), vector(senses.sample.velocity_mps))[2]
            lag_s = max(memory.model.motor_lag_s, MIN_LAG_S)
            add_row(history, time_s, watch.aligned, lag_s, vector(turning[4:]), force, sink_mps)
            added = True
    return added and history.count > 0


@kernel
def _align_outputs(watch: Watch, time_s: float) -> bool:
    for first in range(0, watch.history.motors, OUTPUTS_PER_READING):
        track = watch.more_outputs if first else watch.outputs
        before, after, share, gap_s = locate(track, time_s)
        if gap_s > MAX_OUTPUT_GAP_S:
            return False
        for i in range(OUTPUTS_PER_READING):
            watch.aligned[first + i] = blend(track, before, after, share, i)
    return True


@kernel
def _feel_blow(watch: Watch, time_s: float, x_mps2: float, y_mps2: float, noise_mps2: float) -> None:
    usual = watch.sideways_mps2
    if math.hypot(x_mps2 - usual[0], y_mps2 - usual[1]) > BLOW_MPS2 + BLOW_SIGMAS * noise_mps2:
        watch.blow_s = time_s
    gain = 1.0 - math.exp((last_row_s(watch.history) - time_s) / BLOW_LAG_S)
    store(usual, (usual[0] + gain * (x_mps2 - usual[0]), usual[1] + gain * (y_mps2 - usual[1])))


@kernel
def _review(watch: Watch, now_s: float) -> None:
    is_lesson_time = now_s - watch.lesson_s >= LESSON_S - 0.005
    if is_lesson_time:
        age_balance(watch.balance, min(now_s - watch.lesson_s, INQUIRY_S))
        watch.lesson_s = now_s
    if watch.finding > 0:
        if is_lesson_time and _look(watch, now_s - TRACKING_SPAN_S, now_s - TRACKING_SPAN_S, now_s):
            loss, sigma = loss_of(watch.history, watch.balance, watch.gap, watch.finding - 1, 0.0)
            if sigma < GRAVE_LOSS:
                watch.loss = clamp(watch.loss + TRACKING_GAIN * (loss - watch.loss), 0.0, 1.0)
        return
    if watch.balance.lessons >= MIN_LESSONS and _is_alarming(watch, now_s):
        if now_s - watch.alarm_s > QUIET_S:
            watch.inquiry_s = now_s
        watch.alarm_s = now_s
        _inquire(watch, now_s)
        if watch.finding == HEALTHY and now_s - watch.inquiry_s > INQUIRY_S:
            reopen_trim(watch.balance)
            watch.alarm_s = -math.inf
    elif is_lesson_time and now_s - watch.alarm_s > LESSON_AGE_S + LESSON_S:
        _learn(watch, now_s - LESSON_AGE_S)


@kernel
def _learn(watch: Watch, end_s: float) -> None:
    history, stretch, start_s = watch.history, watch.gap.stretch, end_s - LESSON_S
    if start_s < watch.blow_s + BLOW_S or not measure(history, stretch, start_s, start_s, end_s):
        return
    if history.mps2_per_thrust:
        learn_balance(watch.balance, stretch)
    elif stretch.response[HEAVE] > 0.5 * GRAVITY_MPS2 and stretch.sums[THRUST:].min() >= 0.0:
        thrust = stretch.sums[THRUST:].sum()
        history.mps2_per_thrust = stretch.response[HEAVE] / thrust if thrust > 0.0 else 0.0


@kernel
def _look(watch: Watch, start_s: float, onset_s: float, end_s: float) -> bool:
    """Fill in the gap for a stretch, if that can be judged."""
    if start_s < watch.blow_s + BLOW_S or not measure(
        watch.history, watch.gap.stretch, start_s, onset_s, end_s
    ):
        return False
    compare(watch.balance, watch.gap)
    return True


@kernel
def _is_alarming(watch: Watch, now_s: float) -> bool:
    for span_s in ALARM_SPANS_S:
        onset_s = now_s - span_s
        if (
            _look(watch, onset_s - span_s, onset_s, now_s)
            and calm_cost(watch.balance, watch.gap) > ALARM_COST
        ):
            return True
    return False


@kernel
def _inquire(watch: Watch, now_s: float) -> None:
    history, balance, gap = watch.history, watch.balance, watch.gap
    for age_s in AGES_S:
        onset_s = now_s - age_s
        if onset_s < watch.inquiry_s - LESSON_AGE_S:
            return
        if not _look(watch, onset_s - min(age_s, MAX_LEAD_IN_S), onset_s, now_s):
            return
        load = load_cost(balance, gap)
        if load < GRAVE_LOAD_MARGIN or calm_cost(balance, gap) < MIN_CALM_COST:
            continue
        best, cost, step, next_cost = 0, math.inf, 0.0, math.inf
        for motor in range(history.motors):
            its_cost, its_step = motor_cost(history, balance, gap, motor)
            if its_cost < cost:
                best, cost, step, next_cost = motor, its_cost, its_step, cost
            else:
                next_cost = min(next_cost, its_cost)
        if cost > MAX_MOTOR_COST or load - cost < GRAVE_LOAD_MARGIN:
            continue
        loss = _lasting_loss(watch, onset_s, now_s, best, step)
        if not loss >= MIN_LOSS:
            continue
        if load - cost >= (GRAVE_LOAD_MARGIN if loss >= GRAVE_LOSS else LOAD_MARGIN):
            watch.finding = best + 1 if next_cost - cost >= MOTOR_MARGIN else IMBALANCE
        elif age_s >= FLAG_AGE_S and load - cost >= FLAG_MARGIN:
            watch.finding = IMBALANCE
        if watch.finding > 0:
            watch.loss = min(loss, 1.0)
            return


@kernel
def _lasting_loss(watch: Watch, onset_s: float, now_s: float, motor: int, step: float) -> float:
    """A motor's loss since the onset, or 0 unless it was even and is still there. A knock is neither."""
    history, balance, gap, third_s = watch.history, watch.balance, watch.gap, (now_s - onset_s) / 3.0
    middle_s = 0.5 * (onset_s + now_s)
    if not _look(watch, middle_s, middle_s, now_s) or calm_cost(balance, gap) < MIN_LATE_CALM_COST:
        return 0.0
    _look(watch, onset_s, onset_s, now_s)
    loss = loss_of(history, balance, gap, motor, step)[0]
    for third in range(3):
        start_s = onset_s + third * third_s
        if not _look(watch, start_s, start_s, start_s + third_s):
            return 0.0
        part, sigma = loss_of(history, balance, gap, motor, step)
        if (
            not EVEN_SHARES[0] * loss - EVEN_SIGMAS * sigma
            < part
            < EVEN_SHARES[1] * loss + EVEN_SIGMAS * sigma
        ):
            return 0.0
    return loss
