"""Token ids and labels under any chat template, without torch or transformers."""
