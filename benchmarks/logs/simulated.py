"""Flies a scenario into a ground station's log, and keeps the simulator's truth apart from it."""

import numpy as np

from autopilot.mission.requests import Settings
from autopilot.status import TICK_S
from autopilot.telemetry.tlog import entry
from autopilot.trials.lockstep import Lockstep

UNIX_S = 1.7e9


def record(scenario, seed, path, controller="firmware", each_second=lambda simulator: None):
    """Returns the finished flight."""
    flight = Lockstep(scenario, seed, Settings(site=scenario.site(), controller=controller))
    flight.requests, receive, send = scenario.plan(), flight.wire.receive, flight.wire.send
    with path.open("wb") as file:

        def write(frames):
            file.writelines(entry(UNIX_S + flight.simulator.time_s, bytes(frame)) for frame in frames)
            return frames

        def heard(data):
            messages = receive(data)
            write([message.get_msgbuf() for message in messages])
            return messages

        flight.wire.receive, flight.wire.send = heard, lambda messages: write(send(messages))
        ticks = 0
        while not flight.is_over:
            flight.step()
            if (ticks := ticks + 1) % round(1.0 / TICK_S) == 0:
                each_second(flight.simulator)
        for _ in range(round(1.0 / TICK_S)):  # a log goes on a little after a crash
            heard(flight.simulator.step(b"", TICK_S))
    return flight


def write_test_path(path, duration_s=60.0):
    """The manoeuvres that the manual asks for: slow and fast flight, and brisk climbs and descents."""
    t = np.arange(0.0, duration_s, 0.1)
    ease = np.sin(np.pi * t / duration_s) ** 2
    north, east = 14.0 * ease * np.sin(0.5 * t), 7.0 * ease * np.sin(0.8 * t)
    up = 10.0 + np.sqrt(ease) * (1.2 * np.sin(1.1 * t) + 0.25 * np.sin(2.9 * t))
    np.savetxt(path, np.c_[t, north, east, up], "%.4f", ",", header="t,north,east,up", comments="")
    return str(path)
