import argparse
import gc
import os
import shutil
import signal
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks import firmware as package
from benchmarks.firmware import cases, hazards, piloted
from benchmarks.firmware.cases import Report
from benchmarks.firmware.rig import Rig

COMMANDS = {"px4": "PX4_SITL_CMD", "ardupilot": "ARDUCOPTER_SITL_CMD"}
CASES = {firmware: cases.CASES[firmware] | hazards.CASES[firmware] | piloted.CASES for firmware in COMMANDS}


def run(firmware, name, speed, keep):
    """Prints one line, and returns whether the case passed."""
    report = Report()
    with tempfile.TemporaryDirectory(prefix=f"{firmware}-{name}-") as temporary:
        folder = Path(temporary)
        try:
            with closing(Rig(firmware, os.environ[COMMANDS[firmware]], folder, speed)) as rig:
                CASES[firmware][name](rig, report)
        except (AssertionError, TimeoutError) as error:
            report.faults.append(f"stopped early: {error}")
        if keep:
            shutil.copytree(folder, keep / folder.name, ignore=lambda at, _: unreadable(Path(at)))
            report.note("kept", folder.name)
    print(f"{'FAIL' if report.faults else 'pass'} {firmware:9} {name:22} {report}", flush=True)
    return not report.faults


def unreadable(folder):
    """Such as a firmware's console socket."""
    return [p.name for p in folder.iterdir() if p.is_symlink() or not (p.is_file() or p.is_dir())]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.firmware", description=package.__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="default: all")
    parser.add_argument("--firmware", choices=COMMANDS, help="default: each whose command is set")
    parser.add_argument("--repeat", type=int, default=1)
    parser.add_argument("--speed", type=float, default=1, help="of ArduCopter, where timing is not measured")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="for each case's logs and recording")
    parser.add_argument("--list", action="store_true", help="name the cases, and fly none")
    options = parser.parse_args()
    if unknown := set(options.cases).difference(*CASES.values()):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    chosen = [
        (firmware, name)
        for firmware, variable in COMMANDS.items()
        if options.firmware in (None, firmware) and (options.list or os.environ.get(variable))
        for name in options.cases or CASES[firmware]
        if name in CASES[firmware]
    ]
    if options.list:
        print("\n".join(map(" ".join, chosen)))
        return 0
    if not chosen or options.repeat < 1:
        parser.error(f"nothing to fly: see --list, and set {' or '.join(COMMANDS.values())}")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the firmware is stopped too
    gc.disable()  # a collection over a flight's messages would stall the relay
    passed = []
    for firmware, name in chosen * options.repeat:
        passed.append(run(firmware, name, options.speed, options.keep))
        gc.collect()
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
