import asyncio
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.cockpit.others import LOOPBACK, processes, running, simulate
from benchmarks.cockpit.page import opened
from benchmarks.firmware.pilot import reach, take_off_and_fly
from deploy.boards import BOARDS

HERE = Path(__file__).parent
SPEED = 0.5  # of the simulator, which the emulated processes have to keep up with


def figures(selftest):
    estimates = {name: each["value"] for name, each in selftest["estimates"].items() if each}
    return estimates | {each["name"]: each["value"] for each in selftest["readings"][2:]}


def compare(root, variables):
    arguments = ["selftest", "--json", "--untimed"]
    theirs = json.loads(subprocess.check_output([root / "bin/autopilot", *arguments], env=variables))
    ours = figures(json.loads(subprocess.check_output([sys.executable, "-m", "autopilot", *arguments])))
    print(f"Self-test passed: {theirs['passed']}; kernels compiled: {theirs['compiled']}")
    for name, value in figures(theirs).items():
        print(f"    {name:42}{value:20.12g}{ours[name]:20.12g}{abs(value / ours[name] - 1):10.1e}")


def count(root, variables):
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", HERE / "count.c", "-o", root / "count.so"], check=True)
    counting = variables | {
        "AUTOPILOT_EMULATOR": f"{variables['AUTOPILOT_EMULATOR']} -plugin {root}/count.so"
    }
    done = subprocess.run(
        [root / "bin/python", "-P", HERE / "guest.py"], env=counting, capture_output=True, check=True
    )
    marks = np.array([int(line.split()[1]) for line in done.stderr.splitlines() if line.startswith(b"mark ")])
    ticks = marks[1::2] - marks[::2]
    print(f"Instructions in {len(ticks)} ticks: mean {ticks.mean():,.0f}, most {ticks.max():,}")


async def pilot(url, code):
    async with opened(url) as page:
        await page.pair(code=code, timeout_s=300)
        await page.until(lambda report: report["flight"], 600)
        await take_off_and_fly(page, 4)
        await page.order("home")
        await reach(page, "idle")


def fly(root, variables):
    def kernels():
        return {path: path.stat().st_mtime_ns for path in root.rglob("*.nb[ic]")}

    ports, before = processes.Queue(), kernels()
    with running(simulate, ports, SPEED):
        url = f"udpout:{LOOPBACK}:{ports.get(timeout=300)}"
        command = [
            root / "bin/autopilot",
            "fly",
            url,
            "--cockpit",
            "--listen=localhost:0",
            f"--speed={SPEED}",
            "--json",
        ]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=root, env=variables, **pipes) as process:
            try:
                address, code = (process.stderr.readline().split(maxsplit=n)[n].strip() for n in (1, 2))
                asyncio.run(pilot(address, code))
            finally:
                process.send_signal(signal.SIGINT)
                output, notes = process.communicate()
                print(notes, file=sys.stderr)
    result = json.loads(output)
    told = {event["kind"] for event in result["events"]}
    print(f"Cockpit: {result['outcome']}; flown: {'pilot_start' in told}; compiled: {kernels() != before}")


def main(archive):
    (board,) = (board for name, board in BOARDS.items() if name in archive.name)
    print(f"{archive.name}: {archive.stat().st_size / 1e6:.0f} MB")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "xf", archive, "-C", folder], check=True)
        (root,) = Path(folder).iterdir()
        variables = {
            "AUTOPILOT_EMULATOR": board.processor.emulator,
            "HOME": folder,
            "PATH": os.environ["PATH"],
        }
        for trial in (compare, count, fly):
            trial(root, variables)


if __name__ == "__main__":
    main(Path(*sys.argv[1:]))
