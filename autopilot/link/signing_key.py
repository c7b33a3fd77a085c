"""The file with the key that signs a link's messages."""

import hashlib
from contextlib import suppress
from os import PathLike
from pathlib import Path

from autopilot.errors import BadInput
from autopilot.mission.files import DAMAGED, read_text

KEY_BYTES = 32
MAX_FILE_BYTES = 1 << 20


def read_signing_key(path: str | PathLike[str] | None) -> bytes | None:
    """64 hexadecimal digits, or a passphrase, which is hashed as ground stations hash it."""
    if path is None:
        return None
    if not (text := read_text(Path(path), MAX_FILE_BYTES).strip()):
        raise BadInput(f"{path}: empty signing key")
    if DAMAGED in text:
        raise BadInput(f"{path}: not UTF-8 text; save it as UTF-8")
    with suppress(ValueError):
        if len(key := bytes.fromhex(text)) == KEY_BYTES:
            return key
    return hashlib.sha256(text.encode()).digest()
