"""What a firmware tells the control loops, and what they remember.

A firmware's modes write the `Setpoint`, and its parameters the `Tuning`.
"""

from kernels.records import Floats3, Floats4, Record
from sim.frames import PerRotor

# The loop at which a setpoint enters, innermost first. THRUST is for the vertical, RATE and ATTITUDE
# for the horizontal. Inner quantities are feed-forward.
THRUST = RATE = 0
ATTITUDE, ACCELERATION, VELOCITY, POSITION = range(1, 5)


class Setpoint(Record):
    """`Navigator` writes runs of these fields at once, so their order matters."""

    horizontal: int
    vertical: int
    feedback: int  # the outermost horizontal loop that corrects errors
    shaped: bool  # followed within the limits on speed, acceleration and jerk, not at once
    may_lift: bool  # asks a landed vehicle to take off
    position_m: Floats3
    velocity_mps: Floats3
    acceleration_mps2: Floats3
    rate_rps: Floats3
    yaw_rate_rps: float
    attitude: Floats4  # the position loop writes this and the throttle, when it runs
    throttle: float
    yaw_rad: float


class AxisTuning(Record):
    """The position loop's settings, for the horizontal plane or for the vertical."""

    axes: Floats3  # ones and zeros
    position_p: float
    velocity_p: float
    velocity_i: float
    velocity_d: float
    acceleration_p: float
    acceleration_i: float
    max_speed_mps: float  # horizontal, or downward
    max_climb_mps: float
    shaped_speed_mps: float
    shaped_climb_mps: float
    shaped_acceleration_mps2: float
    shaped_jerk_mps3: float


class Tuning(Record):
    horizontal: AxisTuning
    vertical: AxisTuning
    max_tilt_rad: float
    min_throttle: float
    max_throttle: float
    leans_on_throttle: bool  # the position loop itself raises the throttle to make up for tilt
    angle_boost: bool  # every throttle is raised for the present tilt
    throttle_lag_s: float  # low-pass between the position loop's throttle and the mixer; 0 for none
    inherits_lean: bool  # the position loop starts from the present lean, not from level

    attitude_p: Floats3
    shaping_s: float  # time constant of the attitude target; 0 for none
    max_angular_acceleration_rps2: Floats3
    max_rate_rps: Floats3
    rate_p: Floats3
    rate_i: Floats3
    rate_d: Floats3
    max_rate_integral: float

    roll_mix: PerRotor
    pitch_mix: PerRotor
    yaw_mix: PerRotor
    throttle_mix: float  # how far towards hover the throttle may rise to keep control of attitude
    watches_thrust: bool  # for a lost motor
    thrust_curve: float
    min_signal: float
    max_signal: float

    spool_s: float
    takeoff_ramp_s: float
    hover_learning_per_s: float
    hover_learning_tilt_rad: float
    hover_learning_climb_mps: float
    landed_throttle: float  # between the least and the hover throttle, as a share
    landed_direct_throttle: float  # likewise, when the throttle is commanded
    landed_climb_mps: float
    landed_speed_mps: float
    landed_tilt_rad: float
    landed_descent_mps: float  # must be commanded, unless the throttle is
    landed_push_mps: float  # a commanded descent that stands in for a low throttle


class AxisLoop(Record):
    """The shaped reference and the integrator of the horizontal plane or the vertical."""

    position_m: Floats3
    velocity_mps: Floats3
    acceleration_mps2: Floats3
    integral_mps2: Floats3
    saturated: bool


class ThrustLoss(Record):
    smooth_demands: PerRotor
    sinking_s: float
    is_lopsided: bool
    is_declared: bool
    rotor: int  # that is taken to be lost, from 0
    boost: float  # how far the mixer lets that one's demand go beyond its range, from 0 to 1


class Control(Record):
    armed: bool
    landed: bool
    armed_s: float
    flying_s: float
    settled_s: float  # for how long it has looked landed
    hover_throttle: float
    horizontal: AxisLoop
    vertical: AxisLoop
    target_attitude: Floats4  # after shaping
    target_rate_rps: Floats3
    tilt_error_rad: float
    rate_setpoint_rps: Floats3
    rate_integral: Floats3
    mixer_saturated: bool
    throttle_is_cut: bool  # by the mixer
    thrust_loss: ThrustLoss
    throttle: float  # after angle boost and the low-pass
    collective: float  # after angle boost and mixing
    demands: PerRotor  # for thrust, before they are cut to the motors' range
    signals: PerRotor  # to the motors, from 0 to 1
