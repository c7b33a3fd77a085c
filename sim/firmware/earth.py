"""A flat earth around the estimator's origin, which lies where PX4's own simulator starts."""

import math

ORIGIN_LATITUDE_DEG = 47.397742
ORIGIN_LONGITUDE_DEG = 8.545594
ORIGIN_ALTITUDE_M = 488.0

_NORTH_M_PER_DEG = math.radians(6_371_000)
_EAST_M_PER_DEG = _NORTH_M_PER_DEG * math.cos(math.radians(ORIGIN_LATITUDE_DEG))


def to_global(north_m: float, east_m: float, down_m: float) -> tuple[int, int, int]:
    """Latitude and longitude in 1e-7 degrees, and millimetres above sea level."""
    return (
        round((ORIGIN_LATITUDE_DEG + north_m / _NORTH_M_PER_DEG) * 1e7),
        round((ORIGIN_LONGITUDE_DEG + east_m / _EAST_M_PER_DEG) * 1e7),
        round((ORIGIN_ALTITUDE_M - down_m) * 1e3),
    )


def to_local(
    latitude_deg: float, longitude_deg: float, origin_m: tuple[float, float] = (0.0, 0.0)
) -> tuple[float, float]:
    """Metres north and east."""
    return (
        (latitude_deg - ORIGIN_LATITUDE_DEG) * _NORTH_M_PER_DEG - origin_m[0],
        (longitude_deg - ORIGIN_LONGITUDE_DEG) * _EAST_M_PER_DEG - origin_m[1],
    )


def pressure_pa(altitude_m: float) -> float:
    """In the standard atmosphere."""
    return 101325.0 * max(1.0 - 2.25577e-5 * altitude_m, 0.0) ** 5.25588
