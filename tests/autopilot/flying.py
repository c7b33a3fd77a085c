"""Lockstep flights that a test can watch and disturb."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from autopilot.link.gate import refusal
from autopilot.link.streams import MIN_FAST_BAUD
from autopilot.mavlink import mavlink
from autopilot.mission.requests import Settings
from autopilot.status import TICK_S, Phase
from autopilot.trials.lockstep import Lockstep
from autopilot.trials.scenario import Scenario
from kernels.geometry import z_axis

SHARED_DATA = Path(__file__).parents[3] / "shared" / "data"
ATTITUDE = mavlink.MAVLink_set_attitude_target_message
SETPOINTS = (ATTITUDE, mavlink.MAVLink_set_position_target_local_ned_message)
UNWATCHED_MOTORS = {"baud": MIN_FAST_BAUD}  # no room for their streams, which are half of all messages

both_firmwares = pytest.mark.parametrize("firmware", ["px4", "ardupilot"])
all_firmwares = pytest.mark.parametrize("firmware", ["px4", "px4-legacy", "ardupilot"])
needs_shared_data = pytest.mark.skipif(
    not SHARED_DATA.exists(), reason="the public logs are not in ../shared/data"
)


class Flight(Lockstep):
    """A short flight in a light breeze, unless the scenario's keys say otherwise."""

    def __init__(self, firmware="px4", settings=None, controller=None, seed=0, plan=True, **keys):
        mission = {"path": "figure8-slow", "height_m": 5, "duration_s": 14} | keys.pop("mission", {})
        self.scenario = Scenario(firmware=firmware, mission=mission, **{"wind": {"speed_mps": 3}} | keys)
        super().__init__(
            self.scenario, seed, Settings(site=self.scenario.site(), **settings or {}), controller
        )
        self.requests = self.scenario.plan() if plan else []
        self.sent = []  # the simulator's time and the message
        send = self.wire.send

        def spy(messages):
            self.sent += [(self.simulator.time_s, message) for message in messages]
            return send(messages)

        self.wire.send = spy

    @property
    def phase(self):
        return self.loop.decider.procedures.phase if self.loop.decider else Phase.CONNECTING

    @property
    def learned(self):
        return self.loop.decider is not None and self.loop.decider.authority.learned

    def run(self, duration_s):
        for _ in range(round(duration_s / TICK_S)):
            self.step()
        return self

    def until(self, condition, timeout_s=120):
        for _ in range(round(timeout_s / TICK_S)):
            if condition():
                return self
            self.step()
        raise AssertionError(f"still waiting; events: {self.texts()}")

    def into_path(self, duration_s):
        return self.until(lambda: self.phase == Phase.ON_PATH).run(duration_s)

    def result(self):
        self.finish()
        return self._judge()

    def path_result(self):
        """For a test that has nothing to say of the way home and the landing."""
        return self.until(lambda: "path_end" in self.kinds())._judge()

    def _judge(self):
        assert not any(refusal(message, may_fly=True) for _, message in self.sent)
        self.trial = self.judged(0)
        return self.trial.result

    def kinds(self):
        return [event.kind for event in self.trace.events]

    def texts(self):
        return " | ".join(event.text for event in self.trace.events)

    def setpoints(self, after_s=0.0, kind=SETPOINTS):
        return [message for time_s, message in self.sent if time_s > after_s and isinstance(message, kind)]

    def commands(self, number, after_s=0.0):
        commands = self.setpoints(after_s, mavlink.MAVLink_command_long_message)
        return [message for message in commands if message.command == number]

    def truth(self, after_s=0.0):
        truth = self.simulator.truth()
        return truth[truth.time_s > after_s]

    def path_errors_m(self, after_s=0.0):
        """True position less the requested one, from this far into the path. Ask for a result first."""
        series = self.trial.series
        on_path = series["on_path"] & (series["time_s"] > self.loop.status().tracking.start_s + after_s)
        return (series["position_m"] - series["target_m"])[on_path]


class QuickFlight(Flight):
    """Costs half as much: the usual vehicle is known, so it need not sway, and its motors go unwatched.

    For tests of procedure, which are about neither learning nor motors.
    """

    def __init__(self, firmware="px4", settings=None, **keys):
        super().__init__(firmware, UNWATCHED_MOTORS | (settings or {}), **keys)
        self.requests.insert(0, _usual_knowledge(firmware))


def taught(firmware="px4", **keys):
    """The knowledge from the path of such a flight."""
    flight = Flight(firmware, UNWATCHED_MOTORS, **keys)
    flight.path_result()
    return flight.trial.knowledge()


_usual_knowledge = cache(taught)


def tilts_deg(truth):
    return np.degrees(np.arccos([min(z_axis(tuple(attitude))[2], 1.0) for attitude in truth.attitude]))
