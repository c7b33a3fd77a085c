"""A script that holds full stick to the north, and prints the flight's result: URL SITE SECONDS."""

import json
import sys
from contextlib import suppress

import autopilot

HEIGHT_M, STICK_MPS = 8, 15


def main(url, site, duration_s):
    with autopilot.connect(url, site=site) as drone, suppress(autopilot.FlightFailed):
        drone.takeoff(HEIGHT_M, arm=True)
        drone.steer(north=STICK_MPS, duration_s=float(duration_s))
        drone.land()
    print(json.dumps(drone.result()))


if __name__ == "__main__":
    main(*sys.argv[1:])
