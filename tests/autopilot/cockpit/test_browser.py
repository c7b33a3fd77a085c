"""Whole flights from the real page: by keyboard, gamepad and touch, and through an emulated headset."""

import io
import math

import numpy as np
from PIL import Image

from autopilot.drivers.replay import replay
from tests.autopilot.cockpit.browsing import HEADSET, IWER, WALL_M, cockpit, fly, needs_browser, says
from tests.autopilot.cockpit.filming import COLOUR, camera
from tests.autopilot.serving import live_cockpit, wait_for

pytestmark = [live_cockpit, needs_browser]

MARKUP = "<img src=x onerror=alert(1)>"
POINT_AT_STOP = """() => {
    const [hand, head] = [headset.controllers.right, headset.position];
    hand.position.set(head.x + 0.48, head.y - 0.85, head.z - 0.3);
    hand.quaternion.set(0, 0, 0, 1);
}"""
GAMEPAD = """
window.pad = {connected: false, mapping: "standard", axes: [0, 0, 0, 0]};
pad.buttons = Array.from({length: 17}, () => ({pressed: false}));
navigator.getGamepads = () => [pad.connected ? pad : null];
"""


def is_resting(rig):
    return np.linalg.norm(rig.velocity_mps) < 0.3


def test_by_keyboard_into_a_wall_and_home_by_itself_once_the_tab_is_closed(tmp_path):
    with cockpit(tmp_path, "--pilot-timeout=8") as rig:
        page = rig.open(GAMEPAD)
        keys = page.keyboard
        page.fill("#code", "wrong")
        keys.press("Enter")
        says(page, "not the code", "#pairing-refused")
        rig.pair(page)
        says(page, "hold T to take off", timeout_s=200)
        keys.press("t")
        page.wait_for_timeout(1400)
        assert not rig.simulator.verdict().armed  # a tap is not enough
        keys.down("t")
        says(page, "Taking off")
        keys.up("t")
        rig.simulator.firmware.say(MARKUP, 2)
        says(page, MARKUP, "#events")
        assert page.locator("img").count() == 0
        says(page, "Hold Space to fly")

        def let_go():
            for key in ("w", "Shift", "Space"):
                keys.up(key)

        def is_at_the_wall():
            return rig.position_m[0] > WALL_M - 5 and "intervening" in page.text_content("#guard")

        fly(
            page,
            let_go,
            lambda: keys.down("Space"),
            lambda: [keys.down("Shift"), keys.down("w")],
            is_at_the_wall,
        )
        page.wait_for_timeout(1000)
        let_go()

        # Report 18: a gamepad is pulled out at full stick. Report 19: it comes back with extreme axes.
        def pad(state):
            return lambda: page.evaluate(state)

        centred = pad("pad.connected = true, pad.axes = [0, 0, 0, 0], pad.buttons[4].pressed = false")
        gamepad = centred, pad("pad.buttons[4].pressed = true"), pad("pad.axes[3] = 1")
        fly(page, *gamepad, lambda: rig.velocity_mps[0] < -1)
        page.evaluate("pad.connected = false")
        says(page, "The controller has changed")
        page.evaluate("pad.connected = true, pad.axes = [-1, -1, -1, -1]")
        says(page, "Centre the sticks")
        wait_for(lambda: is_resting(rig))
        fly(page, *gamepad[:2], pad("pad.axes[2] = 0.8"), lambda: rig.velocity_mps[1] > 2)

        page.close()
        wait_for(lambda: not rig.simulator.verdict().armed)
        verdict = rig.simulator.verdict()
        assert not verdict.crashed and verdict.touchdown_mps < 0.7 and verdict.min_clearance_m > 0.5
        assert math.hypot(*rig.position_m[:2]) < 1
        says(rig.open(), "hold T to take off")  # it is still paired
        result = rig.result()
    assert (result["outcome"], rig.process.returncode) == ("landed", 0)
    assert "no_pilot" in [event["kind"] for event in result["events"]]
    assert replay(*tmp_path.glob("*.tlog")).first_difference_s is None


def test_in_a_headset_with_a_camera_and_then_a_second_flight_by_touch(tmp_path):
    with (
        camera() as video,
        cockpit(tmp_path, f"--camera={video.url}", "--no-excitation", firmware="ardupilot") as rig,
    ):
        page = rig.open(IWER.read_text() + HEADSET, viewport={"width": 420, "height": 240})
        rig.pair(page)
        says(page, "Ready", timeout_s=200)
        page.click("#enter-vr")

        def hand(side, call):
            return lambda: page.evaluate(f"headset.controllers.{side}.{call}")

        def press(side, button, value=1):
            hand(side, f"updateButtonValue('{button}', {value})")()

        def let_go():
            hand("right", "updateAxes('thumbstick', 0, 0)")()
            press("right", "squeeze", 0)

        def grip():
            press("right", "squeeze")

        says(page, "hold A to take off")
        press("right", "a-button")
        says(page, "Taking off")
        press("right", "a-button", 0)
        picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
        assert math.dist(picture.getpixel((picture.width // 2, picture.height * 4 // 10)), COLOUR) < 15
        says(page, "Hold the grip to fly")

        def pulses():
            return page.evaluate("headset.controllers.right.inputSource.gamepad.hapticActuators[0].pulses")

        page.evaluate("""() => {
            const actuator = headset.controllers.right.inputSource.gamepad.hapticActuators[0];
            actuator.pulses = [];
            actuator.pulse = (strength) => actuator.pulses.push(strength);
        }""")
        push = hand("right", "updateAxes('thumbstick', 0, -1)")
        fly(page, let_go, grip, push, lambda: rig.position_m[0] > WALL_M - 7 and pulses().count(0.35) > 5)

        def freeze(is_frozen):
            return lambda: setattr(video, "is_frozen", is_frozen)

        def guess(is_guess):
            return hand("left", f"inputSource.gripSpace[IWER.P_SPACE].emulated = {is_guess}")

        def wear(state):
            return lambda: page.evaluate(f"headset.updateVisibilityState('{state}')")

        guess("false")()  # the emulator starts with every position a guess
        losses = (
            ("video has frozen", freeze(True), freeze(False)),
            ("Tracking is lost", guess("true"), guess("false")),  # report 20: a hidden controller
            ("tracking jumped", hand("right", "position.x += 3"), lambda: None),
            ("Tracking is lost", wear("hidden"), wear("visible")),
        )
        for number, (told, cause, cure) in enumerate(losses):
            way = (-1) ** number
            push = hand("right", f"updateAxes('thumbstick', {0.7 * way}, 0)")
            fly(page, let_go, grip, push, lambda way=way: way * rig.velocity_mps[1] > 0.7)
            cause()
            says(page, told)
            if "video" in told:
                says(page, told, "#alerts")  # which the page works out for itself
            cure()
            wait_for(lambda: is_resting(rig))  # although the grip and the stick are still held
        let_go()

        # One long pull at the panel's last button only asks, although the confirmation appears under the ray.
        page.evaluate(POINT_AT_STOP)
        press("right", "trigger")
        page.locator("#confirm:not([hidden])").wait_for(state="attached")
        page.wait_for_timeout(1500)
        assert rig.simulator.verdict().armed
        press("right", "trigger", 0)
        press("left", "x-button")
        says(page, "Landed and disarmed")
        verdict = rig.simulator.verdict()
        assert not (verdict.crashed or verdict.armed) and verdict.min_clearance_m > 0.5
        page.close()

        phone = rig.open(name="phone", viewport={"width": 390, "height": 750}, has_touch=True, is_mobile=True)
        rig.pair(phone)
        fingers = phone.context.new_cdp_session(phone)

        def touch(kind, selector=None, up_px=0):
            box = selector and phone.locator(selector).bounding_box()
            points = (
                [{"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2 - up_px}] if box else []
            )
            fingers.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})

        says(phone, "hold the button to take off")
        touch("Start", "#take-off")
        says(phone, "Hold a stick to fly")
        steps = (
            lambda: touch("End"),
            lambda: touch("Start", "#left-pad"),
            lambda: touch("Move", "#left-pad", 60),
        )
        fly(phone, *steps, lambda: rig.velocity_mps[2] < -1)
        touch("End")
        phone.tap("[data-action=ask_stop]")
        phone.tap("[data-action=stop]")
        assert rig.simulator.verdict().armed  # it has to be held
        touch("Start", "[data-action=stop]")
        says(phone, "The pilot stopped the motors")
        wait_for(lambda: not rig.simulator.verdict().armed, 2)
