"""The parameters in which each firmware describes its frame. Setting them does not change the mixer."""

import math

from sim.frames import FRAMES, MAX_ROTORS, FrameName

PX4_FIRST_MOTOR, ARDUPILOT_FIRST_MOTOR = 101, 33  # output functions
PX4_MOMENT_RATIO = 0.05
PX4_PWM_HZ = 400
AIRFRAMES = {"quad-x": 4001, "quad-plus": 5001, "hexa-x": 6001, "octo-x": 8001}
CLASSES_AND_TYPES = {"quad-x": (1, 1), "quad-plus": (1, 0), "hexa-x": (2, 1), "octo-x": (3, 1)}


def px4_frame(name: FrameName) -> dict[str, float]:
    bearings_deg, spins = FRAMES[name]
    values: dict[str, float] = {"CA_AIRFRAME": 0, "CA_ROTOR_COUNT": len(spins), "PWM_MAIN_TIM0": PX4_PWM_HZ}
    for i in range(MAX_ROTORS):
        fitted = i < len(spins)
        values[f"CA_ROTOR{i}_PX"] = round(math.cos(math.radians(bearings_deg[i])), 3) if fitted else 0.0
        values[f"CA_ROTOR{i}_PY"] = round(math.sin(math.radians(bearings_deg[i])), 3) if fitted else 0.0
        values[f"CA_ROTOR{i}_KM"] = PX4_MOMENT_RATIO * (spins[i] if fitted else 1.0)
        values[f"PWM_MAIN_FUNC{i + 1}"] = (PX4_FIRST_MOTOR + i) * fitted
    return values | legacy_px4_frame(name)


def legacy_px4_frame(name: FrameName) -> dict[str, float]:
    return {"SYS_AUTOSTART": AIRFRAMES[name]}


def ardupilot_frame(name: FrameName) -> dict[str, float]:
    values: dict[str, float] = dict(zip(("FRAME_CLASS", "FRAME_TYPE"), CLASSES_AND_TYPES[name]))
    for i in range(MAX_ROTORS):
        values[f"SERVO{i + 1}_FUNCTION"] = (ARDUPILOT_FIRST_MOTOR + i) * (i < len(FRAMES[name].spins))
    return values


FRAME_PARAMETERS = {"px4": px4_frame, "px4-legacy": legacy_px4_frame, "ardupilot": ardupilot_frame}
