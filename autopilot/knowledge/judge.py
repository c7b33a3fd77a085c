"""Compares each sample with its prediction: gives the verdict and the model's score."""

import math

from autopilot.knowledge.averages import gain_of
from autopilot.knowledge.experience import Experience, Verdict
from autopilot.knowledge.model import Model
from autopilot.telemetry.samples import Sample
from kernels.geometry import (
    Vector,
    add,
    add_scaled,
    dot,
    norm,
    quaternion,
    scale,
    store,
    subtract,
    to_world,
    vector,
    z_axis,
)
from kernels.jit import kernel
from kernels.records import Floats3, Record

MIN_HEIGHT_M = 1.0  # nearer the take-off level than this, ground effect adds thrust
# Height drifts, so the ground is also known by its feel: low down and still, with more lift than throttle.
MAX_GROUND_M, MAX_GROUND_MPS, MIN_GROUND_PUSH_MPS2 = 4.0, 0.7, 0.8
MIN_THROTTLE, MAX_THROTTLE = 0.015, 0.93  # beyond these the mixer gives up thrust for attitude
MIN_THROTTLE_SHARE = 0.3  # of the base throttle: below it the vehicle is falling, or has landed
MIN_UPRIGHT = math.cos(math.radians(65.0))
MAX_RATE_RPS, TUMBLE_RPS = 8.0, 4.0

HIT_MPS2 = 8.0
HIT_SIGMAS, GUST_SIGMAS = 6.0, 2.0  # times vibration and the model's usual miss, on top of that
ECHOED_SHARE = 0.5  # of an error in thrust: the firmware's own throttle is reported late, and can jump
SETTLE_S = 1.0  # after a hit or a reset, the estimator and the rate loop need this long
MIN_EXPERIENCES = 10  # before predictions mean anything

# An error along the thrust that outlasts a hit is a change of mass, too large to wait for good experiences.
BLOW_S, LASTING_S, MIN_CHANGE_RATIO, MIN_ALONG_SHARE = 0.12, 0.2, 1.3, 0.93

NOISE_MEMORY = 150  # samples
PUSH_LAG_S = 0.15
SCORE_MEMORY = 30  # experiences


class Judge(Record):
    good: int  # experiences so far
    errors: int  # samples compared so far
    last_error_mps2: Floats3
    noise_mps2: float  # of one axis of one sample
    push_mps2: float  # lift that the throttle does not explain
    hits: int
    first_hit_s: float  # of the newest run of them
    hit_s: float
    hit_mps2: float
    # Since the blow, or since `lasting_ratio` last answered.
    lasting_s: float
    lasting_error_mps: Floats3
    lasting_thrust_mps: float
    summed_error_mps2: Floats3  # over the open experience
    miss_m2ps4: float  # mean squared error on experiences not yet seen, less the sensor's own noise
    surprise_m2ps4: float  # of the change in that error, which is what the observer cannot take out
    missed_mps2: Floats3  # in the last experience


@kernel
def judge_sample(judge: Judge, model: Model, sample: Sample, predicted_mps2: Vector, reset_s: float) -> int:
    """The verdict on a sample. `reset_s` is the time of the estimator's last reset."""
    if not sample.airborne or abs(sample.height_m) < MIN_HEIGHT_M:
        return Verdict.NEAR_GROUND.value
    if judge.good and sample.fresh:
        _compare(judge, model, sample, subtract(vector(sample.force_mps2), predicted_mps2))
    if _settling(sample) and judge.push_mps2 > MIN_GROUND_PUSH_MPS2 and judge.good > MIN_EXPERIENCES:
        return Verdict.NEAR_GROUND.value
    if judge.hits and sample.time_s - judge.hit_s < SETTLE_S:
        return Verdict.HIT.value
    if sample.time_s - reset_s < SETTLE_S:
        return Verdict.ESTIMATOR_RESET.value
    if sample.clipped:
        return Verdict.CLIPPED.value
    if not sample.fresh:
        return Verdict.STALE.value
    if z_axis(quaternion(sample.attitude))[2] < MIN_UPRIGHT or norm(vector(sample.rate_rps)) > MAX_RATE_RPS:
        return Verdict.UPSET.value
    if not max(MIN_THROTTLE, MIN_THROTTLE_SHARE * model.base_throttle) < sample.throttle < MAX_THROTTLE:
        return Verdict.SATURATED.value
    return Verdict.GOOD.value


@kernel
def lasting_ratio(judge: Judge, sample: Sample, predicted_mps2: Vector) -> float:
    """For a sample judged as a hit: by how much thrust has changed for good, or 1."""
    # In a tumble the mixer adds thrust of its own, to have torque.
    is_tumbling = (
        z_axis(quaternion(sample.attitude))[2] < MIN_UPRIGHT or norm(vector(sample.rate_rps)) > TUMBLE_RPS
    )
    if sample.time_s - judge.first_hit_s < BLOW_S or judge.lasting_s >= LASTING_S or is_tumbling:
        judge.lasting_s = judge.lasting_thrust_mps = judge.lasting_error_mps[:] = 0.0
        return 1.0
    error = subtract(vector(sample.force_mps2), predicted_mps2)
    error = add_scaled(vector(judge.lasting_error_mps), error, sample.interval_s)
    store(judge.lasting_error_mps, error)
    judge.lasting_s += sample.interval_s
    judge.lasting_thrust_mps += max(-predicted_mps2[2], 1.0) * sample.interval_s
    ratio = 1.0 - error[2] / judge.lasting_thrust_mps
    is_change = abs(error[2]) > MIN_ALONG_SHARE * norm(error) and ratio > MIN_CHANGE_RATIO
    return ratio if is_change and judge.lasting_s >= LASTING_S else 1.0


@kernel
def score(judge: Judge, experience: Experience) -> None:
    """Score the model on an experience, before it learns from it."""
    error = scale(vector(judge.summed_error_mps2), 1.0 / experience.samples)
    store(judge.summed_error_mps2, (0.0, 0.0, 0.0))
    # By the change of velocity, in which vibration cancels.
    missed = add(to_world(quaternion(experience.attitude), error), vector(experience.unexplained_mps2))
    change = subtract(missed, vector(judge.missed_mps2))
    store(judge.missed_mps2, missed)
    store(experience.missed_mps2, missed)
    if experience.verdict != Verdict.GOOD.value:
        return
    judge.good += 1
    # Aliased vibration is not white, so count only some of the samples as independent.
    miss = dot(error, error) - 3.0 * judge.noise_mps2**2 / math.sqrt(experience.samples)
    gain = gain_of(judge.good, SCORE_MEMORY)
    judge.miss_m2ps4 += (miss - judge.miss_m2ps4) * gain
    if judge.good > 2:  # the first were predicted by no model
        judge.surprise_m2ps4 += (dot(change, change) - judge.surprise_m2ps4) * gain


@kernel
def _settling(sample: Sample) -> bool:
    return sample.height_m < MAX_GROUND_M and norm(vector(sample.velocity_mps)) < MAX_GROUND_MPS


@kernel
def _compare(judge: Judge, model: Model, sample: Sample, error: Vector) -> None:
    size = norm((error[0], error[1], error[2] * (1.0 if sample.is_own else ECHOED_SHARE)))
    usual_mps2 = HIT_SIGMAS * judge.noise_mps2 + GUST_SIGMAS * math.sqrt(max(judge.miss_m2ps4, 0.0))
    touchdown = _settling(sample) and -error[2] > 0.7 * norm(error)
    if judge.good > MIN_EXPERIENCES and size > HIT_MPS2 + usual_mps2 and not touchdown:
        if judge.hits == 0 or sample.time_s - judge.hit_s > SETTLE_S:
            judge.hits += 1
            judge.hit_mps2, judge.first_hit_s = norm(error), sample.time_s
        judge.hit_s = sample.time_s
    else:
        # Vibration differs from one sample to the next; the model's error hardly does.
        jitter = subtract(error, vector(judge.last_error_mps2))
        judge.errors += 1
        variance = judge.noise_mps2**2
        variance += (dot(jitter, jitter) / 6.0 - variance) * gain_of(judge.errors, NOISE_MEMORY)
        judge.noise_mps2 = math.sqrt(variance)
        store(judge.last_error_mps2, error)
    for i in range(3):
        judge.summed_error_mps2[i] += error[i]

    judge.push_mps2 += (-error[2] - judge.push_mps2) * (1.0 - math.exp(-sample.interval_s / PUSH_LAG_S))
