"""Runs on the bundle's Python: the self-test's flight, with a mark before and after each tick on its path."""

import gc
import os

from autopilot.status import Phase
from autopilot.trials.selftest import TimedFlight
from autopilot.warmup import compile_kernels

MARK = 54321


class MarkedFlight(TimedFlight):
    def answer(self, downlink):
        if not (self.loop.decider and self.loop.decider.procedures.phase == Phase.ON_PATH):
            return super().answer(downlink)
        os.isatty(MARK)
        uplink = super().answer(downlink)
        os.isatty(MARK)
        return uplink


compile_kernels()
gc.freeze()
MarkedFlight().finish()
