import os
import time
from multiprocessing import active_children, parent_process

import pytest

from autopilot.drivers import pool


def double_or_die(number):
    if number == 5 and parent_process():
        os._exit(1)
    return 2 * number


def fail_or_dawdle(number):
    time.sleep(60 * number / number)


@pytest.mark.parametrize("items", [range(6, 20), range(12)])
def test_every_result_comes_in_order_even_if_a_worker_dies(monkeypatch, items):
    monkeypatch.setattr(pool, "MAX_AHEAD", 3)
    assert list(pool.on_all_cores(double_or_die, items)) == [2 * number for number in items]


def test_an_error_ends_the_workers_at_once():
    start_s, before = time.monotonic(), active_children()
    with pytest.raises(ZeroDivisionError):
        list(pool.on_all_cores(fail_or_dawdle, range(4)))
    assert time.monotonic() - start_s < 30
    assert active_children() == before
