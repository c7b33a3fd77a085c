"""Payloads, and what they do to the mass, its centre and the inertia."""

import numpy as np

from kernels.records import Floats
from sim.physics.body import Airframe

MIN_INERTIA_SHARE = 0.25  # however far out a dropped payload is said to have been


class Load:
    """Point masses, placed forward and right of the bare vehicle's centre of mass."""

    def __init__(self, airframe: Airframe) -> None:
        self._airframe = airframe
        self._levers_m = airframe.forward_m.copy(), airframe.right_m.copy()
        self._inertia_kgm2 = airframe.inertia_kgm2.copy()
        self._moment_kgm, self._second_moment_kgm2 = np.zeros(2), np.zeros(2)

    def add(self, mass_kg: float, place_m: Floats) -> None:
        airframe, rotors = self._airframe, self._airframe.rotors
        airframe.mass_kg += mass_kg
        self._moment_kgm += mass_kg * place_m
        self._second_moment_kgm2 += mass_kg * place_m**2
        centre_m = self._moment_kgm / airframe.mass_kg
        airframe.forward_m[:rotors] = self._levers_m[0][:rotors] - centre_m[0]
        airframe.right_m[:rotors] = self._levers_m[1][:rotors] - centre_m[1]
        pitch_kgm2, roll_kgm2 = self._second_moment_kgm2 - airframe.mass_kg * centre_m**2
        airframe.inertia_kgm2[:] = np.maximum(
            self._inertia_kgm2 + np.array((roll_kgm2, pitch_kgm2, roll_kgm2 + pitch_kgm2)),
            MIN_INERTIA_SHARE * self._inertia_kgm2,
        )
