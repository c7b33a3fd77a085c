"""Decide, the third of five steps: the phase of flight, the reference, who has authority, and the command.

Start at `decider`. The `sequencer` runs procedures, which write a `reference`; the `guard` bends that away
from harm; and `steering` follows it, on the learned loop or the firmware's, as `authority` allows.
"""
