"""`autopilot fly --cockpit` against the simulator, and its page in headless Chromium."""

import json
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.autopilot.serving import served

SPEED = 2.0
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
IWER = Path(__file__).parents[3] / "node_modules" / "iwer" / "build" / "iwer.min.js"
HEADSET = """;
window.headset = new IWER.XRDevice(IWER.metaQuest3);
headset.installRuntime({forceInstall: true});
"""
# Drawing flat out on the processor would starve the other live tests.
FEWER_FRAMES = """
const atNextFrame = requestAnimationFrame;
window.requestAnimationFrame = (draw) => setTimeout(() => atNextFrame(draw), 35);
window.cancelAnimationFrame = (timer) => clearTimeout(timer);
"""
WALL_M = 14
SITE = f"[[obstacle]]\nbox_min = [{WALL_M}, -30, 0]\nbox_max = [{WALL_M + 1}, 30, 20]\n"
WALL = {"box_min": [WALL_M, -30, 0], "box_max": [WALL_M + 1, 30, 20]}

needs_browser = pytest.mark.skipif(not (CHROMIUM and IWER.exists()), reason="needs Chromium, and `npm ci`")


class Rig:
    def __init__(self, server, process, browser):
        self.server, self.simulator, self.process = server, server.simulator, process
        self.url = process.stderr.readline().split()[1]
        self.code = process.stderr.readline().partition(":")[2].strip()
        self.errors, self._browser, self._contexts = [], browser, {}

    def open(self, script="", name="pilot", **options):
        """Pages of one name share a browser's storage. Few pixels, since a processor draws them."""
        if name not in self._contexts:
            options = {"viewport": {"width": 1000, "height": 600}, "device_scale_factor": 0.25} | options
            self._contexts[name] = self._browser.new_context(**options)
        page = self._contexts[name].new_page()
        page.on("pageerror", lambda error: self.errors.append(error))
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        page.on(
            "request", lambda request: request.url.startswith(self.url) or self.errors.append(request.url)
        )
        page.add_init_script(FEWER_FRAMES + script)
        page.goto(self.url)
        return page

    def pair(self, page):
        page.fill("#code", self.code)
        page.keyboard.press("Enter")
        page.locator("#pairing").wait_for(state="hidden")

    @property
    def position_m(self):
        return self.simulator.state.body.position_m.copy()

    @property
    def velocity_mps(self):
        return self.simulator.state.body.velocity_mps.copy()

    def result(self):
        """After Ctrl-C."""
        self.process.send_signal(signal.SIGINT)
        return json.loads(self.process.communicate(timeout=60)[0])


@contextmanager
def cockpit(folder, *options, speed=SPEED, **world):
    (site := folder / "site.toml").write_text(SITE)
    with served(speed=speed, obstacle=[WALL], **world) as server, sync_playwright() as playwright:
        command = [
            sys.executable,
            "-m",
            "autopilot",
            "fly",
            server.url,
            "--cockpit",
            "--listen=localhost:0",
            "--json",
        ]
        command += [f"--site={site}", f"--out={folder}", f"--speed={speed}", "--height=3", *options]
        quiet = ["--enable-unsafe-swiftshader", "--disable-quic"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                rig = Rig(server, process, playwright.chromium.launch(executable_path=CHROMIUM, args=quiet))
                yield rig
                assert not rig.errors
            finally:
                process.kill()


def says(page, text, part="#banner", timeout_s=40):
    try:
        page.locator(part, has_text=text).wait_for(state="attached", timeout=1e3 * timeout_s)
    except Exception as error:
        raise AssertionError(f"no {text!r} in {page.text_content('main').split()}") from error


def fly(page, let_go, grip, push, until, timeout_s=30):
    """As a pilot would, it grips again if a busy machine has frozen the picture."""
    end_s, has_pushed = time.monotonic() + timeout_s, False
    while not (has_pushed and until()):
        assert time.monotonic() < end_s, page.text_content("#banner")
        if "You have control" not in page.text_content("#title"):
            for step in (let_go, grip):
                step()
                page.wait_for_timeout(200)
            has_pushed = False
        elif not has_pushed:
            push()
            has_pushed = True
        page.wait_for_timeout(50)
