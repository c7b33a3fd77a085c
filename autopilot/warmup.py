"""Compiles, or loads from the cache, every kernel that the loop calls, so that none is compiled in flight."""

import numpy as np

from autopilot.firmware import FIRMWARES
from autopilot.flight import moves
from autopilot.flight.guard.guard import STOP, Guard
from autopilot.flight.pace import feasible_pace
from autopilot.flight.recovery import is_upset
from autopilot.flight.reference import Reference
from autopilot.flight.steering import Steering
from autopilot.knowledge.contest import second_opinion
from autopilot.knowledge.handover import restore, take_snapshot
from autopilot.knowledge.learner import ATTITUDE, Learner
from autopilot.knowledge.model import drag_per_s
from autopilot.knowledge.uncertainty import believe
from autopilot.link.session import Session
from autopilot.link.setpoints import attitude_setpoint
from autopilot.mavlink import mavlink
from autopilot.mission.knowledge import FEATURES
from autopilot.mission.requests import Settings
from autopilot.telemetry.decoder import Decoder
from autopilot.telemetry.readings import READING_WIDTH
from autopilot.telemetry.vehicle import Vehicle
from kernels.geometry import from_euler, to_world, z_axis
from kernels.network import NeuralNetwork


def compile_kernels() -> None:
    learner, reference = Learner(), Reference()
    learner.learn(np.empty((0, READING_WIDTH)))
    learner.score()
    learner.doubts()
    believe(learner.memories, learner.windows)
    learner.memory.model.base_throttle = 0.5
    inputs, outputs = np.zeros((1, FEATURES)), np.zeros((1, 3))
    NeuralNetwork(FEATURES, 3).fit(inputs, outputs, epochs=1)
    restore(learner, take_snapshot(learner).knowledge())
    second_opinion(learner.windows[ATTITUDE], *np.ones((3, 3)))
    to_world(from_euler(0.0, 0.0, 0.0), z_axis(from_euler(0.0, 0.0, 0.0)))
    is_upset(learner.memories)
    drag_per_s(learner.memory.model, 0.0)

    points = moves.move(reference.requested(0.0), (0.0, 0.0, 0.0), 1.0, 0.0)
    reference.table_s(0.0)
    feasible_pace(learner.memories, points, 1.0, 0.0)
    for number in FIRMWARES:
        vehicle = Vehicle(mavlink.MAVLink_heartbeat_message(mavlink.MAV_TYPE_QUADROTOR, number, 0, 0, 0, 3))
        attitude_setpoint(vehicle.firmware, learner.memories, 0.0, (1.0, 0.0, 0.0, 0.0), 0.5)
        steering = Steering(vehicle.firmware, learner, _exercised_guard(learner, vehicle), None)
        steering.change_authority(learner.state(), False, 0.0)
        steering.review(0.0, learned=False)
        steering.learned(0.0)
        steering.righting(0.0)
        steering.firmware(0.0, fresh=False)


def _exercised_guard(learner: Learner, vehicle: Vehicle) -> Guard:
    decoder, settings = Decoder(), Settings()
    decoder.clock.stamp(0.0)
    guard = Guard(learner, Session(vehicle, decoder, settings), decoder, enabled=True)
    guard.begin_flight(settings.site.space())
    for message in (
        mavlink.MAVLink_obstacle_distance_message(0, 0, [100] * 72, 5, 0, 1000),
        mavlink.MAVLink_distance_sensor_message(0, 0, 1000, 100, 0, 0, 0, 0),
    ):
        decoder.handlers[type(message)](message)
    guard.review(learner.state(), 0.0, learned=True, is_exempt=False)
    guard.steer(0.0, STOP)
    guard.catch(0.0)
    guard.ground(0.0)
    guard.ranges.silent(0.0)
    guard.status(0.0)
    return guard
