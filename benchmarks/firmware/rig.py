"""One fresh firmware, the real `autopilot` command, and the people around them."""

import json
import math
import os
import signal
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from pymavlink.dialects.v20 import all as mavlink

from benchmarks.firmware.relay import Relay
from benchmarks.firmware.track import ATTITUDE_SETPOINT, POSITION_SETPOINT, TRUTHS, Track, tilt_deg
from tests.conformance.vehicle import CLOCK, IN_AIR, MODES, Vehicle

GROUND_STATION = (255, mavlink.MAV_COMP_ID_MISSIONPLANNER)
HEIGHT_M = 5
PATH_S = 25
# ArduCopter's own loop cannot follow figure8-fast within its factory limits.
AGILE = {"WPNAV_ACCEL": 1000, "PSC_JERK_XY": 20, "ANGLE_MAX": 4500}
NO_TRANSMITTER = {"FS_THR_ENABLE": 0, "GUID_OPTIONS": 4, "SIM_RC_FAIL": 1}
ARDUCOPTER_RC_ADDRESS = ("127.0.0.1", 5501)
CENTRED_STICKS = struct.pack("<8H", 1500, 1500, 1500, 1500, 1800, 1000, 1000, 1800)
ARDUCOPTER_ALMOST_READY_S = 37


class Rig:
    def __init__(self, firmware, command, folder, speed):
        self.track = Track()
        self.is_px4 = firmware == "px4"
        self.ground_station = self.sticks = False
        self._firmware, self._folder, self._speed = firmware, folder, 1 if self.is_px4 else speed
        self._process = self._output = None
        self._children = {}
        self._beat_s = 0.0
        self._radio = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.relay = Relay(command, folder)

    @property
    def now_s(self):
        return self.vehicle.time_s

    def boot(self, stock=False, **parameters):
        vehicle = self.vehicle = Vehicle(self._firmware, self.relay)
        vehicle.mav.srcSystem, vehicle.mav.srcComponent = GROUND_STATION
        vehicle.mav.set_callback(self._hear)
        vehicle.repeat = self._play_people
        self.relay.on_uplink = lambda m: self.track.sent[m.get_type()].append((self.now_s, m))
        vehicle.until(lambda: vehicle.parameter("MAV_TYPE" if self.is_px4 else "SIM_SPEEDUP"), 30)
        if not self.is_px4:
            vehicle.set(SIM_SPEEDUP=self._speed, **({} if stock else AGILE))
        vehicle.set(**parameters)
        vehicle.stream(TRUTHS[self._firmware], 20)

    # The autopilot.

    def check(self, *options):
        self._start("check", self.relay.port.url, "--speed", self._speed, *options)
        return self.result(60)

    def fly(self, *options, path="figure8-fast", duration_s=PATH_S, real_time=False):
        if real_time:
            self._slow_down()
        shape = ("--path", path, "--duration", duration_s, "--height", HEIGHT_M)
        self._start("fly", self.relay.port.url, "--arm", "--speed", self._speed, *shape, *options)
        self._await_arming()

    def ram(self, site, duration_s):
        self._slow_down()
        (self._folder / "site.toml").write_text(site)
        self._run("ram", "benchmarks.firmware.rammer", self.relay.port.url, "site.toml", duration_s)
        self._await_arming()

    def pilot(self, script):
        self._slow_down()
        self._run("pilot", "benchmarks.firmware.pilot", self.relay.port.url, script)
        self._await_arming()

    def _slow_down(self):
        if self._speed != 1:
            self.vehicle.wait(ARDUCOPTER_ALMOST_READY_S - self.now_s)
            self.vehicle.set(SIM_SPEEDUP=1)
            self._speed = 1

    def _await_arming(self):
        self.until(lambda: self.vehicle.armed, 120, "arm")
        self.vehicle.home = self.vehicle.position
        self.centre_m = self.vehicle.home - (0, 0, HEIGHT_M)
        children = Path(f"/proc/{self._process.pid}/task/{self._process.pid}/children").read_text().split()
        self._children = {Path(f"/proc/{pid}/cmdline").read_text(): int(pid) for pid in children}

    def replay(self, recording):
        self._start("replay", recording)
        return self.result(240)

    def result(self, timeout_s):
        """The JSON of the command under way, once it has ended, and its exit code."""
        ended = self.vehicle.within(timeout_s, lambda: self._process.poll() is not None)
        assert ended, f"{self._output.stem} did not end within {timeout_s} s, in mode {self.vehicle.mode}"
        text = self._output.read_text()
        result = (
            json.loads(text) if text else {"failure": self._output.with_suffix(".err").read_text()[-300:]}
        )
        return {"outcome": None, "events": []} | result | {"exit": self._process.returncode}

    def signal_loop(self, number):
        (loop,) = (pid for name, pid in self._children.items() if "drivers.realtime" in name)
        os.kill(loop, number)

    def press_ctrl_c(self):
        os.killpg(self._process.pid, signal.SIGINT)

    # Moments in a flight.

    def until(self, condition, timeout_s, what):
        self.vehicle.within(timeout_s, lambda: condition() or self._process.poll() is not None)
        if not condition():
            ended = self._process.poll() is not None
            raise AssertionError(f"it did not {what}" + (f": {self.result(0)['failure']}" if ended else ""))

    @property
    def learned(self):
        """Whether only attitude setpoints have come of late."""
        attitude_s, position_s = (
            self.track.sent[kind][-1][0] if self.track.sent[kind] else -math.inf
            for kind in (ATTITUDE_SETPOINT, POSITION_SETPOINT)
        )
        return self.now_s - attitude_s < 0.1 and self.now_s - position_s > 1

    def reach_path(self):
        """The figure-8's first lobe, about 3 s into the path."""
        self.until(lambda: self.vehicle.position[0] - self.centre_m[0] > 4.5, 90, "start the path")
        return self.now_s

    def reach_manoeuvre(self, after_s=1):
        def hard():
            return self.learned and self.vehicle.speed_mps > 3 and tilt_deg(self.vehicle.latest[CLOCK]) > 15

        self.reach_path()
        self.vehicle.wait(after_s)
        self.until(hard, 15, "manoeuvre on the learned loop")
        return self.now_s

    def reach_hover(self):
        moved_s = self.now_s

        def still():
            nonlocal moved_s
            if not self.learned or math.hypot(*self.vehicle.velocity) > 0.6:
                moved_s = self.now_s
            return self.now_s - moved_s > 4

        self.until(still, 70, "hover on the learned loop")
        return self.now_s

    def pilot_selects(self, mode):
        self.vehicle.send_command(mavlink.MAV_CMD_DO_SET_MODE, 1, *MODES[self._firmware][mode])

    def close(self):
        for name, pid in self._children.items():
            with suppress(FileNotFoundError, ProcessLookupError):
                if Path(f"/proc/{pid}/cmdline").read_text() == name:  # or its number has been reused
                    os.kill(pid, signal.SIGKILL)
        if self._process:
            self._process.kill()
            self._process.wait()
        self.relay.close()
        self._radio.close()

    def _start(self, name, *arguments):
        self._run(name, "autopilot", name, *arguments, "--json")

    def _run(self, name, module, *arguments):
        self._output = self._folder / f"{name}.json"
        with self._output.open("w") as out, self._output.with_suffix(".err").open("w") as err:
            self._process = subprocess.Popen(
                [sys.executable, "-m", module, *map(str, arguments)],
                cwd=self._folder,
                env=os.environ
                | {
                    "XDG_CONFIG_HOME": str(self._folder / "config"),
                    "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
                },
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    def _hear(self, message):
        name, track = message.get_type(), self.track
        track.heard[name].append((self.now_s, message))
        if name == ("CURRENT_MODE" if self.is_px4 else "HEARTBEAT"):
            self.vehicle.latest[name] = message
            if not track.modes or track.modes[-1][1] != self.vehicle.mode:
                track.modes.append((self.now_s, self.vehicle.mode))
        # The pilot and the ground station have links of their own, so their answers are not overheard.
        if name not in TRUTHS.values() and getattr(message, "target_system", 0) != GROUND_STATION[0]:
            self.relay.pass_down(message)

    def _play_people(self):
        mav = self.vehicle.mav
        if self.sticks and self.is_px4:
            mav.manual_control_send(1, 0, 0, 500, 0, 0)
        elif self.sticks and self.vehicle.armed and self.vehicle.landed_state == IN_AIR:
            self._radio.sendto(CENTRED_STICKS, ARDUCOPTER_RC_ADDRESS)
        if self.ground_station and self.now_s >= self._beat_s:
            self._beat_s = self.now_s + 1
            mav.heartbeat_send(mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 4)
