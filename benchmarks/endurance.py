"""The flight process's memory through a day of a pilot's flights, with time on the ground between them.

    python -m benchmarks.endurance [HOURS]

It runs that process's own `run`, with its recording, saved knowledge and lines to the front and the cockpit,
on the simulator's clock. The simulator shares the process and keeps no history.
"""

import json
import os
import random
import sys
import tempfile
import time
from collections import Counter
from multiprocessing import Pipe
from pathlib import Path

from autopilot.cockpit import news
from autopilot.drivers import realtime, recording
from autopilot.drivers.cockpit_line import LoopEnd, ServerEnd, open_line
from autopilot.drivers.shelf import Shelf
from autopilot.mission.requests import Land, Settings, Steer, TakeOff
from autopilot.status import TICK_S
from autopilot.trials.scenario import load_scenario
from autopilot.warmup import compile_kernels
from sim import Simulator

HOUR_S, PERIOD_S, TAKE_OFF_S, HOME_S, STICKS_S = 3600, 1800, 30, 270, 4
TICKS_PER_S = round(1 / TICK_S)
WORLD = {
    "fence": {"polygon": [[-60, -60], [-60, 60], [60, 60], [60, -60]], "ceiling_m": 30},
    "obstacle": [{"box_min": [20, -10, 0], "box_max": [22, 10, 20], "mapped": True}],
    "range_sensor": [{"kind": "scanner"}],
    "wind": {"speed_mps": 3},
}


def memory_mb(name="VmRSS"):
    lines = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(lines[name].split()[0]) * 1024 / 1e6


class Surroundings:
    """Stands in for the clock, the supervisor, the front and the cockpit's pilot."""

    time = staticmethod(time.time)

    def __init__(self, simulator, hours, telemetry, front, cockpit):
        self._simulator, self._telemetry, self._front, self._cockpit = simulator, telemetry, front, cockpit
        self._ticks, self._last_tick = 0, round(hours * HOUR_S * TICKS_PER_S)
        self._random, self._sticks = random.Random(0), None
        self.events = Counter()

    def monotonic(self):
        return self._ticks * TICK_S

    def send(self, packet):
        os.write(self._telemetry, self._simulator.step(packet[-1], TICK_S))

    def close(self):
        pass

    def sleep(self, _):
        self._ticks += 1
        if self._sticks and self._ticks % realtime.TICKS_PER_STATUS == 0:
            self._cockpit.submit(self._sticks)
        if self._ticks % TICKS_PER_S == 0:
            self._each_second(self._ticks // TICKS_PER_S)
        if self._ticks == self._last_tick:
            self._front.send_bytes(b"")

    def _each_second(self, now_s):
        json.dumps(news.flight(self._cockpit.newest()))
        while self._front.poll():
            self.events.update(event.kind for event in self._front.recv()[1])
        since_s = now_s % PERIOD_S
        if since_s == TAKE_OFF_S:
            self._cockpit.submit(TakeOff(height_m=8, arm=True))
        elif TAKE_OFF_S < since_s < HOME_S and since_s % STICKS_S == 0:
            north, east, up, yaw = (self._random.uniform(-most, most) for most in (6, 6, 1, 60))
            self._sticks = Steer(north_mps=north, east_mps=east, up_mps=up, yaw_dps=yaw)
        elif since_s == HOME_S:
            self._sticks = None
            self._cockpit.submit(Land(home=True, interrupt="Coming home"))
        elif since_s == 0:
            self._simulator.state.body.charge = 1.0
        if now_s % HOUR_S == 0:
            sizes = f"{memory_mb():13.1f}{memory_mb('RssAnon'):14.1f}"  # the system may drop the files' pages
            print(f"{now_s // HOUR_S:4}{self.events['landed']:10}{sizes}", flush=True)


def main(hours=24.0):
    compile_kernels()
    before_mb, scenario = memory_mb(), load_scenario("hover", **WORLD)
    (simulator := Simulator(scenario, 0, history_s=0.0)).step(b"", 1.0)
    print(f"With the loop's kernels {before_mb:.1f} MB; the simulator adds {memory_mb() - before_mb:.1f} MB")
    settings = Settings(site=scenario.site(), pilot_timeout_s=60.0)
    (ours, theirs), (loop_end, server_end), (telemetry, feed) = Pipe(), open_line(), os.pipe()
    os.set_blocking(telemetry, False)
    realtime.time = around = Surroundings(simulator, float(hours), feed, ours, ServerEnd(server_end))
    recording.MAX_UNWRITTEN *= 100  # since a minute passes in a second
    print("Hour  Landings  Resident MB  Not of files")
    with tempfile.TemporaryDirectory() as name:
        tlog, shelf = recording.reserve(Path(name), "flight"), Shelf.open(name, "endurance")
        cockpit = LoopEnd(loop_end, settings.site.space())
        realtime.run(realtime.Front(theirs), cockpit, around, telemetry, settings, tlog, shelf)
        recorded_mb = sum(path.stat().st_size for path in Path(name).glob(f"{tlog.stem}.*")) / 1e6
    print(f"Peak {memory_mb('VmHWM'):.1f} MB; recorded {recorded_mb:.0f} MB; events {dict(around.events)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
