"""The run folder, its database and journal, and the cache that runs share."""
