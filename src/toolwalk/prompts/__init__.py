"""The packaged prompts, and the user's replacements for them."""

from toolwalk.prompts.library import Prompts, copy_prompts

__all__ = ["Prompts", "copy_prompts"]
