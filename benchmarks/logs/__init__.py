"""How well, and how quickly, `autopilot learn` does."""

import sys
from pathlib import Path

DATA = Path(__file__).parents[3] / "shared" / "data"


def need_data():
    if not DATA.exists():
        sys.exit("Skipped: the public logs are not in ../shared/data")
