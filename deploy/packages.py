"""Fetches other people's packages, as pinned in `pins/`, through apt and pip."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from deploy.boards import Processor

PINS = Path(__file__).with_name("pins")
FROM_SOURCE = "pymavlink"  # it has no 32-bit wheel, but is pure Python without its optional log indexer
PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")


class BuildFailed(Exception):
    """Carries one line that names the cause."""


class Pin(NamedTuple):
    source: str  # "debian" or "pypi"
    name: str
    version: str
    sha256: str


def run(*command: str | Path, cwd: Path | None = None, **variables: str) -> str:
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        last_words = (done.stderr.strip() or done.stdout.strip()).rpartition("\n")[2]
        raise BuildFailed(f"{Path(command[0]).name} failed with status {done.returncode}: {last_words}")
    return done.stdout


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def pins_path(processor: Processor) -> Path:
    return PINS / f"{processor.debian}.txt"


def read_pins(processor: Processor) -> list[Pin]:
    return [Pin(*line.split()) for line in pins_path(processor).read_text().splitlines() if line[0] != "#"]


def private_apt(processor: Processor, folder: Path) -> tuple[str, ...]:
    """apt-get for another architecture, with this machine's sources and none of its state."""
    (folder / "partial").mkdir(parents=True, exist_ok=True)
    settings = {
        "APT::Architecture": processor.debian,
        "APT::Architectures": processor.debian,
        "APT::Sandbox::User": "",
        "Dir::State::lists": folder,
        "Dir::State::status": os.devnull,
        "Dir::Cache": folder,
    }
    apt = ("apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items()))
    run(*apt, "update")
    return apt


def download_from_pypi(processor: Processor, requirements: list[str], folder: Path) -> None:
    platforms = [f"--platform={platform}" for platform in processor.wheel_platforms]
    forms = "--only-binary=:all:", f"--no-binary={FROM_SOURCE}"
    run(
        *PIP,
        "download",
        "--no-deps",
        "--python-version=3.11",
        *platforms,
        *forms,
        f"--dest={folder}",
        *requirements,
    )


def fetch(processor: Processor, folder: Path) -> dict[Pin, Path]:
    """Only what the folder lacks is fetched. A file is known by its checksum alone."""
    folder.mkdir(parents=True, exist_ok=True)

    def files() -> dict[str, Path]:
        return {sha256(path): path for path in folder.iterdir() if path.is_file()}

    pins, had = read_pins(processor), files()
    lacking = [pin for pin in pins if pin.sha256 not in had]
    if debs := [f"{pin.name}={pin.version}" for pin in lacking if pin.source == "debian"]:
        try:
            run(*private_apt(processor, folder / "apt"), "download", *debs, cwd=folder)
        except BuildFailed as error:
            raise BuildFailed(
                f"{error}. This needs Debian 12's sources; if they have moved on, run `python -m deploy.pin`"
            ) from error
    if wheels := [f"{pin.name}=={pin.version}" for pin in lacking if pin.source == "pypi"]:
        download_from_pypi(processor, wheels, folder)
    have = files()
    if wrong := [pin.name for pin in pins if pin.sha256 not in have]:
        raise BuildFailed(
            f"the checksum of {', '.join(wrong)} is not the pinned one; the files are in {folder}"
        )
    return {pin: have[pin.sha256] for pin in pins}


def built_from_source(archive: Path, folder: Path) -> Path:
    run(
        *PIP,
        "wheel",
        "--no-deps",
        "--no-cache-dir",
        f"--wheel-dir={folder}",
        archive,
        PYMAVLINK_FAST_INDEX="0",
    )
    (wheel,) = folder.glob("*-none-any.whl")
    return wheel
