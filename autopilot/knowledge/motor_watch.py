"""Learns the motors' balance while all is calm, and holds an inquiry when a torque goes missing."""

import math
from typing import Annotated, Any, TypeAlias

from numpy.typing import NDArray

from autopilot.knowledge.experience import Verdict
from autopilot.knowledge.judge import MAX_GROUND_MPS
from autopilot.knowledge.memory import Memories, Memory
from autopilot.knowledge.motor_balance import (
    LESSON_S,
    Balance,
    Gap,
    age_balance,
    compare,
    learn_balance,
    missing,
    reopen,
    start_balance,
)
from autopilot.knowledge.motor_evidence import (
    best_motor,
    calm_cost,
    is_beyond_a_motor,
    joint_loss_of,
    load_cost,
    loss_of,
    wide_load_cost,
    yaw_loss_of,
)
from autopilot.knowledge.motor_history import HEAVE, THRUST, History, add_row, last_row_s, measure
from autopilot.telemetry.readings import MORE_OUTPUTS, OUTPUTS, OUTPUTS_PER_READING, ROTOR
from autopilot.telemetry.state import GRAVITY_MPS2
from autopilot.telemetry.tracks import DEPTH, Track, append, blend, blend_vector, locate, newest_s
from kernels.geometry import clamp, norm, quaternion, store, to_body, vector
from kernels.jit import kernel
from kernels.records import Floats, Floats2, Record

Watches: TypeAlias = NDArray[Any]  # one Watch, in the form that is cheap to pass to a kernel

HEALTHY, IMBALANCE = 0, -1  # findings. Any other is a motor's number

MAX_OUTPUT_GAP_S = 0.03  # from a reading of the rates to the nearest of the outputs
OUTPUT_HOLD_S = 0.006  # rates that are newer than the outputs by more than this wait for the next
MAX_FORCE_GAP_S = 0.15
BLOW_MPS2, BLOW_SIGMAS, BLOW_LAG_S = 6.0, 6.0, 0.08  # no motor pushes sideways like this
BLOW_S = 1.0  # nothing is judged for so long after one
MIN_PROP_MPS2 = 1.5  # of lift beyond the motors', at rest: it stands on something, at whatever height

LESSON_AGE_S = 0.7  # a lesson waits, in case a fault has begun in it
MIN_LESSONS = 8
ALARM_SPANS_S = (0.06, 0.25, 0.7)
ALARM_COST, ALARM_MARGIN = 14.0, 8.0  # of nothing being amiss; and by how much a motor explains it better
QUIET_S = 0.4  # without an alarm, which ends an inquiry
INQUIRY_S = 4.0  # then it was no motor, and the balance is learned again

# Where the model did badly just before an onset, evidence counts for less.
USUAL_MISFIT, MAX_MISFIT, MISFIT_LEAD_S = 12.0, 100.0, 0.02
MISFIT_FADE = 0.75  # with each lesson
MISFIT_STEP_S, MISFITS = 0.02, 160
# Lessons leave out the worst moments, so they flatter a frame that the wind twists in bursts.
FIRST_ROUGHNESS, MAX_ROUGHNESS = 1.5, 20.0
ROUGHNESS_MEMORY = 1000  # reviews

TRACKING_SPAN_S, TRACKING_GAIN, MAX_TRACKING_SIGMA = 0.4, 0.3, 0.7
# The ages of a fault that are tried. The shortest outlasts a knock.
AGES_S = (0.08, 0.09, 0.1, 0.12, 0.14, 0.17, 0.21, 0.26, 0.33, 0.42, 0.55, 0.75, 1.0, 1.4, 2.0, 2.8)
MAX_LEAD_IN_S = 0.15  # before the onset, which shows the rates that it started from
MIN_SURPRISE, MIN_LATE_SURPRISE = 20.0, 8.0  # over all of its age, and over the later half
MIN_TILT_COST, MAX_MOTOR_COST = 4.0, 13.0
MIN_LOSS = 0.125
MIN_WORKING_MPS2 = 6.0  # if all motors gave as much as the suspect. Near idle, the thrust curve is not known
EVEN_SHARES, EVEN_SIGMAS = (0.55, 1.6), 2.0  # of the loss, in each third of its age
# Over a load. Few loads are heavy and far out enough to pass for a dead motor, and that cannot wait.
LOAD_MARGIN, GRAVE_LOAD_MARGIN = 13.0, 3.0
GRAVE_LOSSES = (0.7, 1.0)  # between which the one margin turns into the other
MAX_FOREWARNING_S = 0.2  # by which an alarm may come before the onset of a loss that counts as grave
MAX_UNLEARNED_S = 2.0  # likewise the last lesson, since alarms hold lessons up
MOTOR_MARGIN, PATIENT_MOTOR_MARGIN = 13.0, 7.0  # over the next motor: at first, and when waiting is over
# Over the square of a loss, how long it has to last: slight ones can wait. On a rough frame, longer still.
PATIENCE_S, MAX_PATIENCE_S = 0.04, 1.0
BURSTY_ROUGHNESS, MAX_BURSTS = 1.4, 2.0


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
    misfit: float  # the worst of late, fading
    roughness: float  # the mean cost of yaw, alarms included: about 1 where the model is good
    misfits: Annotated[Floats, MISFITS]  # a ring, by time
    lesson_s: float  # when the last was due
    learned_s: float
    inquiry_s: float  # when the newest began
    alarm_s: float
    in_flight: bool
    is_still: bool
    finding: int
    loss: float  # the share of its thrust that the named motor has lost
    onset_s: float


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
        watch.is_still = norm(vector(memory.senses.sample.velocity_mps)) < MAX_GROUND_MPS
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
    watch.blow_s = watch.lesson_s = watch.learned_s = watch.inquiry_s = watch.alarm_s = -math.inf
    watch.roughness = FIRST_ROUGHNESS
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
            force = (watch.sideways_mps2[0], watch.sideways_mps2[1], force[2])
            add_row(history, time_s, watch.aligned, watch.balance.lag_s, vector(turning[4:]), force, sink_mps)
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
        watch.blow_s, watch.misfit = time_s, MAX_MISFIT
    gain = 1.0 - math.exp((last_row_s(watch.history) - time_s) / BLOW_LAG_S)
    store(usual, (usual[0] + gain * (x_mps2 - usual[0]), usual[1] + gain * (y_mps2 - usual[1])))


@kernel
def _review(watch: Watch, now_s: float) -> None:
    is_lesson_time = now_s - watch.lesson_s >= LESSON_S - 0.005
    if is_lesson_time:
        age_balance(watch.balance, min(now_s - watch.lesson_s, INQUIRY_S))
        watch.lesson_s = now_s
    if watch.finding > 0:
        start_s = now_s - TRACKING_SPAN_S
        if is_lesson_time and start_s >= watch.onset_s and _look(watch, start_s, start_s, now_s):
            loss, sigma = loss_of(watch.history, watch.balance, watch.gap, watch.finding - 1, 0.0)
            if sigma < MAX_TRACKING_SIGMA:
                watch.loss = clamp(watch.loss + TRACKING_GAIN * (loss - watch.loss), 0.0, 1.0)
        return
    if _is_alarming(watch, now_s):
        if now_s - watch.alarm_s > QUIET_S:
            watch.inquiry_s = now_s
        watch.alarm_s = now_s
        _inquire(watch, now_s)
        if watch.finding == HEALTHY and now_s - watch.inquiry_s > INQUIRY_S:
            reopen(watch.balance)
            watch.alarm_s = -math.inf
    elif is_lesson_time and now_s - watch.alarm_s > QUIET_S:
        _learn(watch, now_s - LESSON_AGE_S)


@kernel
def _learn(watch: Watch, end_s: float) -> None:
    history, stretch, start_s = watch.history, watch.gap.stretch, end_s - LESSON_S
    if start_s < watch.blow_s + BLOW_S or not measure(history, stretch, start_s, start_s, end_s):
        return
    if history.mps2_per_thrust:
        learn_balance(watch.balance, stretch)
        watch.misfit, watch.learned_s = watch.misfit * MISFIT_FADE, end_s
    elif stretch.response[HEAVE] > 0.5 * GRAVITY_MPS2:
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
def _look_back(watch: Watch, now_s: float, age_s: float) -> bool:
    return _look(watch, now_s - age_s - min(age_s, MAX_LEAD_IN_S), now_s - age_s, now_s)


@kernel
def _is_alarming(watch: Watch, now_s: float) -> bool:
    """Whether something is amiss that a motor might explain. Notes the misfit, and any twisting blow."""
    history, balance, gap = watch.history, watch.balance, watch.gap
    misfit, is_alarming = 0.0, False
    for span_s in ALARM_SPANS_S:
        if not (balance.lessons and _look_back(watch, now_s, span_s)):
            break
        if is_beyond_a_motor(balance, gap):
            watch.blow_s, watch.misfit = now_s, MAX_MISFIT
            return False
        load, calm = load_cost(balance, gap), calm_cost(balance, gap)
        if span_s == ALARM_SPANS_S[-1]:
            watch.roughness += (min(load, MAX_ROUGHNESS) - watch.roughness) / ROUGHNESS_MEMORY
        misfit, surprise = max(misfit, load, 0.5 * calm), load + calm
        is_propped = watch.is_still and missing(gap, HEAVE, 1.0)[0] < -MIN_PROP_MPS2 * gap.stretch.weight
        if surprise > ALARM_COST and not (is_alarming or is_propped):
            cost = best_motor(history, balance, gap)[1]
            is_alarming = cost < min(surprise - ALARM_MARGIN, load + ALARM_MARGIN, 2.0 * MAX_MOTOR_COST)
    watch.misfit = clamp(misfit, watch.misfit, MAX_MISFIT)
    misfit = max(watch.misfit, USUAL_MISFIT * watch.roughness)
    watch.misfits[_misfit_slot(now_s)] = watch.misfits[_misfit_slot(now_s + MISFIT_STEP_S)] = misfit
    return is_alarming and balance.lessons >= MIN_LESSONS


@kernel
def _inquire(watch: Watch, now_s: float) -> None:
    """Try each onset, the latest first, until a motor is named."""
    for age_s in AGES_S:
        if now_s - age_s < watch.inquiry_s - LESSON_AGE_S or not _look_back(watch, now_s, age_s):
            return
        _judge_onset(watch, now_s, age_s)
        if watch.finding > 0:
            return


@kernel
def _judge_onset(watch: Watch, now_s: float, age_s: float) -> None:
    """From the gap since then."""
    history, balance, gap, onset_s = watch.history, watch.balance, watch.gap, now_s - age_s
    trust = USUAL_MISFIT / max(watch.misfits[_misfit_slot(onset_s - MISFIT_LEAD_S)], USUAL_MISFIT)
    load, calm = trust * load_cost(balance, gap), calm_cost(balance, gap)
    if load < GRAVE_LOAD_MARGIN or calm < MIN_TILT_COST or load + trust * calm < MIN_SURPRISE:
        return
    motor, cost, step, next_cost = best_motor(history, balance, gap)
    if cost > MAX_MOTOR_COST or gap.stretch.thrusts_mps2[motor] * history.motors < MIN_WORKING_MPS2:
        return
    wide_load = trust * wide_load_cost(balance, gap)
    loss = _lasting_loss(watch, onset_s, now_s, motor, step)
    bursts = clamp(watch.roughness / BURSTY_ROUGHNESS, 1.0, MAX_BURSTS)
    if not (loss >= MIN_LOSS and age_s >= bursts * min(PATIENCE_S / loss**2, MAX_PATIENCE_S)):
        return
    # A grave loss twists the vehicle by itself, which says nothing for a wide load.
    grave = clamp((loss - GRAVE_LOSSES[0]) / (GRAVE_LOSSES[1] - GRAVE_LOSSES[0]), 0.0, 1.0)
    load = load if grave else wide_load
    if onset_s > min(watch.inquiry_s + MAX_FOREWARNING_S, watch.learned_s + MAX_UNLEARNED_S):
        grave = 0.0  # something else was amiss already, such as a load
    if load - cost < LOAD_MARGIN + grave * (GRAVE_LOAD_MARGIN - LOAD_MARGIN):
        return
    if next_cost - cost < (PATIENT_MOTOR_MARGIN if age_s > MAX_PATIENCE_S else MOTOR_MARGIN):
        watch.finding = IMBALANCE
        return
    middle_s = now_s - 0.5 * age_s
    if loss > 0.5 and _look(watch, middle_s, middle_s, now_s):  # it may be younger than the age tried
        loss = max(loss, loss_of(history, balance, gap, motor, step)[0])
    watch.finding, watch.loss, watch.onset_s = motor + 1, min(loss, 1.0), onset_s


@kernel
def _misfit_slot(time_s: float) -> int:
    return int(time_s / MISFIT_STEP_S) % MISFITS


@kernel
def _lasting_loss(watch: Watch, onset_s: float, now_s: float, motor: int, step: float) -> float:
    """A motor's loss since the onset, or 0 unless it was even and is still there. A knock is neither."""
    history, balance, gap, third_s = watch.history, watch.balance, watch.gap, (now_s - onset_s) / 3.0
    middle_s = 0.5 * (onset_s + now_s)
    if not _look(watch, middle_s, middle_s, now_s):
        return 0.0
    if calm_cost(balance, gap) + load_cost(balance, gap) < MIN_LATE_SURPRISE:
        return 0.0
    _look(watch, onset_s, onset_s, now_s)
    loss = loss_of(history, balance, gap, motor, step)[0]
    yaw_loss = yaw_loss_of(history, balance, gap, motor)[0]
    joint_loss, part = joint_loss_of(history, balance, gap, motor, step), 0.0
    for third in range(3):
        start_s, earlier = onset_s + third * third_s, part
        if not _look(watch, start_s, start_s, start_s + third_s):
            return 0.0
        part, part_sigma = loss_of(history, balance, gap, motor, step)
        if not (
            _is_like(loss, part, part_sigma)
            and _is_like(yaw_loss, *yaw_loss_of(history, balance, gap, motor))
            and part > EVEN_SHARES[0] * earlier - EVEN_SIGMAS * part_sigma  # or it is dying away
        ):
            return 0.0
    return joint_loss


@kernel
def _is_like(whole: float, part: float, sigma: float) -> bool:
    return EVEN_SHARES[0] * whole - EVEN_SIGMAS * sigma < part < EVEN_SHARES[1] * whole + EVEN_SIGMAS * sigma
