"""A multirotor, its surroundings, and a flight controller that speaks MAVLink as PX4 or ArduCopter do."""

from sim.airframes import random_world
from sim.simulator import Simulator, Verdict, compile_kernels
from sim.world import Beam, FenceShape, Ground, Link, Obstacle, Scanner, Sensors, Vehicle, Wind, World

__all__ = [
    "Beam",
    "FenceShape",
    "Ground",
    "Link",
    "Obstacle",
    "Scanner",
    "Sensors",
    "Simulator",
    "Vehicle",
    "Verdict",
    "Wind",
    "World",
    "compile_kernels",
    "random_world",
]
