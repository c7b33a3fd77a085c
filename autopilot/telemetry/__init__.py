"""Sense, the first of five steps: messages become samples in SI units, NED and FRD axes, and vehicle time.

Start at `decoder`, which makes readings of MAVLink, as `logs` does of files. `samples` aligns them in time.
"""
