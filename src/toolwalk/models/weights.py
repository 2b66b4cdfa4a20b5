"""Find, fetch or make the GGUF file that `local:SOURCE` names."""

import json
import re
from pathlib import Path

from filelock import FileLock
from tqdm import tqdm

from toolwalk.files.atomic import replacing, write_text
from toolwalk.files.cache import cache_folder
from toolwalk.models import hub
from toolwalk.records import InputError

DEFAULT_REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

_PREFERRED_QUANTIZATIONS = ("q4_k_m", "q4_0", "q5_k_m", "q8_0")
_SHARD = re.compile(r"-\d{5}-of-\d{5}\.gguf$", re.I)
_CHECKPOINT = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
_SMOLLM_VOCABULARY = 49152


def gguf_file(source: str) -> Path:
    """`source` is a file, `owner/repository`, or `owner/repository:QUANTIZATION`."""
    path = Path(source).expanduser()
    if path.is_file() or source.lower().endswith(".gguf"):
        return _checked(path)
    stem = re.sub(r"[^\w.-]", "--", source)
    converted = cache_folder() / "models" / f"{stem}.gguf"
    pointer = converted.with_suffix(".path")  # lets a later start work offline
    converted.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(converted.with_suffix(".lock")):
        if converted.exists():
            return converted
        if pointer.exists() and (known := Path(pointer.read_text("utf-8"))).exists():
            return known
        repository, _, quantization = source.partition(":")
        files = hub.list_files(repository)
        if shards := choose_shards(files, quantization):
            paths = [hub.download(repository, shard) for shard in shards]
            write_text(pointer, str(paths[0]))
            return paths[0]
        _convert(repository, files, converted)
        return converted


def choose_shards(files: list[str], quantization: str) -> list[str]:
    """The parts of one model among a repository's files; none if it has no GGUF model."""
    models = sorted(f for f in files if f.lower().endswith(".gguf") and "mmproj" not in f.lower())
    wanted = [quantization.lower()] if quantization else [*_PREFERRED_QUANTIZATIONS, ""]
    chosen = next((model for tag in wanted for model in models if tag in model.lower()), None)
    if chosen is None and models:
        raise InputError(f"No GGUF file matches '{quantization}'. There are: {', '.join(models)}")
    if chosen and _SHARD.search(chosen):
        stem = _SHARD.sub("", chosen)
        return [model for model in models if _SHARD.sub("", model) == stem]
    return [chosen] if chosen else []


def _checked(path: Path) -> Path:
    try:
        with path.open("rb") as file:
            if file.read(4) == b"GGUF":
                return path
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    raise InputError(f"{path}: not a GGUF file")


def _is_smollm(repository: str, files: list[str]) -> bool:
    if not set(_CHECKPOINT) <= set(files):
        return False
    config = json.loads(hub.download(repository, "config.json").read_bytes())
    tokenizer = json.loads(hub.download(repository, "tokenizer_config.json").read_bytes())
    kind = (config.get("model_type"), config.get("vocab_size"))
    return kind == ("llama", _SMOLLM_VOCABULARY) and "chat_template" in tokenizer


def _convert(repository: str, files: list[str], target: Path) -> None:
    from toolwalk.models.conversion import convert

    if not _is_smollm(repository, files):
        raise InputError(
            f"{repository} has no GGUF file, and only SmolLM2 chat models are converted. "
            "Name a repository that holds .gguf files, or such a file."
        )
    checkpoint = {name: hub.download(repository, name) for name in _CHECKPOINT}
    for abandoned in target.parent.glob(f".{target.name}.*.partial"):
        abandoned.unlink()
    label = f"Converting {repository.partition('/')[2]} (once)"
    with tqdm(desc=label, unit=" tensors", disable=None) as bar, replacing(target) as partial:

        def advance(total: int) -> None:
            bar.total = total
            bar.update()

        convert(checkpoint, partial, advance)
