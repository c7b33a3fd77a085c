"""What is kept from one run to the next, in the user's configuration folder."""

import os
from pathlib import Path

import click


def kept_folder(name: str) -> Path:
    return Path(click.get_app_dir("autopilot-learner"), name)


def write_private(path: Path, data: bytes) -> None:
    """Whole or not at all, and for this user's eyes only."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}.partial")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
