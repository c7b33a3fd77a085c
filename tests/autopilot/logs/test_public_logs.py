"""The public logs, against what is known of them."""

import pytest

from autopilot import BadInput, read_log
from benchmarks.logs import known
from tests.autopilot.flying import SHARED_DATA, needs_shared_data

pytestmark = needs_shared_data


@pytest.mark.parametrize("name", known.LOGS)
def test_a_flight_gives_its_known_values(name):
    checks = list(known.checks(name))
    assert checks
    assert [check for check in checks if not check.passed] == []


@pytest.mark.parametrize(("name", "cause"), known.REFUSALS.items())
def test_the_rest_are_refused_with_the_cause(name, cause):
    with pytest.raises(BadInput, match=cause):
        read_log(SHARED_DATA / name)


def test_the_published_motor_lag_of_a_crazyflie():
    assert known.crazyflie_lag_s().value == pytest.approx(0.072, abs=0.005)
