"""The Seal-Tools benchmark."""
