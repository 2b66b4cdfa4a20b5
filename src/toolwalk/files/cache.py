"""Where toolwalk keeps what runs share."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("TOOLWALK_CACHE") or platformdirs.user_cache_dir("toolwalk"))
