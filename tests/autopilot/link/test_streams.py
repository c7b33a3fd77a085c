"""Any request may be lost, and no vehicle has every stream."""

from collections import defaultdict

import pytest

from autopilot.firmware import FIRMWARES
from autopilot.link.streams import MEASURE_S, OPTIONAL_HZ, Streams
from autopilot.mavlink import mavlink


def measurements_that_ask(firmware, number, arrives_from):
    counts, asking = defaultdict(int), []
    streams = Streams(firmware((1, 1)), counts, baud=None)
    for measurement in range(40):
        counts[mavlink.mavlink_map[number]] += measurement >= arrives_from
        requests = streams.review(measurement * MEASURE_S, delay_s=0.0)
        asking += [measurement for request in requests if getattr(request, "param1", None) == number]
    return asking


@pytest.mark.parametrize("firmware", FIRMWARES.values())
@pytest.mark.parametrize("number", OPTIONAL_HZ)
def test_a_silent_stream_is_asked_for_ever_more_rarely_until_it_comes(firmware, number):
    assert measurements_that_ask(firmware, number, arrives_from=99) == [0, 1, 2, 4, 8, 16, 32]
    assert measurements_that_ask(firmware, number, arrives_from=3) == [0, 1, 2]
