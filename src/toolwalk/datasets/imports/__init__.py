"""Conversations that people already have, as trajectories."""
