"""Parameters are asked for until they come, or until silence has to mean that there are none."""

from autopilot.firmware.px4 import Px4
from autopilot.link.asker import MAX_ASKS, Asker

NAMES = ("LATE", "ABSENT", "INSISTED")


def test_it_gives_up_on_each_name_alone_and_asks_afresh_for_one_that_is_forgotten():
    firmware, asked = Px4((1, 1)), []
    asker = Asker(firmware)
    for now_s in range(4 * MAX_ASKS):
        if now_s == 2 * MAX_ASKS - 3:
            firmware.parameters["LATE"] = 1.0
        if now_s == 4 * MAX_ASKS - 4:
            firmware.parameters.clear()
        awaited = asker.awaited(NAMES, now_s, insisted={"INSISTED"})
        asked += [request.param_id for request in asker.ask(awaited, now_s, patience_s=2)]
    assert [asked.count(name) for name in NAMES] == [MAX_ASKS + 1, MAX_ASKS, 2 * MAX_ASKS]
    assert awaited == ["LATE", "INSISTED"]
