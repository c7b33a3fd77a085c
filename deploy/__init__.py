"""Offline bundles for companion boards."""
