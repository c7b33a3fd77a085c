"""The fence, a hard hit and a weak motor."""

import signal
from functools import partial

import numpy as np
from pymavlink.dialects.v20 import all as mavlink

from benchmarks.firmware.cases import MAX_HEIGHT_LOST_M, events, expect_landing, hover, prepare

FENCE_M, RAM_S, FAIL_ABOVE_MPS = 100, 22, 10
MAX_TOUCHDOWN_MPS = 0.7
SITE = "[fence]\npolygon = [[-300, -300], [-300, 300], [300, 300], [300, -300]]\nmax_speed_mps = 15\n"
# The vehicle's own fence, at which it does no more than warn.
PX4_FENCE = {"GF_MAX_HOR_DIST": float(FENCE_M), "GF_ACTION": 1}
ARDUCOPTER_FENCE = {
    "FENCE_TYPE": 2,
    "FENCE_RADIUS": FENCE_M,
    "FENCE_ACTION": 0,
    "AVOID_ENABLE": 0,
    "FENCE_ENABLE": 1,
}


def fence(rig, report, failure=None, **parameters):
    prepare(rig, **PX4_FENCE if rig.is_px4 else ARDUCOPTER_FENCE, **parameters)
    rig.ram(SITE, RAM_S)
    start_s, vehicle = rig.now_s, rig.vehicle
    rig.until(lambda: vehicle.velocity[0] > FAIL_ABOVE_MPS, 70, "gather speed")
    if failure:
        # As soon as it brakes, when all of the room is in use.
        top_mps = 0.0
        while vehicle.velocity[0] > top_mps - 1.0:
            top_mps = max(top_mps, vehicle.velocity[0])
            vehicle.wait(0.05)
        report.note("failed_at_mps", float(vehicle.velocity[0]))
        if failure == "frozen":
            rig.signal_loop(signal.SIGSTOP)
        else:
            rig.relay.cut = True
        vehicle.wait(14)
        report.expect("final_mode", vehicle.mode, "hold", "land")
    else:
        result = expect_landing(rig, report, start_s)
        report.limit(
            "interventions", sum(e["reason"] == "the fence" for e in events(result, "guard")), least=1
        )
        report.expect("alarms", len(events(result, "impact") + events(result, "motor_fault")), 0)
    truth = rig.track.truth(start_s)
    report.note("top_mps", truth[:, 4].max())
    report.limit("gap_m", FENCE_M - np.hypot(truth[:, 1], truth[:, 2]).max(), least=0.5)


def twist(rig, report, roll_dps, yaw_dps):
    """What a free body would gain. This simulator's instant motors fight most of it off."""
    start_s, twist_s = hover(rig), 0.2
    rig.vehicle.set(SIM_TWIST_X=np.radians(roll_dps) / twist_s, SIM_TWIST_Z=np.radians(yaw_dps) / twist_s)
    rig.vehicle.mav.param_set_send(1, 1, b"SIM_TWIST_TIME", twist_s * 1000, mavlink.MAV_PARAM_TYPE_INT32)
    rig.vehicle.wait(10)
    report.note("max_tilt_deg", rig.track.max_tilt_deg(start_s))
    report.limit("height_lost_m", rig.track.excursion(start_s)[1], MAX_HEIGHT_LOST_M)
    rig.press_ctrl_c()
    result = expect_landing(rig, report, start_s, timeout_s=60)
    report.expect("recovered", len(events(result, "recovered")), 1)
    report.expect("motor_faults", len(events(result, "motor_fault")), 0)


def weak_motor(rig, report, motor, signal_share):
    """The simulator scales the motor's signal, which costs more of its thrust."""
    start_s = hover(rig)
    rig.vehicle.set(SIM_ENGINE_MUL=signal_share)
    failed_s = rig.now_s
    rig.vehicle.set(SIM_ENGINE_FAIL=1 << (motor - 1))
    result = expect_landing(rig, report, start_s, "aborted", 60)
    report.limit("landing_mps", rig.track.touchdown_mps(start_s), MAX_TOUCHDOWN_MPS)
    faults = events(result, "motor_fault")
    report.expect("named", [fault["motor"] for fault in faults if fault["motor"]], [motor])
    report.note("thrust_left", faults[-1]["effectiveness"] if faults else None)
    warned_s = [time_s for time_s, m in rig.track.sent["STATUSTEXT"] if f"motor {motor}" in m.text]
    report.limit("warned_after_s", min(warned_s, default=np.inf) - failed_s, 5.0)


BOTH = {
    "fence": fence,
    "fence-frozen": partial(fence, failure="frozen"),
    "fence-silence": partial(fence, failure="silence"),
}
WIND_TO_NORTH = {"SIM_WIND_T": 1, "SIM_WIND_SPD": 6, "SIM_WIND_DIR": 180}
ARDUCOPTER = {
    "fence-silence-wind": partial(fence, failure="silence", **WIND_TO_NORTH),
    "twist": partial(twist, roll_dps=4500, yaw_dps=800),
    "weak-motor": partial(weak_motor, motor=3, signal_share=0.8),
}
CASES = {"px4": BOTH, "ardupilot": BOTH | ARDUCOPTER}
