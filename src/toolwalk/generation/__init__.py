"""Seal-Tools' self-instruct: tools and instances from nothing."""
