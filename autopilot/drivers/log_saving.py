"""Adds what a log has taught to its vehicle's saved knowledge."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from autopilot.drivers.learned_log import LearnedLog
from autopilot.drivers.logs import prepare, teach
from autopilot.drivers.shelf import SetAside, Shelf
from autopilot.errors import BadInput, about
from autopilot.knowledge.handover import MIN_NEW_S, take_snapshot
from autopilot.telemetry.logs.files import open_log


def save_log(log: LearnedLog, shelf: Shelf, tell: Callable[[str], None]) -> Path:
    """Returns the vehicle's file."""
    if log.learner.score()[0] < MIN_NEW_S:
        raise BadInput(
            f"{log.path}: less than {MIN_NEW_S:g} s above 1 m with a valid velocity is too little to save"
        )
    if (slot := shelf.slot(log.vehicle)) is None:
        raise BadInput(f"{log.path}: the log has no hardware id, so --save needs --name")
    try:
        try:
            earlier = slot.load()
        except SetAside as error:
            earlier = None
            tell(str(error))
        if (digest := _digest(log.path)) in slot.logs:
            tell(f"What {log.path.name} taught is in {slot.path} already")
            return slot.path
        with about(log.path):
            learner = teach(prepare(open_log(log.path)), earlier).learner if earlier else log.learner
        if earlier and not learner.earlier_s:
            tell(str(slot.disown()))
        slot.logs.append(digest)
        slot.save(take_snapshot(learner).knowledge())
    except OSError as error:
        raise BadInput(f"cannot save {slot.path}: {error.strerror}") from error
    tell(f"Saved what {log.path.name} taught in {slot.path}")
    return slot.path


def _digest(path: Path) -> int:
    """Of the content, so that a copy under another name is known too."""
    with path.open("rb") as file:
        return int.from_bytes(hashlib.file_digest(file, "sha256").digest()[:8], signed=True)
