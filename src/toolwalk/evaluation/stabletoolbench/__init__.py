"""The StableToolBench benchmark."""
