"""Deterministic checks and the two judges."""
