"""Tries a bundle under qemu-user, unpacked in a new place, beside this machine's own results.

    python -m benchmarks.bundle ARCHIVE

Needs gcc. Run it in a network namespace that has only loopback, to show that it needs no other.
"""
