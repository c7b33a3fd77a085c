"""The two things that can be at the far end of the link: our simulator, and a firmware's own."""

import os
import signal
import socket
import subprocess
from contextlib import suppress

from pymavlink.dialects.v20 import all as mavlink

from sim import Simulator, World
from sim.firmware.equipment import FenceItem

SITL_ADDRESS = ("127.0.0.1", 14540)
SILENCE_S = 30  # of wall time, after which the firmware counts as dead
STEP_S = 0.02
GPS_SWITCH = {"px4": "SIM_GPS_USED", "ardupilot": "SIM_GPS1_ENABLE"}


class Simulated:
    """In lockstep, and equipped as the real ones are: only ArduCopter has a transmitter, throttle down."""

    def __init__(self, firmware):
        world = World(
            firmware=firmware,
            stock=True,
            transmitter=firmware == "ardupilot",
            throttle_stick=0,
            wind={"speed_mps": 0},
            link={"delay_ms": 4},
            event=[{"kind": "position_loss"}],
        )
        self._simulator = Simulator(world, seed=1, history_s=0)

    def exchange(self, frames):
        return self._simulator.step(b"".join(frames), STEP_S)

    def cut_gps(self, vehicle):
        self._simulator.start_mission()

    def store_fence(self, vehicle, items):
        self._simulator.firmware.equipment.fence = [FenceItem(*item) for item in items]


class Sitl:
    """A freshly started firmware, which does not wait for us."""

    def __init__(self, command, folder):
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(SITL_ADDRESS)
        self._socket.settimeout(SILENCE_S)
        self._sender = None
        with (folder / "sitl.log").open("wb") as log:
            self._process = subprocess.Popen(
                command,
                shell=True,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def exchange(self, frames):
        for frame in frames if self._sender else ():
            self._socket.sendto(frame, self._sender)
        datagram, self._sender = self._socket.recvfrom(65536)
        return datagram

    def cut_gps(self, vehicle):
        vehicle.set(**{GPS_SWITCH[vehicle.firmware]: 0})

    def store_fence(self, vehicle, items):
        kind = mavlink.MAV_MISSION_TYPE_FENCE
        vehicle.mav.mission_count_send(1, 1, len(items), kind)
        for number, (command, size, *place) in enumerate(items):
            vehicle.wait(0.2)  # for its request, which comes in this order
            vehicle.mav.mission_item_int_send(1, 1, number, 0, command, 0, 0, size, 0, 0, 0, *place, 0, kind)
        assert vehicle.answer("MISSION_ACK").type == mavlink.MAV_MISSION_ACCEPTED

    def close(self):
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._socket.close()
