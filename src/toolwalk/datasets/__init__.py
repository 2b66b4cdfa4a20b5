"""Conversations in and out."""
