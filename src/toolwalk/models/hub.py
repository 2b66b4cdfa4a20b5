"""Files from the Hugging Face hub."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import huggingface_hub
from huggingface_hub import constants, errors

from toolwalk.records import InputError, ModelError


@contextmanager
def _asking(repository: str) -> Iterator[None]:
    # Its telemetry tells the hub what is installed here, and has no per-call switch.
    host_setting = constants.HF_HUB_DISABLE_TELEMETRY
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        yield
    except errors.HFValidationError:
        raise InputError(f"'{repository}' is neither a path nor a hub repository") from None
    except (OSError, httpx2.HTTPError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"Cannot fetch {repository} from the Hugging Face hub: {cause}") from None
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = host_setting


def list_files(repository: str) -> list[str]:
    with _asking(repository):
        return huggingface_hub.list_repo_files(repository)


def finder(repository: str) -> Callable[[str], Path | None]:
    """Gives a file by name, or None if there is none. Without the hub, its cache answers."""
    try:
        files = list_files(repository)
    except ModelError:
        config = huggingface_hub.try_to_load_from_cache(repository, "tokenizer_config.json")
        if not isinstance(config, str):
            raise
        folder = Path(config).parent
        return lambda name: folder / name if (folder / name).exists() else None
    return lambda name: download(repository, name) if name in files else None


def download(repository: str, name: str) -> Path:
    """The file from the hub's cache, with no request if it is already there."""
    with _asking(repository):
        with suppress(errors.LocalEntryNotFoundError):
            return Path(huggingface_hub.hf_hub_download(repository, name, local_files_only=True))
        return Path(huggingface_hub.hf_hub_download(repository, name))
