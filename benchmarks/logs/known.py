"""The public logs, against what is known of them. Clean windows and crash times are model-labelled.

python -m benchmarks.logs.known
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from autopilot import read_log
from autopilot.drivers.logs import learn_log
from benchmarks.logs import DATA, crazyflie, need_data

FAULTS = ("impact", "thrust_loss", "motor_fault", "payload_change", "upset")
ARDUCOPTER = {
    "hover_throttle": (0.364, 0.015),
    "thrust_curve": (0.65, 0.05),
    "drag at 5 m/s": (0.387, 0.0387),
    "wind": (0, 5),
}
PX4 = {
    "hover_throttle": (0.49, 0.015),
    "motor_lag_s": (0.05, 0.01),
    "drag at 5 m/s": (1.0, 0.1),
    "wind": (0, 5),
}
# A known value comes with its tolerance.
LOGS = {
    "firmware-sitl/arducopter.BIN": ARDUCOPTER | {"clean": [(0, 93)]},
    "firmware-sitl/arducopter.tlog": ARDUCOPTER | {"clean": [(0, 80)]},
    "firmware-sitl/px4_sih.ulg": PX4 | {"clean": [(0, 92)]},
    "firmware-sitl/px4_sih.tlog": PX4 | {"clean": [(0, 80)]},
    "ulg/px4_v1.15b_fast_quad_cut.ulg": {
        "hover_throttle": (0.128, 0.02),
        "clean": [(4, 66)],
        "events": {"thrust_loss": 67.2, "impact": 68.9},
    },
    "ulg/px4_v1.16_hover.ulg": {
        "hover_throttle": (0.221, 0.02),
        "clean": [(8, 58)],
        "withheld": ("drag_per_s", "thrust_curve"),
    },
    "ulg/px4_v1.16_no_velocity.ulg": {
        "hover_throttle": (0.657, 0.02),
        "clean": [(18, 85)],
        "withheld": ("drag_per_s",),
    },
    "ulg/px4_v1.9_uavcan.ulg": {"clean": [(0, 45)], "withheld": ("motor_lag_s", "thrust_curve")},
    "bin/copter3.3_log171_crash.bin": {
        "hover_throttle": (0.396, 0.02),
        "clean": [(76, 224)],
        "events": {"upset": 227.0, "impact": 227.7},
    },
    "bin/copter_short_mission.bin": {"hover_throttle": (0.21, 0.02), "clean": [(1, 47)]},
    "tlog/dronekit_flight.tlog": {
        "drag_per_s": (0.27, 0.05),
        "clean": [(480, 555), (600, 720), (797, 845)],
        "withheld": ("motor_lag_s",),
    },
    "tlog/copter4_20211202.tlog": {
        "hover_throttle": (0.34, 0.02),
        "drag_per_s": (0.19, 0.05),
        "clean": [(40, 455)],
    },
    "tlog/copter4_time_jumps.tlog": {"clean": [(0, 1200)], "events": {"reboot": 525.0}},
    "tlog/apm_2013_185010.tlog": {"clean": [(280, 545)]},
}
REFUSALS = {
    "ulg/px4_fixed_wing.ulg": "not a multirotor",
    "ulg/px4_never_armed.ulg": "no flight",
    "bin/copter4.1_ground.bin": "no flight",
    "tlog/plane_real.tlog": "not a multirotor",
    "text-log/copter3.1_mechanical_fail.log": "no accelerometer",
    "text-log/copter3.1_nan_ground.log": "no flight",
}


class Check(NamedTuple):
    what: str
    found: float
    known: float
    tolerance: float

    @property
    def passed(self):
        return abs(self.found - self.known) <= self.tolerance


def checks(name):
    log, facts = read_log(DATA / name), LOGS[name]
    found = {key: estimate.value for key, estimate in log.estimates.items() if estimate}
    found["drag at 5 m/s"] = found.get("linear_drag_per_s", np.nan) + 5.0 * found.get(
        "quadratic_drag_per_m", 0.0
    )
    events = [(event.kind, event.time_s - log.start_s) for event in log.events]
    for key in sorted(facts.keys() - {"wind", "clean", "events", "withheld"}):
        yield Check(key, found.get(key, np.nan), *facts[key])
    if "wind" in facts:
        last_mps = log.wind.values_mps[log.wind.times_s > log.flights[-1].end_s - 8.0]
        yield Check(
            "worst error of the last 8 s of wind",
            np.linalg.norm(last_mps - facts["wind"], axis=1).max(),
            0,
            1,
        )
    for kind, time_s in facts.get("events", {}).items():
        yield Check(f"first {kind}", next((t_s for its, t_s in events if its == kind), np.nan), time_s, 1.0)
    alarms = [
        kind
        for kind, t_s in events
        for start_s, end_s in facts["clean"]
        if kind in FAULTS and start_s < t_s < end_s
    ]
    yield Check("faults in clean windows", len(alarms), 0, 0)
    for key in facts.get("withheld", ()):
        yield Check(f"{key} given", key in found, 0, 0)
    if "drag_per_s" in facts.get("withheld", ()):
        yield Check("drag parameters recommended", sum("COEF" in key for key in log.recommended(True)), 0, 0)


def crazyflie_lag_s(*names):
    return learn_log(crazyflie.arpl(*names), Path("crazyflie-arpl")).estimates["motor_lag_s"]


def main():
    need_data()
    for name in LOGS:
        print(name)
        for check in checks(name):
            missed = "" if check.passed else "  MISSED"
            print(f"    {check.what}: {check.found:.3f}, known {check.known:g}{missed}")
    for names in (list(crazyflie.ARPL_SPANS_S), *([name] for name in crazyflie.ARPL_SPANS_S)):
        lag_s = crazyflie_lag_s(names)
        shown = "{:.4f} s ({:.4f} to {:.4f})".format(*lag_s) if lag_s else "withheld"
        print(f"Crazyflie's motor lag from {', '.join(names)}: {shown}, published 0.072 s")


if __name__ == "__main__":
    main()
