"""One step of learning: a sample is judged, joins an experience, and good experiences train the fits."""

import math
from typing import Any, TypeAlias

from numpy.typing import NDArray

from autopilot.knowledge.attitude import AttitudeFit, fit_attitude
from autopilot.knowledge.drag import RECALL as DRAG_RECALL
from autopilot.knowledge.drag import DragFit, fit_drag, track_wind
from autopilot.knowledge.experience import (
    SPAN_S,
    WINDOW,
    Experience,
    Experiences,
    Verdict,
    accumulate,
    close,
)
from autopilot.knowledge.judge import Judge, judge_sample, lasting_ratio, score
from autopilot.knowledge.model import Model, airflow, force_mps2
from autopilot.knowledge.observer import Observer, observe
from autopilot.knowledge.recall import Learners, Recall, choose, note_forecast, take_in
from autopilot.knowledge.thrust import (
    QUICK_RECALL,
    ThrustFit,
    fit_airflow,
    fit_lesson,
    fit_throttle,
    lag_throttle,
    rescale,
    track_level,
)
from autopilot.telemetry.readings import ATTITUDE, IMU, POSITION
from autopilot.telemetry.samples import Senses, oldest_input_s, sense, under_own_commands
from kernels.geometry import quaternion, store, vector
from kernels.jit import kernel
from kernels.records import Floats, Floats3, Record

Memories: TypeAlias = NDArray[Any]  # one Memory, in the form that is cheap to pass to a kernel
Windows: TypeAlias = tuple[Floats, Floats, Floats]  # of the thrust, drag and attitude fits


CHANGE_RECALL = 3  # experiences over which recall has to foretell a change


class Memory(Record):
    senses: Senses
    model: Model
    observer: Observer
    judge: Judge
    thrust: ThrustFit
    drag: DragFit
    attitude: AttitudeFit
    recall: Recall
    last_velocity_mps: Floats3
    expects_ground: bool  # at any height, as in the slow end of a landing
    is_reading_log: bool  # which spares the observer: only our own commands need it
    verdict: int  # on the newest sample
    blank: Experience
    closed: int  # experiences so far; the next slot holds the open one
    good_run: int  # how many of the newest are good, without a break
    good_s: float


@kernel
def absorb(
    memories: Memories, experiences: Experiences, windows: Windows, learners: Learners, readings: Floats
) -> tuple[float, int, int]:
    """Learn from readings. Returns the time of the stalest input, and the counts of hits and resets."""
    memory: Memory = memories[0]
    for row in range(readings.shape[0]):
        taken, has_sample = sense(memory.senses, readings[row])
        if has_sample and _take_sample(memory, experiences[memory.closed % WINDOW], windows):
            _take_experience(memory, experiences, windows, learners)
        if taken and not memory.is_reading_log and int(readings[row, 0]) in (IMU, ATTITUDE, POSITION):
            observe(memory.observer, memory.model, memory.senses, int(readings[row, 0]))
            lesson = memory.observer.lesson
            if lesson.variance and memory.verdict == Verdict.GOOD.value and under_own_commands(memory.senses):
                fit_lesson(memory.thrust, windows[0], memory.model, lesson, readings[row, 1])
    return oldest_input_s(memory.senses), memory.judge.hits, memory.senses.resets


@kernel
def _take_sample(memory: Memory, open_: Experience, windows: Windows) -> bool:
    """True if it completes the open experience."""
    senses, sample, model = memory.senses, memory.senses.sample, memory.model
    terms = lag_throttle(memory.thrust, model, sample.throttle, sample.interval_s)
    air = airflow(model, quaternion(sample.attitude), vector(sample.velocity_mps))
    predicted = force_mps2(model, memory.thrust.lagged[0], air)
    reset_s = senses.reset_s if senses.resets else -math.inf
    memory.expects_ground &= sample.airborne
    memory.verdict = Verdict.NEAR_GROUND.value
    if not memory.expects_ground:
        memory.verdict = judge_sample(memory.judge, model, sample, predicted, reset_s)
    if memory.verdict == Verdict.HIT.value and sample.is_own:
        ratio = lasting_ratio(memory.judge, sample, predicted)
        if ratio != 1.0:
            rescale(memory.thrust, model, ratio)
    if model.base_throttle == 0.0 and memory.verdict == Verdict.GOOD.value:
        model.base_throttle = sample.throttle
        memory.verdict = Verdict.STALE.value  # its terms were worked out without one
    fit_attitude(memory.attitude, windows[2], model, sample, memory.verdict == Verdict.GOOD.value)
    accumulate(open_, memory.last_velocity_mps, sample, terms, memory.verdict)
    return open_.span_s >= SPAN_S


@kernel
def _take_experience(memory: Memory, experiences: Experiences, windows: Windows, learners: Learners) -> None:
    now = _ago(memory, experiences, 0)
    close(now)
    now.throttle = memory.model.base_throttle * (1.0 + now.throttle_terms[0])
    score(memory.judge, now)
    memory.good_run = memory.good_run + 1 if now.verdict == Verdict.GOOD.value else 0
    if memory.good_run:
        memory.good_s += now.span_s
        _train(memory, experiences, windows, now)
        note_forecast(memory.recall, now)
    if memory.good_run > CHANGE_RECALL:
        choose(memory.recall, now, _ago(memory, experiences, CHANGE_RECALL))
    if memory.good_run > DRAG_RECALL:
        take_in(memory.recall, learners, memory.model, _ago(memory, experiences, DRAG_RECALL))
    memory.closed += 1
    experiences[memory.closed % WINDOW] = memory.blank


@kernel
def _train(memory: Memory, experiences: Experiences, windows: Windows, now: Experience) -> None:
    model = memory.model
    if memory.good_run > DRAG_RECALL:
        fit_drag(memory.drag, windows[1], model, now, _ago(memory, experiences, DRAG_RECALL))
    track_wind(memory.drag, model, now)
    store(now.air_mps, airflow(model, quaternion(now.attitude), vector(now.velocity_mps)))
    if memory.good_run > QUICK_RECALL and not under_own_commands(memory.senses):
        fit_throttle(memory.thrust, windows[0], model, now, _ago(memory, experiences, QUICK_RECALL))
    fit_airflow(memory.thrust, windows[0], model, now, memory.judge.noise_mps2)
    track_level(memory.thrust, model, now)


@kernel
def _ago(memory: Memory, experiences: Experiences, count: int) -> Experience:
    return experiences[(memory.closed - count) % WINDOW]
