"""Benchmarks, and scoring a model on a run's own tools."""
