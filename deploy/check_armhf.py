"""Checks that every dependency exists for the Snapdragon Flight: 32-bit ARM, Debian 12, Python 3.11.

Run it on Debian 12. It changes nothing on the machine.
"""

import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

# These have no wheels for that processor, so Debian's builds are used.
FROM_DEBIAN = {"cryptography", "matplotlib", "numba", "numpy"}
# This one has none either, but is pure Python once its optional log indexer is left out.
FROM_SOURCE = {"pymavlink"}
# This one needs only numpy, and its later releases ask for a newer one than Debian's.
WITHOUT_DEPENDENCIES = {"pyulog": "pyulog==1.0.1"}

PIP = (sys.executable, "-m", "pip", "--quiet")
TARGET = ("--python-version=3.11", "--platform=manylinux2014_armv7l", "--platform=manylinux_2_31_armv7l")


def check_debian(names: list[str], scratch: Path) -> None:
    (scratch / "partial").mkdir()
    settings = ("APT::Architecture=armhf", "APT::Architectures=armhf", f"Dir::State::lists={scratch}")
    options = [
        f"-o{setting}" for setting in (*settings, f"Dir::Cache={scratch}", "Dir::State::status=/dev/null")
    ]
    subprocess.run(["apt-get", "-qq", *options, "-oAPT::Sandbox::User=", "update"], check=True)
    packages = [f"python3-{name}" for name in names]
    install = ["install", "--simulate", "--no-install-recommends", *packages]
    subprocess.run(["apt-get", *options, *install], check=True, stdout=subprocess.DEVNULL)


def check_wheels(requirements: dict[str, str], scratch: Path) -> None:
    sources = [requirements[name] for name in FROM_SOURCE]
    build = [
        "wheel",
        "--no-deps",
        "--no-cache-dir",
        f"--no-binary={','.join(FROM_SOURCE)}",
        f"--wheel-dir={scratch}",
    ]
    subprocess.run([*PIP, *build, *sources], check=True, env=os.environ | {"PYMAVLINK_FAST_INDEX": "0"})
    wanted = [requirements[name] for name in requirements.keys() - FROM_DEBIAN - WITHOUT_DEPENDENCIES.keys()]
    download = ["download", "--only-binary=:all:", *TARGET, f"--find-links={scratch}", f"--dest={scratch}"]
    subprocess.run([*PIP, *download, *wanted], check=True)
    subprocess.run([*PIP, *download, "--no-deps", *WITHOUT_DEPENDENCIES.values()], check=True)


def main() -> None:
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    requirements = {re.split("[<>=]", requirement)[0]: requirement for requirement in project["dependencies"]}
    with tempfile.TemporaryDirectory() as scratch:
        check_debian(sorted(FROM_DEBIAN), Path(scratch))
        check_wheels(requirements, Path(scratch))
    print(f"All {len(requirements)} dependencies, and theirs, exist for 32-bit ARM.")


if __name__ == "__main__":
    main()
