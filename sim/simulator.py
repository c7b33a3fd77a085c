"""A simulated vehicle, seen from the far end of its MAVLink link."""

import math
import zlib
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pymavlink.dialects.v20 import all as mavlink

from kernels.geometry import clamp, from_euler, from_z_axis, multiply, to_euler, z_axis
from sim import trim
from sim.assembly import assemble
from sim.autotune import autotune
from sim.clock import SLOW_TICKS, TICK_S, TICK_US, TRUTH_TICKS
from sim.engine import Physics, State, Truth, advance, advance_with
from sim.events import Script
from sim.firmware import FIRMWARES
from sim.firmware.base import Firmware
from sim.firmware.equipment import Equipment
from sim.firmware.frame_parameters import FRAME_PARAMETERS
from sim.firmware.port import Message, Port
from sim.firmware.transmitter import Transmitter
from sim.link import Channel, fail_checksum, flip_bit
from sim.physics.contact import CAUSES, INTACT
from sim.placement import place_boxes, place_fence
from sim.ranging import Ranging
from sim.view import view
from sim.world import Beam, Event, Pilot, Scanner, World

UPRIGHT_RAD = math.radians(15)


@dataclass(frozen=True)
class Verdict:
    crashed: bool
    cause: str | None
    armed: bool
    upright: bool  # tilted little from the ground's normal
    touchdown_mps: float | None  # the fastest contact with the ground since lift-off
    min_clearance_m: float | None  # from the rotor tips to the nearest obstacle


class Simulator:
    """The same world, seed and input give the same bytes.

    `truth` keeps the newest `history_s` seconds, and 0 turns it off. `physics` replaces the built-in
    model of the vehicle.
    """

    def __init__(
        self, world: World, seed: int, history_s: float = 3600.0, physics: Physics | None = None
    ) -> None:
        self.world = world
        random = np.random.default_rng(seed)
        uplink_seed, downlink_seed, idle_seed, self._gust_seed, serial = random.integers(
            2**63, size=5
        ).tolist()
        self._uplink: Channel[Any] = Channel(world.link, uplink_seed, fail_checksum)
        self._downlink: Channel[bytes] = Channel(world.link, downlink_seed, flip_bit)
        self._parser = mavlink.MAVLink(None)
        self._parser.robust_parsing = True

        states = self.states = State.array(1)
        self.state: State = view(states)
        self._port = Port(self._downlink.put, world.link.baud, world.system_id, world.signing_key)
        has_pilot = world.transmitter or any(isinstance(event, Pilot) for event in world.event)
        transmitter = Transmitter(world.throttle_stick) if has_pilot else None
        serial ^= zlib.crc32(world.vehicle.model_dump_json().encode())  # another airframe, another vehicle
        firmware = FIRMWARES[world.firmware](self.state, self._port, transmitter, serial)
        assemble(self.state, world, random)
        firmware.set_parameters(FRAME_PARAMETERS[world.firmware](world.vehicle.frame))
        firmware.set_parameters({} if world.stock else firmware.companion_parameters())
        firmware.set_parameters(firmware.FENCE_ON if world.vehicle_fence else {})
        firmware.set_parameters(world.parameters)  # the owner tunes with these in place, and they win
        autotune(states, firmware, world.vehicle, random)
        firmware.set_parameters(world.parameters)
        self._port.now_us = self.state.tick * TICK_US
        boxes_m = place_boxes(world.obstacle, self.state.takeoff_point_m)
        fence = place_fence(world.vehicle_fence, self.state.takeoff_point_m)
        self.boxes_m = np.sort(boxes_m * (1, 1, -1), axis=1)  # north, east, up
        ranging = Ranging(world.range_sensor, states, boxes_m, self._port, seed)
        firmware.equip(Equipment(fence, ranging.rangefinders))
        firmware.boot()

        self._script = Script(world, self.state, firmware, [self._uplink, self._downlink], ranging)
        self._script.start(world.event, "start", self._port.now_us)
        self._restart_gusts(idle_seed)
        self._log = Truth.array(round(history_s / (TRUTH_TICKS * TICK_S)))
        engine = advance if physics is None else partial(advance_with, physics)
        self._advance = partial(engine, states, boxes_m, self._log)

    @property
    def firmware(self) -> Firmware:
        return self._script.firmware

    @property
    def time_s(self) -> float:
        """The vehicle's clock, which stamps its messages and the truth. A reboot restarts only the former."""
        return self._port.now_us * 1e-6

    @property
    def crashed(self) -> bool:
        return self.state.contact.damage != INTACT

    @property
    def height_m(self) -> float:
        """True height above the take-off point."""
        return -float(self.state.body.position_m[2])

    @property
    def reach_m(self) -> float:
        """From the centre to the rotor tips."""
        return self.state.airframe.reach_m

    def step(self, uplink: bytes, duration_s: float) -> bytes:
        """Send these bytes now, let time pass, and return the bytes that have come back by then."""
        return b"".join(self.exchange(uplink, duration_s))

    def exchange(self, uplink: bytes, duration_s: float) -> list[bytes]:
        """`step`, with the frames kept apart."""
        port, arrivals, script = self._port, self._uplink, self._script
        now_us = port.now_us
        if uplink:
            for message in self._parse(uplink):
                arrivals.put(message, len(message.get_msgbuf()), now_us)

        end_us = now_us + round(duration_s / TICK_S) * TICK_US
        while True:
            stop_us = port.due_us if port.due_us < end_us else end_us  # `min` takes four times as long
            if arrivals.due_us < stop_us:
                stop_us = arrivals.due_us
            if script.due_us < stop_us:
                stop_us = script.due_us
            if stop_us > now_us:
                ticks = -((now_us - stop_us) // TICK_US)
                self._advance(ticks)
                port.now_us = now_us = now_us + ticks * TICK_US
            if port.due_us <= now_us:
                port.run()
            if script.due_us <= now_us:
                script.run(now_us)
            if arrivals.due_us <= now_us:
                for message in arrivals.take(now_us):
                    if not port.signs or port.is_authentic(message):
                        script.firmware.receive(message)
            if now_us >= end_us:
                return self._downlink.take(end_us)

    def start_mission(self, events: list[Event] | None = None) -> None:
        """Start the clock of these events or the world's, and the gusts that belong to this seed."""
        self._restart_gusts(self._gust_seed)
        self._script.start(self.world.event if events is None else events, "mission", self._port.now_us)

    def truth(self) -> np.recarray[Any, Any]:
        """What really happened, at 50 Hz: a copy of the log, with the fields of `sim.engine.Truth`."""
        logged = self.state.logged
        return np.roll(self._log[:logged], -logged).view(np.recarray)

    def verdict(self) -> Verdict:
        contact = self.state.contact
        cos_tilt = self.state.surroundings.into_ground.dot(z_axis(tuple(self.state.body.attitude.tolist())))
        return Verdict(
            crashed=self.crashed,
            cause=CAUSES[contact.damage],
            armed=self.state.control.armed,
            upright=bool(cos_tilt > math.cos(UPRIGHT_RAD)),
            touchdown_mps=contact.touchdown_mps if contact.touchdowns else None,
            min_clearance_m=contact.clearance_m if self.world.obstacle else None,
        )

    def hover_throttle(self) -> float:
        """The throttle field that holds a hover now, in still air and out of ground effect."""
        return trim.hover_throttle(self.state)

    def max_thrust_mps2(self) -> float:
        """The specific thrust at full throttle now, in still air and out of ground effect."""
        return trim.max_thrust_mps2(self.state)

    def _parse(self, uplink: bytes) -> list[Message]:
        parser = self._parser
        if not parser.buf:
            try:  # nearly always one whole frame
                return [parser.decode(bytearray(uplink))]
            except mavlink.MAVError:
                pass
        return [message for message in parser.parse_buffer(uplink) or () if message.get_msgId() >= 0]

    def _restart_gusts(self, seed: int) -> None:
        self.state.air.noise.state = seed
        self.state.air.gust[:] = 0.0


def compile_kernels() -> None:
    """Compile every kernel now, or load it from the cache, so that no flight waits for one."""
    world = World(range_sensor=[Scanner(rate_hz=100), Beam(rate_hz=100)])
    Simulator(world, seed=0, history_s=0.0).step(b"", SLOW_TICKS * TICK_S)
    # The firmwares call these from Python too.
    level = from_euler(clamp(0.0, 0.0, 0.0), 0.0, 0.0)
    to_euler(multiply(level, from_z_axis((0.0, 0.0, 1.0), 0.0)))
