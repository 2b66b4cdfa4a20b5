"""The SEAL benchmark."""
