"""Real tools, and the cache of their results."""
