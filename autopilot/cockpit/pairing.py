"""The code that a pilot types once, and the token that their browser keeps from then on."""

import secrets
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from autopilot.cockpit.allowance import Allowance
from autopilot.cockpit.messages import Pair
from autopilot.errors import BadInput
from autopilot.mission.files import Table
from autopilot.storage import write_private

FILE_NAME = "pairing.json"
DIGITS = 8
TRIES, TRY_EVERY_S = 5, 5.0  # of all comers together: an even chance of guessing takes eight years


class Secrets(Table):
    format: Literal[1] = 1
    code: str = Field(pattern=rf"^[0-9]{{{DIGITS}}}$")
    token: str = Field(min_length=32, max_length=64)


def load_secrets(folder: Path, renew: bool = False) -> Secrets:
    """They last, since a pilot in a field has no shell to read a new code from."""
    path = folder / FILE_NAME
    if renew or not path.exists():
        drawn = Secrets(code=f"{secrets.randbelow(10**DIGITS):0{DIGITS}}", token=secrets.token_urlsafe(32))
        write_private(path, drawn.model_dump_json().encode())
    try:
        return Secrets.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise BadInput(f"{path} is damaged: --new-code replaces it") from error


class Doorman:
    def __init__(self, known: Secrets) -> None:
        self.token = known.token
        self._code = known.code
        self._tries = Allowance(TRIES, 1.0 / TRY_EVERY_S)

    def knows(self, token: str) -> bool:
        return secrets.compare_digest(token.encode(), self.token.encode())

    def refusal(self, now_s: float, said: Pair) -> str | None:
        """A token is beyond guessing, so someone who guesses at codes cannot lock a paired pilot out."""
        if not said.code:
            return None if self.knows(said.token) else "The code has changed. Pair again"
        if not self._tries.spend(now_s):
            return f"Too many tries. Wait {TRY_EVERY_S:.0f} s"
        typed = "".join(said.code.replace("-", " ").split())
        return None if secrets.compare_digest(typed.encode(), self._code.encode()) else "That is not the code"
