"""Judged conversations as training files."""
