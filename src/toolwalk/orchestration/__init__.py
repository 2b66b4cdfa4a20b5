"""The LangGraph graph, the runner that drives it, and a run's settings."""
