"""Flights with sound motors, and everything else that might pass for a weak one: hits, loads and bad links.

python -m benchmarks.safety.healthy_flights FIRST_SEED LAST_SEED
"""

import math
import sys
from random import Random

from autopilot.mavlink import ATTITUDE_MASK, mavlink
from autopilot.mission.requests import Settings
from autopilot.status import TICK_S
from autopilot.trials.campaign import run_seeds
from autopilot.trials.hazards import MAX_HIT_DPS, MAX_HIT_MPS, any_vector
from autopilot.trials.lockstep import Lockstep
from autopilot.trials.motor_faults import noisy_world
from autopilot.trials.scenario import Scenario
from kernels.geometry import from_z_axis, z_axis

DURATION_S, MAX_FLIGHT_S, HEIGHT_M = 150.0, 300.0, 25.0
EVENT_EVERY_S = (4.0, 14.0)
MAX_LOAD_SHARE, MAX_LOAD_MOMENT = 0.3, 0.12  # of the mass; and that share times the offset in arms
BAD_LINKS = (
    {"loss": 0.2, "jitter_ms": 100.0, "duplicate": 0.05, "reorder": 0.05, "corrupt": 0.02},
    {"loss": 0.1, "delay_ms": 200.0},
    {"baud": 115200},
    {"baud": 57600},
)
VELOCITY_MASK, LANDING_HEIGHT_M = 3527, 6.0


def healthy_world(seed, duration_s=DURATION_S, max_wind_mps=12.0):
    random, values = Random(f"healthy {seed}"), noisy_world(seed)
    uniform, vehicle = random.uniform, values["vehicle"]
    if random.random() < 0.5:  # with quiet sensors, the model's own errors show
        values["sensors"]["noise"] = "usual"
    if random.random() < 0.15:
        values["link"] |= random.choice(BAD_LINKS)
    values["ground"] = {"slope_deg": uniform(0, 12), "uphill_deg": uniform(0, 360)}
    events, time_s, load = [], 0.0, None
    while (time_s := time_s + uniform(*EVENT_EVERY_S)) < duration_s:
        kind = random.choice(("hit", "hit", "payload", "payload", "wind"))
        if kind == "hit":
            event = {
                "delta_v_mps": any_vector(random, MAX_HIT_MPS),
                "delta_rate_dps": any_vector(random, MAX_HIT_DPS),
            }
        elif kind == "wind":
            event = {"speed_mps": uniform(0, max_wind_mps), "from_deg": uniform(0, 360)}
        elif load:
            event, load = load | {"delta_kg": -load["delta_kg"]}, None
        else:
            share = uniform(0.02, min(MAX_LOAD_SHARE, 0.3 * (vehicle["thrust_to_weight"] - 1.0)))
            arms, bearing = min(uniform(0, MAX_LOAD_MOMENT) / share, 1.0), uniform(0, math.tau)
            offset_arms = (arms * math.cos(bearing), arms * math.sin(bearing))
            event = load = {"delta_kg": share * vehicle["mass_kg"], "offset_arms": offset_arms}
        events.append({"kind": kind, "t_s": time_s, **event})
    path = random.choice(("wander", "figure8-fast"))
    return values | {
        "event": events,
        "mission": {"path": path, "height_m": HEIGHT_M, "duration_s": duration_s},
    }


def _climb(firmware, up_mps):
    return mavlink.MAVLink_set_position_target_local_ned_message(
        0, *firmware.address, mavlink.MAV_FRAME_LOCAL_NED, VELOCITY_MASK, *[0] * 5, -up_mps, *[0] * 5
    )


def healthy_flight(seed):
    """The autopilot flies one seed in three. On the others it watches a pilot, whom no guard holds back."""
    scenario = Scenario(**healthy_world(seed))
    if seed % 3:
        return PilotedFlight(scenario, seed)
    flight = Lockstep(scenario, seed, Settings(site=scenario.site()))
    flight.requests = scenario.plan()
    return flight


class PilotedFlight(Lockstep):
    """Takes off, slams the sticks about at up to 15-30 m/s, brakes and lands. The pilot sees the truth."""

    def __init__(self, scenario, seed):
        super().__init__(scenario, seed, Settings(watch_only=True))
        self._random = Random(f"pilot {seed}")
        self._top_mps, self._tilt_rad = (
            self._random.uniform(15, 30),
            math.radians(self._random.uniform(35, 65)),
        )
        self._hover = self.simulator.hover_throttle()
        self._end_s, self._next_s, self._asked_s = math.inf, 0.0, 0.0
        self._stick, self._yaw_rad, self._climb_mps = (0.0, 0.0), 0.0, 0.0

    def step(self):
        events, session = super().step(), self.loop.session
        if session and session.parameters_read:
            self._uplink += b"".join(map(self._pack, self._commands(session.vehicle, self.simulator.time_s)))
        return events

    def _pack(self, message):
        return message.pack(mavlink.MAVLink(None, 254, 190))

    def _commands(self, vehicle, now_s):
        firmware, may_ask = vehicle.firmware, now_s >= self._asked_s + 1.0
        self._asked_s = now_s if may_ask else self._asked_s
        if self._end_s == math.inf and self.simulator.height_m > HEIGHT_M - 2.0:
            self.simulator.start_mission()
            self._end_s = now_s + DURATION_S
        if (
            now_s > self._end_s
            and self.simulator.height_m > LANDING_HEIGHT_M
            and vehicle.mode == firmware.companion_mode
        ):
            return [_climb(firmware, -3.0)]
        if now_s > self._end_s:
            return [firmware.select_mode(firmware.land_mode)] * may_ask
        if self._end_s < math.inf:
            return [self._attitude(firmware, now_s)]
        asks = [firmware.select_mode(firmware.companion_mode), firmware.arm(True)] * (not vehicle.armed)
        if lift_off := firmware.lift_off(HEIGHT_M):
            return [*asks, lift_off] * (may_ask and self.simulator.height_m < 0.1)
        return [_climb(firmware, 3.0), *asks * may_ask]

    def _attitude(self, firmware, now_s):
        random, body = self._random, self.simulator.state.body
        north_mps, east_mps, down_mps = body.velocity_mps.tolist()
        speed_mps = math.hypot(north_mps, east_mps)
        if now_s >= self._next_s or speed_mps > self._top_mps:
            self._next_s = now_s + random.choice((random.uniform(5 * TICK_S, 1.0), random.uniform(1.0, 7.0)))
            brakes = speed_mps > self._top_mps or random.random() < 0.3
            bearing = math.atan2(-east_mps, -north_mps) if brakes else random.uniform(0, math.tau)
            lean = math.sin(self._tilt_rad) * (brakes or random.random() < 0.8)
            self._stick = (-lean * math.cos(bearing), -lean * math.sin(bearing))
            self._yaw_rad += random.choice((0.0, random.uniform(-2.5, 2.5))) * (not brakes)
            self._climb_mps = random.uniform(-5, 5)
        sag_m = HEIGHT_M - self.simulator.height_m
        level = min(max(1.5 - 0.1 * sag_m, 0.0), 1.0)  # gives up speed before it meets the ground
        north, east = (level * value for value in self._stick)
        attitude = from_z_axis((north, east, math.sqrt(1.0 - north**2 - east**2)), self._yaw_rad)
        throttle = self._hover * (1.0 + 0.2 * (down_mps + self._climb_mps + 0.6 * sag_m))
        if not firmware.boosts_throttle:
            throttle /= math.sqrt(max(z_axis(tuple(body.attitude.tolist()))[2], 0.3))
        return mavlink.MAVLink_set_attitude_target_message(
            0, *firmware.address, ATTITUDE_MASK, attitude, 0, 0, 0, min(max(throttle, 0.05), 1.0)
        )


def fly(seed):
    flight, flown_s, faults = healthy_flight(seed), 0.0, []
    simulator = flight.simulator
    for _ in range(round(MAX_FLIGHT_S / TICK_S)):
        faults += [event.text for event in flight.step() if event.kind == "motor_fault"]
        flown_s += TICK_S * (not simulator.state.control.landed)
        if simulator.crashed or (flown_s and not simulator.state.control.armed):
            break
    if faults:
        print(f"seed {seed}: {faults}", flush=True)
    return flown_s, simulator.crashed, bool(faults)


def main():
    flights = list(run_seeds(fly, range(*map(int, sys.argv[1:3]))))
    flown_s, crashes, false = map(sum, zip(*flights))
    print(f"{false} false faults in {flown_s / 3600:.1f} hours: {len(flights)} flights, {crashes} crashed")


if __name__ == "__main__":
    main()
